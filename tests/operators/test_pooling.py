import numpy as np
import pytest
from flatbuffers import flexbuffers

from support.builder import Model, options
from support.cases import Check, assert_close, assert_refused, generates, verify
from support.engines import on_litert, on_twite, results
from support.products import SAME, VALID, activation, channel_count, windows

TYPES = ["float32", "qint8", "quint8", "qint16"]


def pooled_input(m, type, axes=2):
    """An input, and a filter, strides and padding that suit it."""
    extents = [m.integer(1, 20 if axes == 2 else 7) for _ in range(axes)]
    filters = m.choice([2] * axes, [3] * axes, extents, [m.integer(1, 7) for _ in extents])
    strides = m.choice([1] * axes, [2] * axes, [m.integer(1, 3) for _ in extents])
    padding = m.choice(SAME, VALID)
    if padding == VALID:
        extents = list(map(max, extents, filters))
    x = m.input(type, [m.choice(1, 1, 2, 3), *extents, channel_count(m)])
    return x, filters, strides, padding


def pool_options(filters, strides, padding=SAME, activation=0):
    return options(
        "Pool2DOptions",
        padding=padding,
        filterHeight=filters[0],
        filterWidth=filters[1],
        strideH=strides[0],
        strideW=strides[1],
        fusedActivationFunction=activation,
    )


def pool_2d(m, op, type):
    x, *window = pooled_input(m, type)
    m.op(op, [x], m.tensor(type, quant=x.quant), pool_options(*window, activation(m)))
    return Check(cpu_steps=int(op == "AVERAGE_POOL_2D"))


test_pool_2d = generates("AVERAGE_POOL_2D", "MAX_POOL_2D", variants=TYPES)(pool_2d)
test_l2_pool_2d = generates("L2_POOL_2D", variants=["float32"])(pool_2d)


def pool_model(shape, option, op="AVERAGE_POOL_2D", type="float32"):
    m = Model()
    m.op(op, [m.input(type, shape)], m.tensor(type), option)
    return m


def test_a_huge_window_costs_no_more_than_the_image():
    m = pool_model([1, 3, 3, 2], pool_options([2**31 - 1] * 2, [3, 3]))
    verify(m, Check(expected=lambda x: [x.mean((1, 2), keepdims=True)]))


def test_pool_of_an_empty_batch():
    verify(pool_model([0, 4, 4, 2], pool_options([2, 2], [2, 2])))


@pytest.mark.parametrize(
    "shape, option, type, message",
    [
        ([4, 4, 2], pool_options([2, 2], [2, 2]), "float32", "must have rank 4"),
        ([1, 4, 4, 2], pool_options([0, 2], [2, 2]), "float32", "must be positive"),
        ([1, 4, 4, 2], pool_options([2, 2], [2, -1]), "float32", "must be positive"),
        ([1, 4, 4, 2], pool_options([9, 9], [1, 1], VALID), "float32", "the input has only 4"),
        ([1, 4, 4, 2], pool_options([2, 2], [2, 2], SAME, 4), "float32", "fused activation 4"),
        ([1, 4, 4, 2], pool_options([2, 2], [2, 2], SAME, 1), "int8", "needs a scale"),
    ],
)
def test_bad_pools_are_refused(shape, option, type, message):
    assert_refused(pool_model(shape, option, type=type), message)


def pool_3d_options(ksize, strides, padding="SAME", data_format="NDHWC"):
    builder = flexbuffers.Builder()
    with builder.Map():
        builder.String("padding", padding)
        builder.String("data_format", data_format)
        builder.TypedVectorFromElements("ksize", ksize)
        builder.TypedVectorFromElements("strides", strides)
    return builder.Finish()


@generates("AveragePool3D", "MaxPool3D", variants=TYPES)
def test_pool_3d(m, op, type):
    x, filters, strides, padding = pooled_input(m, type, 3)
    option = pool_3d_options([1, *filters, 1], [1, *strides, 1], ["SAME", "VALID"][padding])
    m.op(op, [x], m.tensor(type, quant=x.quant), custom=option)

    def expected(x):
        view = windows(x, filters, strides, [1, 1, 1], padding, fill=np.nan)
        y = (np.nanmax if op == "MaxPool3D" else np.nanmean)(view, (5, 6, 7))
        return [(y if type == "float32" else np.trunc(y + np.copysign(0.5, y))).astype(x.dtype)]

    return Check(expected=expected, cpu_steps=int(op == "AveragePool3D"))


