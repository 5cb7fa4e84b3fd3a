"""The options, and the network that runners share."""

from __future__ import annotations

import ctypes
import os
import warnings
from collections.abc import Sequence
from typing import NamedTuple

from ._file import ModelFile
from ._library import Error, Options, lib, own, text


class Settings(NamedTuple):
    threads: int = 1
    backends: str | None = None
    fallback: bool = True
    isa: str | None = None
    allow_fp16: bool = False
    cache_directory: str | os.PathLike[str] | None = None
    memory_budget: int | None = None
    keep: Sequence[int] = ()
    keep_all: bool = False
    builtin_rounding: bool = False

    def as_options(self) -> Options:
        """Refuses numbers that ctypes would wrap around."""
        if not isinstance(self.threads, int) or self.threads < 1:
            raise ValueError(f"The thread count must be an int of at least 1, not {self.threads!r}")
        budget, folder = self.memory_budget or 0, self.cache_directory
        if not budget >= 0:
            raise ValueError(f"memory_budget must be a number of bytes, not {budget!r}")
        return Options(
            size=ctypes.sizeof(Options),
            threads=min(self.threads, 2**31 - 1),
            no_fallback=not self.fallback,
            keep_all=self.keep_all,
            backends=None if self.backends is None else self.backends.encode(),
            isa=None if self.isa is None else self.isa.encode(),
            keep=(ctypes.c_int32 * len(self.keep))(*self.keep) if len(self.keep) else None,
            keep_count=len(self.keep),
            allow_fp16=self.allow_fp16,
            cache_directory=None if folder is None else os.fsencode(folder),
            memory_budget=int(min(budget, ctypes.c_size_t(-1).value)),
            builtin_rounding=self.builtin_rounding,
        )


class Network:
    """Made when it is first needed, since a model that cannot run can still be asked about."""

    def __init__(self, file: ModelFile, settings: Settings) -> None:
        for index in settings.keep:
            file.require_tensor(0, index)
        self.file, self.settings, self.options = file, settings, settings.as_options()
        self._handle: int | None = None

    def handle(self) -> int:
        if self._handle is None:
            error = Error()
            handle: int | None = lib.twite_network_create(self.file.handle, self.options, error)
            if not handle:
                raise error.as_exception(RuntimeError)
            own(self, lib.twite_network_release, handle)
            self._handle = handle
            if notice := lib.twite_network_notice(handle):
                warnings.warn(text(notice), RuntimeWarning, stacklevel=2)
        return self._handle
