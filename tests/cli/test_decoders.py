"""Boxes, masks and keypoints from each family of models. The outputs are constants."""

import json

import numpy as np
import pytest
from PIL import Image

from support.builder import Model, Quant
from support.command import command, document, echo, output_of, refusal, save
from support.metadata import with_metadata

SIDE, CELLS = 64, 8 * 8 + 4 * 4 + 2 * 2
NAMES = {0: "cat", 1: "it's a dog"}
# The photo is twice as wide as it is high, so a centred letterbox has it from y = 16 to 48.
# These are a centre and a size in the input's pixels, and the scores.
CANDIDATES = np.array(
    [
        [16, 32, 16, 16, 0.875, 0],
        [17, 32, 16, 16, 0.75, 0],  # suppressed by the first
        [16, 32, 16, 16, 0, 0.5],  # of another class, and so kept
        [60, 44, 16, 16, 0.375, 0.125],  # partly outside the photo
        [40, 20, 4, 4, 0.125, 0],  # under the threshold
    ]
)
EXPECTED = [
    [0, 0.875, 0.125, 0.25, 0.375, 0.75],
    [1, 0.5, 0.125, 0.25, 0.375, 0.75],
    [0, 0.375, 0.8125, 0.625, 1, 1],
]


@pytest.fixture
def photo(tmp_path):
    Image.new("RGB", (256, 128), (100, 100, 100)).save(tmp_path / "photo.png")
    return tmp_path / "photo.png"


def giving(*outputs, side=SIDE, type="uint8"):
    model = Model()
    model.input(type, [1, side, side, 3])
    model.output(*(model.constant("float32", each) for each in outputs))
    return model


def exported(model, name="metadata.json", **notes):
    write = json.dumps if name.endswith(".json") else repr
    return with_metadata(model, files={name: write({"stride": 32, "names": NAMES} | notes)})


def padded(rows, count=CELLS):
    return np.pad(rows, [(0, count - len(rows)), (0, 0)])[None]


def detections(folder, model, photo, *flags):
    return document("run", save(folder / "m", model), "-i", photo, *flags)["runs"][0]["detections"]


def assert_boxes(found, expected=EXPECTED):
    rows = [[each["class"], each["score"], *each["box"].values()] for each in found]
    np.testing.assert_allclose(rows, expected, 0, 1e-6)


def points_of(detection):
    return [[point["x"], point["y"]] for point in detection["keypoints"]]


@pytest.mark.parametrize("name", ["metadata.json", "temp_meta.txt"])
@pytest.mark.parametrize("unit", [1, SIDE])
def test_yolo_needs_no_flag_with_its_notes(tmp_path, photo, name, unit):
    table = padded(CANDIDATES / ([unit] * 4 + [1, 1])).transpose(0, 2, 1)
    found = detections(
        tmp_path, exported(giving(table, type="float32"), name, task="detect"), photo
    )
    assert_boxes(found)
    assert [each["label"] for each in found] == ["cat", "it's a dog", "cat"]


def test_the_notes_give_the_range_and_the_letterbox(tmp_path, photo):
    found = output_of(tmp_path, exported(echo("float32", [1, 3, 8, 8]), task="detect"), photo)
    np.testing.assert_allclose(found[0, 1, :, 3] * 255, [114] * 2 + [100] * 4 + [114] * 2, 1e-6)


def test_bare_yolo_shapes_need_one_flag(tmp_path, photo):
    model = save(tmp_path / "m", giving(padded(CANDIDATES).transpose(0, 2, 1), type="float32"))
    assert "--decoder yolo" in refusal("run", model, "-i", photo)
    raw = command("run", model, "-i", photo, "--pixels=0..1")
    assert "detections" not in raw.stdout and "--decoder yolo" in raw.stderr
    assert "do not fit --decoder face" in refusal("run", model, "-i", photo, "--decoder=face")
    assert_boxes(detections(tmp_path, model.read_bytes(), photo, "--decoder=yolo"))
    flags = "--decoder=yolo", "--overlap=0.95", "--threshold=0.1"
    assert len(detections(tmp_path, model.read_bytes(), photo, *flags)) == 5


def test_quantized_table(tmp_path, photo):
    model = giving()
    table = padded(CANDIDATES[[0, 2, 3]] / [64, 64, 64, 64, 1, 1]).transpose(0, 2, 1)
    model.output(model.constant("qint8", table * 128 - 100, Quant(1 / 128, -100)))
    assert_boxes(detections(tmp_path, exported(model, task="detect"), photo))


def with_objectness():
    return np.insert(CANDIDATES / [1, 1, 1, 1, 0.875, 0.875], 4, 0.875, axis=1)


def test_yolov5(tmp_path, photo):
    assert_boxes(detections(tmp_path, giving(padded(with_objectness(), 3 * CELLS)), photo))


def corners(rows):
    return np.hstack([rows[:, :2] - rows[:, 2:4] / 2, rows[:, :2] + rows[:, 2:4] / 2])


@pytest.mark.parametrize("unit", [1, SIDE])
def test_finished_rows(tmp_path, photo, unit):
    kept = CANDIDATES[[0, 2, 3, 4]]
    rows = np.column_stack([corners(kept) / unit, kept[:, 4:].max(1), kept[:, 4:].argmax(1)])
    assert_boxes(detections(tmp_path, exported(giving(padded(rows, 300)), task="detect"), photo))


