"""The core's arithmetic limits, and the least time that they leave for a model's steps."""

import os
import shlex
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ai_edge_litert import schema_py_generated as schema
from machine import level

from twite._runner import Step

SOURCE = Path(__file__).with_name("limits.c")
QUANTIZED_TYPES = {getattr(schema.TensorType, name) for name in ("INT4", "INT8", "UINT8", "INT16")}


class Work(NamedTuple):
    """Multiply-adds, as the direct algorithm would do them."""

    floats: int
    integers: int


class Limits(NamedTuple):
    """Multiply-adds in a nanosecond on one core."""

    floats: float
    integers: float

    def share(self, work: Work, nanoseconds: float, threads: int) -> float:
        least = work.floats / self.floats + work.integers / self.integers
        return least / (nanoseconds * threads)

    def __str__(self) -> str:
        return f"{self.floats:.0f} GMAC/s in float32, {self.integers:.0f} GMAC/s in int8"


class Meter:
    """Keeps the best limits seen, since a shared host's speed comes and goes."""

    def __init__(self) -> None:
        self._folder = tempfile.TemporaryDirectory()
        self._program = Path(self._folder.name, "limits")
        compiler = shlex.split(os.environ.get("CC", "cc"))
        subprocess.run([*compiler, "-O2", str(SOURCE), "-o", str(self._program)], check=True)
        self.best = Limits(0, 0)
        self.sample()

    def sample(self) -> None:
        floats, integers = map(float, subprocess.check_output([self._program, level()]).split())
        self.best = Limits(max(floats, self.best.floats), max(integers, self.best.integers))


def quantized_operators(model: Path) -> set[int]:
    """The main subgraph's operators that have a quantized operand, if only their weights."""
    graph = schema.Model.GetRootAs(model.read_bytes()).Subgraphs(0)

    def is_quantized(index: int) -> bool:
        operator = graph.Operators(index)
        operands = map(operator.Inputs, range(operator.InputsLength()))
        return any(each >= 0 and graph.Tensors(each).Type() in QUANTIZED_TYPES for each in operands)

    return set(filter(is_quantized, range(graph.OperatorsLength())))


def work_of(steps: Iterable[Step], quantized: set[int]) -> Work:
    floats = integers = 0
    for step in steps:
        if step.operator_index in quantized:
            integers += step.multiply_adds
        else:
            floats += step.multiply_adds
    return Work(floats, integers)
