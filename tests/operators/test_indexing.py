"""Operators that take indices as data, and those of shape arithmetic."""

import numpy as np
import pytest

from support.builder import Model, dtype_of, options
from support.cases import Check, assert_refused, generates, verify
from support.engines import on_twite
from support.movement import TYPES, any_shape, index_type, oracle, result_like, spelled_model


def tuples_into(m, type, shape, extents):
    """An input of index tuples, which differ from run to run."""
    full = [*shape, len(extents)]
    return m.input(type, full, values=lambda: m.rng.integers(0, np.array(extents, int), full))


@generates("GATHER", variants=TYPES)
def test_gather(m, op, type):
    x = m.input(type, any_shape(m, 1, 5, empty=False))
    axis = m.integer(0, len(x.shape) - 1)
    shared = m.choice(0, m.integer(0, axis))
    shape = [*x.shape[:shared], *m.shape(0, 3)]
    index = m.choice("int16", "int32", "int64")
    indices = m.input(index, shape, values=lambda: m.rng.integers(0, x.shape[axis], shape))
    option = options(
        "GatherOptions",
        axis=axis - m.choice(0, len(x.shape)),
        batchDims=shared - m.choice(0, len(shape)) * (shared < len(shape)),
    )
    m.op(op, [x, indices], result_like(m, x), option)

    def expected(a, picks):
        result = np.empty([*a.shape[:axis], *shape[shared:], *a.shape[axis + 1 :]], a.dtype)
        for batch in np.ndindex(*a.shape[:shared]):
            result[batch] = np.take(a[batch], picks[batch], axis - shared)
        return [result]

    return oracle(m, op, x, expected)


@generates("GATHER_ND", variants=TYPES)
def test_gather_nd(m, op, type):
    x = m.input(type, any_shape(m, 1, 5, empty=False))
    extents = x.shape[: m.integer(1, len(x.shape))]
    indices = tuples_into(m, m.choice("int16", "int32", "int64"), m.shape(0, 3), extents)
    m.op(op, [x, indices], result_like(m, x))
    return oracle(m, op, x, lambda a, picks: [a[(*np.moveaxis(picks, -1, 0), ...)]])


@generates("GATHER_ND", variants=["float32-whole"])
def test_gather_nd_with_empty_tuples(m, op, variant):
    x = m.input("float32", m.shape(1, 3))
    m.op(op, [x, tuples_into(m, "int32", [2], [])], result_like(m, x))
    return Check(expected=lambda a, _: [np.stack([a, a])])


@generates("SCATTER_ND", variants=["float32", "qint8", "quint8", "int32", "int64", "bool"])
def test_scatter_nd(m, op, type):
    shape, outer = any_shape(m, 1, 5, empty=False), m.shape(1, 2)
    depth = m.integer(1, len(shape))
    indices = tuples_into(m, "int32", outer, shape[:depth])
    updates = m.input(type, [*outer, *shape[depth:]])
    m.op(op, [indices, updates, m.parameter("int32", shape)], result_like(m, updates))


@generates("SPARSE_TO_DENSE", variants=TYPES)
def test_sparse_to_dense(m, op, type):
    shape, index = any_shape(m, 1, 4, empty=False), index_type(m)
    outer = m.choice([], [m.integer(1, 6)]) if len(shape) == 1 else [m.integer(1, 6)]
    if len(shape) == 1 and (not outer or m.choice(True, False)):
        indices = m.input(index, outer, values=lambda: m.rng.integers(0, shape[0], outer))
    else:
        indices = tuples_into(m, index, outer, shape)
    values = m.input(type, m.choice([], outer))
    inputs = [indices, m.constant(index_type(m), shape), values, m.input(type, [], values.quant)]
    option = options("SparseToDenseOptions", validateIndices=m.choice(True, False))
    m.op(op, inputs, result_like(m, values), option)

    def expected(places, given, default):
        result, places = np.full(shape, default), places.reshape(-1, len(shape))
        for place, value in zip(places, np.broadcast_to(given, len(places))):
            result[tuple(place)] = value
        return [result]

    return oracle(m, op, values, expected)


