"""Builds networks layer by layer, with known shapes, and values that stay about 1 in size."""

import numpy as np

from .builder import Model, Quant, options
from .products import SAME, VALID, slide

NONE, RELU, RELU6 = 0, 1, 3
GAIN = 1.2  # of a layer's weights, so that a signal outlives a few clamps
FIXED_SCALES = {"LOGISTIC": (1 / 256, -128), "SOFTMAX": (1 / 256, -128), "TANH": (1 / 128, 0)}
BINARY_OPTIONS = {
    "ADD": "AddOptions",
    "SUB": "SubOptions",
    "MUL": "MulOptions",
    "DIV": "DivOptions",
}


def along(value, axes):
    return list(value) if isinstance(value, tuple | list) else [value] * axes


def slid(x, filters, strides, dilations, padding):
    spans = [(f - 1) * d + 1 for f, d in zip(filters, dilations)]
    return [slide(*axis, padding)[0] for axis in zip(x.shape[1:], spans, strides)]


def window_fields(strides, dilations=()):
    fields = {f"stride{axis}": n for axis, n in zip("WHD", strides[::-1])}
    return fields | {f"dilation{axis}Factor": n for axis, n in zip("WHD", dilations[::-1])}


class Network(Model):
    """`variant` is the activations' type, and then maybe "-" and that of the weights."""

    def __init__(self, variant, seed=0):
        super().__init__(seed)
        self.type, _, self.weight_type = variant.partition("-")

    def start(self, *shape):
        return self.input(self.type, shape)

    def layer(self, op, inputs, shape, option=None, quant=None, like=None):
        """The result has the type of `like`, by default the first input."""
        type = (like or inputs[0]).type
        return self.op(op, inputs, self.tensor(type, shape, quant), option)

    def moved(self, op, x, arguments, shape, option=None):
        """For the operators that keep their input's quantization."""
        constants = [self.constant("int32", values) for values in arguments]
        return self.layer(op, [x, *constants], shape, option, x.quant)

    def filter(self, x, shape, axis, terms):
        """Signed integers get a scale for each index along `axis`, unless that is None."""
        type, size = self.weight_type or x.type.removeprefix("q"), GAIN / np.sqrt(terms)
        if "int" not in type:
            return self.constant(type, self.rng.normal(0, size, shape))
        values = np.maximum(self.values(type, shape), np.int16(-127))
        scale = size / max(values.std(), 1)
        if type == "uint8":
            return self.constant(type, values, Quant(scale, self.integer(124, 131)))
        if axis is not None:
            scale *= self.rng.uniform(0.7, 1.3, shape[axis])
        return self.constant(type, values, Quant(scale, 0, axis or 0))

    def bias(self, x, filter, count):
        real = self.rng.normal(0, 0.4, count)
        if not x.quant:
            return self.constant("float32", real)
        scale = np.float32(x.quant.scale * np.float32(filter.quant.scale))
        type = "int64" if x.type == "qint16" else "int32"
        return self.constant(type, np.round(real / scale), Quant(scale))

    def conv(
        self,
        x,
        outputs,
        size=1,
        stride=1,
        dilation=1,
        *,
        padding=SAME,
        clamp=NONE,
        groups=1,
        w=None,
    ):
        """In two dimensions or three, as `x` has."""
        axes, inputs = len(x.shape) - 2, x.shape[-1] // groups
        sizes, strides, dilations = (along(each, axes) for each in (size, stride, dilation))
        terms = inputs * np.prod(sizes)
        if axes == 2:
            w = w or self.filter(x, [outputs, *sizes, inputs], 0, terms)
        else:
            w = w or self.filter(x, [*sizes, inputs, outputs], 4, terms)
        fields = window_fields(strides, dilations)
        option = options(f"Conv{axes}DOptions", padding=padding, **fields)
        option.fusedActivationFunction = clamp
        shape = [x.shape[0], *slid(x, sizes, strides, dilations, padding), outputs]
        return self.layer(f"CONV_{axes}D", [x, w, self.bias(x, w, outputs)], shape, option)

    def depthwise(
        self, x, size=3, stride=1, dilation=1, *, padding=SAME, clamp=NONE, multiplier=1, w=None
    ):
        sizes, strides, dilations = (along(each, 2) for each in (size, stride, dilation))
        outputs = x.shape[-1] * multiplier
        w = w or self.filter(x, [1, *sizes, outputs], 3, np.prod(sizes))
        fields = window_fields(strides, dilations)
        option = options("DepthwiseConv2DOptions", padding=padding, **fields)
        option.fusedActivationFunction, option.depthMultiplier = clamp, multiplier
        shape = [x.shape[0], *slid(x, sizes, strides, dilations, padding), outputs]
        return self.layer("DEPTHWISE_CONV_2D", [x, w, self.bias(x, w, outputs)], shape, option)

    def transposed(self, x, outputs, size, stride, *, padding=SAME, w=None):
        axes, inputs = len(x.shape) - 2, x.shape[-1]
        sizes, strides = along(size, axes), along(stride, axes)
        terms = inputs * max(np.prod(sizes) / np.prod(strides), 1)
        extents = [
            n * s + (max(f - s, 0) if padding == VALID else 0)
            for n, f, s in zip(x.shape[1:], sizes, strides)
        ]
        if axes == 2:
            op, table, fields = "TRANSPOSE_CONV", "TransposeConvOptions", window_fields(strides)
            w = w or self.filter(x, [outputs, *sizes, inputs], 0, terms)
        else:
            op, table = "CONV_3D_TRANSPOSE", "Conv3DOptions"
            fields = window_fields(strides, [1, 1, 1])
            w = w or self.filter(x, [*sizes, outputs, inputs], 3, terms)
        shape = [x.shape[0], *extents, outputs]
        operands = [self.constant("int32", shape), w, x, self.bias(x, w, outputs)]
        return self.layer(op, operands, shape, options(table, padding=padding, **fields), like=x)

    def fully_connected(self, x, outputs, *, clamp=NONE, w=None):
        w = w or self.filter(x, [outputs, x.shape[-1]], 0, x.shape[-1])
        option = options("FullyConnectedOptions", fusedActivationFunction=clamp, keepNumDims=True)
        operands = [x, w, self.bias(x, w, outputs)]
        return self.layer("FULLY_CONNECTED", operands, [*x.shape[:-1], outputs], option)

    def matmul(self, a, b, *, adj_x=False, adj_y=False, span=None):
        rows, columns = a.shape[-1 if adj_x else -2], b.shape[-2 if adj_y else -1]
        shape = [*np.broadcast_shapes(a.shape[:-2], b.shape[:-2]), rows, columns]
        option = options("BatchMatMulOptions", adjX=adj_x, adjY=adj_y)
        return self.layer("BATCH_MATMUL", [a, b], shape, option, self.quant(a.type, span))

    def pad(self, x, *spatial):
        amounts = np.array([(0, 0), *spatial, (0, 0)])
        return self.moved("PAD", x, [amounts], x.shape + amounts.sum(1))

    def pool(self, op, x, size, stride):
        option = options("Pool2DOptions", padding=SAME, **window_fields([stride] * 2))
        option.filterWidth = option.filterHeight = size
        extents = slid(x, [size] * 2, [stride] * 2, [1, 1], SAME)
        return self.moved(op, x, [], [x.shape[0], *extents, x.shape[3]], option)

    def reduce(self, op, x, axes):
        shape = [1 if axis in axes else n for axis, n in enumerate(x.shape)]
        operands, option = (
            [x, self.constant("int32", axes)],
            options("ReducerOptions", keepDims=True),
        )
        return self.layer(op, operands, shape, option, None if op == "MEAN" else x.quant)

    def unary(self, op, x):
        quant = None
        if x.quant and op in FIXED_SCALES:
            scale, zero_point = FIXED_SCALES[op]
            quant = Quant(scale, zero_point + 128 * (x.type == "quint8"))
        option = {
            "LEAKY_RELU": options("LeakyReluOptions", alpha=0.2),
            "GELU": options("GeluOptions", approximate=self.choice(True, False)),
            "SOFTMAX": options("SoftmaxOptions", beta=1.0),
        }.get(op)
        return self.layer(op, [x], x.shape, option, quant)

    def binary(self, op, a, b, clamp=NONE):
        table = BINARY_OPTIONS.get(op)
        option = options(table, fusedActivationFunction=clamp) if table else None
        quant = a.quant if op in ("MAXIMUM", "MINIMUM") else None
        return self.layer(op, [a, b], np.broadcast_shapes(a.shape, b.shape), option, quant)

    def operand(self, x, shape, quant=None):
        """A constant to combine with `x`, which is far enough from zero to divide by."""
        real = self.rng.uniform(0.6, 1.4, shape) * self.rng.choice([-1, 1], shape)
        if not x.quant:
            return self.constant(x.type, real)
        quant = quant or self.quant(x.type, 6)
        limits = (0, 255) if x.type == "quint8" else (-128, 127)
        steps = np.clip(np.round(real / quant.scale) + quant.zero_point, *limits)
        return self.constant(x.type, steps, quant)

    def silu(self, x):
        gate = self.unary("LOGISTIC", x)
        return self.binary("MUL", *self.choice((x, gate), (gate, x)))

    def alike(self, x, other):
        """`x` in the type and quantization of `other`."""
        if (x.type, x.quant) == (other.type, other.quant):
            return x
        return self.layer("QUANTIZE", [x], x.shape, quant=other.quant, like=other)

    def reshape(self, x, shape):
        return self.moved("RESHAPE", x, [shape], np.empty(x.shape, bool).reshape(shape).shape)

    def transpose(self, x, order):
        return self.moved("TRANSPOSE", x, [order], [x.shape[axis] for axis in order])

    def slice(self, x, axis, start, count):
        starts, counts, shape = [0] * len(x.shape), [-1] * len(x.shape), list(x.shape)
        starts[axis], counts[axis], shape[axis] = start, count, count
        return self.moved("SLICE", x, [starts, counts], shape)

    def split(self, x, axis):
        shape = [n // 2 if a == axis else n for a, n in enumerate(x.shape)]
        halves = [self.tensor(x.type, shape, x.quant) for _ in range(2)]
        operands = [self.constant("int32", axis), x]
        return self.op("SPLIT", operands, halves, options("SplitOptions", numSplits=2))

    def concatenate(self, parts, axis):
        parts, shape = [self.alike(part, parts[0]) for part in parts], list(parts[0].shape)
        shape[axis] = sum(part.shape[axis] for part in parts)
        option = options("ConcatenationOptions", axis=axis)
        return self.layer("CONCATENATION", parts, shape, option, parts[0].quant)
