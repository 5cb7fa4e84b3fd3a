import numpy as np
import pytest

from support.builder import Model, options
from support.cases import Check, assert_refused, generates, verify

TYPES = ["float32", "qint8", "quint8", "qint16"]
TABLES = {
    "RESIZE_BILINEAR": "ResizeBilinearOptions",
    "RESIZE_NEAREST_NEIGHBOR": "ResizeNearestNeighborOptions",
}


def resize(m, op, x, size, align=False, half=False):
    option = options(TABLES[op], alignCorners=align, halfPixelCenters=half)
    m.op(op, [x, m.parameter("int32", size)], m.tensor(x.type, quant=x.quant), option)


def image_and_size(m, type):
    channels = m.choice(1, 3, m.integer(2, 20), m.integer(21, 70))
    x = m.input(type, [m.integer(1, 2), m.integer(1, 12), m.integer(1, 12), channels])
    doubled = [2 * extent for extent in x.shape[1:3]]
    return x, doubled if m.integer(0, 3) == 0 else [m.integer(1, 25), m.integer(1, 25)]


@generates("RESIZE_BILINEAR", variants=TYPES)
def test_bilinear(m, op, type):
    resize(m, op, *image_and_size(m, type), **m.choice({}, {"align": True}, {"half": True}))
    return Check(cpu_steps=1)


@generates("RESIZE_NEAREST_NEIGHBOR", variants=[*TYPES, "float16", "int32", "bool"])
def test_nearest_neighbor(m, op, type):
    resize(m, op, *image_and_size(m, type), m.choice(True, False), m.choice(True, False))


def test_rounded_integer_step_stays_inside_the_image():
    m = Model()
    x = m.input("qint8", [1, 1, 2, 1], values=[7, 7])
    resize(m, "RESIZE_BILINEAR", x, [1, 1300])  # 1300 steps of 2/1024 pass the second pixel
    verify(m, Check(expected=lambda *_: [np.full([1, 1, 1300, 1], 7, np.int8)]))


@pytest.mark.parametrize("op", TABLES)
def test_empty_batch(op):
    m = Model()
    resize(m, op, m.input("float32", [0, 2, 2, 3]), [4, 4])
    verify(m)


@pytest.mark.parametrize("op", TABLES)
@pytest.mark.parametrize(
    ("shape", "size", "message"),
    [
        ([2, 2, 3], [4, 4], "must have rank 4"),
        ([1, 2, 2, 3], [4], "must have 2 elements"),
        ([1, 2, 2, 3], [4, -1], "holds the size -1"),
        ([1, 2, 2, 3], [2**31 - 1, 1], "holds the size 2147483647"),
        ([1, 0, 2, 3], [4, 4], "has no pixels"),
    ],
)
def test_bad_shapes_are_refused(op, shape, size, message):
    m = Model()
    resize(m, op, m.input("float32", shape), size)
    assert_refused(m, message)


def test_both_alignments_at_once_are_refused():
    m = Model()
    resize(m, "RESIZE_BILINEAR", m.input("float32", [1, 2, 2, 1]), [4, 4], True, True)
    assert_refused(m, "exclude each other")
