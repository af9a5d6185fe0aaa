"""Find the header among the first rows of a sheet or a delimited file, or say why it is in doubt."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import NamedTuple

from prepline.errors import PreplineError, counted, listed
from prepline.tables.files.names import fold, join_header
from prepline.tables.files.options import ReadOptions, option
from prepline.tables.files.strays import DATE, Fit, column_of, count_strays, fits, is_value, rows_to_compare

_YEAR = re.compile(r"(1[89]|2[01])\d\d")


class Row(NamedTuple):
    """A row's cells, and the lines where it starts and ends, counted from 1."""

    line: int
    end: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        """The cells that are not empty."""
        return list(filter(None, self.cells))

    def __str__(self) -> str:
        return f"line {self.line} ({listed(self.filled, 4)})"


class Header(NamedTuple):
    """The names, with "" for an unnamed column; the header's last row; the lines above the data."""

    names: list[str]
    cells: list[str]
    lines: int


def find_header(head: Sequence[Row], options: ReadOptions, known: Collection[str]) -> Header:
    """Settle the header from the first rows, which start below `skip_rows`."""
    rows = [row._replace(cells=list(map(str.strip, row.cells))) for row in head if "".join(row.cells).strip()]
    if not rows:
        raise PreplineError("it holds no rows" + (" below those skipped." if options.skip_rows else "."))
    expected = {fold(name) for name in [*known, *(options.names or [])]} - {""}
    count, skipping = options.header, ""
    has_header = count or (count is None and options.names is None)
    if has_header and options.skip_rows is None and (titles := _titles(rows, expected, count or 1)):
        rows, skipping = rows[titles:], f"{option('skip_rows', rows[titles].line - 1)} and "
    if count is None:
        count = _header_rows(rows, expected, options, skipping)
    if count > len(rows):
        raise PreplineError(f"it has {counted(len(rows), 'row')}, fewer than {option('header', count)}.")

    top = rows[: count or 1]
    width = max(len(row.cells) for row in top)
    grid = _padded(top, width)
    names = join_header(grid, known) if count else [""] * width
    if options.names is not None:
        names = [*options.names, *[""] * (width - len(options.names))]
        if len(names) != width or any(grid[-1][len(options.names) :]):
            raise PreplineError(f"it has {counted(width, 'column')}, but names lists {len(options.names)}.")
    elif options.layouts and not count:
        names = _layout(options.layouts, width)
    return Header(names, grid[-1], top[-1].end) if count else Header(names, [], rows[0].line - 1)


def _layout(layouts: Sequence[Sequence[str]], width: int) -> list[str]:
    fitting = {tuple(layout) for layout in layouts if len(layout) == width}
    if len(fitting) != 1:
        widths = " or ".join(map(str, sorted(set(map(len, layouts)))))
        doubt = "which could be named in several ways" if fitting else f"where {widths} are expected"
        raise PreplineError(
            f"it has no header and {counted(width, 'column')}, {doubt}. "
            f"Name them in order with {option('names', ['a', 'b', '…'])}."
        )
    return list(fitting.pop())


def _padded(rows: Sequence[Row], width: int) -> list[list[str]]:
    return [(row.cells + [""] * width)[:width] for row in rows]


def _matches(row: Row, expected: set[str]) -> int:
    return len(expected.intersection(map(fold, row.cells)))


def _compared(rows: Sequence[Row]) -> list[list[str]]:
    """The cells of the first row, and of enough others to judge it by."""
    return _padded(rows[: rows_to_compare(len(rows[0].cells))], len(rows[0].cells))


def _starts_with_names(rows: Sequence[Row]) -> bool:
    """Whether the first row is all text, above at least one column of values."""
    first, *below = _compared(rows)
    return not any(map(is_value, first)) and Fit.MISPLACED in fits(first, below)


