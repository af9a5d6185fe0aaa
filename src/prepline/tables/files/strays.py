"""Tell rows that are not data, such as units, totals and notes, from the rows of the table."""

from __future__ import annotations

import re
from collections.abc import Sequence

from prepline.algorithms.values import BLANKS

# How many rows at either end of a table show what its rows are like.
HEAD_ROWS = 200
DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d.*)?|\d\d?[/.]\d\d?[/.]\d{4}")
NO_VALUE = {*BLANKS, "?", "-", "--", ".", "none", "unknown", "missing", "#n/a"}
_VALUE = re.compile(rf"[-+−]?[$€£]?[.,]?\d[\d.,]*(e[-+]?\d+)?|true|false|{DATE.pattern}", re.IGNORECASE)
# Totals hold numbers as data does, so only their label tells.
_LABEL = re.compile(
    r"((grand|overall|sub)[ -]?)?(totals?|totale|totaal|sum|summe|gesamt|suma|итого|合计|合計)( ?\(.*\))?:?"
    r"|(sources?|notes?):.*",
    re.IGNORECASE,
)
_MOST = 5


def is_value(cell: str) -> bool:
    """Whether a cell looks like a number, a date or a truth value, and so not like a name."""
    return _VALUE.fullmatch(cell) is not None


def holds_values(column: Sequence[str]) -> bool:
    """Whether nearly all of these cells are numbers, dates or truth values."""
    return bool(column) and sum(map(is_value, column)) >= 0.9 * len(column)


def columns_of(rows: Sequence[Sequence[str]], width: int) -> list[list[str]]:
    """The cells of each column that say something."""
    return [[row[at] for row in rows if row[at:] and row[at].lower() not in NO_VALUE] for at in range(width)]


def count_strays(rows: Sequence[Sequence[str]]) -> int:
    """How many of the first rows are not data. To look at a table's end, give its rows in reverse."""
    width = len(rows[0]) if rows else 0
    # A very wide table needs few rows to show what is usual.
    rows = rows[: max(2 * _MOST, 20_000 // max(width, 1))]
    for count in range(min(_MOST, len(rows) - 1), 0, -1):
        columns = columns_of(rows[count:], width)
        if all(_is_stray(row, columns, len(rows) - count) for row in rows[:count]):
            return count
    return 0


def _is_stray(row: Sequence[str], columns: list[list[str]], height: int) -> bool:
    """Whether a row has no value in the typed columns, no text that recurs, and two cells out of place.

    A text is out of place in a typed column, or as a sentence or a bracket among texts of other shapes. So is
    a gap in a column that is mostly filled. One such cell is only a bad cell, and gaps alone are only missing values.
    """
    pairs = list(zip(row, columns, strict=False))
    said = [(cell, column) for cell, column in pairs if cell.lower() not in NO_VALUE]
    if said and len(columns) > 1 and _LABEL.fullmatch(said[0][0]) and said[0][0] not in said[0][1]:
        return True
    if any(cell in column or (is_value(cell) and holds_values(column)) for cell, column in said):
        return False
    odd = 0
    for cell, column in said:
        words = [len(other.split()) for other in column]
        if holds_values(column) or (len(column) > 1 and _shape(cell) not in set(map(_shape, column))):
            # A name of two words among names of one is no sentence yet.
            odd += holds_values(column) or len(cell.split()) > max(words) + 1 or not cell[0].isalnum()
    gaps = sum(2 * len(column) > height for cell, column in pairs if cell in ("", "-"))
    return odd > 0 and odd + gaps >= 2 and any(map(holds_values, columns))


def _shape(cell: str) -> str:
    """A cell with each run of letters and digits as one letter, so that "SW1A 2AA" and "New York" are alike."""
    return re.sub(r"\w+", "a", cell)
