"""The names that programs take from `tf.lite.experimental`."""

from .interpreter import OpResolverType, load_delegate

__all__ = ["OpResolverType", "load_delegate"]
