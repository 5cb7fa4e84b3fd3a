import numpy as np
import pytest
from ai_edge_litert.schema_py_generated import TensorType

from support.builder import Model, options
from support.cases import Check, assert_refused, generates, verify

TYPES = ["float32", "qint8", "quint8", "qint16", "int32", "int64"]
NAN, INF = np.nan, np.inf


def with_ties(m, type, shape):
    """An input drawn from a pool of values, which is often small."""
    pool = m.values(type, [m.choice(3, 20, 1000)])
    return m.input(type, shape, values=lambda: m.rng.choice(pool, shape))


def arg(m, op, x, axis, index_type="int32", axis_type="int32"):
    table = "ArgMaxOptions" if op == "ARG_MAX" else "ArgMinOptions"
    option = options(table, outputType=getattr(TensorType, index_type.upper()))
    m.op(op, [x, m.parameter(axis_type, axis)], m.tensor(index_type), option)


def top_k(m, x, k, index_type="int32", k_type="int32"):
    outputs = [m.tensor(x.type, quant=x.quant), m.tensor(index_type)]
    m.op("TOPK_V2", [x, m.parameter(k_type, k)], outputs)


def unique(m, x, index_type="int32"):
    option = options("UniqueOptions", idxOutType=getattr(TensorType, index_type.upper()))
    m.op("UNIQUE", [x], [m.tensor(x.type, quant=x.quant), m.tensor(index_type)], option)


@generates("ARG_MAX", "ARG_MIN", variants=[*TYPES, "bool"])
def test_arg(m, op, type):
    shape = m.choice([*m.shape(0, 3), m.integer(1, 150)], m.shape(5, 8, 3))
    axis = m.choice(-1, m.integer(-len(shape), len(shape) - 1))
    index_type, axis_type = m.choice("int32", "int64"), m.choice("int32", "int64")
    arg(m, op, with_ties(m, type, shape), m.choice(axis, [axis]), index_type, axis_type)
    function = np.argmax if op == "ARG_MAX" else np.argmin
    if type in ("qint16", "int64"):  # which LiteRT lacks
        return Check(expected=lambda x, *_: [function(x, axis).astype(index_type)])
    return Check()


@generates("TOPK_V2", variants=TYPES)
def test_top_k(m, op, type):
    depth = m.integer(1, 70)
    x = with_ties(m, type, [*m.shape(0, 3, 3), depth])
    k = m.choice(1, depth, m.integer(1, depth), m.integer(1, depth))
    top_k(m, x, k, m.choice("int32", "int16"), m.choice("int32", "int16"))


@generates("UNIQUE", variants=TYPES)
def test_unique(m, op, type):
    unique(m, with_ties(m, type, [m.integer(1, 200)]), m.choice("int32", "int64"))


@generates("WHERE", variants=["bool", "float32", "int8", "uint8", "int32", "uint32", "int64"])
def test_where(m, op, type):
    shape, share = m.choice(m.shape(1, 4, 7), m.shape(5, 8, 3)), m.choice(0, 0.1, 0.5, 1)

    def sparse_values():
        values = m.values(type, shape) * (m.rng.random(shape) < share)
        values.flat[m.integer(0, values.size - 1)] = 1  # LiteRT cannot return an empty result
        return values

    m.op(op, [m.input(type, shape, values=sparse_values)], m.tensor("int64"))


@pytest.mark.parametrize(("op", "sign"), [("ARG_MIN", 1), ("ARG_MAX", -1)])
@pytest.mark.parametrize(
    ("values", "index"),
    [
        ([5, 3, NAN, 1, 8], 3),
        ([NAN, 2, 1, 1], 2),
        ([NAN, INF], 1),
        ([NAN, NAN], 0),
        ([1, 0.0, -0.0], 1),
        ([NAN] * 37 + [2, 1] + [NAN] * 30, 38),
    ],
)
def test_arg_skips_nan(op, sign, values, index):
    m = Model()
    arg(m, op, m.input("float32", [len(values)], values=sign * np.float32(values)), 0)
    verify(m, Check(expected=lambda *_: [np.int32(index)]))


def test_top_k_ranks_nan_last():
    m = Model()
    values, order = np.float32([NAN, -0.0, -INF, 2, -NAN, 0.0]), np.int32([3, 1, 5, 2, 0, 4])
    top_k(m, m.input("float32", [6], values=values), 6)
    verify(m, Check(expected=lambda *_: [values[order], order]))


def test_unique_keeps_each_nan():
    m = Model()
    unique(m, m.input("float32", [6], values=[NAN, 0.0, 1, NAN, -0.0, 1]))
    expected = [np.float32([NAN, 0, 1, NAN]), np.int32([0, 1, 2, 3, 1, 2])]
    verify(m, Check(expected=lambda *_: expected))


def test_unique_of_the_most_negative_integer():
    m = Model()
    unique(m, m.input("int64", [3], values=[-(2**63), 2**63 - 1, -(2**63)]))
    verify(m)


def test_unique_of_nothing():
    m = Model()
    unique(m, m.input("float32", [0]))
    verify(m, Check(expected=lambda x: [x, np.int32([])]))


@pytest.mark.parametrize("k", [0, -1])
def test_top_k_of_nothing(k):
    m = Model()
    top_k(m, m.input("int32", [2, 3]), k)
    verify(m, Check(expected=lambda x, *_: [x[:, :0], x[:, :0]]))


@pytest.mark.parametrize(
    "values", [np.float32(2), np.zeros([2, 0]), np.zeros([2, 3]), np.float32([-0.0, NAN])], ids=str
)
def test_where_at_the_edges(values):
    m = Model()
    m.op("WHERE", [m.input("float32", values.shape, values=values)], m.tensor("int64"))
    verify(m, Check(expected=lambda x: [np.argwhere(x)]))


def test_arg_over_an_empty_axis_is_refused():
    m = Model()
    arg(m, "ARG_MAX", m.input("float32", [2, 0]), 1)
    assert_refused(m, "dimension 1 of .* is empty")


def test_the_option_overrides_the_stored_index_type():
    m = Model()
    inputs = [m.input("float32", [2]), m.constant("int32", 0)]
    m.op(
        "ARG_MAX", inputs, m.tensor("int32"), options("ArgMaxOptions", outputType=TensorType.INT64)
    )
    verify(m)


@pytest.mark.parametrize(
    ("shape", "k", "message"),
    [([2, 3], 4, "k is 4"), ([], 0, "must have rank 1"), ([40_000], 1, "too long for int16")],
)
def test_bad_top_k_is_refused(shape, k, message):
    m = Model()
    top_k(m, m.input("float32", shape), k, "int16")
    assert_refused(m, message)
