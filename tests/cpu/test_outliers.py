"""An output of a convolution is as accurate as its own window allows, whatever lies beside it."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from support.builder import Quant
from support.engines import kernels, on_twite
from support.layers import NONE, RELU6, Network
from support.levels import SETTINGS, cases


def pixel(value, channel=slice(None)):
    def spoil(x, rng):
        x[..., x.shape[-3] // 2, 9, channel] = value

    return spoil


def scattered(*values):
    def spoil(x, rng):
        chosen = rng.random(x.shape) < 0.04 / x.shape[-1]
        x[chosen] = rng.choice(np.float32(values), chosen.sum())

    return spoil


def region(value):
    def spoil(x, rng):
        x[..., 3:13, 6:15, :] = value

    return spoil


def ramp(x, rng):
    x *= (8.0 ** (np.arange(x.shape[-2]) % 11))[:, None]


def step(x, rng):
    x[..., 7:, :, :] *= 1e4


def corners(x, rng):
    x[..., 0, 0, :] = x[..., -1, -1, :] = 1e6


SPOILERS = {
    "no data": pixel(-9999),
    "one channel": pixel(1e4, -1),
    "NaN": pixel(np.nan, 0),
    "infinity": pixel(np.inf, 0),
    "near overflow": pixel(1e37, 0),
    "many": scattered(30, -1e4, 1e9, 1e25),
    "many not finite": scattered(np.nan, np.inf, -np.inf),
    "region": region(-9999),
    "region of NaN": region(np.nan),
    "region of zeros": region(0),
    "ramp": ramp,
    "step": step,
    "corners": corners,
}
with_each_spoiler = pytest.mark.parametrize("spoiler", SPOILERS)


def convolve(x, w):
    """In float64, with SAME padding. The filter is [output][taps...][input]."""
    sizes = w.shape[1:-1]
    padded = np.pad(x.astype(float), [(0, 0), *[(s // 2, s // 2) for s in sizes], (0, 0)])
    windows = sliding_window_view(padded, sizes, range(1, x.ndim - 1))
    rows = windows.reshape(*x.shape[:-1], -1)
    return np.einsum("...k,ok->...o", rows, np.moveaxis(w, -1, 1).reshape(len(w), -1).astype(float))


def outputs(n, x, word):
    content, ran = n.build(), []
    for isa, threads in SETTINGS:
        interpreter = on_twite(content, "cpu", threads, isa=isa)
        interpreter.allocate_tensors()
        ran += kernels(interpreter)
        interpreter.set_tensor(interpreter.get_input_details()[0]["index"], x)
        interpreter.invoke()
        yield interpreter.get_tensor(interpreter.get_output_details()[0]["index"])
    assert any(word in name for name in ran), ran


class Unbiased(Network):
    """A bias would hide errors that are smaller than its own rounding."""

    def bias(self, x, filter, count):
        return self.constant("float32", np.zeros(count))


def spoilt_input(n, shape, spoiler):
    x = n.rng.normal(0, 1e-2, shape).astype(np.float32)
    SPOILERS[spoiler](x, n.rng)
    return x


def assert_accurate(got, exact, size):
    """`size` is the root of the sum of the squares of each output's terms."""
    finite = np.isfinite(exact) & np.isfinite(size)
    np.testing.assert_array_equal(got[~finite], exact[~finite])
    assert np.all(abs(got[finite] - exact[finite]) <= 2e-4 * size[finite])


def check(n, x, w, word, stored=None, clamp=NONE):
    stored = stored or n.constant("float32", w if x.ndim == 4 else np.moveaxis(w, 0, -1))
    n.conv(n.start(*x.shape), len(w), w.shape[1:-1], w=stored, clamp=clamp)
    with np.errstate(invalid="ignore"):
        exact, size = convolve(x, w), np.sqrt(convolve(x.astype(float) ** 2, w**2))
    if clamp == RELU6:
        exact = exact.clip(0, 6)
    for got in outputs(n, x, word):
        assert_accurate(got, exact, size)


def weights(n, *shape):
    """None is so small that a lone outlier times it would say nothing about its window."""
    return np.float32(n.rng.choice([-1, 1], shape) * n.rng.uniform(0.03, 0.1, shape))


@with_each_spoiler
@cases(
    "shape, count, word",
    ((2, 22, 27, 21), 70, "winograd 4x4"),
    ((1, 48, 50, 3), 64, ""),
    ((12, 2, 30, 48), 40, "winograd 2x2"),
    ((1, 12, 12, 160), 130, "winograd"),  # Threads share out the columns.
    ((1, 4, 14, 17, 24), 35, "winograd"),
    ((1, 20, 48, 3), 2, "folded"),
)
def test_outputs_beside_outliers(spoiler, shape, count, word):
    n = Unbiased("float32")
    w = weights(n, count, *[3] * (len(shape) - 2), shape[-1])
    check(n, spoilt_input(n, shape, spoiler), w, word)


@cases("spoiler", "many", "many not finite")
@cases("shape, count, word", ((1, 24, 24, 32), 32, "winograd"), ((1, 20, 48, 3), 2, "folded"))
def test_with_byte_weights_and_a_clamp(spoiler, shape, count, word):
    n = Unbiased("float32")
    codes = np.round(weights(n, count, 3, 3, shape[-1]) * 1024)
    stored = n.constant("int8", codes, Quant(1 / 1024, 3))  # A zero point keeps it in floats.
    check(n, spoilt_input(n, shape, spoiler), (codes - 3) / 1024, word, stored, RELU6)


def test_an_outlier_below_the_values_of_a_channel_with_small_weights():
    n = Unbiased("float32")
    x, w = spoilt_input(n, (1, 24, 24, 32), "one channel"), weights(n, 32, 3, 3, 32)
    x[..., 0] *= 1e7
    w[..., 0] /= 1e7
    check(n, x, w, "winograd")


def test_a_true_zero_weight_of_a_folded_layer_still_meets_a_nan():
    n = Unbiased("float32")
    w = weights(n, 2, 3, 3, 3)
    w[0, :, :, 0], w[1, :, :, 0] = 0.0, -0.0
    check(n, spoilt_input(n, (1, 20, 48, 3), "NaN"), w, "folded")


@cases("spoiler", "many", "many not finite")
@pytest.mark.parametrize(
    "shape, add, word",
    [
        ((1, 24, 24, 32), lambda n, x: n.silu(n.binary("ADD", n.conv(x, 32, 3), x)), "winograd"),
        ((1, 20, 48, 3), lambda n, x: n.binary("ADD", n.conv(x, 3, 3), x), "folded"),
        ((2, 15, 17, 12), lambda n, x: n.transposed(x, 3, 4, 2), "folded"),
        ((1, 20, 64, 3), lambda n, x: n.depthwise(x, 5), "folded"),
    ],
    ids=["epilogue", "residual", "transposed", "depthwise"],
)
def test_other_layers_agree_with_ref(spoiler, shape, add, word):
    n = Network("float32")
    add(n, n.start(*shape))
    x = spoilt_input(n, shape, spoiler)
    reference = on_twite(n.build(), "ref")
    reference.allocate_tensors()
    reference.set_tensor(reference.get_input_details()[0]["index"], x)
    reference.invoke()
    wanted = reference.get_tensor(reference.get_output_details()[0]["index"])
    ordinary = ~(abs(wanted) > 10) | np.isinf(wanted)
    for got in outputs(n, x, word):
        np.testing.assert_allclose(got[ordinary], wanted[ordinary], atol=1e-3)
