"""Float layers under `allow_fp16`, which multiply scaled 16-bit integers where that is faster."""

import platform

import numpy as np
import pytest

from support.cases import assert_close
from support.engines import kernels, on_litert, on_twite, results
from support.layers import RELU6, VALID, Network
from support.levels import SETTINGS, epilogue

pytestmark = pytest.mark.skipif(
    platform.machine().lower() not in ("x86_64", "amd64"), reason="Arm has float16 arithmetic"
)

LAYERS = {
    "one row": ((1, 1030), lambda n, x: n.fully_connected(x, 300)),
    "many rows": ((700, 65), lambda n, x: n.fully_connected(x, 70, clamp=RELU6)),
    "pointwise": ((2, 20, 20, 64), lambda n, x: n.conv(x, 48)),
    "few columns": ((1, 9, 9, 97), lambda n, x: n.conv(x, 30, (3, 1))),
    "strided": ((2, 21, 23, 19), lambda n, x: n.conv(x, 70, 3, 2)),
    "in place": ((1, 21, 23, 19), lambda n, x: n.conv(x, 70, (2, 5), padding=VALID)),
    "dilated": ((1, 30, 30, 31), lambda n, x: n.conv(x, 64, 3, 1, 7)),
    "grouped": ((1, 12, 12, 64), lambda n, x: n.conv(x, 128, 2, groups=2)),
    "transposed": ((2, 10, 10, 40), lambda n, x: n.transposed(x, 48, 3, 2)),
    "empty phases": ((1, 6, 6, 64), lambda n, x: n.transposed(x, 48, 2, 3)),
    "three dimensions": ((1, 5, 8, 8, 16), lambda n, x: n.conv(x, 64, 2)),
    "winograd 2x2": ((1, 6, 6, 129), lambda n, x: n.conv(x, 140, 3)),
    "winograd 4x4": ((2, 30, 27, 65), lambda n, x: n.conv(x, 80, 3)),
}


def assert_pixels_agree(n, word, tolerance):
    """Each output pixel is held to its own size, and must be finite exactly where LiteRT's is."""
    content = n.build()
    wanted = results(on_litert(content, "plain"), n.feeds)
    for isa, threads in SETTINGS:
        interpreter = on_twite(content, "cpu", threads, isa=isa, allow_fp16=True)
        for got, right in zip(results(interpreter, n.feeds), wanted):
            finite = np.isfinite(right).all(-1)
            assert np.array_equal(np.isfinite(got).all(-1), finite), isa
            error = np.linalg.norm(got[finite] - right[finite], axis=-1)
            assert (error <= tolerance * np.linalg.norm(right[finite], axis=-1)).all(), isa
        assert any(word in name for name in kernels(interpreter)), (isa, kernels(interpreter))


def tolerance_of(layer):
    return 8e-3 if "winograd" in layer else 1e-3


@pytest.mark.parametrize("layer", LAYERS)
def test_layers(layer):
    shape, add = LAYERS[layer]
    n = Network("float32")
    y = add(n, n.start(*shape))
    assert_pixels_agree(n, "scaled i16", tolerance_of(layer))
    n.record.outputs = []
    epilogue(n, y)
    content = n.build()
    got = results(on_twite(content, threads=2, allow_fp16=True), n.feeds)
    assert_close(got, results(on_litert(content, "plain"), n.feeds), 2 * tolerance_of(layer))


@pytest.mark.parametrize("outlier", [-9999.0, np.nan])
@pytest.mark.parametrize("layer", ["pointwise", "strided", "transposed", "winograd 4x4"])
def test_an_outlier_spoils_no_other_pixel(layer, outlier):
    shape, add = LAYERS[layer]
    n = Network("float32")
    values = n.rng.normal(0, 1, shape)
    values[0, 5, 6, 3] = outlier
    add(n, n.input("float32", shape, values=values))
    assert_pixels_agree(n, "scaled i16", tolerance_of(layer))


@pytest.mark.parametrize("terms", [64, 16384])
def test_a_row_that_is_parallel_to_its_weights_does_not_overflow(terms):
    """Equal magnitudes also all round the same way."""
    n = Network("float32")
    signs = n.rng.choice([-1.0, 1.0], [64, terms])
    x = n.input("float32", signs.shape, values=3 * signs)
    n.fully_connected(x, 64, w=n.constant("float32", signs))
    assert_pixels_agree(n, "scaled i16", 3e-3)


def test_float16_weights_and_a_chain_in_bands():
    n = Network("float32")
    x = n.start(1, 100, 16, 48)
    w = n.layer(
        "DEQUANTIZE",
        [n.constant("float16", n.rng.normal(0, 0.2, [96, 1, 1, 48]))],
        [96, 1, 1, 48],
        like=x,
    )
    n.binary("ADD", n.conv(n.depthwise(n.conv(x, 96, w=w)), 48), x)
    assert_pixels_agree(n, "bands", 1e-3)


def test_a_filter_bank_keeps_the_weak_bands_beside_a_strong_one():
    n = Network("float32")
    taps = np.arange(256)
    bank = np.hanning(256) * np.cos(np.linspace(0.5, 3, 64)[:, None] * taps)
    x = n.input("float32", [1, 1, 2000, 1], values=100 + n.rng.normal(0, 0.1, [1, 1, 2000, 1]))
    w = n.constant("float32", bank.reshape(64, 1, 256, 1))
    n.conv(x, 64, (1, 256), (1, 16), padding=VALID, w=w)
    assert_pixels_agree(n, "dense f32", 1e-3)


@pytest.mark.parametrize("columns", [7, 16])
def test_few_columns_of_floats(columns):
    """On AVX-512 they take the paired microkernel, here with an odd number of values in a run."""
    n = Network("float32")
    n.conv(n.start(1, 23, 23, 9), columns, 3, 2)
    assert_pixels_agree(n, "dense", 1e-3)


def test_a_small_head_keeps_its_floats():
    """Its inputs share a large offset, which its weights cancel."""
    n = Network("float32")
    x = n.input("float32", [1, 600], values=n.rng.normal(100, 1, [1, 600]))
    weights = n.rng.normal(0, 0.05, [60, 600])
    n.fully_connected(x, 60, w=n.constant("float32", weights - weights.mean(1, keepdims=True)))
    assert_pixels_agree(n, "dense f32", 1e-3)
