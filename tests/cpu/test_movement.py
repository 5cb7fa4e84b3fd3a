"""The cpu backend's pools, copies, resizes and casts: their fusions, views and threaded sizes."""

import numpy as np
import pytest

from support.builder import Model, Quant, options
from support.cases import assert_close, assert_refused
from support.engines import ISAS, kernels, on_twite, results
from support.movement import result_like
from support.products import SAME, VALID

TYPES = ["float32", "qint8", "quint8", "qint16"]


def assert_runs_as(m, wanted_kernels, tolerance=0, steps=0):
    """Every level, each with another thread count, agrees with `ref`, and on integers exactly."""
    content, portable = m.build(), None
    wanted = results(on_twite(content, "ref"), m.feeds)
    for threads, isa in enumerate(reversed(ISAS), 1):
        interpreter = on_twite(content, "cpu", threads, isa=isa)
        got = results(interpreter, m.feeds)
        assert kernels(interpreter) == wanted_kernels
        assert_close(got, wanted, tolerance, steps)
        portable = portable or got
        assert_close(got, portable, tolerance)


def apply(m, op, x, *parameters, option=None):
    return m.op(op, [x, *(m.constant("int32", p) for p in parameters)], result_like(m, x), option)


def pool(m, op, x, size, stride, padding, activation=0):
    option = options(
        "Pool2DOptions",
        padding=padding,
        filterHeight=size,
        filterWidth=size,
        strideH=stride,
        strideW=stride,
        fusedActivationFunction=activation,
    )
    return apply(m, op, x, option=option)


def concatenate(m, parts, axis):
    option = options("ConcatenationOptions", axis=axis)
    return m.op("CONCATENATION", parts, result_like(m, parts[0]), option)


def add(m, x, y):
    return m.op("ADD", [x, y], m.tensor(x.type), options("AddOptions"))


@pytest.mark.parametrize("type", TYPES)
@pytest.mark.parametrize("op", ["MAX_POOL_2D", "AVERAGE_POOL_2D"])
@pytest.mark.parametrize("channels, size, stride", [(1, 3, 2), (70, 2, 2), (24, 9, 1)])
def test_large_pools(type, op, channels, size, stride):
    m = Model()
    pool(m, op, m.input(type, [2, 45, 47, channels]), size, stride, SAME)
    is_average = op == "AVERAGE_POOL_2D"
    assert_runs_as(m, ["pool"], 1e-6 * is_average, int(is_average))


@pytest.mark.parametrize("size", [2, 7])
def test_a_maximum_passes_over_nan(size):
    m, shape = Model(), [1, 9, 9, 19]
    values = np.where(m.rng.random(shape) < 0.6, np.nan, m.values("float32", shape))
    pool(m, "MAX_POOL_2D", m.input("float32", shape, values=values), size, 1, SAME)
    assert_runs_as(m, ["pool"])


def test_sums_that_could_overflow_run_on_the_reference():
    m, shape = Model(), [1, 260, 260, 1]
    x = m.input("qint16", shape, values=np.full(shape, 32767))
    pool(m, "AVERAGE_POOL_2D", x, 260, 1, VALID)
    assert_runs_as(m, ["reference"])


@pytest.mark.parametrize("type", TYPES)
@pytest.mark.parametrize("seed", range(12))
def test_a_max_pool_absorbs_padding_and_counts_it_as_a_value(type, seed):
    m = Model(seed)
    x = m.input(type, [2, m.integer(5, 9), m.integer(5, 9), m.choice(1, 5, 33)])
    inputs = [x, m.constant("int32", [[0, 0], *m.rng.integers(0, 5, (2, 2)), [0, 0]])]
    if seed % 2:
        inputs.append(m.constant(type, m.values(type, []), x.quant))
    padded = m.op("PADV2" if seed % 2 else "PAD", inputs, result_like(m, x))
    window = m.integer(1, 5), m.integer(1, 3), m.choice(SAME, VALID)
    pool(m, "MAX_POOL_2D", padded, *window, activation=m.integer(0, 3))
    assert_runs_as(m, ["pool"])


@pytest.mark.parametrize("obstacle", ["channels", "batch", "average", "output"])
def test_padding_that_a_pool_cannot_absorb(obstacle):
    m = Model()
    amounts = [[0, obstacle == "batch"], [1, 1], [1, 1], [obstacle == "channels", 0]]
    padded = apply(m, "PAD", m.input("float32", [1, 6, 6, 4]), amounts)
    op = "AVERAGE_POOL_2D" if obstacle == "average" else "MAX_POOL_2D"
    m.output(pool(m, op, padded, 3, 2, VALID), *[padded] * (obstacle == "output"))
    assert_runs_as(m, ["copy", "pool"], 1e-6)


