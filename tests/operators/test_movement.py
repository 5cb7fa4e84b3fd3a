"""Operators that move elements. Those that take indices as data are in test_indexing.py."""

import numpy as np
import pytest

from support.builder import Model, Quant, dtype_of, options
from support.cases import Check, assert_refused, generates, verify
from support.movement import TYPES, any_shape, index_type, oracle, result_like, spelled_model


def axis_of(m, rank):
    return m.integer(-rank, rank - 1)


def zero_of(tensor):
    return b"" if tensor.type == "string" else tensor.quant.zero_point if tensor.quant else 0


def padded(x, pairs, value, steps=None):
    """`x` spread out by `steps` and surrounded with `value`. A negative amount crops."""
    steps = steps or [1] * x.ndim
    spread = [max(n - 1, 0) * step + min(n, 1) for n, step in zip(x.shape, steps)]
    grown = np.maximum(pairs, 0).reshape(-1, 2).astype(int)
    result = np.full([n + sum(pair) for n, pair in zip(spread, grown)], value, x.dtype)
    result[(*(slice(a, a + n, s) for (a, _), n, s in zip(grown, spread, steps)), ...)] = x
    kept = (slice(max(-a, 0), max(n + min(b, 0), 0)) for (a, b), n in zip(pairs, result.shape))
    return result[(*kept, ...)]


@generates("TRANSPOSE", variants=TYPES)
def test_transpose(m, op, type):
    x = m.input(type, any_shape(m, 1, 8))
    rank = len(x.shape)
    order = [int(d) - m.choice(0, 0, rank) for d in m.rng.permutation(rank)]
    m.op(op, [x, m.parameter("int32", order)], result_like(m, x))
    return oracle(m, op, x, lambda a, *_: [a.transpose(order)])


@generates("PAD", "PADV2", variants=TYPES)
def test_pad(m, op, type):
    x = m.input(type, any_shape(m, 1, 5))
    pairs = m.rng.integers(0, 3, (len(x.shape), 2)) * m.rng.integers(0, 2, (len(x.shape), 1))
    inputs, value = [x, m.parameter(m.choice("int32", "int64", "int16", "int8"), pairs)], zero_of(x)
    if op == "PADV2":
        value = m.values(type, m.choice([], [1]))
        inputs.append(m.parameter(type, value, x.quant))
    m.op(op, inputs, result_like(m, x))
    return oracle(m, op, x, lambda a, *_: [padded(a, pairs, value)])


