import numpy as np
import pytest
from flatbuffers import flexbuffers

from support.builder import Model, Quant
from support.cases import Check, assert_close, assert_refused, generates, verify
from support.engines import on_litert, on_twite, results

POSTPROCESS = "TFLite_Detection_PostProcess"
DEFAULTS = {
    **{"y_scale": 10.0, "x_scale": 9.0, "h_scale": 5.0, "w_scale": 4.0},
    **{"max_detections": 3, "max_classes_per_detection": 1, "num_classes": 3},
    **{"nms_score_threshold": 0.1, "nms_iou_threshold": 0.5},
}


def postprocess(m, inputs, declared="float32", **settings):
    outputs = [m.tensor(declared) for _ in range(4)]
    m.op(POSTPROCESS, inputs, outputs, custom=flexbuffers.Dumps(DEFAULTS | settings))


def random_detector(m, type, regular):
    """LiteRT leaves the order of one box's equal scores open, so no box has any."""
    boxes, classes = m.choice(1, 7, 60, 300), m.choice(1, 3, 20, 70)
    width, quantized = classes + m.integer(0, 1), type != "float32"
    shift = -128 if type == "qint8" else 0

    def quant(scale, zero_point=0):
        return Quant(scale, zero_point + shift) if quantized else None

    def scores():
        ranks = np.array([m.rng.permutation(256)[:width] for _ in range(boxes)])
        return ranks + shift if quantized else ranks / 256

    anchors = m.rng.integers([0, 0, 30, 30], 256, (boxes, 4))
    inputs = [
        m.input(type, [1, boxes, m.choice(4, 6)], quant(0.03, 120)),
        m.input(type, [1, boxes, width], quant(1 / 256), values=scores),
        m.parameter(type, anchors + shift if quantized else anchors / 256, quant(1 / 256)),
    ]
    settings = {
        "num_classes": classes,
        "max_detections": m.choice(1, 10, 40),
        "max_classes_per_detection": m.integer(1, 4),
        "nms_score_threshold": m.choice(0.0, 0.5, 0.96875),
        "nms_iou_threshold": m.choice(0.1, 0.5, 1.0),
    }
    if regular:
        settings |= {"use_regular_nms": True, "detections_per_class": m.choice(1, 3, 100)}
    return inputs, settings


@generates(
    POSTPROCESS,
    variants=[f"{t}-{k}" for t in ("float32", "quint8", "qint8") for k in ("fast", "regular")],
)
def test_postprocess(m, op, variant):
    type, kind = variant.split("-")
    inputs, settings = random_detector(m, type, kind == "regular")
    postprocess(m, inputs, **settings)

    def expected(*values):
        """LiteRT's result for real numbers, with zeros in the entries that it never writes."""
        given = dict(zip(m.feeds, values))
        twin, reals = Model(), []
        for tensor in inputs:
            stored = given.get(tensor.index)
            if stored is None:
                stored = m.file.buffers[tensor.record.buffer].data.view(type.removeprefix("q"))
            quant = tensor.quant or Quant(1)
            real = (np.float32(stored) - np.float32(quant.zero_point)) * np.float32(quant.scale)
            reals.append(twin.input("float32", tensor.shape, values=real))
        postprocess(twin, reals, **settings)
        *lists, count = results(on_litert(twin.build()), twin.feeds)[:4]
        per_box = 1 if kind == "regular" else settings["max_classes_per_detection"]
        box, place = np.divmod(np.arange(lists[0].shape[1]), per_box)
        for entries in lists:
            entries[0, (box >= count[0]) | (place >= settings["num_classes"])] = 0
        return [*lists, count]

    return Check(expected=expected, tolerance=1e-6)


def two_boxes(m, score_shape=(1, 2, 3), anchor_count=2):
    anchors = [[1, 1, 2, 2], [5, 5, 2, 2]][:anchor_count]
    scores = np.resize([0.25, 0.75, 0.5, 0.875, 0.125, 0.375], score_shape)
    return [
        m.input("float32", [1, 2, 4], values=np.zeros(8)),
        m.input("float32", score_shape, values=scores),
        m.constant("float32", anchors),
    ]