@pytest.mark.parametrize("form", ["offsets", "pixels", "rows"])
def test_yolox_pads_below(tmp_path, photo, form):
    rows = with_objectness() - [0, 16, 0, 0, 0, 0, 0]
    cells = np.array(
        [(x, y, s) for s in (8, 16, 32) for y in range(64 // s) for x in range(64 // s)]
    )
    table, places = np.zeros((CELLS, 7)), [25, 26, 70, 83, 3]
    table[:, :2], table[:, 2:4] = (cells[:, :2] + 0.5) * cells[:, 2:], 8
    table[places] = rows
    if form == "offsets":
        table[:, :2] = table[:, :2] / cells[:, 2:] - cells[:, :2]
        table[:, 2:4] = np.log(table[:, 2:4] / cells[:, 2:])
    output = table[None]
    if form == "rows":
        output = np.column_stack([[0] * 3, np.array(EXPECTED)[:, :2], corners(rows[[0, 2, 3]])])
    assert_boxes(detections(tmp_path, giving(output), photo, "--decoder=yolox"))


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (0, 3, 1, 2)])
def test_instance_masks(tmp_path, photo, order):
    prototypes = np.zeros((1, 16, 16, 3))
    prototypes[0, :, :, 1] = np.where(np.arange(16) < 4, 1, -1)  # left of x = 16
    table = padded(np.hstack([CANDIDATES[:1], [[0, 2, 0]]])).transpose(0, 2, 1)
    model = exported(giving(prototypes.transpose(order), table), task="segment")
    (found,) = detections(tmp_path, model, photo, "--draw", tmp_path / "out.png")
    runs, expected = found["mask"]["runs"], np.zeros((32, 64))
    expected[8:24, 8:16] = 1
    np.testing.assert_array_equal(
        np.repeat(np.arange(len(runs)) % 2, runs).reshape(32, 64), expected
    )
    changed = (np.array(Image.open(tmp_path / "out.png"))[64] != 100).any(axis=1)
    assert np.flatnonzero(changed).tolist() == [*range(32, 64), 94, 95]


POSE = np.column_stack([np.linspace(8, 24, 17), np.linspace(24, 40, 17), np.full(17, 0.5)])
POSE_IN_PHOTO = (POSE[:, :2] - [0, 16]) / [64, 32]


def test_yolo_poses(tmp_path, photo):
    table = padded(np.append(CANDIDATES[0, :5], POSE)[None]).transpose(0, 2, 1)
    stated = exported(giving(table), task="pose", names={0: "person"}, kpt_shape=[17, 3])
    for model, flags in (stated, []), (giving(table), ["--decoder=yolo-pose"]):
        (found,) = detections(tmp_path, model, photo, *flags)
        assert_boxes([found], EXPECTED[:1])
        np.testing.assert_allclose(points_of(found), POSE_IN_PHOTO)
    message = refusal("run", tmp_path / "m", "-i", photo, "--draw", tmp_path / "out.png")
    assert "--decoder yolo or --decoder yolo-pose" in message


def test_movenet(tmp_path, photo):
    points = POSE[:, [1, 0, 2]] / [64, 64, 1]
    several = padded(np.append(points, [24 / 64, 8 / 64, 40 / 64, 24 / 64, 0.5])[None], 6)
    for output in points[None, None], several:
        (found,) = detections(tmp_path, giving(output), photo, "--draw", tmp_path / "out.png")
        assert_boxes([found], [[0, 0.5, *EXPECTED[0][2:]]])
        np.testing.assert_allclose(points_of(found), POSE_IN_PHOTO)
        assert (np.array(Image.open(tmp_path / "out.png"))[64, 64] != 100).any()
    assert "0.125  0.250 score 0.50  nose" in command("run", tmp_path / "m", "-i", photo).stdout


@pytest.mark.parametrize(
    ("label", "side", "points", "grids"),
    [
        ("face", 128, 6, [(16, 2), (8, 6)]),
        ("face", 192, 6, [(48, 1)]),
        ("palm", 192, 7, [(24, 2), (12, 6)]),
    ],
)
def test_mediapipe_blends_the_anchors_that_agree(tmp_path, photo, label, side, points, grids):
    anchors = np.array(
        [
            (x, y)
            for n, k in grids
            for y in (np.arange(n) + 0.5) / n
            for x in (np.arange(n) + 0.5) / n
            for _ in range(k)
        ]
    )
    values, logits = np.zeros((len(anchors), 2 + points, 2)), np.full(len(anchors), -9.0)
    for entry, x, score in (100, 0.5, 0.9), (len(anchors) - 7, 0.55, 0.6):
        values[entry] = ([x, 0.5] - anchors[entry]) * side
        values[entry, 1], logits[entry] = side / 4, np.log(score / (1 - score))
    model = giving(logits[None, :, None], values.reshape(1, len(anchors), -1), side=side)
    (found,) = detections(tmp_path, model, photo)
    assert_boxes([found], [[0, 0.9, 0.395, 0.25, 0.645, 0.75]])
    np.testing.assert_allclose(points_of(found), [[0.52, 0.5]] * points, 1e-6)
    assert found["label"] == label


@pytest.mark.parametrize(
    ("label", "count", "size", "listed", "presence"),
    [("face", 468, 3, 468, np.log(3)), ("hand", 21, 3, 21, 0.75), ("person", 39, 5, 33, 0.75)],
)
def test_landmarks(tmp_path, photo, label, count, size, listed, presence):
    points = np.random.default_rng(0).uniform(16, 48, (count, size))
    in_metres = [np.full((1, 63), 0.01)] * (label != "face")
    (found,) = detections(tmp_path, giving(*in_metres, points.reshape(1, -1), [[presence]]), photo)
    assert (found["label"], round(found["score"], 6)) == (label, 0.75)
    np.testing.assert_allclose(
        points_of(found), (points[:listed, :2] - [0, 16]) / [64, 32], 0, 1e-6
    )
