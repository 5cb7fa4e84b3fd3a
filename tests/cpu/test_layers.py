"""Single layers at the sizes and types that choose a kernel of their own, on every level."""

import numpy as np
import pytest

from support.builder import Model, Quant, options
from support.cases import assert_close, assert_refused
from support.engines import ISAS, kernels, on_litert, on_twite, results
from support.graphs import apply, like


def assert_gives(m, wanted, names, tolerance=0, steps=0):
    """`wanted` maps inputs to the output, or is None for LiteRT's. Levels agree on integers."""
    content, first = m.build(), None
    if wanted:
        expected = [wanted(*arrays) for arrays in zip(*m.feeds.values())]
    else:
        expected = results(on_litert(content), m.feeds)
    for threads, isa in enumerate(reversed(ISAS), 1):
        interpreter = on_twite(content, "cpu", threads, isa=isa)
        got = results(interpreter, m.feeds)
        assert_close(got, expected, tolerance, steps)
        assert threads > 1 or kernels(interpreter) == names
        first = first or got
        assert_close(got, first, tolerance)


def integers(m, values):
    return m.constant("int32", values)


@pytest.mark.parametrize(
    "op", ["LOGISTIC", "TANH", "EXP", "LOG", "GELU", "SQRT", "RSQRT", "ABS", "RELU6", "LEAKY_RELU"]
)
@pytest.mark.parametrize("scale", [2**-12, 3.3e-4])
def test_functions_of_every_16_bit_integer_give_the_bytes_of_ref(op, scale):
    m = Model()
    x = m.input("qint16", [65536], Quant(scale), values=np.arange(-32768, 32768))
    quant = Quant(2**-15) if op in ("LOGISTIC", "TANH") else Quant(2.1e-4)
    option = {"LEAKY_RELU": options("LeakyReluOptions", alpha=-0.3), "GELU": options("GeluOptions")}
    m.op(op, [x], m.tensor("qint16", quant=quant), option.get(op))
    wanted = results(on_twite(m.build(), "ref"), m.feeds)[0]
    assert_gives(m, lambda _: wanted, ["map"])


@pytest.mark.parametrize("type", ["qint8", "qint16"])
@pytest.mark.parametrize(
    "batches, rows, depth, columns, adj_x, adj_y",
    [
        (50, 3, 5, 7, False, False),
        (3, 1, 75, 99, False, True),
        (2, 27, 601, 70, True, False),  # in several pieces
        (1, 13, 256, 9, True, True),
    ],
)
def test_integer_matmul(type, batches, rows, depth, columns, adj_x, adj_y):
    m = Model()
    a = m.input(type, [batches, *(rows, depth)[:: -1 if adj_x else 1]])
    b = m.input(type, [batches, *(depth, columns)[:: -1 if adj_y else 1]])
    option = options("BatchMatMulOptions", adjX=adj_x, adjY=adj_y)
    m.op("BATCH_MATMUL", [a, b], m.tensor(type, quant=m.quant(type, 25 * depth**0.5)), option)
    assert_gives(m, None, ["matmul i16x2"], steps=int(type == "qint8"))


@pytest.mark.parametrize("right", ["qint8", "qint16"])
def test_16_bit_sums_at_their_largest_are_exact(right):
    m, depth, lowest = Model(), 1000, -128 if right == "qint8" else -32768
    a = m.input("qint16", [2, 2, depth], Quant(1.0), values=np.full([2, 2, depth], 32767))
    b = m.input(right, [2, depth, 3], Quant(1.0), values=np.full([2, depth, 3], lowest))
    y = m.tensor("qint16", quant=Quant(-lowest * 2.0**10))
    m.op("BATCH_MATMUL", [a, b], y, options("BatchMatMulOptions"))
    assert_gives(
        m, lambda *_: np.full([2, 2, 3], round(-32767 * depth / 1024), np.int16), ["matmul i16x2"]
    )


