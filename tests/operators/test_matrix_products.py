import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from support.builder import Model, Quant, in_blocks, options
from support.cases import Check, assert_refused, generates, verify
from support.graphs import apply, reshape
from support.products import Operands, activation, channel_count


def rows_of(m, depth):
    """An input shape, and whether to keep its dimensions."""
    leading = m.choice([1], [m.integer(1, 40)], m.shape(0, 4, 3))
    if m.choice(True, False):
        return [*leading, depth], True
    return m.choice([*leading, depth], [*leading, depth, 1], [depth, *leading]), False


@generates(
    "FULLY_CONNECTED",
    variants=[
        "float32",
        "float32-int8",
        "float32-int8-channels",
        "float32-int4",
        "float32-int4-channels",
        "float32-int2-channels",
        "qint8",
        "qint8-channels",
        "qint8-int4-channels",
        "qint8-int2",
        "quint8",
        "qint16-int8",
        "qint16-int8-channels",
        "qint16-int4-channels",
        "qint16",
        "qint16-channels",
    ],
)
def test_fully_connected(m, op, variant):
    p, depth, units = Operands(m, variant), channel_count(m) * m.choice(1, 1, 5), channel_count(m)
    shape, keeps = rows_of(m, depth)
    option = options(
        "FullyConnectedOptions",
        fusedActivationFunction=activation(m),
        keepNumDims=keeps,
        asymmetricQuantizeInputs=m.choice(True, False),
    )
    bias_type = None
    if p.type == "qint16":
        bias_type = m.choice("int32", "int64")
        option.quantizedBiasType = getattr(schema.TensorType, bias_type.upper())
    zero_point = m.choice(0, 0, m.integer(-9, 9)) if variant == "qint8" else 0
    x, w = p.input(shape), p.filter([units, depth], 0, depth, zero_point=zero_point)
    bias = [p.bias(units, bias_type)] if m.choice(True, True, False) else m.choice([], [None])
    m.op(op, [x, w, *bias], m.tensor(p.type), option)
    return p.check()


@generates("FULLY_CONNECTED", variants=["float32-float16", "qint8-channels", "quint8"])
def test_fully_connected_against_numpy(m, op, variant):
    # LiteRT has no float16 weights, and misreads an int64 bias beside 8-bit activations.
    p, depth, units = Operands(m, variant), channel_count(m), channel_count(m)
    x, w = p.input([m.integer(1, 20), depth]), p.filter([units, depth], 0, depth, constant=True)
    y = m.op(op, [x, w, p.bias(units, p.quant and "int64", constant=True)], m.tensor(p.type))
    weights = p.real_weights().T
    return p.check(
        expected=lambda x: [p.finish(p.real_input(x) @ weights, y)], ref_steps=int(bool(p.quant))
    )


def widening_model(m, rows, depth, units, shuffled):
    x = m.input("quint8", [rows, depth], Quant(0.03, 128))
    w = m.constant("uint8", m.values("uint8", [units, depth]), Quant(0.002, 128))
    bias = m.constant("int32", 50 * m.values("int32", [units]), Quant(0.03 * 0.002))
    outputs = [m.tensor("qint16")] + [m.tensor("uint8", x.shape) for _ in range(shuffled)]
    option = options("FullyConnectedOptions", weightsFormat=shuffled)
    m.output(m.op("FULLY_CONNECTED", [x, w, bias], outputs, option)[0])
    return m


@generates("FULLY_CONNECTED", variants=["quint8-to-qint16", "quint8-shuffled"])
def test_fully_connected_with_a_wider_output(m, op, variant):
    sizes = m.choice(1, 4), 16 * m.integer(1, 5), 4 * m.integer(1, 9)
    widening_model(m, *sizes, int("shuffled" in variant))
    return Check(cpu_steps=1)


def blockwise_weights(m, values, scales, size, zero_points=None):
    return in_blocks(m.constant("int4", values), size, scales, zero_points)


@generates("FULLY_CONNECTED", variants=["float32-int4-blocks"])
def test_blockwise_fully_connected(m, op, variant):
    size, blocks, units = m.choice(32, 64), m.integer(1, 4), m.integer(4, 70)
    scales = m.constant("float16", m.rng.uniform(0.005, 0.03, [units, blocks]))
    w = blockwise_weights(m, m.values("int4", [units, blocks * size]), scales, size)
    x = m.input("float32", [m.integer(1, 9), blocks * size])
    bias = m.choice(None, m.constant("float32", m.values("float32", [units])))
    m.op(op, [x, w, bias], m.tensor("float32"), options("FullyConnectedOptions"))
    return Check(oracle="plain", cpu_tolerance=0.02)


