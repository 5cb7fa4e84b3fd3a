"""Detections, masks and output images, printed and drawn."""

import numpy as np
import pytest
from flatbuffers import flexbuffers
from PIL import Image

from support import metadata
from support.builder import Model, options
from support.command import command, document, refusal, save
from support.metadata import with_metadata

GRAY = 100
# Class, label, score, and left, top, right, bottom.
EXPECTED = [(1, "dog", 0.875, [0.5, 0.25, 0.75, 1]), (0, "cat", 0.625, [0.125, 0.5, 0.375, 0.75])]


@pytest.fixture
def photo(tmp_path):
    Image.new("RGB", (200, 120), (GRAY,) * 3).save(tmp_path / "photo.png")
    return tmp_path / "photo.png"


def seeing():
    model = Model()
    model.input("uint8", [1, 8, 16, 3])
    return model


def detector(order=range(4)):
    """With no offsets, the boxes are the anchors."""
    model = seeing()
    anchors = [[0.625, 0.25, 0.25, 0.25], [0.625, 0.625, 0.75, 0.25], [0.1, 0.1, 0.1, 0.1]]
    scores = [[[0, 0.625, 0], [0, 0, 0.875], [0, 0.25, 0]]]
    settings = {f"{side}_scale": 1.0 for side in "xywh"} | {
        **{"max_detections": 4, "max_classes_per_detection": 1, "num_classes": 2},
        **{"nms_score_threshold": 0.1, "nms_iou_threshold": 0.5},
    }
    inputs = [model.constant("float32", each) for each in (np.zeros((1, 3, 4)), scores, anchors)]
    outputs = [model.tensor("float32") for _ in range(4)]
    model.op("TFLite_Detection_PostProcess", inputs, outputs, custom=flexbuffers.Dumps(settings))
    model.output(*(outputs[i] for i in order))
    return model


def detections(folder, model, photo, *flags):
    found = document("run", save(folder / "m", model), "-i", photo, *flags)["runs"][0]["detections"]
    return [(box["class"], box["label"], box["score"], list(box["box"].values())) for box in found]


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (2, 0, 3, 1), (1, 2, 0)])
def test_post_process_outputs_in_any_order(tmp_path, photo, order):
    stale = [metadata.boxes(metadata.SIDES, [1, 0, 3, 2]), metadata.value_labels("l"), {0: "score"}]
    model = with_metadata(detector(order), outputs=stale, files={"l": "???\ncat\ndog\n"})
    assert detections(tmp_path, model, photo) == EXPECTED


def test_threshold_and_labels(tmp_path, photo):
    labels = save(tmp_path / "l", b"1 cat\n2 dog\n")
    assert len(detections(tmp_path, detector(), photo, "--threshold=0")) == 3
    text = command("run", tmp_path / "m", "-i", photo, "--labels", labels, "--threshold=0.7").stdout
    assert text.endswith("bottom\n  0.8750     1  0.500  0.250  0.750  1.000  dog\n")
    done = command("run", tmp_path / "m", "-i", photo, "--labels", save(labels, b"a\nb\nc\nd"))
    assert "is not used" in done.stderr and done.stdout.endswith("0.750\n")


@pytest.mark.parametrize(
    ("rules", "boxes"),
    [
        ((metadata.SIDES, [1, 2, 3, 0]), [[0.75, 0.125, 0.5, 0.375], [1.5, 0.5, 0.25, 0.75]]),
        ((metadata.CORNER, [0, 1, 2, 3], True), [[2, 4, 4, 2], [8, 2, 4, 6]]),
        ((metadata.CENTER, []), [[0.25, 0.625, 0.25, 0.25], [0.625, 0.625, 0.25, 0.75]]),
        (None, [[0.5, 0.125, 0.75, 0.375], [0.25, 0.5, 1, 0.75]]),
    ],
)
def test_detectors_that_metadata_or_names_describe(tmp_path, photo, rules, boxes):
    model = seeing()
    names = ["detection_scores", "detection_boxes", "num_detections", "detection_classes"]
    values = [[[0.625, 0.875, 1]], [[*boxes, [0, 0, 1, 1]]], [2], [[0, 1, 0]]]
    for name, each in zip(names, values):
        model.output(model.constant("float32", each, name=None if rules else name))
    if rules:
        ports = [{0: "Score"}, metadata.boxes(*rules), {0: "number of boxes"}, {0: "category"}]
        model = with_metadata(model, outputs=ports)
    labels = save(tmp_path / "l", b"cat\ndog\nemu")
    assert detections(tmp_path, model, photo, "--labels", labels) == EXPECTED


def drawn(folder, model, *flags):
    command("run", save(folder / "m", model), "--draw", folder / "out.png", *flags)
    return np.array(Image.open(folder / "out.png"))


def test_boxes_are_drawn_on_the_whole_picture(tmp_path, photo):
    labels = save(tmp_path / "l", "cat\ncaf\u00e9 <b\x1b\n".encode())
    pixels = drawn(tmp_path, detector(), "-i", photo, "--threshold=0.7", "--labels", labels)
    changed = (pixels != GRAY).any(axis=2)
    assert changed.shape == (120, 200)
    assert np.flatnonzero(changed[80]).tolist() == [100, 101, 148, 149]
    assert changed[30, 100:150].all() and changed[119, 100:150].all()
    assert not changed[30:, :100].any()
    assert changed[18:29, 100:130].all() and (pixels[18:29, 100:130] > 240).all(axis=2).any()


