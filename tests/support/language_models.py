"""A toy language model with the signatures that litert-torch exports, and its bundle's parts.

The next token follows from a hash of every token before it and its position, so any mistake in a
prompt, a mask or a cache changes the text. `continuation` computes the same in plain Python.
"""

import functools
import struct
import zlib

import numpy as np
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

from . import bundles
from .builder import Model, Subgraph, options
from .graphs import apply, reshape

SPECIAL = ["<s>", "<turn>", "<end>"]
START, TURN, END = range(3)
VOCABULARY, MODULUS = 320, 251
TEMPLATE = (
    "{{ bos_token }}{% for m in messages %}<turn>{{ m.role }}\n{{ m.content }}<end>{% endfor %}"
    "{% if add_generation_prompt %}<turn>assistant\n{% endif %}"
)


@functools.cache
def tokenizer():
    """It has a token for each byte."""
    names = SPECIAL + sorted(pre_tokenizers.ByteLevel.alphabet())
    made = Tokenizer(models.BPE({name: i for i, name in enumerate(names)}, []))
    made.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    made.decoder = decoders.ByteLevel()
    made.add_special_tokens(SPECIAL)
    return made


def encode(text):
    return tokenizer().encode(text).ids


def letters():
    """For each hash, the logits: the letters differ, and the other tokens are out of reach."""
    logits = np.full((MODULUS, VOCABULARY), -1e4, np.float32)
    logits[:, encode("abcdefghijklmnopqrstuvwxyz")] = np.random.default_rng(1).random((MODULUS, 26))
    return logits


def hash_of(tokens, is_recurrent=False):
    return sum((t + 1) * (1 if is_recurrent else i + 1) for i, t in enumerate(tokens)) % MODULUS


def continuation(tokens, count, table=None, is_recurrent=False):
    tokens, table = list(tokens), letters() if table is None else table
    for _ in range(count):
        tokens.append(int(table[hash_of(tokens, is_recurrent)].argmax()))
    return tokens[-count:]


def script(prompt, reply):
    """A table of logits with which the model answers these tokens with those."""
    logits, tokens = letters(), list(prompt)
    for token in reply:
        assert logits[hash_of(tokens)].max() < 9, "two steps have the same hash"
        logits[hash_of(tokens), token] = 9
        tokens.append(token)
    return logits


def _signature(m, g, key, length, context, table, mask, is_recurrent, has_embedder, is_open):
    def port(name, type, shape, open_axes=()):
        declared = [-1 if is_open and i in open_axes else n for i, n in enumerate(shape)]
        stored = [abs(n) for n in declared]
        inputs[name] = g.input(type, stored, signature=declared, name=f"{key}_{name}")
        return inputs[name]

    def total(x):
        axes = g.constant("int32", [0])
        return apply(g, "SUM", reshape(g, x, [-1]), axes, option=options("ReducerOptions"))

    inputs, length_axis = {}, [] if key == "decode" else [1]
    if has_embedder:
        values = port("embeddings", "float32", [1, length, 1], length_axis)
    else:
        tokens = apply(g, "CAST", port("tokens", "int32", [1, length], length_axis), type="float32")
        values = apply(g, "ADD", tokens, g.constant("float32", 1))
    positions = port("input_pos", "int32", [length], [axis - 1 for axis in length_axis])
    cache = port("kv_cache_k_0", "float32", [1, 1, context, 1], [2])
    first = apply(g, "GATHER", positions, g.constant("int32", [0] * 4))
    start = apply(g, "MUL", first, g.constant("int32", [0, 0, 1, 0]))
    cache = apply(g, "DYNAMIC_UPDATE_SLICE", cache, reshape(g, values, [1, 1, -1, 1]), start)
    outputs, places = {"kv_cache_k_0": cache}, np.arange(context)
    if mask:
        seen = port("mask", mask, [1, 1, length, context], [3] if key == "decode" else [2, 3])
    if is_recurrent:
        state = apply(g, "ADD", port("kv_cache_r_0", "float32", [1]), total(values))
        outputs["kv_cache_r_0"] = state
    if key == "decode":
        if not mask:
            seen = apply(g, "LESS_EQUAL", g.constant("int32", places), positions, type="bool")
        seen = apply(g, "EXP" if mask == "float32" else "CAST", seen, type="float32")
        weighted = apply(g, "MUL", reshape(g, cache, [-1]), g.constant("float32", places + 1))
        hashed = state if is_recurrent else total(apply(g, "MUL", weighted, seen))
        row = reshape(g, apply(g, "CAST", hashed, type="int32"), [1, 1])
        row = apply(g, "FLOOR_MOD", row, g.constant("int32", MODULUS))
        outputs["logits"] = apply(g, "GATHER", g.constant("float32", table), row)
    g.output(*outputs.values())
    m.signature(key, g, inputs, outputs)


def decoder(
    context=100,
    chunks=(8, 32),
    table=None,
    mask="float32",
    is_recurrent=False,
    has_embedder=False,
    is_open=False,
):
    m, table = Model(), letters() if table is None else table
    for key, length in {"decode": 1, **{f"prefill_{n}": n for n in chunks}}.items():
        g = m if key == "decode" else Subgraph(m)
        _signature(m, g, key, length, context, table, mask, is_recurrent, has_embedder, is_open)
    return m


def embedder():
    m = Model()
    token = m.input("int32", [1, 1])
    rows = m.constant("float32", np.arange(VOCABULARY)[:, None] + 1)
    m.signature(
        "embedder", m, {"token_ids": token}, {"embeddings": apply(m, "GATHER", rows, token)}
    )
    return m.build()


def message(*fields):
    """A protocol buffer, from pairs of a field's number and an int, a float, a text or bytes."""

    def varint(n):
        return bytes([n]) if n < 128 else bytes([n & 127 | 128]) + varint(n >> 7)

    def field(number, value):
        if isinstance(value, int):
            return varint(number << 3) + varint(value)
        if isinstance(value, float):
            return varint(number << 3 | 5) + struct.pack("<f", value)
        content = value.encode() if isinstance(value, str) else value
        return varint(number << 3 | 2) + varint(len(content)) + content

    return b"".join(field(*each) for each in fields)


def token_ids(*ids):
    return message((1, message((1, bytes(ids)))))


def bundle(*fields, template=TEMPLATE, stops=("<end>",), model=None, **shape):
    """`fields` are further ones of the metadata."""
    stops = [message((2, each)) if isinstance(each, str) else token_ids(*each) for each in stops]
    metadata = message((1, token_ids(START)), *((2, s) for s in stops), (7, template), *fields)
    vocabulary = tokenizer().to_str().encode()
    return bundles.litertlm(
        (bundles.METADATA, metadata),
        (bundles.HUGGING_FACE, struct.pack("<Q", len(vocabulary)) + zlib.compress(vocabulary)),
        bundles.model_section((model or decoder(**shape)).build()),
        bundles.model_section(embedder(), "tf_lite_embedder"),
    )
