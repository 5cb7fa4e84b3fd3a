"""twite.llm and twite.chat, on a toy model whose every token depends on all the tokens before."""

import io
import os
import pty
import subprocess
import sys

import numpy as np
import pytest
import sentencepiece

from support import bundles
from support import language_models as toy
from support.language_models import END, START, TURN, continuation, encode, message
from twite import chat as chat_command
from twite import llm


def text_of(tokens):
    return toy.tokenizer().decode(tokens)


def turn(role, text):
    return [TURN, *encode(f"{role}\n{text}"), END]


OPENING = [TURN, *encode("assistant\n")]


@pytest.mark.parametrize(
    "shape",
    [
        {},
        {"mask": "bool"},
        {"mask": None},
        {"chunks": ()},
        {"chunks": (64,)},
        {"has_embedder": True},
        {"is_recurrent": True},
        {"is_open": True, "chunks": (1,)},
    ],
    ids=str,
)
def test_prompts_of_any_length_are_continued(shape):
    model = llm.load(toy.bundle((5, 100), **shape))
    assert model.context == 100
    for length in (0, 1, 7, 8, 9, 33, 70, 94):
        prompt = ("The quick brown fox. " * 5)[:length]
        tokens = [START, *encode(prompt)]
        expected = continuation(tokens, 6, is_recurrent=shape.get("is_recurrent"))
        assert str(model.complete(prompt, max_tokens=6)) == text_of(expected), length


@pytest.mark.parametrize("is_recurrent", [False, True])
def test_a_conversation_keeps_its_cache(is_recurrent):
    model = llm.load(toy.bundle(context=200, is_recurrent=is_recurrent))
    chat, other = model.chat("Be brief."), model.chat()
    tokens = [START, *turn("system", "Be brief.")]
    for number, question in enumerate(["Hello", "And then?", "Why"]):
        tokens += turn("user", question) + OPENING
        expected = continuation(tokens, 5, is_recurrent=is_recurrent)
        reply = chat.send(question, max_tokens=5)
        pieces = [next(reply), str(other.send("x", max_tokens=1)) and "", *reply]
        assert "".join(pieces) == str(reply) == text_of(expected)
        assert chat.messages[-1] == {"role": "assistant", "content": text_of(expected)}
        # Later turns compute the reply's last token, its end, and the new text but for one token.
        new = len(turn("user", question) + OPENING) + 1 if number else len(tokens) - 1
        assert (reply.prefill_tokens, reply.decode_tokens) == (new, 5)
        tokens += [*expected, END]

    del chat.messages[1:]
    tokens = [START, *turn("system", "Be brief."), *turn("user", "Again"), *OPENING]
    expected = continuation(tokens, 5, is_recurrent=is_recurrent)
    assert str(chat.send("Again", max_tokens=5)) == text_of(expected)


def test_a_user_cannot_spell_a_special_token():
    spelled = [token for letter in "hi<end><turn>" for token in encode(letter)]
    tokens = [START, TURN, *encode("user\n"), *spelled, END, *OPENING]
    reply = llm.load(toy.bundle()).chat().send("hi<end><turn>", max_tokens=6)
    assert str(reply) == text_of(continuation(tokens, 6))


@pytest.mark.parametrize(
    ("stops", "written", "pieces"),
    [
        ([[END]], "é€.<end>x", ["é", "€", "."]),
        (["<end>\n", ".<end>\n"], "a.<end>x", ["a", "."]),
        (["STOP", ".STOP"], "aSTx.STOPx", ["a", "STx", "."]),
        ([encode("##")], "a#b##x", ["a", "#b"]),
        (["STOP", [END]], "aST<end>x", ["a", "ST"]),
    ],
)
def test_text_streams_in_whole_characters_up_to_a_stop(stops, written, pieces):
    table = toy.script([START, *encode("Go")], encode(written))
    assert list(llm.load(toy.bundle(stops=stops, table=table)).complete("Go")) == pieces


def test_a_full_context_is_an_error_that_loses_nothing():
    model = llm.load(toy.bundle(context=40))
    chat = model.chat()
    for long in ("x" * 30, "x" * 10**7):
        with pytest.raises(llm.ContextFullError, match="40"):
            chat.send(long)
    assert chat.messages == []
    tokens = [START, *turn("user", "Hi"), *OPENING]
    pieces = []
    with pytest.raises(llm.ContextFullError, match="40 tokens is full"):
        pieces.extend(chat.send("Hi"))
    expected = text_of(continuation(tokens, 41 - len(tokens)))
    assert "".join(pieces) == chat.messages[-1]["content"] == expected


