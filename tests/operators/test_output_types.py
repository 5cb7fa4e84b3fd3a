"""Stored output types that LiteRT's kernels overwrite."""

import pytest

from support.builder import Model, options
from support.cases import Check, assert_refused, verify
from support.graphs import apply


@pytest.mark.parametrize(
    "op, types, stored",
    [
        ("ADD", "int32 int32", "float32"),
        ("DEQUANTIZE", "qint8", "uint8"),
        ("FLOOR", "float32", "int64"),
        ("LESS", "float32 float32", "float32"),
        ("RANK", "float32", "float32"),
        ("SELECT", "bool int64 int64", "bool"),
        ("WHERE", "bool", "int32"),
    ],
)
def test_type_follows_from_the_inputs(op, types, stored):
    m = Model()
    apply(m, op, *(m.input(type, [3, 5]) for type in types.split()), type=stored)
    verify(m)


def test_corrected_types_reach_the_next_operator():
    m = Model()
    option = options("ShapeOptions", outType=4)  # int64
    shape = apply(m, "SHAPE", m.input("float32", [3, 5]), option=option)
    parts = [m.tensor("float32"), m.tensor("int32")]
    m.op("SPLIT", [m.constant("int32", 0), shape], parts, options("SplitOptions", numSplits=2))
    verify(m)


def test_a_type_that_litert_would_not_overwrite_is_refused():
    m = Model()
    apply(m, "MUL", m.input("float32", [4]), m.input("float32", [4]), type="int32")
    assert_refused(m, "has the types float32 float32 > int32")


@pytest.mark.parametrize("type", ["qint8", "quint8"])
def test_a_corrected_type_gains_the_stored_scale(type):
    m = Model()
    x = m.input(type, [4, 5])
    total = m.op("ADD", [x, x], m.tensor("float32", quant=m.quant(type, 16)))
    apply(m, "ADD", x, total)
    verify(m, Check(cpu_steps=2))
