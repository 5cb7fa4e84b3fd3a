"""A fast, small inference engine for TensorFlow Lite models."""

from ._library import CancelledError, DeadlineError
from ._library import lib as _lib
from .interpreter import Interpreter, OpResolverType
from .signature_runner import SignatureRunner

__version__: str = _lib.twite_version().decode()
__all__ = [
    "CancelledError",
    "DeadlineError",
    "Interpreter",
    "OpResolverType",
    "SignatureRunner",
    "__version__",
]
