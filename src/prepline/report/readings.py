"""Read a column for the report: as the preprocessor does if there is one, and otherwise as it most likely is."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from prepline.algorithms.values import BLANKS
from prepline.program import CATEGORY, DATE, NUMBER, Expr, Program, ops
from prepline.program.graph import walk
from prepline.runtime.batch.inputs import Batch
from prepline.runtime.batch.inversion import column_values
from prepline.runtime.batch.rejections import rejected
from prepline.tables.measurements import as_text, plain

NO_VALUE = sorted({*BLANKS, "?", "-", "--", "unknown", "missing", "#n/a", "none"})
# Text with a leading zero is a code, such as a postcode, and no quantity.
_CODE = r"^0\d"
_PARSERS = ("written_number", "written_date")
_MOST_UNREADABLE = 0.05

Counts = list[tuple[str, int]]


@dataclass
class Reading:
    """One column's values, and the cells that hold none.

    Attributes:
        cells: The column before it is parsed.
        values: Ordered values or text. A cell of a number column that is no number is null.
        gaps: Whether each cell is missing.
        doubtful: Whether each cell holds text that may mean missing, in a column that no preprocessor reads.
        spellings: The texts that may mean missing and are not counted in `gaps`, with their counts.
        unreadable: The other cells that are not of the column's kind, with their counts.
    """

    cells: pl.Series
    values: pl.Series
    gaps: np.ndarray
    doubtful: np.ndarray
    spellings: Counts = field(default_factory=list)
    unreadable: Counts = field(default_factory=list)


def counts_of(text: pl.Series) -> Counts:
    """Each text with its count, the commonest first."""
    counts = text.drop_nulls().rename("level").value_counts()
    return counts.sort("count", "level", descending=[True, False]).rows()


def as_found(column: pl.Series) -> Reading:
    """A column by itself. Text is read as numbers where only a few cells, or spellings of missing, are not."""
    values = _plain(column)
    gaps = values.is_null().to_numpy()
    if values.dtype != pl.String:
        return Reading(values, values, gaps, np.zeros(len(values), bool))
    doubtful = _may_mean_missing(values)
    found = Reading(values, values, gaps, doubtful.to_numpy(), counts_of(values.filter(doubtful)))
    text = values.set(doubtful, None).str.strip_chars()
    numbers = text.cast(pl.Float64, strict=False)
    odd = text.filter(numbers.is_null()).drop_nulls()
    few = len(odd) <= max(1, _MOST_UNREADABLE * text.count()) and 2 * len(odd) <= numbers.count() > 0
    if few and (len(odd) or found.spellings) and not text.str.contains(_CODE).any():
        found.values, found.unreadable = plain(numbers), counts_of(odd)
    return found


def as_read(column: pl.Series, read: Expr, batch: Batch) -> Reading:
    """A column as this expression of it, from `readers`, gives it."""
    values, nothing = _plain(column), np.zeros(len(column), bool)
    if read.kind == NUMBER and read.op == "input" and values.dtype.is_numeric():
        return Reading(values, values, values.is_null().to_numpy(), nothing)
    if read.kind not in (NUMBER, DATE):
        gaps = rejected([ops.is_missing(read)], batch)
        values = (
            (as_text(values) if read.kind == CATEGORY else values).clone().scatter(np.flatnonzero(gaps), None)
        )
        spellings = counts_of(values.filter(_may_mean_missing(values))) if read.kind == CATEGORY else []
        return Reading(values, values, gaps, nothing, spellings)
    numbers = column_values(read, batch)
    bad = np.isinf(numbers)
    typed = pl.Series(np.where(bad, np.nan, numbers)).fill_nan(None)
    if read.kind == DATE:
        typed = typed.cast(pl.Int64).cast(pl.Datetime("us"))
    return Reading(values, typed, np.isnan(numbers), nothing, [], counts_of(as_text(values.filter(bad))))


def readers(program: Program) -> dict[str, Expr]:
    """For each input, its value once it is read, parsed, and rid of any codes for missing.

    A step counts as reading only if no feature is made from the value before it.
    """
    outputs = {column.expr for column in program.features}
    ends = [
        *(column.expr for column in program.features),
        *([] if program.truth is None else [program.truth]),
    ]
    order, users = walk(ends), defaultdict(set)
    for node in order:
        for arg in node.args:
            users[arg].add(node)
    found: dict[str, Expr] = {}
    for node in walk([*ends, *program.roots]):
        if node.op == "input" and (
            (name := node.attrs["field"].name) not in found or found[name].kind == CATEGORY
        ):
            found[name] = node
    names = {node: name for name, node in found.items()}
    for node in order:
        before = _read_further(node)
        if before is not None and before in names and before not in outputs:
            inside = walk([node], stop=names.__contains__)
            if users[before].issubset(inside) and all(x is before for x in inside if x in names):
                found[names[before]], names[node] = node, names[before]
    return found


def _read_further(node: Expr) -> Expr | None:
    """The value that a node only parses, or only makes missing in some rows."""
    if node.op == "where" and node.args[1].op == "const" and node.args[1].nullable:
        return node.args[2]
    return node.args[0] if node.op in _PARSERS else None


def _may_mean_missing(text: pl.Series) -> pl.Series:
    return text.str.strip_chars().str.to_lowercase().is_in(NO_VALUE).fill_null(False)


def _plain(column: pl.Series) -> pl.Series:
    """Ordered values or text. Of an image or other bytes, only the size is shown."""
    return plain(column.bin.size() if column.dtype == pl.Binary else column)