@generates("FULLY_CONNECTED", variants=["float32-int4-tiles"])
def test_blocks_of_several_rows(m, op, variant):
    block = m.choice([32, 32], [32, 1], [4, 16], [1, 32])
    shape = [32 * m.integer(1, 2), 32 * m.integer(1, 3)]
    grid = np.floor_divide(shape, block)
    scales = m.constant("float16", m.rng.uniform(0.005, 0.03, grid))
    zero_points = m.choice(None, m.constant("float32", m.rng.uniform(-2, 2, grid)))
    w = blockwise_weights(m, m.values("int4", shape), scales, 0, zero_points)
    w.record.quantization.details.blockShape = block
    x = m.input("float32", [m.integer(1, 9), shape[1]])
    m.op(op, [x, w, None], m.tensor("float32"), options("FullyConnectedOptions"))
    return Check(oracle="plain", tolerance=0.02)  # LiteRT rounds the input to bytes


def blockwise_model(scale_count, size, zero_points=None):
    m = Model()
    scales = m.constant("float32", np.arange(scale_count) + 1)
    zero_points = zero_points and m.constant("int32", zero_points)
    w = blockwise_weights(m, [[1, 2, 3, 4]], scales, size, zero_points)
    x = m.input("float32", [1, 4], values=[255, 255, 255, 255])
    m.op("FULLY_CONNECTED", [x, w], m.tensor("float32"))
    return m


def test_blocks_have_their_own_zero_points():
    wanted = np.float32([[255 * ((0 + 1) * 1 + (5 + 6) * 2)]])
    verify(blockwise_model(2, 2, [1, -2]), Check(expected=lambda x: [wanted]))


@pytest.mark.parametrize(
    "arguments, message",
    [
        ((2, 0), "blocks of 0"),
        ((2, 3), "blocks of 3"),
        ((1, 2), "must have 2 elements"),
        ((2, 2, [0]), "must have 2 elements"),
    ],
)
def test_bad_blocks_are_refused(arguments, message):
    assert_refused(blockwise_model(*arguments), message)


def dense_model(shape, weights, type="float32", **fields):
    m = Model()
    p = Operands(m, type)
    inputs = [p.input(shape), p.filter(weights, 0, weights[-1], constant=True)]
    m.op("FULLY_CONNECTED", inputs, m.tensor(type), options("FullyConnectedOptions", **fields))
    return m


@pytest.mark.parametrize("type", ["float32", "qint8"])
@pytest.mark.parametrize("keeps", [True, False])
def test_fully_connected_takes_rank_3(type, keeps):
    verify(dense_model([1, 4, 8], [3, 8], type, keepNumDims=keeps), Check(cpu_steps=1))


@pytest.mark.parametrize("rank", [7, 8])
def test_fully_connected_takes_high_ranks(rank):
    m = Model()
    x = m.input("float32", [1] * (rank - 1) + [6], values=np.arange(1, 7))
    option = options("FullyConnectedOptions", keepNumDims=True)
    m.op(
        "FULLY_CONNECTED", [x, m.constant("float32", np.ones([1, 6]))], m.tensor("float32"), option
    )
    verify(m, Check(expected=lambda x: [np.full([1] * rank, 21, np.float32)]))


def test_fully_connected_between_reshapes_of_rank_7():
    m = Model()
    x = reshape(m, m.input("float32", [1] * 6 + [6], values=np.arange(1, 7)), [1, 1, 1, 6])
    reshape(m, apply(m, "FULLY_CONNECTED", x, m.constant("float32", np.ones([1, 6]))), [1] * 7)
    verify(m, Check(expected=lambda x: [np.full([1] * 7, 21, np.float32)]))


@pytest.mark.parametrize("function", ["TANH", "SIGN_BIT"])
def test_dynamic_range_fully_connected_applies_activations_that_are_no_clamps(function):
    code = getattr(schema.ActivationFunctionType, function)
    m = dense_model([3, 16], [5, 16], "float32", fusedActivationFunction=code)
    weights = m.constant("int8", m.values("int8", [5, 16]).clip(-127), Quant(0.002))
    m.record.operators[0].inputs[1] = weights.index
    verify(m)


def test_fully_connected_drops_a_partial_row():
    verify(dense_model([2, 5], [3, 4]))


def test_fully_connected_without_rows():
    verify(dense_model([0, 8], [3, 8]))


def test_fully_connected_without_depth_gives_its_bias():
    m = Model()
    inputs = [m.input("float32", [2, 0]), m.input("float32", [3, 0])]
    m.op("FULLY_CONNECTED", [*inputs, m.constant("float32", [1, 2, 3])], m.tensor("float32"))
    verify(m, Check(expected=lambda x, w: [np.float32([[1, 2, 3]] * 2)]))


