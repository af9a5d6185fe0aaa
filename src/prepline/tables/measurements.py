"""Read a column of any type as numbers or as levels, with one meaning of missing."""

from __future__ import annotations

import numpy as np
import polars as pl
from numpy.typing import NDArray

from prepline.algorithms.values import level_text

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

MOST_LEVELS = 100
"""Levels beyond the commonest hundred are pooled, so an id column costs no more than a category."""

RARE = 0.01
"""The share of rows below which a level is too rare to be judged by itself."""


def is_ordered(column: pl.Series) -> bool:
    """Whether the column holds numbers, dates, times or durations."""
    return column.dtype.is_numeric() or column.dtype.is_temporal()


def unnamed(column: pl.Series) -> pl.Series:
    """The column without its name, which Polars would read as a pattern if it were like "^a$"."""
    return column.alias("")


def as_text(column: pl.Series) -> pl.Series:
    """Every value as text; 20.0 is written as 20, so that it meets the integer."""
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if column.dtype == pl.Duration:
        return column.dt.to_string("iso")
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary):
        return pl.Series(column.name, [None if v is None else str(v) for v in column.to_list()], pl.String)
    return column.cast(pl.String)


def labels(values: np.ndarray) -> np.ndarray:
    """Classes as text, whatever type holds them, and None where there is none."""
    cells = values.tolist()
    texts = {
        value: level_text(int(value) if isinstance(value, bool) else value)
        for value in set(cells)
        if value is not None and value == value and value != ""
    }
    return np.array(list(map(texts.get, cells)), object)


def plain(column: pl.Series) -> pl.Series:
    """The column as ordered values or as text, with NaN and empty text made null."""
    column = unnamed(column)
    if column.dtype.is_float():
        return column.cast(pl.Float64).fill_nan(None)
    return column if is_ordered(column) else as_text(column).replace("", None)


def iso_times(text: pl.Series) -> pl.Series | None:
    """ISO dates and times read as UTC, or None if any value is something else."""
    if not text.str.contains(r"^\d{4}-\d{2}-\d{2}").all():
        return None
    try:
        return text.str.to_datetime(time_zone="UTC")
    except pl.exceptions.PolarsError:
        return None


def ranks(column: pl.Series) -> Floats:
    """Average ranks from 1, with NaN for missing."""
    return column.rank().cast(pl.Float64).to_numpy()


def magnitudes(column: pl.Series) -> Floats:
    """Ordered values, shifted and scaled so that squares cannot overflow; NaN for missing and infinite."""
    column = column.to_physical()
    if column.dtype.is_integer():
        # Shifting first keeps apart large integers that would round to one float.
        wide = pl.first().cast(pl.Int128)
        column = column.to_frame().select(wide - wide.min()).to_series()
    values = column.cast(pl.Float64).to_numpy()
    values = np.where(np.isinf(values), np.nan, values)
    _, exponent = np.frexp(np.nanmax(np.abs(values), initial=0.0))
    return np.asarray(np.ldexp(values, -exponent))


def levels(text: pl.Series) -> tuple[Integers, list[str]]:
    """Code the commonest repeated values from 0. Then come a code for all others and one for missing."""
    counts = text.drop_nulls().rename("level").value_counts().filter(pl.col("count") > 1)
    names = counts.sort("count", "level", descending=[True, False])["level"].head(MOST_LEVELS).to_list()
    codes = text.cast(pl.Enum(names), strict=False).to_physical().cast(pl.Int64).fill_null(len(names))
    return codes.to_numpy() + text.is_null().to_numpy(), names


def quantile_bins(column: pl.Series, count: int) -> Integers:
    """Codes for about `count` equally full bins that keep ties together. Missing is 0.

    A column with no more than `count` values gets one bin for each.
    """
    if column.drop_nulls().n_unique() <= count:
        codes = column.rank("dense").cast(pl.Int64)
    else:
        # Doubled average ranks are whole, and put a heavy tie in a bin of its own.
        codes = ((column.rank() * 2).cast(pl.Int64) - 1) * count // (2 * column.count()) + 1
    return codes.fill_null(0).to_numpy()
