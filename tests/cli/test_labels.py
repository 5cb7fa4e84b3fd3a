"""A classifier's top five, and the label files that people have."""

import numpy as np
import pytest

from support.builder import Model, Quant, options
from support.command import command, described, ranking, refusal, save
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
