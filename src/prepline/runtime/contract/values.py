"""Convert one value as its column's contract says. This defines what every runtime must read."""

from __future__ import annotations

import datetime as dt
import math
import numbers
import re
import sys
from collections import Counter
from collections.abc import Callable, Container, Iterable, Sequence
from decimal import Decimal
from enum import Enum
from typing import Any

import numpy as np

from prepline.algorithms.levels import Levels
from prepline.algorithms.values import (
    BLANKS,
    EXACT,
    ISO_DATE,
    PLAIN_NUMBER,
    is_missing,
    level_text,
    microseconds,
)
from prepline.errors import PreplineError, listed, near_miss, quote
from prepline.program import Field

# What a value that cannot be converted is read as, until its check rejects the row.
# U+FFFF is set aside by Unicode for such use, and is in no real text.
UNREADABLE: dict[str, Any] = {"category": "\uffff", "list": ("\uffff",), "bytes": "\uffff".encode()}
_INFINITY = re.compile(r"[+-]?inf(inity)?", re.IGNORECASE)
_LARGEST = sys.float_info.max
# A number with more bits is no category. Python is slow to write such digits, and soon refuses.
MAX_BITS = 10_000
_TRUTH = {"true": 1.0, "false": 0.0, "1": 1.0, "0": 0.0, "1.0": 1.0, "0.0": 0.0}
_DTYPES: dict[Any, np.dtype[Any]] = {
    spelling: np.dtype(spelling)
    for kind in (np.float64, np.float32)
    for spelling in (kind, kind.__name__, np.dtype(kind), float)
}


class _Unreadable(Exception):
    """Its argument is the reason, which reads on from the column's name."""


def reader(field: Field) -> Callable[[Any], Any]:
    """The function that converts a value of any Python type. It never raises."""
    convert, failed = _converter(field), UNREADABLE.get(field.kind, math.inf)

    def read(value: Any) -> Any:
        try:
            return convert(value)
        except _Unreadable:
            return failed

    return read


def fault(field: Field, value: Any) -> str:
    """Why a value broke its contract."""
    try:
        _converter(field)(value)
    except _Unreadable as error:
        return str(error)
    return f"is not a {field.kind}"


def float_dtype(dtype: Any) -> np.dtype[Any]:
    """The dtype of a matrix or row."""
    try:
        return _DTYPES[dtype]
    except (KeyError, TypeError):
        raise PreplineError(f'dtype must be "float64" or "float32", not {quote(dtype)}.') from None


def require_columns(contract: Iterable[Field], present: Container[str], others: Sequence[Any]) -> None:
    """Refuse a table or row that lacks a column which is not optional."""
    absent = list(dict.fromkeys(f.name for f in contract if not f.optional and f.name not in present))
    if absent:
        needed = {field.name for field in contract}
        hint = near_miss(absent[0], [name for name in others if name not in needed])
        what = f"Column {quote(absent[0])} is" if len(absent) == 1 else f"Columns {listed(absent)} are"
        raise PreplineError(f"{what} absent.{hint} A column may be left out only if in Recipe(optional=[…]).")


def typed_levels(contract: Sequence[Field]) -> dict[str, dict[str, str]]:
    """For a file that has typed cells but gives categories as text: the text to give, by a cell's `level_text`.

    A column is listed only if some typed value meets a level of another spelling. Where no one text would do,
    as when the column is also hashed, the text is one that rejects its row.
    """
    uses = Counter(field.name for field in contract)
    return {
        field.name: {
            text: level if level and uses[field.name] == 1 else UNREADABLE["category"]
            for text, level in field.levels.of_typed.items()
        }
        for field in contract
        if field.levels is not None and not field.exponent and field.levels.of_typed
    }


def _converter(field: Field) -> Callable[[Any], Any]:
    markers = frozenset(field.markers)
    convert = _CONVERTERS[field.kind]
    missing = None if field.kind in UNREADABLE else math.nan
    blanks = BLANKS if missing is not None else ()

    def run(value: Any) -> Any:
        if isinstance(value, str):
            if not value or value in markers:
                return missing
            if blanks and ((value := value.strip()).lower() in blanks or value in markers):
                return missing
        elif is_missing(value):
            return missing
        elif isinstance(value, np.floating):
            value = float(value)
        elif isinstance(value, np.generic):
            value = (
                value.astype(f"{value.dtype.kind}8[us]").item() if value.dtype.kind in "Mm" else value.item()
            )
        if markers and isinstance(value, int | float | Decimal) and _typed_text(value) in markers:
            return missing
        return convert(value, field)

    return run


