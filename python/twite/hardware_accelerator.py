"""LiteRT's module of this name, for `twite.compiled_model`."""

import enum


class HardwareAccelerator(enum.IntFlag):
    CPU = 1
    GPU = 2
    NPU = 4
