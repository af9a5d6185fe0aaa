"""Measure how each column differs between two tables."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import polars as pl

from prepline.algorithms.shares import stability
from prepline.algorithms.values import BLANKS
from prepline.evaluation.integration import stack
from prepline.tables.measurements import (
    RARE,
    Floats,
    Integers,
    is_ordered,
    iso_times,
    levels,
    magnitudes,
    plain,
    quantile_bins,
    ranks,
    unnamed,
)

_SCHEMA = {
    "column": pl.String,
    "kind": pl.String,
    "difference": pl.Float64,
    "level": pl.String,
    "test": pl.String,
    "p_value": pl.Float64,
    "stability": pl.Float64,
    "missing_a": pl.Float64,
    "missing_b": pl.Float64,
    "unseen": pl.Float64,
}


def pool(a: pl.DataFrame, b: pl.DataFrame) -> dict[str, pl.Series]:
    """Each shared column, with the rows of `a` and then those of `b`."""
    in_b = b.schema
    return {name: _pooled(unnamed(a[name]), unnamed(b[name])) for name in a.columns if name in in_b}


def measure(columns: dict[str, pl.Series], rows_a: int) -> pl.DataFrame:
    """A row of measures for each pooled column, largest difference first."""
    table = pl.DataFrame([_measure(*named, rows_a) for named in columns.items()], schema=_SCHEMA)
    return table.sort(pl.col("difference").abs(), "column", descending=[True, False], nulls_last=True)


def _pooled(a: pl.Series, b: pl.Series) -> pl.Series:
    """Both columns as one, so that a difference in storage type is not taken for drift."""
    a, b = (_read_like(a, b), _read_like(b, a))
    if a.dtype.is_numeric() and b.dtype.is_numeric():
        return plain(pl.concat([a.to_frame(), b.to_frame()], how="vertical_relaxed").to_series())
    return plain(stack([a, b]))


def _read_like(column: pl.Series, other: pl.Series) -> pl.Series:
    """Text as numbers or dates, if the other table holds those and every value reads as one."""
    if is_ordered(column) or column.dtype == pl.Boolean:
        return column
    column = plain(column)
    if not is_ordered(other):
        return column
    text = column.str.strip_chars()
    text = text.set(text.str.to_lowercase().is_in(sorted(BLANKS)).fill_null(True), None)
    if other.dtype.is_numeric():
        numbers = text.cast(pl.Float64, strict=False)
        return numbers if numbers.count() == text.count() else column
    times = iso_times(text) if other.dtype in (pl.Date, pl.Datetime) else None
    if times is None:
        return column
    return times if getattr(other.dtype, "time_zone", None) else times.dt.replace_time_zone(None)


def _measure(name: str, column: pl.Series, rows_a: int) -> dict[str, Any]:
    a, b = column[:rows_a], column[rows_a:]
    measures = _measure_ordered(column, rows_a) if is_ordered(column) else _measure_levels(column, rows_a)
    return {
        "column": name,
        "missing_a": a.is_null().mean(),
        "missing_b": b.is_null().mean(),
        **measures,
    }


def _measure_ordered(column: pl.Series, rows_a: int) -> dict[str, Any]:
    from scipy.stats import mannwhitneyu

    def present(values: Floats) -> list[Floats]:
        return [side[~np.isnan(side)] for side in np.split(values, [rows_a])]

    difference = p_value = None
    a, b = present(magnitudes(column))
    if len(a) and len(b):
        a, b = a - a[0], b - a[0]
        # Taken from a member, so that a constant column has a variance of exactly zero.
        variances = [np.var(side - side[0], ddof=min(1, len(side) - 1)) for side in (a, b)]
        difference = _standardized(b.mean() - a.mean(), sum(variances) / 2)
    a, b = present(ranks(column))
    if len(a) and len(b):
        varies = column.min() != column.max()
        p_value = float(mannwhitneyu(a, b).pvalue) if varies else 1.0
    return {
        "kind": "number" if column.dtype.is_numeric() else "date",
        "difference": difference,
        "test": "rank-sum",
        "p_value": p_value,
        "stability": stability(_counts(quantile_bins(column, 10), rows_a)),
    }


def _measure_levels(column: pl.Series, rows_a: int) -> dict[str, Any]:
    codes, names = levels(column)
    counts = _counts(codes, rows_a, len(names) + 2)
    rows = counts.sum(axis=1, keepdims=True)

    def is_common(held: Integers) -> Any:
        # A small new batch can be full of a level that is rare in the whole.
        locally = held >= np.maximum(5 * RARE * rows, 5)
        return (held.sum(axis=0) >= RARE * len(column)) | locally.any(axis=0)

    common = is_common(counts)
    # A level that nearly every row has says only what the rare ones say.
    telling = common & is_common(rows - counts)
    differences = [
        _standardized(b - a, (a * (1 - a) + b * (1 - b)) / 2) if judged else 0.0
        for (a, b), judged in zip((counts / rows).T, telling, strict=True)
    ]
    worst = int(np.argmax(np.round(np.abs(differences), 12)))
    return {
        "kind": "category",
        "difference": differences[worst],
        "level": [*names, "(other)", "(missing)"][worst] if differences[worst] else None,
        "test": "chi-square",
        "p_value": _chi_square(counts),
        "stability": stability(_merge(counts, ~common)),
        "unseen": (~column[rows_a:].is_in(column[:rows_a].unique().implode())).fill_null(False).mean(),
    }


def _standardized(gap: float, variance: float) -> float:
    """A gap in standard deviations; infinite between two different constants."""
    if variance > 0:
        return float(gap / math.sqrt(variance))
    return math.copysign(math.inf, gap) if gap else 0.0


def _counts(codes: Integers, rows_a: int, width: int = 0) -> Integers:
    """The rows of each table (down) that hold each code (across)."""
    width = max(width, int(codes.max()) + 1)
    return np.array([np.bincount(side, minlength=width) for side in np.split(codes, [rows_a])])


def _merge(counts: Integers, chosen: Any) -> Integers:
    """The counts with the chosen levels merged into one, and no empty level."""
    pooled = np.column_stack([counts[:, ~chosen], counts[:, chosen].sum(axis=1)])
    return pooled[:, pooled.any(axis=0)]


def _chi_square(counts: Integers) -> float:
    """The p-value, after merging the rarest levels until the smaller table expects five rows of each."""
    from scipy.stats import chi2_contingency

    enough = 5 * counts.sum() / counts.sum(axis=1).min()
    counts = _merge(counts, counts.sum(axis=0) < enough)
    totals = counts.sum(axis=0)
    if len(totals) > 2 and totals.min() < enough:
        counts = _merge(counts, np.isin(np.arange(len(totals)), np.argsort(totals, kind="stable")[:2]))
    return float(chi2_contingency(counts).pvalue) if counts.shape[1] > 1 else 1.0