def _number(value: Any, field: Field) -> float:
    if isinstance(value, str):
        if not PLAIN_NUMBER.fullmatch(value):
            raise _Unreadable("is infinite" if _INFINITY.fullmatch(value) else "is not a number")
        value = Decimal(value) if len(value) > 15 and value.lstrip("+-").isdigit() else float(value)
    elif isinstance(value, dt.timedelta):
        value = value.total_seconds()
    elif not isinstance(value, numbers.Real | Decimal):
        raise _Unreadable("is not a number")
    if not -_LARGEST <= value <= _LARGEST:
        raise _Unreadable("is infinite")
    number = float(value)
    if abs(number) >= EXACT and number != value:
        raise _Unreadable("is a whole number too large to hold exactly")
    return number


def _boolean(value: Any, field: Field) -> float:
    if isinstance(value, str) and value.lower() in _TRUTH:
        return _TRUTH[value.lower()]
    if isinstance(value, numbers.Real | Decimal) and value in (0, 1):
        return float(value)
    raise _Unreadable("is not true or false")


def _date(value: Any, field: Field) -> float:
    if isinstance(value, str):
        try:
            value = dt.datetime.fromisoformat(value if ISO_DATE.match(value) else "")
        except ValueError:
            raise _Unreadable("is not an ISO date, such as 2024-01-31") from None
    elif not isinstance(value, dt.date):
        raise _Unreadable("is not a date")
    elif not isinstance(value, dt.datetime):
        value = dt.datetime(value.year, value.month, value.day)
    if value.tzinfo is not None and field.zone is None:
        raise _Unreadable("has a time zone, and the training dates had none")
    return microseconds(value, field.zone)


def text_level(text: str | None, field: Field) -> str | None:
    """The category that a text stands for; None where it means missing."""
    if text and field.levels is not None:
        text = field.levels.of_text(text)
    return None if not text or text in field.markers else text


def _category(value: Any, field: Field) -> str | None:
    if isinstance(value, str):
        if not value.isascii() and value.encode(errors="replace").decode() != value:
            raise _Unreadable("is not valid Unicode text")
        return text_level(str.__str__(value), field)
    text = _typed_text(value)
    if field.exponent:
        marked = isinstance(value, float | Decimal) and "." in text and "e" not in text
        return text + "e0" if marked else text
    if field.levels is None:
        return text
    is_typed = isinstance(value, int | float | Decimal | dt.date)
    return text_level(_typed_level(value, text, field.levels) if is_typed else text, field)


def _typed_text(value: Any) -> str:
    if isinstance(value, Decimal):
        if value and value.adjusted() > MAX_BITS:
            raise _Unreadable("is too long a number")
        value = int(value) if value.is_finite() and value == value.to_integral_value() else float(value)
    if isinstance(value, int) and value.bit_length() > MAX_BITS:
        raise _Unreadable("is too long a number")
    if hasattr(value, "__len__") and not isinstance(value, Enum):
        raise _Unreadable("is not a single category")
    return level_text(value)


def _typed_level(value: Any, text: str, levels: Levels) -> str:
    if isinstance(value, float) and text not in levels.known and text not in levels.of_typed:
        if EXACT <= abs(value) < math.inf:
            raise _Unreadable("is a float too large to tell one category from the next")
        # A float32 1.1 arrives as 1.100000023841858.
        if value % 1 > 0 and float(np.float32(value)) == value:
            short = level_text(float(str(np.float32(value))))
            text = short if short in levels.known or short in levels.of_typed else text
    if (level := levels.of_typed.get(text, text)) is None:
        raise _Unreadable("is not text, and fits several categories of training")
    return level


def _list(value: Any, field: Field) -> tuple[str | None, ...]:
    if isinstance(value, set | frozenset):
        value = sorted(value, key=str)
    elif not isinstance(value, list | tuple | np.ndarray):
        raise _Unreadable("is not a list")
    return tuple(map(_ITEM, value))


def _bytes(value: Any, field: Field) -> bytes | None:
    if not isinstance(value, bytes | bytearray | memoryview):
        raise _Unreadable("is not bytes")
    return bytes(value) or None


_CONVERTERS: dict[str, Callable[[Any, Field], Any]] = {
    "number": _number,
    "boolean": _boolean,
    "date": _date,
    "category": _category,
    "list": _list,
    "bytes": _bytes,
}
_ITEM = _converter(Field("item", "category"))
