"""BATCH_MATMUL with the transposes around it, and attention, on the cpu backend."""

from itertools import permutations

import numpy as np
import pytest

from support.builder import Model, Quant, options
from support.fusion import binary, number, steps_on_cpu
from support.graphs import apply, reshape


def transpose(m, x, order):
    return apply(m, "TRANSPOSE", x, m.constant("int32", order))


def transposed_input(m, type, shape, order):
    """Has `shape` after the transposition."""
    return transpose(m, m.input(type, np.take(shape, np.argsort(order))), order)


def matmul(m, a, b, **adjoints):
    result = m.tensor(a.type, quant=m.quant(a.type, 150))
    return m.op("BATCH_MATMUL", [a, b], result, options("BatchMatMulOptions", **adjoints))


def softmax(m, x):
    return apply(m, "SOFTMAX", x, option=options("SoftmaxOptions", beta=0.5))


@pytest.mark.parametrize("type", ["float32", "qint8"])
@pytest.mark.parametrize("place", ["left", "right", "adjoint right", "result"])
@pytest.mark.parametrize("order", list(permutations(range(3)))[1:], ids=str)
def test_product_absorbs_a_transpose_that_keeps_rows_or_columns_whole(order, place, type):
    m = Model()

    def operand(shape, is_transposed):
        return transposed_input(m, type, shape, order) if is_transposed else m.input(type, shape)

    left, adjoint = operand([3, 50, 19], place == "left"), place == "adjoint right"
    right = operand([3, 70, 19] if adjoint else [3, 19, 70], "right" in place)
    result = matmul(m, left, right, adjY=adjoint)
    if place == "result":
        transpose(m, result, order)
    is_absorbed = order[2] == 2 or (place != "result" and order[1] == 2)
    assert len(steps_on_cpu(m, steps=1)) == (1 if is_absorbed else 2)


@pytest.mark.parametrize("seed", range(60))
def test_product_among_random_transposes_and_reshapes(seed):
    m = Model(seed)
    a, b, rows, depth, columns = (m.choice(1, 2, 3, 4, 9) for _ in range(5))
    adjoints = {"adjX": m.choice(False, True), "adjY": m.choice(False, True)}

    def operand(matrix, is_adjoint):
        shape = [m.choice(a, 1), b, *(matrix[::-1] if is_adjoint else matrix)]
        before = m.choice(shape, m.rng.permutation(shape), [shape[0] * b, *shape[2:]])
        x = transposed_input(m, "float32", before, m.rng.permutation(len(before)))
        return reshape(m, x, shape)

    left = operand([rows, depth], adjoints["adjX"])
    result = matmul(m, left, operand([depth, columns], adjoints["adjY"]), **adjoints)
    shape = m.choice([-1, b, rows, columns], [-1, rows, columns], [-1, columns, rows])
    transpose(m, reshape(m, result, shape), m.rng.permutation(len(shape)))
    assert "matmul f32" in steps_on_cpu(m)


def scaled(m, scores, shape):
    return binary(m, "MUL", number(m, 0.3), scores)


def capped(m, scores, shape):
    inner = apply(m, "TANH", binary(m, "DIV", scores, number(m, 9)))
    return binary(m, "MUL", inner, number(m, -9))


def causal(m, scores, shape):
    mask = np.triu(np.full(shape[2:], -np.inf), 1)
    return binary(m, "ADD", scaled(m, scores, shape), m.constant("float32", mask))


def padded(m, scores, shape):
    """The mask is computed only after the first product."""
    mask = apply(m, "EXP", m.input("float32", [shape[0], 1, 1, shape[3]]))
    return reshape(m, binary(m, "SUB", reshape(m, scores, shape), mask), shape)


@pytest.mark.parametrize("adjust", [scaled, capped, causal, padded])
@pytest.mark.parametrize(
    "sizes", [(2, 3, 5, 7, 4, 9), (1, 5, 130, 100, 33, 70), (1, 2, 1, 300, 16, 16)], ids=str
)
def test_attention_is_one_step(sizes, adjust):
    m = Model()
    batch, heads, rows, count, depth, width = sizes
    queries = transposed_input(m, "float32", [batch, heads, rows, depth], [0, 2, 1, 3])
    keys = transposed_input(m, "float32", [batch, heads, depth, count], [0, 2, 3, 1])
    weights = softmax(m, adjust(m, matmul(m, queries, keys), [batch, heads, rows, count]))
    values = apply(m, "TANH", m.input("float32", [batch, count, m.choice(heads, 1), width]))
    transpose(m, matmul(m, weights, transpose(m, values, [0, 2, 1, 3])), [0, 2, 1, 3])
    assert steps_on_cpu(m) == ["map"] * (2 if adjust is padded else 1) + ["attention"]


@pytest.mark.parametrize("obstacle", ["output", "broadcast", "right", "adjoint"])
def test_attention_in_pieces(obstacle):
    m = Model()
    x = m.input("float32", [2, 6, 6])
    weights = softmax(m, matmul(m, x, x, adjY=True))
    values = m.input("float32", [3, 2, 6, 6] if obstacle == "broadcast" else [2, 6, 6])
    operands = [values, weights] if obstacle == "right" else [weights, values]
    m.output(matmul(m, *operands, adjX=obstacle == "adjoint"))
    if obstacle == "output":
        m.output(weights)
    assert steps_on_cpu(m) == ["matmul f32", "softmax", "matmul f32"]


def test_scaled_sums_beyond_32_bits_saturate():
    m = Model()
    x = m.input("qint8", [2, 4, 40], Quant(1))
    result = m.tensor("qint8", quant=Quant(2**-14))
    m.op("BATCH_MATMUL", [x, x], result, options("BatchMatMulOptions", adjY=True))
    steps_on_cpu(m)
