"""Restate a forest as one operation, `trees`, for each of the values in its leaves."""

from __future__ import annotations

import numpy as np

from prepline.algorithms.forest import Forest
from prepline.export.lowering import operation
from prepline.program import NUMBER, Expr, constant, ops


def by_output(node: Expr) -> Expr:
    """Each `trees` has the attributes `forest` and `leaves`, and only the arguments that some split tests."""
    columns, values = node.attrs["columns"].copy(), node.attrs["values"]
    used, columns[columns >= 0] = np.unique(columns[columns >= 0], return_inverse=True)
    if not len(used):
        return ops.stack(*map(constant, values.cumsum(axis=0)[-1].tolist()))
    forest, args = Forest(**{**node.attrs, "columns": columns}), [node.args[int(at)] for at in used]
    return ops.stack(*(operation("trees", NUMBER, *args, forest=forest, leaves=own) for own in values.T))