@pytest.mark.parametrize("type", ["qint8", "quint8"])
@pytest.mark.parametrize("shape, span", [([999, 3], 8), ([40, 21], 60), ([3, 5000], 20)], ids=str)
def test_log_softmax_of_bytes(type, shape, span):
    m = Model()
    quant = Quant(1 / 16, 127 if type == "qint8" else 255)
    m.op("LOG_SOFTMAX", [m.input(type, shape, m.quant(type, span))], m.tensor(type, quant=quant))
    assert_gives(m, None, ["softmax"], steps=1)


@pytest.mark.parametrize("op", ["SUM", "MEAN", "REDUCE_MIN"])
@pytest.mark.parametrize("shape, axes", [([999, 21], [1]), ([4, 99, 5, 7], [0, 2])], ids=str)
def test_short_reductions_of_16_bit_integers(op, shape, axes):
    m = Model()
    x = m.input("qint16", shape)
    y = m.tensor("qint16", quant=m.quant("qint16", 30)) if op == "SUM" else like(m, x)
    m.op(op, [x, integers(m, axes)], y, options("ReducerOptions"))

    def wanted(values):
        total = {"SUM": np.sum, "MEAN": np.mean, "REDUCE_MIN": np.min}[op](values, tuple(axes))
        return np.int16(np.clip(np.rint(total * (x.quant.scale / y.quant.scale)), -32768, 32767))

    assert_gives(m, wanted, ["reduce"], steps=int(op != "REDUCE_MIN"))


@pytest.mark.parametrize(
    "shape, axes", [([150, 4], [1]), ([3, 2, 150], [0]), ([2, 70, 2], [0, 2])], ids=str
)
def test_many_quantized_products(shape, axes):
    m = Model()
    x = m.input("qint8", shape)
    m.op(
        "REDUCE_PROD",
        [x, integers(m, axes)],
        m.tensor("qint8", quant=m.quant("qint8", 60)),
        options("ReducerOptions"),
    )
    assert_gives(m, None, ["reference"])


def widened(names):
    """The steps of a layer of float16, where the best level cannot read that itself."""
    return names if {"avx2", "neon"} & set(ISAS) else ["map", *names]


@pytest.mark.parametrize("op", ["SUM", "REDUCE_MAX", "REDUCE_MIN"])
@pytest.mark.parametrize(
    "shape, axes",
    [([40001], [0]), ([70, 21], [1]), ([3, 300], [1]), ([999, 3], [0]), ([2, 99, 70], [1])],
    ids=str,
)
def test_reductions_read_float16(op, shape, axes):
    m = Model()
    apply(
        m,
        op,
        m.input("float16", shape),
        integers(m, axes),
        option=options("ReducerOptions", keepDims=True),
    )
    function = {"SUM": np.sum, "REDUCE_MAX": np.max, "REDUCE_MIN": np.min}[op]
    assert_gives(
        m,
        lambda x: np.float16(function(np.float64(x), tuple(axes), keepdims=True)),
        widened(["reduce", "map"]),
        1e-3 * (op == "SUM"),
    )


