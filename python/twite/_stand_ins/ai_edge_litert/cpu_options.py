"""twite's `CpuOptions`, in the module where LiteRT has it."""

from twite.options import CpuOptions

__all__ = ["CpuOptions"]
