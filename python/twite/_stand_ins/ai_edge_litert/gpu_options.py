"""twite's `GpuOptions`, in the module where LiteRT has it."""

from twite.options import GpuOptions

__all__ = ["GpuOptions"]
