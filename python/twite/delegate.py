"""twite's plugin for LiteRT, and what `load_delegate` means where twite is the host."""

from __future__ import annotations

import ctypes
import errno
import os
from collections.abc import Callable, Mapping
from typing import Any

from ._library import FOLDER, file_name, text

_PLUGIN = file_name("twite_delegate")
_FOREIGN = (
    "twite cannot host LiteRT's delegates. Leave it out to run on the CPU, or give the interpreter "
    'backends="opencl,cpu" for a GPU'
)
_ARM_NN_NAMES = {"CpuAcc": "cpu", "CpuRef": "ref", "GpuAcc": "opencl"}


def _backends(value: str) -> str:
    names = [_ARM_NN_NAMES.get(name, name) for name in value.replace(",", " ").split()]
    known = [name for name in names if name in _ARM_NN_NAMES.values()]
    return ",".join(dict.fromkeys([*known, "cpu"]))


# The plugin's options that mean something without LiteRT, and how each is read.
_OPTIONS: dict[str, tuple[str, Callable[[str], object]]] = {
    "backends": ("backends", _backends),
    "number-of-threads": ("threads", int),
    "reduce-fp32-to-fp16": ("allow_fp16", lambda value: value.lower() in ("1", "true")),
    "isa": ("isa", str),
    "cache-directory": ("cache_directory", str),
}


def delegate_path() -> str:
    """Returns the path to give to LiteRT's own `load_delegate`."""
    path = FOLDER / _PLUGIN
    if not path.is_file():
        raise FileNotFoundError(errno.ENOENT, "twite was built without its delegate", str(path))
    return str(path)


def _objections(options: dict[str, str]) -> list[str]:
    """Returns why the plugin itself would not start with these options."""
    plugin, messages = ctypes.CDLL(delegate_path()), []
    create = plugin.tflite_plugin_create_delegate
    create.restype = ctypes.c_void_p
    strings = ctypes.c_char_p * len(options)
    keys, values = (strings(*map(os.fsencode, each)) for each in (options, options.values()))
    report = ctypes.CFUNCTYPE(None, ctypes.c_char_p)(lambda raw: messages.append(text(raw)))
    if delegate := create(keys, values, ctypes.c_size_t(len(options)), report):
        plugin.tflite_plugin_destroy_delegate(ctypes.c_void_p(delegate))
    return messages


class Delegate:
    """Stands for twite's own plugin, whose options become the interpreter's."""

    def __init__(
        self, library: str | os.PathLike[str], options: Mapping[str, object] | None = None
    ) -> None:
        given = {str(key): str(value) for key, value in (options or {}).items()}
        is_own = os.path.basename(library).startswith(_PLUGIN)
        if reasons := _objections(given) if is_own else [_FOREIGN]:
            raise ValueError("\n".join([f"Failed to load delegate from {library}", *reasons]))
        self._settings: dict[str, Any] = {}
        for key, value in given.items():
            if key in _OPTIONS:
                name, read = _OPTIONS[key]
                if setting := read(value):
                    self._settings[name] = setting


def load_delegate(
    library: str | os.PathLike[str], options: Mapping[str, object] | None = None
) -> Delegate:
    """Raises `ValueError` for any plugin but twite's, as LiteRT does for one that cannot start."""
    return Delegate(library, options)
