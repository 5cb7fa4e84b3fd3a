"""Byte operators whose tables are straight lines, which some levels compute instead."""

import numpy as np
import pytest

from support.builder import Model, Quant, options
from support.engines import ISAS, on_litert, on_twite, results


def ramp(m, op, source, target):
    def quant(type, scale):
        return Quant(scale, m.integer(0, 255) - 128 * (type == "qint8"))

    stored = np.arange(256).astype(source.removeprefix("q"))
    x = m.input(source, [256], quant(source, 0.1), values=stored)
    ratio = m.choice(0.5, 1, 3, 40, *np.exp(m.rng.uniform(-2, 2, 12)))
    alpha = m.choice(0, 0.01, 0.1, 0.2, 1, 1.5, -0.3)
    option = options("LeakyReluOptions", alpha=alpha) if op == "LEAKY_RELU" else None
    return m.op(op, [x], m.tensor(target, [256], quant(target, 0.1 / ratio)), option)


@pytest.mark.parametrize("op", ["LEAKY_RELU", "QUANTIZE"])
@pytest.mark.parametrize("source", ["qint8", "quint8"])
def test_every_byte_is_litert_s(op, source):
    m = Model()
    targets = [source] if op == "LEAKY_RELU" else ["qint8", "quint8"]
    m.output(*(ramp(m, op, source, m.choice(*targets)) for _ in range(200)))
    content = m.build()
    wanted = results(on_litert(content, "ref"), m.feeds)
    for isa in ISAS:
        np.testing.assert_array_equal(results(on_twite(content, isa=isa), m.feeds), wanted)
