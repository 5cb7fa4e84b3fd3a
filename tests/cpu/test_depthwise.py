"""Depthwise layers on `cpu`, alone and in bands with their neighbours."""

import pytest

from support.cases import assert_close
from support.engines import kernels, on_twite, results
from support.layers import RELU6, VALID, Network
from support.levels import (
    SETTINGS,
    cases,
    check,
    check_with_epilogue,
    in_all_types,
    in_signed_types,
)


@in_all_types
@cases("parts", "expand", "project", "both")
@cases(
    "shape, first, size, stride, dilation",
    ((1, 61, 50, 16), 1, 3, 1, 1),
    ((3, 70, 31, 3), (3, 2), 3, 2, 1),
    ((1, 400, 7, 9), 1, 5, 2, 1),  # many lines to a band
    ((1, 130, 30, 8), 2, 3, 1, 2),
)
def test_bands(variant, parts, shape, first, size, stride, dilation):
    """Fusion depends on the threads, so it is only certain on one."""
    n, wide = Network(variant), 130 if stride == 1 else 210
    if parts == "project":
        x = n.start(*shape[:3], wide)
    else:
        x = n.conv(n.start(*shape), wide, first, clamp=RELU6)
    y = n.depthwise(x, size, stride, dilation, clamp=RELU6)
    if parts != "expand":
        n.conv(y, 21)
    content = n.build()
    wanted = results(on_twite(content, experimental_preserve_all_tensors=True), n.feeds)
    for isa, threads in SETTINGS:
        interpreter = on_twite(content, "cpu", threads, isa=isa)
        assert_close(results(interpreter, n.feeds), wanted, 5e-5)
        assert threads > 1 or len(kernels(interpreter)) == 1


@in_all_types
@cases(
    "shape, size, stride, dilation, multiplier",
    ((1, 33, 33, 40), 3, 1, 18, 1),  # most taps meet padding
    ((2, 5, 70, 19), (2, 5), 1, (4, 21), 1),
    ((1, 56, 57, 40), 3, 1, 1, 1),
    ((3, 33, 40, 19), 3, 2, 1, 1),
    ((1, 30, 30, 100), 5, 2, 1, 1),
    ((2, 9, 14, 68), 3, 1, 1, 1),  # These three are wide, with a rest, with none, and overlapping.
    ((1, 13, 7, 128), 3, 2, 1, 1),
    ((1, 7, 21, 60), 5, 1, 1, 3),
    ((2, 6, 14, 333), 3, 1, 1, 1),  # Floats go in slices.
    ((1, 28, 28, 33), 7, 1, 1, 1),
    ((1, 33, 33, 48), 3, 1, 4, 1),
    ((2, 20, 45, 6), 3, 1, 12, 3),
    ((1, 40, 40, 16), 4, 3, 2, 2),
    ((1, 1, 6000, 8), (1, 9), 1, 1, 1),
    ((1, 700, 1, 24), (31, 1), 1, 1, 1),
)
def test_depthwise(variant, shape, size, stride, dilation, multiplier):
    n = Network(variant)
    y = n.depthwise(n.start(*shape), size, stride, dilation, multiplier=multiplier)
    check(n, "depthwise")
    check_with_epilogue(n, y, "depthwise")


CHAINS = {
    "separable": lambda n, x: n.conv(n.depthwise(n.conv(n.depthwise(x), 48), 3, 2), 16),
    "windows": lambda n, x: n.conv(n.conv(n.conv(x, 40, 2), 40, (4, 1), padding=VALID), 8, 3, 2),
    "dilated": lambda n, x: n.depthwise(n.conv(n.depthwise(x, 5), 32, 2, 1, 3), 3, 1, 2),
    "padded": lambda n, x: n.conv(n.pad(n.conv(x, 36), (7, 9), (1, 0)), 4, 2, padding=VALID),
}


@in_signed_types
@pytest.mark.parametrize("chain", CHAINS)
def test_any_chain_of_large_tensors_is_one_step(variant, chain):
    n = Network(variant)
    CHAINS[chain](n, n.start(2, 131 if variant == "float32" else 523, 18, 32))
    content = n.build()
    wanted = results(on_twite(content, experimental_preserve_all_tensors=True), n.feeds)
    interpreter = on_twite(content)
    interpreter.allocate_tensors()
    assert len(kernels(interpreter)) == 1
    if variant == "float32":
        wanted = None
    check(n, "", wanted=wanted)
