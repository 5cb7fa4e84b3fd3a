"""twite eval, on labelled images."""

import numpy as np
import pytest
from PIL import Image

from support.builder import Model, Quant, options
from support.command import command, echo, refusal, save
from support.sequences import report

NAMES = ["ant", "Sea Lion", "crane", "n0123 tench, Tinca", "T-shirt/top", "crane", "7 up", "yak"]


def classifier(folder, axes=(1, 3)):
    """Its scores are the brightest pixel of each of eight columns."""
    m = Model()
    operands = [m.input("uint8", [1, 2, 8, 1], Quant(1 / 255)), m.constant("int32", axes)]
    m.op("REDUCE_MAX", operands, m.tensor("uint8", [], Quant(1 / 255)), options("ReducerOptions"))
    return save(folder / "model.tflite", m)


def put(path, best):
    """An image that ranks the classes from `best` upwards, and round."""
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.roll(200 - 10 * np.arange(8, dtype=np.uint8), best)[None]).save(path)


def evaluate(folder, *flags, status=0):
    return report("eval", classifier(folder), "--images", folder / "set", *flags, status=status)


def labels(folder):
    return "--labels", save(folder / "labels.txt", "\n".join(NAMES).encode())


def test_top_five_and_tolerances(tmp_path):
    for rank in range(8):
        put(tmp_path / f"set/2/{rank}.png", 2 - rank)
    found = evaluate(tmp_path, "--min-top1", 12.5, "--min-top5", 62.5)
    assert [found[f"top_{k}_percent"] for k in range(1, 6)] == [12.5, 25, 37.5, 50, 62.5]
    assert found["labels"] == [{"label": "2", "class": 2, "images": 8, "correct": 1}]
    assert evaluate(tmp_path, "--min-top5", 63, status=1)["failures"] == [
        "top-5 is 62.5%, below 63%"
    ]
    flags = ("--images", tmp_path / "set", "--min-top1", 13)
    text = command("eval", classifier(tmp_path), *flags, status=1).stdout
    assert "top-1   12.50%  1 of 8" in text and "FAILED: top-1" in text


def test_a_tie_goes_to_the_first_class(tmp_path):
    for label in (0, 1, 5):
        (tmp_path / f"set/{label}").mkdir(parents=True)
        Image.new("L", (8, 1)).save(tmp_path / f"set/{label}/flat.bmp")
    found = evaluate(tmp_path)
    assert [label["correct"] for label in found["labels"]] == [1, 0, 0]
    assert found["top_5_percent"] == pytest.approx(200 / 3)


@pytest.mark.parametrize(
    ("folders", "flags"),
    [
        ({"0": 0, "7": 7}, ()),
        ({"03_tench": 3, "5/indoors": 5}, ()),
        ({"1": 0, "8": 7}, ("--label-offset", -1)),
        ({"sea_lion": 1, "T-shirt/top": 4, "7 up": 6, "ANT/red": 0}, "labels"),
        ({"n0123": 3, "crane": 5}, "labels"),
        ({name: i for i, name in enumerate(["B", "Z", "a", "a10", "a9", "b", "c", "d"])}, ()),
    ],
)
def test_names_of_folders(tmp_path, folders, flags):
    for name, best in folders.items():
        put(tmp_path / "set" / name / "image.PNG", best)
    found = evaluate(tmp_path, *(labels(tmp_path) if flags == "labels" else flags))
    assert (found["sequences"], found["top_1_percent"]) == (len(folders), 100)


@pytest.mark.parametrize(
    "text",
    [
        "7\n1\n",
        "7.0\n1.00\n",
        "\ufeffyak \r\n\r\nSea Lion\r\n",
        "a,10.png 1\nb/../a 9.png 7",
        '\ufeffMy set\r\n"file";"label"\r\n"a,10.png";"Sea Lion"\r\n;\r\n"a 9.png";"yak";\r\n',
        ',Label,file,note\n0,7,a 9.png,\n1,1,"a,10.png",blurred\n',
        "# name, class\na 9.png,\t7\n\na,10.png: 1\n",
    ],
)
def test_file_of_labels(tmp_path, text):
    put(tmp_path / "set/a 9.png", 7)
    put(tmp_path / "set/a,10.png", 1)
    (tmp_path / "set/b").mkdir()
    truth = save(tmp_path / "truth.csv", text.encode())
    found = evaluate(tmp_path, "--truth", truth, *labels(tmp_path))
    assert (found["sequences"], found["top_1_percent"]) == (2, 100)


def test_a_limit_takes_from_every_class(tmp_path):
    for label, count in ((0, 8), (1, 4)):
        for number in range(count):
            put(tmp_path / f"set/{label}/{number}.png", label)
    found = evaluate(tmp_path, "--max-sequences", 6)
    assert [label["images"] for label in found["labels"]] == [4, 2]


def test_single_score_is_a_probability(tmp_path):
    for label, gray in ((0, 100), (1, 140), (1, 120)):
        (tmp_path / f"set/{label}").mkdir(parents=True, exist_ok=True)
        Image.new("L", (1, 1), gray).save(tmp_path / f"set/{label}/{gray}.png")
    found = report("eval", classifier(tmp_path, (1, 2)), "--images", tmp_path / "set")
    assert found["top_1_percent"] == pytest.approx(200 / 3)


def test_nothing_is_left_out_silently(tmp_path):
    put(tmp_path / "set/0/a.png", 0)
    save(tmp_path / "set/0/._a.png", b"a Mac's attributes")
    save(tmp_path / "set/0/b.webp", b"RIFF")
    start = ("eval", classifier(tmp_path), "--images", tmp_path / "set")
    assert "left out 1 of 2 files" in command(*start).stderr
    save(tmp_path / "set/0/c.png", (tmp_path / "set/0/a.png").read_bytes()[:40])
    assert "c.png: cannot decode" in refusal(*start)


def test_labels_that_do_not_fit(tmp_path):
    start = ("eval", classifier(tmp_path), "--images", tmp_path / "set")
    (tmp_path / "set").mkdir()
    assert "has no images" in refusal(*start)
    put(tmp_path / "set/8/a.png", 0)
    assert "label '8' is class 8, but the model has 0 to 7" in refusal(*start)
    put(tmp_path / "set/gnu/a.png", 0)
    assert "'gnu' is not one of the model's 8 classes: give --labels" in refusal(*start)
    assert "has 2 labels" in refusal(*start, "--labels", save(tmp_path / "two.txt", b"a\nb"))
    assert "has 1 labels, but" in refusal(*start, "--truth", save(tmp_path / "one.txt", b"1"))
    pairs = save(tmp_path / "pairs.txt", b"8/a.png 1\ngnu/a.png")
    assert "line 2" in refusal(*start, "--truth", pairs)
    put(tmp_path / "set/loose.png", 0)
    assert "loose.png has no label" in refusal(*start)
    (tmp_path / "set/8/up").symlink_to("..")
    assert "a link to one that holds it" in refusal(*start)


def test_model_that_is_no_classifier(tmp_path):
    put(tmp_path / "set/0/a.png", 0)
    model = save(tmp_path / "model.tflite", echo("uint8", [1, 4, 4, 3]))
    assert "not a classifier" in refusal("eval", model, "--images", tmp_path / "set")
