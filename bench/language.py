"""Measure language models' prefill and decode: language.py MODEL_OR_FOLDER ...

A .tflite file runs through the `CompiledModel` interface of twite and of LiteRT, with each cache
updated in place, near the start of the context and near its end. A .litertlm file runs through
`twite.llm` and LiteRT-LM, sampling included. The figures are printed as Markdown, or with --page
they replace those of that page.
"""

import argparse
import importlib
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pages
import report
from engines import LITERT, TWITE, silenced_stderr
from footprint import peak_growth
from processes import in_fresh_process
from speed import SETTLE_SECONDS

LITERT_LM = "LiteRT-LM"
PACKAGES = {TWITE: "twite", LITERT: "ai_edge_litert"}
ROUNDS, DECODED, PROMPT = 5, 16, 128


class Rates(NamedTuple):
    """Tokens a second."""

    prefill: float
    decode: float


Turn = Callable[[], Rates]


class Signatures:
    """Feeds a model's `prefill` and `decode` arbitrary tokens, which cost what real ones do."""

    def __init__(self, engine: str, path: Path, threads: int) -> None:
        api = importlib.import_module(f"{PACKAGES[engine]}.compiled_model")
        options = api.Options(cpu_options=api.CpuOptions(num_threads=threads))
        self.model = model = api.CompiledModel.from_file(str(path), options=options)
        names = model.get_signature_list()
        self.prefill = next(key for key in names if key.startswith("prefill"))
        self.details = {key: model.get_input_tensor_details(key) for key in names}
        caches = {}
        for name, detail in self.details["decode"].items():
            if name in names["decode"]["outputs"]:
                caches[name] = model.create_input_buffer_by_name("decode", name)
                caches[name].write(np.zeros(detail["shape"], detail["dtype"]))
                self.context = max(detail["shape"])
        self.chunk = self.details[self.prefill]["tokens"]["shape"][1]
        sides = (
            ("inputs", model.create_input_buffer_by_name),
            ("outputs", model.create_output_buffer_by_name),
        )
        self.buffers = {
            key: [
                {n: caches.get(n) or create(key, n) for n in names[key][s]} for s, create in sides
            ]
            for key in (self.prefill, "decode")
        }

    def step(self, key: str, start: int) -> float:
        details, (inputs, outputs) = self.details[key], self.buffers[key]
        end = start + details["tokens"]["shape"][1]
        positions = np.arange(start, end, dtype=np.int32)
        inputs["tokens"].write(200 + positions * 37 % 4001)
        inputs["input_pos"].write(positions)
        if "mask" in inputs:
            mask, dtype = np.arange(self.context) <= positions[:, None], details["mask"]["dtype"]
            if dtype != "bool":
                mask = np.where(mask, 0, np.finfo(dtype).min / 2).astype(dtype)
            inputs["mask"].write(mask)
        if "param_tensor" in inputs:
            inputs["param_tensor"].write(np.array([start, end, end, 0, 0, 0, 0], np.int32))
        began = time.perf_counter()
        self.model.run_by_name(key, inputs, outputs)
        return time.perf_counter() - began

    def turn(self, start: int) -> Rates:
        prefill = self.step(self.prefill, start)
        decodes = [self.step("decode", start + self.chunk + i) for i in range(DECODED)]
        return Rates(self.chunk / prefill, 1 / statistics.median(decodes))


def signature_turns(engine: str, path: Path, threads: int) -> Iterator[tuple[int, Turn]]:
    model = Signatures(engine, path, threads)
    yield 0, lambda: model.turn(0)
    late = model.context - 2 * model.chunk
    if late > 0:
        for start in range(0, late, model.chunk):
            model.step(model.prefill, start)
        yield late, lambda: model.turn(late)


