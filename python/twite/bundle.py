"""The parts of a `.litertlm` or `.task` file."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Iterator, Mapping
from itertools import count, takewhile
from typing import Any, Union

from ._library import BORROW, Error, lib, own

Source = Union[str, "os.PathLike[str]", bytes]


def open_source(source: Source, from_file: Any, from_memory: Any) -> int:
    """Gives the handle of a model or a bundle, which borrows a source that is bytes."""
    error = Error()
    if isinstance(source, bytes):
        handle: int | None = from_memory(source, len(source), BORROW, error)
    elif b"\0" in (path := os.fsencode(source)):
        raise ValueError("The model's path holds a null byte")
    else:
        handle = from_file(path, error)
    if not handle:
        raise error.as_exception(ValueError)
    return handle


class Bundle(Mapping[str, memoryview]):
    """Maps the name of each part to a read-only view of its bytes. It takes a path or bytes."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._handle = open_source(source, lib.twite_bundle_from_file, lib.twite_bundle_from_memory)
        own(self, lib.twite_bundle_release, self._handle)
        names = (lib.twite_bundle_part_name(self._handle, index) for index in count())
        self._names = [
            name.decode(errors="surrogateescape")
            for name in takewhile(lambda name: name is not None, names)
        ]

    def __reduce__(self) -> tuple[Any, ...]:
        return Bundle, (self._source,)

    def __repr__(self) -> str:
        return f"<twite.Bundle {self._names}>"

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __getitem__(self, name: str) -> memoryview:
        if name not in self._names:
            raise KeyError(f"The bundle has no part {name!r}; it has {self._names}")
        size, error = ctypes.c_size_t(), Error()
        address = lib.twite_bundle_part_data(self._handle, _encode(name), size, error)
        if not address:
            raise error.as_exception(ValueError)
        content: Any = (ctypes.c_char * size.value).from_address(address)
        content.owner = self
        return memoryview(content).cast("B").toreadonly()

    def _open_model(self, name: str | None) -> int:
        error = Error()
        raw = None if name is None else _encode(name)
        handle: int | None = lib.twite_model_from_bundle(self._handle, raw, error)
        if not handle:
            raise error.as_exception(ValueError)
        return handle


def _encode(name: str) -> bytes:
    if "\0" in name:
        raise ValueError("The part's name holds a null byte")
    return name.encode(errors="surrogateescape")
