import numpy as np
import pytest

from support.builder import Model, Quant, dtype_of, in_blocks, integer_range, options
from support.cases import Check, assert_refused, generates, verify

NUMBERS = ["float32", "float16", "float64", "int8", "uint8", "int16", "uint16", "int32", "uint32"]
CASTABLE = [*NUMBERS, "int64", "bool", "complex64"]


def per_channel(m, type, shape):
    axis = m.integer(0, len(shape) - 1)
    each = [m.quant(type) for _ in range(shape[axis])]
    return Quant([q.scale for q in each], [q.zero_point for q in each], axis)


@generates("QUANTIZE", variants=["float32-qint8", "float32-quint8", "float32-qint16"])
def test_quantize(m, op, variant):
    shape, type = m.rows(), variant.split("-")[1]
    quant = m.choice(m.quant(type), Quant(0.25), per_channel(m, type, shape))
    values = m.choice(None, np.round(m.values("float32", shape) * 8) / 8)
    m.op(op, [m.input("float32", shape, values=values)], m.tensor(type, shape, quant))
    return Check(cpu_steps=1)


@generates("QUANTIZE", variants=["float32-qint4", "float32-quint4"])
def test_quantize_to_4_bits(m, op, variant):
    packed = m.op(op, [m.input("float32", m.rows())], m.tensor(variant.split("-")[1]))
    m.op("DEQUANTIZE", [packed], m.tensor("float32"))


@generates(
    "QUANTIZE",
    variants=[
        *[f"{a}-{b}" for a in ("qint8", "quint8") for b in ("qint8", "quint8", "qint16")],
        *["qint16-qint8", "qint16-qint16", "qint16-qint32", "qint32-qint8", "qint32-qint16"],
    ],
)
def test_requantize(m, op, variant):
    source, target = variant.split("-")
    quants = [
        Quant(m.rng.uniform(0.01, 0.1)) if "32" in t else m.quant(t) for t in (source, target)
    ]
    if {source, target} == {"qint8", "quint8"} and m.choice(True, False):
        quants[1] = Quant(quants[0].scale, quants[0].zero_point + (128 if "u" in target else -128))
    m.op(op, [m.input(source, m.rows(), quants[0])], m.tensor(target, quant=quants[1]))
    return Check(cpu_steps=1)


@generates(
    "DEQUANTIZE", variants=["float16", "qint8", "quint8", "qint16", "qint4", "quint4", "qint2"]
)
def test_dequantize(m, op, type):
    shape, quant = m.rows(), None
    if type not in ("float16", "qint16") and m.choice(True, False):
        quant = per_channel(m, type, shape)
    place = m.constant if type[-1] in "24" else m.parameter
    m.op(op, [place(type, m.values(type, shape), quant)], m.tensor("float32"))
    return Check(tolerance=0)


def test_dequantize_every_half():
    m = Model()
    halves = np.arange(65536, dtype=np.uint16).view(np.float16)
    m.op("DEQUANTIZE", [m.input("float16", [65536], values=halves)], m.tensor("float32"))
    verify(m, Check(expected=lambda x: [np.float32(x)], tolerance=0))


@generates("DEQUANTIZE", variants=["int4-blockwise", "int8-blockwise"])
def test_dequantize_blocks(m, op, variant):
    type, size = variant.split("-")[0], m.choice(3, 32)
    blocks = [m.integer(1, 6), m.integer(1, 4)]
    values = m.values(type, [blocks[0], blocks[1] * size])
    scales = abs(m.values(m.choice("float16", "float32"), blocks))
    zero_points = m.values("int32", blocks) * m.choice(0, 1)
    x = m.constant(type, values)
    offsets = m.constant("int32", zero_points) if zero_points.any() else None
    in_blocks(x, size, m.constant(scales.dtype.name, scales), offsets)
    m.op(op, [x], m.tensor("float32"))
    wanted = (values - zero_points.repeat(size, 1)) * scales.repeat(size, 1)
    return Check(expected=lambda: [np.float32(wanted)])