@pytest.mark.parametrize("declared", ["float32", "quint8"])
def test_several_classes_per_box_are_consecutive_and_the_tail_is_zero(declared):
    m = Model()
    postprocess(m, two_boxes(m), declared, max_classes_per_detection=2)
    boxes = [[4, 4, 6, 6]] * 2 + [[0, 0, 2, 2]] * 2 + [[0, 0, 0, 0]] * 2
    wanted = [[boxes], [[0, 2, 1, 2, 0, 0]], [[0.875, 0.375, 0.75, 0.5, 0, 0]], [2]]
    verify(m, Check(expected=lambda *_: map(np.float32, wanted)))


def test_no_detections_wanted():
    m = Model()
    postprocess(m, two_boxes(m), max_detections=0)
    verify(m)


@pytest.mark.parametrize(
    ("operands", "settings", "message"),
    [
        ({"anchor_count": 1}, {}, "4 values for each of 2 boxes"),
        ({"score_shape": (1, 1, 3)}, {}, r"must have shape \[1,2,3\]"),
        ({}, {"num_classes": 4}, r"must have shape \[1,2,4\]"),
        ({}, {"num_classes": 0}, "must be positive"),
        ({}, {"max_detections": -1}, "must not be negative"),
        ({}, {"max_detections": 2**30, "max_classes_per_detection": 4}, "would have extent"),
        ({}, {"nms_iou_threshold": 0.0}, "nms_iou_threshold is 0"),
    ],
)
def test_bad_postprocess_is_refused(operands, settings, message):
    m = Model()
    postprocess(m, two_boxes(m, **operands), **settings)
    assert_refused(m, message)


def suppression(m, boxes, scores, most, *thresholds):
    soft = len(thresholds) == 3
    inputs = [boxes, scores, m.parameter("int32", most)]
    inputs += [m.parameter("float32", value) for value in thresholds]
    outputs = [m.tensor(type) for type in ["int32", *["float32"] * soft, "int32"]]
    m.op(f"NON_MAX_SUPPRESSION_V{4 + soft}", inputs, outputs)


@generates("NON_MAX_SUPPRESSION_V4", "NON_MAX_SUPPRESSION_V5", variants=["float32"])
def test_suppression(m, op, type):
    count = m.choice(0, 1, 9, 80, 200)
    thresholds = [m.choice(0, 0.1, 0.3, 0.6, 1), m.choice(-1, 0, 0.4)]
    thresholds += [m.choice(0, 0.3, 2)] if op.endswith("5") else []
    scores = m.input(type, [count], values=lambda: m.rng.random(count))
    suppression(m, m.input(type, [count, 4]), scores, m.choice(1, 3, 20, 100), *thresholds)


def test_no_boxes_wanted():
    m = Model()
    suppression(m, m.input("float32", [2, 4]), m.input("float32", [2]), 0, 0.5, -9)
    verify(m, Check(expected=lambda *_: [np.int32([]), np.int32(0)]))


def test_equal_scores_go_by_index_and_a_flat_box_is_kept_once():
    m = Model()
    boxes = [[0, 0, 1, 1], [2, 2, 3, 3], [0, 0, 1, 1], [7, 7, 7, 9], [4, 4, 5, 5]]
    scores = m.input("float32", [5], values=[0.5, 0.5, 0.5, 0.9, np.nan])
    suppression(m, m.constant("float32", boxes), scores, 4, 0.5, 0)
    got = results(on_twite(m.build()), m.feeds)[:2]
    assert_close(got, [np.int32([3, 0, 1, 0]), np.array(3, np.int32)])


@pytest.mark.parametrize(
    ("boxes", "most", "sigma", "message"),
    [(2, 1, 0, r"must have shape \[3,4\]"), (3, -1, 0, "negative"), (3, 1, -1, "its sigma")],
)
def test_bad_suppression_is_refused(boxes, most, sigma, message):
    m = Model()
    suppression(m, m.input("float32", [boxes, 4]), m.input("float32", [3]), most, 0.5, 0, sigma)
    assert_refused(m, message)
