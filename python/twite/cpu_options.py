"""LiteRT's module of this name, for `twite.compiled_model`."""

from .options import CpuKernelMode, CpuOptions

__all__ = ["CpuKernelMode", "CpuOptions"]
