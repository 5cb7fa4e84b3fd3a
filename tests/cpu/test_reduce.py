"""The cpu backend's reductions, searches, softmax and normalizations, held to `ref`."""

import numpy as np
import pytest

from support.builder import Model, Quant, options
from support.fusion import binary, number, steps_on_cpu
from support.graphs import apply, reshape

TYPES = ["float32", "qint8", "quint8"]


def reduce(m, op, x, axes, keep_dims=True):
    option = options("ReducerOptions", keepDims=keep_dims)
    return apply(m, op, x, m.constant("int32", axes), option=option)


@pytest.mark.parametrize("type", TYPES)
@pytest.mark.parametrize("op", ["MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN"])
@pytest.mark.parametrize(
    ("shape", "axes"),
    [
        ([1, 57, 55, 24], [1, 2]),  # folded rows, with some left over
        ([2, 30, 31, 333], [1, 2]),  # in parts, on threads
        ([1, 300, 301, 3], [1, 2]),  # too many bytes for an exact float
        ([3001, 2], [1]),
        ([700, 801], [1]),
        ([70001], [0]),
        ([9, 5, 70, 3, 11], [0, 2, 4]),
        ([4, 1, 5], [1]),
    ],
    ids=str,
)
def test_reduction(shape, axes, op, type):
    m = Model()
    x = m.input(type, shape)
    y = reduce(m, op, x, axes)
    if op in ("MEAN", "SUM") and x.quant:
        count = np.prod(np.take(shape, axes))
        y.record.quantization.scale *= np.float32(count if op == "SUM" else 1) / 2
    assert steps_on_cpu(m, steps=op in ("MEAN", "SUM")) == ["reduce"]


@pytest.mark.parametrize("type", ["float32", "int8", "uint8"])
@pytest.mark.parametrize("op", ["ARG_MAX", "ARG_MIN"])
@pytest.mark.parametrize("shape", [[9000, 21], [5, 3], [2, 700], [3, 300, 17], [2, 9, 3]], ids=str)
def test_search_finds_the_first_and_passes_over_nan(shape, op, type):
    m = Model()
    values = m.values(type, shape)
    if type == "float32":
        values = m.rng.choice([np.nan, np.nan, -np.inf, np.inf, -0.0, 0, 1, -2], shape)
        values[0], values[1, 0] = np.nan, np.nan
    x = m.input(type, shape, values=values)
    apply(m, op, x, m.constant("int32", 1), type="int64" if op == "ARG_MAX" else "int32")
    assert steps_on_cpu(m) == ["search"]


@pytest.mark.parametrize("type", TYPES)
@pytest.mark.parametrize("shape", [[15001, 2], [3, 2], [900, 5], [77, 1001], [9, 1]], ids=str)
def test_softmax(shape, type):
    m = Model()
    x = m.input(type, shape, m.quant(type, 20))
    quant = x.quant and Quant(1 / 256, -128 if type == "qint8" else 0)
    m.op("SOFTMAX", [x], m.tensor(type, quant=quant), options("SoftmaxOptions", beta=0.7))
    assert steps_on_cpu(m, steps=1) == ["softmax"]


@pytest.mark.parametrize("count", [2, 3, 37])
def test_softmax_of_nan_and_infinity(count):
    m = Model()
    values = m.values("float32", [7, count])
    values[0, 0], values[1, -1], values[2, 1], values[3, 0] = np.nan, np.nan, np.inf, -np.inf
    values[4], values[5, 1] = -np.inf, 3e38
    x = m.input("float32", values.shape, values=values)
    apply(m, "SOFTMAX", x, option=options("SoftmaxOptions", beta=1))
    assert steps_on_cpu(m) == ["softmax"]


def mean_and_variance(m, x, axes):
    mean = reduce(m, "MEAN", x, axes)
    variance = reduce(m, "MEAN", apply(m, "SQUARED_DIFFERENCE", x, mean), axes)
    return mean, binary(m, "ADD", variance, number(m, 1e-3))


def as_batch_norm(m, x, axes, gain, bias):
    mean, variance = mean_and_variance(m, x, axes)
    factor = binary(m, "MUL", apply(m, "RSQRT", variance), gain)
    scaled = binary(m, "MUL", x, factor)
    return binary(m, "ADD", scaled, binary(m, "SUB", bias, binary(m, "MUL", mean, factor)), 1)


def with_negated_mean(m, x, axes, gain, bias):
    mean, variance = mean_and_variance(m, x, axes)
    factor = binary(m, "MUL", gain, apply(m, "RSQRT", variance))
    shift = binary(m, "MUL", apply(m, "NEG", mean), factor)
    return binary(m, "ADD", shift, binary(m, "MUL", factor, x))


def as_in_the_textbook(m, x, axes, gain, bias):
    centred = binary(m, "SUB", x, reduce(m, "MEAN", x, axes))
    variance = reduce(m, "MEAN", apply(m, "SQUARE", centred), axes)
    deviation = apply(m, "SQRT", binary(m, "ADD", number(m, 1e-3), variance))
    return binary(m, "ADD", binary(m, "MUL", binary(m, "DIV", centred, deviation), gain), bias)


