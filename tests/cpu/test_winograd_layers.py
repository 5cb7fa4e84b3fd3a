"""Layers that take Winograd's algorithm, held to LiteRT and to the same bytes at every level."""

import pytest

from support.builder import integer_range
from support.engines import kernels, on_twite
from support.layers import RELU6, Network
from support.levels import cases, check, check_with_epilogue
from support.products import SAME, VALID

WINOGRAD_SHAPES = [
    ((1, 32, 32, 32), 32),
    ((2, 19, 21, 33), 70),  # odd edges and channels, and blocks that span images
    ((1, 2, 75, 48), 40),  # too low for large tiles
    ((40, 2, 2, 64), 64),
    ((1, 61, 3, 50), 130),
    ((1, 8, 8, 160), 200),  # few tiles, so that threads share out the columns
]


@pytest.mark.parametrize(("shape", "outputs"), WINOGRAD_SHAPES, ids=str)
def test_winograd(shape, outputs):
    n = Network("float32")
    n.conv(n.start(*shape), outputs, 3, clamp=RELU6)
    check(n, "winograd")


@pytest.mark.parametrize(("shape", "outputs"), WINOGRAD_SHAPES, ids=str)
def test_winograd_with_an_epilogue(shape, outputs):
    n = Network("float32")
    check_with_epilogue(n, n.conv(n.start(*shape), outputs, 3), "winograd")


@cases("variant", "qint8", "quint8")
@cases("extreme", False, True)
@pytest.mark.parametrize(("shape", "outputs"), WINOGRAD_SHAPES, ids=str)
def test_integer_winograd_is_exact(variant, extreme, shape, outputs):
    """Only some levels choose it, and `check` holds all levels to the same bytes."""
    n = Network(variant)
    limits = integer_range(variant)
    x = n.input(variant, shape, values=n.rng.choice(limits, shape) if extreme else None)
    y = n.conv(x, outputs, 3)
    check(n, "")
    check_with_epilogue(n, y, "")


def test_the_winograd_shapes_reach_both_tile_sizes():
    names = set()
    for shape, outputs in WINOGRAD_SHAPES:
        n = Network("float32")
        n.conv(n.start(*shape), outputs, 3)
        interpreter = on_twite(n.build())
        interpreter.allocate_tensors()
        names |= {name for name in kernels(interpreter) if "winograd" in name}
    assert len(names) >= 2


@cases(
    "shape, size, stride, dilation, padding",
    ((1, 5, 14, 13, 32), (3, 3, 3), 1, 1, SAME),
    ((2, 6, 11, 18, 21), (2, 3, 3), (2, 1, 1), 1, SAME),
    ((1, 7, 4, 40, 40), (3, 3, 3), 1, (2, 1, 1), VALID),
    ((1, 3, 16, 16, 48), (1, 3, 3), 1, 1, VALID),
)
def test_winograd_in_three_dimensions(shape, size, stride, dilation, padding):
    n = Network("float32")
    y = n.conv(n.start(*shape), 35, size, stride, dilation, padding=padding)
    check_with_epilogue(n, y, "winograd")


@cases("variant", "float32-float16", "float32-int8")
def test_winograd_with_weights_that_are_not_floats(variant):
    n = Network(variant)
    x = n.start(1, 18, 18, 40)
    stored = n.filter(x, [36, 3, 3, 40], 0, 360)
    n.conv(x, 36, 3, w=n.layer("DEQUANTIZE", [stored], stored.shape, like=x))
    check(n, "winograd")
