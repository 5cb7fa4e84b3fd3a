"""A classifier's top five, and the label files that people have."""

import json

import numpy as np
import pytest

from support.builder import Model, Quant, options
from support.command import command, described, ranking, refusal, save
from support.metadata import with_metadata
from tflite_metadata import append_labels

NAMES = ["cat", "dog, small", "7 up", "café"]


def scorer(scores=((4, 3, 2, 1),), type="float32", quant=None):
    model = Model()
    model.output(model.constant(type, scores, quant))
    return model


def run(runner, folder, model, labels):
    return runner("run", save(folder / "m", model), "--labels", save(folder / "l", labels.encode()))


def names_in(done):
    return [name for _, _, name in ranking(done.stdout)]


def numbered(form, first=0):
    return [form.format(i, name) for i, name in enumerate(NAMES, first)]


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(NAMES),
        "\ufeff" + "\r\n".join(NAMES) + "\r\n\r\n",
        "\r".join(NAMES),
        "\n" + " \t\n\n ".join(NAMES),
        "\n".join(["Background", *NAMES]),
        "\n".join(numbered("{} {}")),
        "\n".join(numbered("{:4}\t{}", 1)),
        "\n".join(numbered("{:02}: {}")[::-1]),
        "\ufeff" + "\r\n".join(numbered("{},{}")),
    ],
)
def test_forms_of_one_list(tmp_path, text):
    assert names_in(run(command, tmp_path, scorer(), text)) == NAMES


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("0 a\n1 b\n3 d\n", ["a", "b", "", "d"]),
        ("a\nb\n\nd\n", ["a", "b", "", "d"]),
        ("1 euro\n2 euros\n5 euros\n10 euros", ["1 euro", "2 euros", "5 euros", "10 euros"]),
        ("3\n2\n1\n0\n", ["3", "2", "1", "0"]),
        ("\x1b[2Ja\nb\nc\nd", [r"\x1b[2Ja", "b", "c", "d"]),
    ],
)
def test_gaps_and_numbers(tmp_path, text, names):
    assert names_in(run(command, tmp_path, scorer(), text)) == names


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a\nb\nc\n", "has 3 labels, but the model has 4 classes; if its class 0 is the back"),
        ("title\na\nb\nc\nd\n", "has 5 labels, but the model has 4 classes"),
        ("0 a\n1 b\n", "has 2 labels"),
        (" \n\n", "no labels"),
        ("a\0\n\0b\0\n\0", "UTF-8"),
    ],
)
def test_lists_that_do_not_fit(tmp_path, text, message):
    assert message in run(refusal, tmp_path, scorer(), text)


def test_top_five_has_real_scores_in_order(tmp_path):
    model = scorer([[[[-128, 0, 64, 0, 127, -64, -127]]]], "qint8", Quant(1 / 256, -128))
    assert ranking(run(command, tmp_path, model, "\n".join("abcdefg")).stdout) == [
        (0.9961, 4, "e"),
        (0.75, 2, "c"),
        (0.5, 1, "b"),
        (0.5, 3, "d"),
        (0.25, 5, "f"),
    ]
    done = run(command, tmp_path, scorer([np.nan, -np.inf, 1, np.nan]), "a\nb\nc\nd")
    assert names_in(done) == ["c", "b", "a", "d"]


def test_a_softmax_is_ranked_without_labels_row_by_row(tmp_path):
    model = Model()
    logits = model.constant("float32", np.log([[1, 3], [9, 1]]))
    model.op("SOFTMAX", [logits], model.tensor("float32"), options("SoftmaxOptions", beta=1))
    lines = command("run", save(tmp_path / "m", model)).stdout.splitlines()[1:]
    expected = ["row 0", "0.7500 1", "0.2500 0", "row 1", "0.9000 0", "0.1000 1"]
    assert [" ".join(line.split()) for line in lines] == expected


def test_labels_that_no_output_takes(tmp_path):
    done = run(command, tmp_path, scorer(np.zeros((1, 2, 2))), "a\nb")
    assert "values 0 0 0 0" in done.stdout and "is not used" in done.stderr


def test_packed_labels_yield_to_the_flag(tmp_path):
    model = append_labels(described(scorer()).build(), NAMES)
    assert names_in(command("run", save(tmp_path / "m", model))) == NAMES
    assert "labels in 'labels.txt'" in command("info", tmp_path / "m").stdout
    assert names_in(run(command, tmp_path, model, "a\nb\nc\nd")) == list("abcd")