def argmax_options(size, stride):
    return np.int32([SAME + 1, stride, stride, size, size, 0]).tobytes()


@pytest.mark.parametrize("size", [2, 3])
def test_large_pool_and_unpool_with_ties_and_nan(size):
    m, shape, words = Model(), [2, 61, 62, 37], argmax_options(size, size)
    x = m.input("float32", shape, values=m.rng.choice([-np.inf, -1, 2, np.nan], shape))
    pooled = [m.tensor("float32"), m.tensor("float32")]
    m.op("MaxPoolingWithArgmax2D", [x], pooled, custom=words)
    m.output(*pooled, m.op("MaxUnpooling2D", pooled, m.tensor("float32"), custom=words))
    assert_runs_as(m, ["argmax pool", "unpool"])


def test_one_bad_index_in_a_large_unpool_is_refused():
    m, places = Model(), np.zeros([1, 40, 40, 32])
    places[0, 33, 7, 20] = 4
    inputs = [m.input("float32", places.shape), m.input("float32", places.shape, values=places)]
    m.op("MaxUnpooling2D", inputs, m.tensor("float32"), custom=argmax_options(2, 2))
    assert_refused(m, "holds index 4")


def test_contiguous_results_are_views():
    m = Model()
    x = apply(m, "TRANSPOSE", m.input("float32", [6, 1, 5]), [1, 0, 2])
    x = apply(m, "PAD", apply(m, "SLICE", x, [0, 1, 0], [1, 4, 5]), np.zeros([3, 2]))
    halves = [m.tensor("float32"), m.tensor("float32")]
    m.op("SPLIT", [m.constant("int32", 1), x], halves, options("SplitOptions", numSplits=2))
    y = m.op("UNPACK", [halves[0]], m.tensor("float32"), options("UnpackOptions", num=1))
    add(m, m.op("PACK", [y], m.tensor("float32"), options("PackOptions", valuesCount=1)), halves[1])
    assert_runs_as(m, ["map"], 1e-6)


def test_a_step_does_not_overwrite_what_a_view_still_shows():
    m = Model()
    x = apply(m, "NEG", m.input("float32", [4, 50]))
    row = apply(m, "SLICE", x, [1, 0], [1, 50])
    m.output(add(m, x, row), row)
    assert_runs_as(m, ["map", "map"], 1e-6)


def test_an_output_is_not_a_view_of_an_input():
    m = Model()
    apply(m, "SLICE", m.input("float32", [4, 50]), [1, 0], [2, 50])
    assert_runs_as(m, ["copy"])


@pytest.mark.parametrize("type", ["int8", "int16", "float32"])
@pytest.mark.parametrize(
    "shape, order",
    [
        ([1, 3, 301, 303], [0, 2, 3, 1]),
        ([2, 67, 69, 4], [0, 3, 1, 2]),
        ([40, 2, 45], [0, 2, 1]),
        ([6, 1500], [1, 0]),
        ([523, 517], [1, 0]),
        ([3, 70, 9, 35], [0, 3, 2, 1]),
        ([3, 5, 70], [2, 1, 0]),
    ],
)
def test_transposes(type, shape, order):
    m = Model()
    apply(m, "TRANSPOSE", m.input(type, shape), order)
    assert_runs_as(m, ["transpose"])


@pytest.mark.parametrize("type", ["qint8", "float32", "int64"])
@pytest.mark.parametrize("axis", [0, 1, 2])
def test_large_concatenation(type, axis):
    """The parts in int8 have scales of their own."""
    m, shapes = Model(), np.tile([70, 70, 70], (4, 1))
    shapes[:, axis] = 1, 3, 24, 65
    concatenate(m, [m.input(type, shape) for shape in shapes], axis)
    assert_runs_as(m, ["copy"])


def strided(m, x, begin, strides):
    option = options("StridedSliceOptions", endMask=15)
    return apply(m, "STRIDED_SLICE", x, begin, [0] * 4, strides, option=option)


