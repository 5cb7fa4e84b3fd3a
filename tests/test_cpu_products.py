"""The algorithms, blocks and threads of `cpu`'s products, which small generated models miss."""

from itertools import cycle

import numpy as np
import pytest

from support.builder import Quant, integer_range, options
from support.cases import assert_close
from support.engines import ISAS, kernels, on_litert, on_twite, results
from support.layers import RELU, RELU6, Network
from support.products import SAME, VALID

SETTINGS = [(ISAS[-1], 1), (ISAS[-1], 8), *zip(ISAS[:-1], cycle([2, 3, 5]))]
in_all_types = pytest.mark.parametrize("variant", ["float32", "qint8", "quint8", "qint16-int8"])
in_bytes_and_floats = pytest.mark.parametrize("variant", ["float32", "qint8", "quint8"])
in_signed_types = pytest.mark.parametrize("variant", ["float32", "qint8"])


def cases(names, *rows):
    return pytest.mark.parametrize(names, rows, ids=lambda value: str(value).replace(" ", ""))


def check(n, word, *, wanted=None, steps=None):
    """Holds all levels to LiteRT. `word` is in a kernel's name, and `steps` counts the kernels."""
    content = n.build()
    wanted = wanted or results(on_litert(content, "plain"), n.feeds)
    first = None
    for isa, threads in SETTINGS:
        interpreter = on_twite(content, "cpu", threads, isa=isa)
        interpreter.allocate_tensors()
        ran = kernels(interpreter)
        assert any(word in name for name in ran), (isa, ran)
        assert steps in (None, len(ran)), (isa, ran)
        got = results(interpreter, n.feeds)
        assert_close(got, wanted, 5e-5, steps=1)
        first = first or got
        if n.type != "float32":
            assert_close(got, first)


def on_ref(n):
    """For what LiteRT lacks. The operator tests hold `ref` to NumPy there."""
    return results(on_twite(n.build(), "ref"), n.feeds)


def epilogue(n, y):
    """With an operand of each spread, after a residual."""
    y = n.binary("ADD", y, n.start(*y.shape))
    y = n.binary("MUL", n.silu(y), n.operand(y, y.shape[-1:]))
    y = n.binary("SUB", n.start(*y.shape[:-1], 1), y)
    return n.binary("MUL", y, n.operand(y, []), RELU6)


def check_with_epilogue(n, y, word):
    """Differences of one step would add up, so integers are held to the nodes run one by one."""
    if y.type == "qint16":  # whose functions of one element have no kernels
        return
    n.record.outputs = []
    epilogue(n, y)
    unfused = on_twite(n.build(), experimental_preserve_all_tensors=True)
    check(n, word, wanted=results(unfused, n.feeds) if y.quant else None, steps=1)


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


DENSE_SHAPES = [
    ((1, 75, 67, 3), 24, 3, 2),  # blocks of whole lines
    ((2, 40, 37, 17), 70, 1, 1),  # all pixels as one line
    ((3, 23, 22, 19), 21, 1, 2),
    ((1, 3, 5000, 5), 9, (2, 5), 1),  # lines that are cut into blocks
    ((1, 3000, 1, 6), 20, (5, 1), 1),
    ((1, 1, 2500, 12), 12, (1, 3), 2),
    ((1, 15, 15, 300), 730, 1, 1),  # weights that stream, past several blocks
    ((1, 9, 9, 130), 200, 3, 2),  # and past one, which threads share out by columns
    ((1, 2, 3, 90), 333, 2, 1),
]


@in_all_types
@pytest.mark.parametrize(("shape", "outputs", "size", "stride"), DENSE_SHAPES, ids=str)
def test_dense_blocks_and_chunks(variant, shape, outputs, size, stride):
    n = Network(variant)
    n.conv(n.start(*shape), outputs, size, stride, padding=n.choice(SAME, VALID), clamp=RELU)
    check(n, "dense")


@in_signed_types
@pytest.mark.parametrize(("shape", "outputs", "size", "stride"), DENSE_SHAPES, ids=str)
def test_dense_with_an_epilogue(variant, shape, outputs, size, stride):
    n = Network(variant, 1)
    check_with_epilogue(n, n.conv(n.start(*shape), outputs, size, stride), "dense")