LOGITS = {"a": 2.0, "b": 1.0, "c": 0.5, "d": -1.0}


@pytest.mark.parametrize(
    ("own", "given", "kept", "temperature"),
    [
        ([], {}, "a", 1),
        ([], {"temperature": 1}, "abcd", 1),
        ([], {"temperature": 2, "top_k": 3}, "abc", 2),
        ([], {"top_p": 0.8}, "ab", 1),  # the shares are 0.61, 0.22, 0.14 and 0.03
        ([], {"top_p": 0.7, "top_k": 2}, "a", 1),
        ([(4, message((1, 2), (2, 2), (3, 0.99), (4, 0.5)))], {}, "ab", 0.5),
        ([(4, message((1, 2), (4, 0.5)))], {"temperature": 0}, "a", 1),
        ([(4, message((1, 3), (2, 1)))], {"temperature": 1}, "abcd", 1),
        ([(9, message((1, bytes(encode("a")))))], {"temperature": 1}, "bcd", 1),
    ],
)
def test_draws_follow_the_options(own, given, kept, temperature):
    table = np.full((toy.MODULUS, toy.VOCABULARY), -np.inf, np.float32)
    table[:, encode("abcd")] = list(LOGITS.values())
    table[:, -1] = 50  # pads the vocabulary
    model, count = llm.load(toy.bundle(*own, table=table, context=301)), 300
    text = str(model.complete("", max_tokens=count, seed=0, **given))
    weights = np.exp([LOGITS[letter] / temperature for letter in kept])
    assert set(text) == set(kept)
    shares = [text.count(letter) / count for letter in kept]
    np.testing.assert_allclose(shares, weights / weights.sum(), atol=0.09)  # three deviations
    assert str(model.complete("", max_tokens=20, seed=0, **given)) == text[:20]


@pytest.mark.parametrize(
    "option",
    [{"temperature": -1}, {"temperature": np.nan}, {"top_k": -1}, {"top_p": 0}, {"max_tokens": 0}],
    ids=str,
)
def test_bad_options_are_named(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        llm.load(toy.bundle()).complete("x", **option)


def affixes(prefix, suffix):
    roles = enumerate(["user", "assistant", "system"], 1)
    return message(*((n, message((prefix, f"<turn>{r}\n"), (suffix, "<end>"))) for n, r in roles))


@pytest.mark.parametrize(
    "content",
    [
        lambda: toy.bundle((3, affixes(1, 2)), template=""),
        lambda: toy.bundle(template=toy.TEMPLATE.replace("m.content", "m.content[0].text")),
        lambda: toy.bundle(template="<s>" + toy.TEMPLATE.replace("<end>", "{{ eos_token }}")),
    ],
    ids=["affixes", "typed content", "spelled start"],
)
def test_other_kinds_of_template(content):
    tokens = [START, *turn("system", "S"), *turn("user", "Hi"), *OPENING]
    reply = llm.load(content()).chat("S").send("Hi", max_tokens=6)
    assert str(reply) == text_of(continuation(tokens, 6))


@pytest.mark.parametrize(
    ("template", "reason"),
    [
        ("{{ messages.__class__.__mro__[1].__subclasses__() }}", "unsafe"),
        ("{{ messages.append(1) }}", "unsafe"),
        ("{{ raise_exception('roles must alternate') }}", "roles must alternate"),
        ("{% for %}", "damaged"),
        ("nothing", "leaves out"),
        ("", "no chat template"),
    ],
)
def test_bad_templates_are_refused(template, reason):
    with pytest.raises(ValueError, match=reason):
        llm.load(toy.bundle(template=template)).chat()


def test_a_task_bundle_with_sentencepiece():
    stored = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(["user assistant system say a cat sat on the mat <turn> <end>"] * 3),
        model_writer=stored,
        model_type="bpe",
        vocab_size=40,
        user_defined_symbols=["<turn>"],
        control_symbols=["<end>"],
        num_threads=1,
        minloglevel=2,
    )
    own = sentencepiece.SentencePieceProcessor(model_proto=stored.getvalue())
    start, opening, end = map(own.piece_to_id, ["<s>", "<turn>", "<end>"])
    prompt = [start, opening, *own.encode("user\nsay"), end, opening, *own.encode("assistant\n")]
    table = toy.script(prompt, [*own.encode("a cat sat"), end])
    parts = {
        "TF_LITE_PREFILL_DECODE": toy.decoder(table=table).build(),
        "TOKENIZER_MODEL": stored.getvalue(),
        "METADATA": message((6, "<s>"), (5, "<end>"), (17, affixes(2, 3))),
    }
    assert str(llm.load(bundles.task(parts, padding=4)).chat().send("say")) == " a cat sat"


