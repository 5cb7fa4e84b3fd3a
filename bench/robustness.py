"""Prints the figures of docs/limits.md: robustness.py [SECTION...]

Times are the process's CPU time, which a busy machine distorts little, except where they say
otherwise.
"""

import os
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
from machine import core_count, cpu_name
from processes import in_fresh_process

import twite
from twite._library import isa_levels

ROOT = Path(__file__).parents[1]
MODELS = ROOT / "build" / "extremes"
NODE_COUNTS = ("2000", "20000")
SECONDS_BEFORE_CANCEL = 0.2
SPECIALS = {"NaN": np.nan, "infinity": np.inf, "denormal": 1e-40}


def models(folder: str) -> list[Path]:
    return sorted((MODELS / folder).glob("*.tflite"))


def title(model: Path) -> str:
    return model.stem.replace("_", " ").capitalize()


def table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print("|", " | ".join(heads), "|")
    print("|---" * len(heads) + "|")
    for row in rows:
        print("|", " | ".join(row), "|", flush=True)
    print()


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:.1f} ms"


def best_time(
    work: Callable[[], object], rounds: int, clock: Callable[[], float] = time.process_time
) -> float:
    def once() -> float:
        start = clock()
        work()
        return clock() - start

    return min(once() for _ in range(rounds))


def first_run(
    model: Path, backend: str = "cpu", threads: int = 1, isa: str | None = None
) -> twite.Interpreter:
    interpreter = twite.Interpreter(str(model), backends=backend, num_threads=threads, isa=isa)
    interpreter.allocate_tensors()
    interpreter.invoke()
    return interpreter


def resident_kib() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") // 1024


def time_to_refuse(model: Path) -> float:
    resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))
    start = time.process_time()
    try:
        first_run(model)
    except (MemoryError, RuntimeError, ValueError):
        return time.process_time() - start
    raise SystemExit(f"{model} was not refused")


def refusals() -> None:
    def row(model: Path) -> list[str]:
        size = f"{model.stat().st_size / 1000:.1f} kB"
        return [title(model), size, milliseconds(in_fresh_process(time_to_refuse, model))]

    table(["File", "Size", "Refused after"], map(row, models("excess")))


def growth() -> None:
    def row(model: Path) -> list[str]:
        paths = [MODELS / nodes / model.name for nodes in NODE_COUNTS]
        small, large = (best_time(partial(first_run, path), 5) for path in paths)
        return [title(model), milliseconds(small), milliseconds(large), f"{large / small:.1f}"]

    heads = ["Graph", *(f"{int(nodes):,} nodes" for nodes in NODE_COUNTS), "Ratio"]
    table(heads, map(row, models(NODE_COUNTS[0])))


def overshoot(model: Path, backend: str) -> float | None:
    """How long the work goes on once it is cancelled, if the backend has the memory to start it."""
    interpreter = twite.Interpreter(str(model), backends=backend)

    def work() -> None:
        interpreter.allocate_tensors()
        interpreter.invoke()

    with ThreadPoolExecutor(1) as executor:
        start, outcome = time.process_time(), executor.submit(work)
        while time.process_time() < start + SECONDS_BEFORE_CANCEL and not outcome.done():
            time.sleep(0.01)
        cancelled = time.process_time()
        interpreter.cancel()
        failure = outcome.exception()
    if not isinstance(failure, twite.CancelledError | MemoryError):
        raise SystemExit(f"{model} was not cancelled: {failure}")
    return None if isinstance(failure, MemoryError) else time.process_time() - cancelled


def cancellation() -> None:
    def row(backend: str) -> list[str]:
        delays = {title(model): overshoot(model, backend) for model in models("long")}
        met = {name: delay for name, delay in delays.items() if delay is not None}
        worst = max(met, key=met.__getitem__)
        typical = milliseconds(statistics.median(met.values()))
        return [
            f"`{backend}`",
            str(len(met)),
            typical,
            f"{milliseconds(met[worst])} ({worst.lower()})",
        ]

    heads = ["Backend", "Long models", "Median delay of a cancel", "Longest"]
    table(heads, map(row, ("cpu", "ref")))


def slowdowns(model: Path, backend: str, isa: str | None) -> list[float]:
    interpreter = first_run(model, backend, isa=isa)
    detail = interpreter.get_input_details()[0]
    ordinary = np.random.default_rng(0).uniform(0.1, 2, detail["shape"])
    inputs = [ordinary, *(np.full_like(ordinary, each) for each in SPECIALS.values())]
    times = np.full(len(inputs), np.inf)
    for _ in range(10):
        for i, values in enumerate(inputs):
            interpreter.set_tensor(detail["index"], values.astype(np.float32))
            times[i] = min(times[i], best_time(interpreter.invoke, 2))
    return [float(each / times[0]) for each in times[1:]]


def special_floats() -> None:
    def row(backend: str, isa: str | None) -> list[str]:
        worst = np.max([slowdowns(model, backend, isa) for model in models("float")], axis=0)
        return [f"`{isa or backend}`", *(f"{each:.2f}" for each in worst)]

    table(["Level", *SPECIALS], [row("ref", None), *(row("cpu", isa) for isa in isa_levels())])


def threads() -> None:
    def row(number: int) -> list[str]:
        interpreter = first_run(MODELS / "float" / "convolutions.tflite", threads=number)
        start = time.perf_counter()
        for _ in range(1000):
            interpreter.invoke()
        mean = (time.perf_counter() - start) / 1000
        time.sleep(0.1)
        return [str(number), f"{mean * 1000:.2f} ms", milliseconds(best_time(idle, 1))]

    def idle() -> None:
        time.sleep(1)

    numbers = sorted({1, *(min(core_count() * factor, 256) for factor in (1, 2, 8, 32))})
    table(["Threads", "Mean run, wall clock", "CPU time in an idle second"], map(row, numbers))


def memory() -> None:
    model = ROOT / "examples" / "fashion_mnist_int8.tflite"
    interpreter, batches = first_run(model), count()
    detail = interpreter.get_input_details()[0]

    def resize() -> None:
        interpreter.resize_tensor_input(
            detail["index"], [1 + next(batches) % 4, *detail["shape"][1:]]
        )
        interpreter.allocate_tensors()
        interpreter.invoke()

    def row(name: str, work: Callable[[], object], rounds: int) -> list[str]:
        best_time(work, 100)
        before = resident_kib()
        best_time(work, rounds)
        return [f"{rounds:,} {name}", f"{resident_kib() - before} KiB"]

    rows = [row("runs", interpreter.invoke, 10**6), row("resizes", resize, 10**4)]
    table(
        ["After", "Resident memory grew by"],
        [*rows, row("reloads", partial(first_run, model), 10**4)],
    )


SECTIONS = {
    f.__name__: f for f in (refusals, growth, cancellation, special_floats, threads, memory)
}

if __name__ == "__main__":
    if not MODELS.exists():
        partly = MODELS.with_suffix(".partial")
        writer = ROOT / "tests/runtime/write_extremes.py"
        subprocess.run([sys.executable, writer, partly, *NODE_COUNTS], check=True)
        partly.rename(MODELS)
    print(f"{cpu_name()}, {core_count()} cores\n")
    for section in sys.argv[1:] or SECTIONS:
        SECTIONS[section]()