def mean_by_sum(m, x, shape, axes):
    total = reduce(m, "SUM", x, axes, keep_dims=False)
    mean = binary(m, "DIV", total, number(m, np.prod(np.take(shape, axes))))
    return reshape(m, mean, [1 if d in axes else n for d, n in enumerate(shape)])


def with_sums(m, x, axes, gain, bias):
    centred = binary(m, "SUB", x, mean_by_sum(m, x, x.shape, axes))
    variance = mean_by_sum(m, binary(m, "MUL", centred, centred), x.shape, axes)
    return binary(m, "MUL", centred, apply(m, "RSQRT", binary(m, "ADD", variance, number(m, 1e-3))))


def with_flat_statistics(m, x, axes, gain, bias):
    """PyTorch's exporter drops the reduced dimensions, and negates by subtracting from zero."""
    kept = [1 if d in axes else n for d, n in enumerate(x.shape)]
    mean = reduce(m, "MEAN", x, axes, keep_dims=False)
    squares = apply(m, "SQUARED_DIFFERENCE", x, reshape(m, mean, kept))
    variance = reduce(m, "MEAN", squares, axes, keep_dims=False)
    factor = apply(m, "RSQRT", binary(m, "ADD", variance, number(m, 1e-3)))
    shift = binary(m, "SUB", number(m, 0), binary(m, "MUL", factor, mean))
    y = binary(m, "ADD", binary(m, "MUL", x, reshape(m, factor, kept)), reshape(m, shift, kept))
    return binary(m, "ADD", bias, binary(m, "MUL", gain, y))


def root_mean_square(m, x, axes, gain, bias):
    squares = mean_by_sum(m, binary(m, "MUL", x, x), x.shape, axes)
    factor = apply(m, "RSQRT", binary(m, "ADD", squares, number(m, 1e-3)))
    return binary(m, "MUL", binary(m, "MUL", x, factor), gain)


@pytest.mark.parametrize(
    "form",
    [
        as_batch_norm,
        with_negated_mean,
        as_in_the_textbook,
        with_sums,
        with_flat_statistics,
        root_mean_square,
    ],
)
@pytest.mark.parametrize(
    ("shape", "axes", "parameters", "kernel"),
    [
        ([1, 1, 5], [2], [5], "normalize rows"),
        ([3, 99, 389], [2], [389], "normalize rows"),
        ([3, 7, 9], [1, 2], [7, 9], "normalize rows"),
        ([2, 5, 3, 7], [1, 2], [7], "normalize columns"),
        ([2, 70, 66, 24], [1, 2], [1, 1, 1, 24], "normalize columns"),
    ],
    ids=str,
)
def test_normalization_is_one_step(shape, axes, parameters, kernel, form):
    m = Model()
    x = m.input("float32", shape, values=lambda: m.values("float32", shape) + 3)
    gain, bias = (m.parameter("float32", m.values("float32", parameters)) for _ in range(2))
    y = form(m, x, axes, gain, bias)
    binary(m, "ADD", apply(m, "TANH", y), x)
    assert steps_on_cpu(m, tolerance=3e-5) == [kernel]


def test_normalization_whose_mean_is_an_output_is_left_in_pieces():
    m = Model()
    x = m.input("float32", [4, 20])
    mean, variance = mean_and_variance(m, x, [1])
    m.output(binary(m, "MUL", binary(m, "SUB", x, mean), apply(m, "RSQRT", variance)), mean)
    assert "normalize rows" not in steps_on_cpu(m)


@pytest.mark.parametrize(
    ("mean_axis", "keep_dims", "order", "activation"),
    [(0, True, 1, 0), (1, False, 1, 0), (1, True, -1, 0), (1, True, 1, 1)],
    ids=["other axis", "dropped dimension", "mean less x", "activation inside"],
)
def test_near_misses_are_not_normalizations(mean_axis, keep_dims, order, activation):
    m = Model()
    x = m.input("float32", [6, 6])
    mean = reduce(m, "MEAN", x, [mean_axis], keep_dims)
    centred = binary(m, "SUB", *[x, mean][::order], activation)
    variance = binary(m, "ADD", reduce(m, "MEAN", apply(m, "SQUARE", centred), [1]), number(m, 1))
    binary(m, "MUL", centred, apply(m, "RSQRT", variance))
    assert steps_on_cpu(m)[0] == "reduce"


def test_gain_that_is_computed_later_in_the_file_is_still_applied():
    m = Model()
    x, seed = m.input("float32", [4, 20]), m.input("float32", [20])
    mean, variance = mean_and_variance(m, x, [1])
    y = binary(m, "MUL", binary(m, "SUB", x, mean), apply(m, "RSQRT", variance))
    binary(m, "MUL", y, apply(m, "EXP", seed))
    assert steps_on_cpu(m) == ["map", "normalize rows"]
