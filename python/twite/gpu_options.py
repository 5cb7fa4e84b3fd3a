"""LiteRT's module of this name, for `twite.compiled_model`."""

from .options import GpuOptions

__all__ = ["GpuOptions"]
