"""The time of one run, with the engines taking turns."""

import statistics
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from pathlib import Path

from engines import TWITE, Run, load, open_interpreter
from limits import Work, quantized_operators, work_of
from processes import in_fresh_process

ROUNDS = 9
TURN_SECONDS = 0.05
LEAST_RUNS_IN_A_TURN = 3
SETTLE_SECONDS = 0.03  # lets the last engine's workers stop spinning


@dataclass(frozen=True)
class Race:
    model: str
    threads: int
    work: Work
    turns: dict[str, list[float]]  # seconds in each round, for the engines that ran the model

    def seconds(self, engine: str) -> float:
        return min(self.turns[engine])

    def ratio(self, peer: str) -> float:
        """Above 1, twite is ahead. Turns of one round met much the same machine."""
        return statistics.median(p / t for p, t in zip(self.turns[peer], self.turns[TWITE]))


def ratios(races: Sequence[Race], peer: str) -> list[float]:
    return [each.ratio(peer) for each in races if peer in each.turns]


def turn(run: Run, clock: Callable[[], float]) -> float:
    time.sleep(SETTLE_SECONDS)
    times: list[float] = []
    end = time.perf_counter() + TURN_SECONDS
    while len(times) < LEAST_RUNS_IN_A_TURN or time.perf_counter() < end:
        start = clock()
        run()
        times.append(clock() - start)
    return min(times)


def take_turns(
    runs: Mapping[str, Run], rounds: int, clock: Callable[[], float] = time.perf_counter
) -> dict[str, list[float]]:
    turns: dict[str, list[float]] = {name: [] for name in runs}
    for _ in range(rounds):
        for name, run in runs.items():
            turns[name].append(turn(run, clock))
    return turns


def race_against(peers: Sequence[str], model: Path, threads: int) -> Race:
    interpreter = open_interpreter(TWITE, model, threads)
    interpreter.invoke()
    work = work_of(interpreter._runner.steps(), quantized_operators(model))
    runs: dict[str, Run] = {TWITE: interpreter.invoke}
    for peer in peers:
        try:
            runs[peer] = load(peer, model, threads)
        except Exception as error:  # OpenVINO's have no narrower base
            reason = " ".join(str(error).split())
            print(f"{peer} cannot run {model.stem}: {reason:.300}", file=sys.stderr)
    return Race(model.stem, threads, work, take_turns(runs, ROUNDS))


def race(model: Path, threads: int, wanted: Sequence[str]) -> Race:
    """A peer that crashes on the model is left out of it."""
    for peers in (wanted, *([peer] for peer in wanted)):
        try:
            return in_fresh_process(race_against, peers, model, threads)
        except BrokenProcessPool:
            print(f"A crash on {model.stem} beside {' and '.join(peers)}", file=sys.stderr)
    return in_fresh_process(race_against, [], model, threads)
