"""One view of every kind of table that users hand in. It imports no library that they have not."""

from __future__ import annotations

import os
import sys
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from prepline.algorithms.values import is_instance as is_instance
from prepline.errors import PreplineError, listed, quote
from prepline.tables.choice import RowChoice
from prepline.tables.columns import Cells, as_typed, from_arrow, from_pandas, from_sequence, to_series

# Fetching a column costs microseconds, so a short table with many is read sooner as a whole, if the copy is small.
_SHORT, _CELLS = 1 << 14, 1 << 25
_MANY_IN_POLARS, _MANY_IN_PANDAS = 200, 2
_FLOAT = np.dtype(np.float64)


class Floats(NamedTuple):
    """Some columns of floats as one array or CSR matrix, with NaN for missing, and the place of each in it."""

    array: Any
    names: list[str]
    places: dict[str, int]


class Frame:
    """Named columns of equal height, each fetched when it is first needed.

    Attributes:
        native: The table that the user gave.
        floats: Its columns of floats, where they are held as one array or have been gathered into one.
    """

    def __init__(
        self, names: Sequence[str], height: int, fetch: Callable[[int], Cells], native: Any = None
    ) -> None:
        self.names, self.height, self.native = list(names), height, native
        self.places = dict(zip(self.names, range(len(names)), strict=True))
        self.floats: Floats | None = None
        self._gather: Callable[[], tuple[np.ndarray, list[int]] | None] | None = None
        self._fetch = fetch
        self._columns: dict[str, Cells] = {}

    @property
    def is_sparse(self) -> bool:
        """Whether it views a SciPy sparse matrix."""
        return self.floats is not None and not isinstance(self.floats.array, np.ndarray)

    def expect(self, count: int) -> None:
        """Say how many columns will be read. If that is most of them, the floats may be gathered."""
        if self._gather and 2 * count > len(self.names) == len(self.places):
            gathered, self._gather = self._gather(), None
            if gathered:
                names = [self.names[at] for at in gathered[1]]
                self.floats = Floats(gathered[0], names, dict(zip(names, range(len(names)), strict=True)))

    def column(self, name: str) -> Cells:
        """A Polars series, an array of numbers, or an array of Python objects."""
        if name not in self._columns:
            if len(self.places) < len(self.names) and self.names.count(name) > 1:
                raise PreplineError(f"The table has several columns named {quote(name)}. Rename them.")
            cells = self._fetch(self.places[name])
            # Polars would take a name such as ^a$ for a pattern, even in a method of the series itself.
            odd = isinstance(cells, pl.Series) and cells.name.startswith(("^", "*"))
            self._columns[name] = as_typed(cells.alias(""), cells) if odd else cells  # type: ignore[union-attr]
        return self._columns[name]

    def take(self, rows: np.ndarray) -> Frame:
        """The rows at these positions."""
        choice = RowChoice(rows, self.height)

        def fetch(at: int) -> Cells:
            cells = self.column(self.names[at])
            return as_typed(choice.of(cells), cells)

        taken = Frame(self.names, len(rows), fetch)
        taken.floats = self.floats and self.floats._replace(array=self.floats.array[rows])
        return taken

    def with_column(self, name: str, cells: Cells) -> Frame:
        """This table with one column added or replaced."""
        names = self.names if name in self.places else [*self.names, name]
        frame = Frame(names, self.height, self._fetch, self.native)
        if name not in self.places:
            frame.floats, frame._gather = self.floats, self._gather
        frame._columns = self._columns.copy()
        frame._columns[name] = cells
        return frame

    def require_unique_names(self) -> None:
        """Refuse a table whose columns cannot be told apart."""
        if len(self.places) < len(self.names):
            repeated = [name for name, count in Counter(self.names).items() if count > 1]
            raise PreplineError(f"The table has several columns named {listed(repeated)}. Rename them.")

    def to_polars(self) -> pl.DataFrame:
        """All the columns as a Polars frame. A column of mixed types becomes text."""
        self.require_unique_names()
        return pl.DataFrame({name: to_series(self.column(name)) for name in self.names})


def is_file(table: Any) -> bool:
    """Whether a table is given by a path or a list of them. Only then is the code for files imported."""
    first = table[0] if isinstance(table, list | tuple) and table else table
    return isinstance(first, str | os.PathLike)


def as_frame(table: Any) -> Frame:
    """View a pandas, Polars or Arrow table, a dense or sparse matrix, a mapping of columns, a list of rows, or a file.

    The columns of an array are named x0, x1 and so on.
    """
    if isinstance(table, Frame):
        return table
    if isinstance(table, pl.DataFrame):
        return _from_polars(table, table)
    if isinstance(table, pl.LazyFrame):
        return _from_polars(table.collect(), table)
    if is_instance(table, "pandas", "DataFrame"):
        return _from_pandas(table)
    if is_instance(table, "pyspark.sql", "DataFrame"):
        raise PreplineError(
            "This needs a table in memory, and a Spark table is never collected unasked. fit, fit_adjust, apply "
            "and screen take it as it is. For the rest, give table.toArrow(), or a sample of it."
        )
    if isinstance(table, np.ndarray):
        return _from_array(table)
    if is_instance(table, "scipy.sparse", "spmatrix", "sparray"):
        return _from_sparse(table)
    if is_instance(table, "pyarrow", "Table", "RecordBatch"):
        return Frame(table.column_names, table.num_rows, lambda at: from_arrow(table.column(at)), table)
    if is_file(table):
        from prepline.tables.files import read_table

        return as_frame(read_table(table))
    if isinstance(table, Mapping):
        return _from_columns({str(name): from_sequence(v, str(name)) for name, v in table.items()}, table)
    if isinstance(table, list | tuple):
        if not all(isinstance(row, Mapping) for row in table):
            return _from_array(np.array(table, dtype=object))
        names = dict.fromkeys(name for row in table for name in row)
        columns = {str(name): from_sequence([row.get(name) for row in table], name) for name in names}
        return _from_columns(columns, table)
    if (
        hasattr(table, "__arrow_c_stream__")
        and getattr(table, "ndim", 2) == 2
        and not hasattr(table, "dtype")
    ):
        if "pyarrow" not in sys.modules:
            return _from_polars(pl.DataFrame(table), table)
        frame = as_frame(sys.modules["pyarrow"].table(table))
        frame.native = table
        return frame
    raise PreplineError(
        f"Expected a table, and got a {type(table).__name__}. Give a pandas, Polars or Arrow table, "
        "a 2-D array, a sparse matrix, a mapping of columns, or a list of rows."
    )


