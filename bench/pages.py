"""The models that a command names, Markdown tables, and their place in a page of the manual."""

import argparse
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

Row = Sequence[str]


def models_in(
    parser: argparse.ArgumentParser, paths: Iterable[Path], suffixes: Sequence[str] = (".tflite",)
) -> list[Path]:
    models = []
    for path in paths:
        found = [p for p in path.glob("*") if p.suffix in suffixes] if path.is_dir() else [path]
        if not found or not path.exists():
            parser.error(f"there is no model at {path}")
        models += sorted(found)
    return models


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


def publish(figures: Mapping[str, str], page: Path | None) -> None:
    """Prints the figures first, so that a fault in the page does not lose them."""
    print("\n\n".join(filter(None, figures.values())))
    if page:
        update_page(page, figures)