@pytest.mark.parametrize(
    "shape, weights, fields, message",
    [
        ([4, 2], [3, 4], {"keepNumDims": True}, "last dimension .* must be 4"),
        ([], [3, 1], {"keepNumDims": True}, "last dimension .* must be 1"),
        ([2, 4], [1, 3, 4], {}, "must have rank 2"),
        ([2, 4], [3, 4], {"weightsFormat": 1}, "second output"),
        ([2, 4], [3, 4], {"weightsFormat": 2}, "format 2 is unknown"),
    ],
)
def test_bad_fully_connected_is_refused(shape, weights, fields, message):
    assert_refused(dense_model(shape, weights, **fields), message)


def test_shuffled_weights_need_whole_tiles():
    assert_refused(widening_model(Model(), 1, 20, 4, shuffled=1), "whole 4 by 16 tiles")


def matmul(m, p, x_batches, y_batches, output_type=None, constant=False):
    rows, depth, units = m.integer(1, m.choice(4, 30)), channel_count(m), channel_count(m)
    option = options(
        "BatchMatMulOptions",
        adjX=m.choice(True, False, False),
        adjY=m.choice(True, False),
        asymmetricQuantizeInputs=m.choice(True, False),
    )
    x = p.input(x_batches + ([depth, rows] if option.adjX else [rows, depth]))
    shape = y_batches + ([units, depth] if option.adjY else [depth, units])
    zero_point = m.integer(-7, 7) if p.type == "qint8" and not p.per_channel else 0
    axis = len(shape) - 1 - option.adjY
    y = p.filter(shape, axis, depth, constant=constant, zero_point=zero_point)
    return m.op("BATCH_MATMUL", [x, y], m.tensor(output_type or p.type), option), option


def broadcasting(m, highest_rank):
    batches = m.shape(0, highest_rank, 3)
    return [[m.choice(n, n, 1) for n in batches[m.choice(0, 0, 1, 9) :]] for _ in range(2)]


@generates("BATCH_MATMUL", variants=["float32", "qint8", "qint16", "qint16-int8"])
def test_batch_matmul(m, op, variant):
    p = Operands(m, variant)
    matmul(m, p, *broadcasting(m, 3))
    return p.check()


@generates("BATCH_MATMUL", variants=["qint8-to-int32"])
def test_batch_matmul_of_stored_values(m, op, variant):
    matmul(m, Operands(m, "qint8"), *broadcasting(m, 3), "int32")


@generates("BATCH_MATMUL", variants=["float32-int8", "float32-int8-channels"])
def test_dynamic_range_batch_matmul(m, op, variant):
    # LiteRT mixes up the scales of rows where there is more than one batch dimension.
    p = Operands(m, variant)
    matmul(m, p, *broadcasting(m, 1))
    return p.check()


@generates(
    "BATCH_MATMUL",
    variants=["float32", "float32-int8", "qint8-channels", "qint8-int4", "qint16-int8-channels"],
)
def test_batch_matmul_against_numpy(m, op, variant):
    # LiteRT takes per-channel scales for 0 unless the input is float, and stops at rank 5.
    p = Operands(m, variant)
    result, option = matmul(m, p, *broadcasting(m, m.choice(2, 6)), constant=True)

    def expected(x):
        x, y = p.real_input(x), p.real_weights()
        x, y = (a.swapaxes(-1, -2) if adj else a for a, adj in [(x, option.adjX), (y, option.adjY)])
        return [p.finish(x @ y, result)]

    # The multiplier for 16-bit activations has only 15 bits.
    steps = 3 if p.type == "qint16" else 1
    return p.check(expected=expected, ref_steps=steps, tolerance=0.02 if p.is_hybrid else 1e-5)


def matmul_model(x, y):
    m = Model()
    m.op("BATCH_MATMUL", [m.input("float32", x), m.input("float32", y)], m.tensor("float32"))
    return m


@pytest.mark.parametrize("x, y", [([2, 3, 0], [0, 4]), ([0, 3, 2], [1, 2, 4]), ([3, 2], [2, 0])])
def test_empty_batch_matmul(x, y):
    verify(matmul_model(x, y), Check(expected=lambda x, y: [x @ y]))


@pytest.mark.parametrize(
    "x, y, message",
    [
        ([3], [3, 2], "must have rank 2 to 8"),
        ([2, 3], [4, 2], "inner dimensions"),
        ([2, 2, 3], [3, 3, 2], "do not broadcast"),
    ],
)
def test_bad_batch_matmul_is_refused(x, y, message):
    assert_refused(matmul_model(x, y), message)
