"""Operators that move, pick or describe elements."""

import numpy as np

from .calls import NUMBERS, Call, draws

MOVED = "float32 float16 float64 int64"


def moves(*operators, count=3):
    return draws(*operators, types=MOVED, count=count)


@moves("Identity", "Snapshot", "StopGradient", "PreventGradient", "DeepCopy", "Rank", count=1)
def whole(d, op):
    return Call(op, d.values())


@moves("EnsureShape", count=1)
def ensure(d, op):
    return Call(op, d.values([2, 3]), shape=[2, 3])


@moves("Shape", "Size")
def describe(d, op):
    return Call(op, d.values(), out_type=d.choice("int32", "int64"))


@moves("IdentityN", "ShapeN", count=1)
def several(d, op):
    return Call(op, (d.values(), d.values()))


@moves("Reshape")
def reshape(d, op):
    shape = d.shape(1)
    return Call(op, d.values(shape), [-1, shape[0]])


@moves("ExpandDims")
def expand(d, op):
    shape = d.shape()
    return Call(op, d.values(shape), d.axis(len(shape) + 1))


@moves("Squeeze")
def squeeze(d, op):
    return Call(op, d.values([1, 3, 1, 2]), squeeze_dims=d.choice([], [0], [-2]))


@moves("Transpose", count=5)
def transpose(d, op):
    shape = d.shape(1, 8)
    return Call(op, d.values(shape), d.order(len(shape)))


@moves("ReverseV2")
def reverse(d, op):
    shape = d.shape(1, 7)
    return Call(op, d.values(shape), d.order(len(shape))[: d.integer(1, 3)])


@moves("ReverseSequence")
def reverse_sequence(d, op):
    shape = d.shape(2, 4)
    along, batch = d.order(len(shape))[:2]
    lengths = d.indices([shape[batch]], shape[along] + 1, d.choice("int32", "int64"))
    return Call(op, d.values(shape), lengths, seq_dim=along, batch_dim=batch)


@moves("Roll", count=5)
def roll(d, op):
    shape = d.shape(1)
    axes = [d.axis(len(shape)) for _ in range(d.integer(1, 3))]
    return Call(op, d.values(shape), np.int32(d.integers(-5, 5, len(axes))), axes)


@moves("Tile")
def tile(d, op):
    shape = d.shape(1, 3)
    return Call(op, d.values(shape), d.integers(1, 2, len(shape)))


@moves("Fill")
def fill(d, op):
    return Call(op, d.shape(), d.values([]))


@moves("Empty")
def empty(d, op):
    return Call(op, d.shape(), dtype=d.type, init=True)


@moves("BroadcastTo")
def broadcast(d, op):
    shape = d.shape(1, 5)
    return Call(op, d.values(d.broadcasting(shape)), shape)


@draws("BroadcastArgs", "BroadcastGradientArgs", types="int32 int64", count=10)
def broadcast_shapes(d, op):
    shape = d.shape()
    return Call(op, d.scalar(d.broadcasting(shape)), d.scalar(d.broadcasting(shape)))


@draws("Range", types="float32 float64 int32 int64")
def count_up(d, op):
    return Call(op, d.values([], -3, 0), d.values([], 1, 5), d.values([], 1, 2))


@moves("Pad", "PadV2", "MirrorPad")
def pad(d, op):
    shape = d.shape(1, 4)
    x, amounts = d.values(shape), [d.integers(0, min(n - 1, 1), 2) for n in shape]
    if op == "MirrorPad":
        return Call(op, x, amounts, mode=d.choice("REFLECT", "SYMMETRIC"))
    return Call(op, x, amounts, *[d.values([])] * (op == "PadV2"))


def parts(d):
    """An axis, and shapes that differ only along it."""
    shape = d.shape(1)
    axis = d.axis(len(shape))
    shapes = [list(shape) for _ in range(d.integer(2, 3))]
    for each in shapes:
        each[axis] = d.integer(1, 2)
    return axis, shapes


