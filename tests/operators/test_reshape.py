import numpy as np

from support.builder import Model, options
from support.cases import assert_refused, generates, verify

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


def test_reshape_of_an_empty_tensor():
    m = Model()
    m.op("RESHAPE", [m.input("float32", [0, 6]), m.constant("int32", [-1, 3])], m.tensor("float32"))
    verify(m)


def test_reshape_to_another_count_is_refused():
    m = Model()
    shape = m.constant("int32", np.array([4, 2]))
    m.op("RESHAPE", [m.input("float32", [2, 3]), shape], m.tensor("float32"))
    assert_refused(m, r"operator 0 \(RESHAPE\): tensor 1 .*\[2,3\]\) cannot be reshaped to \[4,2\]")
