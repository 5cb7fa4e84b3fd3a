"""The StableHLO operators that LiteRT has no kernel for, against NumPy."""

import math
from itertools import product

import numpy as np
import pytest

from support.builder import Model, options
from support.cases import Check, assert_refused, generates, verify
from support.engines import on_twite
from support.graphs import apply, function, like

UNARY = {
    "STABLEHLO_ABS": np.abs,
    "STABLEHLO_CBRT": np.cbrt,
    "STABLEHLO_COSINE": np.cos,
    "STABLEHLO_EXPONENTIAL": np.exp,
    "STABLEHLO_FLOOR": np.floor,
    "STABLEHLO_LOG": np.log,
    "STABLEHLO_LOGISTIC": lambda x: 1 / (1 + np.exp(-x)),
    "STABLEHLO_NEGATE": np.negative,
    "STABLEHLO_RSQRT": lambda x: 1 / np.sqrt(x),
    "STABLEHLO_TANH": np.tanh,
}
BINARY = {
    "STABLEHLO_DIVIDE": lambda a, b: (a / b).astype(a.dtype),
    "STABLEHLO_OR": np.bitwise_or,
    "STABLEHLO_POWER": np.power,
    "STABLEHLO_REMAINDER": np.fmod,
    "STABLEHLO_SUBTRACT": np.subtract,
}
DIRECTIONS = [np.equal, np.not_equal, np.greater_equal, np.greater, np.less_equal, np.less]
EQ, NE, GE, GT, LE, LT = range(6)


def gives(function):
    return Check(expected=lambda *inputs: [function(*inputs)])


def compare(graph, a, b, direction, **fields):
    option = options("StablehloCompareOptions", comparisonDirection=direction, **fields)
    return apply(graph, "STABLEHLO_COMPARE", a, b, type="bool", option=option)


def order(m, count):
    return m.rng.permutation(count).tolist()


@generates(*UNARY, variants=["float32"])
def test_unary(m, op, type):
    shape, low = m.shape(), 0.1 if op in ("STABLEHLO_LOG", "STABLEHLO_RSQRT") else -4
    apply(m, op, m.input(type, shape, values=lambda: m.rng.uniform(low, 4, shape)))
    return gives(UNARY[op])


def binary(m, op, type):
    shape = m.shape()
    signs = [1] if op == "STABLEHLO_POWER" else [1, -1]

    def values():
        return m.rng.uniform(1, 6, shape) * m.rng.choice(signs, shape)

    apply(m, op, m.input(type, shape, values=values), m.input(type, shape, values=values))
    return gives(BINARY[op])


test_integers = generates(*BINARY, variants=["int32"])(binary)
test_reals = generates(*(op for op in BINARY if op != "STABLEHLO_OR"), variants=["float32"])(binary)


@generates("STABLEHLO_CLAMP", variants=["float32"])
def test_clamp(m, op, type):
    shape = m.shape()
    apply(m, op, *(m.input(type, each) for each in (m.choice([], shape), shape, shape)))
    return gives(lambda low, x, high: np.minimum(np.maximum(x, low), high))


@generates("STABLEHLO_SELECT", variants=["float32"])
def test_select(m, op, type):
    shape = m.shape()
    condition = m.input("bool", m.choice([], shape))
    apply(m, op, condition, m.input(type, shape), m.input(type, shape), type=type)
    return gives(np.where)


@generates("STABLEHLO_CONVERT", variants=["float32", "int32"])
def test_convert(m, op, type):
    target = m.choice("float32", "float16", "float64", "int32", "int64", "bool")
    apply(m, op, m.input(type, m.shape()), type=target)
    return gives(lambda x: x.astype(target))


@generates("STABLEHLO_COMPARE", variants=["float32", "int32"])
def test_compare(m, op, type):
    shape, direction = m.shape(), m.integer(0, 5)
    a, b = (m.input(type, shape, values=lambda: m.rng.integers(-1, 2, shape)) for _ in range(2))
    compare(m, a, b, direction)
    return gives(DIRECTIONS[direction])


def test_total_order():
    m, ascending = Model(), np.float32([-np.nan, -np.inf, -1, -0.0, 0, 2, np.inf, np.nan])
    grids = np.meshgrid(ascending, ascending)
    compare(m, *(m.input("float32", [8, 8], values=each) for each in grids), LT, compareType=2)
    verify(m, gives(lambda *_: np.less(*np.meshgrid(range(8), range(8)))))


