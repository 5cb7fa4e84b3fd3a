"""The figures of a comparison, as Markdown."""

from collections.abc import Mapping, Sequence
from statistics import geometric_mean

import machine
from engines import PEERS, TWITE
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


def mean_cell(values: Sequence[float]) -> str:
    return ratio_cell(geometric_mean(values)) if values else ""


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


def speed_table(races: Sequence[Race], limits: Limits) -> str:
    def row(race: Race) -> Row:
        share = limits.share(race.work, race.seconds(TWITE) * 1e9, race.threads)
        cells = [race.model, amount(race.seconds(TWITE) * 1000), f"{share:.0%}" if share else ""]
        for peer in PEERS:
            if peer in race.turns:
                cells += [amount(race.seconds(peer) * 1000), ratio_cell(race.ratio(peer))]
            else:
                cells += ["cannot run", ""]
        return cells

    head, means = ["Model", "twite ms", "Share of limit"], ["Geometric mean", "", ""]
    for peer in PEERS:
        head += [f"{peer} ms", "Ratio"]
        means += ["", mean_cell(ratios(races, peer))]
    return table(head, [*map(row, races), means])


def speed_tables(races: Mapping[int, Sequence[Race]], limits: Limits) -> str:
    return "\n\n".join(
        f"### {thread_title(threads)}\n\n{speed_table(each, limits)}"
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
    rows.append(("Geometric mean", "", "", mean_cell(starts), "", "", mean_cell(memories)))
    head = "Model", "twite ms", "LiteRT ms", "Ratio", "twite MiB", "LiteRT MiB", "Ratio"
    return table(head, rows)


def scaling_table(growths: Sequence[Growth]) -> str:
    def row(growth: Growth) -> Row:
        verdict = "yes" if growth.in_proportion else "**no**"
        return growth.model, growth.change, f"{growth.time:.1f}x", f"{growth.memory:.1f}x", verdict

    return table(("Model", "Input", "Time", "Memory", "In proportion"), map(row, growths), 2)