CLASSES = np.array([[0, 0, 2, 2, 2, 2], [0, 0, 2, 2, 2, 2], [0, 0, 1, 1, 2, 2]]).repeat(2, axis=0)
SCORES = np.eye(5)[CLASSES]


@pytest.mark.parametrize(
    ("type", "values"),
    [("int64", CLASSES), ("float32", SCORES), ("float32", SCORES.transpose(2, 0, 1))],
    ids=["numbers", "scores", "planar"],
)
def test_masks(tmp_path, photo, type, values):
    model = seeing()
    model.output(model.constant(type, values[None]))
    flags = ["-i", photo, "--labels", save(tmp_path / "l", b"sky\na\nb\nc\nd")]
    pixels = drawn(tmp_path, model, *flags)
    background, first, second = (tuple(pixels[110, x]) for x in (60, 70, 140))
    assert background == (GRAY,) * 3 and len({background, first, second}) == 3
    assert tuple(pixels[75, 70]) == second
    text = command("run", tmp_path / "m", *flags).stdout
    assert text.endswith("  0.5556     2  b\n  0.3333     0  sky\n  0.1111     1  a\n")


def test_a_probability_is_a_mask_unless_told_otherwise(tmp_path, photo):
    model = seeing()
    logits = model.constant("float32", np.where(CLASSES, 20, -20)[None, :, :, None])
    model.op("LOGISTIC", [logits], model.tensor("float32"))
    changed = (drawn(tmp_path, model, "-i", photo) != GRAY).any(axis=2)
    assert np.flatnonzero(changed[100])[[0, -1]].tolist() == [67, 199]
    image = drawn(tmp_path, model, "-i", photo, "--draw-as=image")
    np.testing.assert_array_equal(image[..., 0], 255 * (CLASSES > 0))


RGB = np.random.default_rng(0).integers(0, 256, (5, 7, 3))


@pytest.mark.parametrize(
    ("type", "values", "ports"),
    [
        ("uint8", RGB, []),
        ("float32", RGB / 255, []),
        ("float32", (RGB / 127.5 - 1).transpose(2, 0, 1), []),
        ("float32", RGB, []),
        ("float32", RGB / 50 + 3, [metadata.scaled(3, 1 / 50)]),
        ("float32", RGB, [metadata.scaled(0, 1 / 255)]),  # which the values contradict
    ],
    ids=lambda value: "",
)
def test_output_images(tmp_path, type, values, ports):
    model = Model()
    model.output(model.constant("float32", np.zeros((2, 2))), model.constant(type, values[None]))
    model = with_metadata(model, outputs=[{}, *ports])
    np.testing.assert_array_equal(drawn(tmp_path, model), RGB)


def test_drawing_many_or_nothing(tmp_path, photo):
    model = save(tmp_path / "m", detector())
    command("run", model, "-i", photo, photo, "--draw", tmp_path / "out.png")
    assert {path.name for path in tmp_path.glob("out*")} == {"out_0_photo.png", "out_1_photo.png"}
    assert "No space left" in refusal("run", model, "-i", photo, "--draw", "/dev/full")
    model = Model()
    model.output(model.constant("float32", np.zeros((1, 90, 4))))
    assert "nothing to draw" in refusal("run", save(tmp_path / "m", model), "--draw", photo)
    assert Image.open(photo).size == (200, 120)


@pytest.mark.parametrize(("name", "format"), [("JPG", "JPEG"), ("webp", "WEBP"), ("tif", "TIFF")])
def test_the_name_gives_the_format(tmp_path, photo, name, format):
    model = save(tmp_path / "m", detector())
    command("run", model, "-i", photo, "--draw", tmp_path / f"out.{name}")
    assert Image.open(tmp_path / f"out.{name}").format == format
    assert "is named .png" in refusal("run", model, "-i", photo, "--draw", tmp_path / "out.pdf")


def test_channels_that_nothing_explains_are_not_taken_for_a_mask(tmp_path, photo):
    model = seeing()
    model.output(model.constant("float32", SCORES[None]))
    line = "run", save(tmp_path / "m", model), "-i", photo, "--draw", tmp_path / "out.png"
    assert "--draw-as mask" in refusal(*line)
    assert (drawn(tmp_path, model, "-i", photo, "--draw-as=mask")[110, 140] != GRAY).any()


def test_labels_one_short_of_a_mask_are_refused(tmp_path, photo):
    chosen, given = seeing(), seeing()
    inputs = [chosen.constant("float32", SCORES[None]), chosen.constant("int32", 3)]
    chosen.op("ARG_MAX", inputs, chosen.tensor("int32"), options("ArgMaxOptions", outputType=2))
    given.output(given.constant("int64", CLASSES[None]))
    for model, names in (chosen, b"a\nb\nc\nd"), (given, b"a\nb"):
        flags = "-i", photo, "--labels", save(tmp_path / "l", names)
        assert "add a first line" in refusal("run", save(tmp_path / "m", model), *flags)
