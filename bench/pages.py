"""Markdown tables, and their place in a page of the manual."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

Row = Sequence[str]


def table(head: Row, rows: Iterable[Row], text_columns: int = 1) -> str:
    """Padded, so that it reads well in a terminal too."""
    cells = [head, *rows]
    widths = [max(3, *map(len, column)) for column in zip(*cells)]
    rule = ["-" * w if i < text_columns else "-" * (w - 1) + ":" for i, w in enumerate(widths)]

    def line(row: Row) -> str:
        padded = (
            cell.ljust(width) if i < text_columns else cell.rjust(width)
            for i, (cell, width) in enumerate(zip(row, widths))
        )
        return f"| {' | '.join(padded)} |"

    return "\n".join(map(line, [head, rule, *cells[1:]]))


def update_page(path: Path, figures: Mapping[str, str]) -> None:
    """Replaces what lies between `<!-- bench NAME -->` and `<!-- end -->` for each name."""
    page = path.read_text(encoding="utf-8")
    for name, text in figures.items():
        found = re.search(rf"<!-- bench {name} -->\n((?:(?!<!--).)*)<!-- end -->", page, re.DOTALL)
        if not found:
            raise ValueError(f"the page lacks <!-- bench {name} --> or its <!-- end -->")
        page = f"{page[: found.start(1)]}\n{text}\n\n{page[found.end(1) :]}"
    path.write_text(page, encoding="utf-8")
