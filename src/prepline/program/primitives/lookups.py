"""Tables of constants: by text, by position, and by range."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from prepline.program.expr import Expr, Primitive, always, floats, texts
from prepline.program.kinds import CATEGORY, NUMBER


def _distinct_keys(_: Sequence[Expr], attrs: Mapping[str, Any]) -> bool:
    return None not in (keys := set(attrs["keys"])) and len(keys) == len(attrs["keys"])


def _rising(values: np.ndarray) -> bool:
    return bool(values.ndim == 1 and np.isfinite(values).all() and (values[1:] > values[:-1]).all())


# The place of a text among `keys`, or -1.
position = Primitive(
    "position", (CATEGORY,), NUMBER, {"keys": texts}, valid=_distinct_keys, code=True, recognizes=True
)
# The entry at a place; missing for a place outside the table. A fractional place is rounded down.
element = Primitive(
    "element",
    (NUMBER,),
    NUMBER,
    {"values": floats},
    missing="adds",
    valid=lambda _, attrs: attrs["values"].ndim == 1 and not np.isinf(attrs["values"]).any(),
    bound=lambda node, _: float(np.fmax.reduce(np.abs(node.attrs["values"]), initial=0.0)),
    discrete=True,
)
text_element = Primitive(
    "text_element",
    (NUMBER,),
    CATEGORY,
    {"values": texts},
    missing="adds",
    valid=lambda _, attrs: "" not in attrs["values"],
)
# How many edges are at or below the value.
bucket = Primitive(
    "bucket",
    (NUMBER,),
    NUMBER,
    {"edges": floats},
    valid=lambda _, a: _rising(a["edges"]),
    code=True,
    discrete=True,
    saturates=always,
)
# Straight lines through the points, and flat beyond the first and the last.
interpolate = Primitive(
    "interpolate",
    (NUMBER,),
    NUMBER,
    {"xs": floats, "ys": floats},
    valid=lambda _, a: (
        _rising(a["xs"])
        and a["xs"].size > 0
        and a["xs"].shape == a["ys"].shape
        and bool(np.isfinite(a["ys"]).all())
    ),
    saturates=always,
    inexact=True,
)
