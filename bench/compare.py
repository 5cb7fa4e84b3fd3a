"""Measure twite beside other engines: compare.py MODEL_OR_FOLDER ... [--table NAME]

The figures are printed as Markdown. Every ratio is the other engine's figure over twite's, so above
1 twite is ahead. The exit status is 1 if time or memory grows out of proportion to the input.
"""

import argparse
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

import chart
import machine
import pages
import report
import scaling
from engines import LITERT, ONNX_RUNTIME, PEERS, load
from footprint import footprint
from limits import Meter
from processes import in_fresh_process
from speed import Race, race


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path, metavar="MODEL_OR_FOLDER")
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2], metavar="N")
    parser.add_argument("--page", type=Path, help="rewrite the table in this page")
    parser.add_argument(
        "--table",
        choices=["speed", "modern", "footprint", "scaling"],
        default="speed",
        help="speed also rewrites the page's chart and machine; modern adds ONNX Runtime to it",
    )
    args = parser.parse_args()
    args.models = pages.models_in(parser, args.paths)
    if min(args.threads) < 1:
        parser.error("a thread count must be at least 1")
    if args.page and not args.page.is_file():
        parser.error(f"there is no page at {args.page}")
    return args


def announcing(stage: str, models: Sequence[Path]) -> Iterator[Path]:
    for place, model in enumerate(models, 1):
        print(f"{stage}: {model.stem} ({place} of {len(models)})", file=sys.stderr)
        yield model


def measure_speed(args: argparse.Namespace) -> None:
    if max(args.threads) > machine.core_count():
        print("There are more threads than cores, so expect poor figures", file=sys.stderr)
    peers = PEERS if args.table == "speed" else (*PEERS, ONNX_RUNTIME)
    meter = Meter()
    races: dict[int, list[Race]] = {threads: [] for threads in args.threads}
    for model in announcing("Speed", args.models):
        meter.sample()
        able = [p for p in peers if p != ONNX_RUNTIME or model.with_suffix(".onnx").exists()]
        for threads, results in races.items():
            try:
                results.append(race(model, threads, able))
            except (ValueError, RuntimeError) as error:
                sys.exit(f"twite cannot run {model}: {error}")
    figures = {args.table: report.speed_tables(races, peers, meter.best)}
    if args.table == "speed":
        figures = {"machine": report.machine_table(meter.best), **figures}
    pages.publish(figures, args.page)
    if args.table == "speed" and args.page:
        args.page.with_suffix(".svg").write_text(chart.draw(races), encoding="utf-8")


def try_litert(model: Path) -> None:
    load(LITERT, model)


def litert_runs(model: Path) -> bool:
    try:
        in_fresh_process(try_litert, model)
    except (ValueError, RuntimeError, BrokenProcessPool):
        print(f"{LITERT} cannot run {model.stem}", file=sys.stderr)
        return False
    return True


def measure_footprints(args: argparse.Namespace) -> None:
    found = [footprint(m) for m in announcing("Start and memory", args.models) if litert_runs(m)]
    pages.publish({"footprint": report.footprint_table(found)}, args.page)


def measure_scaling(args: argparse.Namespace) -> bool:
    """Returns whether every growth is in proportion."""
    resizable = [model for model in args.models if model.stem in scaling.MODELS]
    growths = [g for model in announcing("Scaling", resizable) for g in scaling.growths(model)]
    if growths:
        pages.publish({"scaling": report.scaling_table(growths)}, args.page)
    excessive = [growth for growth in growths if not growth.in_proportion]
    for growth in excessive:
        print(f"{growth.model} grows out of proportion at {growth.change}", file=sys.stderr)
    return not excessive


def main() -> int:
    args = parse_arguments()
    if args.table == "scaling":
        return 0 if measure_scaling(args) else 1
    (measure_footprints if args.table == "footprint" else measure_speed)(args)
    return 0


if __name__ == "__main__":
    sys.exit(main())
