import numpy as np
import pytest

from support.builder import Model, options
from support.cases import Check, assert_refused, generates, verify

UNSORTED = [f"UNSORTED_SEGMENT_{name}" for name in ("SUM", "PROD", "MAX", "MIN")]


def segments(m, op, data, ids, *count):
    parameters = [m.parameter("int32", values) for values in (ids, *count)]
    m.op(op, [data, *parameters], m.tensor(data.type))


@generates("SEGMENT_SUM", variants=["float32", "int32"])
def test_sorted(m, op, type):
    ids = np.cumsum([0, *m.rng.integers(0, 2, m.integer(0, 9))])
    segments(m, op, m.input(type, [len(ids), *m.shape(0, 3, 7)]), ids)
    return Check(oracle="plain")


@generates(*UNSORTED, variants=["float32", "int32"])
def test_unsorted(m, op, type):
    count = m.integer(1, 5)
    ids = m.rng.integers(-1, count, m.shape(0, 2, 4))
    data = m.input(type, [*ids.shape, *m.shape(0, 3, 7)])
    segments(m, op, data, ids, m.choice(count, [count]))


@generates("CUMSUM", variants=["float32", "int32", "int64"])
def test_cumsum(m, op, type):
    x = m.input(type, m.choice([*m.shape(0, 2), m.integer(1, 150)], m.shape(4, 8, 3)))
    axis = m.parameter("int32", m.integer(-len(x.shape), len(x.shape) - 1))
    flags = {name: m.choice(True, False) for name in ("exclusive", "reverse")}
    m.op(op, [x, axis], m.tensor(type), options("CumsumOptions", **flags))


def test_sorted_ids_may_leave_gaps():
    m = Model()
    segments(m, "SEGMENT_SUM", m.input("int32", [3], values=[1, 2, 4]), [1, 1, 3])
    verify(m, Check(expected=lambda *_: [np.int32([0, 3, 0, 4])]))


@pytest.mark.parametrize("op", UNSORTED)
def test_no_slices(op):
    m = Model()
    m.op(
        op,
        [m.input("float32", [0, 2]), m.input("int32", [0]), m.constant("int32", 3)],
        m.tensor("float32"),
    )
    verify(m)


@pytest.mark.parametrize(
    ("op", "parameters", "message"),
    [
        ("SEGMENT_SUM", [[1, 0]], "must be sorted"),
        ("SEGMENT_SUM", [[-1, 0]], "not negative"),
        ("SEGMENT_SUM", [[0, 2**31 - 1]], "would have extent 2147483648"),
        ("SEGMENT_SUM", [[0, 0, 1]], r"must have shape \[2\]"),
        (UNSORTED[0], [[0, 2], 2], "holds 2, but there are 2 segments"),
        (UNSORTED[0], [[0, 0], -1], "would have extent -1"),
        (UNSORTED[0], [np.zeros([2, 3, 1]), 1], r"must have shape \[2,3\]"),
        ("CUMSUM", [2], "axis 2 is out of range"),
    ],
)
def test_bad_parameters_are_refused(op, parameters, message):
    m = Model()
    segments(m, op, m.input("float32", [2, 3]), *parameters)
    assert_refused(m, message)
