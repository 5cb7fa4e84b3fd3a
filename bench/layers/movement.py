"""Operators that move elements, by their shapes or by indices."""

from typing import Any

import numpy as np

from support.builder import Quant, options

from .catalogue import IMAGE, PIXELS, SIZES, Shape, indices, integers, layers, like

EVEN_PIXELS = (1, 112, 112, 3)


@layers("TRANSPOSE", SIZES, (IMAGE, [0, 3, 1, 2]), (IMAGE, [0, 2, 1, 3]), (PIXELS, [0, 3, 1, 2]))
@layers("TRANSPOSE", SIZES, ((1, 3, 111, 113), [0, 2, 3, 1]), (PIXELS, [0, 2, 1, 3]))
@layers("TRANSPOSE", SIZES, ((999, 5, 7), [0, 2, 1]), ((784, 2, 29), [0, 2, 1]))
@layers("REVERSE_V2", SIZES, (IMAGE, [3]), (IMAGE, [1]), (PIXELS, [3]), (PIXELS, [2]))
@layers("TILE", SIZES, ((1, 14, 14, 64), [1, 2, 2, 1]), ((1, 111, 113, 1), [1, 1, 1, 3]))
@layers("TILE", SIZES, ((999, 3), [2, 5]))
@layers("BROADCAST_TO", SIZES, ((64,), list(IMAGE)), ((3,), list(PIXELS)))
@layers("BROADCAST_TO", SIZES, ((111, 113, 1), list(PIXELS)))
@layers("RESHAPE", SIZES, (IMAGE, [784, 64]))
@layers("EXPAND_DIMS", "float32", (IMAGE, 1))
def with_argument(m: Any, op: str, type: str, shape: Shape, argument: object) -> None:
    x = m.input(type, shape)
    m.op(op, [x, integers(m, argument)], like(m, x))


@layers("SQUEEZE", "float32", (IMAGE,))
def squeeze(m: Any, op: str, type: str, shape: Shape) -> None:
    m.op(op, [m.input(type, shape)], m.tensor(type), options("SqueezeOptions"))


@layers("PAD PADV2 MIRROR_PAD", SIZES, (IMAGE, [0, 1, 1, 0]), (PIXELS, [0, 2, 2, 0]))
@layers("PAD MIRROR_PAD", SIZES, (PIXELS, [0, 0, 0, 1]))
def pad(m: Any, op: str, type: str, shape: Shape, widths: Shape) -> None:
    x = m.input(type, shape)
    inputs = [x, integers(m, [[width, width] for width in widths])]
    inputs += [m.constant(type, 1, x.quant)] if op == "PADV2" else []
    m.op(op, inputs, like(m, x), options("MirrorPadOptions") if op == "MIRROR_PAD" else None)


@layers("CONCATENATION", SIZES, (IMAGE, 3, 2), (IMAGE, 1, 2), (PIXELS, 3, 2), ((9999, 1), 1, 4))
@layers("PACK", SIZES, (IMAGE, 0, 2), ((111, 113), 2, 3))
def join(m: Any, op: str, type: str, shape: Shape, axis: int, count: int) -> None:
    quant = m.quant(type)
    fields = {"valuesCount": count} if op == "PACK" else {}
    option = options(op.title() + "Options", axis=axis, **fields)
    m.op(op, [m.input(type, shape, quant) for _ in range(count)], m.tensor(type, (), quant), option)