@in_all_types
@cases(
    "rows, inputs, outputs",
    (1, 1030, 1001),
    (3, 515, 130),  # weights that stay bytes where there are no quads, of odd depth
    (13, 2050, 65),
    (201, 130, 130),
    (5000, 7, 3),
    (2, 40000, 2),
    (2, 1, 9000),
)
def test_fully_connected(variant, rows, inputs, outputs):
    n = Network(variant)
    n.fully_connected(n.start(rows, inputs), outputs)
    check(n, "dense")


@cases("inputs", 256, 333)
def test_four_bit_weights(inputs):
    n = Network("qint8-int4")
    n.conv(n.start(1, 5, 5, inputs), 150, 2)
    check(n, "dense")


@in_bytes_and_floats
def test_sums_of_extreme_values(variant):
    """Pairs of products of bytes do not fit 16 bits."""
    n = Network(variant)
    low, high = (0, 255) if variant == "quint8" else (-128, 127)
    extremes = np.repeat([[low], [high]], 600, 1)
    if variant == "float32":
        x, w = n.input(variant, [2, 600], values=extremes), n.constant(variant, extremes)
    else:
        x = n.input(variant, [2, 600], Quant(1 / 255, low), values=extremes)
        weights = np.maximum(extremes, -127)
        w = n.constant(variant[1:], weights, Quant(1 / 50000, 255 * (variant == "quint8")))
    n.fully_connected(x, 2, w=w)
    check(n, "dense")


@cases("inputs", 256, 258, 1501)
def test_one_row_of_extreme_values(inputs):
    """On AVX2 such sums are 256 times too large for a while."""
    n = Network("qint8")
    x = n.input("qint8", [1, inputs], Quant(1 / 255, 127), values=np.full(inputs, -128))
    weights = np.repeat(np.linspace(-127, 127, 64).round()[:, None], inputs, 1)
    n.fully_connected(x, 64, w=n.constant("int8", weights, Quant(1 / 64 / inputs)))
    check(n, "dense")


@cases(
    "shape, outputs, size",
    ((1, 1, 29, 510), 2, 1),  # the longest sum that is not cut
    ((1, 1, 29, 511), 70, 1),
    ((1, 1, 2, 5001), 1, 1),
    ((2, 9, 9, 41), 19, 7),  # several runs to a piece
    ((1, 6, 6, 301), 33, 3),  # several pieces to a run
)
def test_sums_of_16_bit_activations_may_pass_32_bits(shape, outputs, size):
    n = Network("qint16-int8")
    terms = size * size * shape[-1]
    values = n.rng.choice([-32768, -32768, -32768, 32767], shape)
    values[:, :, 0] = -32768
    weights = n.rng.choice([-127, -127, -127, 90], (outputs, size, size, shape[-1]))
    weights[0] = -127
    x = n.input("qint16", shape, Quant(2.0**-15), values=values)
    w = n.constant("int8", weights, Quant(1 / 127 / terms))
    option = options("Conv2DOptions", padding=SAME, strideW=1, strideH=1)
    bias = n.constant(
        "int64", n.rng.integers(-(2**24), 2**24, outputs), Quant(w.quant.scale / 2**15)
    )
    n.op("CONV_2D", [x, w, bias], n.tensor("qint16", quant=Quant(2.0**-14)), option)
    check(n, "dense")


@cases("variant", "qint8", "qint16-int8")
@cases("op", "conv", "depthwise", "matmul")
def test_results_far_beyond_the_output_range_saturate(variant, op):
    n = Network(variant)
    x = n.start(2, 6, 40, 40)
    if op == "matmul":
        y = n.matmul(x, n.start(2, 6, 40, 40))
    else:
        y = n.conv(x, 20) if op == "conv" else n.depthwise(x)
    y.record.quantization.scale *= np.float32(1e-7 if y.type == "qint16" else 1e-8)
    check(n, "", wanted=on_ref(n))


