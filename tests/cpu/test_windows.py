"""Unusual windows of `cpu`'s convolutions: folded padding, huge steps and signals."""

from support.engines import on_litert, results
from support.layers import Network
from support.levels import cases, check, in_all_types, in_signed_types, on_ref
from support.products import SAME, VALID


@cases("amounts", ((1, 1), (1, 1)), ((0, 2), (3, 0)), ((9, 8), (7, 11)))
@cases("padding", SAME, VALID)
@cases(
    "variant, word, size, stride",
    ("float32", "winograd", 3, 1),
    ("float32", "dense", 3, 2),
    ("float32", "dense", 1, 1),
    ("qint8", "dense", 2, 1),
    ("qint8", "", 3, 1),  # Winograd at some levels
    ("quint8", "dense", 1, 3),
    ("float32", "depthwise", 3, 2),
    ("qint8", "depthwise", 5, 1),
)
def test_a_pad_is_folded_in(variant, word, size, stride, padding, amounts):
    n = Network(variant)
    x = n.pad(n.start(2, 13, 17, 32), *amounts)
    if word == "depthwise":
        n.depthwise(x, size, stride, padding=padding)
    else:
        n.conv(x, 32, size, stride, padding=padding)
    check(n, word, steps=1)


@in_signed_types
@cases("depthwise", False, True)
@cases(
    "size, stride, dilation",
    (1, 1000, 1),
    (3, 30000, 1),
    (2, (1, 2**31 - 1), 1),
    (1, 2**31 - 1, 2**31 - 1),
    (3, 1, 100),
    (3, 1, (1, 3000)),
    (2, 7, (2**29, 1)),
    (3, 1, 2**29),
    (3, 2**30, 2**29),
)
def test_huge_strides_and_dilations(variant, depthwise, size, stride, dilation):
    n = Network(variant)
    x = n.start(2, 9, 11, 20)
    n.depthwise(x, size, stride, dilation) if depthwise else n.conv(x, 7, size, stride, dilation)
    check(n, "", wanted=on_ref(n))


def test_windows_so_far_apart_that_blocks_must_shrink():
    n, near = Network("float32"), Network("float32")
    for each, stride in ((n, 3000), (near, 4)):
        x = each.pad(each.start(1, 4, 4, 16), (0, 2 * stride - 2), (0, 2 * stride - 2))
        each.conv(x, 8, 2, stride, padding=VALID)
    check(n, "dense", wanted=results(on_litert(near.build()), near.feeds), steps=1)


@in_signed_types
@cases("size, stride, dilation", (3, 1, 1), (3, 1, 4), (5, 2, 1), (10, 3, 2))
def test_signals_along_the_height(variant, size, stride, dilation):
    window = (size, 1), (stride, 1), (dilation, 1)
    n = Network(variant)
    n.depthwise(n.start(2, 45, 1, 37), *window)
    check(n, "depthwise")
    n = Network(variant)
    n.conv(n.start(2, 45, 1, 5), 19, *window)
    check(n, "dense")


@in_all_types
@cases(
    "shape, size, stride, dilation",
    ((2, 40, 50, 5), 3, 1, 16),
    ((1, 9, 3000, 6), (2, 3), (1, 2), (4, 1400)),  # The blocks are parts of a line.
    ((1, 30, 8, 32), 3, 2, (11, 9)),
)
def test_each_tap_of_a_wide_dilation_has_its_own_copy(variant, shape, size, stride, dilation):
    n = Network(variant)
    n.conv(n.start(*shape), 33, size, stride, dilation)
    check(n, "dense")
