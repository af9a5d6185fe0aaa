"""The ways to read a column of text. Each gives None if some cell cannot be read that way."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import polars as pl

from prepline.algorithms.values import BLANKS, EXACT
from prepline.tables.files.marks import respell, trim

Reading = Callable[[pl.Series], pl.Series | None]

_WORDS = BLANKS | {"true", "false", "inf", "infinity"}
_DAY = r"[0-9]{4}-[0-9]{2}-[0-9]{2}"
_CLOCK = r"[T ][0-9]{2}:[0-9]{2}(:[0-9]{2}([.][0-9]{1,9})?)?"


def has_word(text: pl.Series) -> bool:
    """Whether one of a few cells starts with a letter and is no value, which rules out every reading at once."""
    trimmed = (cell.strip().lower() for cell in text.to_list() if cell)
    return any(cell[:1].isalpha() and cell not in _WORDS for cell in trimmed)


def is_missing(text: pl.Series) -> pl.Series:
    """Which cells are missing among numbers and dates."""
    return text.str.strip_chars().str.to_lowercase().is_in(sorted(BLANKS)).fill_null(True)


def _parsed(text: pl.Series, parse: Callable[[pl.Series], pl.Series]) -> pl.Series | None:
    """Parse every cell that is not missing. Only a column that needs trimming pays for it."""
    values = parse(text)
    if values.null_count() == text.null_count():
        return values
    failed = text.filter(values.is_null()).unique()
    failed = failed.filter(~is_missing(failed))
    if failed.is_empty():
        return values
    return None if parse(trim(failed)).has_nulls() else parse(trim(text))


def _has_codes(text: pl.Series, values: pl.Series) -> bool:
    """Whether reading as numbers would lose a leading zero or the digits of a long integer."""
    # Comparing is far cheaper than matching, and zeros, signs and spaces all sort before "1".
    if text.filter(text < "1").str.contains(r"^\s*[+-]?0[0-9]").any():
        return True
    large = ~values.is_between(-EXACT, EXACT, closed="both" if values.dtype.is_integer() else "none")
    return bool(text.filter(large).str.contains(r"^\s*[+-]?[0-9]+\s*$").any())


def number(text: pl.Series, dtype: type[pl.DataType], keep_codes: bool) -> pl.Series | None:
    """Numbers in plain spelling."""
    values = _parsed(text, lambda cells: cells.cast(dtype, strict=False))
    if values is None or (keep_codes and _has_codes(text, values)):
        return None
    return values.fill_nan(None) if values.dtype.is_float() else values


def exact_integer(text: pl.Series) -> pl.Series | None:
    """Integers, if they would be written back as the same text."""
    values = text.cast(pl.Int64, strict=False)
    return values if values.cast(pl.String).equals(text) else None


def marked_number(text: pl.Series) -> pl.Series | None:
    """The text itself, if each cell is a number with one decimal mark or the other."""
    fits = _parsed(text, _either_mark)
    return None if fits is None else text


def marked_with_gaps(text: pl.Series) -> pl.Series | None:
    """The text itself, if each cell is such a number or holds no digit, as "?" does."""
    return None if marked_number(text.filter(text.str.contains("[0-9]"))) is None else text


def _either_mark(text: pl.Series) -> pl.Series:
    point, comma = (respell(text, mark).cast(pl.Float64, strict=False) for mark in ".,")
    return point.fill_null(comma)


def boolean(text: pl.Series) -> pl.Series | None:
    """True and false in any case."""
    truth = {"true": True, "false": False}
    return _parsed(
        text,
        lambda cells: cells.str.to_lowercase().replace_strict(truth, default=None, return_dtype=pl.Boolean),
    )


def _matching(text: pl.Series, pattern: str) -> pl.Series:
    return text.set(~text.str.contains(f"^{pattern}$").fill_null(False), None)


def date(text: pl.Series) -> pl.Series | None:
    """ISO dates."""
    return _parsed(text, lambda cells: _matching(cells, _DAY).str.to_date("%Y-%m-%d", strict=False))


def _times(text: pl.Series, zoned: bool) -> pl.Series:
    pattern = f"{_DAY}{_CLOCK} ?(Z|[+-][0-9]{{2}}(:?[0-9]{{2}})?)" if zoned else f"{_DAY}({_CLOCK})?"
    cells = _matching(text, pattern).str.replace(" ", "T", literal=True)
    layout, zone = "%Y-%m-%dT%H:%M:%S%.f" + ("%#z" if zoned else ""), "UTC" if zoned else None
    times = cells.str.to_datetime(layout, time_unit="us", time_zone=zone, strict=False)
    if times.null_count() == cells.null_count():
        return times
    cells = cells.str.replace(f"^({_DAY})T([0-9]{{2}}:)", "$1 $2").str.replace(f"^({_DAY})$", "$1 00:00")
    cells = cells.str.replace(r"^(.{10}) (.{5})($|[^:])", "$1 $2:00$3").str.replace(r"^(.{10}) ", "${1}T")
    cells = cells.str.replace(r"^(.{19}[.0-9]*)[T ]", "$1")
    return cells.str.to_datetime(layout, time_unit="us", time_zone=zone, strict=False)


def datetime(text: pl.Series, zoned: bool) -> pl.Series | None:
    """ISO times: all without an offset, or all with one and then in UTC."""
    return _parsed(text, partial(_times, zoned=zoned))
