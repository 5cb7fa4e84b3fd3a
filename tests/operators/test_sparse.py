"""Sparse constants, which are expanded as the file is read."""

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from support.builder import Model, options
from support.cases import Check, assert_refused, generates, verify


def index_list(m, values):
    kinds = ["Int32Vector", "Uint16Vector", "Uint8Vector"]
    kind = m.choice(*kinds[: 3 if max(values, default=0) < 256 else 2])
    return getattr(schema.SparseIndexVector, kind), options(kind, values=list(values))


def sparse_constant(m, type, dense, blocks, order, listed):
    """`blocks` maps dimensions to block sizes; `listed` says which levels list their indices."""
    rank = dense.ndim
    split = [
        n
        for d, size in enumerate(dense.shape)
        for n in (size // blocks.get(d, 1), blocks.get(d, 1))
    ]
    axes = [2 * d for d in order] + [2 * d + 1 for d in blocks]
    plain = [2 * d + 1 for d in range(rank) if d not in blocks]
    nodes = dense.reshape(split).transpose(axes + plain).reshape(1, *(split[a] for a in axes))
    levels = []
    for depth in range(len(axes)):
        level = options("DimensionMetadata", denseSize=nodes.shape[1])
        kept = np.ones(nodes.shape[:2], bool)
        if depth < rank and listed[depth]:
            kept = (nodes != 0).any(axis=tuple(range(2, nodes.ndim)))
            level = options("DimensionMetadata", format=schema.DimensionType.SPARSE_CSR)
            segments = [0, *np.cumsum(kept.sum(axis=1))]
            level.arraySegmentsType, level.arraySegments = index_list(m, segments)
            level.arrayIndicesType, level.arrayIndices = index_list(m, np.nonzero(kept)[1])
        nodes = nodes[kept]
        levels.append(level)
    tensor = m.constant(type, nodes)
    tensor.record.shape = list(dense.shape)
    tensor.record.sparsity = options(
        "SparsityParameters",
        traversalOrder=[*order, *range(rank, len(axes))],
        blockMap=list(blocks),
        dimMetadata=levels,
    )
    return tensor


def mostly_zeros(m, type, shape):
    dense = m.values(type, shape) * (m.rng.random(shape) < 0.3)
    dense.flat[0] = 1
    return dense


@generates("DENSIFY", variants=["float32", "float16", "int8"])
def test_densify(m, op, type):
    shape = m.shape(1, 4, 3)
    blocks = {d: m.integer(1, 3) for d in range(len(shape)) if m.choice(True, False)}
    dense = mostly_zeros(m, type, [n * blocks.get(d, 1) for d, n in enumerate(shape)])
    order = [int(d) for d in m.rng.permutation(len(shape))]
    listed = [m.choice(True, False) for _ in shape]
    m.op(op, [sparse_constant(m, type, dense, blocks, order, listed)], m.tensor(type))
    return Check(expected=m.choice(None, lambda: [dense]))


@generates("FULLY_CONNECTED", variants=["float32-sparse"])
def test_sparse_weights(m, op, _):
    dense = mostly_zeros(m, "float32", [m.integer(1, 20), 4 * m.integer(1, 9)])
    weights = sparse_constant(m, "float32", dense, m.choice({}, {1: 4}), [0, 1], [False, True])
    x = m.input("float32", [m.integer(1, 3), dense.shape[1]])
    m.op(op, [x, weights, None], m.tensor("float32"), options("FullyConnectedOptions"))


def small_model(dense):
    m = Model()
    tensor = sparse_constant(m, "float32", np.float32(dense), {1: 2}, [0, 1], [False, True])
    m.op("DENSIFY", [tensor], m.tensor("float32"))
    return m, tensor.record


def test_all_zeros_need_no_buffer():
    m, _ = small_model(np.zeros((2, 4)))
    verify(m, Check(expected=lambda: [np.zeros((2, 4), np.float32)]))


@pytest.mark.parametrize(
    "level, field, value, message",
    [
        (None, "traversalOrder", [0, 1], "orders 2 dimensions"),
        (None, "traversalOrder", [0, 0, 2], "not a permutation"),
        (None, "traversalOrder", [2, 1, 0], "not a permutation"),
        (None, "traversalOrder", [0, -1, 2], "not a permutation"),
        (None, "blockMap", [2], "lies in dimension 2 of 2"),
        (2, "denseSize", 0, "do not tile"),
        (2, "denseSize", 3, "do not tile"),
        (0, "denseSize", 3, "its size is 3, but must be 2"),
        (0, "format", 2, "format 2 is unknown"),
        (1, "arraySegments", [0, 1], "needs 3 segment bounds"),
        (1, "arraySegments", [1, 1, 2], "starting at 0"),
        (1, "arraySegments", [0, 2, 1], "segment 1 runs from 2 to 1"),
        (1, "arraySegments", [0, 2, 4], "of 3 indices"),
        (1, "arrayIndices", [0, 1, 2], "index 2 is not below 2"),
    ],
)
def test_bad_sparsity_is_refused(level, field, value, message):
    m, record = small_model([[1, 2, 3, 4], [0, 0, 5, 6]])
    target = record.sparsity if level is None else record.sparsity.dimMetadata[level]
    if field.startswith("array"):
        target, field = getattr(target, field), "values"
    setattr(target, field, value)
    assert_refused(m, message)


def test_too_few_values_are_refused():
    m, record = small_model([[1, 2, 3, 4], [0, 0, 5, 6]])
    m.file.buffers[record.buffer].data = np.zeros(20, np.uint8)
    assert_refused(m, "lists 6 values, but its buffer has only 20 bytes")


def test_a_few_bytes_cannot_claim_gigabytes():
    m, record = small_model([[1, 2, 3, 4], [0, 0, 5, 6]])
    record.shape = [2, 2**30]
    assert_refused(m, "would expand to over 1024 times")
