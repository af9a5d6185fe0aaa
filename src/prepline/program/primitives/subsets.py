"""Some of the columns of blocks, without making them dense."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from prepline.program.expr import Expr, Primitive, floats
from prepline.program.kinds import BOOLEAN, NUMBER
from prepline.program.primitives.blocks import indicators
from prepline.program.primitives.logic import fill
from prepline.program.primitives.lookups import bucket, element


def renumber(code: Expr, kept: np.ndarray) -> Expr:
    """The place of a whole number among `kept`, which rise from 0 or more; -1 for any other, or a missing one."""
    if kept[-1] < 4 * len(kept) + 1024:
        places = np.full(int(kept[-1]) + 1, -1)
        places[kept.astype(np.intp)] = np.arange(len(kept))
        return fill(element(code, values=places), -1)
    # The table would be mostly gaps, so each run of them becomes one bucket.
    edges = np.union1d(kept, kept + 1)
    places = np.full(len(edges) + 1, -1)
    places[edges.searchsorted(kept) + 1] = np.arange(len(kept))
    return fill(element(bucket(code, edges=edges), values=places), -1)


def _within(args: Sequence[Expr], attrs: Mapping[str, Any]) -> bool:
    indices = attrs["indices"]
    return bool(
        indices.ndim == 1
        and indices.size
        and 0 <= indices[0] <= indices[-1] < sum(arg.width for arg in args)
        and (np.diff(indices) > 0).all()
        and (indices == np.floor(indices)).all()
    )


def _of_one_block(args: Sequence[Expr], attrs: Mapping[str, Any]) -> Expr | None:
    block, indices = args[0], attrs["indices"]
    if len(args) > 1 or not block.sparse:
        return None
    if len(indices) == block.width:
        return block
    if block.op == "indicators":
        return indicators(renumber(block.args[0], indices), width=len(indices))
    return None


# The columns at these rising places, among those of the blocks laid side by side.
take_columns = Primitive(
    "take_columns",
    ("block",),
    lambda args, _: BOOLEAN if all(arg.kind == BOOLEAN for arg in args) else NUMBER,
    {"indices": floats},
    missing=lambda args: any(arg.nullable for arg in args),
    variadic=True,
    width=lambda _, attrs: len(attrs["indices"]),
    sparse=True,
    valid=_within,
    simplify=_of_one_block,
)
