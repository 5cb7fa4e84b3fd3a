"""Prints a table of speeds to paste into a report: board.py [MODEL ...]

It needs only NumPy and flatbuffers. LiteRT runs beside twite if it is installed, or with --web the
WebAssembly build does. Each time is the median of runs that the engines take in turns.
"""

import argparse
import importlib.util
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from importlib.metadata import version
from pathlib import Path
from statistics import median
from typing import Any

import machine
import numpy as np
import pages
from board_models import NETWORKS, Network

import twite

TURNS = 5
# Runs for so many seconds, and gives the milliseconds of each run.
Timer = Callable[[float], list[float]]


def interpreter_timer(engine: Any, model: Path, threads: int) -> Timer:
    interpreter = engine(model_path=str(model), num_threads=threads)
    interpreter.allocate_tensors()
    for detail in interpreter.get_input_details():
        interpreter.set_tensor(detail["index"], np.ones(detail["shape"], detail["dtype"]))
    interpreter.invoke()

    def timer(seconds: float) -> list[float]:
        marks = [time.perf_counter()]
        while marks[-1] - marks[0] < seconds:
            interpreter.invoke()
            marks.append(time.perf_counter())
        return list(1000 * np.diff(marks))

    return timer


def web_timer(web: Path, model: Path) -> Timer:
    script = Path(__file__).with_name("web.mjs")
    command = ["node", str(script), (web / "twite.mjs").resolve().as_uri(), str(model)]
    return lambda seconds: [
        float(word) for word in subprocess.check_output([*command, str(seconds)]).split()
    ]


def standard_models(folder: Path) -> Iterator[Path]:
    for name, build in NETWORKS.items():
        for type in "float32", "int8":
            path = folder / f"{name}_{type}.tflite"
            path.write_bytes(build(Network(type)))
            yield path


def measure(model: Path, threads: int, peer: str, args: argparse.Namespace) -> pages.Row:
    print(f"{model.stem} on {threads} threads", file=sys.stderr)
    timers = [interpreter_timer(twite.Interpreter, model, threads)]
    if args.web:
        timers.append(web_timer(args.web, model))
    elif peer:
        litert = importlib.import_module("ai_edge_litert.interpreter")
        timers.append(interpreter_timer(litert.Interpreter, model, threads))
    turns = [[timer(args.seconds / TURNS) for timer in timers] for _ in range(TURNS)]
    own, *others = (median(t for turn in engine for t in turn) for engine in zip(*turns))
    cells = [cell for other in others for cell in (f"{other:.3f}", f"{other / own:.2f}")]
    return model.stem, str(threads), f"{own:.3f}", *cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", type=Path, metavar="MODEL")
    parser.add_argument("--threads", nargs="+", type=int, default=sorted({1, machine.core_count()}))
    parser.add_argument("--seconds", type=float, default=2, help="for each figure")
    parser.add_argument("--web", type=Path, help="the folder of twite.mjs")
    args = parser.parse_args()
    if args.seconds <= 0 or min(args.threads) < 1:
        parser.error("the seconds and the thread counts must be positive")
    peer = ""
    if args.web:
        peer = "Node " + subprocess.check_output(["node", "--version"], text=True).strip()
    elif importlib.util.find_spec("ai_edge_litert"):
        peer = "LiteRT " + version("ai-edge-litert")
    with tempfile.TemporaryDirectory() as folder:
        models = args.models or standard_models(Path(folder))
        try:
            rows = [measure(m, threads, peer, args) for m in models for threads in args.threads]
        except (OSError, ValueError, RuntimeError) as error:
            sys.exit(str(error))
    board = Path("/proc/device-tree/model")
    name = board.read_text().rstrip("\0") if board.exists() else machine.cpu_name()
    print(f"twite {twite.__version__} with {machine.level()} on {name}, {platform.platform()}\n")
    head = ["Model", "Threads", "twite, ms", *([f"{peer}, ms", "Ratio"] if peer else [])]
    print(pages.table(head, rows))


if __name__ == "__main__":
    main()