@moves("Concat", "ConcatV2")
def concatenate(d, op):
    axis, shapes = parts(d)
    values = tuple(map(d.values, shapes))
    return Call(op, axis, values) if op == "Concat" else Call(op, values, axis)


@draws("ConcatOffset", types="int32")
def offsets(d, op):
    axis, shapes = parts(d)
    return Call(op, axis, tuple(map(d.scalar, shapes)))


@moves("Pack")
def pack(d, op):
    shape, count = d.shape(0, 3), d.integer(1, 3)
    values = tuple(d.values(shape) for _ in range(count))
    return Call(op, values, N=count, axis=d.axis(len(shape) + 1))


@moves("Unpack", "Split", "SplitV")
def split(d, op):
    shape = d.shape(1)
    x, axis = d.values(shape), d.axis(len(shape))
    if op == "Unpack":
        return Call(op, x, num=shape[axis], axis=axis)
    if op == "Split":
        return Call(op, axis, x, num_split=shape[axis])
    return Call(op, x, [d.integer(0, shape[axis]), -1], axis, num_split=2)


@moves("Slice")
def block(d, op):
    shape = d.shape(1, 7)
    begin = [d.integer(0, n - 1) for n in shape]
    return Call(op, d.values(shape), begin, [d.choice(1, -1) for _ in shape])


def strided(d):
    """An array, a NumPy index into it, and that index as TensorFlow's operands and attributes."""
    x = d.values(d.shape(2, 6))
    kinds = [0, -1, slice(None), slice(None, None, -1), slice(-2, None), slice(0, 3, 2), None]
    index = [d.choice(*kinds) for _ in range(d.integer(1, x.ndim))]
    if d.flag():
        index.insert(d.integer(0, len(index)), ...)

    def mask(holds):
        return sum(holds(each) << i for i, each in enumerate(index))

    spans = [
        slice(each, each + 1)
        if isinstance(each, int)
        else each
        if isinstance(each, slice)
        else None
        for each in index
    ]
    bounds = [
        [getattr(each, name, None) or default for each in spans]
        for name, default in (("start", 0), ("stop", 0), ("step", 1))
    ]
    masks = {
        "begin_mask": mask(lambda each: isinstance(each, slice) and each.start is None),
        "end_mask": mask(lambda each: isinstance(each, slice) and each.stop is None),
        "ellipsis_mask": mask(lambda each: each is ...),
        "new_axis_mask": mask(lambda each: each is None),
        "shrink_axis_mask": mask(lambda each: isinstance(each, int)),
    }
    return x, tuple(index), bounds, masks


@moves("StridedSlice", "StridedSliceGrad", "TensorStridedSliceUpdate", count=8)
def strided_slice(d, op):
    x, index, bounds, masks = strided(d)
    if op == "StridedSlice":
        return Call(op, x, *bounds, **masks)
    first = list(x.shape) if op == "StridedSliceGrad" else x
    return Call(op, first, *bounds, d.values(x[index].shape), **masks)


@moves("Gather")
def gather_rows(d, op):
    shape = d.shape(1, 3)
    return Call(op, d.values(shape), d.indices(d.shape(0, 2), shape[0]))


@moves("GatherV2", count=6)
def gather(d, op):
    shape = d.shape(1, 3)
    axis = d.integer(0, len(shape) - 1)
    batch = d.integer(0, axis)
    indices = d.indices(shape[:batch] + d.shape(0, 2), shape[axis], d.choice("int32", "int64"))
    return Call(op, d.values(shape), indices, axis, batch_dims=batch)


@moves("GatherNd")
@draws(
    "ScatterNd",
    *(f"TensorScatter{n}" for n in ("Update", "Add", "Sub", "Min", "Max")),
    types=NUMBERS,
)
def by_tuples(d, op):
    shape = d.shape(1, 4)
    depth = d.integer(1, len(shape))
    places = d.order(int(np.prod(shape[:depth])))[:3]
    if op != "TensorScatterUpdate":
        places.append(places[0])
    tuples = np.int32(np.stack(np.unravel_index(places, shape[:depth]), -1))
    x, updates = d.values(shape), d.values([len(places), *shape[depth:]])
    if op == "GatherNd":
        return Call(op, x, tuples)
    return Call(op, tuples, updates, shape) if op == "ScatterNd" else Call(op, x, tuples, updates)


