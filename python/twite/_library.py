"""The C interface of libtwite, declared for ctypes."""

from __future__ import annotations

import ctypes
import os
import sys
import weakref
from collections.abc import Callable
from ctypes import POINTER, c_bool, c_char_p, c_float, c_int, c_int32, c_size_t, c_uint64, c_void_p
from itertools import count, takewhile
from pathlib import Path
from typing import Any

BORROW = 1
UNSUPPORTED = 4


class CancelledError(RuntimeError):
    """A run was stopped by `cancel`."""


class DeadlineError(RuntimeError, TimeoutError):
    """A run lasted longer than its deadline."""


class ResizeError(RuntimeError, ValueError):
    """A bad index or shape, for which LiteRT raises `RuntimeError`."""


# Statuses that have one exception whichever call meets them.
_EXCEPTIONS: dict[int, type[Exception]] = {
    7: MemoryError,
    8: CancelledError,
    9: DeadlineError,
    10: RuntimeError,
}


class Error(ctypes.Structure):
    _fields_ = [("status", c_int), ("message", ctypes.c_char * 4092)]

    def as_exception(self, kind: type[Exception]) -> Exception:
        return _EXCEPTIONS.get(self.status, kind)(text(self.message))


class String(ctypes.Structure):
    _fields_ = [("bytes", c_void_p), ("size", c_size_t)]


class Quantization(ctypes.Structure):
    _fields_ = [
        ("count", c_int32),
        ("axis", c_int32),
        ("scales", POINTER(c_float)),
        ("zero_points", POINTER(c_int32)),
    ]


class Port(ctypes.Structure):
    _fields_ = [("name", c_char_p), ("tensor", c_int32)]


class Signature(ctypes.Structure):
    _fields_ = [
        ("key", c_char_p),
        ("subgraph", c_int32),
        ("input_count", c_int32),
        ("output_count", c_int32),
        ("inputs", POINTER(Port)),
        ("outputs", POINTER(Port)),
    ]


class Options(ctypes.Structure):
    _fields_ = [
        ("size", c_size_t),
        ("threads", c_int32),
        ("no_fallback", c_bool),
        ("keep_all", c_bool),
        ("backends", c_char_p),
        ("isa", c_char_p),
        ("keep", POINTER(c_int32)),
        ("keep_count", c_size_t),
        ("operators", c_void_p),
        ("operator_count", c_size_t),
        ("allow_fp16", c_bool),
        ("cache_directory", c_char_p),
        ("memory_budget", c_size_t),
        ("builtin_rounding", c_bool),
        ("padding", ctypes.c_char * (ctypes.sizeof(c_size_t) - 1)),
    ]


class NodeReport(ctypes.Structure):
    _fields_ = [
        ("operator_index", c_int32),
        ("name", c_char_p),
        ("obstacle", c_char_p),
        ("backend", c_char_p),
        ("declined", c_char_p),
    ]


class StepReport(ctypes.Structure):
    _fields_ = [
        ("operator_index", c_int32),
        ("name", c_char_p),
        ("kernel", c_char_p),
        ("multiply_adds", c_uint64),
        ("nanoseconds", c_uint64),
    ]


Poll = ctypes.CFUNCTYPE(c_bool)
Print = ctypes.CFUNCTYPE(None, c_void_p, c_char_p)

_handle = c_void_p
_error = POINTER(Error)
_options = POINTER(Options)