@pytest.mark.parametrize("op", ["SCATTER_ND", "SPARSE_TO_DENSE"])
def test_scattering_nothing(op):
    m = Model()
    indices, values = m.input("int32", [0, 1]), m.input("float32", [0])
    shape, zero = m.constant("int32", [3]), m.constant("float32", 0)
    inputs = [indices, values, shape] if op == "SCATTER_ND" else [indices, shape, values, zero]
    m.op(op, inputs, m.tensor("float32"))
    verify(m, Check(expected=lambda *_: [np.zeros(3, np.float32)]))


@generates("ONE_HOT", variants=TYPES)
def test_one_hot(m, op, type):
    shape, depth = any_shape(m, 0, 4), m.integer(1, 7)
    indices = m.input(index_type(m), shape, values=lambda: m.rng.integers(-1, depth + 1, shape))
    on, axis = m.input(type, []), m.integer(-1, len(shape))
    off = m.input(type, [], on.quant)
    inputs = [indices, m.parameter("int32", depth), on, off]
    m.op(op, inputs, result_like(m, on), options("OneHotOptions", axis=axis))

    def expected(picks, on_value, off_value, *_):
        hot = np.moveaxis(picks[..., None] == np.arange(depth), -1, axis)
        return [np.where(hot, on_value, off_value)]

    return oracle(m, op, on, expected)


@generates("DYNAMIC_UPDATE_SLICE", variants=TYPES)
def test_dynamic_update_slice(m, op, type):
    x = m.input(type, any_shape(m, 1, 6))
    update = m.input(type, [m.integer(min(n, 1), n) for n in x.shape], x.quant)
    room = np.subtract(x.shape, update.shape)
    starts = m.input(index_type(m), room.shape, values=lambda: m.rng.integers(-1, room + 2))
    m.op(op, [x, update, starts], result_like(m, x))

    def expected(a, part, corner):
        result = a.copy()
        result[tuple(slice(s, s + n) for s, n in zip(np.clip(corner, 0, room), part.shape))] = part
        return [result]

    return oracle(m, op, x, expected)


@generates("SHAPE", "RANK", variants=TYPES)
def test_shape(m, op, type):
    x = m.input(type, any_shape(m, 0, 8))
    result = m.tensor(index_type(m) if op == "SHAPE" else "int32")
    option = options("ShapeOptions", outType=result.record.type) if op == "SHAPE" else None
    m.op(op, [x], result, option)
    answer = np.array(x.shape if op == "SHAPE" else len(x.shape), dtype_of(result.type))
    return oracle(m, op, x, lambda _: [answer])


@generates("BROADCAST_ARGS", variants=["int32", "int64"])
def test_broadcast_args(m, op, type):
    shape = any_shape(m, 1, 8)
    parts = [[m.choice(1, n) for n in shape[m.integer(0, len(shape) - 1) :]] for _ in range(2)]
    m.op(op, [m.parameter(type, part) for part in parts], m.tensor(type))


@generates("RANGE", variants=["float32", "int32", "int64"])
def test_range(m, op, type):
    unit = m.rng.uniform(0.1, 2) if type == "float32" else 1
    sign, start = m.choice(1, -1), m.integer(-50, 50)
    numbers = [start, start + sign * m.integer(1, 70), sign * m.integer(1, 5)]
    m.op(op, [m.parameter(type, unit * number) for number in numbers], m.tensor(type))
    return Check(tolerance=0)


