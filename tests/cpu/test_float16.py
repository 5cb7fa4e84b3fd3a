"""Float16 activations: layers run in float32 between casts, and element-wise operators round."""

import numpy as np
import pytest

from support.cases import assert_close
from support.engines import on_twite
from support.graphs import run
from support.traced import Traced, outline


class Halves(Traced):
    """NumPy rounds each result to float16 too."""

    def given(self, value, type="float16"):
        return super().given(value, type)

    def known(self, value, type="float16"):
        return super().known(value, type)


def assert_runs_on_cpu(m, *results):
    text = m.finish(*results).verify(4e-3)
    assert "# ref" not in text
    assert_close(run(on_twite(m.build(), "ref"), *m.arguments()), m.wanted, 4e-3)
    return outline(text)


LAYERS = {
    "fully connected": lambda m: m.dense(m.given([5, 70]), 33),
    "one row": lambda m: m.dense(m.given([1, 130]), 70),
    "convolution": lambda m: m.conv(m.given([1, 7, 6, 5]), 19, 3),
    "matmul": lambda m: m.matmul(m.given([2, 5, 9]), m.given([2, 9, 20])),
    "constant matmul": lambda m: m.matmul(m.given([5, 9]), m.known(m.values("float16", [9, 20]))),
    "mean": lambda m: m.mean(m.given([4, 300]), [1]),
    "softmax": lambda m: m.softmax(m.given([4, 37])),
}


@pytest.mark.parametrize("layer", LAYERS)
def test_layers(layer):
    m = Halves()
    assert_runs_on_cpu(m, m.unary("TANH", LAYERS[layer](m)))


def test_elementwise_operators_round_each_result():
    m = Halves()
    a, b = m.given(np.float16(np.arange(1000, 1100))), m.given([100])
    total = m.binary("SUB", m.binary("ADD", a, b), a)
    m.finish(m.select(m.binary("GREATER", total, b), total, m.binary("MUL", a, a)))
    (result,) = run(on_twite(m.build()), *m.arguments())
    np.testing.assert_array_equal(result, m.wanted[0])


@pytest.mark.parametrize("second", [[], [37], [5, 1], [5, 37]], ids=str)
def test_operands_of_any_layout_meet_constants(second):
    m = Halves()
    a, b, two = m.given([5, 37]), m.given(second), m.known(2.0)
    product = m.binary("MUL", m.binary("SUB", b, a), two)
    bounded = m.unary("TANH", product)
    assert_runs_on_cpu(m, m.binary("SUB", two, m.binary("MUL", bounded, two)))


@pytest.mark.parametrize("queries", [1, 20])
def test_attention_is_one_step(queries):
    m = Halves()
    scores = m.matmul(m.given([2, queries, 16]), m.given([2, 130, 16]), adjoint=True)
    weights = m.softmax(m.binary("MUL", scores, 0.125))
    lines = assert_runs_on_cpu(m, m.matmul(weights, m.given([2, 130, 24])))
    assert [line.split("(")[0] for line in lines] == ["map", "attention", "map"]
