"""Models that sum as many floats as a 4K picture has pixels, with results worked out in double.

The inputs are nearly constant, so that the rounding errors of a running sum all go the same way.
"""

import numpy as np

from .builder import Model, options, schema
from .graphs import apply, function, run

HEIGHT, WIDTH = 2160, 3840
PIXELS = HEIGHT * WIDTH


def source(m, *shape):
    x = np.full(shape, 0.7, np.float32)
    x.flat[::1001] = 0.9
    return m.input("float32", shape, values=x), x


def pool(op, windows):
    def case(m):
        tensor, x = source(m, 1, HEIGHT, WIDTH, 1)
        height = HEIGHT // windows
        option = options("Pool2DOptions", padding=1, strideH=height, strideW=1)
        option.filterHeight, option.filterWidth = height, WIDTH
        apply(m, op, tensor, option=option)
        power = 2 if op == "L2_POOL_2D" else 1
        return x, (x.reshape(windows, -1) ** power).mean(1, float) ** (1 / power)

    return case


def reduction(op, *shape):
    def case(m):
        tensor, x = source(m, *shape)
        apply(m, op, tensor, m.constant("int32", [1]), option=options("ReducerOptions"))
        return x, getattr(x, op.lower())(1, float)

    return case


def softmax(op):
    def case(m):
        tensor, x = source(m, 1, PIXELS)
        apply(m, op, tensor, option=options("SoftmaxOptions", beta=1) if op == "SOFTMAX" else None)
        weights = np.exp(x, dtype=float)
        weights /= weights.sum()
        return x, weights if op == "SOFTMAX" else np.log(weights)

    return case


def l2_normalization(m):
    tensor, x = source(m, 1, PIXELS)
    apply(m, "L2_NORMALIZATION", tensor, option=options("L2NormOptions"))
    return x, x / np.sqrt(np.square(x, dtype=float).sum())


def rms_normalization(*shape):
    def case(m):
        tensor, x = source(m, *shape)
        squares, keep = apply(m, "SQUARE", tensor), options("ReducerOptions", keepDims=True)
        mean = apply(m, "MEAN", squares, m.constant("int32", [1]), option=keep)
        padded = apply(m, "ADD", mean, m.constant("float32", 1e-6))
        apply(m, "MUL", tensor, apply(m, "RSQRT", padded))
        return x, x / np.sqrt(np.square(x, dtype=float).mean(1, keepdims=True) + 1e-6)

    return case


def cumsum(m):
    tensor, x = source(m, PIXELS)
    apply(m, "CUMSUM", tensor, m.constant("int32", 0), option=options("CumsumOptions"))
    return x, x.cumsum(dtype=float)


def into_one_place(op):
    """These repeat an index for each term, and a million terms are enough to show a drift."""

    def case(m):
        tensor, x = source(m, 1 << 20)
        zeros = m.constant("int32", np.zeros((len(x),) if "SEGMENT" in op else (len(x), 1)))
        if op == "SEGMENT_SUM":
            apply(m, op, tensor, zeros)
        elif op == "SCATTER_ND":
            apply(m, op, zeros, tensor, m.constant("int32", [1]), type="float32")
        else:
            start = m.constant("float32", [0])
            body = function(m, [start, start], lambda g, a, b: [apply(g, "ADD", a, b)])
            option = options("StablehloScatterOptions", updateComputationSubgraphIndex=body)
            option.insertedWindowDims = option.scatterDimsToOperandDims = [0]
            option.indexVectorDim = 1
            apply(m, op, start, zeros, tensor, option=option)
        return x, x.sum(dtype=float)

    return case


def reduce_window(m):
    tensor, x = source(m, HEIGHT, WIDTH)
    lists = [m.constant("int64", each) for each in (x.shape, [1, 1], [1, 1])]
    option = schema.ReduceWindowOptionsT()
    option.reduceFunction = schema.ReduceWindowFunction.ADD
    apply(m, "REDUCE_WINDOW", tensor, m.constant("float32", 0), *lists, option=option)
    return x, x.sum(dtype=float)


CASES = {
    "global pool": pool("AVERAGE_POOL_2D", 1),
    "pool": pool("AVERAGE_POOL_2D", 2),
    "sum": reduction("SUM", 1, PIXELS),
    "mean of columns": reduction("MEAN", 1, PIXELS // 3, 3),
    "mean of many columns": reduction("MEAN", 1, PIXELS // 64, 64),
    "softmax": softmax("SOFTMAX"),
    "log softmax": softmax("LOG_SOFTMAX"),
    "l2 normalization": l2_normalization,
    "norm of a row": rms_normalization(1, PIXELS),
    "norm of columns": rms_normalization(1, PIXELS // 3, 3),
}
ON_REFERENCE_ONLY = {
    "l2 pool": pool("L2_POOL_2D", 1),
    "cumsum": cumsum,
    "segment sum": into_one_place("SEGMENT_SUM"),
    "scatter": into_one_place("SCATTER_ND"),
    "stablehlo scatter": into_one_place("STABLEHLO_SCATTER"),
    "reduce window": reduce_window,
}


def check(case, *engines):
    m = Model()
    x, wanted = case(m)
    content = m.build()
    for engine in engines:
        (got,) = run(engine(content), x)
        assert np.abs(got.ravel() / np.ravel(wanted) - 1).max() < 1e-5
