"""Weights that `cpu` must pack more than once: shared ones and computed ones."""

import numpy as np
import pytest

from support.builder import Quant
from support.engines import ISAS, kernels, on_twite
from support.layers import Network
from support.levels import (
    check,
    in_all_types,
    in_signed_types,
)


@in_signed_types
def test_nodes_that_share_weights_in_different_layouts(variant):
    n = Network(variant)
    large, small = n.start(1, 20, 20, 32), n.start(1, 2, 2, 32)
    w = n.filter(large, [32, 3, 3, 32], 0, 288)
    n.output(n.conv(large, 32, 3, w=w), n.conv(small, 32, 3, w=w), n.conv(large, 32, 3, 2, w=w))
    n.output(n.conv(n.start(1, 6, 6, 64), 32, 3, groups=2, w=w))
    n.output(*(n.transposed(small, 32, 3, stride, w=w) for stride in (1, 2, 3)))
    check(n, "dense")


@in_all_types
def test_tensors_that_share_a_buffer_but_not_its_shape_or_quantization(variant):
    n = Network(variant)
    stored = n.filter(n.start(1), [24, 36], None, 36)

    def alias(shape, factor):
        quant = stored.quant
        if quant:
            quant = Quant(quant.scale * factor, quant.zero_point + (variant == "quint8") * factor)
        tensor = n.tensor(stored.type, shape, quant)
        tensor.record.buffer = stored.record.buffer
        return tensor

    for factor in (1, 2):
        n.output(n.fully_connected(n.start(3, 36), 24, w=alias([24, 36], factor)))
        n.output(n.fully_connected(n.start(3, 24), 36, w=alias([36, 24], factor)))
        n.output(n.conv(n.start(1, 5, 5, 4), 24, 3, w=alias([24, 3, 3, 4], factor)))
        for size in ([3, 3], [1, 9], [9, 1]):
            n.output(n.depthwise(n.start(1, 9, 9, 96), size, w=alias([1, *size, 96], factor)))
    check(n, "depthwise")


class ComputedWeights(Network):
    def constant(self, type, values):
        """Is negated from an input, which differs from run to run."""
        given = self.input(type, np.shape(values), values=lambda: self.rng.permuted(values))
        return self.unary("NEG", given)


def test_computed_weights_are_packed_again_on_every_run():
    """In layers that would otherwise run in bands, and in one that would take Winograd."""
    n = ComputedWeights("float32")
    x = n.start(1, 56, 56, 16)
    n.conv(n.conv(n.depthwise(n.conv(x, 96, 1), 3), 32, 1), 32, 3)
    check(n, "pack")


def test_a_budget_that_fits_each_image_size_fits_them_in_turn():
    """The filter has 9 MiB. Its three layouts have 9, 16 and 36 MiB, which is 61 MiB together."""
    n = Network("float32")
    n.conv(n.start(1, 2, 2, 512), 512, 3)
    interpreter = on_twite(n.build(), memory_budget=50 << 20)
    index, layouts = interpreter.get_input_details()[0]["index"], set()
    for side in [2, 8, 32, 8, 2, 32]:
        interpreter.resize_tensor_input(index, [1, side, side, 512])
        interpreter.allocate_tensors()
        layouts.update(kernels(interpreter))
    assert len(layouts) == 3


@pytest.mark.parametrize("isa", ISAS)
def test_one_row_and_many_rows_share_one_packed_matrix(isa):
    """The matrix has 4 MiB, and would have 8 MiB more if it were also packed as 16-bit integers."""
    n = Network("qint8")
    one, many = n.start(1, 2048), n.start(256, 2048)
    w = n.filter(one, [2048, 2048], None, 2048)
    n.output(n.fully_connected(one, 2048, w=w), n.fully_connected(many, 2048, w=w))
    on_twite(n.build(), isa=isa, memory_budget=8 << 20).allocate_tensors()