def test_faulty_packed_labels_do_not_cost_the_result(tmp_path):
    bare = described(scorer()).build()
    for content, message in (
        (bare, "is not packed in the model"),
        (append_labels(bare, NAMES).replace(b"cat", b"bat"), "is damaged"),
        (append_labels(bare, NAMES[:2]), "has 2 labels for 4 classes"),
    ):
        done = command("run", save(tmp_path / "m", content))
        assert "values 4 3 2 1" in done.stdout and message in done.stderr


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("l.json", json.dumps(NAMES)),
        ("l.json", json.dumps({i: ["n0", name] for i, name in enumerate(NAMES)})),
        ("l.json", json.dumps({"size": 1, "id2label": dict(list(enumerate(NAMES))[::-1])})),
        ("l.json", json.dumps({name: i for i, name in enumerate(NAMES)}, indent=1)),
        ("l", json.dumps({"categories": [{"id": i, "name": n} for i, n in enumerate(NAMES, 1)]})),
        ("l.txt", repr(dict(enumerate(NAMES)))),
        ("data.yaml", "path: x\nnames:\n" + "\n".join(numbered("  {}: {}"))),
        ("l.csv", "index,mid,display_name\n" + "\n".join(numbered('{},/m/0,"{}"')[::-1])),
        ("l.csv", "Our classes\r\n\r\nClass ID;Label\r\n" + "\r\n;\r\n".join(numbered("{};{}"))),
        ("l.txt", "label\tclass\n" + "\n".join(numbered("{1}\t{0}"))),
        ("l.csv", "name\n" + "\n".join(NAMES)),
        ("l.csv", "\n".join(numbered('{},"{}"'))),
    ],
)
def test_tables_and_documents(tmp_path, name, text):
    model = save(tmp_path / "m", scorer())
    for encoding in "utf-8-sig", "utf-16":
        file = save(tmp_path / name, text.encode(encoding))
        assert names_in(command("run", model, "--labels", file)) == NAMES


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("l.json", b'["a",\n"b"', "line "),
        ("l.json", b'{"a": "b"}', "is not a class number"),
        ("l.json", b"[" * 9999, "too deeply nested"),
        ("l.csv", b"id,name\n0,a\n0,b\n", "class 0 is listed twice"),
        ("l.csv", b"id,name\n0,a\nx,b\n", "'b' needs a number"),
        ("l.txt", b"a\nb\ncaf\xe9\nd", "line 3 is not UTF-8"),
    ],
)
def test_faulty_tables_and_documents(tmp_path, name, content, message):
    model = save(tmp_path / "m", scorer())
    assert message in refusal("run", model, "--labels", save(tmp_path / name, content))


def test_a_packed_line_is_the_whole_label(tmp_path):
    names = ["4 stars", "3 stars", "", "1 star"]
    model = append_labels(described(scorer()).build(), names)
    assert names_in(command("run", save(tmp_path / "m", model))) == names


def test_an_archive_that_was_joined_on_is_called_malformed(tmp_path):
    bare = described(scorer()).build()
    done = command("run", save(tmp_path / "m", bytes(bare) + append_labels(b"", NAMES)))
    assert "malformed" in done.stderr


@pytest.mark.parametrize(
    ("transform", "inverse"), [(0, lambda x: x), (1, np.log), (2, lambda x: np.log(x / (1 - x)))]
)
def test_calibration_comes_before_ranking_and_the_threshold(tmp_path, transform, inverse):
    scores = np.float32([0.5, 0.3, 0.15, 0.05])
    units = [{0: 2, 1: {0: transform, 1: float_bits(0.25)}}, {0: 3, 1: {0: float_bits(0.2)}}]
    files = {"c": "1,1,-3\n0.9,2,4\n\n1,1,9,0.1\n"}
    model = with_metadata(scorer([scores]), [], [{4: units, 6: [{0: "c", 2: 4}]}], files)
    second = 0.9 / (1 + np.exp(-(2 * inverse(0.3) + 4)))
    found = ranking(command("run", save(tmp_path / "m", model)).stdout)
    assert [row[:2] for row in found] == [(round(second, 4), 1), (0.25, 2), (0.25, 3)]
    assert len(ranking(command("run", tmp_path / "m", "--threshold=0").stdout)) == 4
    damaged = with_metadata(scorer(), [], [{4: units, 6: [{0: "c", 2: 4}]}], {"c": "1,1\n"})
    assert "damaged at line 1" in refusal("run", save(tmp_path / "m", damaged))


def float_bits(value):
    return int(np.float32(value).view(np.uint32))
