"""Element-wise operators, reductions, losses and Fourier transforms."""

import numpy as np

from .calls import COMPLEX, NUMBERS, REALS, Call, draws

FUNCTIONS = """Asinh Atan Ceil Cos Cosh Elu Erf Erfc Expm1 Floor Inv Reciprocal Relu6 Rint Round
    Selu Sigmoid Sin Sinh Softplus Softsign Tanh L2Loss"""
GRADIENTS = """EluGrad LeakyReluGrad ReciprocalGrad Relu6Grad ReluGrad RsqrtGrad SeluGrad
    InvGrad SigmoidGrad SoftplusGrad SoftsignGrad SqrtGrad TanhGrad"""
COMPARISONS = "Equal NotEqual Less LessEqual Greater GreaterEqual"
WORDS = "int32 uint8 int16 int64"


@draws(*FUNCTIONS.split(), count=2)
@draws("Abs", "Sign", "Square", "Relu", "OnesLike", "ZerosLike", types=NUMBERS, count=2)
@draws("Neg", types=f"{NUMBERS} {COMPLEX}")
@draws("Exp", types=f"{REALS} {COMPLEX}")
@draws("Conj", types=COMPLEX)
@draws("Invert", types=WORDS)
@draws("LogicalNot", types="bool")
def unary(d, op):
    return Call(op, d.values(low=-7, high=7))


@draws("Acos", "Asin", "Atanh", "Tan", "Log1p", count=2)
def below_one(d, op):
    return Call(op, d.values(low=-0.95, high=0.95))


@draws("Acosh", "Log", "Sqrt", "Rsqrt", count=2)
def above_one(d, op):
    return Call(op, d.values(low=1, high=9))


@draws("IsNan", "IsInf", "IsFinite", count=1)
def special(d, op):
    return Call(op, d.scalar([0, 1, np.nan, np.inf, -np.inf, np.finfo(d.type).max]))


@draws("Real", "Imag", "Angle", "ComplexAbs", types=COMPLEX)
def part(d, op):
    return Call(op, d.values(), Tout="float32" if d.type == "complex64" else "float64")


@draws("LeakyRelu")
def leaky(d, op):
    return Call(op, d.values(), **d.choice({}, {"alpha": 0.3}))


@draws("Cast", types=f"{NUMBERS} uint8 bool", count=8)
def cast(d, op):
    return Call(op, d.values(low=0), DstT=d.choice(*NUMBERS.split(), "uint8", "bool", "complex64"))


@draws("Bitcast", types="float32 float64 int16")
def bitcast(d, op):
    return Call(op, d.values(), type="uint8")


def pair(d):
    shape = d.shape(0, 7)
    return d.values(d.broadcasting(shape)), d.values(d.choice(shape, d.broadcasting(shape)))


@draws("Add", "AddV2", "Sub", "Mul", types=f"{NUMBERS} uint8 {COMPLEX}")
@draws("Maximum", "Minimum", "SquaredDifference", *COMPARISONS.split(), types=NUMBERS)
@draws("BitwiseAnd", "BitwiseOr", "BitwiseXor", types=WORDS)
@draws("LogicalAnd", "LogicalOr", types="bool")
@draws("Atan2", types="float32 float64")
def binary(d, op):
    return Call(op, *pair(d))


@draws("Div", "RealDiv", types=f"{REALS} {COMPLEX}")
@draws("Div", "TruncateDiv", types="int32 int64")
@draws("FloorDiv", "FloorMod", "Mod", "TruncateMod", types="float32 float64 int32 int64")
def division(d, op):
    x, y = pair(d)
    return Call(op, x, np.where(abs(y) < 0.5, d.scalar(2), y))


@draws("DivNoNan", "MulNoNan")
def guarded_second(d, op):
    return Call(op, d.scalar([[np.inf], [3], [0]]), d.scalar([0, d.integer(1, 5)]))


@draws("Xlogy", "Xdivy", count=1)
def guarded_first(d, op):
    return Call(op, d.scalar([[0], [3]]), d.scalar([0, 2, 5]))


@draws("Pow", types=NUMBERS)
@draws("LeftShift", "RightShift", types=WORDS)
def power(d, op):
    shape = d.shape()
    return Call(op, d.values(shape, 1, 2), d.values(d.broadcasting(shape), 0, 2))


@draws("Complex", types="float32 float64")
def join_parts(d, op):
    return Call(op, *pair(d), Tout="complex64" if d.type == "float32" else "complex128")


