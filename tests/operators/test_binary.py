import numpy as np
import pytest

from support.builder import Model, Quant, dtype_of, integer_range, options
from support.cases import Check, assert_refused, generates, verify

QUANTIZED = ["qint8", "quint8", "qint16"]
WORDS = ["int8", "uint8", "int16", "uint16", "int32", "uint32"]
INTEGERS = [*WORDS, "int64", "uint64", "bool"]
ACTIVATIONS = [(None, None), (0, None), (-1, 1), (0, 6)]
FORMULAS = {
    "ADD": np.add,
    "SUB": np.subtract,
    "MUL": np.multiply,
    "DIV": lambda x, y: np.trunc(x / y) if x.dtype.kind == "i" else x / y,
    "SQUARED_DIFFERENCE": lambda x, y: (x - y) ** 2,
    "PRELU": lambda x, y: np.where(x < 0, x * y, x),
    "MAXIMUM": np.maximum,
    "MINIMUM": np.minimum,
    "POW": np.power,
    "ATAN2": np.arctan2,
    "FLOOR_DIV": lambda x, y: np.floor(np.float64(x) / y),
    "FLOOR_MOD": np.mod,
    "EQUAL": np.equal,
    "NOT_EQUAL": np.not_equal,
    "LESS": np.less,
    "LESS_EQUAL": np.less_equal,
    "GREATER": np.greater,
    "GREATER_EQUAL": np.greater_equal,
}
ORDERINGS = ["LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"]


def full_shape(m, highest_rank=4):
    shape = m.shape(0, highest_rank, 4)
    return [*shape[:-1], m.integer(1, 70)] if m.choice(True, False) else shape


def broadcastable(m, shape):
    """The same shape, a scalar, a row, or a shape with random dimensions of 1."""
    thinned = [m.choice(1, extent) for extent in shape[m.integer(0, len(shape)) :]]
    return m.choice(shape, shape, [], shape[-1:], thinned, [m.choice(1, n) for n in shape])


def shape_pair(m, highest_rank=4):
    shape = full_shape(m, highest_rank)
    pair = m.choice(shape, shape, broadcastable(m, shape)), broadcastable(m, shape)
    return m.choice(pair, pair[::-1])


def operands(m, type, shapes, second=lambda values, quant: values):
    """An input, and an input or a constant whose values `second` may adjust."""
    x, quant = m.input(type, shapes[0]), m.quant(type)
    return [x, m.parameter(type, second(m.values(type, shapes[1]), quant), quant)]


def nonzero(values, quant):
    zero = quant.zero_point if quant else 0
    return np.where(values == zero, zero + 1, values)


def by_formula(m, op, inputs, output, activation=0, **tolerances):
    """For types that LiteRT lacks."""
    stored = [m.file.buffers[tensor.record.buffer].data for tensor in inputs]

    def expected(*fed):
        fed, arrays = list(fed), []
        for tensor, data in zip(inputs, stored):
            array = fed.pop(0) if data is None else data.view(dtype_of(tensor.type))
            array, quant = array.reshape(tensor.shape), tensor.quant
            arrays.append(quant.scale * (np.float64(array) - quant.zero_point) if quant else array)
        result = FORMULAS[op](*arrays)
        if activation:
            result = np.clip(result, *ACTIVATIONS[activation])
        if quant := output.quant:
            steps = np.round(result / quant.scale) + quant.zero_point
            result = np.clip(steps, *integer_range(output.type))
        return [np.asarray(result).astype(dtype_of(output.type))]

    return Check(expected=expected, **tolerances)


def arithmetic(m, op, type, lacking):
    shapes = shape_pair(m, 5 if op == "DIV" else 6)
    inputs = operands(m, type, shapes, nonzero) if op == "DIV" else operands(m, type, shapes)
    activation = 0 if type in ("uint32", "complex64") else m.choice(0, 0, 1, 2, 3)
    option = options(op.title() + "Options", fusedActivationFunction=activation)
    span = m.choice(1, 16) if op == "DIV" else 16
    y = m.op(op, inputs, m.tensor(type, quant=m.quant(type, span)), option)
    if op == "DIV" and y.quant and span > 1:
        # LiteRT shifts by more than 31 bits where a quotient is far below one step.
        return by_formula(m, op, inputs, y, activation, ref_steps=1)
    if type in lacking:
        return by_formula(m, op, inputs, y, activation)
    return Check(cpu_steps=int(type in QUANTIZED))


@generates("ADD", "SUB", variants=["float32", "float16", *QUANTIZED, "int16", "int32", "int64"])
def test_sums(m, op, type):
    return arithmetic(m, op, type, ["float16", "int16"] if op == "SUB" else ["int16"])


@generates(
    "MUL",
    variants=["float32", "float16", *QUANTIZED, "int16", "int32", "uint32", "int64", "complex64"],
)
def test_mul(m, op, type):
    return arithmetic(m, op, type, ["int16"])


