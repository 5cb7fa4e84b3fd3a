"""A fast, small inference engine for TensorFlow Lite models."""

from ._library import lib as _lib
from .interpreter import Interpreter, OpResolverType

__version__: str = _lib.twite_version().decode()
__all__ = ["Interpreter", "OpResolverType", "__version__"]
