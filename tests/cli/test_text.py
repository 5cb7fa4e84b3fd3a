"""Sentences, and the tokens that they become."""

import json

import pytest

from support.builder import Model
from support.command import command, document, echo, refusal, save
from support.metadata import with_metadata

WORDS = "<PAD> 0\n<START> 1\n<UNKNOWN> 2\ngood 7\nit's 4\nfilm 5\n"
PIECES = [
    "[PAD]",
    "[UNK]",
    "[CLS]",
    "[SEP]",
    "un",
    "##aff",
    "##able",
    "cafe",
    ",",
    "!",
    "\u4e2d",
    "Un",
]


def word_model(length=8):
    tokenizer = {4: [{0: 6, 1: {0: r"[^\w\']+", 1: [{0: "v", 2: 5}]}}]}
    return with_metadata(echo("int32", [1, length]), [tokenizer], files={"v": WORDS})


def bert(names=("input_mask", "input_word_ids", "input_type_ids"), length=12, **extra):
    model = Model()
    model.output(*(model.input("int32", [1, length], name=name, **extra) for name in names))
    return model


def values(*arguments, **extra):
    runs = document("run", *arguments, **extra)["runs"]
    return [[output["values"] for output in run["outputs"]] for run in runs]


def test_words(tmp_path):
    model, expected = save(tmp_path / "m", word_model()), [1, 4, 2, 7, 5, 0, 0, 0]
    assert values(model, "--text", "It's a GOOD...film!", "--text", "") == [
        [expected],
        [[1] + [0] * 7],
    ]
    for encoding in "utf-8-sig", "utf-16":
        file = save(tmp_path / "x.txt", "it's a\r\ngood film\r\n".encode(encoding))
        assert values(model, "-i", file) == [[expected]]
    assert values(model, "-i", save(file, b"1 2 3 4 5 6 7 8")) == [[[1, 2, 3, 4, 5, 6, 7, 8]]]
    assert "is empty" in refusal("run", model, "-i", save(file, b"\r\n"))
    assert "makes 9 tokens" in refusal("run", model, "--text", "good " * 8)


def test_a_line_from_a_pipe_is_a_sentence(tmp_path):
    done = command(
        "run", save(tmp_path / "m", word_model(3)), "-i", "-", input="good\r\n\nfilm good"
    )
    found = [json.loads(line)["outputs"][0]["values"] for line in done.stdout.splitlines()]
    assert found == [[1, 7, 0], [1, 0, 0], [1, 5, 7]]


def test_wordpiece_fills_the_mask_and_the_segments(tmp_path):
    ports = [{0: "ids"}, {0: "mask"}, {0: "segment_ids"}]  # in another order than the model's
    subgraph = {2: ports, 5: [{0: 4, 1: {0: [{0: "v", 2: 5}]}}]}
    model = with_metadata(bert(), files={"v": "\n".join(PIECES[:-1])}, about={3: [subgraph]})
    text = "Unaffable,CAF\u00c9\u4e2dunx!"
    expected = [[[1] * 10 + [0] * 2, [2, 4, 5, 6, 8, 7, 10, 1, 9, 3, 0, 0], [0] * 12]]
    assert values(save(tmp_path / "m", model), "--text", text) == expected
    assert values(tmp_path / "m", "-i", save(tmp_path / "x.txt", text.encode())) == expected


def test_a_vocabulary_of_the_users_keeps_case_if_it_has_capitals(tmp_path):
    model = save(tmp_path / "m", bert(["input_ids", "attention_mask"], 1, signature=[1, -1]))
    assert "--vocabulary" in refusal("run", model, "--text", "a")
    flags = "--vocabulary", save(tmp_path / "v", "\r\n".join(PIECES).encode())
    assert values(model, "--text", "Unable unable", *flags) == [[[2, 11, 6, 4, 6, 3], [1] * 6]]
    assert "needs <UNKNOWN>" in refusal("run", model, "--text=a", flags[0], save(flags[1], b"a\nb"))


@pytest.mark.parametrize("shape", [[], [1]])
def test_a_string_input_takes_the_text_itself(tmp_path, shape):
    assert values(save(tmp_path / "m", echo("string", shape)), "--text", " a\nb") == [[[" a\nb"]]]
