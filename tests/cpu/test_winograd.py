"""Winograd's algorithm level by level. In bytes it must give exactly what the dense one does."""

import numpy as np
import pytest

from support.builder import Model, Quant, integer_range, options
from support.engines import ISAS, kernels, on_twite, results
from support.products import SAME, VALID, Operands, windows

LARGE, SMALL = "winograd i16x2 4x4", "winograd i16x2 2x2"
# These have fast products of bytes in narrow vectors, and rightly prefer them for the shapes below.
# test_winograd_layers.py holds their Winograd layers to the other levels' bytes.
PREFERRING_QUADS = {"avxvnni", "neon", "dotprod", "i8mm"}


@pytest.fixture(params=[isa for isa in ISAS if isa not in PREFERRING_QUADS], autouse=True)
def level(request, monkeypatch):
    monkeypatch.setenv("TWITE_ISA", request.param)


def convolve(m, x, w, b, y, padding=SAME, activation=0):
    fields = {"strideW": 1, "strideH": 1, "padding": padding, "fusedActivationFunction": activation}
    if len(x.shape) == 5:
        return m.op("CONV_3D", [x, w, b], y, options("Conv3DOptions", strideD=1, **fields))
    return m.op("CONV_2D", [x, w, b], y, options("Conv2DOptions", **fields))


def run(m, threads=1):
    """The last kernel of the plan, and the result of each run."""
    interpreter = on_twite(m.build(), threads=threads)
    outputs = results(interpreter, m.feeds)
    return kernels(interpreter)[-1], outputs


def sums(x, weights, padding):
    """`weights` are shaped [output, *taps, input]."""
    axes = x.ndim - 2
    view = windows(x, weights.shape[1:-1], [1] * axes, [1] * axes, padding)
    return np.tensordot(view, np.swapaxes(np.float64(weights), 0, -1), axes + 1)


def dense_bytes(m, x, w, weights, biases, y, padding=SAME):
    """Exact sums, and then one multiplication in float32 that is rounded to even."""
    scales = np.float32(x.quant.scale) * np.float32(w.quant.scale) / np.float32(y.quant.scale)
    for values in m.feeds[x.index]:
        centred = np.float64(values) - x.quant.zero_point
        total = sums(centred, np.float64(weights) - w.quant.zero_point, padding) + biases
        steps = np.rint(np.float32(total) * scales) + y.quant.zero_point
        yield np.clip(steps, *integer_range(y.type))


@pytest.mark.parametrize(
    ("variant", "shape", "outputs", "padding", "threads", "kernel"),
    [
        ("qint8-channels", [1, 47, 43, 96], 128, SAME, 1, LARGE),
        ("qint8", [2, 33, 50, 127], 63, VALID, 3, LARGE),
        ("quint8", [1, 41, 62, 27], 31, SAME, 2, LARGE),
        ("quint8", [1, 35, 90, 33], 30, VALID, 1, LARGE),
        ("quint8", [3, 2, 45, 71], 31, SAME, 4, SMALL),
        ("quint8", [2, 57, 2, 64], 32, SAME, 1, SMALL),
    ],
)
def test_bytes(variant, shape, outputs, padding, threads, kernel):
    m = Model()
    p = Operands(m, variant)
    x, w = p.input(shape), p.filter([outputs, 3, 3, shape[-1]], 0, 9 * shape[-1], constant=True)
    y = convolve(m, x, w, p.bias(outputs, constant=True), m.tensor(p.type), padding)
    ran, got = run(m, threads)
    assert ran == kernel
    np.testing.assert_array_equal(got, list(dense_bytes(m, x, w, p.weights, p.biases, y, padding)))


def run_worst_case(type, zero_point, centred, weight_zero_point, side, outputs):
    """Inputs at their extremes meet `centred` weights in one channel. The bias cancels the largest
    sum, so that the result shows its low bits as well as any overflow."""
    m, (low, high) = Model(), integer_range(type)
    channels = centred.shape[-1]
    image = m.rng.choice([low, high], [1, side, side, channels])
    image[0, :4, :4], image[0, -4:, -4:] = low, high
    x = m.input(type, image.shape, Quant(1.0, zero_point), values=image)
    weights = np.full([outputs, 3, 3, channels], weight_zero_point)
    weights[-2] += centred
    w = m.constant(type, weights, Quant(0.5, weight_zero_point))
    biases = np.zeros(outputs, np.int64)
    biases[-2] = -max(
        centred.sum() * (low - zero_point), centred.sum() * (high - zero_point), key=abs
    )
    y = m.tensor(type, quant=Quant(1.0, low + 100))
    convolve(m, x, w, m.constant("int32", biases, Quant(0.5)), y)
    kernel, got = run(m)
    np.testing.assert_array_equal(got, list(dense_bytes(m, x, w, weights, biases, y)))
    return kernel