@generates("DIV", variants=["float32", "float16", *QUANTIZED, "int32", "int64"])
def test_div(m, op, type):
    return arithmetic(m, op, type, ["float16", "int64"])


@generates("ADD", "SUB", variants=["qint16-powers-of-two"])
def test_sums_with_scales_that_are_powers_of_two(m, op, _):
    shape, scales = full_shape(m), m.rng.permutation([2.0**-12, 2.0 ** -m.integer(12, 15)])
    inputs = [m.input("qint16", shape, Quant(scale)) for scale in scales]
    option = options(op.title() + "Options", potScaleInt16=m.choice(True, True, False))
    m.op(op, inputs, m.tensor("qint16", quant=Quant(2.0**-12)), option)
    return Check(cpu_steps=1)


@generates("MUL", variants=["qint16-qint8", "qint16-quint8"])
def test_mul_of_fractions_to_8_bits(m, op, variant):
    shape, type = full_shape(m), variant.split("-")[1]
    inputs = [m.input("qint16", shape, Quant(2.0**-15)) for _ in range(2)]
    y = m.tensor(type, quant=Quant(2.0**-7, 128 if type == "quint8" else 0))
    m.op(op, inputs, y, options("MulOptions"))
    return Check(cpu_steps=1)


@generates("SQUARED_DIFFERENCE", variants=["float32", "float16", *QUANTIZED, "int32"])
def test_squared_difference(m, op, type):
    inputs = operands(m, type, shape_pair(m))
    y = m.op(op, inputs, m.tensor(type, quant=m.quant(type, 64)))
    if type in ("float16", "quint8", "qint16"):
        return by_formula(m, op, inputs, y, ref_steps=1)
    return None


@generates("SQUARED_DIFFERENCE", "MUL", variants=["qint8-far-scales"])
def test_operands_whose_scales_are_far_apart(m, op, _):
    """As in a normalization, where a mean near 0 meets the values, or their inverse deviation."""
    scales = m.rng.permutation([0.05, 0.05 * 2 ** m.rng.uniform(-34, 0)])
    inputs = [
        m.input("qint8", shape, Quant(scale, m.integer(-128, 127)))
        for shape, scale in zip(shape_pair(m), scales)
    ]
    scale = (scales.prod() if op == "MUL" else 0.05**2) * 2 ** m.rng.uniform(4, 9)
    option = options("MulOptions") if op == "MUL" else None
    m.op(op, inputs, m.tensor("qint8", quant=Quant(scale, -100)), option)
    return Check(cpu_steps=int(op == "MUL"))


@generates("PRELU", variants=["float32", "float16", *QUANTIZED])
def test_prelu(m, op, type):
    x, alpha_type = m.input(type, full_shape(m)), "qint8" if type == "qint16" else type
    alpha = m.parameter(alpha_type, m.values(alpha_type, broadcastable(m, list(x.shape))))
    y = m.op(op, [x, alpha], m.tensor(type))
    return by_formula(m, op, [x, alpha], y) if type == "float16" else Check(cpu_steps=1)


@generates("MAXIMUM", "MINIMUM", variants=["float32", "float16", *QUANTIZED, "int32", "int64"])
def test_extremes(m, op, type):
    quant = m.quant(type)
    m.op(op, [m.input(type, s, quant) for s in shape_pair(m, 5)], m.tensor(type, quant=quant))


@generates("POW", variants=["float32", "float16", "int32"])
def test_pow(m, op, type):
    first, second = shape_pair(m)
    x = m.input(type, first, values=lambda: abs(m.values(type, first)) + 0.5)
    exponent = m.parameter(type, m.values(type, second) % 4)
    y = m.op(op, [x, exponent], m.tensor(type))
    return by_formula(m, op, [x, exponent], y) if type == "float16" else None


@generates("POW", variants=["float32-constant"])
def test_pow_with_one_constant_exponent(m, op, _):
    x = m.input("float32", full_shape(m))
    exponent = m.constant("float32", np.full(m.choice([], [1], [1] * 4), m.integer(0, 9)))
    m.op(op, [x, exponent], m.tensor("float32"))


