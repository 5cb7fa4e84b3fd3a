"""Operators that combine or rank the elements along an axis or under a window."""

from typing import Any

import numpy as np

from support.builder import Quant, integer_range, options

from .catalogue import IMAGE, NUMBERS, PIXELS, REALS, Shape, indices, integers, layers, like

AXES = (IMAGE, [1, 2]), (IMAGE, [3]), (PIXELS, [1, 2]), (PIXELS, [3]), ((999, 21), [1])
AXES_AND_ALL = *AXES, (IMAGE, [0, 1, 2, 3]), ((999, 5, 7), [1])
ROWS = ((128, 384),), ((1, 32000),), ((9999, 3),), ((999, 21),)
# Each has the size and the stride of its window.
WINDOWS = (IMAGE, 2, 2), (IMAGE, 3, 1), (IMAGE, 3, 2), ((1, 7, 7, 1024), 7, 7), (PIXELS, 3, 1)
ODD_WINDOWS = ((1, 35, 35, 20), 3, 1), ((1, 8, 8, 256), 3, 1), ((1, 13, 13, 128), 5, 1)


@layers("SUM MEAN REDUCE_MAX", NUMBERS, *AXES_AND_ALL)
@layers("REDUCE_MIN REDUCE_PROD", "float32 qint8 int32", *AXES[:2], AXES[3])
@layers("REDUCE_ANY REDUCE_ALL", "bool", *AXES_AND_ALL)
def reduce(m: Any, op: str, type: str, shape: Shape, axes: Shape) -> None:
    # A product of values near 1 meets no denormals.
    is_product = op == "REDUCE_PROD" and type == "float32"
    x = m.input(type, shape, values=m.rng.uniform(0.99, 1.01, shape) if is_product else None)
    y = m.tensor(type) if op in ("SUM", "MEAN") else like(m, x)
    m.op(op, [x, integers(m, axes)], y, options("ReducerOptions", keepDims=True))


@layers("ARG_MAX", "float32 qint8 quint8 int32 bool", (IMAGE, 3), (IMAGE, 1), (PIXELS, 3))
@layers("ARG_MAX ARG_MIN", "float32 qint8 int32", ((1, 32000), 1), ((999, 21), 1))
def search(m: Any, op: str, type: str, shape: Shape, axis: int) -> None:
    option = options(op.title().replace("_", "") + "Options", outputType=2)
    m.op(op, [m.input(type, shape), integers(m, [axis])], m.tensor("int32"), option)


@layers("TOPK_V2", "float32 qint8 int32 int64", ((1, 32000), 1), ((1, 32000), 40), ((16, 1000), 5))
@layers(
    "TOPK_V2", "float32 qint8", ((1, 8400), 300), ((999, 8), 2), ((200, 64), 8), ((4, 999), 999)
)
def top_k(m: Any, op: str, type: str, shape: Shape, k: int) -> None:
    x = m.input(type, shape)
    m.op(op, [x, integers(m, k)], [like(m, x), m.tensor("int32")])


@layers("UNIQUE", "float32 int8 int32", (5000,))
def unique(m: Any, op: str, type: str, count: int) -> None:
    outputs = [m.tensor(type), m.tensor("int32")]
    m.op(op, [m.input(type, [count])], outputs, options("UniqueOptions"))


@layers("CUMSUM", "float32 int32 int64", (IMAGE, 1), (IMAGE, 3), (PIXELS, 3), ((30000,), 0))
def cumsum(m: Any, op: str, type: str, shape: Shape, axis: int) -> None:
    m.op(op, [m.input(type, shape), integers(m, axis)], m.tensor(type), options("CumsumOptions"))