@pytest.mark.parametrize(
    "option, message",
    [
        (pool_3d_options([1] * 4, [1] * 5), "five numbers"),
        (pool_3d_options([1] * 5, [2] * 5), "start and end with 1"),
        (pool_3d_options([1, -300, 1, 1, 1], [1] * 5), "filter size -300"),
        (pool_3d_options([1, 2**40, 1, 1, 1], [1] * 5), "option ksize holds"),
        (pool_3d_options([1.0] * 5, [1] * 5), "not a vector of integers"),
        (pool_3d_options([1] * 5, [1] * 5, "EXPLICIT"), "neither SAME nor VALID"),
        (pool_3d_options([1] * 5, [1] * 5, "SAME", "NCDHW"), "is not NDHWC"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_3d_pools_are_refused(option, message):
    m = Model()
    m.op("MaxPool3D", [m.input("float32", [1, 2, 2, 2, 1])], m.tensor("float32"), custom=option)
    assert_refused(m, message)


def mediapipe_options(filters, strides, padding=SAME):
    return np.int32([padding + 1, *strides[::-1], *filters[::-1], 0, -1, -1]).tobytes()


@generates("MaxPoolingWithArgmax2D", variants=["float32"])
def test_max_pool_with_argmax(m, op, type):
    x, filters, strides, padding = pooled_input(m, type)
    m.op(
        op,
        [x],
        [m.tensor(type), m.tensor(type)],
        custom=mediapipe_options(filters, strides, padding),
    )

    def expected(x):
        view = windows(x, filters, strides, [1, 1], padding, fill=-np.inf)
        places = view.reshape(*view.shape[:4], -1)
        return [np.float32(places.max(-1)), np.float32(places.argmax(-1))]

    return Check(expected=expected)


def unpool(m, shape, indices, filters, strides):
    inputs = [m.input("float32", shape), m.input("float32", np.shape(indices), values=indices)]
    m.op("MaxUnpooling2D", inputs, m.tensor("float32"), custom=mediapipe_options(filters, strides))
    return m


@generates("MaxUnpooling2D", variants=["float32"])
def test_max_unpool(m, op, type):
    shape, (height, width) = [*m.shape(3, 3), channel_count(m)], m.shape(2, 2, 3)
    # MediaPipe's own pool adds a tenth to each index.
    places = m.rng.integers(0, height * width, shape)
    unpool(m, shape, places + m.choice(0, 0.1), [height, width], [height, width])

    def expected(x, indices):
        y = np.zeros([shape[0], shape[1] * height, shape[2] * width, shape[3]], np.float32)
        for place in range(height * width):
            y[:, place // width :: height, place % width :: width] = x * (places == place)
        return [y]

    return Check(expected=expected)


def test_pool_and_unpool_agree_with_xnnpack():
    m, words = Model(), mediapipe_options([2, 2], [2, 2], VALID)
    pooled = [m.tensor("float32", [1, 3, 4, 5]) for _ in range(2)]
    x = m.input("float32", [1, 6, 8, 5], values=lambda: m.rng.integers(1, 4, 240))  # with ties
    m.op("MaxPoolingWithArgmax2D", [x], pooled, custom=words)
    m.op("MaxUnpooling2D", pooled, m.tensor("float32", [1, 6, 8, 5]), custom=words)
    wanted = results(on_litert(m.build(), "xnnpack"), m.feeds)
    assert_close(results(on_twite(m.build(), "ref"), m.feeds), wanted)


@pytest.mark.parametrize(
    "indices, strides, message",
    [
        ([[[[4]]]], [2, 2], "holds index 4, but a window has 4 places"),
        ([[[[-1]]]], [2, 2], "holds index -1"),
        ([[[[np.nan]]]], [2, 2], "holds index nan"),
        ([[[[0, 0]]]], [2, 2], r"must have shape \[1,1,1,1\]"),
        ([[[[0]]]], [1, 2], "equal to its stride"),
    ],
)
def test_bad_unpools_are_refused(indices, strides, message):
    assert_refused(unpool(Model(), [1, 1, 1, 1], indices, [2, 2], strides), message)
