"""The forms in which one column arrives, and what each says of its kind."""

from __future__ import annotations

import contextlib
import datetime as dt
import numbers
import sys
from collections.abc import Sequence
from decimal import Decimal
from functools import lru_cache
from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl

from prepline.algorithms.values import EXACT, is_instance, is_missing as is_missing, offset_zone
from prepline.errors import PreplineError, quote

Cells = pl.Series | np.ndarray
Storage = Literal["float", "integer", "boolean", "date", "text", "categorical", "list", "bytes", "empty"]


class Stored(NamedTuple):
    """How a column is stored, with the time zone and the category order that its type declares."""

    storage: Storage
    zone: str | None = None
    order: tuple[str, ...] = ()


class TypedCategories(pl.Series):
    """A categorical column whose categories are numbers, booleans or dates. Polars holds them only as text.

    Attributes:
        values: The categories as they were typed, in the order of their texts.
    """

    values: Sequence[Any] = ()

    @classmethod
    def of(cls, texts: Cells, values: Sequence[Any]) -> TypedCategories:
        """From an Enum column and its typed categories."""
        column = cls(texts)
        column.values = values
        return column


def as_typed(part: Cells, whole: Cells) -> Cells:
    """Some rows of a column, with the typed categories that the column had, if any."""
    return TypedCategories.of(part, whole.values) if isinstance(whole, TypedCategories) else part


def from_pandas(series: Any) -> Cells:
    """A pandas column, without a copy where its type allows."""
    dtype = series.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
        return series.to_numpy()
    if dtype == np.dtype(object) and len(series) > 1000 and str in set(map(type, series.to_numpy()[::101])):
        # pandas finds the distinct objects without calling Python for each.
        with contextlib.suppress(TypeError, UnicodeError):
            codes, distinct = sys.modules["pandas"].factorize(series.to_numpy())
            if set(map(type, distinct)) == {str}:
                return pl.Series([None, *distinct], dtype=pl.String)[codes + 1]
    if "pyarrow" in sys.modules and dtype.name == "object" and len(series) > 1000:
        arrow = sys.modules["pyarrow"]
        if any(isinstance(cell, list | np.ndarray) for cell in series.iloc[:50]):
            # Arrow converts lists without calling Python for each item, and refuses a column of mixed things.
            with contextlib.suppress(arrow.ArrowException, OverflowError, UnicodeError):
                return pl.Series(arrow.array(series, from_pandas=True))
    if isinstance(dtype, np.dtype):
        return from_sequence(series.to_numpy(), series.name)
    if dtype.name == "category":
        return _categorical(*_levels(_Identical(dtype.categories)), series.array.codes)
    if isinstance(dtype, sys.modules["pandas"].ArrowDtype):
        return from_arrow(series.array.__arrow_array__())
    if "pyarrow" in sys.modules and hasattr(series.array, "__arrow_array__"):
        if dtype.kind in "biufMmU" or dtype.name in ("str", "string"):
            return from_arrow(series.array.__arrow_array__())
    elif getattr(dtype, "tz", None) is not None:
        instants = pl.Series(series.to_numpy("datetime64[us]")).dt.replace_time_zone("UTC")
        return instants.dt.convert_time_zone(_zone_name(dtype.tz))
    return from_sequence(series.to_numpy(object), series.name)


class _Identical:
    """Makes a key of an immutable object that cannot be hashed."""

    def __init__(self, held: Any) -> None:
        self.held = held

    def __hash__(self) -> int:
        return id(self.held)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identical) and other.held is self.held


@lru_cache(maxsize=256)
def _levels(categories: _Identical) -> tuple[pl.Series, list[Any]]:
    """`_declared` for a pandas column's categories. Tables that share a type convert these once."""
    return _declared(from_pandas(categories.held.to_series()))


def _declared(categories: Cells) -> tuple[pl.Series, list[Any]]:
    """Missing and then the categories, as an Enum; and the categories as they were typed, unless that is text."""
    texts = to_series(categories)
    values = categories.tolist() if isinstance(categories, np.ndarray) else None
    if values is None:
        values = [] if texts.dtype == pl.String else texts.to_list()
    if texts.dtype.is_float() and (texts == texts.round()).all() and (texts.abs() < 2**63).all():
        texts = texts.cast(pl.Int64)
    texts = texts.cast(pl.String)
    first = (texts.is_first_distinct() & texts.is_not_null()).arg_true()
    levels = pl.concat([texts.clear(1), texts]).cast(pl.Enum(texts[first])).rechunk()
    return levels, [values[at] for at in first] if set(map(type, values)) - {str} else []


def _categorical(levels: pl.Series, values: list[Any], codes: np.ndarray) -> pl.Series:
    """The column that `_declared` categories and their codes make. The code -1 is missing."""
    column = levels[np.add(codes, 1, dtype=np.uint32, casting="unsafe")]
    return TypedCategories.of(column, values) if values else column


def from_arrow(column: Any) -> Cells:
    """A pyarrow array, chunked or not. A type that Polars lacks comes as Python objects."""
    arrow, kind = sys.modules["pyarrow"], column.type
    if arrow.types.is_dictionary(kind) and kind.ordered:
        whole = column.combine_chunks() if isinstance(column, arrow.ChunkedArray) else column
        codes = whole.indices.cast(arrow.int64()).fill_null(-1).to_numpy()
        return _categorical(*_declared(from_arrow(whole.dictionary)), codes)
    if arrow.types.is_timestamp(kind) and kind.tz and kind.tz[0] in "+-":
        zone = offset_zone(dt.datetime.strptime(kind.tz, "%z").utcoffset())
        return pl.Series(column.cast(arrow.timestamp(kind.unit, zone)))
    if _lacks(arrow, kind):
        return from_sequence(column.to_pylist(), "")
    return pl.Series(column)