def spread(total, largest):
    """Weights of one sign that add up to `total`."""
    count = 9 * (abs(total) // (9 * largest) + 1)
    weights = np.clip(abs(total) - largest * np.arange(count), 0, largest)
    return np.sign(total) * weights.reshape(3, 3, -1)


@pytest.mark.parametrize(
    ("zero_point", "total"),
    [(0, 2**18), (0, 1 - 2**18), (-1, 2**18 - 1), (-128, 2**25 // 255), (127, -(2**25 // 255))],
)
def test_largest_sum_of_large_tiles(zero_point, total):
    assert run_worst_case("int8", zero_point, spread(total, 127), 0, 32, 64) == LARGE
    beyond = spread(total + np.sign(total), 127)
    assert run_worst_case("int8", zero_point, beyond, 0, 32, 64) != LARGE


@pytest.mark.parametrize(("total", "weight_zero_point"), [(2**22, 0), (1 - 2**22, 255)])
def test_largest_sum_of_small_tiles(total, weight_zero_point):
    assert run_worst_case("uint8", 128, spread(total, 255), weight_zero_point, 12, 32) == SMALL
    beyond = spread(total + np.sign(total), 255)
    assert run_worst_case("uint8", 128, beyond, weight_zero_point, 12, 32) == "dense i16x2"


@pytest.mark.parametrize(
    ("weight", "kernel"), [(227, LARGE), (228, SMALL), (-227, LARGE), (-228, SMALL)]
)
def test_largest_weight(weight, kernel):
    centred = np.full([3, 3, 64], weight)
    assert run_worst_case("uint8", 0, centred, 0 if weight > 0 else 255, 32, 32) == kernel


@pytest.mark.parametrize(
    ("variant", "shape", "outputs", "padding", "threads", "kernel"),
    [
        ("float32", [1, 39, 70, 16], 16, SAME, 1, "winograd 4x4"),
        ("float32", [2, 29, 45, 37], 83, VALID, 3, "winograd 4x4"),
        ("float32", [1, 23, 26, 131], 150, SAME, 2, "winograd 4x4"),
        ("float32", [3, 2, 45, 71], 93, SAME, 4, "winograd 2x2"),
        ("float32-int8-channels", [1, 48, 47, 64], 64, SAME, 2, "winograd 4x4"),
        ("float32", [2, 3, 19, 22, 23], 31, SAME, 2, "winograd 4x4"),
        ("float32", [1, 5, 18, 26, 32], 40, VALID, 1, "winograd 4x4"),
    ],
)
def test_floats(variant, shape, outputs, padding, threads, kernel):
    m, taps = Model(), [3] * (len(shape) - 2)
    p, terms = Operands(m, variant), np.prod(taps) * shape[-1]
    x = p.input(shape)
    stored = [outputs, *taps, shape[-1]] if len(taps) == 2 else [*taps, shape[-1], outputs]
    w = p.filter(stored, 0, terms, constant=True)
    y = convolve(m, x, w, p.bias(outputs, constant=True), m.tensor("float32"), padding, 3)
    weights = p.real_weights() if len(taps) == 2 else np.moveaxis(p.weights, -1, 0)
    ran, got = run(m, threads)
    if p.is_hybrid and ran == "dense i8x4":
        return
    assert ran == kernel
    wanted = [p.finish(sums(values, weights, padding), y, 3) for values in m.feeds[x.index]]
    np.testing.assert_allclose(got, wanted, rtol=0, atol=1e-4)


@pytest.mark.parametrize("variant", ["float32", "quint8"])
def test_takes_wide_padding_and_a_residual(variant):
    def model(keeps_all):
        m = Model()
        p = Operands(m, variant)
        x = p.input([1, 21, 19, 96])
        amounts = m.constant("int32", [[0, 0], [7, 2], [23, 9], [0, 0]])
        padded = m.op("PAD", [x, amounts], m.tensor(p.type, quant=p.quant))
        w, b = p.filter([80, 3, 3, 96], 0, 864, constant=True), p.bias(80, constant=True)
        y = convolve(m, padded, w, b, m.tensor(p.type), VALID)
        other = m.input(p.type, [1, 28, 49, 80])
        m.output(m.op("ADD", [y, other], m.tensor(p.type), options("AddOptions")))
        m.output(*[padded, y] * keeps_all)
        return m

    kernel, fused = run(model(False), threads=2)
    assert kernel.startswith("winograd")
    apart = model(True)
    np.testing.assert_array_equal(fused, results(on_twite(apart.build()), apart.feeds)[::3])
