"""Tensor lists and variables."""

import numpy as np

from .calls import Call, draws

HELD = "float32 float64 int32"


def filled(d, shape, length):
    """A list with some elements that were never set."""
    made = Call("TensorListReserve", shape, length, element_dtype=d.type)
    for index in d.order(length)[: d.integer(1, length)]:
        made = Call("TensorListSetItem", made, index, d.values(shape))
    return made


def stacked(d, made, shape):
    return Call("TensorListStack", made, shape, element_dtype=d.type)


@draws("TensorListReserve", "TensorListStack", "TensorListLength", types=HELD)
def reserve(d, op):
    shape = d.shape(0, 2)
    made = filled(d, shape, d.integer(1, 4))
    return [stacked(d, made, d.choice(shape, -1)), Call("TensorListLength", made)]


@draws("TensorListSetItem", types=HELD, count=6)
def versions(d, op):
    """An edit leaves the list that it started from as it was."""
    shape = d.shape(0, 2)
    lists = [filled(d, shape, 3)]
    for _ in range(6):
        lists.append(Call(op, d.choice(*lists), d.integer(0, 2), d.values(shape)))
    return [*lists, *(stacked(d, each, shape) for each in lists)]


@draws("TensorListSetItem", types="float32", count=2)
def grow(d, op):
    made = filled(d, [2], 2)
    made = Call(op, made, d.integer(2, 4), d.values([2]), resize_if_index_out_of_bounds=True)
    return stacked(d, made, [2])


@draws("TensorListFromTensor", "TensorListGetItem", "TensorListElementShape", types=HELD)
def from_tensor(d, op):
    length, *shape = d.shape(1, 3)
    stated = d.choice(shape, [-1] * len(shape), -1)
    made = Call("TensorListFromTensor", d.values([length, *shape]), stated)
    return [
        Call("TensorListGetItem", made, d.indices([], length), stated, element_dtype=d.type),
        Call("TensorListElementShape", made, shape_type="int32"),
    ]


@draws("TensorListPushBack", "TensorListPopBack", types=HELD)
def push_and_pop(d, op):
    made = Call("TensorListPushBack", filled(d, [2], 2), d.values([2]))
    for _ in range(d.integer(1, 3)):
        made = Call("TensorListPopBack", made, [2], element_dtype=d.type)
    return stacked(d, Call("TensorListPushBack", made, d.values([2])), [2])


@draws("EmptyTensorList", "TensorListConcat", "TensorListConcatV2", types=HELD)
def concatenate(d, op):
    made = Call("EmptyTensorList", [-1, 2], -1, element_dtype=d.type)
    for rows in d.integers(0, 3, 3):
        made = Call("TensorListPushBack", made, d.values([rows, 2]))
    if op == "TensorListConcat":
        return Call(op, made, element_dtype=d.type)
    return Call("TensorListConcatV2", made, [-1, 2], np.int64([]), element_dtype=d.type)


@draws("TensorListSplit", types=HELD)
def split(d, op):
    lengths = np.int64(d.integers(1, 3, 3))
    made = Call(op, d.values([lengths.sum(), 2]), [-1, 2], lengths)
    return Call("TensorListGetItem", made, d.integer(0, 2), [-1, 2], element_dtype=d.type)


@draws("TensorListResize", types=HELD)
def resize(d, op):
    return stacked(d, Call(op, Call(op, filled(d, [2], 4), d.integer(0, 3)), d.integer(1, 5)), [2])


@draws("TensorListGather", types=HELD)
def gather(d, op):
    return Call(op, filled(d, [2], 4), d.indices([3], 4), [2], element_dtype=d.type)


@draws(*(f"TensorListScatter{n}" for n in ("", "V2", "IntoExistingList")), types=HELD)
def scatter(d, op):
    operands = d.values([2, 3]), np.int32(d.order(4)[:2])
    if op.endswith("List"):
        return stacked(d, Call(op, filled(d, [3], 3), *operands), [3])
    return stacked(d, Call(op, *operands, [3], *[d.choice(-1, 5)] * op.endswith("V2")), [3])


@draws("AddN", "ZerosLike", types=HELD)
def as_gradients(d, op):
    lists = filled(d, [2], 3), filled(d, [2], 3)
    return stacked(d, Call(op, lists if op == "AddN" else lists[0]), [2])


@draws("VarHandleOp", "AssignVariableOp", "ReadVariableOp", types=HELD, count=1)
@draws("AssignAddVariableOp", "AssignSubVariableOp", "ResourceGather", types=HELD, count=2)
def variable(d, op):
    handle = Call("VarHandleOp", dtype=d.type, shape=[3, 2], shared_name=f"{op} {d.type}")
    calls = [Call("AssignVariableOp", handle, d.values([3, 2]))]
    if op.startswith("Assign"):
        calls.append(Call(op, handle, d.values([3, 2])))
    if op == "ResourceGather":
        calls.append(Call(op, handle, d.indices([4], 3), dtype=d.type))
    return [*calls, Call("ReadVariableOp", handle, dtype=d.type)]
