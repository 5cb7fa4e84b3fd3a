"""Slices whose place comes as data, while their shape does not."""

import numpy as np
import pytest

from support.builder import Model, options
from support.engines import on_twite
from support.graphs import apply, on_both_backends, run, step_names

X = np.arange(30, dtype=np.float32).reshape(6, 5)


def moving_slice(backend, sizes, strides=None, **fields):
    """Takes X and the begins. With `strides` it is a STRIDED_SLICE, and `sizes` are its ends."""
    m = Model()
    inputs = [m.input("float32", X.shape), m.input("int32", [2]), m.constant("int32", sizes)]
    if strides:
        option = options("StridedSliceOptions", **fields)
        part = apply(m, "STRIDED_SLICE", *inputs, m.constant("int32", strides), option=option)
    else:
        part = apply(m, "SLICE", *inputs)
    apply(m, "NEG", part)
    return on_twite(m.build(), backend)


@on_both_backends
@pytest.mark.parametrize(
    "sizes, fields, key",
    [
        ([2, 3], {}, lambda i, j: np.s_[i : i + 2, j : j + 3]),
        ([3, -1], {"strides": [2, -1], "offset": True}, lambda i, j: np.s_[i : i + 3 : 2, j, None]),
        (
            [0, 0],
            {"strides": [1, 1], "shrinkAxisMask": 1, "beginMask": 2, "endMask": 2},
            lambda i, j: np.s_[i],
        ),
    ],
)
def test_is_planned_before_its_begin_is_known(backend, sizes, fields, key):
    interpreter = moving_slice(backend, sizes, **fields)
    assert step_names(interpreter)[-1] == "NEG"
    for begins in [(0, 0), (3, 2), (1, 1)]:
        np.testing.assert_array_equal(run(interpreter, X, begins)[0], -X[key(*begins)])


@on_both_backends
def test_an_open_size_follows_the_begin(backend):
    interpreter = moving_slice(backend, [2, -1])
    for j in (0, 3):
        np.testing.assert_array_equal(run(interpreter, X, [1, j])[0], -X[1:3, j:])


@on_both_backends
@pytest.mark.parametrize("fields", [{}, {"strides": [1, 1], "offset": True}])
@pytest.mark.parametrize("begins", [(5, 0), (0, -1), (2**31 - 1, 0)])
def test_begin_without_room_is_refused(backend, fields, begins):
    with pytest.raises((ValueError, RuntimeError), match="not fit"):
        run(moving_slice(backend, [2, 3], **fields), X, begins)