def _titles(rows: list[Row], expected: set[str], header_rows: int) -> int:
    """How many rows stand above the header. A title has one or two cells, and fewer than the table."""
    # A data frame's export leaves its index unnamed, so an empty first cell counts.
    widths = [len(row.filled) + (not row.cells[0]) for row in rows]
    fullest = max(widths)
    at, row = next((at, row) for at, row in enumerate(rows) if len(row.filled) > 2 or widths[at] == fullest)
    below_gap = (n for n in range(1, at + 1) if widths[n] > 1 and rows[n].line > rows[n - 1].end + 1)
    set_apart = max(below_gap, default=0)
    if header_rows > 1:
        return set_apart
    known = next((n for n, other in enumerate(rows[:30]) if _matches(other, expected)), 0)
    if _matches(rows[known], expected) > max(1, len(expected) // 2):
        return known
    # A spreadsheet pads a title with empty cells to the table's width.
    alone = len(rows[0].filled) == 1
    padded = alone and len(rows[0].cells) >= len(row.cells) and not any(map(is_value, row.cells))
    if widths[at] == fullest and (padded or _matches(row, expected) or _starts_with_names(rows[at:])):
        return at
    if at and alone and not set_apart:
        raise PreplineError(
            f"line {rows[0].line} has one cell and line {row.line} has {widths[at]}. If the table starts "
            f"on line {row.line}, pass {option('skip_rows', row.line - 1)}. If it is one column whose text "
            f"holds separators, name one that it lacks, as in {option('separator', '|')}."
        )
    return set_apart


def _header_rows(rows: list[Row], expected: set[str], options: ReadOptions, skipping: str) -> int:
    """0 or 1, where the file leaves no doubt. Advice starts with `skipping`, the option that passes the titles."""
    all_known = _matches(rows[0], expected) == len(rows[0].filled)
    if options.names is not None:
        if not all_known and _starts_with_names(rows):
            raise PreplineError(
                f"{rows[0]} looks like a header. Pass {option('header', 1)} to replace it with your names, "
                f"or {option('header', False)} if it is data."
            )
        return int(all_known)
    first, *below = _compared(rows)
    if below and below[0] != first and not any(map(is_value, first)):
        # A name that spans several columns leaves gaps, which the next row fills.
        gaps = sum(bool(cell) and not name for name, cell in zip(first[1:], below[0][1:], strict=True))
        if more := count_strays(below) or int(gaps >= 2 and not any(map(is_value, below[0]))):
            raise PreplineError(
                f"{rows[1]} looks like a second header row. Pass {skipping}{option('header', 1 + more)} "
                f"to join {1 + more} rows into names, or {option('header', 1)} if it is data."
            )
    is_known = all_known or any(fold(cell) in expected and not is_value(cell) for cell in first)
    if not is_known and _is_data(first, below):
        naming = "in their order in training" if options.layouts else "column_1, column_2 and so on"
        raise PreplineError(
            f"{rows[0]} looks like data, not column names. Pass {skipping}{option('header', False)} to name the "
            f"columns {naming}, or {option('names', ['a', 'b', '…'])} to name all {len(first)} yourself, "
            f"or {option('header', 1)} if these are names."
        )
    return 1


def _is_data(first: list[str], below: list[list[str]]) -> bool:
    """Whether a row has no text among values, and has values of its own or texts that recur."""
    found = Counter(fits(first, [row for row in below if row != first]))
    values = {at: cell for at, cell in enumerate(first) if is_value(cell)}
    if found[Fit.MISPLACED] or not values:
        return not found[Fit.MISPLACED] and found[Fit.RECURS] >= max(2, len(first) / 2)
    # Positions, years and dates are common names, but not beside a text that recurs or above more of their sort.
    labels = list(values.values())
    if len(labels) > 1 and labels == list(map(str, range(len(labels)))):
        return found[Fit.RECURS] > 0
    for sort in (_YEAR, DATE):
        if all(map(sort.fullmatch, labels)) and all(a != b for a, b in pairwise(labels)):
            columns = (column_of(below, at) for at in values)
            return found[Fit.RECURS] > 0 or all(
                column and all(map(sort.fullmatch, column)) for column in columns
            )
    return True
