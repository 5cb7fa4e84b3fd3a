"""Writes any TFLITE_METADATA. A table is a dict by slot of metadata_schema.fbs."""

import io
import zipfile

import flatbuffers
import numpy as np

from .command import add_metadata

SIDES, CORNER, CENTER = 1, 2, 3


def write(builder, value):
    if isinstance(value, str | bytes):
        return builder.CreateString(value)
    if isinstance(value, np.ndarray):
        return builder.CreateNumpyVector(value)
    if isinstance(value, list):
        items = [write(builder, item) for item in value]
        builder.StartVector(4, len(items), 4)
        for item in reversed(items):
            builder.PrependUOffsetTRelative(item)
        return builder.EndVector()
    children = {slot: write(builder, v) for slot, v in value.items() if not isinstance(v, int)}
    builder.StartObject(8)
    for slot, field in value.items():
        if slot in children:
            builder.PrependUOffsetTRelativeSlot(slot, children[slot], 0)
        else:  # A field of one byte reads the first of these four.
            builder.PrependUint32Slot(slot, field, 0)
    return builder.EndObject()


def sound(rate, channels=1):
    return {3: {0: 4, 1: {0: rate, 1: channels}}}


def boxes(form, order, in_pixels=False):
    return {3: {0: 3, 1: {0: np.uint32(order), 1: form, 2: int(in_pixels)}}}


def scaled(mean, deviation):
    return {4: [{0: 1, 1: {0: np.float32([mean]), 1: np.float32([deviation])}}]}


def value_labels(name):
    return {6: [{0: name, 2: 3}]}


def with_metadata(model, inputs=(), outputs=(), files=None, about=None):
    """The model's file, with `files` packed after it."""
    builder = flatbuffers.Builder()
    root = {3: [{2: list(inputs), 3: list(outputs)}]} | (about or {})
    builder.Finish(write(builder, root), b"M001")
    file = io.BytesIO(add_metadata(model, bytes(builder.Output())).build())
    with zipfile.ZipFile(file, "a") as archive:
        for name, text in (files or {}).items():
            archive.writestr(name, text)
    return file.getvalue()
