"""Time models at each instruction-set level that the CPU has: levels.py MODEL_OR_FOLDER ...

The figures are printed as Markdown, or with --page they replace those of that page. The exit status
is 1 if a model takes over 3 times as long with SSE4.1 as with AVX2.
"""

import argparse
import sys
from pathlib import Path

import pages
import report
from engines import TWITE, open_interpreter
from speed import take_turns

from twite._library import isa_levels

ROUNDS = 3
MOST_FOR_SSE = 3


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--page", type=Path)
    args = parser.parse_args()
    levels = isa_levels()
    has_avx2 = "avx2" in levels
    rows, slowdowns = [], []
    for model in pages.models_in(parser, args.models):
        runs = {level: open_interpreter(TWITE, model, isa=level).invoke for level in levels}
        turns = take_turns(runs, ROUNDS)
        rows.append([model.stem, *(report.amount(1000 * min(turns[level])) for level in levels)])
        if has_avx2:
            slowdowns.append(min(turns["sse4.1"]) / min(turns["avx2"]))
            rows[-1].append(f"{slowdowns[-1]:.2f}")
    head = ["Model", *(f"`{level}` ms" for level in levels)]
    if has_avx2:
        head.append("`sse4.1` over `avx2`")
        for title, (cell,) in report.summaries(slowdowns):
            rows.append([title, *[""] * len(levels), cell])
    pages.publish({"levels": pages.table(head, rows)}, args.page)
    return int(any(slowdown > MOST_FOR_SSE for slowdown in slowdowns))


if __name__ == "__main__":
    sys.exit(main())