@generates("STABLEHLO_RESHAPE", variants=["float32"])
def test_reshape(m, op, type):
    shape = m.shape()
    m.op(op, [m.input(type, shape)], m.tensor(type, shape[::-1]))
    return gives(lambda x: x.reshape(shape[::-1]))


@generates("STABLEHLO_TRANSPOSE", variants=["float32"])
def test_transpose(m, op, type):
    shape = m.shape(1, 6, 3)
    axes = order(m, len(shape))
    option = options("StablehloTransposeOptions", permutation=axes)
    apply(m, op, m.input(type, shape), option=option)
    return gives(lambda x: x.transpose(axes))


@generates("STABLEHLO_CONCATENATE", variants=["float32"])
def test_concatenate(m, op, type):
    shape = m.shape(1)
    axis = m.integer(0, len(shape) - 1)
    shapes = [[*shape[:axis], m.integer(1, 3), *shape[axis + 1 :]] for _ in range(m.integer(1, 3))]
    option = options("StablehloConcatenateOptions", dimension=axis)
    apply(m, op, *(m.input(type, each) for each in shapes), option=option)
    return gives(lambda *parts: np.concatenate(parts, axis))


@generates("STABLEHLO_BROADCAST_IN_DIM", variants=["float32"])
def test_broadcast(m, op, type):
    shape = m.shape(1)
    places = order(m, len(shape))[: m.integer(0, len(shape))]
    x = m.input(type, [m.choice(1, shape[d], shape[d]) for d in places])
    option = options("StablehloBroadcastInDimOptions", broadcastDimensions=places)
    m.op(op, [x], m.tensor(type, shape), option)
    indices = tuple(np.indices(shape)[d] % n for d, n in zip(places, x.shape))
    return gives(lambda x: np.broadcast_to(x[indices], shape))


@generates("STABLEHLO_IOTA", variants=["float32", "int32"])
def test_iota(m, op, type):
    shape = m.shape(1)
    axis = m.integer(0, len(shape) - 1)
    counts = m.op(
        op, [], m.tensor(type, shape), options("StablehloIotaOptions", iotaDimension=axis)
    )
    apply(m, "ADD", counts, m.input(type, shape))
    return gives(lambda x: x + np.indices(shape, type)[axis])


@generates("STABLEHLO_SLICE", variants=["float32"])
def test_slice(m, op, type):
    shape = m.shape(1)
    starts = [m.integer(0, n - 1) for n in shape]
    limits = [m.integer(start + 1, n) for start, n in zip(starts, shape)]
    strides = [m.integer(1, 2) for _ in shape]
    fields = {"startIndices": starts, "limitIndices": limits, "strides": strides}
    apply(m, op, m.input(type, shape), option=options("StablehloSliceOptions", **fields))
    return gives(lambda x: x[tuple(map(slice, starts, limits, strides))])


@generates("STABLEHLO_DYNAMIC_SLICE", "STABLEHLO_DYNAMIC_UPDATE_SLICE", variants=["float32"])
def test_dynamic_slice(m, op, type):
    shape, index_type = m.shape(1), m.choice("int32", "int64")
    x, sizes = m.input(type, shape), [m.integer(1, n) for n in shape]
    starts = [m.input(index_type, [], values=lambda: m.integer(-1, 4)) for _ in shape]

    def window(starts):
        inside = np.clip(starts, 0, np.subtract(shape, sizes))
        return tuple(map(slice, inside, inside + sizes))

    def updated(x, *rest):
        result = x.copy()
        result[window(rest[:-1])] = rest[-1]
        return result

    if op == "STABLEHLO_DYNAMIC_UPDATE_SLICE":
        apply(m, op, x, m.input(type, sizes), *starts)
        return gives(updated)
    apply(m, op, x, *starts, option=options("StablehloDynamicSliceOptions", sliceSizes=sizes))
    return gives(lambda x, *starts: x[window(starts)])


