"""Attention skips what its mask rules out, and multiplies 16-bit integers where it may."""

import numpy as np
import pytest

from support.builder import Quant, options
from support.cases import assert_close
from support.engines import ISAS, kernels, on_twite
from support.graphs import run
from support.traced import Traced, planned

KEYS = 300


def visible(pattern, queries):
    key, query = np.arange(KEYS), np.arange(queries)[:, None]
    return {
        "causal": key <= query + 40,
        "window": abs(key - 150 - query) < 20,
        "padded": (key < 97) & (query >= 0),
        "holes": (key // 32 % 3 == 1) & (query >= 0),
        "blind query": (key < 50) & (query != 0),
    }[pattern]


def attention(m, queries, seen, fill, depth=16, by_column=False, project=lambda x: x):
    q = project(m.given([2, queries, depth]))
    k, v = (project(m.given([2, KEYS, depth])) for _ in range(2))
    if by_column:
        k, v = (m.transpose(m.given(x.value.swapaxes(1, 2).copy()), [0, 2, 1]) for x in (k, v))
    scores = m.binary("MUL", m.matmul(q, k, adjoint=True), depth**-0.5)
    if fill == "select":
        scores = m.select(m.given(seen), scores, -1e9)
    else:
        scores = m.binary("ADD", scores, m.given(np.float32(np.where(seen, 0, fill))))
    return m.matmul(m.softmax(scores), v)


PATTERNS = ["causal", "window", "padded", "holes", "blind query"]
FILLS = ["select", -np.inf, np.finfo(np.float32).min]


@pytest.mark.parametrize("by_column", [False, True])
@pytest.mark.parametrize("queries", [1, 3, 70])
@pytest.mark.parametrize("fill", [*FILLS, -50])
@pytest.mark.parametrize("pattern", PATTERNS)
def test_results_are_those_of_the_whole_sum(pattern, fill, queries, by_column):
    m = Traced()
    text = m.finish(attention(m, queries, visible(pattern, queries), fill, 16, by_column)).verify()
    assert text.count("\n") == 1 and "cpu: attention;" in text


def assert_narrow(m, **extra):
    for threads, isa in enumerate(ISAS, 1):
        interpreter = on_twite(m.build(), threads=threads, isa=isa, **extra)
        assert_close(run(interpreter, *m.arguments()), m.wanted, 1e-3)
    assert ("attention i16x2" in kernels(interpreter)) == ("sse4.1" in ISAS)


@pytest.mark.parametrize(("depth", "by_column"), [(64, False), (67, True)])
@pytest.mark.parametrize("fill", FILLS)
@pytest.mark.parametrize("pattern", PATTERNS)
def test_allow_fp16_multiplies_pairs(pattern, fill, depth, by_column):
    m = Traced()
    m.finish(attention(m, 131, visible(pattern, 131), fill, depth, by_column))
    assert_narrow(m, allow_fp16=True)


def test_dynamic_range_models_multiply_pairs():
    """The projections are too short to be rounded, so that only attention's error shows."""
    m = Traced()

    def project(x):
        weights = m.constant("qint8", m.values("int8", [64, 8]), Quant(2**-8))
        real = m.file.buffers[weights.record.buffer].data.view(np.int8).reshape(64, 8) / 256
        value, option = (
            x.value @ np.float32(real.T),
            options("FullyConnectedOptions", keepNumDims=True),
        )
        return m.node("FULLY_CONNECTED", [x, weights, None], value, option)

    assert_narrow(m.finish(attention(m, 131, visible("causal", 131), -np.inf, 8, project=project)))


def cast(m, x, type):
    return m.node("CAST", [x], x.value.astype(type))


@pytest.mark.parametrize("by_column", [False, True])
@pytest.mark.parametrize("queries", [2, 40])
def test_a_scaled_or_float16_cache_is_read_where_it_lies(queries, by_column):
    m = Traced()
    keys = m.binary("MUL", m.broadcast(m.given([2, 1, KEYS, 24]), [2, 3, KEYS, 24]), 0.2)
    values = cast(
        m, m.given([2, 1, 19, KEYS] if by_column else [2, 1, KEYS, 19], "float16"), "float32"
    )
    weights = m.softmax(m.matmul(m.given([2, 3, queries, 24]), keys, adjoint=True))
    assert planned(m, m.matmul(weights, values, adjoint=by_column)) == ["attention(t, t, t)"]
