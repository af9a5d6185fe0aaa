"""Reading numbers and dates from text. A blank gives missing, and what cannot be read gives an infinity."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from prepline.algorithms.notation.dates import DateReader
from prepline.program.expr import Expr, Primitive, floats, texts
from prepline.program.kinds import CATEGORY, DATE, NUMBER


def is_zone(name: str) -> bool:
    """Whether a text names a time zone."""
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        return False
    return True


def _one_scale_each(_: Sequence[Expr], attrs: Mapping[str, Any]) -> bool:
    scales = attrs["factors"], attrs["offsets"]
    return attrs["decimal"] in ("", ".", ",", "plain") and all(
        values.shape == (len(attrs["units"]),) and np.isfinite(values).all() for values in scales
    )


def _known_zone(_: Sequence[Expr], attrs: Mapping[str, Any]) -> bool:
    return not attrs["zone"] or is_zone(attrs["zone"])


def _readable(args: Sequence[Expr], attrs: Mapping[str, Any]) -> bool:
    sound = None not in attrs["formats"] and 1 <= attrs["earliest_year"] <= 9900 and _known_zone(args, attrs)
    return sound and bool(DateReader(**attrs))


# The attributes are those of `NumberReader`.
written_number = Primitive(
    "written_number",
    (CATEGORY,),
    NUMBER,
    {"decimal": str, "units": texts, "factors": floats, "offsets": floats, "fractions": bool},
    missing="adds",
    valid=_one_scale_each,
)
# The attributes are those of `DateReader`.
written_date = Primitive(
    "written_date",
    (CATEGORY,),
    DATE,
    {"formats": texts, "zone": str, "earliest_year": int},
    missing="adds",
    valid=_readable,
)
# The same value, taken as microseconds from 1970 and shown in a zone.
to_date = Primitive("to_date", (NUMBER,), DATE, {"zone": str}, valid=_known_zone)
