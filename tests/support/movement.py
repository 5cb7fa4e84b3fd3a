"""What the tests of operators that move elements share."""

import numpy as np

from .builder import Model, options
from .cases import Check

TYPES = ["float32", "float16", "qint8", "quint8", "qint16", "int32", "int64", "bool"]
TYPES += ["complex128", "string", "int4", "int2"]

# twite moves every type. LiteRT's interpreter takes the first eight, but for these.
LITERT_LACKS = {
    "DEPTH_TO_SPACE": "float16 qint16 bool",
    "MATRIX_DIAG": "float16 bool",
    "MATRIX_SET_DIAG": "float16 bool",
    "ONE_HOT": "float16 qint16",
    "PACK": "float16 bool",
    "REVERSE_SEQUENCE": "float16 qint8 bool",
    "SPACE_TO_DEPTH": "float16 qint16 bool",
    "SPARSE_TO_DENSE": "float16 qint16 bool",
    "SPLIT": "float16 bool",
    "SPLIT_V": "float16 bool",
    "UNPACK": "int64",
    "ZEROS_LIKE": "float16 qint8 quint8 qint16 bool",
}


def oracle(m, op, tensor, in_numpy):
    """LiteRT, but NumPy for the types that it lacks, and for empty tensors, which it trips over."""
    inputs = [arrays[0] for arrays in m.feeds.values()]
    any_empty = any(np.size(array) == 0 for array in [*inputs, *in_numpy(*inputs)])
    lacking = tensor.type in [*TYPES[8:], *LITERT_LACKS.get(op, "").split()]
    return Check(expected=in_numpy if lacking or any_empty else None, tolerance=0)


def any_shape(m, lowest_rank, highest_rank, empty=True):
    """Mostly small, and now and then with a long dimension or an empty one."""
    rank = m.integer(lowest_rank, highest_rank)
    shape = m.shape(rank, rank, 5 if rank < 5 else 3)
    if 0 < rank < 5 and m.integer(0, 2) == 0:
        shape[m.choice(-1, m.integer(0, rank - 1))] = m.integer(6, 70)
    if empty and rank and m.integer(0, 11) == 0:
        shape[m.integer(0, rank - 1)] = 0
    return shape


def index_type(m):
    return m.choice("int32", "int64")


def result_like(m, tensor):
    return m.tensor(tensor.type, quant=tensor.quant)


def spelled_model(op, inputs, output_count, table):
    """A tuple is the shape of a float32 input, and any other input is an int32 constant.

    `table` is None, or the name of the options and their fields.
    """
    m = Model()
    tensors = [
        m.input("float32", i) if isinstance(i, tuple) else m.constant("int32", i) for i in inputs
    ]
    option = table and options(table[0] + "Options", **table[1])
    m.op(op, tensors, [m.tensor("float32") for _ in range(output_count)], option)
    return m
