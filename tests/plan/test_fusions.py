"""The fusions that models from PyTorch need, each as a small model and the text of its plan."""

import numpy as np
import pytest

from support.engines import on_twite
from support.graphs import run
from support.traced import Traced, planned


def test_convolution_takes_its_activation_past_an_unrelated_operator():
    m = Traced()
    y = m.conv(m.given([1, 6, 6, 8]), 16)
    other = m.unary("ABS", m.given([5]))
    assert sorted(planned(m, m.unary("TANH", y), other)) == [
        "convolution(t, c, c) -> TANH(.)",
        "map(ABS(t)) in place if bound",
    ]


def test_attention_is_found_past_an_unrelated_operator():
    m = Traced()
    scores = m.matmul(m.given([2, 9, 8]), m.given([2, 11, 8]), adjoint=True)
    other = m.softmax(m.given([3, 5]))
    lines = planned(m, m.matmul(m.softmax(scores), m.given([2, 11, 4])), other)
    assert lines == ["SOFTMAX(t) in place if bound", "attention(t, t, t)"]


def masked_by_selection(m, tokens):
    queries, keys, values = (m.given([1, 2, tokens, 16]) for _ in range(3))
    seen = m.given(np.tril(np.ones([tokens, tokens], bool)))
    scores = m.select(seen, m.binary("MUL", m.matmul(queries, keys, adjoint=True), 0.25), -1e30)
    return m.matmul(m.softmax(scores), values)


def test_attention_takes_a_selection_as_its_mask():
    m = Traced()
    assert planned(m, masked_by_selection(m, 70)) == [
        "attention(t, t, t) scores SELECT_V2(t, MUL(., c), c)"
    ]


def test_attention_needs_no_room_for_its_scores():
    m, tokens = Traced(), 1500
    m.finish(masked_by_selection(m, tokens))
    limit = tokens * tokens + 2**22  # The mask takes one byte for each pair, and the scores eight.
    (result,) = run(on_twite(m.build(), memory_budget=limit), *m.arguments())
    np.testing.assert_allclose(result, m.wanted[0], atol=1e-4)


def by_broadcast(m, queries, keys, values, mask):
    queries = m.reshape(queries, [2, 3, -1, 8])
    keys, values = (m.reshape(x, [2, 1, -1, 8]) for x in (keys, values))
    scores = m.binary("ADD", m.matmul(queries, keys, adjoint=True), mask)
    return m.matmul(m.softmax(scores), values)


def by_broadcast_to(m, queries, keys, values, mask):
    def repeated(x):
        return m.reshape(m.broadcast(m.reshape(x, [2, 1, 40, 8]), [2, 3, 40, 8]), [6, 40, 8])

    scores = m.matmul(queries, m.transpose(repeated(keys), [0, 2, 1]))
    return m.matmul(m.softmax(m.binary("ADD", scores, mask)), repeated(values))


def by_reshapes_around_the_mask(m, queries, keys, values, mask):
    scores = m.matmul(m.reshape(queries, [2, -1, 8]), keys, adjoint=True)
    scores = m.binary("ADD", m.reshape(scores, [6, -1, 40]), mask)
    return m.matmul(m.softmax(m.reshape(scores, [2, -1, 40])), values)


@pytest.mark.parametrize("tokens", [1, 21])
@pytest.mark.parametrize("form", [by_broadcast, by_broadcast_to, by_reshapes_around_the_mask])
def test_grouped_query_attention_is_one_step(form, tokens):
    m = Traced()
    inputs = [m.given(shape) for shape in ([6, tokens, 8], [2, 40, 8], [2, 40, 8], [tokens, 40])]
    assert planned(m, form(m, *inputs)) == ["attention(t, t, t) scores ADD(., t)"]


def test_transposes_around_elementwise_operators_cancel():
    m = Traced()
    x = m.transpose(m.given([2, 5, 7, 20]), [0, 3, 1, 2])
    y = m.unary("TANH", m.binary("MUL", x, m.values("float32", [20, 1, 1])))
    assert planned(m, m.transpose(y, [0, 2, 3, 1])) == ["map(TANH(MUL(t, c))) in place if bound"]


def test_rotary_embedding_is_one_step():
    m = Traced()
    x, cosines, sines = m.given([3, 10, 32]), m.given([10, 32]), m.given([10, 32])
    halves = [m.unary("NEG", m.slice(x, 2, 16, 32)), m.slice(x, 2, 0, 16)]
    turned = m.binary("MUL", m.concatenate(halves, 2), sines)
    assert planned(m, m.binary("ADD", m.binary("MUL", x, cosines), turned)) == [
        "map(ADD(MUL(t, t), MUL(NEG(t), t))) | map(ADD(MUL(t, t), MUL(t, t)))"
    ]


def test_prelu_spelled_as_a_selection_is_an_epilogue():
    m = Traced()
    x = m.conv(m.given([1, 6, 6, 8]), 24, 3)
    y = m.select(m.binary("GREATER", x, 0), x, m.binary("MUL", x, m.values("float32", [24])))
    assert planned(m, y) == ["convolution(t, c, c) -> SELECT_V2(GREATER(., c), ., MUL(., c))"]


def test_update_writes_only_its_slice():
    m = Traced()
    table = m.unary("NEG", m.given([50, 8]))
    assert planned(m, m.update(table, m.given([2, 8]), [17, 0])) == [
        "map(NEG(t)) in place if bound",
        "update(t, t, t) in place",
    ]
