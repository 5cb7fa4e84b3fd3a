"""twite's `CpuKernelMode`, in the module where LiteRT has it."""

from twite.options import CpuKernelMode

__all__ = ["CpuKernelMode"]
