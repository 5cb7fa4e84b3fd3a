"""A fast, small inference engine for TensorFlow Lite models."""

from . import experimental
from ._library import CancelledError, DeadlineError
from ._library import lib as _lib
from .bundle import Bundle
from .delegate import Delegate, delegate_path, load_delegate
from .interpreter import Interpreter, InterpreterWithCustomOps, OpResolverType
from .model import Model, load
from .signature_runner import SignatureRunner

__version__: str = _lib.twite_version().decode()
__git_version__ = f"v{__version__}"
__all__ = [
    "Bundle",
    "CancelledError",
    "DeadlineError",
    "Delegate",
    "Interpreter",
    "InterpreterWithCustomOps",
    "Model",
    "OpResolverType",
    "SignatureRunner",
    "__version__",
    "delegate_path",
    "experimental",
    "load",
    "load_delegate",
]
