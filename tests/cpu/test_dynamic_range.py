"""Layers of float activations and int8 weights on `cpu`, which quantize as they run."""

import numpy as np
import pytest

from support.engines import on_litert, on_twite, results
from support.layers import Network
from support.levels import (
    SETTINGS,
    cases,
    check,
    epilogue,
)


class Dequantized(Network):
    """The same network for the same seed, but with its weights as floats."""

    def constant(self, type, values, quant=None):
        if not quant:
            return super().constant(type, values)
        scales = np.expand_dims(np.float32(quant.scale), tuple(range(1, values.ndim - quant.axis)))
        return super().constant("float32", values * scales)


def activations(kind, shape):
    rng = np.random.default_rng(0)
    x = rng.normal(0, 1, shape)
    if kind == "positive":
        return np.maximum(x, 0)
    if kind == "offset":
        return x - 5
    if kind == "uneven":  # each row or image has its own size, and one is all zeros
        sizes = np.append(0, 10 ** rng.uniform(-2, 2, shape[0] - 1))
        return x * np.expand_dims(sizes, tuple(range(1, len(shape))))
    return x


DYNAMIC_LAYERS = {
    "few rows": ((4, 1030), lambda n, x: n.fully_connected(x, 300)),
    "many rows": ((700, 65), lambda n, x: n.fully_connected(x, 70)),
    "pointwise": ((3, 20, 20, 64), lambda n, x: n.conv(x, 40)),
    "padded": ((3, 21, 23, 19), lambda n, x: n.conv(x, 70, 3, 2)),
    "one column": ((3, 20, 20, 64), lambda n, x: n.conv(x, 1, 3)),
    "short sums": ((3, 20, 20, 3), lambda n, x: n.conv(x, 16, 3)),
    "transposed": ((3, 10, 10, 40), lambda n, x: n.transposed(x, 24, 3, 2)),
    "grouped": ((3, 12, 12, 30), lambda n, x: n.conv(x, 24, 3, groups=3)),
    "depthwise": ((3, 20, 20, 24), lambda n, x: n.depthwise(x, 7)),
}


@cases("kind", "normal", "positive", "offset", "uneven")
@pytest.mark.parametrize("layer", DYNAMIC_LAYERS)
def test_dynamic_range_is_no_less_accurate_than_xnnpack(layer, kind):
    shape, add = DYNAMIC_LAYERS[layer]
    n, exact = Network("float32-int8"), Dequantized("float32-int8")
    for each in (n, exact):
        add(each, each.input("float32", shape, values=activations(kind, shape)))
    content, wanted = n.build(), results(on_litert(exact.build(), "plain"), n.feeds)[0]

    def error(interpreter):
        """Each row or image counts alike, whatever its size."""
        got, axes = results(interpreter, n.feeds)[0], tuple(range(1, wanted.ndim))
        return np.sqrt(np.mean(((got - wanted) ** 2).sum(axes) / (wanted**2).sum(axes)))

    allowed = 1.1 * error(on_litert(content, "xnnpack")) + 1e-6
    for isa, threads in SETTINGS:
        assert error(on_twite(content, "cpu", threads, isa=isa)) <= allowed, isa


@pytest.mark.parametrize("layer", DYNAMIC_LAYERS)
def test_dynamic_range_with_an_epilogue(layer):
    shape, add = DYNAMIC_LAYERS[layer]
    n = Network("float32-int8")
    epilogue(n, add(n, n.start(*shape)))
    unfused = on_twite(n.build(), experimental_preserve_all_tensors=True)
    check(n, "", wanted=results(unfused, n.feeds), steps=1)