@moves("DynamicStitch", "ParallelDynamicStitch")
def stitch(d, op):
    rest, order = d.shape(0, 2), np.int32(d.order(5))
    indices = order[:4].reshape(2, 2), np.asarray(order[4]), order[:1]
    return Call(op, indices, tuple(d.values([*each.shape, *rest]) for each in indices))


@draws("InvertPermutation", types="int32 int64")
def invert(d, op):
    return Call(op, d.scalar(d.order(d.integer(1, 6))))


@moves("OneHot")
def one_hot(d, op):
    shape = d.shape(0, 2)
    indices, axis = d.indices(shape, 5) - 1, d.choice({}, {"axis": d.integer(0, len(shape))})
    return Call(op, np.asarray(indices), 3, d.values([]), d.values([]), **axis)


@moves("SparseToDense")
def densify(d, op):
    return Call(op, np.int32([[0, 1], [2, 0]]), [3, 2], d.values([2]), d.values([]))


@moves("MatrixDiag")
def diagonal(d, op):
    return Call(op, d.values(d.shape(1, 3)))


@moves("MatrixDiagV2", "MatrixDiagV3")
def main_diagonal(d, op):
    return Call(op, d.values(d.shape(1, 3)), 0, -1, -1, d.values([]))


@moves("MatrixSetDiag", "MatrixSetDiagV2", "MatrixSetDiagV3")
def set_diagonal(d, op):
    shape = d.shape(2, 4)
    diagonals = d.values([*shape[:-2], min(shape[-2:])])
    return Call(op, d.values(shape), diagonals, *[0] * (op != "MatrixSetDiag"))


@moves("MatrixBandPart", count=5)
def band(d, op):
    return Call(op, d.values([*d.shape(0, 1), 3, 4]), d.integer(-1, 2), d.integer(-1, 2))


@draws("SegmentSum", types=NUMBERS)
def sorted_segments(d, op):
    shape = d.shape(1, 3)
    return Call(op, d.values(shape), np.sort(d.indices(shape[:1], 3)))


@draws(*(f"UnsortedSegment{n}" for n in ("Sum", "Prod", "Min", "Max")), types=NUMBERS)
def segments(d, op):
    shape = d.shape(1, 3)
    return Call(op, d.values(shape), d.indices(shape[:1], 3, d.choice("int32", "int64")), 3)


@draws("SparseSegmentSum", "SparseSegmentMean", types="float32 float64")
def sparse_segments(d, op):
    shape = d.shape(1, 3)
    return Call(op, d.values(shape), d.indices([5], shape[0]), np.sort(d.indices([5], 4)))


@draws("TopKV2", types=NUMBERS)
def top(d, op):
    shape = d.shape(1, 3)
    return Call(op, d.values(shape), d.integer(1, shape[-1]))


@draws("Unique", types=NUMBERS)
def unique(d, op):
    return Call(op, d.indices([9], 5, d.type), out_idx=d.choice("int32", "int64"))


@draws("Where", types="bool float32 float64 int32")
def where(d, op):
    return Call(op, d.indices(d.shape(1, 3), 2, d.type))


@moves("SpaceToDepth", "DepthToSpace", count=2)
def depth(d, op):
    return Call(op, d.values([1, 2, 4, 4]), block_size=2)


@moves("SpaceToBatchND", "BatchToSpaceND")
def batch(d, op):
    axes = d.integer(1, 3)
    shape = [1, *[3] * axes, 1] if op == "SpaceToBatchND" else [2**axes, *[2] * axes, 1]
    return Call(op, d.values(shape), [2] * axes, [d.choice([0, 1], [1, 0]) for _ in range(axes)])
