"""Stack tables that hold the same variables."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import polars as pl

from prepline.errors import PreplineError, near_miss, quote
from prepline.tables.frame import as_frame, like
from prepline.tables.measurements import as_text, unnamed


def integrate(
    tables: Mapping[str, Any] | Sequence[Any],
    rename: Mapping[str, str] | None = None,
    source: str | None = "source",
) -> Any:
    """Stack tables that hold the same variables, and record where each row came from.

    Columns match by name, whatever their case, spaces and underscores, and take the first spelling met.
    A column that a table lacks is missing in its rows. Where types differ, the result has one that holds
    every value: text, if no other does. The result is a table of the first one's kind.

    Args:
        tables: The tables by name, or a list of them, which are then numbered from 0.
        rename: Other names of a variable, each mapped to the name to use.
        source: The column to add for the table's name or number; None adds none.

    Examples:
        >>> old, new = pl.DataFrame({"Age": [41], "pay": [30]}), pl.DataFrame({"age": [29], "wage": [32.5]})
        >>> pp.integrate({"2023": old, "2024": new}, rename={"wage": "pay"}).to_dicts()
        [{'Age': 41, 'pay': 30.0, 'source': '2023'}, {'Age': 29, 'pay': 32.5, 'source': '2024'}]
    """
    if not isinstance(tables, Mapping | list | tuple) or not tables:
        raise PreplineError('integrate: give one or more tables, as a list or as {"name": table}.')
    named = dict(tables.items() if isinstance(tables, Mapping) else enumerate(tables))
    frames = _align({label: as_frame(table).to_polars() for label, table in named.items()}, rename or {})
    columns = []
    for name in dict.fromkeys(name for frame in frames for name in frame.columns):
        pieces = [frame.get_column(name, default=pl.Series().clear(len(frame))) for frame in frames]
        columns.append(stack([unnamed(piece) for piece in pieces]).alias(name))
    if source is not None:
        if any(column.name == source for column in columns):
            raise PreplineError(
                f"integrate: a table already has a column {quote(source)}. Choose another name with source=."
            )
        labels = pl.Series(
            source, [str(label) for label in named] if isinstance(tables, Mapping) else list(named)
        )
        columns.append(pl.concat(labels.new_from_index(i, len(frame)) for i, frame in enumerate(frames)))
    return like(next(iter(named.values())), pl.DataFrame(columns))


def stack(pieces: Sequence[pl.Series]) -> pl.Series:
    """One column from several of one name, in a type that changes none of their values."""
    # A column of nothing but gaps has whatever type its reader chose, so it has no say.
    dtype = _common_type([piece for piece in pieces if not _is_blank(piece)] or pieces)
    return pl.concat(_convert(piece, dtype) for piece in pieces)


def _is_blank(piece: pl.Series) -> bool:
    return piece.count() == 0 or (piece.dtype.is_float() and bool(piece.is_nan().all()))


def _convert(piece: pl.Series, dtype: pl.DataType) -> pl.Series:
    if piece.dtype == dtype:
        return piece
    if _is_blank(piece):
        return pl.Series(piece.name, dtype=dtype).clear(len(piece))
    return as_text(piece) if dtype == pl.String else piece.cast(dtype)


def _common_type(pieces: Sequence[pl.Series]) -> pl.DataType:
    """The first candidate type from which every piece comes back unchanged, else text."""
    dtypes = list(dict.fromkeys(piece.dtype for piece in pieces))
    if len(dtypes) == 1:
        return dtypes[0]
    if len(families := set(map(_family, dtypes))) > 1 or families == {"text"}:
        return pl.String()
    if families == {"instant"}:
        dtypes = [pl.Datetime(dtype.time_unit, "UTC") for dtype in dtypes if isinstance(dtype, pl.Datetime)]
    try:
        widest = pl.concat([pl.DataFrame(schema={"x": dtype}) for dtype in dtypes], how="vertical_relaxed")
        for dtype in [widest["x"].dtype, *dtypes]:
            if all(
                piece.cast(dtype, strict=False).cast(piece.dtype, strict=False).equals(piece)
                for piece in pieces
            ):
                return dtype
    except pl.exceptions.PolarsError:
        pass  # Polars knows no type that holds them all.
    return pl.String()


def _family(dtype: pl.DataType) -> str:
    """Types of different families never merge: a date would survive as a number, but lose its meaning."""
    if dtype.is_numeric() or dtype == pl.Boolean:
        return "number"
    if isinstance(dtype, pl.Datetime | pl.Date):
        return "instant" if getattr(dtype, "time_zone", None) else "date"
    return str(dtype.base_type()) if dtype.is_temporal() or dtype.is_nested() else "text"


def _fold(name: str) -> str:
    return "".join(name.casefold().replace("_", " ").split())


def _spellings(names: Iterable[str]) -> dict[str, list[str]]:
    spellings = defaultdict(list)
    for name in names:
        spellings[_fold(name)].append(name)
    return spellings


def _align(frames: dict[Any, pl.DataFrame], rename: Mapping[str, str]) -> list[pl.DataFrame]:
    """The frames, with one name for each variable."""
    known = {name for frame in frames.values() for name in frame.columns}
    for old in rename:
        if old not in known:
            raise PreplineError(
                f"integrate: no table has the column {quote(old)}, named in rename=."
                f"{near_miss(str(old), sorted(known))}"
            )
    renamed = []
    for label, frame in frames.items():
        taken: dict[str, str] = {}
        for old in frame.columns:
            new = rename.get(old, old)
            if taken.setdefault(new, old) != old:
                raise PreplineError(
                    f"integrate: table {quote(label)} has both {quote(taken[new])} and {quote(old)}, "
                    f"and rename= would call both {quote(new)}. Drop or rename one in that table first."
                )
        renamed.append(frame.rename(dict(rename), strict=False))
    # Where one table has both "x" and "X" they are two variables, and only exact names can match.
    distinct = {
        key for frame in renamed for key, names in _spellings(frame.columns).items() if len(names) > 1
    }
    spellings = _spellings([*rename.values(), *(name for frame in renamed for name in frame.columns)])
    return [
        frame.rename(lambda name: name if _fold(name) in distinct else spellings[_fold(name)][0])
        for frame in renamed
    ]
