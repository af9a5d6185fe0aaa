"""An isolation forest, as full binary trees."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from prepline.program.expr import Expr, Primitive, floats
from prepline.program.kinds import NUMBER


def _full_trees(args: Sequence[Expr], attrs: Mapping[str, Any]) -> bool:
    columns, lengths = attrs["columns"], attrs["lengths"]
    return bool(
        lengths.ndim == 2
        and len(lengths)
        and lengths.shape[1].bit_count() == 1
        and columns.shape == attrs["cuts"].shape == lengths.shape
        and np.isin(columns, np.arange(len(args))).all()
        and np.isfinite(lengths).all()
    )


# The mean of the leaves' `lengths` over the trees. Each attribute has a row for each tree. The root is node 1, and
# node i leads to 2i + 1 if its argument is above its cut, else to 2i. Nodes past the last are the leaves, in order.
path_length = Primitive(
    "path_length",
    (NUMBER,),
    NUMBER,
    {"columns": floats, "cuts": floats, "lengths": floats},
    missing="never",
    variadic=True,
    valid=_full_trees,
    costly=True,
    inexact=True,
)
