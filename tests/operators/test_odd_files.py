"""Oddities that other tools leave in files, and that LiteRT runs."""

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from support.builder import Model
from support.cases import Check, assert_refused, verify
from support.graphs import apply, variable


@pytest.mark.parametrize("seed", range(6))
def test_operators_in_any_order(seed):
    m = Model(seed)
    x = m.input("float32", [2, 6])
    root = apply(m, "SQRT", apply(m, "ABS", x))
    m.output(apply(m, "SUB", apply(m, "MUL", root, apply(m, "NEG", x)), root))
    m.rng.shuffle(m.record.operators)
    verify(m, Check(expected=lambda x: [np.sqrt(abs(x)) * (-x - 1)]))


def test_reordering_keeps_a_read_after_its_assignment():
    m = Model()
    x, handle, read = m.input("float32", [3]), variable(m), m.tensor("float32", [3])
    m.output(apply(m, "NEG", read))
    m.op("ASSIGN_VARIABLE", [handle, x], [])
    m.op("READ_VARIABLE", [handle], read)
    verify(m, Check(expected=lambda x: [-x]))


def test_a_cycle_is_refused():
    m = Model()
    later = m.tensor("float32", [3])
    m.op("ABS", [apply(m, "ADD", m.input("float32", [3]), later)], later)
    assert_refused(m, "is read before anything writes it")


def test_an_absent_input_of_the_graph_is_left_out():
    m = Model()
    apply(m, "ABS", m.input("float32", [3]))
    m.record.inputs.insert(0, -1)
    verify(m, Check(expected=lambda x: [abs(x)]))


@pytest.mark.parametrize("kind", ["CustomQuantization", "BlockwiseQuantization"])
def test_quantization_that_names_details_but_has_none(kind):
    m = Model()
    y = apply(m, "QUANTIZE", m.input("float32", [2, 6]), type="qint8")
    y.record.quantization.detailsType = getattr(schema.QuantizationDetails, kind)
    steps = np.float32(y.quant.scale), y.quant.zero_point

    def quantize(x):
        return [np.int8((np.rint(x / steps[0]) + steps[1]).clip(-128, 127))]

    verify(m, Check(expected=quantize, ref_steps=1))
