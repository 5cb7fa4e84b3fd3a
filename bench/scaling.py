"""Checks that twite's time and memory grow in proportion to the input."""

import statistics
import time
from dataclasses import dataclass
from pathlib import Path

from engines import TWITE, Shape, open_interpreter
from footprint import first_run
from processes import in_fresh_process
from speed import take_turns

# The zoo's other convolutional models have shapes built into RESHAPE or TRANSPOSE_CONV.
MODELS = ("mobilenet_v2_f32", "mobilenet_v2_int8", "resnet50_f32", "resnet50_int8")
STORED = "stored"
SHAPES: dict[str, Shape] = {
    STORED: (1, 224, 224, 3),
    "10x the batch": (10, 224, 224, 3),
    "10x the pixels": (1, 448, 1120, 3),
}
ROUNDS = 3
# Time is given more room, since the larger tensors fall out of cache.
MOST_TIME_GROWTH = 20
MOST_MEMORY_GROWTH = 12


@dataclass(frozen=True)
class Growth:
    model: str
    change: str
    time: float
    memory: float

    @property
    def in_proportion(self) -> bool:
        return self.time <= MOST_TIME_GROWTH and self.memory <= MOST_MEMORY_GROWTH


def time_shapes(model: Path) -> dict[str, list[float]]:
    runs = {name: open_interpreter(TWITE, model, shape=s).invoke for name, s in SHAPES.items()}
    # On a busy machine, only the short runs would escape being preempted.
    return take_turns(runs, ROUNDS, time.process_time)


def growths(model: Path) -> list[Growth]:
    turns = in_fresh_process(time_shapes, model)
    peaks = {n: in_fresh_process(first_run, TWITE, model, s).mebibytes for n, s in SHAPES.items()}

    def growth(change: str) -> Growth:
        slower = statistics.median(big / small for big, small in zip(turns[change], turns[STORED]))
        return Growth(model.stem, change, slower, peaks[change] / peaks[STORED])

    return [growth(change) for change in SHAPES if change != STORED]