def _from_polars(table: pl.DataFrame, native: Any) -> Frame:
    frame = Frame(table.columns, table.height, table.to_series, native)
    if table.width > _MANY_IN_POLARS and _is_short(table):
        frame._gather = partial(_gathered, table, lambda: [type(t) is pl.Float64 for t in table.dtypes])
    return frame


def _from_pandas(table: Any) -> Frame:
    labels = table.columns.tolist()
    frame = Frame(list(map(str, labels)), len(table), lambda at: from_pandas(table[labels[at]]), table)
    if len(labels) > _MANY_IN_PANDAS and _is_short(table):
        frame._gather = partial(_gathered, table, lambda: [t is _FLOAT for t in table.dtypes.tolist()])
    return frame


def _is_short(table: Any) -> bool:
    height, width = table.shape
    return bool(height <= _SHORT and height * width <= _CELLS)


def _gathered(table: Any, are_floats: Callable[[], list[bool]]) -> tuple[np.ndarray, list[int]] | None:
    """A pandas or Polars table's columns of floats, and their places; None if they are too few to be worth it."""
    places = [at for at, is_float in enumerate(are_floats()) if is_float]
    if len(places) == table.shape[1]:
        return table.to_numpy(), places
    by_place = table if isinstance(table, pl.DataFrame) else table.iloc
    return (by_place[:, places].to_numpy(), places) if len(places) > 16 else None


@lru_cache(maxsize=1)
def _numbered(width: int) -> tuple[str, ...]:
    return tuple([f"x{index}" for index in range(width)])


def _from_array(array: np.ndarray) -> Frame:
    if array.dtype.names:
        return _from_columns({name: from_sequence(array[name], name) for name in array.dtype.names}, array)
    if array.ndim != 2:
        raise PreplineError(f"Expected a 2-D array, and got {array.ndim}-D. Reshape it to rows by columns.")
    names = _numbered(array.shape[1])
    if type(array) is np.ndarray and array.dtype.kind == "f":
        frame = Frame(names, len(array), lambda at: array[:, at], array)
        frame.floats = Floats(array, frame.names, frame.places)
        return frame
    cells = array if np.ma.isMaskedArray(array) else np.asarray(array)
    return Frame(names, len(array), lambda at: from_sequence(cells[:, at], names[at]), array)


def _from_sparse(given: Any) -> Frame:
    if given.ndim != 2 or given.dtype.kind not in "biuf":
        raise PreplineError(
            f"A sparse matrix must be 2-D and real, and this one is {given.ndim}-D of {given.dtype}."
        )
    matrix = sys.modules["scipy.sparse"].csr_matrix(given, dtype=np.float64, copy=True)
    matrix.sum_duplicates()
    names, by_column = _numbered(matrix.shape[1]), cache(matrix.tocsc)
    frame = Frame(names, matrix.shape[0], lambda at: by_column()[:, [at]].toarray().ravel(), given)
    frame.floats = Floats(matrix, frame.names, frame.places)
    return frame


def _from_columns(columns: dict[str, Cells], native: Any) -> Frame:
    heights = {len(cells) for cells in columns.values()}
    if len(heights) > 1:
        raise PreplineError(f"The columns differ in length, from {min(heights)} to {max(heights)} rows.")
    return Frame(list(columns), max(heights, default=0), list(columns.values()).__getitem__, native)


def take_rows(table: Any, rows: Any) -> Any:
    """The rows at these positions, in the same kind of table. A pandas index is kept.

    Given a `Frame`, it takes them from the table viewed, and does not run a lazy query again.
    """
    view, table = table, table.native if isinstance(table, Frame) else table
    rows = np.asarray(rows, dtype=np.intp)
    if is_instance(table, "pandas", "DataFrame", "Series"):
        return table.iloc[rows]
    if isinstance(table, np.ndarray):
        return table[rows]
    if is_instance(table, "scipy.sparse", "spmatrix", "sparray"):
        return table.tocsr()[rows]
    if isinstance(table, list | tuple):
        return [table[row] for row in rows.tolist()]
    if is_instance(table, "pyarrow", "Table", "RecordBatch"):
        return table.take(rows)
    return like(table, as_frame(view).to_polars()[rows])


def like(table: Any, frame: pl.DataFrame) -> Any:
    """A Polars frame as the kind of table that `table` is. What is not a table gets the frame itself."""
    if isinstance(table, pl.LazyFrame):
        return frame.lazy()
    if is_instance(table, "pandas", "DataFrame"):
        return sys.modules["pandas"].DataFrame({series.name: to_pandas(series) for series in frame})
    return frame.to_arrow() if is_instance(table, "pyarrow", "Table", "RecordBatch") else frame


def to_pandas(series: pl.Series) -> Any:
    """A Polars series as a pandas one. pandas imports pyarrow if it is there, and works without."""
    if "pyarrow" in sys.modules:
        return series.to_pandas()
    return sys.modules["pandas"].Series(series.to_list(), name=series.name)
