"""The kinds of value, and the contract of one input column.

Numbers, booleans and dates are all float64 with NaN for missing; a date counts microseconds from 1970.
Categories are text, lists are tuples of text, and both are None when missing.
"""

from __future__ import annotations

from typing import Final, Literal

import msgspec

from prepline.algorithms.levels import Levels

Kind = Literal["number", "boolean", "date", "category", "list", "bytes"]
NUMBER: Final = "number"
BOOLEAN: Final = "boolean"
DATE: Final = "date"
CATEGORY: Final = "category"
LIST: Final = "list"
BYTES: Final = "bytes"
FLOATS = frozenset({NUMBER, BOOLEAN, DATE})


class Field(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """What one input column must hold, frozen at fit.

    Attributes:
        markers: Texts that mean missing, besides empty text and (outside categories) `BLANKS`.
        zone: The time zone of a date; None where training had wall-clock times.
        order: The category order that the training column's type declared.
        optional: Whether the whole column may be absent, and is then missing.
        exponent: Whether a fractional number is written with an exponent, as 1.234e0, so that a parser
            can tell it from the text 1.234.
        variants: Texts of training that resemble one that the program looks up, and must not be taken for it.
        levels: The texts that other spellings and typed values are matched to; None where nothing is looked
            up. They are found in the program, and are not saved.
    """

    name: str
    kind: Kind
    markers: tuple[str, ...] = ()
    zone: str | None = None
    order: tuple[str, ...] = ()
    optional: bool = False
    exponent: bool = False
    variants: tuple[str, ...] = ()
    levels: Levels | None = None
