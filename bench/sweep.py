"""Race one-operator models against LiteRT: sweep.py [PATTERN...]

A pattern, such as ADD, 'REDUCE_*' or '* int64', picks layers by the first words of their names.
A ratio is LiteRT's time over twite's. The exit status is 1 if one is under --worst.
"""

import argparse
import fnmatch
import math
import multiprocessing
import statistics
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any

from engines import INTERPRETERS, LITERT, TWITE, Run, silenced_stderr
from layers import LAYERS, Family, Layer

from support.builder import Model
from support.cases import generators
from twite._library import isa_levels

TURN_SECONDS = 0.0003
# A race ends after the first of these counts of rounds at which twite leads by that ratio.
ROUNDS_AND_LEADS = (1, 3.0), (3, 1.3), (10, 1.0), (20, 0.0)
LONGEST_RACE_SECONDS = 0.1
ATTEMPTS = 3


@dataclass
class Result:
    name: str
    seconds: dict[str, float]
    kernels: str

    @property
    def ratio(self) -> float:
        return self.seconds[LITERT] / self.seconds[TWITE]

    def __str__(self) -> str:
        times = "".join(f"{1e6 * self.seconds[engine]:11.1f}" for engine in (TWITE, LITERT))
        return f"{self.ratio:6.2f}{times}  {self.name}  ({self.kernels})"


def from_generator(generator: Family, variant: object) -> Family:
    return lambda model, op, *_: generator(model, op, variant)


def generated_layers() -> Iterator[Layer]:
    """The operators without a family of their own run the tests' models, which are small."""
    covered = {layer.op for layer in LAYERS}
    for op, pairs in generators().items():
        for generator, variant in pairs if op not in covered else ():
            name = generator.__name__.removeprefix("test_")
            yield Layer(op, str(variant), (name,), from_generator(generator, variant))


def started(engine: str, model: Any, content: bytes, **options: Any) -> Any:
    interpreter = INTERPRETERS[engine](model_content=content, num_threads=1, **options)
    interpreter.allocate_tensors()
    for index, arrays in model.feeds.items():
        interpreter.set_tensor(index, arrays[0])
    interpreter.invoke()
    return interpreter


def cpu_seconds(run: Run, count: int) -> float:
    """For each run. The thread's own clock leaves out the time that other programs take."""
    start = time.thread_time()
    for _ in range(count):
        run()
    return (time.thread_time() - start) / count


def best_times(runs: dict[str, Run]) -> dict[str, float]:
    start = time.thread_time()
    best = {engine: cpu_seconds(run, 1) for engine, run in runs.items()}
    done = 0
    for rounds, lead in ROUNDS_AND_LEADS:
        while done < rounds and time.thread_time() - start < LONGEST_RACE_SECONDS:
            for engine, run in runs.items():
                seconds = cpu_seconds(run, math.ceil(TURN_SECONDS / best[engine]))
                best[engine] = min(best[engine], seconds)
            done += 1
        if best[LITERT] >= lead * best[TWITE]:
            break
    return best


def race(layer: Layer, isa: str | None) -> Result | None:
    """Gives None if LiteRT cannot run the layer, or if twite computes it when it plans."""
    model = Model()
    check = layer.family(model, layer.op, layer.type, *layer.form)
    if getattr(check, "expected", None):  # LiteRT is wrong here, and may damage the heap.
        return None
    content, result = model.build(), Result(str(layer), dict.fromkeys(INTERPRETERS, math.inf), "")
    kept = []  # Each attempt gets other memory, since the place of a buffer can cost a fifth.
    for _ in range(ATTEMPTS):
        try:
            with silenced_stderr():
                theirs = started(LITERT, model, content)
        except (RuntimeError, ValueError):
            return None
        ours = started(TWITE, model, content, isa=isa)
        kept += [theirs, ours]
        result.kernels = ", ".join(dict.fromkeys(step.kernel for step in ours._runner.steps()))
        if not result.kernels:
            return None
        for engine, seconds in best_times({TWITE: ours.invoke, LITERT: theirs.invoke}).items():
            result.seconds[engine] = min(result.seconds[engine], seconds)
        if result.ratio >= 1:
            break
    return result


def race_all(layers: list[Layer], isa: str | None, pipe: Connection) -> None:
    for layer in layers:
        try:
            pipe.send(race(layer, isa))
        except (RuntimeError, ValueError) as error:
            pipe.send(f"twite refuses {layer}: {error}")


def outcomes(layers: list[Layer], isa: str | None) -> Iterator[Result | str | None]:
    """A string says what went wrong. The races run in a child, so that a crash ends only one."""
    context, done = multiprocessing.get_context("fork"), 0
    while done < len(layers):
        reader, writer = context.Pipe(duplex=False)
        child = context.Process(target=race_all, args=(layers[done:], isa, writer))
        child.start()
        writer.close()
        try:
            while done < len(layers):
                yield reader.recv()
                done += 1
        except EOFError:
            yield f"an engine crashed in {layers[done]}"
            done += 1
        child.join()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"])
    parser.add_argument("--worst", type=float, default=0, help="the lowest ratio that passes")
    parser.add_argument("--show", type=int, default=20, help="how many of the worst to print")
    parser.add_argument("--isa", choices=isa_levels(), help="caps twite's level, not LiteRT's")
    args = parser.parse_args()
    chosen = [
        layer
        for layer in [*LAYERS, *generated_layers()]
        if any(fnmatch.fnmatchcase(f"{layer} ", f"{pattern} *") for pattern in args.patterns)
    ]
    found = list(outcomes(chosen, args.isa))
    results = [outcome for outcome in found if isinstance(outcome, Result)]
    failures = [outcome for outcome in found if isinstance(outcome, str)]
    if not results and not failures:
        parser.error("no layer that LiteRT runs has such a name")
    results.sort(key=lambda result: result.ratio)
    losses = sum(result.ratio < args.worst for result in results)
    print(f"{'ratio':>6}{'twite us':>11}{'LiteRT us':>11}  layer (twite's kernels)")
    print(*results[: max(args.show, losses)], *failures, sep="\n")
    if results:
        median = statistics.median(result.ratio for result in results)
        print(
            f"{len(results)} layers: median {median:.2f}, {losses} under {args.worst:g}.", end=" "
        )
    print(f"Another {found.count(None)} were left out.")
    return int(losses > 0 or bool(failures))


if __name__ == "__main__":
    sys.exit(main())
