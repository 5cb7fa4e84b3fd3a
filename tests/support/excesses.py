"""Small files that ask for far too much, each with the words of its refusal."""

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from .builder import Model, Quant, Subgraph, options
from .graphs import apply, call_once, composite, function, like, variable

FAR_MORE = "far more than a file of its size can hold"
TOO_LARGE = "out of memory"
EXCESSES = {}


def excess(refusal):
    def register(fill):
        def build():
            m = Model()
            fill(m)
            return m.build()

        EXCESSES[fill.__name__] = build, refusal
        return fill

    return register


def shared(record):
    """Has a table stored once, however often it is used."""
    pack, offsets = record.Pack, []

    def pack_once(builder):
        if not offsets:
            offsets.append(pack(builder))
        return offsets[0]

    record.Pack = pack_once
    return record


def negate(m):
    return apply(m, "NEG", m.input("float32", [1]))


def fill(m, *shape):
    shape, value = m.constant("int32", shape), m.constant("float32", 1)
    return apply(m, "FILL", shape, value, type="float32")


def repeat_tensor(m, tensor, count):
    negate(m)
    m.record.tensors += [shared(tensor.record)] * count


def list_nothing(tensor, shape, rows):
    """Makes a matrix sparse, with no value in any of its rows."""
    listed = options("DimensionMetadata", format=schema.DimensionType.SPARSE_CSR)
    listed.arraySegmentsType = listed.arrayIndicesType = schema.SparseIndexVector.Uint8Vector
    listed.arraySegments = options("Uint8Vector", values=np.zeros(rows + 1, np.uint8))
    listed.arrayIndices = options("Uint8Vector", values=np.zeros(0, np.uint8))
    levels = [options("DimensionMetadata", denseSize=rows), listed]
    tensor.record.shape = shape
    tensor.record.sparsity = options(
        "SparsityParameters", traversalOrder=[0, 1], dimMetadata=levels
    )
    return tensor


@excess(TOO_LARGE)
def huge_input(m):
    x = m.tensor("float32", [2**14, 2**14])
    m.record.inputs = [x.index]
    apply(m, "NEG", x)


@excess(TOO_LARGE)
def huge_variable(m):
    apply(m, "NEG", m.tensor("float32", [2**14, 2**14], variable=True))


@excess(TOO_LARGE)
def huge_result(m):
    apply(m, "ADD", m.input("float32", [2**14, 1]), m.input("float32", [1, 2**14]))


@excess(TOO_LARGE)
def huge_folded_constant(m):
    fill(m, 2**14, 2**14)


@excess(TOO_LARGE)
def huge_table_of_an_operator(m):
    apply(m, "RFFT2D", m.constant("float32", [[1]]), m.constant("int32", [1, 2**28]))
    m.record.tensors[-1].type = schema.TensorType.COMPLEX64


@excess("negative or too large")
def size_that_overflows(m):
    apply(m, "NEG", m.tensor("float32", [2**30] * 8))


@excess("its rank is 9, and the limit is 8")
def rank_9(m):
    apply(m, "NEG", m.input("float32", [1] * 9))


@excess("expand to over 1024 times")
def huge_sparse_constant(m):
    apply(m, "DENSIFY", list_nothing(m.constant("float32", [0]), [4, 2**26], 4))


@excess("expand to over 16 times")
def huge_sparse_constant_in_a_padded_file(m):
    m.constant("uint8", np.zeros(2**20))
    apply(m, "DENSIFY", list_nothing(m.constant("float32", [0]), [4, 2**25], 4))


@excess("calls itself")
def recursive_subgraph(m):
    call_once(m, 0)


@excess("nest more than 32 deep")
def deep_calls(m):
    callee = function(m, [], lambda g: [])
    for _ in range(33):
        caller = Subgraph(m)
        call_once(caller, callee)
        callee = caller.index
    call_once(m, callee)


@excess("multiply to more than 16777216 operators")
def doubling_calls(m):
    x = m.input("float32", [1])
    callee = function(m, [x], lambda g, x: [apply(g, "NEG", x)])
    for _ in range(30):

        def twice(g, x, callee=callee):
            return [composite(g, callee, [composite(g, callee, [x], like(g, x))], like(g, x))]

        callee = function(m, [x], twice)
    composite(m, callee, [x], like(m, x))


@excess("it has 257 branches, and the limit is 256")
def many_branches(m):
    option = options("StablehloCaseOptions", branchSubgraphIndices=[Subgraph(m).index] * 257)
    m.op("STABLEHLO_CASE", [m.input("int32", [])], [], option)


@excess("its name is longer than 1024 bytes")
def long_name_of_a_variable(m):
    variable(m, "v" * 1025)


@excess(FAR_MORE)
def shared_subgraph(m):
    repeat_tensor(m, m.tensor("float32"), 2000)
    m.file.subgraphs = [shared(m.record)] * 2000


@excess(FAR_MORE)
def shared_operator(m):
    m.op("ADD_N", [m.input("float32", [1])] * 10_000, [])
    m.record.operators = [shared(m.record.operators[0])] * 10_000


@excess(FAR_MORE)
def shared_name(m):
    repeat_tensor(m, m.tensor("float32", name="n" * 500_000), 10_000)


@excess(FAR_MORE)
def shared_scales(m):
    repeat_tensor(m, m.tensor("int8", [50_000], Quant(np.ones(50_000))), 10_000)


@excess(FAR_MORE)
def shared_sparse_rows(m):
    repeat_tensor(m, list_nothing(m.constant("float32", [0]), [500_000, 0], 500_000), 10_000)


@excess(FAR_MORE)
def shared_custom_options(m):
    m.op("Mfcc", [], [], custom=bytes(500_000))
    m.record.operators = [shared(m.record.operators[0])] * 10_000


@excess(FAR_MORE)
def shared_options(m):
    x = m.input("float32", [1])
    option = shared(options("ReshapeOptions", newShape=np.ones(100_000, np.int32)))
    for _ in range(2000):
        apply(m, "RESHAPE", x, option=option)