@draws(*GRADIENTS.split(), count=2)
def gradient(d, op):
    shape = d.shape()
    return Call(op, d.values(shape), d.values(shape, -7, 8))


@draws("ClipByValue", types=NUMBERS)
def clip(d, op):
    return Call(op, d.values(), d.scalar(-1), d.scalar(2))


@draws("AddN", types=NUMBERS)
def add_many(d, op):
    shape = d.shape()
    return Call(op, tuple(d.values(shape) for _ in range(d.integer(1, 4))))


@draws("Select", "SelectV2", types=NUMBERS, count=5)
def select(d, op):
    shape = d.shape(1)
    condition = d.choice([], shape[:1], shape) if op == "Select" else d.broadcasting(shape)
    return Call(op, d.values(condition, type="bool"), d.values(shape), d.values(shape))


@draws("Bucketize", types="float32 float64 int32")
def bucketize(d, op):
    return Call(op, d.values(), boundaries=[-2.0, 0.0, 0.5, 1.0])


@draws("FakeQuantWithMinMaxArgs", types="float32", count=5)
def fake_quantization(d, op):
    given = {"min": -1.5, "max": 2.0, "num_bits": d.integer(3, 8)}
    return Call(op, d.values(low=-7, high=7), **d.choice({}, given))


@draws("Sum", "Mean", "Max", "Min", "Prod", types=NUMBERS, count=5)
@draws("All", "Any", types="bool")
def reduction(d, op):
    shape = d.shape(1, 7)
    axes = d.order(len(shape))[: d.integer(0, 3)]
    return Call(op, d.values(shape, -1, 1), axes, keep_dims=d.flag())


@draws("ArgMax", "ArgMin", types=NUMBERS)
def extreme(d, op):
    shape = d.shape(1)
    return Call(op, d.distinct(shape), d.axis(len(shape)), output_type=d.choice("int32", "int64"))


@draws("Cumsum", types=NUMBERS, count=5)
def running(d, op):
    shape = d.shape(1)
    return Call(op, d.values(shape), d.axis(len(shape)), exclusive=d.flag(), reverse=d.flag())


@draws("Softmax", "LogSoftmax")
def softmax(d, op):
    return Call(op, d.values(d.shape(1)))


@draws("SoftmaxCrossEntropyWithLogits")
def cross_entropy(d, op):
    shape = d.shape(2, 2)
    return Call(op, d.values(shape), d.values(shape, 0, 1))


@draws("SparseSoftmaxCrossEntropyWithLogits")
def sparse_cross_entropy(d, op):
    rows, classes = d.shape(2, 2)
    labels = d.indices([rows], classes, d.choice("int32", "int64"))
    return Call(op, d.values([rows, classes]), labels)


def transformed(d, op):
    """The batch dimensions and the lengths."""
    axes = int(op[-2]) if op.endswith("D") else 1
    return d.shape(0, 1), d.integers(2, [20, 7, 4][axes - 1], axes)


@draws(*(i + "FFT" + n for i in ("", "I") for n in ("", "2D", "3D")), types=COMPLEX)
def complex_transform(d, op):
    batch, lengths = transformed(d, op)
    return Call(op, d.values(batch + lengths))


@draws("RFFT", "RFFT2D", "RFFT3D", types="float32 float64", count=4)
def real_transform(d, op):
    batch, lengths = transformed(d, op)
    x = d.values(batch + [n + d.integer(0, 1) for n in lengths])
    return Call(op, x, lengths, Tcomplex="complex64" if d.type == "float32" else "complex128")


@draws("IRFFT", "IRFFT2D", "IRFFT3D", types=COMPLEX, count=4)
def inverse_real_transform(d, op):
    batch, lengths = transformed(d, op)
    x = d.values([*batch, *lengths[:-1], lengths[-1] // 2 + d.integer(1, 2)])
    return Call(op, x, lengths, Treal="float32" if d.type == "complex64" else "float64")


@draws("AudioSpectrogram", types="float32")
def spectrogram(d, op):
    window = {"window_size": d.integer(4, 12), "stride": d.integer(3, 9)}
    return Call(op, d.values([30, d.integer(1, 2)]), **window, magnitude_squared=d.flag())


@draws("Mfcc", types="float32")
def cepstrum(d, op):
    given = {"filterbank_channel_count": 12, "dct_coefficient_count": 5}
    return Call(op, d.values([1, 2, 257], 0, 3), 16000, **d.choice({}, given))
