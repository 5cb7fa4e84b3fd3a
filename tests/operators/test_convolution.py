from dataclasses import dataclass

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from support.builder import Model, Quant, options
from support.cases import Check, assert_close, assert_refused, generates, verify
from support.engines import on_litert, on_twite, results
from support.products import SAME, VALID, Operands, activation, channel_count, slide, windows

COMMON = [
    "float32",
    "float32-int8-channels",
    "qint8",
    "qint8-channels",
    "quint8",
    "qint16-int8",
    "qint16-int8-channels",
]
TABLES = {
    "CONV_2D": "Conv2DOptions",
    "DEPTHWISE_CONV_2D": "DepthwiseConv2DOptions",
    "TRANSPOSE_CONV": "TransposeConvOptions",
    "CONV_3D": "Conv3DOptions",
    "CONV_3D_TRANSPOSE": "Conv3DOptions",
}


@dataclass
class Geometry:
    """Of a forward convolution, from `large` to `small`."""

    batches: int
    large: list
    small: list
    filters: list
    strides: list
    dilations: list
    padding: int
    activation: int

    def options(self, op, **fields):
        for axis, stride, dilation in zip("WHD", self.strides[::-1], self.dilations[::-1]):
            fields[f"stride{axis}"] = stride
            if op != "TRANSPOSE_CONV":
                fields[f"dilation{axis}Factor"] = dilation
        return options(
            TABLES[op], padding=self.padding, fusedActivationFunction=self.activation, **fields
        )

    def windows(self, x):
        return windows(x, self.filters, self.strides, self.dilations, self.padding)


def geometry(m, axes=2, dilates=True):
    def each(*choices):
        """Mostly the same for every axis, as in real models."""
        shared = m.choice(*choices)
        return [shared if m.rng.random() < 0.8 else m.choice(*choices) for _ in range(axes)]

    filters = each(1, 1, 2, 3, 3, 3, 4, 5, 7) if axes == 2 else each(1, 2, 3, 3)
    strides, padding = each(1, 1, 1, 2, 2, 3), m.choice(SAME, SAME, VALID)
    dilations = each(1, 1, 1, 1, 2, 3) if dilates else [1] * axes
    spans = [(f - 1) * d + 1 for f, d in zip(filters, dilations)]
    largest = m.choice(6, 12, 20) if axes == 2 else 7
    large = [max(m.integer(1, largest), span * (padding == VALID)) for span in spans]
    small = [slide(*axis, padding)[0] for axis in zip(large, spans, strides)]
    batches = m.choice(1, 1, 1, 2, 3)
    return Geometry(batches, large, small, filters, strides, dilations, padding, activation(m))


def bias_width(m, operands):
    """The type of the bias, and the option that has to name it for 16-bit activations."""
    if operands.type == "qint16" and m.choice(True, False):
        return "int32", {"quantizedBiasType": schema.TensorType.INT32}
    return None, {}


