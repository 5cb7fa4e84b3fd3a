"""twite's plugin for LiteRT, and what `load_delegate` means where twite is the host."""

from __future__ import annotations

import errno
import os
from collections.abc import Callable, Mapping
from typing import Any

from ._library import FOLDER

_PLUGIN = "libtwite_delegate.so"
_ARM_NN_NAMES = {"CpuAcc": "cpu", "CpuRef": "ref", "GpuAcc": "opencl"}


def _backends(value: str) -> str:
    names = [_ARM_NN_NAMES.get(name, name) for name in value.replace(",", " ").split()]
    return ",".join(dict.fromkeys([*names, "cpu"]))


# The plugin's options that mean something without LiteRT, and how each is read.
_OPTIONS: dict[str, tuple[str, Callable[[str], object]]] = {
    "backends": ("backends", _backends),
    "number-of-threads": ("threads", int),
    "reduce-fp32-to-fp16": ("allow_fp16", lambda value: value.lower() in ("1", "true")),
    "isa": ("isa", str),
    "cache-directory": ("cache_directory", str),
}


def delegate_path() -> str:
    """The plugin to give to LiteRT's own `load_delegate`."""
    path = FOLDER / _PLUGIN
    if not path.is_file():
        raise FileNotFoundError(errno.ENOENT, "twite was built without its delegate", str(path))
    return str(path)


class Delegate:
    """Stands for twite's own plugin, whose options become the interpreter's."""

    def __init__(
        self, library: str | os.PathLike[str], options: Mapping[str, object] | None = None
    ) -> None:
        if not os.path.basename(library).startswith(_PLUGIN):
            raise ValueError(
                f"Failed to load delegate from {os.fspath(library)}\n"
                "twite cannot host LiteRT's delegates. Leave it out to run on the CPU, or give "
                'the interpreter backends="opencl,cpu" for a GPU'
            )
        self._settings: dict[str, Any] = {}
        for key, value in (options or {}).items():
            if key in _OPTIONS:
                name, read = _OPTIONS[key]
                if setting := read(str(value)):
                    self._settings[name] = setting


def load_delegate(
    library: str | os.PathLike[str], options: Mapping[str, object] | None = None
) -> Delegate:
    """Raises `ValueError` for any plugin but twite's, as LiteRT does for one that cannot start."""
    return Delegate(library, options)
