"""Operands for convolutions and matrix products, and NumPy arithmetic to check them by.

A variant is "INPUT" or "INPUT-FILTER", and then maybe "-channels" for per-channel scales.
"""

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from .builder import Quant, dtype_of, integer_range
from .cases import Check

SAME, VALID = 0, 1
ACTIVATION_LIMITS = [(-np.inf, np.inf), (0, np.inf), (-1, 1), (0, 6)]


def channel_count(m):
    return m.choice(m.integer(1, 4), m.integer(1, 20), m.integer(1, 80), 8 * m.integer(1, 8))


def activation(m):
    return m.choice(0, 0, 1, 2, 3)


class Operands:
    """Makes the tensors of one product, scaled so that its results fill the output's range."""

    def __init__(self, m, variant):
        words = variant.split("-")
        self.m, self.per_channel = m, words[-1] == "channels"
        self.type, *rest = words[: len(words) - self.per_channel]
        self.filter_type = rest[0] if rest else self.type.removeprefix("q")
        self.is_hybrid = self.type == "float32" and "int" in self.filter_type
        self.quant = m.quant(self.type)
        self.filter_quant = self.weights = self.biases = None

    def input(self, shape):
        return self.m.input(self.type, shape, self.quant)

    def filter(self, shape, channel_axis, terms, *, constant=False, zero_point=0):
        """`terms` is the length of each sum."""
        m, type, size = self.m, self.filter_type, 0.7 / np.sqrt(max(terms, 1))
        if "int" in type:
            low, high = integer_range(type)
            self.weights = np.maximum(m.values(type, shape), low + (type == "int8"))
            spread = m.rng.uniform(0.4, 1.2, shape[channel_axis] if self.per_channel else 1)
            if type == "uint8" and not self.is_hybrid:
                zero_point = m.integer(110, 145)
            scales = np.float32(3.5 * size * spread / (high - low))
            self.filter_quant = Quant(scales, zero_point, channel_axis)
        else:
            self.weights = m.rng.normal(0, size, shape).astype(type)
        make = m.constant if constant or type in ("int4", "int2") else m.parameter
        return make(type, self.weights, self.filter_quant)

    def bias(self, count, type=None, *, constant=False):
        m, self.biases, quant = self.m, self.m.rng.normal(0, 0.5, count), None
        type = type or {"float32": "float32", "qint16": "int64"}.get(self.type, "int32")
        if self.quant:
            quant = Quant(self.quant.scale * self.filter_quant.scale)
            self.biases = np.round(self.biases / quant.scale)
        self.biases = self.biases.astype(type)
        return (m.constant if constant else m.parameter)(type, self.biases, quant)

    def check(self, **fields):
        # LiteRT and `cpu` each quantize hybrid activations their own way, with noise of about 0.01.
        return Check(cpu_tolerance=0.06 if self.is_hybrid else 5e-5, cpu_steps=1, **fields)

    def real_input(self, x):
        return (np.float64(x) - self.quant.zero_point) * self.quant.scale if self.quant else x

    def real_weights(self):
        if not (quant := self.filter_quant):
            return np.float64(self.weights)
        scales = np.expand_dims(quant.scale, tuple(range(1, self.weights.ndim - quant.axis)))
        return (np.float64(self.weights) - quant.zero_point) * scales

    def finish(self, sums, output, activation=0):
        """From real sums to the output's values."""
        if self.biases is not None:
            scale = np.float64(self.filter_quant.scale) * self.quant.scale if self.quant else 1
            sums = sums + self.biases * scale
        real = np.clip(sums, *ACTIVATION_LIMITS[activation])
        if output.quant:
            steps = np.round(real / output.quant.scale) + output.quant.zero_point
            real = np.clip(steps, *integer_range(output.type))
        return real.astype(dtype_of(output.type))


def slide(extent, span, stride, padding):
    """The number of windows along an axis, and the padding before and after it."""
    count = -(-(extent if padding == SAME else extent - span + 1) // stride)
    overhang = max((count - 1) * stride + span - extent, 0)
    return count, (overhang // 2, overhang - overhang // 2)


def windows(x, filters, strides, dilations, padding, fill=0):
    """Shaped [batch, *positions, channel, *taps]."""
    spans = [(f - 1) * d + 1 for f, d in zip(filters, dilations)]
    pads = [slide(*axis, padding)[1] for axis in zip(x.shape[1:], spans, strides)]
    padded = np.pad(np.float64(x), [(0, 0), *pads, (0, 0)], constant_values=fill)
    view = np.lib.stride_tricks.sliding_window_view(padded, spans, range(1, x.ndim - 1))
    return view[tuple(slice(None, None, step) for step in (1, *strides, 1, *dilations))]


def in_blocks(m, weights, size, scales, zero_points=None):
    """Quantizes a constant blockwise, with scales of their own type, and returns it."""
    stored = weights.record.quantization = schema.QuantizationParametersT()
    stored.detailsType = schema.QuantizationDetails.BlockwiseQuantization
    details = stored.details = schema.BlockwiseQuantizationT()
    details.scales, details.blockSize = m.constant(scales.dtype.name, scales).index, size
    details.zeroPoints = -1 if zero_points is None else m.constant("int32", zero_points).index
    return weights
