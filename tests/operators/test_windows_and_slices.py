"""The windowed reductions, and StableHLO's gather and scatter."""

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from support.builder import Model, Subgraph, options
from support.cases import Check, assert_refused, generates, verify

WINDOW_TYPES = ["float32", "float64", "int8", "uint8", "int16", "int32", "int64", "bool"]
SCATTER_TYPES = [*WINDOW_TYPES, "float16", "uint16", "uint32", "uint64"]
ARITHMETIC = ["STABLEHLO_ADD", "STABLEHLO_MULTIPLY", "STABLEHLO_MINIMUM", "STABLEHLO_MAXIMUM"]


def body(m, op, option=None):
    """Only its operator counts, so its type need not be that of the data."""
    graph, type = Subgraph(m), "bool" if op and op.startswith("LOGICAL") else "float32"
    a, b = graph.input(type, []), graph.input(type, [])
    graph.output(graph.op(op, [a, b], graph.tensor(type), option) if op else b)
    return graph.index


def factors(m, rank, largest):
    return [m.integer(1, largest) for _ in range(rank)]


@generates("REDUCE_WINDOW", variants=WINDOW_TYPES)
def test_reduce_window(m, op, type):
    x = m.input(type, [n + 2 for n in m.shape(1, 4)])
    lists = [m.constant("int64", factors(m, len(x.shape), n)) for n in (3, 3, 2)]
    option = schema.ReduceWindowOptionsT()
    option.reduceFunction = m.integer(2 if type == "bool" else 1, 6)
    m.op(op, [x, m.input(type, []), *lists], m.tensor(type), option)


def stablehlo_window(m, x, function, **lists):
    option = options("StablehloReduceWindowOptions", bodySubgraphIndex=function, **lists)
    m.op("STABLEHLO_REDUCE_WINDOW", [x, m.input(x.type, [])], m.tensor(x.type), option)


@generates("STABLEHLO_REDUCE_WINDOW", variants=WINDOW_TYPES)
def test_stablehlo_reduce_window(m, op, type):
    x = m.input(type, [n + 2 for n in m.shape(1, 4)])
    rank, logic = len(x.shape), ["LOGICAL_AND", "LOGICAL_OR"]
    functions = logic if type == "bool" else [*ARITHMETIC, "ADD", "MUL", "MINIMUM", "MAXIMUM"]
    lists = {
        "windowStrides": factors(m, rank, 3),
        "baseDilations": factors(m, rank, 3),
        "windowDilations": factors(m, rank, 2),
        "padding": [m.integer(-1, 2) for _ in range(2 * rank)],
    }
    lists = {name: values for name, values in lists.items() if m.integer(0, 3)}
    function = body(m, m.choice(*functions))
    stablehlo_window(m, x, function, windowDimensions=factors(m, rank, 3), **lists)


@pytest.mark.parametrize("extent", [0, 3])
def test_windows_that_see_only_padding(extent):
    m = Model()
    x = m.input("int32", [extent])
    stablehlo_window(m, x, body(m, "ADD"), windowDimensions=[2], padding=[-4, 7 - extent])
    verify(m, Check(expected=lambda _, initial: [np.full(2, 3 * initial, np.int32)]))


@pytest.mark.parametrize(
    ("lists", "message"),
    [
        ({"windowDimensions": [2]}, "must have 2 values"),
        ({"windowStrides": [1, 0]}, "strides cannot include 0"),
        ({"padding": [0, 2**62, 0, 0]}, "padding cannot include"),
        ({"baseDilations": [2**31 - 1, 1]}, "would have extent"),
    ],
)
def test_bad_windows_are_refused(lists, message):
    m = Model()
    stablehlo_window(m, m.input("float32", [3, 3]), body(m, "ADD"), **lists)
    assert_refused(m, message)


@pytest.mark.parametrize(
    ("op", "option"), [("SUB", None), ("ADD", options("AddOptions", fusedActivationFunction=1))]
)
def test_another_body_is_refused(op, option):
    m = Model()
    stablehlo_window(m, m.input("float32", [3]), body(m, op, option), windowDimensions=[2])
    assert_refused(m, "its body, subgraph 1, must be a single")


