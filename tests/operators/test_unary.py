import math
import platform

import numpy as np
import pytest

from support.builder import Model, Quant, dtype_of, integer_range, options
from support.cases import Check, assert_close, assert_refused, generates, verify
from support.engines import ISAS, on_twite, results

CLAMPS = {"RELU": (0, None), "RELU6": (0, 6), "RELU_N1_TO_1": (-1, 1), "RELU_0_TO_1": (0, 1)}
FORMULAS = {
    **{op: lambda x, limits=limits: np.clip(x, *limits) for op, limits in CLAMPS.items()},
    "LEAKY_RELU": lambda x, alpha: np.where(x > 0, x, alpha * x),
    "HARD_SWISH": lambda x: x * np.clip(x + 3, 0, 6) / 6,
    "LOGISTIC": lambda x: 1 / (1 + np.exp(-x)),
    "TANH": np.tanh,
    "GELU": lambda x, approximate: (
        x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))
        if approximate
        else x / 2 * (1 + np.vectorize(math.erf)(x / math.sqrt(2)))
    ),
    "ELU": lambda x: np.where(x < 0, np.expm1(x), x),
    "ABS": np.abs,
    "SQRT": np.sqrt,
    "RSQRT": lambda x: 1 / np.sqrt(x),
    "EXP": np.exp,
    "LOG": np.log,
    "NEG": np.negative,
    "SIGN": np.sign,
    "SQUARE": np.square,
    "SIN": np.sin,
    "COS": np.cos,
    "FLOOR": np.floor,
    "CEIL": np.ceil,
    "ROUND": np.round,
}
QUANTIZABLE = list(FORMULAS)[: list(FORMULAS).index("NEG")]
POSITIVE = ("SQRT", "RSQRT", "LOG")
NO_REFERENCE_KERNEL = ("ELU", "CEIL", "ROUND")
NOT_IN_LITERT = {
    "quint8": ("ELU", "ABS", "SQRT", "RSQRT", "EXP", "LOG"),
    "qint16": ("RELU_N1_TO_1", "RELU_0_TO_1", "HARD_SWISH", "ELU"),
}


def add_operator(m, op, x, y):
    """Returns the operator as a function of reals."""
    fields = {
        "LEAKY_RELU": {"alpha": m.choice(0.0, 0.01, 0.2, 1.5, -0.5)},
        "GELU": {"approximate": m.choice(True, False)},
    }.get(op, {})
    table = op.title().replace("_", "") + "Options"
    m.op(op, [x], y, options(table, **fields) if fields else None)
    return lambda values: FORMULAS[op](np.float64(values), **fields)


def litert_kernel(op):
    return Check(oracle="plain" if op in NO_REFERENCE_KERNEL else "ref")


@generates(*FORMULAS, variants=["float32", "float16"])
def test_floats(m, op, type):
    shape = m.rows()

    def values():
        drawn = m.values(type, shape) * m.choice(1, 1, 1 if op == "EXP" else 4)
        drawn = m.choice(drawn, drawn, np.round(drawn * 2) / 2)
        return abs(drawn) + 0.01 if op in POSITIVE else drawn

    function = add_operator(m, op, m.input(type, shape, values=values), m.tensor(type))
    if type == "float16":
        return Check(expected=lambda x: [function(x).astype(type)])
    return litert_kernel(op)


@generates(*FORMULAS, variants=["bfloat16"])
def test_bfloats(m, op, type):
    shape = m.rows()
    x = m.input("float32", shape, values=lambda: m.rng.integers(1, 64, shape) / 16)
    y = m.tensor(type)
    function = add_operator(m, op, m.op("CAST", [x], m.tensor(type)), y)
    m.op("CAST", [y], m.tensor("float32"))
    return Check(expected=lambda x: [np.float32(function(x))], tolerance=2**-8)


def quantizations(m, op, type):
    low, _ = integer_range(type)
    wide = type == "qint16"
    source, target = m.quant(type, m.choice(2, 8, 8, 30)), m.quant(type, m.choice(4, 8, 16))
    if op in POSITIVE and not wide:
        source.zero_point = low + m.choice(0, 0, 20)
    if op == "LOGISTIC":
        target = Quant(2**-15) if wide else Quant(2**-8, low)
    if op == "TANH":
        target = Quant(2**-15) if wide else m.choice(target, Quant(2**-7, low + 128))
    if wide and m.choice(True, False, False):
        source = Quant(2.0 ** -m.integer(10, 13))
    return source, target


@generates(*QUANTIZABLE, variants=["qint8", "quint8", "qint16"])
def test_quantized(m, op, type):
    source, target = quantizations(m, op, type)
    low, high = integer_range(type)
    lowest = source.zero_point if op in ("SQRT", "RSQRT") else low
    shape = m.choice(m.rows(), [2000])
    x = m.input(
        type, shape, source, values=lambda: m.rng.integers(lowest, high, shape, endpoint=True)
    )
    function = add_operator(m, op, x, m.tensor(type, quant=target))
    if (op, type) == ("GELU", "qint16"):
        return Check(
            ref_steps=1
        )  # LiteRT's table depends on the last bit of its C library's erfcf.
    if type == "qint16" and op in ("EXP", "LOG", "RSQRT") and platform.machine() == "aarch64":
        return Check(ref_steps=1)  # There LiteRT's tables are not those that it has on x86-64.
    if op not in NOT_IN_LITERT.get(type, ()):
        return litert_kernel(op)

    def expected(stored):
        reals = source.scale * (np.float64(stored) - source.zero_point)
        with np.errstate(divide="ignore"):
            results = function(np.maximum(reals, 0) if op in POSITIVE else reals)
        steps = np.round(results / target.scale) + target.zero_point
        return [np.clip(steps, low, high).astype(dtype_of(type))]

    return Check(expected=expected, ref_steps=1)