@in_all_types
@cases(
    "shape, outputs, size, groups",
    ((1, 40, 37, 64), 1, 3, 1),
    ((2, 30, 30, 203), 1, 1, 1),
    ((1, 9, 300, 150), 2, (3, 2), 2),
)
def test_single_columns(variant, shape, outputs, size, groups):
    n = Network(variant)
    y = n.conv(n.start(*shape), outputs, size, groups=groups)
    check(n, "dense")
    check_with_epilogue(n, y, "dense")


NARROW_LAYERS = {
    "pointwise": ((2, 30, 48, 3), lambda n, x: n.conv(x, 2)),
    "padded": ((1, 40, 60, 3), lambda n, x: n.conv(x, 3, 3)),
    "strided": ((1, 40, 95, 1), lambda n, x: n.conv(x, 4, (3, 5), 2)),
    "dilated": ((1, 20, 36, 2), lambda n, x: n.conv(x, 1, 3, 1, 2)),
    "grouped": ((1, 20, 24, 6), lambda n, x: n.conv(x, 4, 3, groups=2)),
    "depthwise": ((1, 20, 64, 3), lambda n, x: n.depthwise(x, 5)),
    "transposed": ((2, 15, 17, 12), lambda n, x: n.transposed(x, 3, 4, 2)),
    "rows": ((480, 4), lambda n, x: n.fully_connected(x, 2)),
}


@in_all_types
@pytest.mark.parametrize("layer", NARROW_LAYERS)
def test_layers_so_narrow_that_neighbouring_pixels_share_a_vector(variant, layer):
    n, (shape, add) = Network(variant), NARROW_LAYERS[layer]
    y = add(n, n.start(*shape))
    check(n, "dense", wanted=results(on_litert(n.build()), n.feeds))
    check_with_epilogue(n, y, "dense")


def test_a_row_that_is_not_finite_leaves_the_other_rows_alone():
    n = Network("float32")
    rows = n.values("float32", (480, 4))
    rows[5, 1], rows[100, 0] = np.nan, np.inf
    n.fully_connected(n.input("float32", rows.shape, values=rows), 2)
    check(n, "dense", wanted=on_ref(n))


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


@in_signed_types
@cases(
    "shape, outputs, groups, size, stride",
    ((1, 30, 31, 64), 128, 4, 3, 1),
    ((2, 25, 25, 21), 15, 3, 3, 2),
    ((1, 3, 3, 400), 300, 2, 1, 1),
    ((1, 40, 40, 96), 48, 48, 1, 1),
)
def test_groups(variant, shape, outputs, groups, size, stride):
    n = Network(variant)
    y = n.conv(n.start(*shape), outputs, size, stride, groups=groups)
    check(n, "dense")
    check_with_epilogue(n, y, "dense")


@in_signed_types
@cases(
    "shape, outputs, size, stride, padding",
    ((1, 30, 33, 20), 24, 2, 2, SAME),
    ((2, 21, 19, 17), 70, 4, 2, SAME),
    ((1, 16, 16, 33), 9, 3, 2, VALID),
    ((1, 12, 13, 16), 16, 2, 3, SAME),  # phases without a tap
    ((1, 2, 2600, 6), 5, (1, 5), (1, 3), SAME),
    ((1, 3, 3, 200), 260, 5, 2, SAME),
    ((1, 20, 20, 24), 24, 3, 1, SAME),
    ((2, 20, 20, 24), 40, 1, 1, SAME),
    ((1, 4, 4, 21), 21, 16, 8, VALID),
)
def test_transposed(variant, shape, outputs, size, stride, padding):
    n = Network(variant)
    y = n.transposed(n.start(*shape), outputs, size, stride, padding=padding)
    check(n, "dense")
    check_with_epilogue(n, y, "dense")


@cases("size, stride", (2, 2), (3, 2), ((1, 4, 3), (2, 1, 3)))
def test_three_dimensions(size, stride):
    n = Network("float32")
    x = n.start(2, 5, 12, 11, 18)
    n.output(
        n.transposed(x, 20, size, stride),
        n.conv(n.pad(x, (2, 1), (0, 3), (1, 0)), 40, size, stride),
    )
    check(n, "dense", steps=2)


