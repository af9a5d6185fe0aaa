"""Put computed columns together as the kind of table that came in."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from prepline.tables.buffers import with_nulls
from prepline.tables.choice import RowChoice
from prepline.tables.columns import to_series
from prepline.tables.frame import Frame, is_instance, like, to_pandas
from prepline.threads import run_all

# Up to this many rows, cutting one series into columns is quicker than making each.
_SHORT = 1 << 15


class Run(NamedTuple):
    """Neighbouring output columns: a series, or an array with one row for each name.

    Attributes:
        nullable: Whether the array may hold NaN.
        flags: Whether it holds only 0, 1 and missing.
        present: For each row of the array, a bit for each value that is not NaN; None if they are not known.
        declared: The categories of training's type, if the series is such a column that no step changed.
    """

    names: tuple[str, ...]
    data: np.ndarray | pl.Series
    nullable: bool = False
    flags: bool = False
    present: np.ndarray | None = None
    declared: tuple[str, ...] = ()

    def take(self, choice: RowChoice) -> Run:
        """Only these rows."""
        data = (
            self.data.take(choice.rows, axis=1) if isinstance(self.data, np.ndarray) else choice.of(self.data)
        )
        return self._replace(data=data, present=None)

    def blank(self, rows: np.ndarray) -> Run:
        """With these rows made missing."""
        if isinstance(self.data, pl.Series):
            return self._replace(data=_without(self.data, rows))
        data = self.data.astype(np.float64, copy=False)
        data[:, rows] = np.nan
        return self._replace(data=data, nullable=True, present=None)


def from_codes(codes: pl.Series, levels: Sequence[str]) -> pl.Series:
    """An Enum of these levels, from their places."""
    return _enum(tuple(levels)).gather(codes.cast(pl.Int64, strict=False), null_on_oob=True)


@lru_cache(maxsize=256)
def _enum(levels: tuple[str, ...]) -> pl.Series:
    return pl.Series(levels, dtype=pl.Enum(levels))


def pandas_categories(pandas: Any, series: pl.Series) -> Any:
    """An Enum as an unordered pandas column with the same levels."""
    codes = series.to_physical().cast(pl.Int32).fill_null(-1).to_numpy()
    assert isinstance(series.dtype, pl.Enum)
    levels = series.dtype.categories.to_list()
    return pandas.Series(pandas.Categorical.from_codes(codes, levels), name=series.name)


def assemble(
    source: Frame,
    parts: Sequence[str | Run],
    rows: np.ndarray | None = None,
    synthetic: np.ndarray | None = None,
) -> Any:
    """Build the output table.

    Args:
        source: The table that came in.
        parts: Computed columns, and the names of columns of `source` to pass through.
        rows: The row of `source` behind each output row; None for all of them, in order.
        synthetic: Whether each row was made up. Such rows have no ids, which are the columns that are
            passed through before the features; and with them a pandas index starts again from 0.
    """
    native = source.native
    pandas = sys.modules["pandas"] if is_instance(native, "pandas", "DataFrame") else None
    passes = pandas and any(isinstance(part, str) for part in parts)
    labels = {str(label): label for label in native.columns.tolist()} if passes else {}
    taken = source if rows is None else source.take(rows)
    runs = [part for part in parts if isinstance(part, Run)] if pandas else []
    converted = iter(run_all(partial(_pandas_run, pandas), runs, taken.height > 4 * _SHORT) if runs else ())
    pieces: list[Any] = []
    leading = True
    for part in parts:
        if isinstance(part, Run):
            leading = False
            pieces += [next(converted)] if pandas else _polars_run(part)
        elif pandas and part in labels:
            column = native[labels[part]] if rows is None else native[labels[part]].iloc[rows]
            column = column.reset_index(drop=True).rename(part)
            blanked = leading and synthetic is not None
            pieces.append(column.convert_dtypes().mask(synthetic) if blanked else column)
        else:
            cells = taken.column(part)
            # The caller may refill an array, which must not change this result.
            series = to_series(cells.copy() if rows is None and isinstance(cells, np.ndarray) else cells)
            if leading and synthetic is not None:
                series = _without(series, np.flatnonzero(synthetic))
            pieces.append(to_pandas(series.alias(part)) if pandas else series.alias(part))
    if not pandas:
        return like(native, pieces[0].to_frame().hstack(pieces[1:], in_place=True))
    table = pieces[0] if len(pieces) == 1 and pieces[0].ndim == 2 else pandas.concat(pieces, axis=1)
    if synthetic is None:
        table.index = native.index if rows is None else native.index[rows]
    return table


def _without(series: pl.Series, rows: np.ndarray) -> pl.Series:
    return series.gather(pl.int_range(len(series), eager=True).scatter(rows, None))


def _polars_run(run: Run) -> list[pl.Series]:
    if isinstance(run.data, pl.Series):
        return [run.data.alias(run.names[0])]
    names, data = run.names, run.data

    if run.present is not None:
        columns = list(map(with_nulls, data, run.present))
    elif (height := data.shape[1]) <= _SHORT and len(names) > 1:
        whole = pl.Series(data.ravel(), nan_to_null=run.nullable)
        columns = [whole.slice(at * height, height) for at in range(len(names))]
    else:
        columns = [pl.Series(values, nan_to_null=run.nullable) for values in data]
    if run.flags and data.dtype != np.int8:
        columns = [column.cast(pl.Int8) for column in columns]
    return list(map(pl.Series.alias, columns, names))


def _pandas_run(pandas: Any, run: Run) -> Any:
    if isinstance(run.data, pl.Series):
        series = run.data.alias(run.names[0])
        if run.declared and series.dtype == pl.String:
            levels = dict.fromkeys([*run.declared, *series.unique().drop_nulls().sort()])
            series = series.cast(pl.Enum(list(levels)))
        return pandas_categories(pandas, series) if series.dtype == pl.Enum else to_pandas(series)
    return pandas.DataFrame(run.data.T, columns=_labels(pandas, run.names).view(), copy=False)


@lru_cache(maxsize=64)
def _labels(pandas: Any, names: tuple[str, ...]) -> Any:
    """Making these takes pandas longer than making the frame."""
    return pandas.Index(names)
