"""Read a column for the report: as the preprocessor does if there is one, and otherwise as it most likely is."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from prepline.algorithms.values import BLANKS
from prepline.program import CATEGORY, DATE, NUMBER, Expr, Program, ops
from prepline.program.graph import dictionary_sources, walk
from prepline.runtime.batch.inputs import Batch
from prepline.runtime.batch.inversion import column_values
from prepline.runtime.batch.rejections import rejected
from prepline.tables.measurements import as_text, plain

NO_VALUE = sorted({*BLANKS, "?", "-", "--", "unknown", "missing", "#n/a", "none"})
# Text with a leading zero is a code, such as a postcode, and no quantity.
_CODE = r"^0\d"
_MOST_UNREADABLE = 0.05

Counts = list[tuple[str, int]]


@dataclass
class Reading:
    """One column's values, and the cells that hold none.

    Attributes:
        values: Ordered values or text. A cell of a number column that is no number is null.
        gaps: Whether each cell is missing.
        doubtful: Whether each cell holds text that may mean missing, in a column that no preprocessor reads.
        spellings: The texts that may mean missing and are not counted in `gaps`, with their counts.
        unreadable: The other cells that are not of the column's kind, with their counts.
    """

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
        return Reading(values, gaps, np.zeros(len(values), bool))
    doubtful = _may_mean_missing(values)
    found = Reading(values, gaps, doubtful.to_numpy(), counts_of(values.filter(doubtful)))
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
        return Reading(values, values.is_null().to_numpy(), nothing)
    if read.kind not in (NUMBER, DATE):
        gaps = rejected([ops.is_missing(read)], batch)
        values = (
            (as_text(values) if read.kind == CATEGORY else values).clone().scatter(np.flatnonzero(gaps), None)
        )
        spellings = counts_of(values.filter(_may_mean_missing(values))) if read.kind == CATEGORY else []
        return Reading(values, gaps, nothing, spellings)
    numbers = column_values(read, batch)
    bad = np.isinf(numbers)
    typed = pl.Series(np.where(bad, np.nan, numbers)).fill_nan(None)
    if read.kind == DATE:
        typed = typed.cast(pl.Int64).cast(pl.Datetime("us"))
    return Reading(typed, np.isnan(numbers), nothing, [], counts_of(as_text(values.filter(bad))))


def readers(program: Program) -> dict[str, Expr]:
    """For each input, its value once the contract has read it and any codes for missing have been taken out."""
    order = walk(program.roots)
    sources = dictionary_sources(order, lambda node: node.op == "input")
    found: dict[str, Expr] = {}
    for node in order:
        if node not in sources:
            continue
        name = sources[node].attrs["field"].name
        if node.op == "input":
            if name not in found or found[name].kind == CATEGORY:
                found[name] = node
        elif node.op == "where" and node.args[2] is found[name] and _is_gap(node.args[1]):
            found[name] = node
    return found


def _is_gap(node: Expr) -> bool:
    return node.op == "const" and node.nullable


def _may_mean_missing(text: pl.Series) -> pl.Series:
    return text.str.strip_chars().str.to_lowercase().is_in(NO_VALUE).fill_null(False)


def _plain(column: pl.Series) -> pl.Series:
    """Ordered values or text. Of an image or other bytes, only the size is shown."""
    return plain(column.bin.size() if column.dtype == pl.Binary else column)