@generates("STABLEHLO_PAD", variants=TYPES)
def test_stablehlo_pad(m, op, type):
    x, value = m.input(type, any_shape(m, 1, 5, empty=False)), m.values(type, [])
    steps = [m.choice(1, 1, 2, 3) for _ in x.shape]
    crops = [(n - 1) * step // 2 for n, step in zip(x.shape, steps)]
    pairs = [[m.integer(-min(crop, 3), 2) for _ in range(2)] for crop in crops]
    option = options(
        "StablehloPadOptions",
        edgePaddingLow=[low for low, _ in pairs],
        edgePaddingHigh=[high for _, high in pairs],
        interiorPadding=[step - 1 for step in steps],
    )
    m.op(op, [x, m.parameter(type, value, x.quant)], result_like(m, x), option)
    return oracle(m, op, x, lambda a, *_: [padded(a, pairs, value, steps)])


@generates("DILATE", variants=TYPES)
def test_dilate(m, op, type):
    x, value = m.input(type, any_shape(m, 1, 5)), m.values(type, [])
    steps = [m.integer(1, 3) for _ in x.shape]
    m.op(op, [x, m.parameter("int32", steps), m.parameter(type, value, x.quant)], result_like(m, x))
    return oracle(m, op, x, lambda a, *_: [padded(a, [[0, 0]] * a.ndim, value, steps)])


@generates("MIRROR_PAD", variants=TYPES)
def test_mirror_pad(m, op, type):
    x, mode = m.input(type, any_shape(m, 1, 5)), m.integer(0, 1)
    pairs = [[m.integer(0, np.clip(n - 1 + mode, 0, 4)) for _ in range(2)] for n in x.shape]
    option = options("MirrorPadOptions", mode=mode)
    m.op(op, [x, m.parameter(index_type(m), pairs)], result_like(m, x), option)
    return oracle(m, op, x, lambda a, *_: [np.pad(a, pairs, ["reflect", "symmetric"][mode])])


def concatenate(m, type, quant_of_part, quant):
    shape = any_shape(m, 1, 6)
    axis, parts = axis_of(m, len(shape)), []
    for _ in range(m.integer(1, 4)):
        shape[axis] = m.choice(0, 1, 2, 3, 5, 17)
        parts.append(m.input(type, shape, quant_of_part()))
    result = m.tensor(type, quant=quant)
    m.op("CONCATENATION", parts, result, options("ConcatenationOptions", axis=axis))
    return parts, axis


@generates("CONCATENATION", variants=TYPES)
def test_concatenation(m, op, type):
    quant = m.quant(type)
    parts, axis = concatenate(m, type, lambda: quant, quant)
    return oracle(m, op, parts[0], lambda *arrays: [np.concatenate(arrays, axis)])


@generates("CONCATENATION", variants=["quint8-rescaled", "qint8-rescaled"])
def test_concatenation_rescales(m, op, variant):
    type = variant.removesuffix("-rescaled")
    quant = m.quant(type)
    parts, axis = concatenate(m, type, lambda: m.choice(quant, m.quant(type, 16), None), quant)
    if type == "quint8":
        return None

    def expected(*arrays):  # LiteRT refuses int8 parts that are quantized differently.
        real = [(a.astype(int) - p.quant.zero_point) * p.quant.scale for a, p in zip(arrays, parts)]
        stored = np.round(np.concatenate(real, axis) / quant.scale) + quant.zero_point
        return [np.clip(stored, -128, 127).astype(np.int8)]

    return Check(expected=expected, ref_steps=1)


def test_concatenation_of_scalars():
    m = Model()
    scalars = [m.constant("int32", value) for value in (3, 1, 2)]
    m.op("CONCATENATION", scalars, m.tensor("int32"), options("ConcatenationOptions"))
    verify(m)


@generates("PACK", variants=TYPES)
def test_pack(m, op, type):
    x = m.input(type, any_shape(m, 0, 7))
    parts = [x, *(m.input(type, x.shape, x.quant) for _ in range(m.integer(0, 3)))]
    axis = axis_of(m, len(x.shape) + 1)
    m.op(op, parts, result_like(m, x), options("PackOptions", valuesCount=len(parts), axis=axis))
    return oracle(m, op, x, lambda *arrays: [np.stack(arrays, axis)])


@generates("UNPACK", variants=TYPES)
def test_unpack(m, op, type):
    shape = any_shape(m, 1, 8)
    axis = axis_of(m, len(shape))
    count = shape[axis] = m.integer(1, 4)
    x = m.input(type, shape)
    parts = [result_like(m, x) for _ in range(count)]
    m.op(op, [x], parts, options("UnpackOptions", num=count, axis=axis))
    return oracle(m, op, x, lambda a: [np.moveaxis(a, axis, 0)[i, ...] for i in range(count)])


@generates("SPLIT", "SPLIT_V", variants=TYPES)
def test_split(m, op, type):
    shape, count = any_shape(m, 1, 6), m.integer(1, 4)
    axis = axis_of(m, len(shape))
    sizes = [m.integer(1, 9)] * count if op == "SPLIT" else m.rng.integers(0, 9, count).tolist()
    shape[axis], cuts = sum(sizes), np.cumsum(sizes)[:-1]
    x = m.input(type, shape)
    parts = [result_like(m, x) for _ in range(count)]
    if op == "SPLIT":
        m.op(op, [m.parameter("int32", axis), x], parts, options("SplitOptions", numSplits=count))
    else:
        if m.choice(True, False):
            sizes[m.integer(0, count - 1)] = -1
        inputs = [x, m.parameter(index_type(m), sizes), m.parameter("int32", axis)]
        m.op(op, inputs, parts, options("SplitVOptions", numSplits=count))
    return oracle(m, op, x, lambda a, *_: np.split(a, cuts, axis))


@generates("SLICE", variants=TYPES)
def test_slice(m, op, type):
    x, index = m.input(type, any_shape(m, 1, 8)), index_type(m)
    begins = [m.integer(0, n // 2) for n in x.shape]
    sizes = [m.choice(-1, m.integer(min(n, 1), n - b)) for n, b in zip(x.shape, begins)]
    m.op(op, [x, m.parameter(index, begins), m.parameter(index, sizes)], result_like(m, x))
    key = tuple(slice(b, None if size < 0 else b + size) for b, size in zip(begins, sizes))
    return oracle(m, op, x, lambda a, *_: [a[key]])


def strided_slice(m, x, key, offset=False):
    """Spells a NumPy index as STRIDED_SLICE."""
    masks = dict.fromkeys(["begin", "end", "ellipsis", "newAxis", "shrinkAxis"], 0)
    entries = []
    for i, item in enumerate(key):
        if isinstance(item, slice):
            masks["begin"] |= (item.start is None) << i
            masks["end"] |= (item.stop is None) << i
            start, stop = item.start or 0, item.stop or 0
            entries.append((start, stop - start if offset else stop, item.step))
        elif isinstance(item, int):
            masks["shrinkAxis"] |= 1 << i
            entries.append((item, item + 1, 1))
        else:
            masks["newAxis" if item is None else "ellipsis"] |= 1 << i
            entries.append((0, 0, 1))
    fields = {name + "Mask": mask for name, mask in masks.items()}
    operand = m.constant if offset else m.parameter  # LiteRT crashes on an offset that is an input
    inputs = [x, *(operand("int32", column) for column in zip(*entries))]
    option = options("StridedSliceOptions", offset=offset, **fields)
    m.op("STRIDED_SLICE", inputs, result_like(m, x), option)


@generates("STRIDED_SLICE", variants=TYPES)
def test_strided_slice(m, op, type):
    x = m.input(type, any_shape(m, 1, 6))

    def entry(n):
        if n and m.integer(0, 4) == 0:
            return m.integer(-n, n - 1)
        step = m.choice(1, 1, 2, 3, -1, -2)
        early, late = m.choice(m.integer(0, n // 2), -n - 2, -n), m.choice(n, n + 2, -1, n // 2 + 1)
        ends = [m.choice(None, end, end) for end in (early, late)]
        return slice(*ends[:: np.sign(step)], step)

    key = [entry(n) for n in x.shape]
    first = m.integer(0, len(key) - 1)
    form = m.choice("all", "short", "ellipsis")
    if form == "short":
        key = key[: first + 1]
    if form == "ellipsis":
        key[first : m.integer(first + 1, len(key))] = [...]
    for _ in range(m.choice(0, 0, 1, 2)):
        key.insert(m.integer(0, len(key)), None)
    strided_slice(m, x, key)
    whole_key = (*key, ...) if ... not in key else tuple(key)
    return oracle(m, op, x, lambda a, *_: [a[whole_key]])


@generates("STRIDED_SLICE", variants=["float32-offset"])
def test_strided_slice_with_offset(m, op, variant):
    x = m.input("float32", [n + 2 for n in m.shape(1, 4)])
    ranges = [sorted(m.rng.choice(n, 2, replace=False).tolist()) for n in x.shape]
    steps = [m.choice(1, 2, -1, -2) for _ in x.shape]
    key = [slice(*ends[:: np.sign(step)], step) for ends, step in zip(ranges, steps)]
    strided_slice(m, x, key, offset=True)


@pytest.mark.parametrize(
    "key",
    [
        np.s_[1, ..., ::-1],
        np.s_[..., 0:2:1, 1:3:1],
        np.s_[-(2**31) : 2**31 - 1 : 2**31 - 1, :: -(2**31)],
    ],
)
def test_strided_slice_with_an_empty_ellipsis_or_extreme_values(key):
    m = Model()
    strided_slice(m, m.input("float32", [3, 4]), key)
    verify(m, Check(expected=lambda a, *_: [a[key]]))


@generates("REVERSE_V2", variants=TYPES)
def test_reverse(m, op, type):
    x = m.input(type, any_shape(m, 1, 8))
    rank = len(x.shape)
    axes = m.rng.permutation(rank)[: m.integer(1, rank)]
    m.op(op, [x, m.parameter("int32", axes - m.choice(0, rank))], result_like(m, x))
    check = Check(expected=lambda a, *_: [np.flip(a, axes)])
    has_gap = np.ptp(axes) >= len(axes)  # which LiteRT refuses
    return check if has_gap else oracle(m, op, x, check.expected)


@generates("REVERSE_SEQUENCE", variants=TYPES)
def test_reverse_sequence(m, op, type):
    x = m.input(type, any_shape(m, 2, 5))
    time, batch = m.rng.permutation(len(x.shape))[:2].tolist()
    lengths = m.rng.integers(0, x.shape[time] + 1, x.shape[batch])
    option = options("ReverseSequenceOptions", seqDim=time, batchDim=batch)
    m.op(op, [x, m.input(index_type(m), lengths.shape, values=lengths)], result_like(m, x), option)

    def expected(a, _):
        result = a.copy()
        for sequence, length in zip(np.moveaxis(result, [batch, time], [0, 1]), lengths):
            sequence[:length] = sequence[:length][::-1].copy()
        return [result]

    return oracle(m, op, x, expected)


@generates("SPACE_TO_DEPTH", "DEPTH_TO_SPACE", variants=TYPES)
def test_depth(m, op, type):
    (n, h, w, c), b = any_shape(m, 4, 4), m.integer(1, 3)
    space, deep = [n, h * b, w * b, c], [n, h, w, b * b * c]
    if op == "SPACE_TO_DEPTH":
        source, view, target, table = space, [n, h, b, w, b, c], deep, "SpaceToDepthOptions"
    else:
        source, view, target, table = deep, [n, h, w, b, b, c], space, "DepthToSpaceOptions"
    x = m.input(type, source)
    m.op(op, [x], result_like(m, x), options(table, blockSize=b))
    return oracle(m, op, x, lambda a: [a.reshape(view).swapaxes(2, 3).reshape(target)])


@generates("SPACE_TO_BATCH_ND", "BATCH_TO_SPACE_ND", variants=TYPES)
def test_batch(m, op, type):
    k = m.choice(1, 2, 2, 2, 3)
    n, *counts, c = any_shape(m, k + 2, k + 2, empty=False)
    blocks = [m.integer(1, 4) for _ in counts]
    grown = [count * block for count, block in zip(counts, blocks)]
    margins = [[m.integer(0, min((extent - 1) // 2, 5)) for _ in range(2)] for extent in grown]
    pairs = np.array([[0, 0], *margins, [0, 0]])
    space = [n, *(extent - sum(pair) for extent, pair in zip(grown, margins)), c]
    batched = [n * int(np.prod(blocks)), *counts, c]
    x = m.input(type, space if op == "SPACE_TO_BATCH_ND" else batched)
    m.op(op, [x, m.parameter("int32", blocks), m.parameter("int32", margins)], result_like(m, x))
    order = [*range(2, 2 * k + 1, 2), 0, *range(1, 2 * k + 2, 2)]

    def expected(a, *_):
        if op == "SPACE_TO_BATCH_ND":
            cut = padded(a, pairs, zero_of(x)).reshape(n, *np.ravel([counts, blocks], "F"), c)
            return [cut.transpose(order).reshape(batched)]
        joined = a.reshape(*blocks, n, *counts, c).transpose(np.argsort(order))
        return [padded(joined.reshape(n, *grown, c), -pairs, zero_of(x))]

    return oracle(m, op, x, expected) if k < 3 else Check(expected=expected)


def test_batch_to_space_crops_after_it_multiplies():
    m = Model()
    blocks, crops = m.constant("int32", [2, 2]), m.constant("int32", [[0, 1], [0, 1]])
    m.op(
        "BATCH_TO_SPACE_ND", [m.input("float32", [4, 3, 3, 2]), blocks, crops], m.tensor("float32")
    )

    def expected(a):
        return [a.reshape(2, 2, 3, 3, 2).transpose(2, 0, 3, 1, 4).reshape(1, 6, 6, 2)[:, :5, :5]]

    verify(m)
    verify(m, Check(expected=expected))


def test_space_to_batch_of_rank_3():
    m = Model()
    blocks, pads = m.constant("int32", [3]), m.constant("int32", [[0, 0]])
    m.op("SPACE_TO_BATCH_ND", [m.input("float32", [1, 6, 2]), blocks, pads], m.tensor("float32"))
    verify(m)
    verify(m, Check(expected=lambda a: [np.stack([a[0, [b, b + 3]] for b in range(3)])]))


def test_space_to_batch_crops_where_its_padding_is_negative():
    m = Model()
    blocks, pads = m.constant("int32", [2, 3]), m.constant("int32", [[-1, 2], [1, -2]])
    m.op("SPACE_TO_BATCH_ND", [m.input("int32", [2, 5, 7, 2]), blocks, pads], m.tensor("int32"))
    verify(m)


@generates("TILE", variants=TYPES)
def test_tile(m, op, type):
    x = m.input(type, any_shape(m, 1, 6))
    multiples = [m.choice(1, 1, 2, 3) for _ in x.shape]
    multiples[0] *= m.integer(0, 9) > 0
    m.op(op, [x, m.parameter(index_type(m), multiples)], result_like(m, x))
    return oracle(m, op, x, lambda a, *_: [np.tile(a, multiples)])


@generates("BROADCAST_TO", variants=TYPES)
def test_broadcast_to(m, op, type):
    shape = any_shape(m, 1, 8, empty=False)
    x = m.input(type, [m.choice(1, n) for n in shape[m.integer(0, len(shape)) :]])
    m.op(op, [x, m.parameter(index_type(m), shape)], result_like(m, x), version=2)
    return oracle(m, op, x, lambda a, *_: [np.broadcast_to(a, shape)])


@generates("FILL", variants=TYPES)
def test_fill(m, op, type):
    shape, value = any_shape(m, 1, 8), m.input(type, [])
    m.op(op, [m.parameter(index_type(m), shape), value], result_like(m, value))
    return oracle(m, op, value, lambda a, *_: [np.broadcast_to(a, shape)])


@generates("ZEROS_LIKE", variants=TYPES)
def test_zeros_like(m, op, type):
    x = m.input(type, any_shape(m, 0, 8))
    m.op(op, [x], result_like(m, x))
    return oracle(m, op, x, lambda a: [np.full(a.shape, zero_of(x), dtype_of(type))])


@generates("MATRIX_DIAG", variants=TYPES)
def test_matrix_diag(m, op, type):
    x = m.input(type, any_shape(m, 1, 4))
    m.op(op, [x], result_like(m, x))

    def expected(a):
        n = a.shape[-1]
        result = np.full((*a.shape, n), b"" if type == "string" else 0, a.dtype)
        result[..., range(n), range(n)] = a
        return [result]

    return oracle(m, op, x, expected)


@generates("MATRIX_SET_DIAG", variants=TYPES)
def test_matrix_set_diag(m, op, type):
    x = m.input(type, any_shape(m, 2, 5))
    n = min(x.shape[-2:])
    m.op(op, [x, m.input(type, [*x.shape[:-2], n], x.quant)], result_like(m, x))

    def expected(a, diagonals):
        result = a.copy()
        result[..., range(n), range(n)] = diagonals
        return [result]

    return oracle(m, op, x, expected)


BIG = 2**31 - 1
REFUSALS = [
    ("TRANSPOSE", [(2, 3), [0, 0]], 1, None, "names axis 0 twice"),
    ("TRANSPOSE", [(2, 3), [0, 2]], 1, None, "axis 2 is out of range"),
    ("TRANSPOSE", [(2, 3), [0]], 1, None, "must have 2 elements"),
    ("REVERSE_V2", [(2, 3), [1, -1]], 1, None, "names axis 1 twice"),
    ("REVERSE_SEQUENCE", [(2, 3), [1, 4]], 1, ("ReverseSequence", {"seqDim": 1}), "length 4"),
    ("REVERSE_SEQUENCE", [(2, 3), [1, 1]], 1, None, "are both 0"),
    ("PAD", [(2,), [[-1, 0]]], 1, None, "padding -1"),
    ("PAD", [(2,), [[BIG, BIG]]], 1, None, "would have extent"),
    ("PAD", [(2, 2), [[1, 1]]], 1, None, r"must have shape \[2,2\]"),
    ("PADV2", [(2,), [[1, 1]], (0,)], 1, None, "must have 1 element"),
    ("STABLEHLO_PAD", [(2,), ()], 1, ("StablehloPad", {"interiorPadding": [-1]}), "padding -1"),
    ("DILATE", [(2,), [0], ()], 1, None, "must be positive"),
    ("MIRROR_PAD", [(2,), [[2, 0]]], 1, None, "too short to mirror 2"),
    ("MIRROR_PAD", [(2,), [[1, 0]]], 1, ("MirrorPad", {"mode": 2}), "mode 2"),
    ("CONCATENATION", [(2, 3), (2, 4)], 1, None, "may differ only along axis 0"),
    ("CONCATENATION", [(BIG, 0), (1, 0)], 1, None, "too large"),
    ("CONCATENATION", [(2,)], 1, ("Concatenation", {"fusedActivationFunction": 1}), "not NONE"),
    ("PACK", [(2,), (3,)], 1, ("Pack", {"valuesCount": 2}), r"must have shape \[2\]"),
    ("PACK", [(2,), (2,)], 1, ("Pack", {"valuesCount": 3}), "name 3 parts"),
    ("PACK", [(1,) * 8], 1, ("Pack", {"valuesCount": 1}), "rank would exceed"),
    ("UNPACK", [(3,)], 2, ("Unpack", {"num": 2}), "must be 2"),
    ("SPLIT", [0, (3,)], 2, ("Split", {"numSplits": 2}), "multiple of 2"),
    ("SPLIT_V", [(3,), [-1, -1], 0], 2, ("SplitV", {"numSplits": 2}), "add up to 3"),
    ("SPLIT_V", [(3,), [5, -2], 0], 2, ("SplitV", {"numSplits": 2}), "add up to 3"),
    ("SPLIT_V", [(3,), [1, 1], 0], 2, ("SplitV", {"numSplits": 2}), "add up to 3"),
    ("SLICE", [(3,), [-1], [1]], 1, None, "begin -1 and size 1"),
    ("SLICE", [(3,), [2], [BIG]], 1, None, "do not fit"),
    ("SLICE", [(3, 3), [0], [1]], 1, None, "must have 2 elements"),
    ("STRIDED_SLICE", [(3,), [0], [1], [0]], 1, None, "stride of 0"),
    ("STRIDED_SLICE", [(3,), [3], [4], [1]], 1, ("StridedSlice", {"shrinkAxisMask": 1}), "index 3"),
    ("STRIDED_SLICE", [(3,), *[[1, 1]] * 3], 1, ("StridedSlice", {"ellipsisMask": 3}), "ellipsis"),
    ("SPACE_TO_DEPTH", [(1, 2, 2, 1)], 1, None, "block_size 0"),
    ("SPACE_TO_DEPTH", [(1, 0, 0, 1)], 1, ("SpaceToDepth", {"blockSize": BIG}), "too large"),
    ("DEPTH_TO_SPACE", [(1, 2, 2, 6)], 1, ("DepthToSpace", {"blockSize": 2}), "whole blocks"),
    ("SPACE_TO_BATCH_ND", [(1, 5, 1), [2], [[0, 0]]], 1, None, "whole blocks of 2"),
    ("SPACE_TO_BATCH_ND", [(1, 4, 1), [0], [[0, 0]]], 1, None, "must be positive"),
    ("SPACE_TO_BATCH_ND", [(4,), [2], [[0, 0]]], 1, None, "too many entries"),
    ("BATCH_TO_SPACE_ND", [(2, 2, 1), [2], [[3, 2]]], 1, None, "extent -1"),
    ("BATCH_TO_SPACE_ND", [(2, 2, 1), [2], [[-1, 0]]], 1, None, "must not be negative"),
    ("TILE", [(2,), [-1]], 1, None, "negative or too large"),
    ("TILE", [(1, 1, 1), [BIG] * 3], 1, None, "too large"),
    ("BROADCAST_TO", [(2, 3), [3]], 1, None, r"does not broadcast to \[3\]"),
    ("FILL", [[2, -1], ()], 1, None, "extent -1"),
    ("MATRIX_DIAG", [()], 1, None, "must have rank 1"),
    ("MATRIX_SET_DIAG", [(3, 4), (2,)], 1, None, "must have 3 elements"),
]


@pytest.mark.parametrize("op, inputs, count, table, message", REFUSALS)
def test_refusals(op, inputs, count, table, message):
    assert_refused(spelled_model(op, inputs, count, table), message)


def test_parts_with_different_scales_are_not_packed():
    m = Model()
    parts = [m.input("qint8", [2], Quant(scale)) for scale in (0.5, 0.25)]
    m.op("PACK", parts, result_like(m, parts[0]), options("PackOptions", valuesCount=2))
    assert_refused(m, "must be quantized alike")
