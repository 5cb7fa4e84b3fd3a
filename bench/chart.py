"""The speed ratios as an SVG bar chart, with a panel for each thread count."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from statistics import median

from engines import LITERT, OPENVINO, PEERS
from report import is_loss, thread_title
from speed import Race, ratios

COLOURS = {LITERT: "#1f63b5", OPENVINO: "#e8a33d"}
INK, FAINT_INK, GRID, LOSS_INK, LOSS_GROUND = "#1f2328", "#656d76", "#dde1e6", "#b3261e", "#fdf1f0"
MARGIN, TOP, BOTTOM = 16, 92, 36
PANEL_WIDTH, PANEL_GAP = 330, 24
ROW_HEIGHT, BAR_HEIGHT = 32, 12
LABEL_ROOM = 34  # for the figure at the end of a bar
LETTER_WIDTH = 7.2

Row = Mapping[str, float]  # the ratio against each peer that ran the model


@dataclass(frozen=True)
class Axis:
    """Logarithmic, so that twice as fast and half as fast are bars of one length."""

    left: float
    low: float
    high: float

    def x(self, ratio: float) -> float:
        along = math.log(ratio / self.low) / math.log(self.high / self.low)
        return self.left + LABEL_ROOM + along * (PANEL_WIDTH - 2 * LABEL_ROOM)

    def ticks(self) -> list[float]:
        first, last = math.ceil(math.log2(self.low)), math.floor(math.log2(self.high))
        stride = 1 + (last - first) // 7
        return [2.0**power for power in range(first, last + 1) if power % stride == 0]


def box(x: float, y: float, width: float, height: float, fill: str) -> str:
    size = f'width="{width:.1f}" height="{height:.1f}"'
    return f'<rect x="{x:.1f}" y="{y:.1f}" {size} fill="{fill}"/>'


def text(
    x: float,
    y: float,
    words: str,
    anchor: str = "start",
    size: int = 12,
    fill: str = INK,
    bold: bool = False,
) -> str:
    weight = ' font-weight="bold"' if bold else ""
    style = f'text-anchor="{anchor}" font-size="{size}" fill="{fill}"{weight}'
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{escape(words)}</text>'


def bars(axis: Axis, top: float, row: Row) -> Iterator[str]:
    even = axis.x(1)
    for place, peer in enumerate(PEERS):
        y = top + (ROW_HEIGHT - len(PEERS) * BAR_HEIGHT) / 2 + place * BAR_HEIGHT
        baseline = y + BAR_HEIGHT - 2.5
        if peer not in row:
            yield text(even + 4, baseline, f"{peer} cannot run it", size=10, fill=FAINT_INK)
            continue
        end, label = axis.x(row[peer]), f"{row[peer]:.2f}"
        yield box(min(even, end), y, abs(end - even), BAR_HEIGHT - 1, COLOURS[peer])
        if is_loss(row[peer]):
            yield text(end - 4, baseline, label, "end", 10, LOSS_INK, bold=True)
        else:
            yield text(end + 4, baseline, label, size=10)


def panel(axis: Axis, title: str, rows: Sequence[Row]) -> Iterator[str]:
    height = len(rows) * ROW_HEIGHT
    yield text(axis.left + PANEL_WIDTH / 2, TOP - 10, title, "middle", 13, bold=True)
    yield box(axis.left, TOP, axis.x(1) - axis.left, height, LOSS_GROUND)
    for tick in axis.ticks():
        yield box(axis.x(tick) - 0.5, TOP, 1, height + 4, INK if tick == 1 else GRID)
        yield text(axis.x(tick), TOP + height + 17, f"{tick:g}×", "middle", 11, FAINT_INK)
    yield box(axis.left, TOP + height - ROW_HEIGHT, PANEL_WIDTH, 1, FAINT_INK)
    for place, row in enumerate(rows):
        yield from bars(axis, TOP + place * ROW_HEIGHT, row)


def heading() -> Iterator[str]:
    yield text(MARGIN, 28, "How many times as fast twite runs each model", size=16, bold=True)
    keys = [(COLOURS[peer], f"against {peer}") for peer in PEERS] + [(LOSS_GROUND, "twite loses")]
    for place, (colour, meaning) in enumerate(keys):
        yield box(MARGIN + 150 * place, 41, 12, 12, colour)
        yield text(MARGIN + 150 * place + 17, 51, meaning)


def rows_of(races: Sequence[Race]) -> list[Row]:
    """One for each model, and then the medians."""
    medians = {peer: median(found) for peer in PEERS if (found := ratios(races, peer))}
    return [*({p: race.ratio(p) for p in PEERS if p in race.turns} for race in races), medians]


def draw(races: Mapping[int, Sequence[Race]]) -> str:
    """Each thread count must have the same models, in the same order."""
    names = [race.model for race in next(iter(races.values()))] + ["Median"]
    panels = {threads: rows_of(each) for threads, each in races.items()}
    values = [ratio for rows in panels.values() for row in rows for ratio in row.values()]
    low, high = min([1, *values]), max([2, *values])

    left = MARGIN + LETTER_WIDTH * max(map(len, names)) + 8
    parts = list(heading())
    for place, name in enumerate(names):
        y = TOP + (place + 0.5) * ROW_HEIGHT + 4
        parts.append(text(left - 8, y, name, "end", bold=place == len(names) - 1))
    for threads, rows in panels.items():
        parts += panel(Axis(left, low, high), thread_title(threads), rows)
        left += PANEL_WIDTH + PANEL_GAP

    width, height = round(left - PANEL_GAP + MARGIN), TOP + len(names) * ROW_HEIGHT + BOTTOM
    size = f'width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif">'
    return "\n".join([opening, box(0, 0, width, height, "#ffffff"), *parts, "</svg>\n"])