def _lacks(arrow: Any, kind: Any) -> bool:
    """Whether Polars lacks an Arrow type, or one inside it. It would panic, and not raise an error."""
    types = arrow.types
    tests = types.is_decimal256, types.is_run_end_encoded, types.is_interval, types.is_union
    if any(test(kind) for test in (*tests, types.is_list_view, types.is_large_list_view)):
        return True
    inner = [kind.field(at).type for at in range(kind.num_fields)]
    inner += [kind.value_type] if types.is_dictionary(kind) else []
    return isinstance(kind, arrow.BaseExtensionType) or any(_lacks(arrow, each) for each in inner)


def from_sequence(values: Any, name: Any) -> Cells:
    """A column from an array, a series or a list."""
    if isinstance(values, pl.Series):
        return values
    if hasattr(values, "iloc"):
        return from_pandas(values)
    if is_instance(values, "pyarrow", "Array", "ChunkedArray"):
        return from_arrow(values)
    if hasattr(values, "__arrow_c_stream__") or hasattr(values, "__arrow_c_array__"):
        return pl.Series(values)
    if isinstance(values, str | bytes) or not hasattr(values, "__len__"):
        raise PreplineError(
            f"Column {quote(name)} is one value, and not a column. For one row, use apply_row."
        )
    if isinstance(values, np.ndarray):
        if values.ndim == 1 and not np.ma.isMaskedArray(values):
            if values.dtype.kind in "biuf":
                return values
            if values.dtype.kind in "Mm":
                return pl.Series(values.astype(f"{values.dtype.kind}8[us]"))
        values = values.tolist()
    types = set(map(type, values)) - {type(None)}
    if types == {str, float} and all(v != v for v in values if type(v) is float):
        values, types = [v if type(v) is str else None for v in values], {str}
    if types == {float} and len(values) > 1000:
        return np.array(values, np.float64)  # None becomes NaN.
    try:
        if types in ({str}, {float}, {bool}, {int}):
            return pl.Series(list(values), dtype=pl.DataType.from_python(types.pop()))
    except (OverflowError, TypeError, UnicodeError):
        pass  # An integer beyond 64 bits, or broken text: such cells are converted one at a time.
    return np.fromiter(values, object, len(values))


def to_series(cells: Cells) -> pl.Series:
    """A column as a Polars series. One of mixed types becomes text."""
    if isinstance(cells, pl.Series):
        return cells
    if cells.dtype != object:
        return pl.Series(cells, nan_to_null=True)
    values = [None if is_missing(v) else v.tolist() if isinstance(v, np.generic) else v for v in cells]
    if stored(cells).storage == "text":
        return pl.Series([None if v is None else str(v) for v in values], dtype=pl.String)
    return pl.Series(values, strict=False)


def stored(cells: Cells) -> Stored:
    """How a column is stored. For Python objects, all the cells decide."""
    if isinstance(cells, pl.Series) and cells.dtype != pl.Object:
        return stored_as(cells.dtype)
    if isinstance(cells, np.ndarray) and cells.dtype != object:
        return Stored("float" if cells.dtype.kind == "f" else "boolean" if cells.dtype == bool else "integer")
    present = [cell for cell in cells if not is_missing(cell) and not (isinstance(cell, str) and not cell)]
    found = {_storage_of(cls) for cls in set(map(type, present))}
    if found == {"date"}:
        zones = {_zone_name(cell.tzinfo) for cell in present if getattr(cell, "tzinfo", None)}
        return Stored("date", "UTC" if len(zones) > 1 else min(zones, default=None))
    if found == {"integer", "float"}:
        return Stored("integer" if any(isinstance(v, int) and abs(v) > EXACT for v in present) else "float")
    return Stored(found.pop() if len(found) == 1 else "text" if found else "empty")


def stored_as(dtype: pl.DataType) -> Stored:
    """How a Polars type is stored."""
    if dtype.is_float() or dtype == pl.Duration:
        return Stored("float")
    if dtype.is_numeric():
        return Stored("integer")
    if isinstance(dtype, pl.Enum):
        return Stored("categorical", order=tuple(dtype.categories))
    if dtype in (pl.Date, pl.Datetime):
        return Stored("date", getattr(dtype, "time_zone", None))
    return Stored(_POLARS.get(dtype.base_type(), "text"))


_POLARS: dict[Any, Storage] = {
    pl.Boolean: "boolean",
    pl.Categorical: "categorical",
    pl.List: "list",
    pl.Array: "list",
    pl.Binary: "bytes",
    pl.Null: "empty",
}
_PYTHON: list[tuple[Any, Storage]] = [
    (bool | np.bool_, "boolean"),
    (dt.timedelta | np.timedelta64, "float"),
    (numbers.Integral | Decimal, "integer"),
    (numbers.Real, "float"),
    (dt.date | np.datetime64, "date"),
    (list | tuple | set | frozenset | np.ndarray, "list"),
    (bytes | bytearray, "bytes"),
]


def _storage_of(cls: type) -> Storage:
    return next((storage for classes, storage in _PYTHON if issubclass(cls, classes)), "text")


def _zone_name(zone: Any) -> str:
    """A zone's IANA name, or that of its fixed offset."""
    if name := getattr(zone, "key", None) or getattr(zone, "zone", None):
        return str(name)
    return offset_zone(zone.utcoffset(None))