@pytest.mark.parametrize(
    ("size", "type", "count", "message"),
    [
        (0, "float16", 2, "multiple of its block size, 0"),
        (3, "float16", 2, "multiple of its block size, 3"),
        (2, "float16", 2, "must have 4 elements"),
        (4, "int8", 2, "must be constant floats"),
    ],
)
def test_bad_blocks_are_refused(size, type, count, message):
    m = Model()
    x = m.input("int8", [8])
    in_blocks(x, size, m.constant(type, np.ones(count)))
    m.op("DEQUANTIZE", [x], m.tensor("float32"))
    assert_refused(m, message)


@generates("QUANTIZE", variants=["float16-qint8", "float16-quint8", "float16-qint16"])
def test_quantize_halves(m, op, variant):
    m.op(op, [m.input("float16", m.rows())], m.tensor(variant.split("-")[1]))
    return Check(cpu_steps=1)


def test_a_missing_scale_is_refused():
    m = Model()
    m.op("QUANTIZE", [m.input("float32", [2])], m.tensor("int8"))
    assert_refused(m, "has no scale")


def test_too_few_channel_scales_are_refused():
    m = Model()
    m.op("QUANTIZE", [m.input("float32", [3])], m.tensor("qint8", [2], Quant([0.1, 0.2])))
    assert_refused(m, "has 2 scales for dimension 0")


def test_quantize_saturates():
    m = Model()
    x = m.input("float32", [5], values=[np.inf, -np.inf, 1e30, -1e30, np.nan])
    m.op("QUANTIZE", [x], m.tensor("qint8"))
    verify(m, Check(expected=lambda _: [np.int8([127, -128, 127, -128, -128])]))


@generates("CAST", variants=CASTABLE)
def test_cast(m, op, type):
    shape = m.rows()
    values = m.values(type, shape)
    if type in ("float32", "float64"):
        values = values * m.rng.choice([0, 1, 100, 1e5, 1e10, 1e30, np.nan], shape)
    if type == "int64":
        values = values << m.rng.integers(0, 56, shape)
    x = m.input(type, shape, values=values)
    m.output(*(m.op(op, [x], m.tensor(target)) for target in CASTABLE))
    return Check(tolerance=0)


@generates("CAST", variants=["bfloat16", "int4", "uint4", "int2"])
def test_cast_there_and_back(m, op, type):
    shape = m.rows()
    x = m.input("float32", shape, values=lambda: 4 * m.values("float32", shape))
    m.op(op, [m.op(op, [x], m.tensor(type))], m.tensor("float32"))
    return Check(tolerance=0)


@generates("BITCAST", variants=[*NUMBERS, "int64", "uint64", "complex64"])
def test_bitcast(m, op, type):
    target = m.choice("uint8", "int16", "uint32", "int64")
    parts = dtype_of(target).itemsize // dtype_of(type).itemsize
    m.op(op, [m.input(type, m.shape() + [parts] * (parts > 1))], m.tensor(target))


@pytest.mark.parametrize("shape", [[], [2, 3]])
def test_bitcast_without_the_parts_of_an_element_is_refused(shape):
    m = Model()
    m.op("BITCAST", [m.input("uint8", shape)], m.tensor("int32"))
    assert_refused(m, "the last dimension of .* must be 4")


def fake_quant(m, x, low, high, bits, narrow=False):
    option = options("FakeQuantOptions", min=low, max=high, numBits=bits, narrowRange=narrow)
    m.op("FAKE_QUANT", [x], m.tensor("float32"), option)


@generates("FAKE_QUANT", variants=["float32"])
def test_fake_quant(m, op, type):
    low = m.choice(0, -m.rng.uniform(0, 3))
    fake_quant(m, m.input(type, m.rows()), low, m.rng.uniform(1, 3), m.choice(2, 8, 16))


def test_fake_quant_with_a_narrow_range():
    m = Model()
    low, high = integer_range("int8")
    fake_quant(m, m.input("float32", [4], values=[low, -3.4, 0.6, 200]), -high, high, 8, True)
    verify(m, Check(expected=lambda _: [np.float32([-127, -3, 1, 127])]))


@pytest.mark.parametrize(
    ("high", "bits", "message"), [(0, 8, "below its max"), (1, 40, "num_bits")]
)
def test_a_bad_fake_quant_grid_is_refused(high, bits, message):
    m = Model()
    fake_quant(m, m.input("float32", [2]), 0, high, bits)
    assert_refused(m, message)
