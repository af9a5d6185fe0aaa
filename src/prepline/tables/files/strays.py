"""Tell a row of names, units, totals or notes from a row of data, by how its cells fit the columns."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from enum import Enum, auto

from prepline.algorithms.values import BLANKS

# How many rows at either end of a table show what its rows are like.
HEAD_ROWS = 200
DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d.*)?|\d\d?[/.]\d\d?[/.]\d{4}")
_NO_VALUE = {*BLANKS, "?", "-", "--", ".", "none", "unknown", "missing", "#n/a"}
_VALUE = re.compile(rf"[-+−]?[$€£]?[.,]?\d[\d.,]*(e[-+]?\d+)?|true|false|{DATE.pattern}", re.IGNORECASE)
# Totals hold numbers as data does, so only their label tells.
_LABEL = re.compile(
    r"((grand|overall|sub)[ -]?)?(totals?|totale|totaal|sum|summe|gesamt|suma|итого|合计|合計)( ?\(.*\))?:?"
    r"|(sources?|notes?):.*",
    re.IGNORECASE,
)
_MOST = 5
Rows = Sequence[Sequence[str]]


class Fit(Enum):
    """How a cell stands to the others of its column."""

    VALUE = auto()  # A value among values.
    RECURS = auto()  # The same text stands in another row.
    MISPLACED = auto()  # Text among values.
    UNUSUAL = auto()  # A sentence or a bracket among texts of other shapes.
    GAP = auto()  # Nothing, in a column that is mostly filled.
    NEUTRAL = auto()


def is_value(cell: str) -> bool:
    """Whether a cell looks like a number, a date or a truth value, and so not like a name."""
    return _VALUE.fullmatch(cell) is not None


def rows_to_compare(width: int) -> int:
    """How many rows show what is usual. A very wide table needs few."""
    return max(2 * _MOST, min(HEAD_ROWS, 20_000 // max(width, 1)))


def column_of(rows: Rows, at: int) -> list[str]:
    """The cells of a column that say something."""
    return [row[at] for row in rows if at < len(row) and row[at].lower() not in _NO_VALUE]


def fits(row: Sequence[str], others: Rows) -> Iterator[Fit]:
    """How each cell of a row stands to the other rows."""
    for at, cell in enumerate(row):
        column = column_of(others, at)
        if cell.lower() in _NO_VALUE:
            yield Fit.GAP if cell in ("", "-") and 2 * len(column) > len(others) else Fit.NEUTRAL
        elif _holds_values(column):
            yield Fit.VALUE if is_value(cell) else Fit.RECURS if cell in column else Fit.MISPLACED
        else:
            yield Fit.RECURS if cell in column else Fit.UNUSUAL if _is_unusual(cell, column) else Fit.NEUTRAL


def count_strays(rows: Rows) -> int:
    """How many of the first rows are not data. To look at a table's end, give its rows in reverse."""
    counts = range(min(_MOST, len(rows) - 1), 0, -1)
    return next((count for count in counts if all(_is_stray(row, rows[count:]) for row in rows[:count])), 0)


def _is_stray(row: Sequence[str], others: Rows) -> bool:
    """Whether a row has no value among values, no text that recurs, and two cells out of place.

    One such cell is only a bad cell, and gaps alone are only missing values.
    """
    at, label = next(((at, cell) for at, cell in enumerate(row) if cell.lower() not in _NO_VALUE), (0, ""))
    if len(row) > 1 and _LABEL.fullmatch(label) and label not in column_of(others, at):
        return True
    if any(fit in (Fit.VALUE, Fit.RECURS) for fit in fits(row, others)):
        return False
    found = Counter(fits(row, others))
    odd = found[Fit.MISPLACED] + found[Fit.UNUSUAL]
    has_values = any(_holds_values(column_of(others, at)) for at in range(len(row)))
    return has_values and odd > 0 and odd + found[Fit.GAP] >= 2


def _holds_values(column: Sequence[str]) -> bool:
    return bool(column) and sum(map(is_value, column)) >= 0.9 * len(column)


def _is_unusual(cell: str, column: Sequence[str]) -> bool:
    # With each run of letters and digits as one letter, "SW1A 2AA" and "New York" have one shape.
    shape, *shapes = (re.sub(r"\w+", "a", text) for text in [cell, *column])
    if len(shapes) < 2 or shape in shapes:
        return False
    # A name of two words among names of one is no sentence yet.
    return not cell[0].isalnum() or len(cell.split()) > max(len(other.split()) for other in column) + 1
