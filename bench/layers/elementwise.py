"""Functions of one, two or three elements, and changes of type."""

from typing import Any

import numpy as np

from support.builder import Quant, integer_range, options

from .catalogue import IMAGE, NUMBERS, PIXELS, QUANTIZED, REALS, SIZES, Shape, layers, like

CASTABLE = "float32 float16 float64 int8 uint8 int16 uint32 int32 int64 bool"
WORDS = "int8 uint16 int32"
# The second operand is whole, a single value, a row of channels, and a value for each pixel.
PAIRS = (IMAGE, IMAGE), (PIXELS, ()), (IMAGE, (64,)), (PIXELS, (3,)), (PIXELS, (1, 111, 113, 1))
FEW_PAIRS = PAIRS[0], PAIRS[1], PAIRS[3]


def positive(m: Any, type: str, shape: Shape) -> Any:
    if type.startswith("q"):
        high = integer_range(type)[1]
        return m.input(type, shape, Quant(4 / high), values=m.rng.integers(1, high, shape))
    return m.input(type, shape, values=m.rng.uniform(1, 5, shape))


@layers("RELU RELU6 RELU_N1_TO_1 RELU_0_TO_1 LEAKY_RELU HARD_SWISH", REALS, (IMAGE,))
@layers("LOGISTIC TANH GELU ELU EXP LOG SQRT RSQRT", REALS, (IMAGE,))
@layers("SQUARE SIN COS FLOOR CEIL ROUND", "float32 float16", (IMAGE,))
@layers("ABS NEG", NUMBERS, (IMAGE,))
@layers("SIGN", "float32 float64 int32", (IMAGE,))
@layers("LOGICAL_NOT", "bool", (IMAGE,))
@layers("ZEROS_LIKE", "float32 int64", (IMAGE,))
def unary(m: Any, op: str, type: str, shape: Shape) -> None:
    x = positive(m, type, shape) if op in ("LOG", "SQRT", "RSQRT") else m.input(type, shape)
    quant = None
    if type.startswith("q") and op in ("LOGISTIC", "TANH"):
        low = integer_range(type)[0]
        byte = Quant(2**-8, low) if op == "LOGISTIC" else Quant(2**-7, low + 128)
        quant = Quant(2**-15) if type == "qint16" else byte
    option = options("LeakyReluOptions", alpha=0.1) if op == "LEAKY_RELU" else None
    m.op(op, [x], m.tensor(type, quant=quant), options("GeluOptions") if op == "GELU" else option)


@layers("ADD MUL", NUMBERS, *PAIRS)
@layers("SUB DIV MAXIMUM MINIMUM SQUARED_DIFFERENCE", NUMBERS, *FEW_PAIRS)
@layers("PRELU", "float32 qint8 quint8", *PAIRS[2:4])
@layers("POW FLOOR_DIV FLOOR_MOD", "float32 int16 int32 int64", *PAIRS[:2])
@layers("ATAN2", "float32 float64", PAIRS[0])
@layers("BITWISE_XOR RIGHT_SHIFT", WORDS, *PAIRS[:2])
@layers("LOGICAL_AND LOGICAL_OR", "bool", *FEW_PAIRS)
@layers("STABLEHLO_ADD STABLEHLO_MULTIPLY", "float32 int32", PAIRS[0])
@layers("STABLEHLO_MAXIMUM STABLEHLO_MINIMUM", "float32 int32", PAIRS[0])
@layers("STABLEHLO_AND STABLEHLO_SHIFT_LEFT", "int8 int32", PAIRS[0])
def binary(m: Any, op: str, type: str, first: Shape, second: Shape) -> None:
    a = positive(m, type, first) if op == "POW" else m.input(type, first)
    if op == "PRELU":
        b = m.constant(type, m.values(type, second))
    elif any(word in op for word in ("DIV", "MOD", "POW", "SHIFT")):
        b = positive(m, type, second)
    else:
        b = m.input(type, second, a.quant if op in ("MAXIMUM", "MINIMUM") else None)
    fields = {"potScaleInt16": False} if op in ("ADD", "SUB") else {}
    has_options = op in ("ADD", "SUB", "MUL", "DIV")
    m.op(op, [a, b], like(m, a), options(op.title() + "Options", **fields) if has_options else None)


@layers("EQUAL LESS", f"{NUMBERS} bool", *FEW_PAIRS)
@layers("NOT_EQUAL LESS_EQUAL GREATER GREATER_EQUAL", "float32 qint8 int32 int64", PAIRS[0])
def comparison(m: Any, op: str, type: str, first: Shape, second: Shape) -> None:
    # LiteRT orders 16-bit values as they are stored, which is right only with one quantization.
    quant = m.quant(type) if type == "qint16" and op == "LESS" else None
    m.op(op, [m.input(type, first, quant), m.input(type, second, quant)], m.tensor("bool"))


@layers("SELECT", SIZES, (IMAGE, IMAGE, IMAGE), ((999,), (999, 37), (999, 37)), ((), IMAGE, IMAGE))
@layers("SELECT_V2", SIZES, (IMAGE, IMAGE, ()), ((1, 111, 113, 1), PIXELS, (3,)))
def selection(m: Any, op: str, type: str, condition: Shape, first: Shape, second: Shape) -> None:
    a = m.input(type, first)
    m.op(op, [m.input("bool", condition), a, m.input(type, second, a.quant)], like(m, a))


@layers("ADD_N", "float32 int32", (IMAGE, 2), (PIXELS, 5))
def add_n(m: Any, op: str, type: str, shape: Shape, count: int) -> None:
    m.op(op, [m.input(type, shape) for _ in range(count)], m.tensor(type))


@layers("CAST", CASTABLE, *((to,) for to in CASTABLE.split()))
@layers("CAST", "float32", ("complex64",), ("bfloat16",))
@layers("BITCAST", "int32", ("uint32",), ("uint8",))
@layers("QUANTIZE", f"float32 {QUANTIZED}", *((to,) for to in QUANTIZED.split()))
@layers("QUANTIZE", "qint16", ("qint32",))
@layers("DEQUANTIZE", f"float16 {QUANTIZED}", ("float32",))
@layers("REAL IMAG COMPLEX_ABS", "complex64", ("float32",))
def conversion(m: Any, op: str, type: str, to: str) -> None:
    m.op(op, [m.input(type, IMAGE)], m.tensor(to))


@layers("QUANTIZE", "float32", (IMAGE,), (PIXELS,))
@layers("DEQUANTIZE", "qint8", (IMAGE,), (PIXELS,))
def by_channel(m: Any, op: str, type: str, shape: Shape) -> None:
    quant = Quant(m.rng.uniform(0.01, 0.1, shape[-1]), axis=len(shape) - 1)
    if op == "QUANTIZE":
        m.op(op, [m.input(type, shape)], m.tensor("qint8", shape, quant))
    else:
        m.op(op, [m.input(type, shape, quant)], m.tensor("float32"))


@layers("FAKE_QUANT", "float32", (IMAGE,))
def fake_quant(m: Any, op: str, type: str, shape: Shape) -> None:
    option = options("FakeQuantOptions", min=-3, max=3, numBits=8)
    m.op(op, [m.input(type, shape)], m.tensor(type), option)


@layers("BUCKETIZE", "float32 int32", (IMAGE, 20))
def bucketize(m: Any, op: str, type: str, shape: Shape, count: int) -> None:
    option = options("BucketizeOptions", boundaries=np.linspace(-4, 4, count, dtype=np.float32))
    m.op(op, [m.input(type, shape)], m.tensor("int32"), option)
