"""Random graphs of views, maps, GEMMs and updates, where rewrites meet one another."""

from ctypes import c_size_t, c_void_p

import numpy as np
import pytest

from support.cases import SEEDS, assert_close
from support.engines import on_twite
from support.traced import Traced
from twite._library import lib


def any_axis(m, x):
    return m.integer(0, len(x.shape) - 1)


def reshape(m, x, earlier):
    factors = [p for n in x.shape for p in ((2, n // 2) if n % 2 == 0 else (n,))]
    factors = m.choice(factors, list(m.rng.permutation(factors)))
    cuts = sorted(m.rng.integers(0, len(factors) + 1, m.integer(1, 3)))
    return m.reshape(x, [int(np.prod(part)) for part in np.split(factors, cuts)])


def transpose(m, x, earlier):
    return m.transpose(x, m.rng.permutation(len(x.shape)))


def cut(m, x, earlier):
    axis = any_axis(m, x)
    start = m.choice(0, m.integer(0, x.shape[axis] - 1))
    return m.slice(x, axis, start, m.choice(x.shape[axis], m.integer(start + 1, x.shape[axis])))


def reverse(m, x, earlier):
    return m.reverse(x, any_axis(m, x))


def broadcast(m, x, earlier):
    return m.broadcast(x, [m.integer(1, 3) if n == 1 else n for n in x.shape])


def pad(m, x, earlier):
    return m.pad(x, [[m.choice(0, 0, 0, 2), m.choice(0, 0, 1)] for _ in x.shape])


def partner(m, x, earlier):
    """Broadcasts to the shape of `x`."""
    fitting = [t for t in earlier if t.shape == x.shape]
    shape = [m.choice(n, n, 1) for n in x.shape[m.choice(0, 0, 1) :]]
    if m.rng.random() < 0.6:
        return m.choice(*fitting)
    return m.given(shape) if m.rng.random() < 0.5 else m.known(m.values("float32", shape))


def unary(m, x, earlier):
    return m.unary(m.choice("ABS", "NEG", "TANH", "RELU", "LOGISTIC"), x)


def binary(m, x, earlier):
    pair = [x, partner(m, x, earlier)][:: m.choice(1, -1)]
    return m.binary(m.choice("ADD", "SUB", "MUL", "MAXIMUM"), *pair)


def select(m, x, earlier):
    """Both sides meet where the condition turns, so rounding cannot flip a result."""
    other = partner(m, x, earlier)
    return m.select(m.binary("GREATER", x, other), x, m.unary("NEG", m.unary("NEG", other)))


def concatenate(m, x, earlier):
    others = [m.choice(*(t for t in earlier if t.shape == x.shape)) for _ in range(m.integer(1, 2))]
    parts = [x, *(m.choice(unary, lambda m, t, _: t)(m, t, earlier) for t in others)]
    return m.concatenate(parts[:: m.choice(1, -1)], any_axis(m, x))


def update(m, x, earlier):
    part = m.choice(cut, lambda m, x, _: m.given([m.integer(1, n) for n in x.shape]))(m, x, earlier)
    return m.update(x, part, [m.integer(0, n - k) for n, k in zip(x.shape, part.shape)])


def matmul(m, x, earlier):
    other = m.unary("TANH", m.choice(*(t for t in earlier if t.shape == x.shape)))
    return m.binary("MUL", m.matmul(x, other, adjoint=True), 1 / x.shape[-1])


def attention(m, x, earlier):
    scores = matmul(m, x, earlier)
    for _ in range(m.integer(0, 2)):
        scores = m.choice(unary, binary)(m, scores, [scores])
    return m.matmul(m.softmax(scores), m.choice(*(t for t in earlier if t.shape == x.shape)))


def dense(m, x, earlier):
    return m.dense(x, m.choice(x.shape[-1], 3, 20))


def softmax(m, x, earlier):
    return m.softmax(x)


VIEWS = [reshape, transpose, transpose, cut, reverse, broadcast]
BLOCKS = [*VIEWS, unary, binary, binary, select, concatenate, update, pad, dense, softmax]


def random_model(seed):
    m = Traced(seed)
    earlier = [
        m.given([m.choice(1, 2, 3, 4, 6) for _ in range(m.integer(1, 3))] + [m.choice(2, 8, 32)])
    ]
    for _ in range(m.integer(2, 10)):
        x = m.choice(earlier[-1], earlier[-1], earlier[-1], m.choice(*earlier))
        is_small = x.value.size < 4000
        block = m.choice(*BLOCKS, *[matmul, attention] * (x.shape[-2] < 70)) if is_small else cut
        earlier.append(block(m, x, earlier))
    outputs = {
        t.index: t
        for t in [earlier[-1], *(m.choice(*earlier[1:]) for _ in range(m.choice(0, 1, 2)))]
    }
    return m.finish(*outputs.values())


@pytest.mark.parametrize("seed", range(25 * SEEDS))
def test_results_are_numpys(seed):
    random_model(seed).verify(2e-4)


def bind(interpreter, index, array):
    runner = interpreter._runner
    handle = runner._select(0)
    tensor = c_void_p(lib.twite_runner_tensor(handle, index))
    memory = c_void_p(array.ctypes.data), c_size_t(array.nbytes)
    assert lib.twite_runner_bind(c_void_p(handle), tensor, *memory, None) == 0


@pytest.mark.parametrize("seed", range(25 * SEEDS))
def test_outputs_may_be_bound_over_inputs(seed):
    """Most outputs start where an input does, and some a little before or after."""
    m = random_model(seed)
    interpreter = on_twite(m.build(), m.choice("cpu", "cpu", "cpu", "ref"))
    size = max(array.size for array in [*m.arguments(), *m.wanted]) + 8
    buffers = np.zeros([len(m.feeds) + len(m.wanted), size], np.float32)
    inputs = [row[4:].view(a.dtype)[: a.size] for row, a in zip(buffers, m.arguments())]
    rows = m.choice(range(len(buffers)), m.rng.permutation(len(buffers)))
    outputs = [buffers[row, m.choice(4, 4, 4, 1, 7) :][: a.size] for row, a in zip(rows, m.wanted)]
    for index, array in zip([*m.record.inputs, *m.record.outputs], inputs + outputs):
        bind(interpreter, index, array)
    for _ in range(2):
        for array, values in zip(inputs, m.arguments()):
            array[:] = values.ravel()
        assert lib.twite_runner_run(c_void_p(interpreter._runner._select(0)), None) == 0
        assert_close(outputs, [array.ravel() for array in m.wanted], 2e-4)