# Each function's result, and then its arguments.
_FUNCTIONS: dict[str, tuple[Any, ...]] = {
    "version": (c_char_p,),
    "type_name": (c_char_p, c_int),
    "tensor_name": (c_char_p, _handle),
    "tensor_index": (c_int, _handle),
    "tensor_type": (c_int, _handle),
    "tensor_rank": (c_int, _handle),
    "tensor_shape": (POINTER(c_int32), _handle),
    "tensor_shape_signature": (POINTER(c_int32), _handle, POINTER(c_int)),
    "tensor_quantization": (POINTER(Quantization), _handle),
    "tensor_bytes": (c_size_t, _handle),
    "tensor_is_constant": (c_bool, _handle),
    "tensor_is_variable": (c_bool, _handle),
    "tensor_data": (c_void_p, _handle, _error),
    "tensor_mutable_data": (c_void_p, _handle, _error),
    "model_from_file": (_handle, c_char_p, _error),
    "model_from_memory": (_handle, c_char_p, c_size_t, c_int, _error),
    "model_from_bundle": (_handle, _handle, c_char_p, _error),
    "bundle_from_file": (_handle, c_char_p, _error),
    "bundle_from_memory": (_handle, c_char_p, c_size_t, c_int, _error),
    "bundle_release": (None, _handle),
    "bundle_part_name": (c_char_p, _handle, c_int),
    "bundle_part_data": (c_void_p, _handle, c_char_p, POINTER(c_size_t), _error),
    "model_release": (None, _handle),
    "model_subgraph_count": (c_int, _handle),
    "model_tensor_count": (c_int, _handle, c_int),
    "model_tensor": (_handle, _handle, c_int, c_int),
    "model_input_count": (c_int, _handle, c_int),
    "model_output_count": (c_int, _handle, c_int),
    "model_input": (_handle, _handle, c_int, c_int),
    "model_output": (_handle, _handle, c_int, c_int),
    "model_operator_count": (c_int, _handle, c_int),
    "model_operator_name": (c_char_p, _handle, c_int, c_int),
    "model_operator_inputs": (POINTER(c_int32), _handle, c_int, c_int, POINTER(c_int)),
    "model_operator_outputs": (POINTER(c_int32), _handle, c_int, c_int, POINTER(c_int)),
    "model_signature_count": (c_int, _handle),
    "model_signature": (POINTER(Signature), _handle, c_int),
    "network_create": (_handle, _handle, _options, _error),
    "network_release": (None, _handle),
    "network_notice": (c_char_p, _handle),
    "runner_create": (_handle, _handle, _options, _error),
    "runner_release": (None, _handle),
    "runner_select": (c_int, _handle, c_int, _error),
    "runner_tensor": (_handle, _handle, c_int),
    "runner_resize": (c_int, _handle, _handle, c_int, POINTER(c_int32), _error),
    "runner_prepare": (c_int, _handle, _error),
    "runner_reset": (None, _handle),
    "runner_cancel": (None, _handle),
    "runner_set_deadline": (c_int, _handle, ctypes.c_double, _error),
    "inspect_isa": (c_char_p, c_int),
    "inspect_default_isa": (c_char_p, _error),
    "inspect_operator": (c_bool, c_int, POINTER(c_char_p), POINTER(c_char_p)),
    "inspect_file": (c_void_p, _handle, POINTER(c_size_t)),
    "inspect_layer": (_handle, _handle, c_int, c_int, _error),
    "inspect_with_constants": (_handle, _handle, c_size_t, POINTER(c_int32), c_void_p, _error),
    "inspect_node": (c_bool, _handle, c_int, c_int, POINTER(NodeReport)),
    "inspect_plan": (c_bool, _handle, Print, c_void_p, _error),
    "inspect_poll": (None, _handle, Poll),
    "inspect_profile": (None, _handle, c_bool),
    "inspect_tensor_place": (c_void_p, _handle, POINTER(c_size_t)),
    "inspect_step": (c_bool, _handle, c_int, POINTER(StepReport)),
}


def file_name(library: str) -> str:
    """What this system calls a shared library."""
    return {"win32": "{}.dll", "darwin": "lib{}.dylib"}.get(sys.platform, "lib{}.so").format(
        library
    )


# An editable install keeps the libraries in another of the package's folders than the sources.
_places = [Path(folder, file_name("twite")) for folder in sys.modules["twite"].__path__]
_location = os.environ.get("TWITE_LIBRARY") or str(next(filter(Path.exists, _places), _places[0]))
lib = ctypes.CDLL(_location)
FOLDER = Path(_location).absolute().parent
for _name, (_result, *_arguments) in _FUNCTIONS.items():
    _function = getattr(lib, f"twite_{_name}")
    _function.restype, _function.argtypes = _result, _arguments

# Left without `argtypes`, whose conversions take longer than a small model does. Their arguments
# must be ctypes objects, of which those from `from_param` and `byref` pass fastest.
run, bind = lib.twite_runner_run, lib.twite_runner_bind


def isa_levels() -> list[str]:
    """Lists the instruction-set levels that this CPU has, from the lowest."""
    return [name.decode() for name in takewhile(bool, map(lib.twite_inspect_isa, count()))]


def text(raw: bytes) -> str:
    """Names in a model are arbitrary bytes."""
    return raw.decode(errors="replace")


def own(
    owner: object, release: Callable[[int], None], handle: int
) -> weakref.finalize[..., object]:
    """Releases the handle with its owner, but not at exit, when a daemon thread may be using it."""
    finalizer = weakref.finalize(owner, release, handle)
    finalizer.atexit = False
    return finalizer
