"""Products of two matrices on `cpu`, of which both may be computed."""

import numpy as np

from support.layers import RELU6, Network
from support.levels import (
    cases,
    check,
    check_with_epilogue,
    in_bytes_and_floats,
    in_signed_types,
    on_ref,
)


@in_signed_types
@cases("constant", False, True)
@cases(
    "left, right, adj_x, adj_y",
    ((4, 70, 33), (4, 33, 90), False, False),
    ((2, 3, 50, 64), (3, 130, 64), False, True),
    ((300, 65), (65, 40), False, False),  # threads share out the rows
    ((1, 7, 301), (1, 301, 520), False, False),  # and the columns
    ((2, 1, 45, 100), (1, 3, 45, 37), True, False),
    ((60, 130), (200, 60), True, True),
    ((200, 1, 9), (200, 9, 1), False, False),
)
def test_batch_matmul(variant, constant, left, right, adj_x, adj_y):
    n = Network(variant)
    a, depth = n.start(*left), left[-2 if adj_x else -1]
    b = n.operand(a, right) if constant else n.start(*right)
    y = n.matmul(a, b, adj_x=adj_x, adj_y=adj_y, span=25 * depth**0.5)
    if adj_x and y.quant:
        check(n, "")
        return
    word = "dense" if constant and not adj_x and np.prod(right[:-2]) == 1 else "matmul"
    check(n, word)
    check_with_epilogue(n, y, word)


@in_bytes_and_floats
@cases("shape, outputs", ((1, 40), 9), ((3, 50, 33), 150))
def test_fully_connected_with_computed_weights(variant, shape, outputs):
    n = Network(variant)
    weights = n.input(variant, (outputs, shape[-1]), n.quant(variant, span=1))
    y = n.fully_connected(n.start(*shape), outputs, clamp=RELU6, w=weights)
    check(n, "matmul", wanted=on_ref(n))
    check_with_epilogue(n, y, "matmul")