@layers("SEGMENT_SUM UNSORTED_SEGMENT_SUM", "float32 int32", ((784, 64),), ((9999, 3),))
@layers("UNSORTED_SEGMENT_MAX UNSORTED_SEGMENT_MIN", "float32 int32", ((784, 64),))
@layers("UNSORTED_SEGMENT_PROD", "float32 int32", ((784, 64),))
def segments(m: Any, op: str, type: str, shape: Shape) -> None:
    if op == "SEGMENT_SUM":
        rest = [integers(m, np.arange(shape[0]) // 8)]
    else:
        rest = [indices(m, shape[:1], 99), integers(m, 99)]
    m.op(op, [m.input(type, shape), *rest], m.tensor(type))


@layers("SOFTMAX LOG_SOFTMAX L2_NORMALIZATION", REALS, *ROWS)
def along_rows(m: Any, op: str, type: str, shape: Shape) -> None:
    quant = None
    if type.startswith("q"):
        low, high = integer_range(type)
        quant = {
            "SOFTMAX": Quant(2**-15) if type == "qint16" else Quant(2**-8, low),
            "LOG_SOFTMAX": Quant(2**-4, high),
            "L2_NORMALIZATION": Quant(2**-7, low + 128),
        }[op]
    option = options("SoftmaxOptions", beta=1) if op == "SOFTMAX" else None
    option = options("L2NormOptions") if op == "L2_NORMALIZATION" else option
    m.op(op, [m.input(type, shape)], m.tensor(type, quant=quant), option)


@layers("LOCAL_RESPONSE_NORMALIZATION", "float32", (IMAGE, 0.75), (IMAGE, 0.5))
def response(m: Any, op: str, type: str, shape: Shape, beta: float) -> None:
    option = options("LocalResponseNormalizationOptions", radius=2, bias=1, alpha=0.01, beta=beta)
    m.op(op, [m.input(type, shape)], m.tensor(type), option)


@layers("AVERAGE_POOL_2D MAX_POOL_2D", REALS, *WINDOWS, *ODD_WINDOWS)
@layers("L2_POOL_2D", "float32", *WINDOWS[:2])
def pool(m: Any, op: str, type: str, shape: Shape, size: int, stride: int) -> None:
    x = m.input(type, shape)
    window = {"filterWidth": size, "filterHeight": size, "strideW": stride, "strideH": stride}
    m.op(op, [x], like(m, x), options("Pool2DOptions", **window))


@layers("RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR", REALS, ((1, 14, 14, 64), 28), (IMAGE, 19))
@layers("RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR", REALS, (PIXELS, 150), ((1, 33, 33, 21), 65))
@layers("RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR", "float32 qint8", ((1, 64, 64, 1), 128))
def resize(m: Any, op: str, type: str, shape: Shape, side: int) -> None:
    x = m.input(type, shape)
    option = options(op.title().replace("_", "") + "Options", halfPixelCenters=True)
    m.op(op, [x, integers(m, [side, side])], like(m, x), option)


@layers("NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5", "float32", (2000, 100))
def suppression(m: Any, op: str, type: str, count: int, most: int) -> None:
    corners = m.rng.random((count, 2))
    boxes = m.input(type, [count, 4], values=np.hstack([corners, corners + 0.2]))
    is_soft = op.endswith("5")
    limits = [m.constant(type, limit) for limit in [0.5, 0.1] + [0.0] * is_soft]
    outputs = [m.tensor(name) for name in ["int32"] + [type] * is_soft + ["int32"]]
    m.op(op, [boxes, m.input(type, [count]), integers(m, most), *limits], outputs)


@layers("RFFT2D", "float32", ((50, 1, 512),), ((2, 64, 64),))
def fourier(m: Any, op: str, type: str, shape: Shape) -> None:
    m.op(op, [m.input(type, shape), integers(m, shape[1:])], m.tensor("complex64"))


@layers("RANDOM_UNIFORM RANDOM_STANDARD_NORMAL", "float32", ((100, 100),))
def random(m: Any, op: str, type: str, shape: Shape) -> None:
    m.op(op, [integers(m, shape)], m.tensor(type), options("RandomOptions", seed=1, seed2=2))


@layers("MULTINOMIAL", "float32", ((1, 32000), 1), ((16, 100), 100))
def multinomial(m: Any, op: str, type: str, shape: Shape, count: int) -> None:
    option = options("RandomOptions", seed=1, seed2=2)
    m.op(op, [m.input(type, shape), integers(m, count)], m.tensor("int64"), option)
