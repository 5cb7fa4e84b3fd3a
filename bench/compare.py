"""Measure twite beside LiteRT and OpenVINO: compare.py MODEL_OR_FOLDER ...

The figures are printed as Markdown. Every ratio is the other engine's figure over twite's, so above
1 twite is ahead. The exit status is 1 if time or memory grows out of proportion to the input.
"""

import argparse
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import chart
import machine
import pages
import report
import scaling
from engines import LITERT
from footprint import footprint
from limits import Meter
from speed import Race, race


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path, metavar="MODEL_OR_FOLDER")
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2], metavar="N")
    parser.add_argument("--page", type=Path, help="rewrite this page's figures, and its chart")
    args = parser.parse_args()
    args.models = []
    for path in args.paths:
        found = sorted(path.glob("*.tflite")) if path.is_dir() else [path]
        if not found or not path.exists():
            parser.error(f"there is no model at {path}")
        args.models += found
    if min(args.threads) < 1:
        parser.error("a thread count must be at least 1")
    if args.page and not args.page.is_file():
        parser.error(f"there is no page at {args.page}")
    return args


def announcing(stage: str, models: Sequence[Path]) -> Iterator[Path]:
    for place, model in enumerate(models, 1):
        print(f"{stage}: {model.stem} ({place} of {len(models)})", file=sys.stderr)
        yield model


def main() -> int:
    args = parse_arguments()
    if max(args.threads) > machine.core_count():
        print("There are more threads than cores, so expect poor figures", file=sys.stderr)

    meter = Meter()
    races: dict[int, list[Race]] = {threads: [] for threads in args.threads}
    comparable = []
    for model in announcing("Speed", args.models):
        meter.sample()
        for threads, results in races.items():
            try:
                results.append(race(model, threads))
            except (ValueError, RuntimeError) as error:
                sys.exit(f"twite cannot run {model}: {error}")
        if all(LITERT in results[-1].turns for results in races.values()):
            comparable.append(model)
    footprints = [footprint(model) for model in announcing("Start and memory", comparable)]
    resizable = [model for model in args.models if model.stem in scaling.MODELS]
    growths = [g for model in announcing("Scaling", resizable) for g in scaling.growths(model)]

    figures = {
        "machine": report.machine_table(meter.best),
        "speed": report.speed_tables(races, meter.best),
        "footprint": report.footprint_table(footprints) if footprints else "",
        "scaling": report.scaling_table(growths) if growths else "",
    }
    print("\n\n".join(filter(None, figures.values())))
    if args.page:
        picture = args.page.with_suffix(".svg")
        figures["chart"] = f"![Speed against LiteRT and OpenVINO, by model]({picture.name})"
        pages.update_page(args.page, figures)
        picture.write_text(chart.draw(races), encoding="utf-8")

    excessive = [growth for growth in growths if not growth.in_proportion]
    for growth in excessive:
        print(f"{growth.model} grows out of proportion at {growth.change}", file=sys.stderr)
    return 1 if excessive else 0


if __name__ == "__main__":
    sys.exit(main())
