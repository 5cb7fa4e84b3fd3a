"""Writes the part of TFLITE_METADATA that a classifier needs: normalisation and labels."""

import io
import zipfile
from collections.abc import Sequence

import flatbuffers

LABEL_FILE = "labels.txt"
NORMALIZATION_OPTIONS = 1  # a tag of the ProcessUnitOptions union
TENSOR_AXIS_LABELS = 2  # an AssociatedFileType


def describe(mean: Sequence[float], deviation: Sequence[float]) -> bytes:
    """For a model with one input and one output. Numbers are slots of metadata_schema.fbs."""
    builder = flatbuffers.Builder()

    def table(children: dict[int, int], tags: Sequence[tuple[int, int]] = ()) -> int:
        builder.StartObject(8)
        for slot, child in children.items():
            builder.PrependUOffsetTRelativeSlot(slot, child, 0)
        for slot, tag in tags:
            builder.PrependUint8Slot(slot, tag, 0)
        return int(builder.EndObject())

    def only(child: int) -> int:
        builder.StartVector(4, 1, 4)
        builder.PrependUOffsetTRelative(child)
        return int(builder.EndVector())

    def floats(values: Sequence[float]) -> int:
        builder.StartVector(4, len(values), 4)
        for value in reversed(values):
            builder.PrependFloat32(value)
        return int(builder.EndVector())

    normalization = table({0: floats(mean), 1: floats(deviation)})
    unit = table({1: normalization}, [(0, NORMALIZATION_OPTIONS)])
    image = table({0: builder.CreateString("image"), 4: only(unit)})
    labels = table({0: builder.CreateString(LABEL_FILE)}, [(2, TENSOR_AXIS_LABELS)])
    scores = table({0: builder.CreateString("scores"), 6: only(labels)})
    subgraph = table({2: only(image), 3: only(scores)})
    builder.Finish(table({3: only(subgraph)}), b"M001")
    return bytes(builder.Output())


def append_labels(model: bytes, labels: Sequence[str]) -> bytes:
    """Associated files are a zip archive after the FlatBuffer."""
    file = io.BytesIO(model)
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr(zipfile.ZipInfo(LABEL_FILE), "".join(f"{label}\n" for label in labels))
    return file.getvalue()
