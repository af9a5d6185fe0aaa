"""Find the header among the first rows of a sheet or a delimited file, or say why it is in doubt."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from prepline.errors import PreplineError, counted, listed
from prepline.tables.files.names import fold, join_header
from prepline.tables.files.options import ReadOptions, option
from prepline.tables.files.strays import DATE, NO_VALUE, columns_of, count_strays, holds_values, is_value

_YEAR = re.compile(r"(1[89]|2[01])\d\d")


class Row(NamedTuple):
    """A row's cells, and the lines where it starts and ends, counted from 1."""

    line: int
    end: int
    cells: list[str]


@dataclass(frozen=True)
class Header:
    """The names, with "" for an unnamed column; the header's last row; the lines above the data."""

    names: list[str]
    cells: list[str]
    lines: int


def find_header(head: Sequence[Row], options: ReadOptions, known: Collection[str]) -> Header:
    """Settle the header from the first rows, which start below `skip_rows`."""
    rows = [Row(row.line, row.end, [cell.strip() for cell in row.cells]) for row in head]
    rows = [row for row in rows if any(row.cells)]
    if not rows:
        raise PreplineError("it holds no rows" + (" below those skipped." if options.skip_rows else "."))
    expected = {fold(name) for name in [*known, *(options.names or [])]} - {""}
    count, skipping = options.header, ""
    if options.skip_rows is None and (count or (count is None and options.names is None)):
        titles = _titles(rows, expected) if count in (None, 1) else _set_apart(rows)
        rows = rows[titles:]
        skipping = f"{option('skip_rows', rows[0].line - 1)} and " if titles else ""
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


def _columns(rows: Sequence[Row], width: int) -> list[list[str]]:
    return columns_of([row.cells for row in rows], width)


def _filled(row: Row) -> int:
    return sum(map(bool, row.cells))


def _matches(row: Row, expected: set[str]) -> int:
    return len(expected.intersection(map(fold, row.cells)))


def _names_values(row: Row, below: Sequence[Row]) -> bool:
    """Whether a row is all text, above at least one column of values."""
    pairs = zip(row.cells, _columns(below, len(row.cells)), strict=True)
    return not any(map(is_value, row.cells)) and any(
        cell.lower() not in NO_VALUE and holds_values(column) for cell, column in pairs
    )


def _set_apart(rows: list[Row]) -> int:
    """How many rows of one cell stand at the top, above an empty line."""
    count = next((at for at, row in enumerate(rows) if _filled(row) > 1), 0)
    return count if count and rows[count].line > rows[count - 1].end + 1 else 0


def _titles(rows: list[Row], expected: set[str]) -> int:
    """How many rows stand above the header."""
    matches = [_matches(row, expected) for row in rows[:30]]
    best = matches.index(max(matches))
    if matches[best] >= max(2, len(expected) // 2 + 1) and not any(matches[:best]):
        return best
    fullest = max(map(_filled, rows))
    at = next(at for at, row in enumerate(rows) if _filled(row) > 2 or _filled(row) == fullest)
    # A data frame's export leaves its index unnamed.
    if at == 0 or (not rows[0].cells[0] and _filled(rows[0]) == fullest - 1 and rows[1].cells[0]):
        return 0
    row = rows[at]
    whole = _filled(row) >= fullest - (not row.cells[0])
    set_apart = row.line > rows[at - 1].end + 1
    # A spreadsheet pads a title with empty cells to the table's width.
    padded = (
        _filled(rows[0]) == 1 and len(rows[0].cells) >= len(row.cells) and not any(map(is_value, row.cells))
    )
    if whole and (_matches(row, expected) or set_apart or padded or _names_values(row, rows[at + 1 :])):
        return at
    if _set_apart(rows):
        return _set_apart(rows)
    if _filled(rows[0]) == 1:
        raise PreplineError(
            f"line {rows[0].line} has one cell and line {row.line} has {_filled(row)}. If the table starts "
            f"on line {row.line}, pass {option('skip_rows', row.line - 1)}. If it is one column whose text "
            f"holds separators, name one that it lacks, as in {option('separator', '|')}."
        )
    return 0


def _header_rows(rows: list[Row], expected: set[str], options: ReadOptions, skipping: str) -> int:
    """0 or 1, where the file leaves no doubt. Advice starts with `skipping`, the option that passes the titles."""
    first = rows[0]
    shown = f"line {first.line} ({listed(filter(None, first.cells), 4)})"
    if options.names is not None:
        if _matches(first, expected) == _filled(first):
            return 1
        if _names_values(first, rows[1:]):
            raise PreplineError(
                f"{shown} looks like a header. Pass {option('header', 1)} to replace it with your names, "
                f"or {option('header', False)} if it is data."
            )
        return 0
    if more := _further_headers(rows):
        raise PreplineError(
            f"line {rows[1].line} ({listed(filter(None, rows[1].cells), 4)}) looks like a second header row. "
            f"Pass {skipping}{option('header', 1 + more)} to join {1 + more} rows into names, "
            f"or {option('header', 1)} if it is data."
        )
    if not any(fold(cell) in expected and not is_value(cell) for cell in first.cells) and _is_data(
        first, rows[1:], expected
    ):
        naming = "in their order in training" if options.layouts else "column_1, column_2 and so on"
        raise PreplineError(
            f"{shown} looks like data, not column names. Pass {skipping}{option('header', False)} to name the columns "
            f"{naming}, or {option('names', ['a', 'b', '…'])} to name all "
            f"{len(first.cells)} yourself, or {option('header', 1)} if these are names."
        )
    return 1


def _further_headers(rows: list[Row]) -> int:
    """How many rows below the first are no data either."""
    first, *below = _padded(rows, len(rows[0].cells))
    if not below or below[0] == first or any(map(is_value, first)):
        return 0
    # A name that spans several columns leaves gaps, which the next row fills.
    gaps = sum(bool(cell) and not name for name, cell in zip(first[1:], below[0][1:], strict=True))
    return count_strays(below) or int(gaps >= 2 and not any(map(is_value, below[0])))


def _is_data(first: Row, below: list[Row], expected: set[str]) -> bool:
    if _matches(first, expected) == _filled(first):
        return False
    pairs = list(zip(first.cells, _columns(below, len(first.cells)), strict=True))
    if any(holds_values(col) and cell.lower() not in NO_VALUE and not is_value(cell) for cell, col in pairs):
        return False
    values = [(cell, column) for cell, column in pairs if is_value(cell)]
    if not values:
        recurring = sum(cell in column for cell, column in pairs)
        return recurring >= max(2, len(pairs) / 2) and all(row.cells != first.cells for row in below)
    # Years, dates and positions are common names, but not above more of their own sort.
    labels = [cell for cell, _ in values]
    if len(labels) > 1 and labels == [str(at) for at in range(len(labels))]:
        return False
    for sort in (_YEAR, DATE):
        if all(map(sort.fullmatch, labels)) and all(a != b for a, b in pairwise(labels)):
            return all(column and all(map(sort.fullmatch, column)) for _, column in values)
    return True