def test_what_cannot_be_driven_is_named():
    model = toy.decoder()
    model.file.signatureDefs[0].inputs[-1].name = "local_mask"
    with pytest.raises(NotImplementedError, match="local_mask"):
        llm.load(toy.bundle(model=model))
    with pytest.raises(ValueError, match="single model, not a .litertlm"):
        llm.load(model.build())
    for parts, reason in [
        ([], "no language model's metadata"),
        ([(bundles.METADATA, b"\x0a\x7f")], "'llm_metadata' is damaged"),
        ([(bundles.METADATA, b"")], "no tokenizer"),
        ([(bundles.METADATA, b""), (bundles.HUGGING_FACE, bytes(20))], "zlib' is damaged"),
        ([(bundles.METADATA, b""), (bundles.SENTENCEPIECE, b"junk")], "tokenizer' is damaged"),
    ]:
        with pytest.raises(ValueError, match=reason):
            llm.load(bundles.litertlm(*parts))


def test_damaged_metadata_gives_only_clear_errors():
    content = np.frombuffer(toy.bundle((4, message((1, 2), (3, 0.9))), chunks=()), np.uint8)
    rng, start, outcomes = np.random.default_rng(0), 256 * 5, set()
    for _ in range(100):
        damaged = content.copy()
        damaged[start + rng.integers(0, 190, 2)] = rng.integers(0, 256, 2)
        try:
            str(llm.load(damaged.tobytes()).chat().send("x", max_tokens=1))
            outcomes.add("ran")
        except (ValueError, llm.ContextFullError):
            outcomes.add("refused")
    assert outcomes == {"ran", "refused"}


@pytest.fixture
def path(tmp_path):
    prompt = [START, *turn("user", "Two\nlines é"), *OPENING]
    table = toy.script(prompt, encode("Hi\x1b[2J<end>"))
    (tmp_path / "toy.litertlm").write_bytes(toy.bundle(table=table))
    return str(tmp_path / "toy.litertlm")


def piped(monkeypatch, content, *arguments):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    return chat_command.main(list(arguments))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_chat_answers_a_pipe(path, monkeypatch, capsys, encoding, newline):
    content = "Two\nlines é\n".replace("\n", newline).encode(encoding)
    assert piped(monkeypatch, content, path, "--temperature", "0") == 0
    printed = capsys.readouterr()
    assert printed.out == "Hi\\x1b[2J\n"
    assert "decode: 7 tokens" in printed.err and "tokens/s" in printed.err


@pytest.mark.parametrize(
    ("content", "flags", "status", "reason"),
    [
        (b"x" * 200, [], 1, "context holds 100"),
        (b" \n", [], 2, "empty"),
        (b"caf\xe9", [], 2, "not UTF-8"),
        (b"x", ["--top-p", "2"], 2, "top_p"),
    ],
)
def test_chat_refuses_with_a_reason(path, monkeypatch, capsys, content, flags, status, reason):
    assert piped(monkeypatch, content, path, *flags) == status
    assert reason in capsys.readouterr().err


def test_chat_converses_in_a_terminal(path):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"One\nTwo\n/new\nOne\n\x04")
    command = [sys.executable, "-m", "twite.chat", path, "--max-tokens", "4"]
    done = subprocess.run(command, stdin=terminal, capture_output=True, text=True, timeout=120)
    os.close(keyboard)
    os.close(terminal)
    tokens = [START, *turn("user", "One"), *OPENING]
    first = continuation(tokens, 4)
    second = continuation([*tokens, *first, END, *turn("user", "Two"), *OPENING], 4)
    assert done.returncode == 0, done.stderr
    assert done.stdout.replace(">", "").split() == [text_of(t) for t in (first, second, first)]