@layers("SPLIT SPLIT_V", SIZES, (IMAGE, 3, 2), (IMAGE, 1, 2), (PIXELS, 3, 3))
@layers("UNPACK", SIZES, (IMAGE, 1, 28), (PIXELS, 3, 3))
def split(m: Any, op: str, type: str, shape: Shape, axis: int, count: int) -> None:
    x = m.input(type, shape)
    parts = [like(m, x) for _ in range(count)]
    if op == "UNPACK":
        m.op(op, [x], parts, options("UnpackOptions", num=count, axis=axis))
    elif op == "SPLIT":
        m.op(op, [integers(m, axis), x], parts, options("SplitOptions", numSplits=count))
    else:
        inputs = [x, integers(m, [shape[axis] // count] * count), integers(m, axis)]
        m.op(op, inputs, parts, options("SplitVOptions", numSplits=count))


@layers("SLICE", SIZES, (IMAGE, [0, 1, 1, 0]), (IMAGE, [0, 0, 0, 24]), (PIXELS, [0, 0, 0, 1]))
def sliced(m: Any, op: str, type: str, shape: Shape, start: Shape) -> None:
    x = m.input(type, shape)
    m.op(op, [x, integers(m, start), integers(m, np.subtract(shape, start))], like(m, x))


@layers("STRIDED_SLICE", SIZES, (IMAGE, [1, 2, 2, 1]), (IMAGE, [1, 1, 1, 2]))
@layers("STRIDED_SLICE", SIZES, (PIXELS, [1, 2, 2, 1]), (PIXELS, [1, 1, 1, -1]))
def strided(m: Any, op: str, type: str, shape: Shape, strides: Shape) -> None:
    x, zeros = m.input(type, shape), integers(m, [0] * len(shape))
    option = options("StridedSliceOptions", beginMask=15, endMask=15)
    m.op(op, [x, zeros, zeros, integers(m, strides)], like(m, x), option)


@layers("SPACE_TO_DEPTH", SIZES, (IMAGE,), (EVEN_PIXELS,))
@layers("DEPTH_TO_SPACE", SIZES, (IMAGE,), ((1, 56, 56, 12),), ((1, 99, 99, 4),))
def depth(m: Any, op: str, type: str, shape: Shape) -> None:
    x = m.input(type, shape)
    m.op(op, [x], like(m, x), options(op.title().replace("_", "") + "Options", blockSize=2))


@layers("SPACE_TO_BATCH_ND", SIZES, (IMAGE,), (EVEN_PIXELS,))
@layers("BATCH_TO_SPACE_ND", SIZES, ((4, 14, 14, 64),), ((4, 56, 56, 3),))
def batch(m: Any, op: str, type: str, shape: Shape) -> None:
    x = m.input(type, shape)
    m.op(op, [x, integers(m, [2, 2]), integers(m, [[2, 2], [2, 2]])], like(m, x))


@layers("DILATE", "float32 int8", ((14, 14, 64), [2, 2, 1]), ((111, 113), [2, 2]))
def dilate(m: Any, op: str, type: str, shape: Shape, dilations: Shape) -> None:
    m.op(op, [m.input(type, shape), integers(m, dilations), m.constant(type, 0)], m.tensor(type))


@layers("FILL", "float32 int8 int64", (IMAGE,))
def fill(m: Any, op: str, type: str, shape: Shape) -> None:
    m.op(op, [integers(m, shape), m.input(type, ())], m.tensor(type))


@layers("RANGE", "float32 int32 int64", (30000,))
def count_up(m: Any, op: str, type: str, count: int) -> None:
    m.op(op, [m.input(type, (), values=value) for value in (0, count, 1)], m.tensor(type))


@layers("DYNAMIC_UPDATE_SLICE", SIZES, (IMAGE, (1, 1, 28, 64)), (PIXELS, (1, 99, 99, 2)))
def update(m: Any, op: str, type: str, shape: Shape, part: Shape) -> None:
    x = m.input(type, shape)
    m.op(op, [x, m.input(type, part, x.quant), indices(m, [len(shape)], 2)], like(m, x))


@layers("GATHER", SIZES, ((2000, 256), 0, 128), (IMAGE, 3, 48), (PIXELS, 3, 3), ((9999,), 0, 20000))
def gather(m: Any, op: str, type: str, shape: Shape, axis: int, count: int) -> None:
    x = m.input(type, shape)
    m.op(op, [x, indices(m, [count], shape[axis])], like(m, x), options("GatherOptions", axis=axis))


@layers("GATHER_ND", SIZES, ((28, 28, 64), (500, 2)), ((99, 99), (9999, 2)))
def gather_nd(m: Any, op: str, type: str, shape: Shape, tuples: Shape) -> None:
    x = m.input(type, shape)
    m.op(op, [x, indices(m, tuples, shape[0])], like(m, x))


@layers("SCATTER_ND", "float32 int8 int64", ((28, 28, 64), (500, 2)), ((99, 99), (9999, 2)))
def scatter_nd(m: Any, op: str, type: str, shape: Shape, tuples: Shape) -> None:
    updates = m.input(type, [tuples[0], *shape[tuples[1] :]])
    m.op(op, [indices(m, tuples, shape[0]), updates, integers(m, shape)], m.tensor(type))


@layers("EMBEDDING_LOOKUP", "float32 int8 int4", ((1000, 384), 128), ((1000, 6), 4000))
def embedding(m: Any, op: str, type: str, shape: Shape, count: int) -> None:
    quant = None if type == "float32" else Quant(m.rng.uniform(0.01, 0.1, shape[0]))
    table = m.constant(type, m.values(type, shape), quant)
    m.op(op, [indices(m, [count], shape[0]), table], m.tensor("float32"))


@layers("ONE_HOT", "float32 int8 int64", (128, 300, -1), (9999, 3, -1), (999, 21, 0))
def one_hot(m: Any, op: str, type: str, count: int, depth: int, axis: int) -> None:
    inputs = [
        indices(m, [count], depth),
        integers(m, depth),
        *(m.constant(type, v) for v in (1, 0)),
    ]
    m.op(op, inputs, m.tensor(type), options("OneHotOptions", axis=axis))


@layers("SPARSE_TO_DENSE", "float32 int8 int64", ((200, 200), 2000))
def sparse_to_dense(m: Any, op: str, type: str, shape: Shape, count: int) -> None:
    places = indices(m, [count, len(shape)], min(shape))
    inputs = [places, integers(m, shape), m.input(type, [count]), m.constant(type, 0)]
    m.op(op, inputs, m.tensor(type), options("SparseToDenseOptions"))


@layers("REVERSE_SEQUENCE", "float32 uint8 int64", ((8, 50, 128),), ((200, 99, 1),))
def reverse_sequence(m: Any, op: str, type: str, shape: Shape) -> None:
    inputs = [m.input(type, shape), indices(m, shape[:1], shape[1])]
    m.op(op, inputs, m.tensor(type), options("ReverseSequenceOptions", seqDim=1))


@layers("MATRIX_DIAG MATRIX_SET_DIAG", "float32 int8 int64", ((2, 128),), ((3000, 3),))
def diagonal(m: Any, op: str, type: str, shape: Shape) -> None:
    matrices = [m.input(type, [*shape, shape[-1]])] if op == "MATRIX_SET_DIAG" else []
    m.op(op, [*matrices, m.input(type, shape)], m.tensor(type))


@layers("WHERE", "bool float32 int8 int32 int64", ((30000,), 0.5), (PIXELS, 0.5), (IMAGE, 0.01))
def where(m: Any, op: str, type: str, shape: Shape, share: float) -> None:
    m.op(op, [m.input(type, shape, values=m.rng.random(shape) < share)], m.tensor("int64"))
