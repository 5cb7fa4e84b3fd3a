"""LiteRT's module of this name: memory that a `CompiledModel` reads and writes in place."""

from __future__ import annotations

import ctypes
import mmap
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

_ALIGNMENT = 64
_PAGED_SIZE = 64 << 10
# As in LiteRT, any of these may be written to a buffer or read from it, whatever its own type.
_PLAIN_TYPES = {np.dtype(name) for name in ("f4", "f2", "i8", "i4", "i1", "u1", "?")}


class _Block(NamedTuple):
    """A buffer's memory. Whoever binds it keeps this, and so outlasts `destroy`."""

    bytes: NDArray[np.uint8]
    start: int
    end: int
    arguments: tuple[ctypes.c_void_p, ctypes.c_size_t]


def _zeros(size: int) -> NDArray[np.uint8]:
    if size >= _PAGED_SIZE:  # so that the unused end of a cache is never resident
        private: dict[str, Any] = (
            {"flags": mmap.MAP_PRIVATE} if hasattr(mmap, "MAP_PRIVATE") else {}
        )
        return np.frombuffer(mmap.mmap(-1, size, **private), np.uint8)
    raw = np.zeros(size + _ALIGNMENT, np.uint8)
    return raw[-raw.ctypes.data % _ALIGNMENT :][:size]


def _require_array(array: object) -> None:
    if not isinstance(array, np.ndarray):
        raise ValueError(f"data_array must be a NumPy array, not {type(array).__name__}")


class TensorBuffer:
    """Make one with a model's `create_*` methods, or with `create_from_host_memory`."""

    _destroyed = 0  # A count that tells models when to check their bound buffers again.

    def __init__(self, content: NDArray[np.uint8], type_name: str, shape: tuple[int, ...]) -> None:
        start, size = content.ctypes.data, content.size
        arguments = ctypes.c_void_p(start), ctypes.c_size_t(size)
        self._block: _Block | None = _Block(content, start, start + size, arguments)
        self._type_name, self._shape = type_name, shape

    def __reduce__(self) -> tuple[Any, ...]:
        content = self._memory().bytes
        return _restore, (content.tobytes(), self._type_name, self._shape)

    @classmethod
    def _allocate(cls, size: int, type_name: str, shape: tuple[int, ...]) -> TensorBuffer:
        return cls(_zeros(size), type_name, shape)

    @classmethod
    def create_from_host_memory(cls, data_array: NDArray[Any]) -> TensorBuffer:
        """Shares the array's memory. Only one that is misaligned for its own type is copied."""
        _require_array(data_array)
        dtype = data_array.dtype
        if dtype.hasobject or dtype.kind in "SUMm" or dtype.names or not dtype.isnative:
            raise ValueError(f"Unsupported dtype: {dtype}")
        if not data_array.flags.c_contiguous:
            raise ValueError("data_array must be C-contiguous, since its memory is shared")
        array = np.asarray(data_array if data_array.flags.aligned else data_array.copy())
        return cls(array.reshape(-1).view(np.uint8), dtype.name, (array.size,))

    def write(self, data_array: NDArray[Any]) -> None:
        """Copies the array's bytes to the start of the buffer."""
        _require_array(data_array)
        self._first(data_array.size, data_array.dtype).reshape(data_array.shape)[...] = data_array

    def read(self, num_elements: int, output_dtype: DTypeLike) -> NDArray[Any]:
        """Copies the first elements into a flat array."""
        try:
            dtype = np.dtype(output_dtype)
        except TypeError:
            raise ValueError(f"Unsupported dtype: {output_dtype}") from None
        return self._first(num_elements, dtype).copy()

    def get_tensor_details(self) -> dict[str, Any]:
        self._memory()
        return {"dtype": self._type_name, "shape": list(self._shape)}

    def destroy(self) -> None:
        self._block = None
        TensorBuffer._destroyed += 1

    def _memory(self) -> _Block:
        if self._block is None:
            raise ValueError("TensorBuffer has been destroyed")
        return self._block

    def _first(self, count: int, dtype: np.dtype[Any]) -> NDArray[Any]:
        if dtype not in _PLAIN_TYPES and (dtype.name != self._type_name or not dtype.isnative):
            raise ValueError(f"Unsupported dtype: {dtype}, for a buffer of {self._type_name}")
        content, size = self._memory().bytes, int(count) * dtype.itemsize
        if not 0 <= size <= content.size:
            raise RuntimeError(
                f"{count} elements of {dtype} do not fit the tensor buffer, which holds "
                f"{self._type_name} {list(self._shape)} in {content.size} bytes"
            )
        return content[:size].view(dtype)


def _restore(content: bytes, type_name: str, shape: tuple[int, ...]) -> TensorBuffer:
    buffer = TensorBuffer._allocate(len(content), type_name, shape)
    buffer.write(np.frombuffer(content, np.uint8))
    return buffer
