"""Start time and peak memory, each from a process that has not seen the model."""

import ctypes
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from engines import LITERT, TWITE, Shape, load, open_interpreter
from processes import in_fresh_process

ROUNDS = 7
WARM_UP = Path(__file__).parents[1] / "examples" / "fashion_mnist_int8.tflite"


class Cost(NamedTuple):
    seconds: float  # from the file's path to the first result
    mebibytes: float  # growth of the peak resident set


@dataclass(frozen=True)
class Footprint:
    model: str
    twite: Cost
    litert: Cost


def resident_mebibytes(field: str) -> float:
    return int(re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def peak_growth(work: Callable[[], object]) -> float:
    """Free heap that a fork inherits is given back first, or its reuse would not count."""
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = resident_mebibytes("VmRSS")
    work()
    return resident_mebibytes("VmHWM") - before


def first_run(engine: str, model: Path, shape: Shape = ()) -> Cost:
    load(engine, WARM_UP)  # so that neither engine pays for paging in its own code
    seconds = []

    def start() -> None:
        began = time.perf_counter()
        interpreter = open_interpreter(engine, model, shape=shape, fill=np.zeros)
        interpreter.invoke()
        seconds.append(time.perf_counter() - began)

    mebibytes = peak_growth(start)
    return Cost(seconds[0], mebibytes)


def footprint(model: Path) -> Footprint:
    costs = [in_fresh_process(first_run, engine, model) for engine in (TWITE, LITERT) * ROUNDS]

    def best(tries: list[Cost]) -> Cost:
        return Cost(min(each.seconds for each in tries), min(each.mebibytes for each in tries))

    return Footprint(model.stem, best(costs[0::2]), best(costs[1::2]))
