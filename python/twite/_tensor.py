"""Moves descriptions and values between a runner's tensors and NumPy."""

from __future__ import annotations

import ctypes
import math
from collections.abc import Callable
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


class NotKeptError(ValueError):
    """The values of a tensor were asked for, which runs do not leave readable."""


class Values:
    """Memory for a tensor's elements, outside any runner."""

    def __init__(self, size: int) -> None:
        self._buffer = np.zeros(size // 16 + 1, np.complex128)  # aligned for every type
        self.address: int = self._buffer.ctypes.data
        self.strings: list[bytes] = []  # the elements point into these


class Memory:
    """The base of an array over the library's memory. It keeps that memory's owner alive."""

    def __init__(self, tensor: Tensor, address: int, read_only: bool, owner: object) -> None:
        self.owner = owner
        self.__array_interface__ = {
            "version": 3,
            "data": (address, read_only),
            "shape": tensor.shape,
            "typestr": tensor.dtype.str,
        }


class Tensor:
    """A handle, valid while its runner or model lives."""

    def __init__(self, handle: int) -> None:
        self.handle = handle
        self.index: int = lib.twite_tensor_index(handle)
        self.name = text(lib.twite_tensor_name(handle))
        self.type_name = text(lib.twite_type_name(lib.twite_tensor_type(handle)))
        self.dtype = np.dtype(_STAND_INS.get(self.type_name, self.type_name))
        self.is_opaque = self.type_name in ("resource", "variant")
        self.kind: type = np.object_ if self.is_opaque else self.dtype.type
        self.strings: list[bytes] = []  # the runner points into these
        self.is_plain = self.type_name != "string" and self.type_name not in _PACKED_BITS
        self.window: NDArray[Any] | None = None  # over an input, until the next resize
        # An array over the values that were read last. It still shows the tensor's own while the
        # function gives those bytes, which is much quicker to check than its address and shape.
        self.source: tuple[NDArray[Any], Callable[[], bytes], bytes] | None = None

    @property
    def is_constant(self) -> bool:
        return bool(lib.twite_tensor_is_constant(self.handle))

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
            "dtype": self.kind,
            "quantization": (scales[0], zero_points[0]) if len(scales) == 1 else (0.0, 0),
            "quantization_parameters": {
                "scales": np.array(scales, np.float32),
                "zero_points": np.array(zero_points, np.int32),
                "quantized_dimension": quantization.axis,
                "block_size": 0,
            },
            "sparsity_parameters": {},
        }

    def address(self, accessor: Any = lib.twite_tensor_data) -> int:
        address: int | None = accessor(self.handle, None)
        if not address:
            error = Error()
            accessor(self.handle, error)
            raise error.as_exception(NotKeptError if b"not kept" in error.message else ValueError)
        return address

    def _array_at(self, address: int, shape: tuple[int, ...]) -> NDArray[Any]:
        """The array does not keep the memory alive, so it must not reach a user."""
        size = math.prod(shape) * self.dtype.itemsize
        buffer: Any = (ctypes.c_char * size).from_address(address)
        return np.ndarray(shape, self.dtype, buffer)

    def _place(self) -> memoryview:
        size = ctypes.c_size_t()
        address = lib.twite_inspect_tensor_place(self.handle, size)
        return memoryview((ctypes.c_char * size.value).from_address(address))

    def read(self, address: int | None = None) -> NDArray[Any]:
        shape, address = self.shape, address or self.address()
        if self.is_plain:
            array = self._array_at(address, shape)
            if not self.is_constant:  # A constant's file must be checked before each read.
                place = self._place()
                self.source = array, place.tobytes, place.tobytes()
            return array.copy()
        count = math.prod(shape)
        if self.type_name == "string":
            strings = (String * count).from_address(address)
            items = [ctypes.string_at(each.bytes, each.size) for each in strings]
            return np.array(items, object).reshape(shape)
        bits = _PACKED_BITS[self.type_name]
        size = lib.twite_tensor_bytes(self.handle)
        packed = np.frombuffer(ctypes.string_at(address, size), self.dtype)
        spread = packed[:, None] << np.arange(8 - bits, -1, -bits, dtype=self.dtype)
        return np.asarray(spread >> (8 - bits)).ravel()[:count].reshape(shape)

    def clear(self) -> None:
        """Gives a variable its first value."""
        zero_point = self.details()["quantization"][1] if self.type_name == "int8" else 0
        size = lib.twite_tensor_bytes(self.handle)
        ctypes.memset(self.address(lib.twite_tensor_mutable_data), zero_point, size)

    def write(self, value: ArrayLike) -> None:
        array = self._checked(np.asarray(value))
        address = self.address(lib.twite_tensor_mutable_data)
        self.strings = self._store(address, array)
        if self.is_plain:
            self.window = self._array_at(address, array.shape)

    def encode(self, value: ArrayLike) -> Values:
        array = self._checked(np.asarray(value))
        values = Values(lib.twite_tensor_bytes(self.handle))
        values.strings = self._store(values.address, array)
        return values

    def _checked(self, array: NDArray[Any]) -> NDArray[Any]:
        is_text = self.type_name == "string"
        if self.type_name.startswith("float8") and array.dtype == np.int8:
            array = array.view(np.uint8)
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
        return array

    def _store(self, address: int, array: NDArray[Any]) -> list[bytes]:
        """Gives the strings that the stored elements point into."""
        if self.type_name == "string":
            return self._store_strings(address, array)
        if bits := _PACKED_BITS.get(self.type_name):
            fields = np.pad(array.ravel().view(np.uint8), (0, -array.size % (8 // bits)))
            shifts = np.arange(0, 8, bits, dtype=np.uint8)
            shifted = (fields.reshape(-1, 8 // bits) & (1 << bits) - 1) << shifts
            packed = shifted.sum(axis=1, dtype=np.uint8).tobytes()
            ctypes.memmove(address, packed, len(packed))
        else:
            self._array_at(address, array.shape)[...] = array
        return []

    def _store_strings(self, address: int, array: NDArray[Any]) -> list[bytes]:
        items = [
            each.encode() if isinstance(each, str) else each for each in array.ravel().tolist()
        ]
        if not all(isinstance(each, bytes) for each in items):
            raise ValueError(f"Cannot set tensor: input {self.index} takes only str and bytes")
        for record, item in zip((String * len(items)).from_address(address), items):
            record.bytes = ctypes.cast(ctypes.c_char_p(item), ctypes.c_void_p)
            record.size = len(item)
        return items
