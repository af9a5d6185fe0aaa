"""Columns of mixed kinds as the coordinates that distances between rows are measured on."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from prepline.errors import PreplineError, listed, quote
from prepline.program import BOOLEAN, CATEGORY, Expr, ops
from prepline.program.kinds import FLOATS
from prepline.steps.table import Table
from prepline.summaries import Counts, Moments

# A wider block has no say in distances.
MAX_BLOCK = 4096


class Coordinate(NamedTuple):
    """A number with its scale, or a code with how many `levels` it has. `seen` summarizes the column."""

    expr: Expr
    scale: float
    levels: int
    seen: Counts | Moments | None


def measurable(table: Table, names: Sequence[str]) -> list[str]:
    """Those of these columns and blocks that a distance can use, sorted. Dense blocks are opened."""
    usable = [
        name
        for name in names
        if (x := table[name]).op == "indicators"
        or (x.kind in (*FLOATS, CATEGORY) and not x.sparse and x.width <= MAX_BLOCK)
    ]
    if left := sorted(set(names) - set(usable)):
        table.note(f"Distances leave out {listed(left)}.")
    blocks = [name for name in usable if table[name].op == "indicators"]
    return sorted([*blocks, *table.select([name for name in usable if table[name].op != "indicators"])])


def coordinates(table: Table, columns: Mapping[str, Expr], scale: bool) -> list[Coordinate]:
    """One coordinate for each column. A one-hot block counts as the category that it stands for."""
    seen = {n: Counts(x) if x.kind == CATEGORY else Moments(x) for n, x in columns.items() if not x.width}
    table.learn(*seen.values())
    found = []
    for name, x in columns.items():
        own = seen.get(name)
        if isinstance(own, Counts):
            found.append(Coordinate(ops.position(x, keys=own.levels), 1.0, max(len(own.counts), 1), own))
        elif own is None:
            found.append(Coordinate(ops.fill(x.args[0], -1) + 1, 1.0, x.width + 1, None))
        elif own.max - own.min == np.inf:
            raise PreplineError(f"column {quote(name)} has too wide a range. Divide it with Derive first.")
        else:
            found.append(Coordinate(x, own.scale if scale else 1.0, 2 * (x.kind == BOOLEAN), own))
    return found
