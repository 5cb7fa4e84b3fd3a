"""Pointwise float layers whose weights are mostly zeros, which `cpu` skips."""

import pytest

from support.engines import kernels, on_twite
from support.layers import RELU6, Network
from support.levels import cases, check, check_with_epilogue


def pruned(n, x, outputs, density, **options):
    shape = [outputs, 1, 1, x.shape[-1]]
    values = n.rng.normal(0, (density * shape[-1]) ** -0.5, shape) * (n.rng.random(shape) < density)
    values[outputs // 2] = 0
    return n.conv(x, outputs, w=n.constant("float32", values), **options)


@cases("shape, outputs", ((1, 4, 4, 96), 200), ((2, 19, 23, 101), 93), ((1, 7, 7, 1700), 64))
def test_layers(shape, outputs):
    n = Network("float32")
    y = pruned(n, n.start(*shape), outputs, 0.1, clamp=RELU6)
    check(n, "sparse")
    check_with_epilogue(n, y, "sparse")


def test_a_residual_block_in_bands():
    n = Network("float32")
    x = n.start(1, 100, 12, 64)
    n.binary("ADD", pruned(n, n.depthwise(pruned(n, x, 192, 0.05)), 64, 0.05), x)
    check(n, "bands")


@pytest.mark.parametrize("density, side", [(0.8, 16), (0.1, 1)])
def test_too_few_zeros_or_rows_keep_the_dense_kernel(density, side):
    n = Network("float32")
    pruned(n, n.start(1, side, side, 128), 128, density)
    interpreter = on_twite(n.build())
    interpreter.allocate_tensors()
    assert kernels(interpreter) == ["dense f32"]
