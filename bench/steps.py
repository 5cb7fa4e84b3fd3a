"""Time each step of a model's plan: steps.py MODEL [--threads N] [--top N]

A step's time is its best over the runs, so that a noisy machine disturbs it little. Steps that
multiply and add also show their rate, and its share of the limit of the cores in use.
"""

import argparse
import time
from collections import Counter
from pathlib import Path

import numpy as np
from engines import TWITE, open_interpreter
from limits import Meter, quantized_operators, work_of

from twite._runner import Step


def best_steps(model: Path, threads: int, seconds: float = 1) -> list[Step]:
    interpreter = open_interpreter(TWITE, model, threads)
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

    meter = Meter()
    steps = best_steps(args.model, args.threads)
    meter.sample()
    quantized = quantized_operators(args.model)

    def rate(some: list[Step]) -> str:
        work, nanoseconds = work_of(some, quantized), sum(step.nanoseconds for step in some)
        if not sum(work) or not nanoseconds:
            return ""
        share = meter.best.share(work, nanoseconds, args.threads)
        return f" {sum(work) / nanoseconds:7.1f} GMAC/s {share:5.0%}"

    slowest = sorted(steps, key=lambda step: -step.nanoseconds)[: args.top]
    for step in (step for step in steps if step in slowest):
        label = f"{step.operator_index:4} {step.name:20.20} {step.kernel:20}"
        print(f"{label} {step.nanoseconds / 1000:9.1f} us{rate([step])}")
    print(
        f"{'':4} {'all steps':41} {sum(s.nanoseconds for s in steps) / 1000:9.1f} us{rate(steps)}"
    )
    print(f"limits of one core: {meter.best}")
    by_kernel: Counter[str] = Counter()
    for step in steps:
        by_kernel[step.name if step.kernel == "reference" else step.kernel] += step.nanoseconds
    shares = ", ".join(f"{kernel} {each / 1000:.1f}" for kernel, each in by_kernel.most_common())
    print(f"{args.model.stem}: {by_kernel.total() / 1000:.1f} us = {shares}")


if __name__ == "__main__":
    main()
