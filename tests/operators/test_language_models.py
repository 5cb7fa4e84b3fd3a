"""The custom operators of converted and quantized language models."""

import numpy as np
import pytest
from flatbuffers import flexbuffers

from support.builder import Model, Quant
from support.cases import Check, assert_refused, generates


def floats(m, count):
    return [m.tensor("float32") for _ in range(count)]


@generates("odml.scaled_dot_product_attention", variants=["float32"])
def test_attention(m, op, type):
    key_heads, group, queries, keys, depth = (m.integer(1, n) for n in (2, 3, 5, 6, 9))
    settings = m.choice({}, {"scale": 0.3}, {"logit_cap": 2.0})
    shapes = [[1, queries, key_heads * group, depth], *[[1, keys, key_heads, depth]] * 2]
    shapes += m.choice([], [[1, 1, queries, keys]])
    m.op(op, [m.input(type, s) for s in shapes], m.tensor(type), custom=flexbuffers.Dumps(settings))

    def expected(q, k, v, mask=0):
        k, v = (np.float64(each).repeat(group, 2) for each in (k, v))
        scores = np.einsum("bqhd,bkhd->bhqk", q, k) * settings.get("scale", depth**-0.5)
        if cap := settings.get("logit_cap"):
            scores = cap * np.tanh(scores / cap)
        weights = np.exp(scores + mask)
        weights /= weights.sum(-1, keepdims=True)
        return [np.float32(np.einsum("bhqk,bkhd->bqhd", weights, v))]

    return Check(expected=expected)


@generates("odml.update_external_kv_cache", variants=["float32"])
def test_external_cache(m, op, type):
    length, tokens, rest = m.integer(4, 7), m.integer(1, 4), m.shape(2, 2, 3)
    caches = [m.input(type, [1, length, *rest]) for _ in range(2)]
    places = m.input("int32", [tokens], values=lambda: np.sort(m.rng.permutation(length)[:tokens]))
    fresh = [m.input(type, [1, tokens, *rest]) for _ in range(2)]
    m.op(op, [*caches, places, *fresh], floats(m, 2), custom=b"")

    def expected(keys, values, places, *fresh):
        both = np.stack([keys, values])
        both[:, :, places] = fresh
        return both

    return Check(expected=expected)


@generates("odml.update_kv_cache", variants=["float32"])
def test_internal_cache(m, op, type):
    length, tokens, rest = m.integer(3, 6), m.integer(1, 3), m.shape(2, 2, 3)
    runs = iter(np.arange(2 * tokens).reshape(2, tokens))
    places = m.input("int64", [tokens], values=lambda: next(runs))
    fresh = [m.input(type, [1, tokens, *rest]) for _ in range(2)]
    settings = {"kv_cache_max": length, "num_layers": 1, "layer_index": 0}
    m.op(op, [places, *fresh], floats(m, 2), custom=flexbuffers.Dumps(settings))
    history = np.zeros([2, 1, length + 2 * tokens, *rest], type)

    def expected(places, *fresh):
        history[:, :, places] = fresh
        first = max(places[-1] + 1 - length, 0)
        return history[:, :, first : first + length].copy()

    return Check(expected=expected)


@generates("aeq.hadamard_rotation", variants=["float32"])
def test_hadamard_rotation(m, op, type):
    matrix = np.ones((1, 1))
    for _ in range(m.integer(0, 7)):
        matrix = np.kron([[1, 1], [1, -1]], matrix) / np.sqrt(2)
    size = len(matrix)
    x = m.input(type, [*m.shape(0, 2, 3), size * m.integer(1, 2)])
    settings = {"hadamard_size": size, "random_binary_vector": [1] * size}
    m.op(op, [x], m.tensor(type), custom=flexbuffers.Dumps(settings))
    return Check(expected=lambda x: [np.float32(x.reshape(-1, size) @ matrix).reshape(x.shape)])


@pytest.mark.parametrize(("size", "message"), [(6, "a power of two"), (4, "a multiple of 4")])
def test_a_hadamard_size_must_fit(size, message):
    m, custom = Model(), flexbuffers.Dumps({"hadamard_size": size})
    m.op("aeq.hadamard_rotation", [m.input("float32", [6])], floats(m, 1), custom=custom)
    assert_refused(m, message)


@generates("NumericVerify", variants=["qint8", "qint16"])
def test_numeric_verify(m, op, type):
    shape = m.shape(1)
    custom = flexbuffers.Dumps({"tolerance": 5.0, "log_if_failed": False})
    m.op(op, [m.input(type, shape), m.input("float32", shape)], floats(m, 1), custom=custom)
    return Check(oracle="plain")


def test_numeric_verify_can_stop_a_run():
    m, custom = Model(), flexbuffers.Dumps({"tolerance": 2.0, "log_if_failed": True})
    inputs = [m.input("qint8", [1], Quant(0.5), values=[4]), m.input("float32", [1], values=[3.5])]
    m.op("NumericVerify", inputs, floats(m, 1), custom=custom)
    assert_refused(m, "holds 2 for 3.5, which is more than 2 steps off")
