"""Writes Flex operators into models, as the converter does."""

import json
import lzma
import struct
from functools import cache

import numpy as np

from ..builder import RUNS, Model
from .calls import ANSWERS, Call

SHARED_NAMES = "ElementShape FromTensor GetItem Length PopBack PushBack Reserve SetItem Stack"
# LiteRT's custom operators for lists, by the Flex operator that each stands for.
CUSTOM_LISTS = {
    "AddN": "VariantAddN",
    "ZerosLike": "VariantZerosLike",
    **{f"TensorList{name}": f"TensorList{name}" for name in SHARED_NAMES.split()},
}
# TensorFlow does not promise their values, so they are compared with these builtins.
RANDOM = {
    "Multinomial": "MULTINOMIAL",
    "RandomStandardNormal": "RANDOM_STANDARD_NORMAL",
    "RandomUniform": "RANDOM_UNIFORM",
}
TOLERANCES = {"float16": 1e-2, "float64": 1e-12, "complex128": 1e-12}


def varint(number):
    number %= 2**64
    return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + varint(number >> 7)


def field(number, value):
    """A field in the wire format of Protocol Buffers."""
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    if isinstance(value, float):
        return varint(number << 3 | 5) + struct.pack("<f", value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def attribute(value):
    if isinstance(value, list):
        if any(isinstance(item, float) for item in value):
            return field(1, field(4, np.float32(value).tobytes()))
        return field(1, field(3, b"".join(map(varint, value))))
    if isinstance(value, str):
        return field(2, value.encode())
    return field({int: 3, float: 4, bool: 5}[type(value)], value)


def node_def(op, **attributes):
    entries = (field(1, k.encode()) + field(2, attribute(v)) for k, v in attributes.items())
    return field(2, op.encode()) + b"".join(field(5, entry) for entry in entries)


def custom_options(op, definition):
    """A FlexBuffer vector of the two strings, with 32-bit offsets. The `flatbuffers` package writes
    only strings that are UTF-8."""
    data, starts = b"", []
    for text in op.encode(), definition:
        starts.append(len(data) + 4)
        data += struct.pack("<I", len(text)) + text + bytes(4 - len(text) % 4)
    string, vector = 5 << 2 | 2, 10 << 2 | 2
    offsets = len(data) + 4 - starts[0], len(data) + 8 - starts[1]
    return data + struct.pack("<3I5B", 2, *offsets, string, string, 10, vector, 1)


def flex(graph, op, inputs, outputs, /, **attributes):
    custom = custom_options(op, node_def(op, **attributes))
    return graph.op(f"Flex{op}", inputs, outputs, custom=custom)


@cache
def answers():
    return json.loads(lzma.decompress(ANSWERS.read_bytes()))


def model_of(name, calls, custom_names=None):
    """The model of a case, and the outputs that are expected of all its runs.

    Every second case has constants for all arrays but the first. `custom_names` replaces operators
    by LiteRT's custom ones."""
    assert name in answers(), "the cases have changed, so record their answers again"
    m, results, wanted = Model(), {}, []
    has_constants = int(name.split()[-2]) % 2

    def operand(x):
        if isinstance(x, Call):
            return results[x][0]
        if not isinstance(x, np.ndarray):
            return m.constant("int32", x)
        if has_constants and m.feeds:
            return m.constant(x.dtype.name, x)
        return m.input(x.dtype.name, x.shape, values=x)

    for call, outputs in zip(calls, answers()[name], strict=True):
        inputs = [*map(operand, call.flat_inputs())]
        results[call] = [m.tensor(type) for type, _, _ in outputs]
        if call.op in (custom_names or {}):
            m.op(custom_names[call.op], inputs, results[call], custom=b"")
        else:
            flex(m, call.op, inputs, results[call], **call.attributes)
        for tensor, (type, shape, data) in zip(results[call], outputs):
            if data is not None:
                m.output(tensor)
                wanted.append(np.frombuffer(bytes.fromhex(data), type).reshape(shape))
    return m, wanted * RUNS