@generates("STABLEHLO_DOT_GENERAL", variants=["float32", "int8"])
def test_dot(m, op, type):
    batch, inner, rows, columns = (labels[: m.integer(0, 2)] for labels in ("ab", "cd", "ef", "gh"))
    extents = {label: m.integer(1, 3) for label in "abcdefgh"}
    left, right = ("".join(m.rng.permutation([*batch, *inner, *own])) for own in (rows, columns))
    option = options(
        "StablehloDotGeneralOptions",
        lhsBatchingDimensions=[*map(left.index, batch)],
        rhsBatchingDimensions=[*map(right.index, batch)],
        lhsContractingDimensions=[*map(left.index, inner)],
        rhsContractingDimensions=[*map(right.index, inner)],
    )
    x = m.input(type, [extents[label] for label in left])
    w, wide = m.values(type, [extents[label] for label in right]), type.replace("int8", "int32")
    apply(m, op, x, m.parameter(type, w), type=wide, option=option)
    result = batch + "".join(label for label in left + right if label in rows + columns)
    return gives(
        lambda x, *_: np.einsum(f"{left},{right}->{result}", x.astype(wide), w.astype(wide))
    )


def convolved(x, w, strides, pairs, spreads, dilations, groups):
    """The input is [batch, spatial..., channel], and the filter [spatial..., input, output]."""
    for axis, ((low, high), spread) in enumerate(zip(pairs, spreads), 1):
        places = np.arange(-low, (x.shape[axis] - 1) * spread + 1 + high)
        exists = (places >= 0) & (places % spread == 0) & (places // spread < x.shape[axis])
        taken = np.moveaxis(x.take(places // spread, axis, mode="clip"), axis, -1)
        x = np.moveaxis(taken * exists, -1, axis)
    room = np.subtract(x.shape[1:-1], np.subtract(w.shape[:-2], 1) * dilations)
    total = 0
    for tap in product(*map(range, w.shape[:-2])):
        starts = np.multiply(tap, dilations)
        part = x[(slice(None), *map(slice, starts, starts + room, strides))]
        factors = zip(np.split(part, groups, -1), np.split(w[tap], groups, -1))
        total = total + np.concatenate([a @ b for a, b in factors], -1)
    return total


@generates("STABLEHLO_CONVOLUTION", variants=["float32", "float32-general"])
def test_convolution(m, op, variant):
    axes, is_general = m.choice(1, 2, 2, 3), variant != "float32"

    def each(low, high):
        return [m.integer(low, high) for _ in range(axes)]

    groups, inputs = m.integer(1, 3) if axes < 3 else 1, m.integer(1, 2)
    strides, dilations, spreads = each(1, 2), each(1, 2), each(1, 1 + is_general)
    pairs, reversal = [*zip(each(-is_general, 2), each(0, 2))], each(0, is_general)
    w = m.values("float32", [*each(1, 3), inputs, groups * m.integer(1, 2)])
    shape = [m.integer(1, 2), *each(6, 7), groups * inputs]
    at_x, at_w, at_y = (order(m, axes + 2) for _ in range(3))
    option = options(
        "StablehloConvolutionOptions",
        windowStrides=strides,
        padding=np.ravel(pairs).tolist(),
        lhsDilation=spreads,
        rhsDilation=dilations,
        windowReversal=[*map(bool, reversal)],
        inputBatchDimension=at_x[0],
        inputSpatialDimensions=at_x[1:-1],
        inputFeatureDimension=at_x[-1],
        kernelSpatialDimensions=at_w[:-2],
        kernelInputFeatureDimension=at_w[-2],
        kernelOutputFeatureDimension=at_w[-1],
        outputBatchDimension=at_y[0],
        outputSpatialDimensions=at_y[1:-1],
        outputFeatureDimension=at_y[-1],
        featureGroupCount=groups,
        batchGroupCount=1,
    )
    x = m.input("float32", np.take(shape, np.argsort(at_x)))
    apply(m, op, x, m.constant("float32", w.transpose(np.argsort(at_w))), option=option)
    w = np.flip(w, tuple(np.flatnonzero(reversal)))
    return gives(
        lambda x: convolved(
            x.transpose(at_x), w, strides, pairs, spreads, dilations, groups
        ).transpose(np.argsort(at_y))
    )


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("test", [test_dot, test_convolution], ids=["dot", "convolution"])
def test_products_need_no_reference_kernel(test, seed):
    generator, (op,), _ = test.generates
    m = Model(seed)
    generator(m, op, "float32")
    on_twite(m.build(), fallback=False).allocate_tensors()


@generates("STABLEHLO_REDUCE", variants=["float32", "int32"])
def test_reduce(m, op, type):
    step, ufunc = m.choice(("ADD", np.add), ("MAXIMUM", np.maximum), ("MINIMUM", np.minimum))
    shape, first = m.shape(1), m.choice(0, 2)
    axes = order(m, len(shape))[: m.integer(0, 2)]
    initial = m.constant(type, first)
    body = function(m, [initial] * 2, lambda g, a, b: [apply(g, f"STABLEHLO_{step}", a, b)])
    option = options("StablehloReduceOptions", dimensions=axes, bodySubgraphIndex=body)
    apply(m, op, m.input(type, shape), initial, option=option)
    return gives(lambda x: ufunc.reduce(x, tuple(axes), type, initial=first))


def test_reduce_with_a_general_body():
    """This is how JAX writes argmax."""

    def body(g, best, place, value, index):
        keeps = compare(g, best, value, GE)
        return [
            apply(g, "STABLEHLO_SELECT", keeps, a, b, type=a.type)
            for a, b in ((best, value), (place, index))
        ]

    m = Model()
    operands = [m.input("float32", [3, 7]), m.constant("int32", np.indices([3, 7])[1])]
    initial = [m.constant("float32", -np.inf), m.constant("int32", 0)]
    index = function(m, initial * 2, body)
    option = options("StablehloReduceOptions", dimensions=[1], bodySubgraphIndex=index)
    m.op("STABLEHLO_REDUCE", operands + initial, [like(m, each) for each in initial], option)
    verify(m, Check(expected=lambda x: [x.max(1), np.int32(x.argmax(1))]))


@generates("STABLEHLO_SORT", variants=["int32"])
def test_sort(m, op, type):
    shape, descends = m.shape(1, 2, 7), m.choice(False, True)
    axis = m.integer(-len(shape), len(shape) - 1)
    operands = [m.input(type, shape, values=lambda: m.rng.integers(0, 4, shape))]
    operands.append(m.input("int64", shape))
    scalars = [m.tensor(each.type) for each in operands for _ in range(2)]
    index = function(m, scalars, lambda g, a, b, *_: [compare(g, a, b, GT if descends else LT)])
    option = options("StablehloSortOptions", dimension=axis, comparatorSubgraphIndex=index)
    m.op(op, operands, [like(m, each) for each in operands], option)

    def expected(keys, values):
        places = np.argsort(-keys if descends else keys, axis, "stable")
        return [np.take_along_axis(each, places, axis) for each in (keys, values)]

    return Check(expected=expected)


@generates("STABLEHLO_WHILE", variants=["float32"])
def test_while(m, op, type):
    carried = [m.input("int32", [], values=lambda: m.integer(0, 4)), m.input(type, m.shape())]

    def condition(g, left, x):
        return [compare(g, left, g.constant("int32", 0), GT)]

    def body(g, left, x):
        left = apply(g, "STABLEHLO_SUBTRACT", left, g.constant("int32", 1))
        return [left, apply(g, "STABLEHLO_ADD", x, x)]

    option = options(
        "StablehloWhileOptions",
        condSubgraphIndex=function(m, carried, condition),
        bodySubgraphIndex=function(m, carried, body),
    )
    m.output(m.op(op, carried, [like(m, each) for each in carried], option)[1])
    return gives(lambda count, x: x * 2 ** int(count))


def custom_call(m, target, inputs, outputs):
    option = options("StablehloCustomCallOptions", callTargetName=target)
    m.op("STABLEHLO_CUSTOM_CALL", inputs, outputs, option)


@generates("STABLEHLO_CUSTOM_CALL", variants=["mhlo.erf", "mhlo.topk", "Sharding"])
def test_custom_call(m, op, target):
    x = m.input("float32", m.shape(1, 2))
    if target != "mhlo.topk":
        custom_call(m, target, [x], like(m, x))
        return gives(np.vectorize(math.erf, ["float32"]) if target == "mhlo.erf" else np.copy)
    shape = [*x.shape[:-1], k := m.integer(1, x.shape[-1])]
    custom_call(m, target, [x], [m.tensor("float32", shape), m.tensor("int32", shape)])
    return Check(expected=lambda x: [-np.sort(-x)[..., :k], np.int32(np.argsort(-x)[..., :k])])


def test_an_unknown_target_is_refused():
    m = Model()
    custom_call(m, "lapack_sgetrf", [m.input("float32", [2, 2])], m.tensor("float32"))
    assert_refused(m, "its target 'lapack_sgetrf' is unknown")
