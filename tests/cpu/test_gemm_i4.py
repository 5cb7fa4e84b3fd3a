"""The cpu backend's fully connected layers of floats whose weights stay at four bits."""

import numpy as np
import pytest

from support.builder import Model, Quant, options
from support.cases import assert_close
from support.engines import ISAS, kernels, on_litert, on_twite, results
from support.products import ACTIVATION_LIMITS, in_blocks

I4 = "dense i4"


def by_channel(m, columns, depth, type="int4", values=None):
    """A tensor of weights, and the real numbers that it stands for."""
    values = m.values(type, [columns, depth]) if values is None else values
    scales = np.float32(m.rng.uniform(0.1, 0.3, columns) / np.sqrt(depth))
    return m.constant(type, values, Quant(scales)), values * np.float64(scales)[:, None]


def by_block(m, columns, depth, size, type="int4", scale_type="float16", reach=None, values=None):
    """The same, with zero points within `reach` of zero if that is given."""
    values = m.values(type, [columns, depth]) if values is None else values
    scales = m.rng.uniform(0.1, 0.3, [columns, depth // size]) / np.sqrt(depth)
    scales = scales.astype(scale_type)
    zero_points = m.rng.integers(-(reach or 0), reach or 0, scales.shape, endpoint=True)
    w = in_blocks(m, m.constant(type, values), size, scales, None if reach is None else zero_points)
    return w, (values - zero_points.repeat(size, 1)) * np.float64(scales).repeat(size, 1)


def lossless_input(m, rows, depth):
    """Each row has its own range, and lies on the 256 steps that cover it."""

    def values():
        codes = m.rng.integers(0, 256, [rows, depth])
        codes[:, :2] = 0, 255
        steps = m.rng.uniform(0.005, 0.02, [rows, 1])
        return (m.rng.permuted(codes, axis=1) - m.rng.integers(0, 256, [rows, 1])) * steps

    return m.input("float32", [rows, depth], values=values)


def connect(m, x, w, bias=None, activation=0):
    option = options(
        "FullyConnectedOptions", fusedActivationFunction=activation, asymmetricQuantizeInputs=True
    )
    bias = None if bias is None else m.constant("float32", bias)
    result = m.tensor("float32", [x.shape[0], w.shape[0]])
    return m.op("FULLY_CONNECTED", [x, w, bias], result, option)


def assert_gives(m, expected, wanted_kernels=(I4,), tolerance=1e-5):
    """At every level, and with the same bytes on any number of threads."""
    content = m.build()
    wanted = [np.float32(y) for inputs in zip(*m.feeds.values()) for y in expected(*inputs)]
    for isa in ISAS:
        interpreter = on_twite(content, isa=isa)
        got = results(interpreter, m.feeds)
        assert kernels(interpreter) == list(wanted_kernels)
        assert_close(got, wanted, tolerance)
        assert_close(results(on_twite(content, threads=3, isa=isa), m.feeds), got, 0)


def assert_layer_is_exact(m, rows, w, real):
    bias = m.choice(None, m.values("float32", [len(real)]))
    activation = m.choice(0, 0, 1, 2, 3)
    connect(m, lossless_input(m, rows, real.shape[1]), w, bias, activation)
    added = 0 if bias is None else bias
    assert_gives(m, lambda x: [np.clip(x @ real.T + added, *ACTIVATION_LIMITS[activation])])


@pytest.mark.parametrize("type", ["int4", "int2"])
@pytest.mark.parametrize("rows", [*range(1, 9), 29])
def test_scales_by_channel(type, rows):
    m = Model(rows)
    columns, depth = m.choice(64, 125, 187), m.choice(256, 280, 283, 318)
    assert_layer_is_exact(m, rows, *by_channel(m, columns, depth, type))


@pytest.mark.parametrize("reach", [None, 0, 8])
@pytest.mark.parametrize("scale_type", ["float16", "float32"])
@pytest.mark.parametrize("rows", [*range(1, 8), 29])
def test_scales_by_block(rows, scale_type, reach):
    m = Model([rows, len(str(reach)), reach or 0, np.dtype(scale_type).itemsize])
    size, type = m.choice(32, 32, 64, 96, 256), m.choice("int4", "int4", "int2")
    columns, depth = m.integer(1, 150), size * m.integer(1, 5)
    assert_layer_is_exact(m, rows, *by_block(m, columns, depth, size, type, scale_type, reach))


@pytest.mark.parametrize("rows, columns, depth", [(1, 1500, 1024), (200, 64, 4096), (50, 700, 256)])
def test_sizes_that_are_shared_out(rows, columns, depth):
    m = Model()
    assert_layer_is_exact(m, rows, *by_block(m, columns, depth, 128))


@pytest.mark.parametrize("is_transposed", [False, True])
@pytest.mark.parametrize("columns, depth", [(128, 64), (123, 251)])
def test_constant_batch_matmul(is_transposed, columns, depth):
    m = Model()
    values = m.values("int4", [depth, columns])
    w = m.constant("int4", values.T if is_transposed else values, Quant(1 / 64))
    option = options("BatchMatMulOptions", adjY=is_transposed)
    m.op("BATCH_MATMUL", [lossless_input(m, 7, depth), w], m.tensor("float32"), option)
    assert_gives(m, lambda x: [np.float64(x) @ values / 64])


@pytest.mark.parametrize("weight", [-8, 7])
def test_extremes_do_not_saturate(weight):
    m = Model()
    w, real = by_channel(m, 64, 4096, values=np.full([64, 4096], weight))
    values = np.float32([[1], [-1]]).repeat(4096, 1)
    connect(m, m.input("float32", values.shape, values=values), w)
    assert_gives(m, lambda x: [x @ real.T])


def test_zeros_give_zeros():
    m = Model()
    w, _ = by_block(m, 70, 256, 32, reach=3)
    connect(m, m.input("float32", [2, 256], values=np.zeros([2, 256])), w)
    assert_gives(m, lambda x: [np.zeros([2, 70])], tolerance=0)


@pytest.mark.parametrize("rows, columns", [(1, 4500), (150, 200)])
def test_takes_the_nodes_after_it(rows, columns):
    m = Model()
    w, real = by_block(m, columns, 64, 32)
    gains = m.values("float32", [columns])
    y = connect(m, lossless_input(m, rows, 64), w)
    y = m.op("MUL", [y, m.constant("float32", gains)], m.tensor("float32"), options("MulOptions"))
    residual = m.input("float32", [rows, columns])
    m.op("ADD", [y, residual], m.tensor("float32"), options("AddOptions"))
    assert_gives(m, lambda x, residual: [x @ real.T * gains + residual])


def test_one_buffer_with_several_quantizations():
    m = Model()
    values, x = m.values("int4", [64, 128]), lossless_input(m, 3, 128)
    layers = [by_channel(m, 64, 128, values=values) for _ in range(2)]
    layers += [by_block(m, 64, 128, 32, reach=reach, values=values) for reach in (None, 4, 4)]
    for w, _ in layers:
        w.record.buffer = layers[0][0].record.buffer
        m.output(connect(m, x, w))
    assert_gives(m, lambda x: [x @ real.T for _, real in layers], [I4] * len(layers))


@pytest.mark.parametrize("size", [None, 32, 256])
def test_is_as_accurate_as_xnnpack(size):
    m = Model()
    w, real = by_block(m, 128, 1024, size) if size else by_channel(m, 128, 1024)
    x = m.input("float32", [16, 1024])
    connect(m, x, w, np.zeros(128))
    content, exact = m.build(), m.feeds[x.index] @ real.T

    def error(interpreter):
        return np.sqrt(np.mean((results(interpreter, m.feeds) - exact) ** 2))

    theirs = error(on_litert(content, "xnnpack"))
    assert theirs < 0.02
    for isa in ISAS:
        assert error(on_twite(content, isa=isa)) < 1.03 * theirs
