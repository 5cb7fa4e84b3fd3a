"""The blocks, sums and threads of `cpu`'s dense products, which small generated models miss."""

import numpy as np
import pytest

from support.builder import Quant, options
from support.engines import ISAS, on_litert, on_twite, results
from support.graphs import run
from support.layers import RELU, Network
from support.levels import (
    cases,
    check,
    check_with_epilogue,
    in_all_types,
    in_bytes_and_floats,
    in_signed_types,
    on_ref,
)
from support.products import SAME, VALID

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


FEW_CHANNELS = {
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
@pytest.mark.parametrize("layer", FEW_CHANNELS)
def test_layers_so_narrow_that_neighbouring_pixels_share_a_vector(variant, layer):
    n, (shape, add) = Network(variant), FEW_CHANNELS[layer]
    y = add(n, n.start(*shape))
    check(n, "dense", wanted=results(on_litert(n.build()), n.feeds))
    check_with_epilogue(n, y, "dense")


def test_a_row_that_is_not_finite_leaves_the_other_rows_alone():
    n = Network("float32")
    rows = n.values("float32", (480, 4))
    rows[5, 1], rows[100, 0] = np.nan, np.inf
    n.fully_connected(n.input("float32", rows.shape, values=rows), 2)
    check(n, "dense", wanted=on_ref(n))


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


@pytest.mark.parametrize("op", ["ADD", "SUB", "MUL"])
def test_halves_take_arithmetic_into_their_layer(op):
    n = Network("qint16-int8")
    y = n.conv(n.start(1, 9, 9, 8), 20, 1)
    n.binary(op, n.start(*y.shape), y)
    unfused = on_twite(n.build(), experimental_preserve_all_tensors=True)
    check(n, "dense", wanted=results(unfused, n.feeds), steps=1)


@pytest.mark.parametrize("isa", [isa for isa in ISAS if isa.startswith("avx")])
def test_floats_are_added_in_order_before_a_pool_that_gives_places(isa):
    """Neighbouring pixels differ by an ulp, so the order of a sum decides which is the largest."""
    n, shape = Network("float32"), (1, 32, 32, 48)
    flat = np.float32(n.rng.uniform(1, 2, 48) + n.rng.integers(0, 2, shape) * 2.0**-23)
    weights, bias = np.float32(n.rng.normal(0, 1, (16, 48))), np.zeros(16)
    operands = [n.input("float32", shape, values=flat)]
    operands += [n.constant("float32", each) for each in (weights[:, None, None], bias)]
    y = n.layer(
        "CONV_2D", operands, (1, 32, 32, 16), options("Conv2DOptions", strideW=1, strideH=1)
    )
    words = np.int32([SAME + 1, 2, 2, 2, 2, 0]).tobytes()
    pooled = [n.tensor("float32"), n.tensor("float32")]
    n.output(*n.op("MaxPoolingWithArgmax2D", [y], pooled, custom=words))
    sums = np.zeros(y.shape, np.float32)
    for channel in range(48):  # Each step is a fused multiply-add.
        sums = np.float32(np.float64(flat[..., channel, None]) * weights[:, channel] + sums)
    windows = sums.reshape(16, 2, 16, 2, 16).transpose(0, 2, 4, 1, 3).reshape(1, 16, 16, 16, 4)
    largest, _ = run(on_twite(n.build(), isa=isa), flat)
    np.testing.assert_array_equal(largest, windows.max(-1))
