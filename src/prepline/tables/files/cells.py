"""The ways to read a column of text. Each gives None if some cell cannot be read that way."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import polars as pl

from prepline.algorithms.values import BLANKS, EXACT
from prepline.tables.files.marks import respell, trim

Reading = Callable[[pl.Series], pl.Series | None]

_WORDS = BLANKS | {"true", "false", "inf", "infinity"}
_DAY = r"[0-9]{4}-[0-9]{2}-[0-9]{2}"
_CLOCK = r"[T ][0-9]{2}:[0-9]{2}(:[0-9]{2}([.][0-9]{1,9})?)?"


def has_word(text: pl.Series) -> bool:
    """Whether one of a few cells starts with a letter and is no value, which rules out most readings at once."""
    trimmed = (cell.strip().lower() for cell in text.to_list() if cell)
    return any(cell[:1].isalpha() and cell not in _WORDS for cell in trimmed)


def _parsed(parse: Callable[[pl.Series], pl.Series], text: pl.Series) -> pl.Series | None:
    """Parse every cell that is not missing. Only a column that needs trimming pays for it."""
    values = parse(text)
    if values.null_count() == text.null_count():
        return values
    failed = trim(text.filter(values.is_null()).drop_nulls().unique())
    failed = failed.filter(~failed.str.to_lowercase().is_in(sorted(BLANKS)))
    if failed.is_empty():
        return values
    return None if parse(failed).has_nulls() else parse(trim(text))


def _number(dtype: type[pl.DataType], text: pl.Series) -> pl.Series | None:
    values = _parsed(lambda cells: cells.cast(dtype, strict=False), text)
    return values.fill_nan(None) if values is not None and dtype == pl.Float64 else values


def _unless_codes(reading: Reading, text: pl.Series) -> pl.Series | None:
    """Numbers, unless they would lose a leading zero or the digits of a long integer."""
    # Comparing is far cheaper than matching, and zeros, signs and spaces all sort before "1".
    if (values := reading(text)) is None or text.filter(text < "1").str.contains(r"^\s*[+-]?0[0-9]").any():
        return None
    large = ~values.is_between(-EXACT, EXACT, closed="both" if values.dtype.is_integer() else "none")
    return None if text.filter(large).str.contains(r"^\s*[+-]?[0-9]+\s*$").any() else values


def _either_mark(text: pl.Series) -> pl.Series:
    point, comma = (respell(text, mark).cast(pl.Float64, strict=False) for mark in ".,")
    return point.fill_null(comma)


def _truth(text: pl.Series) -> pl.Series:
    truth = {"true": True, "false": False}
    return text.str.to_lowercase().replace_strict(truth, default=None, return_dtype=pl.Boolean)


def _iso(pattern: str, dtype: Any, layouts: list[str], text: pl.Series) -> pl.Series:
    # Polars alone would take a year of two digits, or a day of one.
    cells = text.set(~text.str.contains(f"^{pattern}$").fill_null(False), None).str.replace("T", " ")
    values = cells.str.strptime(dtype, layouts[0], strict=False)
    for layout in layouts[1:] if values.null_count() > cells.null_count() else ():
        values = values.fill_null(cells.str.strptime(dtype, layout, strict=False))
    return values


any_integer, any_real = partial(_number, pl.Int64), partial(_number, pl.Float64)
integer, real = partial(_unless_codes, any_integer), partial(_unless_codes, any_real)
boolean = partial(_parsed, _truth)
marked = partial(_parsed, _either_mark)
_LAYOUTS = ["%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%d %H:%M"]
# Dates, times without an offset, and times with one, which are given in UTC.
TIMES: list[Reading] = [
    partial(_parsed, partial(_iso, pattern, dtype, layouts))
    for pattern, dtype, layouts in [
        (_DAY, pl.Date(), ["%Y-%m-%d"]),
        (f"{_DAY}({_CLOCK})?", pl.Datetime("us"), [*_LAYOUTS, "%Y-%m-%d"]),
        (
            _DAY + _CLOCK + " ?(Z|[+-][0-9]{2}(:?[0-9]{2})?)",
            pl.Datetime("us", "UTC"),
            [layout + "%#z" for layout in _LAYOUTS],
        ),
    ]
]


def empty(text: pl.Series) -> pl.Series | None:
    """A column with no cell at all."""
    return None if text.count() else text


def exact_integer(text: pl.Series) -> pl.Series | None:
    """Integers, if they would be written back as the same text."""
    values = text.cast(pl.Int64, strict=False)
    return values if values.cast(pl.String).equals(text) else None


def marked_with_gaps(text: pl.Series) -> pl.Series | None:
    """The numbers of a column whose cells each have either decimal mark, or hold no digit, as "?" does."""
    return marked(text.filter(text.str.contains("[0-9]")))


def floats_or_text(plain: Callable[[pl.Series], pl.Series], mark: str, text: pl.Series) -> pl.Series:
    """Floats if every cell is a number or missing. Otherwise plain text, in which the contract finds the fault."""
    if mark == "." and (values := any_real(text)) is not None:
        return values
    if (values := any_real(text := plain(text))) is not None:
        return values
    return text.set(text.cast(pl.Float64, strict=False).is_nan().fill_null(False), None)


def awaiting_mark(text: pl.Series) -> pl.Series:
    """Expected numbers, which cannot be read before their decimal mark is known."""
    return text


def written(text: pl.Series) -> pl.Series:
    """Text as the file has it."""
    return text
