"""How the file stores a sparse or blockwise constant. LiteRT's details show that, and the library
has no use for it once the model is read."""

from __future__ import annotations

import contextlib
import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._file import ModelFile

# Slots of the schema's tables.
_SUBGRAPHS, _TENSORS, _QUANTIZATION, _SPARSITY = 2, 0, 4, 6
_DETAILS_TAG, _DETAILS, _AXIS = 4, 5, 6
_BLOCK_SCALES, _BLOCK_ZERO_POINTS, _BLOCK_SIZE = range(3)
_TRAVERSAL_ORDER, _BLOCK_MAP, _LEVELS = range(3)
_FORMAT, _DENSE_SIZE, _SEGMENTS_TAG, _INDICES_TAG = 0, 1, 2, 4
_BLOCKWISE = 2
_INDEX_TYPES = {1: "<i4", 2: "<u2", 3: "u1"}


class _Table:
    """A FlatBuffer table, from the place of the offset to it."""

    def __init__(self, content: memoryview, pointer: int) -> None:
        self._content = content
        self._at = pointer + self._read("<I", pointer)

    def _read(self, layout: str, at: int) -> int:
        return int(struct.unpack_from(layout, self._content, at)[0])

    def place(self, slot: int) -> int:
        """Returns 0 for an absent field."""
        slots = self._at - self._read("<i", self._at)
        listed = 6 + 2 * slot <= self._read("<H", slots)
        offset = self._read("<H", slots + 4 + 2 * slot) if listed else 0
        return offset and self._at + offset

    def number(self, slot: int, layout: str = "<i") -> int:
        return self.place(slot) and self._read(layout, self.place(slot))

    def child(self, slot: int) -> _Table | None:
        return _Table(self._content, self.place(slot)) if self.place(slot) else None

    def _vector(self, slot: int) -> tuple[int, int]:
        """Returns a vector's length, and the place of its first item."""
        start = self.place(slot) + self.number(slot, "<I")
        return start and self._read("<I", start), start + 4

    def item(self, slot: int, index: int) -> _Table:
        return _Table(self._content, self._vector(slot)[1] + 4 * index)

    def numbers(self, slot: int, dtype: str = "<i4") -> NDArray[np.int32]:
        return np.frombuffer(self._content, dtype, *self._vector(slot)).astype(np.int32)


def _indices(level: _Table, tag: int) -> NDArray[np.int32]:
    numbers, dtype = level.child(tag + 1), _INDEX_TYPES.get(level.number(tag, "B"))
    return numbers.numbers(0, dtype) if numbers and dtype else np.zeros(0, np.int32)


def _level(level: _Table) -> dict[str, Any]:
    if not level.number(_FORMAT, "B"):
        return {"format": 0, "dense_size": level.number(_DENSE_SIZE)}
    segments, indices = _indices(level, _SEGMENTS_TAG), _indices(level, _INDICES_TAG)
    return {"format": 1, "array_segments": segments, "array_indices": indices}


def _sparsity(table: _Table) -> dict[str, Any]:
    order = table.numbers(_TRAVERSAL_ORDER)
    blocks = {"block_map": table.numbers(_BLOCK_MAP)} if table.place(_BLOCK_MAP) else {}
    levels = [_level(table.item(_LEVELS, i)) for i in range(order.size)]
    return {"traversal_order": order, **blocks, "dim_metadata": levels}


def describe_storage(file: ModelFile, subgraph: int, index: int, details: dict[str, Any]) -> None:
    # The library does not validate the records of a tensor that it cannot use.
    with contextlib.suppress(struct.error, ValueError):
        _describe(file, subgraph, index, details)


def _describe(file: ModelFile, subgraph: int, index: int, details: dict[str, Any]) -> None:
    tensor = _Table(file.content(), 0).item(_SUBGRAPHS, subgraph).item(_TENSORS, index)
    if sparsity := tensor.child(_SPARSITY):
        details["sparsity_parameters"] = _sparsity(sparsity)
    quantization = tensor.child(_QUANTIZATION)
    if not quantization or quantization.number(_DETAILS_TAG, "B") != _BLOCKWISE:
        return
    if blocks := quantization.child(_DETAILS):
        parameters = details["quantization_parameters"]
        parameters["block_size"] = blocks.number(_BLOCK_SIZE)
        parameters["quantized_dimension"] = quantization.number(_AXIS)
        for key, slot in (("scales", _BLOCK_SCALES), ("zero_points", _BLOCK_ZERO_POINTS)):
            if blocks.number(slot) >= 0:
                parameters[key] = file.tensor(subgraph, blocks.number(slot)).read().ravel()
