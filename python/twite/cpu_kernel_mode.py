"""LiteRT's module of this name, for `twite.compiled_model`."""

from .options import CpuKernelMode

__all__ = ["CpuKernelMode"]
