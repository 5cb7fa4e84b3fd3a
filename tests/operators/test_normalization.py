import numpy as np
import pytest

from support.builder import Model, Quant, options
from support.cases import Check, assert_refused, generates, verify

UNIT_RANGE = {"qint8": Quant(1 / 128, 0), "quint8": Quant(1 / 128, 128)}


def l2_normalization(m, x, type, **option):
    y = m.tensor(type, quant=UNIT_RANGE.get(type))
    m.op("L2_NORMALIZATION", [x], y, options("L2NormOptions", **option))


@generates("L2_NORMALIZATION", variants=["float32", *UNIT_RANGE])
def test_l2_normalization(m, op, type):
    shape = [*m.shape(0, 4, 4), m.choice(m.integer(1, 6), m.integer(7, 70))]
    l2_normalization(m, m.input(type, shape), type)
    return Check(cpu_steps=1)


@generates("LOCAL_RESPONSE_NORMALIZATION", variants=["float32"])
def test_local_response_normalization(m, op, type):
    option = options(
        "LocalResponseNormalizationOptions",
        radius=m.choice(0, 2, 5, 80),
        bias=m.choice(1, 2),
        alpha=m.choice(1e-4, 0.1, 1),
        beta=m.choice(0.5, 0.75, 1),
    )
    m.op(op, [m.input(type, [*m.shape(3, 3, 3), m.integer(1, 70)])], m.tensor(type), option)
    return Check(oracle="plain")  # the reference kernel's window is one element short


@pytest.mark.parametrize("type", ["float32", *UNIT_RANGE])
def test_l2_normalization_of_tiny_vectors(type):
    m = Model()
    values = np.array([[0, 0], [1, 0], [1, 1], [2, 1], [3, 4]]) * (1 if type[0] == "q" else 1e-7)
    l2_normalization(m, m.input(type, [5, 2], Quant(1), values=values), type)
    verify(m, Check(cpu_steps=1))


def test_l2_norm_whose_square_exceeds_32_bits():
    m = Model()
    x = m.input("qint8", [40_000], Quant(1, -128), values=np.full(40_000, 127))
    l2_normalization(m, x, "qint8")
    verify(m, Check(expected=lambda x: [np.ones_like(x)]))


def test_l2_normalization_with_an_activation_is_refused():
    m = Model()
    l2_normalization(m, m.input("float32", [3]), "float32", fusedActivationFunction=1)
    assert_refused(m, "cannot have a fused activation")


def test_l2_normalization_to_another_scale_is_refused():
    m = Model()
    m.op("L2_NORMALIZATION", [m.input("qint8", [3])], m.tensor("qint8", quant=Quant(0.5)))
    assert_refused(m, "must have scale 1/128 and zero point 0")


def test_negative_radius_is_refused():
    m = Model()
    option = options("LocalResponseNormalizationOptions", radius=-1)
    x = m.input("float32", [1, 1, 1, 3])
    m.op("LOCAL_RESPONSE_NORMALIZATION", [x], m.tensor("float32"), option)
    assert_refused(m, "radius of -1 is negative")
