"""The figures of a comparison, as Markdown."""

from collections.abc import Mapping, Sequence
from statistics import geometric_mean, median

import machine
from engines import ONNX_RUNTIME, TWITE
from footprint import Footprint
from limits import Limits
from pages import Row, table
from scaling import Growth
from speed import Race, ratios

PAGE_MEBIBYTES = 4 / 1024  # the least growth of the resident set that can be seen


def amount(value: float) -> str:
    return f"{value:.{0 if value >= 100 else 1 if value >= 10 else 2 if value >= 1 else 3}f}"


def is_loss(ratio: float) -> bool:
    """As printed, so that no loss reads 1.00."""
    return round(ratio, 2) < 1


def ratio_cell(ratio: float) -> str:
    return f"**loss** {ratio:.2f}" if is_loss(ratio) else f"{ratio:.2f}"


def summaries(*columns: Sequence[float]) -> list[tuple[str, list[str]]]:
    """Gives the title of each closing row, and its cell for each column of ratios."""
    return [
        (title, [ratio_cell(summary(values)) if values else "" for values in columns])
        for title, summary in (("Median", median), ("Geometric mean", geometric_mean))
    ]


def thread_title(threads: int) -> str:
    return "1 thread" if threads == 1 else f"{threads} threads"


def machine_table(limits: Limits) -> str:
    rows = [
        ("Cores available", str(machine.core_count())),
        ("Level", f"`{machine.level()}`"),
        ("Limits of one core", str(limits)),
        ("Versions", machine.versions()),
        ("`libtwite.so`, stripped", f"{machine.stripped_library_bytes() / 1e6:.2f} MB"),
    ]
    return table(("CPU", machine.cpu_name()), rows, text_columns=2)


def speed_table(races: Sequence[Race], peers: Sequence[str], limits: Limits) -> str:
    def row(race: Race) -> Row:
        share = limits.share(race.work, race.seconds(TWITE) * 1e9, race.threads)
        cells = [race.model, amount(race.seconds(TWITE) * 1000), f"{share:.0%}" if share else ""]
        for peer in peers:
            if peer in race.turns:
                cells += [amount(race.seconds(peer) * 1000), ratio_cell(race.ratio(peer))]
            else:
                cells += ["" if peer == ONNX_RUNTIME else "cannot run", ""]
        return cells

    head = ["Model", "twite ms", "Share of limit"]
    head += [title for peer in peers for title in (f"{peer} ms", "Ratio")]
    closing = [
        [title, "", "", *(each for cell in cells for each in ("", cell))]
        for title, cells in summaries(*(ratios(races, peer) for peer in peers))
    ]
    return table(head, [*map(row, races), *closing])


def speed_tables(races: Mapping[int, Sequence[Race]], peers: Sequence[str], limits: Limits) -> str:
    return "\n\n".join(
        f"### {thread_title(threads)}\n\n{speed_table(each, peers, limits)}"
        for threads, each in races.items()
    )


def footprint_table(footprints: Sequence[Footprint]) -> str:
    rows, starts, memories = [], [], []
    for each in footprints:
        ours, theirs = each.twite, each.litert
        starts.append(theirs.seconds / ours.seconds)
        memories.append(max(theirs.mebibytes, PAGE_MEBIBYTES) / max(ours.mebibytes, PAGE_MEBIBYTES))
        start = amount(ours.seconds * 1000), amount(theirs.seconds * 1000), ratio_cell(starts[-1])
        memory = amount(ours.mebibytes), amount(theirs.mebibytes), ratio_cell(memories[-1])
        rows.append((each.model, *start, *memory))
    for title, cells in summaries(starts, memories):
        rows.append((title, "", "", cells[0], "", "", cells[1]))
    head = "Model", "twite ms", "LiteRT ms", "Ratio", "twite MiB", "LiteRT MiB", "Ratio"
    return table(head, rows)


def scaling_table(growths: Sequence[Growth]) -> str:
    def row(growth: Growth) -> Row:
        verdict = "yes" if growth.in_proportion else "**no**"
        return growth.model, growth.change, f"{growth.time:.1f}x", f"{growth.memory:.1f}x", verdict

    return table(("Model", "Input", "Time", "Memory", "In proportion"), map(row, growths), 2)