@generates("LOGISTIC", "TANH", variants=["qint16"])
def test_sigmoids_of_every_value(m, op, _):
    source = Quant(float(np.float32(m.rng.uniform(1, 16) / 32768)))
    x = m.input("qint16", [65536], source, values=np.arange(-32768, 32768))
    m.op(op, [x], m.tensor("qint16", quant=Quant(2**-15)))


@pytest.mark.parametrize("seed", range(20))
def test_16_bit_gelu_is_tabulated_from_a_correctly_rounded_erfc(seed):
    m = Model(seed)
    source, target = quantizations(m, "GELU", "qint16")
    x = m.input("qint16", [512], source, values=np.arange(-32768, 32768, 128))
    m.op("GELU", [x], m.tensor("qint16", quant=target))

    def rounded(values):
        return np.float32(np.trunc(np.float64(values) + np.copysign(0.5, values)))

    low, high = np.float32(source.scale) * np.float32([-32768, 32767])
    bottom, top = np.float32(target.scale) * np.float32([-32768, 32767])
    step = (high - low) / 512

    def lsbs(x):
        erfc = np.float32([math.erfc(value) for value in x * -np.float32(math.sqrt(0.5))])
        return x / 2 * erfc * (65536 / (top - bottom))

    knots = low + np.arange(513, dtype=np.float32) * step
    points = rounded(lsbs(knots[:-1]))
    errors = rounded((lsbs(knots[1:]) + points) / 2) - rounded(lsbs(knots[:-1] + step / 2))
    table = np.int16(np.clip(points - rounded(errors / 2), -32768, 32767))
    verify(m, Check(expected=lambda _: [table]))


@generates("NEG", variants=["int8", "int16", "int32", "int64"])
def test_neg(m, op, type):
    m.op(op, [m.input(type, m.rows())], m.tensor(type))


@generates("ABS", variants=["int16", "int32", "int64"])
def test_abs(m, op, type):
    m.op(op, [m.input(type, m.rows())], m.tensor(type))
    return Check(expected=lambda x: [np.abs(x)]) if type == "int64" else None


@generates("SIGN", variants=["float64", "int32"])
def test_sign(m, op, type):
    shape = m.rows()
    values = m.values(type, shape) * (1e-300 if type == "float64" else 1)
    m.op(op, [m.input(type, shape, values=values)], m.tensor(type))


@generates("LOGICAL_NOT", variants=["bool"])
def test_logical_not(m, op, type):
    m.op(op, [m.input(type, m.rows())], m.tensor(type))


@generates("REAL", "IMAG", "COMPLEX_ABS", variants=["complex64", "complex128"])
def test_complex_parts(m, op, type):
    part = "float32" if type == "complex64" else "float64"
    m.op(op, [m.input(type, m.rows())], m.tensor(part))


@generates("BUCKETIZE", variants=["float32", "float64", "int32", "int64"])
def test_bucketize(m, op, type):
    boundaries = np.sort(m.values(type, [m.integer(1, 40)])).astype(np.float32)
    option = options("BucketizeOptions", boundaries=boundaries)
    m.op(op, [m.input(type, m.rows())], m.tensor("int32"), option)


def test_unsorted_boundaries_are_refused():
    m = Model()
    option = options("BucketizeOptions", boundaries=[2.0, 1.0])
    m.op("BUCKETIZE", [m.input("float32", [2])], m.tensor("int32"), option)
    assert_refused(m, "must be sorted, but 2 precedes 1")


@pytest.mark.parametrize("op", CLAMPS)
def test_clamps_pass_nan_through(op):
    m = Model()
    x = m.input("float32", [36], values=[np.nan, -2, 7] * 12)
    function = add_operator(m, op, x, m.tensor("float32"))
    verify(m, Check(expected=lambda x: [np.float32(function(x))]))


@pytest.mark.parametrize(("op", "wanted"), [("SQRT", 0), ("RSQRT", 127), ("LOG", -128)])
def test_quantized_negatives_count_as_zero(op, wanted):
    m = Model()
    x = m.input("qint8", [3], Quant(0.1), values=[-128, -1, 0])
    m.op(op, [x], m.tensor("qint8", quant=Quant(0.1)))
    verify(m, Check(expected=lambda _: [np.full(3, wanted, np.int8)]))


@pytest.mark.parametrize("type", ["qint8", "qint16"])
def test_extreme_quantizations_run(type):
    """LiteRT overflows here, but every level must still give the same bytes."""
    m, (low, high) = Model(), integer_range(type)
    quants = [Quant(1e-44, low), Quant(2**-15), Quant(1e5, high), Quant(3e38, low)]
    for source in quants:
        x = m.input(type, [4], source, values=[low, -1, 1, high])
        divisor = m.constant(type, [-1, 1, low + 1, high - 1], m.choice(*quants))
        for target in quants:
            for op in QUANTIZABLE:
                m.output(y := m.tensor(type, quant=target))
                add_operator(m, op, x, y)
            for op in ("ADD", "SUB", "MUL", "DIV"):
                m.output(m.op(op, [x, divisor], m.tensor(type, quant=target)))
            m.output(m.op("QUANTIZE", [x], m.tensor(type, quant=target)))
        m.output(m.op("EQUAL", [x, divisor], m.tensor("bool")))
    portable = results(on_twite(m.build(), isa=ISAS[0]), m.feeds)
    assert_close(results(on_twite(m.build()), m.feeds), portable)
    assert len(results(on_twite(m.build(), "ref"), m.feeds)) == len(portable)
