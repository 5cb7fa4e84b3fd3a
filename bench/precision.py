"""Measure float models at reduced precision, on one thread: precision.py MODEL_OR_FOLDER ...

twite with `allow_fp16` runs beside OpenVINO at its own default precision. An error is the norm of
the difference from LiteRT's float32 result over that result's norm, for the worst output. The
figures are printed as Markdown, or with --page they replace those of that page.
"""

import argparse
import statistics
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pages
import report
from engines import LITERT, OPENVINO, TWITE, open_interpreter, open_openvino, silenced_stderr
from numpy.typing import NDArray
from processes import in_fresh_process
from speed import ROUNDS, take_turns

FULL = "float32"


def results_of(interpreter: Any) -> list[NDArray[Any]]:
    interpreter.invoke()
    return [interpreter.get_tensor(each["index"]) for each in interpreter.get_output_details()]


def error_of(results: Sequence[NDArray[Any]], expected: Sequence[NDArray[Any]]) -> float:
    pairs = zip(results, (each.astype(np.float64) for each in expected), strict=True)
    return float(np.max([np.linalg.norm(a - b) / (np.linalg.norm(b) or 1) for a, b in pairs]))


def measure(model: Path) -> tuple[list[str], float | None]:
    """Gives the model's row, and OpenVINO's time over twite's if OpenVINO can run it."""
    with silenced_stderr():
        expected = results_of(open_interpreter(LITERT, model))
    reduced = open_interpreter(TWITE, model, allow_fp16=True)
    errors = {TWITE: error_of(results_of(reduced), expected)}
    runs = {FULL: open_interpreter(TWITE, model).invoke, TWITE: reduced.invoke}
    try:
        request = open_openvino(model, 1, precision=None)
        errors[OPENVINO] = error_of(list(request.infer().values()), expected)
        runs[OPENVINO] = lambda: request.infer(share_outputs=True)
    except Exception as error:  # OpenVINO's have no narrower base
        print(f"{OPENVINO} cannot run {model.stem}: {error!s:.300}", file=sys.stderr)
    turns = take_turns(runs, ROUNDS)
    row = [model.stem, report.amount(1000 * min(turns[FULL]))]
    for engine, found in errors.items():
        row += [report.amount(1000 * min(turns[engine])), f"{found:.1e}"]
    if OPENVINO not in turns:
        return [*row, "cannot run", "", "", ""], None
    chosen = request.get_compiled_model().get_property("INFERENCE_PRECISION_HINT").get_type_name()
    ratio = statistics.median(p / t for p, t in zip(turns[OPENVINO], turns[TWITE]))
    return [*row, chosen, report.ratio_cell(ratio)], ratio


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path, metavar="MODEL_OR_FOLDER")
    parser.add_argument("--page", type=Path)
    args = parser.parse_args()
    rows, ratios = [], []
    for model in pages.models_in(parser, args.paths):
        print(f"Precision: {model.stem}", file=sys.stderr)
        row, ratio = in_fresh_process(measure, model)
        rows.append(row)
        ratios += [ratio] if ratio else []
    rows += [[title, *[""] * 6, cell] for title, (cell,) in report.summaries(ratios)]
    head = ["Model", "twite ms", "`allow_fp16` ms", "Error", "OpenVINO ms", "Error", "In", "Ratio"]
    pages.publish({"precision": pages.table(head, rows)}, args.page)
    return 0


if __name__ == "__main__":
    sys.exit(main())