@generates("EQUAL", "NOT_EQUAL", *ORDERINGS, variants=["qint8-one-scale", "quint8-one-scale"])
def test_comparisons_on_one_scale(m, op, variant):
    type = variant.split("-")[0]
    quant = Quant(m.choice(0.001, 1 / 256, 0.004, 0.3), m.integer(0, 100))
    x, y = (m.input(type, s, quant, values=m.values(type, s) // 32 * 3) for s in shape_pair(m))
    m.op(op, [x, y], m.tensor("bool"))


@generates("ATAN2", variants=["float32", "float16", "float64"])
def test_atan2(m, op, type):
    shapes = shape_pair(m)
    inputs = operands(m, type, shapes)
    y = m.op(op, inputs, m.tensor(type))
    return None if shapes[0] == shapes[1] else by_formula(m, op, inputs, y)


@generates(
    "FLOOR_DIV", "FLOOR_MOD", variants=["float32", "float16", "int8", "int16", "int32", "int64"]
)
def test_floor_division(m, op, type):
    inputs = operands(m, type, shape_pair(m), nonzero)
    y = m.op(op, inputs, m.tensor(type))
    return by_formula(m, op, inputs, y) if type in ("float16", "int64") else None


@generates("BITWISE_XOR", "RIGHT_SHIFT", variants=WORDS)
def test_bitwise(m, op, type):
    def mostly_small(values, _):
        return m.choice(values, values % 9, values % 40)

    m.op(op, operands(m, type, shape_pair(m), mostly_small), m.tensor(type))


@generates("LOGICAL_AND", "LOGICAL_OR", variants=["bool"])
def test_logical(m, op, type):
    m.op(op, operands(m, type, shape_pair(m)), m.tensor(type))


@generates(
    *("STABLEHLO_ADD", "STABLEHLO_MULTIPLY", "STABLEHLO_MAXIMUM", "STABLEHLO_MINIMUM"),
    variants=["float32", "float16", "float64", *INTEGERS],
)
def test_stablehlo_arithmetic(m, op, type):
    def high_bit_set(values, _):
        return ~values if type == "uint64" else values

    m.op(op, operands(m, type, [full_shape(m)] * 2, high_bit_set), m.tensor(type))


@generates("STABLEHLO_AND", variants=INTEGERS)
def test_stablehlo_and(m, op, type):
    m.op(op, operands(m, type, [full_shape(m)] * 2), m.tensor(type))
    return Check(oracle="plain")


@generates("STABLEHLO_SHIFT_LEFT", variants=["int8", "int16", "int32"])
def test_stablehlo_shift_left(m, op, type):
    m.op(op, operands(m, type, [full_shape(m)] * 2, lambda v, _: v % 20), m.tensor(type))
    return Check(oracle="plain")


def comparison(m, op, type):
    def few_values(shape):
        return np.round(m.values(type, shape)) if "float" in type else m.values(type, shape)

    shapes, quant = shape_pair(m), m.quant(type)
    if type == "string":  # LiteRT misreads a scalar string
        shapes = [shape or [1] for shape in shapes]
    quants = quant, m.choice(quant, m.quant(type))
    inputs = [m.input(type, s, q, values=few_values(s)) for s, q in zip(shapes, quants)]
    y = m.op(op, inputs, m.tensor("bool"))
    # LiteRT aborts on plain 8-bit values, leaves NOT_EQUAL of int16 unwritten, and orders quantized
    # 16-bit values without their scales.
    if type in ("int8", "uint8", "int16") or (type == "qint16" and op in ORDERINGS):
        return by_formula(m, op, inputs, y)


COMPARABLE = ["float32", "float16", *QUANTIZED, "int8", "uint8", "int16", "int32", "int64"]


@generates("EQUAL", "NOT_EQUAL", variants=[*COMPARABLE, "bool", "string"])
def test_equality(m, op, type):
    return comparison(m, op, type)


@generates(*ORDERINGS, variants=COMPARABLE)
def test_ordering(m, op, type):
    return comparison(m, op, type)


@generates(
    *("SELECT", "SELECT_V2"),
    variants=["float32", "float16", "float64", *QUANTIZED, "int32", "int64", "bool", "complex64"],
)
def test_select(m, op, type):
    shape, quant = full_shape(m), m.quant(type)
    if op == "SELECT":
        shapes = m.choice(shape, shape[:1], []), shape, shape
    else:
        shapes = [broadcastable(m, shape) for _ in range(3)]
    inputs = [m.input("bool", shapes[0]), *(m.input(type, s, quant) for s in shapes[1:])]
    stored = shape if op == "SELECT" else np.broadcast_shapes(*shapes)
    m.op(op, inputs, m.tensor(type, stored, quant))


@generates("ADD_N", variants=["float32", "float16", "int32"])
def test_add_n(m, op, type):
    shape = full_shape(m)
    m.op(op, [m.input(type, shape) for _ in range(m.integer(2, 5))], m.tensor(type))
    if type == "float16":
        return Check(expected=lambda *terms: [np.sum(np.float64(terms), 0).astype(type)])


def verify_formula(op, first, second):
    m = Model()
    inputs = [m.input("float32", np.shape(values), values=values) for values in (first, second)]
    y = m.op(op, inputs, m.tensor("bool" if op in ORDERINGS or "EQUAL" in op else "float32"))
    verify(m, by_formula(m, op, inputs, y))


@pytest.mark.parametrize(
    ("op", "first", "second"),
    [
        ("GREATER", [1, 2, 3, 3], []),
        ("GREATER", [1, 2, 3, 3], [3]),
        ("PRELU", [1, 2, 3, 16], [1, 1, 1]),
        ("PRELU", [3, 16], [1]),
        *[
            (op, first, second)
            for op in ("ADD", "SUB", "MUL", "DIV")
            for first, second in [
                ([1, 2, 2, 3, 2], [1, 1, 1, 3, 2]),
                ([2, 1, 2, 2, 3, 2], [1, 2, 1, 1, 3, 2]),
                ([2, 1, 2, 1, 2, 1, 2, 1], [1, 3, 1, 3, 1, 3, 1, 3]),
                ([2, 0, 3], [1, 3]),
            ]
        ],
    ],
)
def test_broadcasts_that_other_engines_fail(op, first, second):
    verify_formula(
        op, *(Model(seed).values("float32", s) for seed, s in enumerate([first, second]))
    )


@pytest.mark.parametrize("op", ["MAXIMUM", "MINIMUM", "EQUAL", "NOT_EQUAL", *ORDERINGS])
def test_nan_in_either_operand(op):
    verify_formula(op, [np.nan, 1, np.nan, 2, 3] * 7, [1, np.nan, np.nan, 3, 3] * 7)


def verify_values(op, type, first, second, wanted):
    m = Model()
    inputs = [m.input(type, [len(values)], values=values) for values in (first, second)]
    m.op(op, inputs, m.tensor(type))
    verify(m, Check(expected=lambda *_: [np.array(wanted, dtype_of(type))], tolerance=0))


@pytest.mark.parametrize("type", ["int32", "int64"])
def test_integers_wrap_around(type):
    low, high = integer_range(type)
    verify_values("ADD", type, [high], [1], [low])
    verify_values("SUB", type, [low], [1], [high])
    verify_values("MUL", type, [high], [2], [-2])
    verify_values("DIV", type, [low, -7], [-1, 2], [low, -3])
    verify_values("FLOOR_DIV", type, [low, -7], [-1, 2], [low, -4])
    verify_values("FLOOR_MOD", type, [low, -7], [-1, 2], [0, 1])


def test_huge_exponents_and_shifts():
    verify_values("POW", "int32", [-1, 2], [2**31 - 1, 2**31 - 1], [-1, 0])
    verify_values("STABLEHLO_SHIFT_LEFT", "int32", [1, 1, 1], [-1, 32, 64], [0, 0, 0])


def test_extremes_of_bfloat16():
    m = Model()
    x, y = (m.constant("bfloat16", bits) for bits in ([0x3F80, 0xC000], [0x4000, 0xBF80]))
    m.op("CAST", [m.op("MAXIMUM", [x, y], m.tensor("bfloat16"))], m.tensor("float32"))
    verify(m)


@pytest.mark.parametrize(
    ("op", "type", "value", "message"),
    [
        ("DIV", "int32", 0, "division by zero, which tensor 1"),
        ("DIV", "qint8", 3, "division by zero"),
        ("FLOOR_DIV", "int16", 0, "division by zero"),
        ("FLOOR_MOD", "int64", 0, "division by zero"),
        ("POW", "int32", -2, "negative exponent -2"),
    ],
)
def test_undefined_results_are_refused(op, type, value, message):
    m = Model()
    quant = Quant(0.1, 3) if type == "qint8" else None
    m.op(op, [m.input(type, [2]), m.input(type, [2], quant, values=[1, value])], m.tensor(type))
    assert_refused(m, message)


@pytest.mark.parametrize(
    ("op", "inputs", "message"),
    [
        ("ADD", [("float32", [2, 3]), ("float32", [2])], r"\[2,3\] and \[2\] do not broadcast"),
        ("ADD", [("int8", [2]), ("int8", [2])], "it has the types int8 int8 > int8"),
        ("MUL", [("qint16", [2]), ("int16", [2])], "must both have a scale, or neither"),
        ("ADD_N", [("float32", [2]), ("float32", [1])], r"must have shape \[2\]"),
        ("SELECT", [("bool", [3]), ("int32", [2, 3]), ("int32", [2, 3])], "must be a scalar, or"),
        ("SELECT", [("bool", [2]), ("int32", [2, 3]), ("int32", [3])], "must have shape"),
    ],
)
def test_mismatched_operands_are_refused(op, inputs, message):
    m = Model()
    m.op(op, [m.input(*each) for each in inputs], m.tensor(inputs[1][0]))
    assert_refused(m, message)


def test_an_activation_that_is_no_clamp_is_refused():
    m = Model()
    x = m.input("float32", [2])
    m.op("ADD", [x, x], m.tensor("float32"), options("AddOptions", fusedActivationFunction=4))
    assert_refused(m, "fused activation 4")