@pytest.mark.parametrize("channels, size", [(19, 2), (64, 3), (128, 5), (70, 7)])
def test_average_pools_read_float16(channels, size):
    m = Model()
    window = {"filterWidth": size, "filterHeight": size, "strideW": 1, "strideH": 2}
    option = options("Pool2DOptions", fusedActivationFunction=1, **window)
    apply(m, "AVERAGE_POOL_2D", m.input("float16", [2, 9, 11, channels]), option=option)

    def wanted(x):
        margins = [(0, 0), *[((size - 1) // 2, size // 2)] * 2, (0, 0)]
        padded = np.pad(np.float64(x), margins, constant_values=np.nan)
        windows = np.lib.stride_tricks.sliding_window_view(padded, (size, size), (1, 2))
        return np.float16(np.maximum(np.nanmean(windows[:, ::2], (4, 5)), 0))

    assert_gives(m, wanted, widened(["pool", "map"]), 1e-3)


@pytest.mark.parametrize(
    "op, function",
    [("GREATER", np.greater), ("LESS_EQUAL", np.less_equal), ("NOT_EQUAL", np.not_equal)],
)
@pytest.mark.parametrize("second", [[], [99]], ids=str)
def test_comparisons_of_float16(op, function, second):
    m = Model()

    def operand(shape):
        return m.input(
            "float16",
            shape,
            values=lambda: m.rng.choice([np.nan, -0.0, 0, -2, -1, 1, np.inf], shape),
        )

    m.op(op, [operand(second), operand([99])], m.tensor("bool"))
    assert_gives(m, function, ["map"] if second else ["map", "map"])


@pytest.mark.parametrize("exclusive", [False, True])
@pytest.mark.parametrize("shape", [[9], [300, 70], [2, 5000, 1]], ids=str)
def test_running_sums(shape, exclusive):
    m, axis = Model(), min(len(shape) - 1, 1)
    x = m.input("float32", shape)
    apply(m, "CUMSUM", x, integers(m, axis), option=options("CumsumOptions", exclusive=exclusive))
    assert_gives(
        m,
        lambda x: np.float32(np.cumsum(np.float64(x), axis) - exclusive * x),
        ["running sums"],
        1e-6,
    )


@pytest.mark.parametrize("type, width", [("int8", 37), ("float32", 20), ("int64", 300)])
def test_selection_of_whole_rows(type, width):
    m = Model()
    inputs = [m.input("bool", [300]), m.input(type, [300, width]), m.input(type, [300, width])]
    m.op("SELECT", inputs, m.tensor(type))
    assert_gives(m, lambda holds, a, b: np.where(holds[:, None], a, b), ["map"])


@pytest.mark.parametrize("type", ["int8", "float32"])
@pytest.mark.parametrize("first, second", [([2001, 3], [3]), ([3], []), ([3], [3])], ids=str)
def test_selection_of_short_rows_that_repeat(type, first, second):
    m = Model()
    inputs = [m.input("bool", [2001, 1]), m.input(type, first), m.input(type, second)]
    m.op("SELECT_V2", inputs, m.tensor(type))
    assert_gives(m, np.where, ["map"])


@pytest.mark.parametrize(
    "type, shape, order, kernel",
    [
        ("int8", [2, 111, 37, 3], [0, 2, 1, 3], "transpose"),
        ("int64", [3, 33, 70], [0, 2, 1], "transpose"),
        ("float32", [999, 5, 7], [0, 2, 1], "copy"),
        ("int8", [301, 2, 29], [0, 2, 1], "copy"),
    ],
    ids=str,
)
def test_transposes(type, shape, order, kernel):
    m = Model()
    apply(m, "TRANSPOSE", m.input(type, shape), integers(m, order))
    assert_gives(m, lambda x: x.transpose(order), [kernel])


@pytest.mark.parametrize("margins", [[[2, 2], [1, 0]], [[0, 0], [4, 3]], [[1, 1], [0, 1]]], ids=str)
def test_space_to_batch_fills_all_of_its_padding(margins):
    m = Model()
    x = m.input("qint8", [2, 10, 11, 70])
    m.op("SPACE_TO_BATCH_ND", [x, integers(m, [2, 3]), integers(m, margins)], like(m, x))
    assert_gives(m, None, ["copy", "copy"])


@pytest.mark.parametrize("type", ["int8", "int4"])
def test_many_short_embeddings(type):
    m = Model()
    table = m.constant(
        type,
        values := m.values(type, [50, 6]),
        Quant(scales := np.float32(m.rng.uniform(0.01, 0.1, 50))),
    )
    m.op(
        "EMBEDDING_LOOKUP",
        [m.input("int32", [999], values=m.rng.integers(0, 50, 999)), table],
        m.tensor("float32"),
    )
    assert_gives(m, lambda ids: (values * scales[:, None])[ids], ["lookup"])


@pytest.mark.parametrize("axis", [0, 1])
def test_a_gather_of_one_slice(axis):
    def gather(index):
        m = Model()
        inputs = [m.input("int16", [1] * axis + [5, 7]), m.input("int32", [], values=index)]
        apply(m, "GATHER", *inputs, option=options("GatherOptions", axis=axis))
        return m

    assert_gives(gather(4), lambda table, index: np.take(table, index, axis), ["gather"])
    for index in (-1, 5):
        assert_refused(gather(index), f"index {index}")