class Slices:
    """A random pairing of an operand's slices with the parts of a stack."""

    def __init__(self, m, type, slices_last=False):
        self.operand = m.input(type, m.shape(1, 4))
        rank, batch = len(self.operand.shape), m.shape(1, 2, 3)
        self.dropped = [d for d in range(rank) if m.integer(0, 2) == 0]
        self.sizes = [
            1 if d in self.dropped else m.integer(1, n) for d, n in enumerate(self.operand.shape)
        ]
        self.indexed = m.rng.permutation(rank)[: m.integer(1, rank)].tolist()
        self.vector_dim = m.integer(0, len(batch))
        shape = [*batch[: self.vector_dim], len(self.indexed), *batch[self.vector_dim :]]
        self.indices = m.input(
            m.choice("int32", "int64"), shape, values=lambda: m.rng.integers(-1, 4, shape)
        )
        kept = [n for d, n in enumerate(self.sizes) if d not in self.dropped]
        places = np.arange(len(batch) + len(kept))
        places = places if slices_last else m.rng.permutation(places)
        self.slice_dims, self.stack = sorted(places[len(batch) :].tolist()), batch
        for d, n in zip(self.slice_dims, kept):
            self.stack.insert(d, n)


def gather(m, operand, indices, result_shape=(), **fields):
    result = m.tensor(operand.type, result_shape, operand.quant)
    m.op(
        "STABLEHLO_GATHER", [operand, indices], result, options("StablehloGatherOptions", **fields)
    )


@generates("STABLEHLO_GATHER", variants=["float32", "float16", "qint8", "int16", "int64", "bool"])
def test_gather(m, op, type):
    s = Slices(m, type)
    fields = {"offsetDims": s.slice_dims, "collapsedSliceDims": s.dropped, "sliceSizes": s.sizes}
    fields |= {"startIndexMap": s.indexed, "indexVectorDim": s.vector_dim}
    gather(m, s.operand, s.indices, s.stack, **fields)


ROWS = {"offsetDims": [1], "collapsedSliceDims": [0], "sliceSizes": [1, 2]}
ROWS |= {"startIndexMap": [0], "indexVectorDim": 1}
FAR_INDICES = [2, -(2**63), 2**63 - 1, 1]


def test_gather_with_implicit_vectors_clamps_any_index():
    m = Model()
    gather(m, m.input("float32", [3, 2]), m.constant("int64", FAR_INDICES), **ROWS)
    verify(m, Check(expected=lambda x: [x[[2, 0, 2, 1]]]))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"sliceSizes": [1, 3]}, "slice size 3 does not suit"),
        ({"sliceSizes": [1]}, "a slice size for each"),
        ({"offsetDims": [2]}, "name dimension 2"),
        ({"startIndexMap": [-1]}, "name dimension -1"),
        ({"startIndexMap": [0, 1]}, "vectors of 2"),
        ({"collapsedSliceDims": []}, "keep or drop"),
        ({"indexVectorDim": 2}, "index_vector_dim 2"),
    ],
)
def test_bad_gather_is_refused(fields, message):
    m = Model()
    gather(m, m.input("float32", [3, 2]), m.input("int32", [4]), **ROWS | fields)
    assert_refused(m, message)


def scatter(m, inputs, function, slice_dims, dropped, indexed, vector_dim):
    option = options(
        "StablehloScatterOptions",
        updateWindowDims=slice_dims,
        insertedWindowDims=dropped,
        scatterDimsToOperandDims=indexed,
        indexVectorDim=vector_dim,
        updateComputationSubgraphIndex=body(m, function),
    )
    m.op("STABLEHLO_SCATTER", inputs, m.tensor(inputs[0].type), option)


@generates("STABLEHLO_SCATTER", variants=SCATTER_TYPES)
def test_scatter(m, op, type):
    """The order of overlapping updates is open, but is LiteRT's where slices come last."""
    function = m.choice(None, *ARITHMETIC)
    s = Slices(m, type, slices_last=function is None or type == "float16")
    inputs = [s.operand, s.indices, m.input(type, s.stack)]
    scatter(m, inputs, function, s.slice_dims, s.dropped, s.indexed, s.vector_dim)


def test_scatter_with_implicit_vectors_skips_any_index_outside():
    m = Model()
    inputs = [m.input("int32", [3, 2]), m.constant("int64", FAR_INDICES), m.input("int32", [4, 2])]
    scatter(m, inputs, None, [1], [0], [0], 1)
    verify(m, Check(expected=lambda x, updates: [np.stack([x[0], updates[3], updates[0]])]))


def test_updates_that_do_not_match_the_indices_are_refused():
    m = Model()
    inputs = [m.input("int32", [3, 2]), m.input("int32", [4]), m.input("int32", [5, 2])]
    scatter(m, inputs, None, [1], [0], [0], 1)
    assert_refused(m, "must be 4, to match the indices")
