"""Depthwise layers on `cpu`."""

from support.layers import Network
from support.levels import cases, check, check_with_epilogue, in_all_types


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