@generates(
    "CONV_2D",
    variants=[*COMMON, "float32-int8", "float32-int4-channels", "qint8-int4", "qint16-int4"],
)
def test_conv_2d(m, op, variant):
    p, g = Operands(m, variant), geometry(m)
    groups = 1 if variant == "float32-int8" else m.choice(1, 1, 1, 1, 2, 3)
    inputs, outputs = (-(-channel_count(m) // groups) for _ in range(2))
    x = p.input([g.batches, *g.large, inputs * groups])
    w = p.filter([outputs * groups, *g.filters, inputs], 0, inputs * np.prod(g.filters))
    bias_type, fields = bias_width(m, p)
    b = p.bias(outputs * groups, bias_type)
    m.op(op, [x, w, b], m.tensor(p.type), g.options(op, **fields))
    return p.check()


@generates("DEPTHWISE_CONV_2D", variants=[*COMMON, "qint8-int4-channels"])
def test_depthwise_conv_2d(m, op, variant):
    p, g = Operands(m, variant), geometry(m)
    channels, multiplier = channel_count(m), m.choice(1, 1, 1, 1, 2, 3, 8)
    x = p.input([g.batches, *g.large, channels])
    w = p.filter([1, *g.filters, channels * multiplier], 3, np.prod(g.filters))
    inputs = [x, w, p.bias(channels * multiplier)]
    m.op(op, inputs, m.tensor(p.type), g.options(op, depthMultiplier=multiplier))
    return p.check()


@generates("TRANSPOSE_CONV", variants=[*COMMON, "float32-int8"])
def test_transpose_conv(m, op, variant):
    p, g = Operands(m, variant), geometry(m, dilates=False)
    inputs, outputs = channel_count(m), channel_count(m)
    x = p.input([g.batches, *g.small, inputs])
    w = p.filter([outputs, *g.filters, inputs], 0, inputs * np.prod(g.filters))
    bias_type, fields = bias_width(m, p)
    bias = [p.bias(outputs, bias_type)] if m.choice(True, True, False) else []
    shape = m.parameter("int32", [g.batches, *g.large, outputs])
    m.op(op, [shape, w, x, *bias], m.tensor(p.type), g.options(op, **fields))
    return p.check()


@generates("CONV_3D", "CONV_3D_TRANSPOSE", variants=["float32"])
def test_conv_3d(m, op, variant):
    p, g = Operands(m, variant), geometry(m, 3)
    wide, narrow = m.rng.permutation([channel_count(m), m.integer(1, 20)])
    w = p.filter([*g.filters, wide, narrow], 4, max(wide, narrow) * np.prod(g.filters))
    if op == "CONV_3D":
        inputs, outputs = [p.input([g.batches, *g.large, wide]), w], narrow
    else:
        shape = m.parameter("int32", [g.batches, *g.large, wide])
        inputs, outputs = [shape, w, p.input([g.batches, *g.small, narrow])], wide
    bias = [p.bias(outputs)] if m.choice(True, True, False) else []
    m.op(op, inputs + bias, m.tensor(p.type), g.options(op))
    return p.check()


@generates(
    "CONV_3D",
    variants=["float32-float16", "float32-int8-channels", "qint8", "qint8-channels", "quint8"],
)
def test_conv_3d_in_types_that_litert_lacks(m, op, variant):
    p, g = Operands(m, variant), geometry(m, 3)
    inputs, outputs = m.rng.permutation([channel_count(m), m.integer(1, 20)])
    x, y = p.input([g.batches, *g.large, inputs]), m.tensor(p.type)
    w = p.filter([*g.filters, inputs, outputs], 4, inputs * np.prod(g.filters), constant=True)
    m.op(op, [x, w, p.bias(outputs, constant=True)], y, g.options(op))

    def expected(x):
        weights = np.moveaxis(p.real_weights(), 3, 0)
        return [p.finish(np.tensordot(g.windows(p.real_input(x)), weights, 4), y, g.activation)]

    return p.check(expected=expected, ref_steps=1)


def scatter(g, x, weights):
    """A transposed convolution, with weights shaped [*taps, input, output]."""
    spans = [(f - 1) * d + 1 for f, d in zip(g.filters, g.dilations)]
    pads = [slide(*axis, g.padding)[1] for axis in zip(g.large, spans, g.strides)]
    padded = [n + sum(pad) for n, pad in zip(g.large, pads)]
    sums = np.zeros([g.batches, *padded, weights.shape[-1]])
    for tap in np.ndindex(*g.filters):
        axes = zip(tap, g.dilations, g.strides, g.small)
        places = [slice(t * d, t * d + (n - 1) * s + 1, s) for t, d, s, n in axes]
        sums[(slice(None), *places)] += x @ weights[tap]
    inside = [slice(pad[0], pad[0] + n) for n, pad in zip(g.large, pads)]
    return sums[(slice(None), *inside)]


@generates(
    "CONV_2D",
    "DEPTHWISE_CONV_2D",
    "TRANSPOSE_CONV",
    "CONV_3D_TRANSPOSE",
    variants=["float32-float16"],
)
def test_half_precision_filters(m, op, variant):
    p, axes = Operands(m, variant), 2 + ("3D" in op)
    g = geometry(m, axes, dilates=op != "TRANSPOSE_CONV")
    inputs, outputs = channel_count(m), m.integer(1, 40)
    if op == "DEPTHWISE_CONV_2D":
        outputs, shape = inputs, [1, *g.filters, inputs]
    else:
        shape = [outputs, *g.filters, inputs] if axes == 2 else [*g.filters, outputs, inputs]
    w = p.filter(shape, 0, np.prod(shape) / outputs, constant=True)
    if "TRANSPOSE" in op:
        result = m.constant("int32", [g.batches, *g.large, outputs])
        operands = [result, w, p.input([g.batches, *g.small, inputs])]
    else:
        operands = [p.input([g.batches, *g.large, inputs]), w]
    bias = [p.bias(outputs, constant=True)] if m.choice(True, False) else []
    y = m.op(op, operands + bias, m.tensor(p.type), g.options(op))

    def expected(x):
        weights = p.real_weights()
        if "TRANSPOSE" in op:
            sums = scatter(g, x, np.moveaxis(weights, 0 if axes == 2 else 3, -1))
        elif op == "CONV_2D":
            sums = np.tensordot(g.windows(x), weights.transpose(3, 1, 2, 0), 3)
        else:
            sums = np.einsum("nyxcij,ijc->nyxc", g.windows(x), weights[0])
        return [p.finish(sums, y, g.activation)]

    return p.check(expected=expected)


@generates("Convolution2DTransposeBias", variants=["float32", "float32-float16"])
def test_mediapipe_transposed_convolution(m, op, variant):
    p, g = Operands(m, variant), geometry(m, dilates=False)
    inputs, outputs = channel_count(m), channel_count(m)
    x = p.input([g.batches, *g.small, inputs])
    w = p.filter([outputs, *g.filters, inputs], 0, inputs * np.prod(g.filters), constant=True)
    y = m.tensor(p.type, [g.batches, *g.large, outputs])
    if m.choice(True, False):  # with no stored shape to go by
        y.record.shape = []
        axes = zip(g.small, g.strides, g.filters)
        g.large = [(n - 1) * s + (s if g.padding == SAME else f) for n, s, f in axes]
    words = np.int32([g.padding + 1, *g.strides[::-1]]).tobytes()
    m.op(op, [x, w, p.bias(outputs, constant=True)], y, custom=words)
    weights = np.moveaxis(p.real_weights(), 0, -1)
    return p.check(expected=lambda x: [p.finish(scatter(g, x, weights), y)])


def test_mediapipe_transposed_convolution_agrees_with_xnnpack():
    m = Model()
    x, w = (
        m.input("float32", [1, 5, 4, 3]),
        m.constant("float32", m.values("float32", [2, 3, 4, 3])),
    )
    inputs, words = [x, w, m.constant("float32", [1, -2])], np.int32([1, 3, 2]).tobytes()
    m.op("Convolution2DTransposeBias", inputs, m.tensor("float32", [1, 10, 12, 2]), custom=words)
    wanted = results(on_litert(m.build(), "xnnpack"), m.feeds)
    assert_close(results(on_twite(m.build(), "ref"), m.feeds), wanted)


def simple_options(op, stride=1, **fields):
    return options(TABLES[op], strideW=stride, strideH=stride, **fields)


def simple_model(op, x_shape, w_shape, bias_count, **fields):
    m = Model()
    x, w = m.input("float32", x_shape), m.constant("float32", m.values("float32", w_shape))
    bias = m.constant("float32", m.values("float32", [bias_count]))
    m.op(op, [x, w, bias], m.tensor("float32"), simple_options(op, **fields))
    return m


def transposed_model(shape):
    m = Model()
    x = m.input("float32", [1, 2, 2, 1], values=np.zeros(4))
    w, bias = m.constant("float32", np.ones([2, 2, 2, 1])), m.constant("float32", [1, -2])
    inputs = [m.constant("int32", shape), w, x, bias]
    m.op("TRANSPOSE_CONV", inputs, m.tensor("float32"), simple_options("TRANSPOSE_CONV", 2))
    return m


def test_transposed_convolution_adds_its_bias():
    wanted = np.broadcast_to(np.float32([1, -2]), [1, 4, 4, 2])
    verify(transposed_model([1, 4, 4, 2]), Check(expected=lambda x: [wanted]))


@pytest.mark.parametrize("channels, multiplier", [(2, 3), (1, 32)])
@pytest.mark.parametrize("is_stored", [True, False])
def test_depth_multiplier_follows_from_the_shapes(channels, multiplier, is_stored):
    outputs, fields = (
        channels * multiplier,
        {"stride": 2, "depthMultiplier": multiplier * is_stored},
    )
    shapes = [1, 4, 4, channels], [1, 3, 3, outputs]
    verify(simple_model("DEPTHWISE_CONV_2D", *shapes, outputs, **fields))


@pytest.mark.parametrize("op", ["CONV_2D", "DEPTHWISE_CONV_2D"])
def test_dilation_is_honoured(op):
    m = Model()
    x = m.input("float32", [1, 5, 5, 1], values=np.arange(25) ** 2)
    inputs = [x, m.constant("float32", np.ones([1, 3, 3, 1])), m.constant("float32", [0])]
    m.op(op, inputs, m.tensor("float32"), simple_options(op, dilationWFactor=2, dilationHFactor=2))
    verify(m)
    assert results(on_twite(m.build()), m.feeds)[0][0, 2, 2, 0] == 1920


def test_convolution_with_only_the_old_operator_code():
    m = simple_model("CONV_2D", [1, 4, 4, 2], [3, 3, 3, 2], 3)
    m.file.operatorCodes[0].builtinCode = 0
    verify(m)


def per_channel_model(op, quant):
    m = Model()
    x = m.input("qint8", [1, 1, 1, 3], Quant(1.0), values=[10, 10, 10])
    weights = 100 * np.eye(3).reshape(3, 1, 1, 3) if op == "CONV_2D" else np.full([1, 1, 1, 3], 100)
    w = m.constant("int8", weights, quant)
    m.op(op, [x, w], m.tensor("qint8", quant=Quant(1.0)), simple_options(op))
    return m


@pytest.mark.parametrize("op, axis", [("CONV_2D", 0), ("DEPTHWISE_CONV_2D", 3)])
def test_each_channel_has_its_own_scale(op, axis):
    m = per_channel_model(op, Quant([0.001, 0.01, 0.1], axis=axis))
    verify(m, Check(expected=lambda x: [np.int8([[[[1, 10, 100]]]])]))


def test_early_dynamic_range_filters_are_signed():
    m = Model()
    w = m.constant("uint8", m.values("uint8", [4, 3, 3, 5]) | 1, Quant(0.01))
    inputs = [m.input("float32", [1, 6, 6, 5]), w, m.constant("float32", np.zeros(4))]
    m.op("CONV_2D", inputs, m.tensor("float32"), simple_options("CONV_2D"))
    verify(m, Check(cpu_tolerance=0.02))


def test_empty_batch():
    verify(simple_model("CONV_2D", [0, 4, 4, 2], [3, 3, 3, 2], 3))


@pytest.mark.parametrize(
    "op, x, w, bias, fields, message",
    [
        ("CONV_2D", [4, 4, 2], [3, 1, 1, 2], 3, {}, "must have rank 4"),
        ("CONV_2D", [1, 4, 4, 3], [3, 1, 1, 2], 3, {}, "channels of .* do not fit"),
        ("CONV_2D", [1, 4, 4, 4], [3, 1, 1, 2], 3, {}, "channels of .* do not fit"),
        ("CONV_2D", [1, 4, 4, 0], [3, 1, 1, 2], 3, {}, "channels of .* do not fit"),
        ("CONV_2D", [1, 4, 4, 2], [3, 1, 1, 2], 2, {}, "must have 3 elements"),
        ("CONV_2D", [1, 4, 4, 2], [3, 1, 1, 2], 3, {"stride": 0}, "must be positive"),
        ("CONV_2D", [1, 4, 4, 2], [3, 3, 3, 2], 3, {"dilationWFactor": 2**31 - 1}, "spans"),
        ("CONV_2D", [1, 4, 4, 2], [3, 1, 1, 2], 3, {"padding": 2}, "neither SAME nor VALID"),
        ("CONV_2D", [1, 4, 4, 2], [3, 1, 1, 2], 3, {"fusedActivationFunction": 4}, "activation"),
        ("DEPTHWISE_CONV_2D", [1, 4, 4, 2], [2, 1, 1, 2], 2, {}, "first dimension .* must be 1"),
        ("DEPTHWISE_CONV_2D", [1, 4, 4, 2], [1, 1, 1, 3], 3, {}, "channels of .* do not fit"),
        ("CONV_3D", [1, 2, 2, 2, 4], [1, 1, 1, 2, 2], 2, {"strideD": 1}, "do not fit"),
    ],
)
def test_bad_shapes_and_options_are_refused(op, x, w, bias, fields, message):
    assert_refused(simple_model(op, x, w, bias, **fields), message)


@pytest.mark.parametrize(
    "shape, message",
    [
        ([1, 4, 4], "must have 4 elements"),
        ([1, -4, 4, 2], "extent -4"),
        ([1, 9, 4, 2], "needs an input extent of 5, not 2"),
        ([2, 4, 4, 2], r"asks for shape \[2,4,4,2\]"),
        ([1, 4, 4, 3], r"asks for shape \[1,4,4,3\]"),
    ],
)
def test_bad_transposed_shapes_are_refused(shape, message):
    assert_refused(transposed_model(shape), message)


@pytest.mark.parametrize(
    "quant, message",
    [
        (None, "must have a scale"),
        (Quant([0.1, 0.2, 0.3], axis=3), "one for each index of dimension 0"),
        (Quant(0.1, 200), "zero point 200"),
    ],
)
def test_bad_filter_quantization_is_refused(quant, message):
    assert_refused(per_channel_model("CONV_2D", quant), message)
