"""Embeddings, and the operators that turn text into their indices."""

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from support.builder import PACKED_BITS, Model, Quant, in_blocks, options
from support.cases import Check, assert_refused, generates, verify

TYPES = ["float32", "float16", "qint8", "quint8", "qint16", "int32", "int64", "bool"]


def random_ids(m, rows, count=None):
    count = m.integer(1, 6) if count is None else count
    return m.input("int32", [count], values=lambda: m.rng.integers(0, rows, count))


@generates("EMBEDDING_LOOKUP", variants=TYPES)
def test_embedding(m, op, type):
    table = m.input(type, m.shape(2, 4))
    m.op(op, [random_ids(m, table.shape[0]), table], m.tensor(type, quant=table.quant))


@generates(
    "EMBEDDING_LOOKUP",
    variants=[
        f"{a}-{b}" for a in ("int8", "uint8", "int4", "int2") for b in ("float32", "float16")
    ],
)
def test_hybrid_embedding(m, op, variant):
    stored, result = variant.split("-")
    rows, per_byte = m.integer(1, 9), 8 // PACKED_BITS.get(stored, 8)
    if per_byte > 1 and m.choice(True, False):
        size, blocks = m.choice(4, 32), m.integer(1, 3)
        scales = m.constant("float16", m.rng.uniform(0.01, 0.5, (rows, blocks)))
        table = in_blocks(m.constant(stored, m.values(stored, [rows, blocks * size])), size, scales)
    else:
        shape = [rows, *m.shape(0, 1), per_byte * m.integer(1, 20)]
        quant = Quant(m.rng.uniform(0.01, 0.1, m.choice(1, rows)))
        table = m.constant(stored, m.values(stored, shape), quant)
    m.op(op, [random_ids(m, rows), table], m.tensor(result))
    return Check(tolerance=0)


@pytest.mark.parametrize("stored", ["int8", "uint8", "int4", "uint4", "int2"])
@pytest.mark.parametrize("blockwise", [False, True])
def test_embedding_with_zero_points_and_rows_that_split_bytes(stored, blockwise):
    m = Model()
    values, groups = m.values(stored, [5, 9]), (5, 3 if blockwise else 1)
    scales, zeros = np.float32(m.rng.uniform(0.1, 1, groups)), m.rng.integers(1, 4, groups)
    table = m.constant(stored, values, None if blockwise else Quant(scales.ravel(), zeros.ravel()))
    if blockwise:
        in_blocks(table, 3, m.constant("float32", scales), m.constant("int32", zeros))
    m.op("EMBEDDING_LOOKUP", [random_ids(m, 5, 12), table], m.tensor("float32"))
    real = np.float32(values.reshape(*groups, -1) - zeros[..., None]) * scales[..., None]
    verify(m, Check(expected=lambda ids: [real.reshape(5, 9)[ids]]))


@pytest.mark.parametrize("index", [-1, 3])
def test_embedding_index_out_of_range_is_refused(index):
    m = Model()
    inputs = [m.input("int32", [1], values=[index]), m.input("float32", [3, 2])]
    m.op("EMBEDDING_LOOKUP", inputs, m.tensor("float32"))
    assert_refused(m, rf"holds index {index}, outside \[0, 3\)")


@pytest.mark.parametrize(
    ("size", "scales", "message"),
    [(0, 4, "blocks of 0"), (3, 4, "blocks of 3"), (4, 3, "must have 4 elements")],
)
def test_bad_blocks_are_refused(size, scales, message):
    m = Model()
    table = m.constant("int4", np.zeros([2, 8]))
    in_blocks(table, size, m.constant("float16", np.ones(scales)))
    m.op("EMBEDDING_LOOKUP", [random_ids(m, 2), table], m.tensor("float32"))
    assert_refused(m, message)


def sparse_embedding(m, positions, dense_shape, combiner):
    table, count = m.input("float32", [7, *m.shape(1, 2)]), len(positions)
    inputs = [
        random_ids(m, 7, count),
        m.parameter("int32", positions),
        m.parameter("int32", dense_shape),
        m.input("float32", [count], values=lambda: m.rng.uniform(0.5, 2, count)),
        table,
    ]
    option = options("EmbeddingLookupSparseOptions", combiner=combiner)
    m.op("EMBEDDING_LOOKUP_SPARSE", inputs, m.tensor("float32"), option)


