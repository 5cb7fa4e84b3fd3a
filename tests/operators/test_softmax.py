import numpy as np
import pytest

from support.builder import Model, Quant, dtype_of, integer_range, options
from support.cases import Check, assert_refused, generates, verify

PROBABILITIES = {
    "qint8": Quant(1 / 256, -128),
    "quint8": Quant(1 / 256, 0),
    "qint16": Quant(1 / 32768, 0),
    "qint8-qint16": Quant(1 / 65536, -32768),
    "quint8-qint16": Quant(1 / 65536, -32768),
}
LOGARITHMS = {"qint8": Quant(1 / 16, 127), "quint8": Quant(1 / 16, 255)}


def logits(m, type):
    depth = m.choice(m.integer(1, 12), m.integer(13, 70), m.integer(71, 500))
    return m.input(type, [*m.shape(0, 3, 4), depth], m.quant(type, m.choice(0.5, 8, 20, 100, 4000)))


@generates("SOFTMAX", variants=["float32", "float16", *PROBABILITIES])
def test_softmax(m, op, variant):
    types = variant.split("-")
    y = m.tensor(types[-1], quant=PROBABILITIES.get(variant))
    m.op(op, [logits(m, types[0])], y, options("SoftmaxOptions", beta=m.choice(1, 1, 0.3, 2.5)))
    return Check(cpu_steps=1)


@generates("LOG_SOFTMAX", variants=["float32", *LOGARITHMS])
def test_log_softmax(m, op, type):
    m.op(op, [logits(m, type)], m.tensor(type, quant=LOGARITHMS.get(type)))
    return Check(cpu_steps=1)


def test_16_bit_sums_reach_every_segment_of_the_reciprocal():
    m = Model()
    x, y = m.input("qint16", [5000, 4], Quant(1e-4)), m.tensor("qint16", quant=Quant(2**-15))
    m.op("SOFTMAX", [x], y, options("SoftmaxOptions", beta=1))
    verify(m, Check(cpu_steps=1))


def verify_by_reals(op, type, shape, input_quant, quant, beta=1.0):
    m = Model()
    option = options("SoftmaxOptions", beta=beta) if op == "SOFTMAX" else None
    m.op(op, [m.input(type, shape, input_quant)], m.tensor(type, quant=quant), option)

    def expected(values):
        exponents = values.astype(float) * input_quant.scale * beta
        logs = exponents - np.logaddexp.reduce(exponents, axis=-1, keepdims=True)
        steps = np.round((np.exp(logs) if op == "SOFTMAX" else logs) / quant.scale)
        return [np.clip(steps + quant.zero_point, *integer_range(type)).astype(dtype_of(type))]

    verify(m, Check(expected=expected, ref_steps=1))


@pytest.mark.parametrize("op", ["SOFTMAX", "LOG_SOFTMAX"])
def test_any_output_quantization_is_honoured(op):
    verify_by_reals(op, "quint8", [3, 5], Quant(0.02, 100), Quant(0.03, 200))


@pytest.mark.parametrize("beta", [0, -1, 1e-12, 1e30])
@pytest.mark.parametrize("type", ["qint8", "quint8"])
def test_extreme_beta(type, beta):
    verify_by_reals("SOFTMAX", type, [3, 5], Quant(0.02), PROBABILITIES[type], beta)


@pytest.mark.parametrize(
    ("op", "type", "quant"),
    [
        ("SOFTMAX", "qint8", PROBABILITIES["qint8"]),
        ("SOFTMAX", "qint16", PROBABILITIES["qint16"]),
        ("LOG_SOFTMAX", "qint8", LOGARITHMS["qint8"]),
    ],
)
def test_long_flat_rows_do_not_overflow(op, type, quant):
    verify_by_reals(op, type, [70_000], Quant(1e-6), quant)


@pytest.mark.parametrize("op", ["SOFTMAX", "LOG_SOFTMAX"])
def test_masked_and_large_logits(op):
    m = Model()
    values = [[-np.inf, 0, 1, -np.inf], [1000, 999, -1000, 0]]
    option = options("SoftmaxOptions", beta=1) if op == "SOFTMAX" else None
    m.op(op, [m.input("float32", [2, 4], values=values)], m.tensor("float32"), option)
    verify(m)


@pytest.mark.parametrize("shape", [[0, 3], [3, 0]], ids=str)
def test_empty_input(shape):
    m = Model()
    m.op("SOFTMAX", [m.input("float32", shape)], m.tensor("float32"))
    verify(m, Check(expected=lambda x: [x]))


def test_scalar_is_refused():
    m = Model()
    m.op("LOG_SOFTMAX", [m.input("float32", [])], m.tensor("float32"))
    assert_refused(m, "must have rank 1 to 8")
