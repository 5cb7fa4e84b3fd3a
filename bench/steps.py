"""Time each step of a model's plan: steps.py MODEL [--threads N] [--top N]

A step's time is its best over the runs, so that a noisy machine disturbs it little.
"""

import argparse
import time
from collections import Counter
from pathlib import Path

import numpy as np

import twite
from twite._runner import Step


def feed(interpreter: twite.Interpreter) -> None:
    """Random values: any bytes, floats from 0 to 1, and ones for integers that may be indices."""
    rng = np.random.default_rng(0)
    for detail in interpreter.get_input_details():
        shape, dtype = detail["shape"], np.dtype(detail["dtype"])
        if dtype.kind == "f":
            values = rng.random(shape)
        else:
            values = rng.integers(0, 256, shape) if dtype.itemsize <= 2 else np.ones(shape)
        interpreter.set_tensor(detail["index"], np.asarray(values).astype(dtype))


def best_steps(model: Path, threads: int, seconds: float = 1) -> list[Step]:
    interpreter = twite.Interpreter(model, num_threads=threads)
    feed(interpreter)
    interpreter.invoke()
    runner = interpreter._runner
    runner.profile(True)
    totals = [[step.nanoseconds for step in runner.steps()]]
    deadline = time.perf_counter() + seconds
    while len(totals) < 4 or time.perf_counter() < deadline:
        interpreter.invoke()
        totals.append([step.nanoseconds for step in runner.steps()])
    best = np.diff(totals, axis=0).min(axis=0)
    return [step._replace(nanoseconds=int(each)) for step, each in zip(runner.steps(), best)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--top", type=int, help="list only that many of the slowest steps")
    args = parser.parse_args()

    steps = best_steps(args.model, args.threads)
    slowest = sorted(steps, key=lambda step: -step.nanoseconds)[: args.top]
    for step in (step for step in steps if step in slowest):
        rate = f"{step.multiply_adds / step.nanoseconds:7.1f} GMAC/s" if step.multiply_adds else ""
        label = f"{step.operator_index:4} {step.name:20.20} {step.kernel:20}"
        print(f"{label} {step.nanoseconds / 1000:9.1f} us {rate}")
    by_kernel: Counter[str] = Counter()
    for step in steps:
        by_kernel[step.name if step.kernel == "reference" else step.kernel] += step.nanoseconds
    shares = ", ".join(f"{kernel} {each / 1000:.1f}" for kernel, each in by_kernel.most_common())
    print(f"{args.model.stem}: {by_kernel.total() / 1000:.1f} us = {shares}")


if __name__ == "__main__":
    main()