@in_all_types
@cases(
    "shape, size, stride, dilation, multiplier",
    ((1, 33, 33, 40), 3, 1, 18, 1),  # most taps meet padding
    ((2, 5, 70, 19), (2, 5), 1, (4, 21), 1),
    ((1, 56, 57, 40), 3, 1, 1, 1),
    ((3, 33, 40, 19), 3, 2, 1, 1),
    ((1, 30, 30, 100), 5, 2, 1, 1),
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
def test_nodes_that_share_weights_in_different_layouts(variant):
    n = Network(variant)
    large, small = n.start(1, 20, 20, 32), n.start(1, 2, 2, 32)
    w = n.filter(large, [32, 3, 3, 32], 0, 288)
    n.output(n.conv(large, 32, 3, w=w), n.conv(small, 32, 3, w=w), n.conv(large, 32, 3, 2, w=w))
    n.output(n.conv(n.start(1, 6, 6, 64), 32, 3, groups=2, w=w))
    n.output(*(n.transposed(small, 32, 3, stride, w=w) for stride in (1, 2, 3)))
    check(n, "dense")


@in_all_types
def test_tensors_that_share_a_buffer_but_not_its_shape_or_quantization(variant):
    n = Network(variant)
    stored = n.filter(n.start(1), [24, 36], None, 36)

    def alias(shape, factor):
        quant = stored.quant
        if quant:
            quant = Quant(quant.scale * factor, quant.zero_point + (variant == "quint8") * factor)
        tensor = n.tensor(stored.type, shape, quant)
        tensor.record.buffer = stored.record.buffer
        return tensor

    for factor in (1, 2):
        n.output(n.fully_connected(n.start(3, 36), 24, w=alias([24, 36], factor)))
        n.output(n.fully_connected(n.start(3, 24), 36, w=alias([36, 24], factor)))
        n.output(n.conv(n.start(1, 5, 5, 4), 24, 3, w=alias([24, 3, 3, 4], factor)))
        for size in ([3, 3], [1, 9], [9, 1]):
            n.output(n.depthwise(n.start(1, 9, 9, 96), size, w=alias([1, *size, 96], factor)))
    check(n, "depthwise")


@in_signed_types
@cases("constant", False, True)
@cases(
    "left, right, adj_x, adj_y",
    ((4, 70, 33), (4, 33, 90), False, False),
    ((2, 3, 50, 64), (3, 130, 64), False, True),
    ((300, 65), (65, 40), False, False),  # threads share out the rows
    ((1, 7, 301), (1, 301, 520), False, False),  # and the columns
    ((2, 1, 45, 100), (1, 3, 45, 37), True, False),
    ((60, 130), (200, 60), True, True),
    ((200, 1, 9), (200, 9, 1), False, False),
)
def test_batch_matmul(variant, constant, left, right, adj_x, adj_y):
    n = Network(variant)
    a, depth = n.start(*left), left[-2 if adj_x else -1]
    b = n.operand(a, right) if constant else n.start(*right)
    y = n.matmul(a, b, adj_x=adj_x, adj_y=adj_y, span=25 * depth**0.5)
    if adj_x and y.quant:
        check(n, "")
        return
    word = "dense" if constant and not adj_x and np.prod(right[:-2]) == 1 else "matmul"
    check(n, word)
    check_with_epilogue(n, y, word)


class Dequantized(Network):
    """The same network for the same seed, but with its weights as floats."""

    def constant(self, type, values, quant=None):
        if not quant:
            return super().constant(type, values)
        scales = np.expand_dims(np.float32(quant.scale), tuple(range(1, values.ndim - quant.axis)))
        return super().constant("float32", values * scales)


def activations(kind, shape):
    rng = np.random.default_rng(0)
    x = rng.normal(0, 1, shape)
    if kind == "positive":
        return np.maximum(x, 0)
    if kind == "offset":
        return x - 5
    if kind == "uneven":  # each row or image has its own size, and one is all zeros
        sizes = np.append(0, 10 ** rng.uniform(-2, 2, shape[0] - 1))
        return x * np.expand_dims(sizes, tuple(range(1, len(shape))))
    return x


DYNAMIC_LAYERS = {
    "few rows": ((4, 1030), lambda n, x: n.fully_connected(x, 300)),
    "many rows": ((700, 65), lambda n, x: n.fully_connected(x, 70)),
    "pointwise": ((3, 20, 20, 64), lambda n, x: n.conv(x, 40)),
    "padded": ((3, 21, 23, 19), lambda n, x: n.conv(x, 70, 3, 2)),
    "one column": ((3, 20, 20, 64), lambda n, x: n.conv(x, 1, 3)),
    "short sums": ((3, 20, 20, 3), lambda n, x: n.conv(x, 16, 3)),
    "transposed": ((3, 10, 10, 40), lambda n, x: n.transposed(x, 24, 3, 2)),
    "depthwise": ((3, 20, 20, 24), lambda n, x: n.depthwise(x, 7)),
}


@cases("kind", "normal", "positive", "offset", "uneven")
@pytest.mark.parametrize("layer", DYNAMIC_LAYERS)
def test_dynamic_range_is_no_less_accurate_than_xnnpack(layer, kind):
    shape, add = DYNAMIC_LAYERS[layer]
    n, exact = Network("float32-int8"), Dequantized("float32-int8")
    for each in (n, exact):
        add(each, each.input("float32", shape, values=activations(kind, shape)))
    content, wanted = n.build(), results(on_litert(exact.build(), "plain"), n.feeds)[0]

    def error(interpreter):
        """Each row or image counts alike, whatever its size."""
        got, axes = results(interpreter, n.feeds)[0], tuple(range(1, wanted.ndim))
        return np.sqrt(np.mean(((got - wanted) ** 2).sum(axes) / (wanted**2).sum(axes)))

    allowed = 1.1 * error(on_litert(content, "xnnpack")) + 1e-6
    for isa, threads in SETTINGS:
        assert error(on_twite(content, "cpu", threads, isa=isa)) <= allowed, isa


@pytest.mark.parametrize("layer", DYNAMIC_LAYERS)
def test_dynamic_range_with_an_epilogue(layer):
    shape, add = DYNAMIC_LAYERS[layer]
    n = Network("float32-int8")
    epilogue(n, add(n, n.start(*shape)))
    unfused = on_twite(n.build(), experimental_preserve_all_tensors=True)
    check(n, "", wanted=results(unfused, n.feeds), steps=1)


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


@in_bytes_and_floats
@cases("shape, outputs", ((1, 40), 9), ((3, 50, 33), 150))
def test_fully_connected_with_computed_weights(variant, shape, outputs):
    n = Network(variant)
    weights = n.input(variant, (outputs, shape[-1]), n.quant(variant, span=1))
    y = n.fully_connected(n.start(*shape), outputs, clamp=RELU6, w=weights)
    check(n, "matmul", wanted=on_ref(n))
    check_with_epilogue(n, y, "matmul")


class ComputedWeights(Network):
    def constant(self, type, values):
        """Is negated from an input, which differs from run to run."""
        given = self.input(type, np.shape(values), values=lambda: self.rng.permuted(values))
        return self.unary("NEG", given)


def test_computed_weights_are_packed_again_on_every_run():
    """In layers that would otherwise run in bands, and in one that would take Winograd."""
    n = ComputedWeights("float32")
    x = n.start(1, 56, 56, 16)
    n.conv(n.conv(n.depthwise(n.conv(x, 96, 1), 3), 32, 1), 32, 3)
    check(n, "pack")


@pytest.mark.parametrize("op", ["ADD", "SUB", "MUL"])
def test_halves_take_arithmetic_into_their_layer(op):
    n = Network("qint16-int8")
    y = n.conv(n.start(1, 9, 9, 8), 20, 1)
    n.binary(op, n.start(*y.shape), y)
    unfused = on_twite(n.build(), experimental_preserve_all_tensors=True)
    check(n, "dense", wanted=results(unfused, n.feeds), steps=1)
