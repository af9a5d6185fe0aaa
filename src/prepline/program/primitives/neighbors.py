"""Nearest neighbours among stored rows. `program.neighbors` defines the distance."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from prepline.program.expr import Expr, Primitive, floats
from prepline.program.kinds import NUMBER

MAX_NEIGHBORS = 1000
_STORED = {"rows": floats, "scales": floats}


def _stored(args: Sequence[Expr], attrs: Mapping[str, Any]) -> bool:
    rows, scales = attrs["rows"], attrs["scales"]
    return bool(
        rows.shape[1:] == scales.shape == (len(args),)
        and not np.isinf(rows).any()
        and ((scales > 0) & (scales < np.inf)).all()
    )


def _donors(args: Sequence[Expr], attrs: Mapping[str, Any]) -> bool:
    levels, wanted = attrs["levels"], attrs["wanted"]
    if not (_stored(args, attrs) and levels.shape == (len(args),) and wanted.ndim == 1):
        return False
    codes = attrs["rows"][:, levels != 0]
    return bool(
        1 <= attrs["k"] <= MAX_NEIGHBORS
        and ((levels >= 0) & (levels < 2**24) & (levels == np.floor(levels))).all()
        and not ((codes < 0) | (codes >= levels[levels != 0]) | (codes > np.floor(codes))).any()
        and np.isin(wanted, np.arange(len(args))).all()
    )


# A column for each `wanted` argument. Where that is missing, it holds the mean of the `k` nearest rows that have
# it, or for a category code their commonest (the nearest of tied ones). Everywhere else it is missing.
neighbor_values = Primitive(
    "neighbor_values",
    (NUMBER,),
    NUMBER,
    {**_STORED, "levels": floats, "wanted": floats, "k": int},
    missing=lambda _: True,
    variadic=True,
    width=lambda _, attrs: len(attrs["wanted"]),
    valid=_donors,
    costly=True,
    inexact=True,
)
# The Euclidean distance to the nearest row, over the arguments that are not missing; missing if all are.
neighbor_distance = Primitive(
    "neighbor_distance",
    (NUMBER,),
    NUMBER,
    _STORED,
    missing=lambda args: all(arg.nullable for arg in args),
    variadic=True,
    valid=lambda args, attrs: (
        _stored(args, attrs) and len(attrs["rows"]) > 0 and not np.isnan(attrs["rows"]).any()
    ),
    costly=True,
    inexact=True,
)
