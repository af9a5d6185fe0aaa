"""Convert a whole column as its contract says. The results are those of `contract`, for each value."""

from __future__ import annotations

import numpy as np
import polars as pl

from prepline.algorithms.coded import Coded, as_list, gather
from prepline.algorithms.factorize import FEW, factorize, factorize_numbers
from prepline.algorithms.values import DAY, EXACT, level_text
from prepline.program import Field
from prepline.program.kinds import FLOATS
from prepline.runtime.contract.values import reader, text_level
from prepline.tables.buffers import DTYPES, as_floats, is_plain
from prepline.tables.columns import Cells, TypedCategories

TEXT = (pl.String, pl.Categorical, pl.Enum)
_MICROSECONDS = {"day": float(DAY), "ms": 1e3}


def read_numbers(cells: Cells, field: Field) -> np.ndarray:
    """A column of numbers, booleans or dates as float64. An unreadable value comes as an infinity."""
    values, doubtful = cast(cells, field, False)
    if values is None:
        return convert(cells, field).expand()
    if field.markers and doubtful is None:
        doubtful = np.isinf(values)
    if doubtful is not None and doubtful.any():
        at = np.flatnonzero(doubtful)
        values = values.copy()
        values[at] = convert(gather(cells, at), field).expand()
    return values


def read_coded(cells: Cells, field: Field, factorized: Coded | None = None) -> Coded:
    """A column of categories, lists or bytes. `factorized` is `factorize(cells)`, if that is at hand."""
    if field.kind != "category" or not isinstance(cells.dtype, TEXT):
        return convert(cells, field)
    assert isinstance(cells, pl.Series)
    if isinstance(cells, TypedCategories) and cells.values and (field.levels is not None or field.exponent):
        codes = cells.to_physical().cast(pl.UInt32).fill_null(len(cells.values)).to_numpy()
        return Coded(codes, [*map(reader(field), cells.values), None])
    return _text_levels(factorize(cells) if factorized is None else factorized, field)


def _text_levels(coded: Coded, field: Field) -> Coded:
    texts = coded.levels
    if isinstance(texts, list) or len(texts) <= FEW:
        return coded.mapped(unmarked(as_list(texts), field))
    if field.levels is not None and len(near := field.levels.near(texts)):
        distinct = Coded.of(texts[near].to_list())
        matched = pl.Series(list(map(field.levels.of_text, distinct.levels)), dtype=pl.String)
        texts = texts.clone().scatter(near, matched[distinct.codes])
    marked = texts.is_in(["", *field.markers])
    return coded.mapped(texts.set(marked.fill_null(False), None) if marked.any() else texts)


def unmarked(texts: list[str | None], field: Field) -> list[str | None]:
    """The categories that some texts stand for, with None for those that mean missing."""
    markers = {"", *field.markers}
    if field.levels is not None and not field.levels.known.issuperset(filter(None, texts)):
        return [text_level(text, field) for text in texts]
    return [None if text in markers else text for text in texts]


def cast(cells: Cells, field: Field, plain: bool) -> tuple[np.ndarray | None, np.ndarray | None]:
    """Convert a whole column natively where its type allows, and mark the cells that need a closer look."""
    if isinstance(cells, np.ndarray):
        if cells.dtype == object or field.kind == "date":
            return None, None
        values, exact = (
            np.ascontiguousarray(cells, np.float64),
            cells.dtype.kind in "fb" or plain or is_plain(cells),
        )
    else:
        dtype = cells.dtype
        if field.kind == "date":
            zoned = getattr(dtype, "time_zone", None) is not None
            if dtype not in (pl.Date, pl.Datetime) or zoned != (field.zone is not None):
                return None, None
            unit = getattr(dtype, "time_unit", "day")
            if unit == "ns":
                return as_floats(cells.dt.epoch("us")), None
            counts = as_floats(cells.cast(pl.Int64))
            return counts if unit == "us" else counts * _MICROSECONDS[unit], None
        if type(dtype) in DTYPES:
            values, exact = (
                as_floats(cells),
                type(dtype) not in (pl.Int64, pl.UInt64) or plain or is_plain(cells),
            )
        elif dtype.is_numeric() or dtype == pl.Boolean:
            values, exact = as_floats(cells.cast(pl.Float64)), not dtype.is_numeric()
        elif dtype == pl.String and field.kind == "number" and not field.markers:
            values = as_floats(cells.cast(pl.Float64, strict=False))
            return values, ~(np.abs(values) < EXACT) & cells.is_not_null().to_numpy()
        else:
            return None, None
    if field.kind == "boolean":
        return values, (values != 0) & (values != 1) & (values == values)
    return values, None if exact else np.abs(values) >= EXACT


def _as_digits(cells: pl.Series) -> Coded:
    """Whole numbers as text. Where they lie close together, as keys do, only the distinct ones are written out."""
    low, high = (cells.min(), cells.max()) if len(cells) > FEW else (None, None)
    if not (
        isinstance(low, int) and isinstance(high, int) and high - low < len(cells) and abs(low) < EXACT // 2
    ):
        return factorize(cells.cast(pl.String))
    coded = factorize_numbers(as_floats(cells.cast(pl.Float64)))
    texts = pl.Series(coded.levels, nan_to_null=True).cast(pl.Int64).cast(pl.String)
    return coded.mapped(texts if len(texts) > FEW else texts.to_list())


def convert(cells: Cells, field: Field) -> Coded:
    """Convert a column by the rule for single values, once for each distinct value where that is cheap."""
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "iuf" and len(cells) > FEW:
        cells = pl.Series(cells.astype(f"{cells.dtype.kind}8", copy=False))
    if isinstance(cells, np.ndarray):
        coded = Coded(np.arange(len(cells)), cells.tolist())
    elif isinstance(cells.dtype, TEXT):
        coded = factorize(cells)
    elif type(cells.dtype) in (pl.Float64, pl.Float32):
        coded = factorize_numbers(as_floats(cells))
    elif cells.dtype.is_integer() and field.kind == "category":
        coded = _as_digits(cells)
        if field.levels is None or not field.levels.of_typed:
            return _text_levels(coded, field)
        coded = coded.mapped([text and int(text) for text in as_list(coded.levels)])
    elif (
        field.kind == "list" and len(cells) > FEW and cells.dtype in (pl.List(pl.Int64), pl.List(pl.Float64))
    ):
        items = cells.explode().drop_nulls().drop_nans().unique()
        texts = pl.Series(list(map(level_text, items.to_list())), dtype=pl.String)
        as_text = pl.element().replace_strict(items, texts, default=None, return_dtype=pl.String)
        return Coded(np.arange(len(cells)), cells.list.eval(as_text))
    elif field.kind == "list" and cells.dtype == pl.List(pl.String):
        has_empty = (cells.explode() == "").any()
        return Coded(
            np.arange(len(cells)), cells.list.eval(pl.element().replace("", None)) if has_empty else cells
        )
    else:
        coded = Coded(np.arange(len(cells)), cells.to_list())
    levels = list(map(reader(field), as_list(coded.levels)))
    if field.kind in FLOATS:
        return Coded(coded.codes, np.array(levels, np.float64))
    distinct = Coded.of(levels)
    return Coded(distinct.codes.take(coded.codes), distinct.levels)