@pytest.mark.parametrize("type", ["qint8", "float32"])
@pytest.mark.parametrize("axis", range(4))
def test_a_concatenation_fetches_slices_and_transposes_itself(type, axis):
    m = Model()
    x = m.input(type, [2, 120, 120, 3])
    parts = [strided(m, x, [0, y, c, 0], [1, 2, 2, 1]) for y in (0, 1) for c in (0, 1)]
    parts.append(strided(m, x, [0, 119, 0, 2], [1, -2, 2, -1]))
    parts.append(apply(m, "TRANSPOSE", m.input(type, [2, 3, 60, 60], x.quant), [0, 2, 3, 1]))
    concatenate(m, parts, axis)
    assert_runs_as(m, ["copy"])


def test_a_slice_that_is_fetched_late_is_not_overwritten_before():
    m = Model()
    x = apply(m, "NEG", m.input("float32", [1, 8, 8, 4]))
    concatenate(m, [strided(m, x, [0] * 4, [1, 1, 1, 2]), apply(m, "ABS", x)], 3)
    assert_runs_as(m, ["map", "map", "copy"])


def test_a_slice_that_is_rescaled_is_read_where_it_lies():
    m = Model()
    part = strided(m, m.input("quint8", [1, 8, 8, 4]), [0] * 4, [1, 1, 1, 2])
    concatenate(m, [m.input("quint8", [1, 8, 8, 4]), part], 3)
    assert_runs_as(m, ["copy"])


@pytest.mark.parametrize("type", ["quint8", "float32", "int64"])
@pytest.mark.parametrize("op", ["PAD", "PADV2", "MIRROR_PAD"])
def test_large_padding(type, op):
    m = Model()
    x = m.input(type, [2, 90, 100, 21])
    inputs = [x, m.constant("int32", [[1, 0], [2, 3], [4, 1], [0, 7]])]
    inputs += [m.constant(type, 77, x.quant)] * (op == "PADV2")
    m.op(op, inputs, result_like(m, x))
    assert_runs_as(m, ["copy"])


def test_a_fill_between_elements_comes_first():
    m = Model()
    x = m.input("float32", [200, 300])
    m.op("DILATE", [x, m.constant("int32", [2, 3]), m.constant("float32", 1.5)], result_like(m, x))
    assert_runs_as(m, ["copy", "copy"])


def resize(m, kernel, x, size, half=True):
    op, table = {
        "bilinear": ("RESIZE_BILINEAR", "ResizeBilinearOptions"),
        "nearest": ("RESIZE_NEAREST_NEIGHBOR", "ResizeNearestNeighborOptions"),
    }[kernel]
    return apply(m, op, x, size, option=options(table, halfPixelCenters=half))


@pytest.mark.parametrize("type", TYPES)
@pytest.mark.parametrize("kernel", ["bilinear", "nearest"])
@pytest.mark.parametrize("channels, size", [(1, [150, 170]), (7, [9, 11]), (21, [65, 129])])
def test_large_resizes(type, kernel, channels, size):
    m = Model()
    resize(m, kernel, m.input(type, [2, 23, 31, channels]), size)
    is_blend = kernel == "bilinear"
    assert_runs_as(m, [kernel], 1e-6 * is_blend, int(is_blend))


@pytest.mark.parametrize("kernel", ["bilinear", "nearest"])
def test_a_resize_takes_the_sum_after_it(kernel):
    m = Model()
    resized = resize(m, kernel, m.input("float32", [2, 20, 20, 24]), [40, 40])
    add(m, resized, m.input("float32", [2, 40, 40, 24]))
    assert_runs_as(m, [kernel], 1e-6)


def test_resizes_that_blend_nothing():
    m = Model()
    x = m.input("qint8", [1, 1, 1, 40], Quant(0.1, 3))
    resize(m, "bilinear", resize(m, "bilinear", x, [9, 9]), [9, 9])
    assert_runs_as(m, ["nearest"])


@pytest.mark.parametrize("type", ["bool", "int8", "uint8", "int16", "int32"])
def test_a_cast_takes_the_sum_after_it(type):
    m = Model()
    x = m.op("CAST", [m.input(type, [200, 201, 3])], m.tensor("float32"))
    add(m, x, m.constant("float32", [1, 2, 3]))
    assert_runs_as(m, ["map"])


@pytest.mark.parametrize("type", ["int8", "uint8", "int32"])
def test_casts_from_float_saturate(type):
    m, edges = Model(), [0.9, 1.5, 127.9, 128.9, 255.9, 256, 2**31 - 128, 2**31, np.inf, np.nan]
    values = m.rng.choice(edges, 100_003) * m.rng.choice([-1, 1], 100_003)
    m.op("CAST", [m.input("float32", values.shape, values=values)], m.tensor(type))
    assert_runs_as(m, ["map"])
