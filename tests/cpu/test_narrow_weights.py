"""Float16 and weight-only matrices, which `cpu` keeps as narrow as the file has them."""

import numpy as np
import pytest

from support.builder import Quant
from support.cases import assert_close
from support.engines import on_twite, results
from support.layers import RELU6, Network
from support.levels import cases, check, epilogue
from support.products import in_blocks

FORMATS = {"float16": "w16", "int8": "w8", "int4": "w4"}


def dequantized(n, stored):
    return n.op("DEQUANTIZE", [stored], n.tensor("float32", stored.shape))


def weights(n, type, shape, zero_points=True, block=None):
    """A constant, and the floats that it stands for."""
    size = 1 / np.sqrt(shape[1])
    if type == "float16":
        values = np.float16(n.rng.normal(0, size, shape))
        return n.constant(type, values), np.float64(values)
    values = n.values(type, shape)
    groups = (shape[0], shape[1] // (block or shape[1]))
    scales = np.float32(n.rng.uniform(0.5, 1.5, groups) * size / values.std())
    offsets = n.rng.integers(-7, 8, groups) * zero_points
    real = (values.reshape(*groups, -1) - offsets[..., None]) * np.float64(scales[..., None])
    if block:
        stored = in_blocks(
            n, n.constant(type, values), block, scales, offsets if zero_points else None
        )
    else:
        stored = n.constant(type, values, Quant(scales[:, 0], offsets[:, 0]))
    return stored, real.reshape(shape)


def check_against_numpy(n, real, word):
    (inputs,) = n.feeds.values()
    check(
        n, word, wanted=[np.float32(np.clip(x @ real.T + n.added, 0, 6)) for x in inputs], steps=1
    )


class KnownBias(Network):
    def bias(self, x, filter, count):
        self.added = np.float32(self.rng.normal(0, 0.4, count))
        return self.constant("float32", self.added)


@cases("rows, depth, columns", (1, 520, 190), (2, 1000, 64), (3, 4200, 61), (230, 264, 200))
@pytest.mark.parametrize("type", FORMATS)
def test_the_arithmetic_stays_float32(type, rows, depth, columns):
    n = KnownBias("float32")
    stored, real = weights(n, type, (columns, depth), zero_points=rows != 2)
    n.fully_connected(n.start(rows, depth), columns, w=dequantized(n, stored), clamp=RELU6)
    check_against_numpy(n, real, FORMATS[type])


@cases("rows, block, zero_points", (1, 32, True), (2, 8, False), (9, 24, True), (9, 384, False))
@pytest.mark.parametrize("type", ["int8", "int4"])
def test_blocks(type, rows, block, zero_points):
    n = KnownBias("float32")
    stored, real = weights(n, type, (120, 1152), zero_points, block)
    n.fully_connected(n.start(rows, 1152), 120, w=dequantized(n, stored), clamp=RELU6)
    check_against_numpy(n, real, FORMATS[type])


@pytest.mark.parametrize("type", ["int8", "int4"])
def test_a_small_matrix_is_not_taken_for_dynamic_range(type):
    n = KnownBias("float32")
    stored, real = weights(n, type, (64, 256), zero_points=False)
    n.fully_connected(n.start(5, 256), 64, w=dequantized(n, stored), clamp=RELU6)
    check_against_numpy(n, real, "dense f32")


@pytest.mark.parametrize("rows", [1, 100])
def test_an_epilogue(rows):
    n = Network("float32")
    w = dequantized(n, weights(n, "int8", (500, 128))[0])
    epilogue(n, n.fully_connected(n.start(rows, 128), 500, w=w))
    check(n, "w8", steps=1)


@pytest.mark.parametrize("type", ["int8", "int4"])
def test_a_tied_embedding_is_never_expanded(type):
    """The table has 2 MiB at most, and would have 8 MiB as floats."""
    n = KnownBias("float32")
    stored, real = weights(n, type, (8192, 256))
    table, ids = dequantized(n, stored), [0, 8191, 77]
    rows = n.op(
        "EMBEDDING_LOOKUP",
        [n.input("int32", [3], values=np.array(ids)), table],
        n.tensor("float32", [3, 256]),
    )
    n.fully_connected(rows, 8192, w=table)
    got = results(on_twite(n.build(), memory_budget=4 << 20), n.feeds)
    assert_close(got[:1], [np.float32(real[ids] @ real.T + n.added)], 1e-5)