@pytest.mark.parametrize(
    "numbers", [(5, 5, -1), (-(2**63), 2**63 - 1, 2**62), (2**63 - 1, -(2**63), -(2**63))]
)
def test_range_that_is_empty_or_spans_its_type(numbers):
    m = Model()
    m.op("RANGE", [m.constant("int64", number) for number in numbers], m.tensor("int64"))
    verify(m, Check(expected=lambda: [np.array(list(range(*numbers)), np.int64)]))


@pytest.mark.parametrize("numbers", [(0, np.nan, 1), (0, np.inf, 1), (0, 1, 1e-20), (0, 1, 0)])
def test_endless_range_is_refused(numbers):
    m = Model()
    m.op("RANGE", [m.constant("float32", number) for number in numbers], m.tensor("float32"))
    assert_refused(m, "does not lead from start to limit|too many")


def test_shape_arithmetic_follows_a_resize():
    m = Model()
    x, zero, one = m.input("float32", [2, 3, 4]), m.constant("int32", [0]), m.constant("int32", [1])
    shape = m.op("SHAPE", [x], m.tensor("int32"), options("ShapeOptions", outType=2))
    option = options("StridedSliceOptions", shrinkAxisMask=1)
    batch = m.op("STRIDED_SLICE", [shape, zero, one, one], m.tensor("int32"), option)
    option = options("PackOptions", valuesCount=2)
    flat = m.op("PACK", [batch, m.constant("int32", -1)], m.tensor("int32"), option)
    y = m.op("RESHAPE", [x, flat], m.tensor("float32"))
    verify(m)
    interpreter = on_twite(m.build())
    interpreter.resize_tensor_input(x.index, [5, 1, 7])
    interpreter.allocate_tensors()
    interpreter.invoke()
    assert interpreter.get_tensor(y.index).shape == (5, 7)


REFUSALS = [
    ("GATHER", [(3,), [3]], None, "index 3 in tensor 1 .* is outside dimension 0"),
    ("GATHER", [(3,), [-1]], None, "index -1"),
    ("GATHER", [(0, 2), [0]], None, "index 0"),
    ("GATHER", [(2, 3), [0]], ("Gather", {"axis": 1, "batchDims": 1}), "batch dimension 0"),
    ("GATHER", [(2, 3), [0, 0]], ("Gather", {"batchDims": 1}), "batch_dims 1"),
    ("GATHER_ND", [(2, 3), [[0, 3]]], None, "outside dimension 1"),
    ("GATHER_ND", [(2,), [[0, 0]]], None, "too long"),
    ("GATHER_ND", [(2,), 0], None, "must have rank 1"),
    ("SCATTER_ND", [[[4]], (1,), [4]], None, "index 4"),
    ("SCATTER_ND", [[[0]], (1, 2), [4, 3]], None, r"must have shape \[1,3\]"),
    ("SPARSE_TO_DENSE", [[1, 4], [4], (), ()], None, "index 4"),
    ("SPARSE_TO_DENSE", [[1, 2], [4], (1,), ()], None, "must have 2 elements"),
    ("SPARSE_TO_DENSE", [[[1, 2]], [4], (), ()], None, "must have 2 elements"),
    ("ONE_HOT", [[0], -1, (), ()], None, "extent -1"),
    ("ONE_HOT", [[0], 2, (0,), ()], None, "must have 1 element"),
    ("DYNAMIC_UPDATE_SLICE", [(2,), (3,), [0]], None, "does not fit"),
    ("DYNAMIC_UPDATE_SLICE", [(2, 2), (1, 1), [0]], None, "must have 2 elements"),
]


@pytest.mark.parametrize("op, inputs, table, message", REFUSALS)
def test_refusals(op, inputs, table, message):
    assert_refused(spelled_model(op, inputs, 1, table), message)


def test_shapes_that_do_not_broadcast_are_refused():
    m = Model()
    shapes = [m.input("int32", [2], values=[2, 3]), m.constant("int32", [4])]
    m.op("BROADCAST_ARGS", shapes, m.tensor("int32"))
    assert_refused(m, "do not broadcast together")
