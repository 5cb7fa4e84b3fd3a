"""Moves descriptions and values between a runner's tensors and NumPy."""

from __future__ import annotations

import ctypes
import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._library import Error, String, lib, text

# Types that NumPy lacks show as their bits, and packed ones as the byte type of their sign.
_STAND_INS = {
    "string": "bytes",
    "bfloat16": "uint16",
    "float8_e4m3fn": "uint8",
    "float8_e5m2": "uint8",
    "int4": "int8",
    "int2": "int8",
    "uint4": "uint8",
    "resource": "int32",
    "variant": "int32",
}
_PACKED_BITS = {"int4": 4, "uint4": 4, "int2": 2}


class Tensor:
    """A handle, valid while its runner lives."""

    def __init__(self, handle: int) -> None:
        self.handle = handle
        self.index: int = lib.twite_tensor_index(handle)
        self.name = text(lib.twite_tensor_name(handle))
        self.type_name = text(lib.twite_type_name(lib.twite_tensor_type(handle)))
        self.dtype = np.dtype(_STAND_INS.get(self.type_name, self.type_name))
        self.strings: list[bytes] = []  # the runner points into these

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(lib.twite_tensor_shape(self.handle)[: lib.twite_tensor_rank(self.handle)])

    @property
    def shape_signature(self) -> tuple[int, ...]:
        """As in LiteRT, a tensor with no open dimension shows its current shape."""
        rank = ctypes.c_int()
        stored = tuple(lib.twite_tensor_shape_signature(self.handle, rank)[: rank.value])
        return stored if -1 in stored else self.shape

    def details(self) -> dict[str, Any]:
        quantization = lib.twite_tensor_quantization(self.handle).contents
        scales = quantization.scales[: quantization.count]
        zero_points = quantization.zero_points[: quantization.count]
        return {
            "name": self.name,
            "index": self.index,
            "shape": np.array(self.shape, np.int32),
            "shape_signature": np.array(self.shape_signature, np.int32),
            "dtype": self.dtype.type,
            "quantization": (scales[0], zero_points[0]) if len(scales) == 1 else (0.0, 0),
            "quantization_parameters": {
                "scales": np.array(scales, np.float32),
                "zero_points": np.array(zero_points, np.int32),
                "quantized_dimension": quantization.axis,
            },
            "sparsity_parameters": {},
        }

    def _address(self, accessor: Any) -> int:
        address: int | None = accessor(self.handle, None)
        if not address:
            error = Error()
            accessor(self.handle, error)
            raise error.as_exception(ValueError)
        return address

    def read(self) -> NDArray[Any]:
        address, shape = self._address(lib.twite_tensor_data), self.shape
        count = math.prod(shape)
        if self.type_name == "string":
            strings = (String * count).from_address(address)
            items = [ctypes.string_at(each.bytes, each.size) for each in strings]
            return np.array(items, object).reshape(shape)
        size = lib.twite_tensor_bytes(self.handle)
        values = np.empty(size // self.dtype.itemsize, self.dtype)
        ctypes.memmove(values.ctypes.data, address, size)
        if bits := _PACKED_BITS.get(self.type_name):
            spread = values[:, None] << np.arange(8 - bits, -1, -bits, dtype=self.dtype)
            values = (spread >> (8 - bits)).ravel()[:count]
        return values.reshape(shape)

    def write(self, value: ArrayLike) -> None:
        array = np.asarray(value)
        is_text = self.type_name == "string"
        if not (array.dtype.kind in "SUO" if is_text else array.dtype == self.dtype):
            raise ValueError(
                f"Cannot set tensor: Got value of type {array.dtype} but expected type "
                f"{self.type_name} for input {self.index}, name: {self.name}"
            )
        if array.shape != self.shape:
            raise ValueError(
                f"Cannot set tensor: Dimension mismatch. Got {list(array.shape)} but expected "
                f"{list(self.shape)} for input {self.index}, name: {self.name}"
            )
        address = self._address(lib.twite_tensor_mutable_data)
        if is_text:
            self._write_strings(address, array)
            return
        array = np.ascontiguousarray(array)
        if bits := _PACKED_BITS.get(self.type_name):
            fields = np.pad(array.ravel().view(np.uint8), (0, -array.size % (8 // bits)))
            shifts = np.arange(0, 8, bits, dtype=np.uint8)
            shifted = (fields.reshape(-1, 8 // bits) & (1 << bits) - 1) << shifts
            array = shifted.sum(axis=1, dtype=np.uint8)
        ctypes.memmove(address, array.ctypes.data, array.nbytes)

    def _write_strings(self, address: int, array: NDArray[Any]) -> None:
        items = [
            each.encode() if isinstance(each, str) else each for each in array.ravel().tolist()
        ]
        if not all(isinstance(each, bytes) for each in items):
            raise ValueError(f"Cannot set tensor: input {self.index} takes only str and bytes")
        for record, item in zip((String * len(items)).from_address(address), items):
            record.bytes = ctypes.cast(ctypes.c_char_p(item), ctypes.c_void_p)
            record.size = len(item)
        self.strings = items
