"""Chains of layers that `cpu` runs depth first."""

import pytest

from support.cases import assert_close
from support.engines import kernels, on_litert, on_twite, results
from support.layers import RELU, RELU6, VALID, Network
from support.levels import SETTINGS, cases, check, in_all_types, in_signed_types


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


def steps_of(n, tolerance=5e-5, **options):
    """Holds every level to the nodes run one by one. Returns the kernels on a single thread."""
    content = n.build()
    unfused = on_twite(content, experimental_preserve_all_tensors=True, **options)
    wanted = results(unfused, n.feeds)
    if n.type == "float32" and not n.weight_type and not options:
        wanted = results(on_litert(content, "plain"), n.feeds)
    for isa, threads in reversed(SETTINGS):
        interpreter = on_twite(content, "cpu", threads, isa=isa, **options)
        assert_close(results(interpreter, n.feeds), wanted, tolerance)
    return kernels(interpreter)


def separable(n, x):
    return n.binary("ADD", n.conv(n.depthwise(x), 32), x, RELU)


def inverted(n, x):
    return n.binary("ADD", x, n.conv(n.depthwise(n.conv(x, 48, clamp=RELU6), 5), 32))


def gated(n, x):
    """The shortcut is read twice, by an epilogue that the microkernel cannot take over."""
    y = n.conv(n.depthwise(n.conv(n.depthwise(x, 3, 1, 2), 8)), 32)
    return n.binary("SUB", n.binary("MUL", n.unary("LOGISTIC", y), x), x)


def own_input(n, x):
    return n.binary("ADD", n.conv(x, 32, (4, 1)), x)


def overlapping(n, x):
    y = n.conv(x, 32, 2)
    return n.binary("ADD", n.conv(n.binary("ADD", n.conv(n.depthwise(y), 32), x), 32), y)


@in_signed_types
@cases("width", 5, 75)
@pytest.mark.parametrize("block", [separable, inverted, gated, own_input, overlapping])
def test_residual_blocks_join_the_chain(variant, width, block):
    n = Network(variant)
    height = (2300 if variant == "float32" else 9200) // width
    block(n, block(n, n.conv(n.start(2, height, width, 3), 32, 2)))
    assert len(steps_of(n)) == 1


def twice_added(n, x):
    return n.binary("ADD", n.conv(separable(n, x), 32), x)


def broadcast(n, x):
    narrow = n.conv(x, 1)
    return n.binary("ADD", n.conv(narrow, 32, 2), narrow)


def after_depthwise(n, x):
    return n.binary("ADD", n.depthwise(n.conv(x, 32)), x)


def shifted(n, x):
    """The first line of the block's result lies wholly over padding."""
    y = n.conv(n.pad(x, (3, 0), (0, 0)), 32)
    return n.binary("ADD", n.conv(y, 32, (4, 1), padding=VALID), x)


def also_a_result(n, x):
    n.output(x, separable(n, x))


@pytest.mark.parametrize("block", [twice_added, broadcast, after_depthwise, shifted, also_a_result])
def test_a_shortcut_that_no_buffer_can_serve_gets_memory(block):
    n = Network("float32")
    block(n, n.conv(n.start(1, 140, 40, 3), 32, 2))
    assert len(steps_of(n)) > 1


@pytest.mark.parametrize(
    "variant, options, tolerance",
    [
        ("float32", {}, 5e-5),
        ("float32", {"allow_fp16": True}, 1e-2),
        ("float32-int8", {}, 5e-3),
        ("qint8", {}, 0),
    ],
)
def test_a_feed_forward_block_is_one_step(variant, options, tolerance):
    n = Network(variant)
    x = n.start(1, 4001 if variant == "qint8" else 1001, 96)
    n.binary("ADD", n.fully_connected(n.unary("GELU", n.fully_connected(x, 600)), 96), x)
    assert steps_of(n, tolerance, **options) == ["dense bands"]


def test_a_matrix_of_few_columns_is_not_folded_across_bands():
    n = Network("float32")
    n.fully_connected(n.fully_connected(n.start(7 * 11 * 2048, 5), 4, clamp=RELU), 3)
    steps_of(n)
