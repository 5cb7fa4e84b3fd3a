import numpy as np
import pytest

from support.builder import Model, options
from support.cases import Check, assert_refused, generates, verify
from support.engines import on_twite
from support.graphs import apply, reshape, run

TYPES = ["float32", "float16", "qint8", "quint8", "qint16", "int32", "int64", "bool", "string"]


@generates("RESHAPE", variants=TYPES)
def test_reshape(m, op, type):
    x = m.input(type, m.shape(1, 6, 3))
    shape = [int(n) for n in m.rng.permutation([*x.shape, 1])]
    if m.choice(True, False):
        shape[m.integer(0, len(shape) - 1)] = -1
    form = m.choice("tensor", "option", "both")
    inputs = [x] if form == "option" else [x, m.parameter("int32", shape)]
    option = None if form == "tensor" else options("ReshapeOptions", newShape=shape)
    m.op(op, inputs, m.tensor(type, quant=x.quant), option)


@generates("SQUEEZE", variants=TYPES)
def test_squeeze(m, op, type):
    x = m.input(type, m.shape(1, 6, 2))
    ones = [d - m.choice(0, len(x.shape)) for d, extent in enumerate(x.shape) if extent == 1]
    option = options("SqueezeOptions", squeezeDims=ones[: m.integer(0, len(ones))])
    m.op(op, [x], m.tensor(type, quant=x.quant), option)


@generates("EXPAND_DIMS", variants=TYPES)
def test_expand_dims(m, op, type):
    x = m.input(type, m.shape(int(type == "string"), 5))  # LiteRT misreads a scalar string
    axis = m.integer(-len(x.shape) - 1, len(x.shape))
    m.op(op, [x, m.parameter(m.choice("int32", "int64"), axis)], m.tensor(type, quant=x.quant))


@generates("RESHAPE", "SQUEEZE", "EXPAND_DIMS", variants=["int4", "uint4", "int2"])
def test_packed_types(m, op, type):
    a, b = m.shape(2, 2, 9)
    x = m.input(type, [a + 1, 1, b + 1])
    shape = {"RESHAPE": [-1], "SQUEEZE": [a + 1, b + 1], "EXPAND_DIMS": [1, *x.shape]}[op]
    extra = {"RESHAPE": [shape], "SQUEEZE": [], "EXPAND_DIMS": [0]}[op]
    m.op(op, [x, *(m.constant("int32", values) for values in extra)], m.tensor(type))
    return Check(expected=lambda values: [values.reshape(shape)])


@pytest.mark.parametrize("shape", [[1, 6], [-1, 6]])
@pytest.mark.parametrize("form", ["tensor", "option", "both"])
def test_reshape_at_the_end_of_an_old_classifier(form, shape):
    m = Model()
    x = m.input("quint8", [1, 1, 1, 6])
    inputs = [x] if form == "option" else [x, m.constant("int32", shape)]
    option = None if form == "tensor" else options("ReshapeOptions", newShape=shape)
    m.op("RESHAPE", inputs, m.tensor("quint8", quant=x.quant), option)
    verify(m, Check(expected=lambda values: [values.reshape(1, 6)]))


def test_reshape_of_an_empty_tensor():
    m = Model()
    m.op("RESHAPE", [m.input("float32", [0, 6]), m.constant("int32", [-1, 3])], m.tensor("float32"))
    verify(m)


def test_reshape_to_another_count_is_refused():
    m = Model()
    shape = m.constant("int32", np.array([4, 2]))
    m.op("RESHAPE", [m.input("float32", [2, 3]), shape], m.tensor("float32"))
    assert_refused(m, r"operator 0 \(RESHAPE\): tensor 1 .*\[2,3\]\) cannot be reshaped to \[4,2\]")


def test_output_is_no_view_of_an_input_through_an_earlier_stage():
    m = Model()
    x, shape = m.input("float32", [2, 3]), m.input("int32", [2])
    flat = reshape(m, x, [6])
    apply(m, "RESHAPE", flat, shape)  # a shape that comes as data starts a stage
    interpreter = on_twite(m.build())
    values = np.arange(6, dtype=np.float32)
    (result,) = run(interpreter, values.reshape(2, 3), [3, 2])
    interpreter.set_tensor(x.index, np.zeros(x.shape, np.float32))
    assert result.ravel().tolist() == values.tolist()
    np.testing.assert_array_equal(interpreter.get_tensor(m.record.outputs[0]), result)
