"""Printing for people and for programs."""

import json
import re
import shutil
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import islice
from typing import Any

from crawler.policy.words import duration

# Controls and direction overrides: in a feed's title they could rewrite the terminal.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]+")
JSON = Mapping[str, Any]
TABLE_ROWS = 50
PAGE = 500


def plain(value: object) -> str:
    return "" if value is None else _UNSAFE.sub(" ", str(value))


def note(message: str) -> None:
    """A remark that is not part of a command's result."""
    print(plain(message), file=sys.stderr)


def print_json(rows: Iterable[Mapping[str, Any]]) -> None:
    for row in rows:
        print(json.dumps(row))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Columns that fit the terminal, the widest cut first. In a pipe nothing is cut."""
    from rich.cells import cell_len, set_cell_size

    cells = [list(header), *([plain(cell) for cell in row] for row in rows)]
    widths = [max(cell_len(row[column]) for row in cells) for column in range(len(header))]
    cut = sys.stdout.isatty()
    available = shutil.get_terminal_size().columns - 2 * len(widths)
    widths = [min(width, 100) for width in widths]
    while cut and sum(widths) > available and max(widths) > 8:
        widths[widths.index(max(widths))] -= 1
    for row in cells:
        fitted = (
            set_cell_size(cell, width - 1) + "…"
            if cut and cell_len(cell) > width
            else cell + " " * (width - cell_len(cell))
            for cell, width in zip(row, widths, strict=True)
        )
        print("  ".join(fitted).rstrip())


def show_pages(
    page: Callable[[JSON | None, int], Sequence[JSON]],
    limit: int | None,
    as_json: bool,
    header: Sequence[str],
    cells: Callable[[JSON], Sequence[object]],
) -> None:
    """Print rows that `page(last row, size)` gives, a page at a time so that memory stays flat."""

    def rows() -> Iterator[JSON]:
        last = None
        while found := page(last, page_size(limit)):
            yield from found
            last = found[-1]

    show_rows(rows(), limit, as_json, header, cells)


def page_size(limit: int | None) -> int:
    return min(limit or PAGE, PAGE)


def show_rows(
    rows: Iterator[JSON],
    limit: int | None,
    as_json: bool,
    header: Sequence[str],
    cells: Callable[[JSON], Sequence[object]],
) -> None:
    if as_json:
        print_json(islice(rows, limit))
        return
    print_table(header, map(cells, islice(rows, TABLE_ROWS if limit is None else limit)))
    if limit is None and next(rows, None):
        note("There are more: use --limit or --json.")


def print_fields(fields: Mapping[str, object]) -> None:
    shown = {name: value for name, value in fields.items() if value is not None}
    width = max(map(len, shown))
    for name, value in shown.items():
        print(f"{name:<{width}}  {plain(value)}")


def relative(moment: str | None) -> str | None:
    """An RFC 3339 time as "in 3 hours" or "2 minutes ago"."""
    if moment is None:
        return None
    seconds = datetime.fromisoformat(moment).timestamp() - time.time()
    if abs(seconds) < 2:
        return "now"
    return f"in {duration(seconds)}" if seconds > 0 else f"{duration(-seconds)} ago"