def bundle_turns(engine: str, path: Path, threads: int) -> Iterator[tuple[int, Turn]]:
    api: Any = importlib.import_module("twite.llm" if engine == TWITE else "litert_lm")
    if engine == TWITE:
        model = api.load(path, threads=threads)

        def turn() -> Rates:
            # The prompt's last token is decoded, not prefilled.
            reply = model.complete("the" + " the" * PROMPT, max_tokens=4 * DECODED, temperature=0)
            str(reply)
            prefill = reply.prefill_tokens / reply.prefill_seconds
            return Rates(prefill, reply.decode_tokens / reply.decode_seconds)

        yield 0, turn
        return
    backend = api.Backend.CPU(thread_count=threads)
    with api.Benchmark(str(path), backend, PROMPT, 4 * DECODED, cache_dir=":nocache") as benchmark:

        def peer_turn() -> Rates:
            info = benchmark.run()
            return Rates(info.last_prefill_tokens_per_second, info.last_decode_tokens_per_second)

        yield 0, peer_turn


def turns_of(engine: str, path: Path, threads: int) -> Iterator[tuple[int, Turn]]:
    """Yields each position that is measured, and what measures it once."""
    return (signature_turns if path.suffix == ".tflite" else bundle_turns)(engine, path, threads)


def race(path: Path, peer: str, threads: int) -> dict[int, list[list[Rates]]]:
    """For each position and round, twite's rates and then the peer's."""

    def settled(turn: Turn) -> Rates:
        time.sleep(SETTLE_SECONDS)
        return turn()

    with silenced_stderr():
        return {
            start: [[settled(ours), settled(theirs)] for _ in range(1 + ROUNDS)][1:]
            for (start, ours), (_, theirs) in zip(
                *(turns_of(e, path, threads) for e in (TWITE, peer))
            )
        }


def memory(engine: str, path: Path) -> float:
    with silenced_stderr():
        return peak_growth(lambda: [turn() for _, turn in turns_of(engine, path, 1)])


def speed_table(models: dict[Path, str], threads: int) -> str:
    rows: list[list[str]] = []
    ratios: tuple[list[float], ...] = [], []
    for path, peer in models.items():
        print(f"Speed: {path.stem}, {report.thread_title(threads)}", file=sys.stderr)
        for start, rounds in in_fresh_process(race, path, peer, threads).items():
            rows.append([path.stem, peer, str(start)])
            for phase, found in enumerate(ratios):
                found.append(statistics.median(our[phase] / their[phase] for our, their in rounds))
                best = (max(each[side][phase] for each in rounds) for side in (0, 1))
                rows[-1] += [*map(report.amount, best), report.ratio_cell(found[-1])]
    for title, (prefill, decode) in report.summaries(*ratios):
        rows.append([title, "", "", "", "", prefill, "", "", decode])
    phases = [f"{p}, {who}" for p in ("Prefill", "Decode") for who in ("twite", "peer", "ratio")]
    table = pages.table(["Model", "Peer", "From position", *phases], rows, text_columns=2)
    return f"### {report.thread_title(threads)}\n\n{table}"


def memory_table(models: dict[Path, str]) -> str:
    rows = []
    for path, peer in models.items():
        print(f"Memory: {path.stem}", file=sys.stderr)
        ours, theirs = (in_fresh_process(memory, engine, path) for engine in (TWITE, peer))
        cells = report.amount(ours), report.amount(theirs), report.ratio_cell(theirs / ours)
        rows.append([path.stem, peer, *cells])
    table = pages.table(["Model", "Peer", "twite MiB", "Peer MiB", "Ratio"], rows, text_columns=2)
    return f"### Peak memory\n\n{table}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path, metavar="MODEL_OR_FOLDER")
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2], metavar="N")
    parser.add_argument("--page", type=Path)
    args = parser.parse_args()
    found = pages.models_in(parser, args.paths, (".tflite", ".litertlm"))
    models = {path: LITERT if path.suffix == ".tflite" else LITERT_LM for path in found}
    tables = [*(speed_table(models, threads) for threads in args.threads), memory_table(models)]
    pages.publish({"language": "\n\n".join(tables)}, args.page)
    return 0


if __name__ == "__main__":
    sys.exit(main())
