import numpy as np
import pytest

from support.builder import Model, Quant, integer_range, options
from support.cases import Check, assert_refused, generates, verify

PLAIN = ["float32", "int32", "int64"]
QUANTIZED = ["qint8", "quint8", "qint16"]


def reduction(m, op, x, axes, keep_dims=False, quant=None):
    type = "q" + x.type.removeprefix("q") if quant else x.type
    inputs = [x, m.parameter("int32", axes) if len(axes) else m.constant("int32", axes)]
    m.op(op, inputs, m.tensor(type, quant=quant), options("ReducerOptions", keepDims=keep_dims))


def random_problem(m):
    """A shape, axes that may repeat or count from the end, and `keep_dims`."""
    if m.integer(0, 2) == 0:
        shape = [m.integer(1, 2), m.integer(1, 9), m.integer(1, 9), m.choice(3, 32, 70, 150)]
        return shape, m.choice([1, 2], [2, 1], [3], [1]), m.choice(True, False)
    shape = m.choice(m.shape(1, 4, 6), m.shape(5, 8, 3))
    axes = [m.integer(-len(shape), len(shape) - 1) for _ in range(m.integer(0, len(shape)))]
    return shape, axes, m.choice(True, False)


def distinct(axes, shape):
    return tuple({axis % len(shape) for axis in axes})


@generates("MEAN", "SUM", variants=PLAIN)
def test_sum_and_mean(m, op, type):
    shape, axes, keep_dims = random_problem(m)
    reduction(m, op, m.input(type, shape), axes, keep_dims)


@generates("MEAN", variants=QUANTIZED)
def test_quantized_mean(m, op, type):
    shape, axes, keep_dims = random_problem(m)
    x = m.input(type, shape)
    reduction(m, op, x, axes, keep_dims, m.choice(x.quant, m.quant(type), m.quant(type, 3)))
    return Check(cpu_steps=1)


@generates("SUM", variants=QUANTIZED)
def test_quantized_sum(m, op, type):
    shape, axes, keep_dims = random_problem(m)
    x, quant = m.input(type, shape), m.quant(type, m.choice(8, 40))
    reduction(m, op, x, axes, keep_dims, quant)
    if type == "quint8":
        return Check(cpu_steps=1)

    def expected(values, *_):  # LiteRT's reference kernel reads every type as uint8
        real = (values.astype(float) - x.quant.zero_point) * x.quant.scale
        steps = np.round(real.sum(distinct(axes, shape), keepdims=keep_dims) / quant.scale)
        return [np.clip(steps + quant.zero_point, *integer_range(type)).astype(values.dtype)]

    return Check(expected=expected, ref_steps=1)


@generates("MEAN", "SUM", variants=["int8", "uint8", "int16"])
def test_narrow_integers_without_a_scale(m, op, type):
    shape, axes, keep_dims = random_problem(m)
    reduction(m, op, m.input(type, shape), axes, keep_dims)
    function = np.mean if op == "MEAN" else np.sum

    def expected(values, *_):
        result = function(values.astype(int), distinct(axes, shape), keepdims=keep_dims)
        return [np.asarray(result).astype(int).astype(type)]

    return Check(expected=expected)


@generates("REDUCE_PROD", variants=[*PLAIN, "int8", "uint8", "int16", "qint8", "qint16"])
def test_product(m, op, type):
    shape = m.shape(1, 4, 3)
    axes = [m.integer(-len(shape), len(shape) - 1) for _ in range(m.integer(0, 2))]
    x = m.input(type, shape, m.quant(type, 2))
    reduction(m, op, x, axes, m.choice(True, False), m.quant(type, 2))


@generates("REDUCE_MAX", "REDUCE_MIN", variants=[*PLAIN, *QUANTIZED, "int8"])
def test_extreme(m, op, type):
    shape, axes, keep_dims = random_problem(m)
    x = m.input(type, shape)
    reduction(m, op, x, axes, keep_dims, x.quant)


@generates("REDUCE_ANY", "REDUCE_ALL", variants=["bool"])
def test_any_and_all(m, op, type):
    shape, axes, keep_dims = random_problem(m)
    share = 0.1 if op == "REDUCE_ANY" else 0.9
    x = m.input(type, shape, values=lambda: m.rng.random(shape) < share)
    reduction(m, op, x, axes, keep_dims)


@pytest.mark.parametrize("op", ["MEAN", "SUM", "REDUCE_PROD", "REDUCE_MAX", "REDUCE_MIN"])
@pytest.mark.parametrize("type", ["float32", "int32"])
@pytest.mark.parametrize("shape", [[], [0, 3], [3, 0]], ids=str)
def test_scalar_and_empty_inputs(op, type, shape):
    m = Model()
    reduction(m, op, m.input(type, shape), [0])
    verify(m)


@pytest.mark.parametrize(("op", "result"), [("SUM", 5), ("MEAN", 5), ("REDUCE_PROD", 9)])
def test_quantized_reduction_of_nothing(op, result):
    m = Model()
    reduction(m, op, m.input("qint8", [0]), [0], quant=Quant(0.25, 5))
    verify(m, Check(expected=lambda *_: [np.int8(result)]))


@pytest.mark.parametrize(("fill", "result"), [(2, 127), (-2, -128)])
def test_int8_sum_saturates(fill, result):
    m = Model()
    x = m.input("qint8", [1, 128], Quant(1), values=np.full(128, fill))
    reduction(m, "SUM", x, [1], True, Quant(1))
    verify(m, Check(expected=lambda *_: [np.int8([[result]])]))


def test_int8_mean_over_channels():
    m = Model()
    x = m.input("qint8", [1, 1, 2, 3], Quant(1), values=[7, 7, 3, 0, 2, 3])
    reduction(m, "MEAN", x, [3], True, Quant(0.1))
    verify(m, Check(expected=lambda *_: [np.int8([[[[57], [17]]]])], cpu_steps=1))


def test_int16_mean_whose_sum_exceeds_32_bits():
    m = Model()
    x = m.input("qint16", [100_000], values=np.full(100_000, 30_000))
    reduction(m, "MEAN", x, [0], quant=x.quant)
    verify(m, Check(expected=lambda *_: [np.int16(30_000)], cpu_steps=1))


@pytest.mark.parametrize(("op", "function"), [("REDUCE_MAX", np.max), ("REDUCE_MIN", np.min)])
@pytest.mark.parametrize("axis", [0, 1])
def test_extremes_keep_nan_and_infinity(op, function, axis):
    m = Model()
    values = m.values("float32", [40, 40])
    values[[0, 1, 2], [0, 17, 39]] = np.nan
    values[5], values[6] = np.inf, -np.inf
    reduction(m, op, m.input("float32", values.shape, values=values), [axis])
    verify(m, Check(expected=lambda *_: [function(values, axis)]))


def test_axis_out_of_range_is_refused():
    m = Model()
    reduction(m, "SUM", m.input("float32", [2, 3]), [2])
    assert_refused(m, "axis 2 is out of range for rank 2")


def test_maximum_with_another_scale_is_refused():
    m = Model()
    reduction(m, "REDUCE_MAX", m.input("qint8", [2], Quant(1)), [0], quant=Quant(2))
    assert_refused(m, "must be quantized alike")


def test_scale_on_one_side_only_is_refused():
    m = Model()
    reduction(m, "MEAN", m.input("int8", [2]), [0], quant=Quant(2))
    assert_refused(m, "must both have one scale, or neither")