@generates("EMBEDDING_LOOKUP_SPARSE", variants=["float32-sum", "float32-mean", "float32-sqrtn"])
def test_sparse_embedding(m, op, variant):
    shape, combiner = m.shape(1, 3), getattr(schema.CombinerType, variant.split("-")[1].upper())
    sparse_embedding(m, np.argwhere(m.rng.random(shape) < 0.5), shape, combiner)


def test_sparse_position_out_of_range_is_refused():
    m = Model()
    sparse_embedding(m, [[0, 0], [2, 0]], [2, 2], schema.CombinerType.MEAN)
    assert_refused(m, r"holds index 2, outside \[0, 2\)")


@generates("HASHTABLE_LOOKUP", variants=[*TYPES, "string"])
def test_hashtable_lookup(m, op, type):
    table = m.input(type, [m.integer(1, 12), *m.shape(0, 0 if type == "string" else 2)])
    keys = m.parameter("int32", np.sort(m.rng.permutation(20)[: table.shape[0]]) - 4)
    outputs = [m.tensor(type, quant=table.quant), m.tensor("uint8")]
    m.op(op, [random_ids(m, 16, 9), keys, table], outputs)


def projection(m, seeds, rows, kind, weighted=False):
    inputs = [m.input("float32", seeds), rows]
    inputs += [m.input("float32", rows.shape[:1])] if weighted else []
    m.op("LSH_PROJECTION", inputs, m.tensor("int32"), options("LSHProjectionOptions", type=kind))


@generates("LSH_PROJECTION", variants=["int32", "float32", "uint8", "int64", "string"])
def test_projection(m, op, type):
    seeds = [m.integer(1, 4), m.integer(1, 28)]
    projection(m, seeds, m.input(type, m.shape(1, 3)), m.integer(1, 2), m.choice(True, False))


@pytest.mark.parametrize("size", [4, 5, 7, 8, 16, 17, 32, 33, 64, 65, 128, 129, 200])
def test_projection_hashes_keys_of_every_class_of_length(size):
    m = Model(size)
    projection(m, [2, 32], m.input("uint8", [3, size - 4]), schema.LSHProjectionType.DENSE)
    verify(m)


@pytest.mark.parametrize(
    ("bits", "type", "kind", "message"),
    [(33, "int32", 1, "at most 32"), (2, "int32", 0, "neither")],
)
def test_bad_projection_is_refused(bits, type, kind, message):
    m = Model()
    projection(m, [1, bits], m.input(type, [2]), kind)
    assert_refused(m, message)


def skip_gram(m, sentence, size, skip, include_all):
    option = options(
        "SkipGramOptions", ngramSize=size, maxSkipSize=skip, includeAllNgrams=include_all
    )
    m.op("SKIP_GRAM", [m.input("string", [1], values=sentence)], m.tensor("string"), option)


@generates("SKIP_GRAM", variants=["string", "string-all"])
def test_skip_gram(m, op, variant):
    def sentence():
        words = [b"w%d" % 7**i + m.choice(b" ", b"  ", b"\t\n") for i in range(m.integer(0, 9))]
        return [b"".join(words) + m.choice(b"", "caf\u00e9".encode())]

    skip_gram(m, sentence, m.integer(1, 4), m.integer(0, 3), variant.endswith("all"))


def test_skip_gram_keeps_the_word_after_a_leading_space():
    m = Model()
    skip_gram(m, [b" a b c"], 2, 0, False)
    verify(m, Check(expected=lambda _: [np.array([b"a b", b"b c"], object)]))


def test_skip_gram_explores_no_dead_ends():
    m, sentence = Model(), b" ".join([b"word"] * 80)
    skip_gram(m, [sentence], 80, 80, False)
    verify(m, Check(expected=lambda _: [np.array([sentence], object)]))


def test_skip_gram_with_too_many_results_is_refused():
    m = Model()
    skip_gram(m, [b" ".join([b"w" * 500] * 80)], 40, 80, False)
    assert_refused(m, "take more than")
