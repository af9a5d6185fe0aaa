"""Set the training rows beside the new ones, column by column."""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

from prepline.drift.monitor import Monitor
from prepline.program import Program
from prepline.program.baseline import EFFECT, ColumnBaseline, Tally
from prepline.report.profiles import label
from prepline.report.wording import moment
from prepline.runtime.batch.applier import Applier
from prepline.tables.frame import Frame

_LEVELS = 8


class Move(NamedTuple):
    """One column in training and now.

    Attributes:
        change: How it moved, and `detail` the evidence. Both are empty if it did not.
        shares: For each range or level, its share of the training rows and of the new rows.
    """

    name: str
    change: str
    detail: str
    shares: list[tuple[str, float, float]]


def moves(program: Program, applier: Applier, table: Frame) -> list[Move]:
    """Each column that has a baseline, the largest change first."""
    if not program.baseline:
        return []
    monitor = Monitor(applier, program, EFFECT)
    monitor.add(table)
    drift = monitor.result()
    counts = {old.name: (old, new.tally) for old, new in zip(drift.baseline, drift.counts, strict=True)}
    found = [
        Move(name, change or "", detail or "", _shares(*counts[name]))
        for name, change, detail in drift.columns.select("column", "change", "detail").rows()
    ]
    return sorted(found, key=lambda move: -sum(abs(new - old) for _, old, new in move.shares))


def _shares(column: ColumnBaseline, new: Tally) -> list[tuple[str, float, float]]:
    old = column.tally
    if column.kind == "category":
        moved = [abs(a / old.rows - b / new.rows) for a, b in zip(old.counts, new.counts, strict=True)]
        drawn = sorted(sorted(range(len(column.levels)), key=lambda at: -moved[at])[:_LEVELS])
        rows = [(column.levels[at], old.counts[at], new.counts[at]) for at in drawn]
        others = (own.present - own.unseen - sum(own.counts[at] for at in drawn) for own in (old, new))
        rows += [("(other)", *others), ("(unseen)", old.unseen, new.unseen)]  # type: ignore[list-item]
    else:
        rows = [(name, sum(old.counts[at]), sum(new.counts[at])) for name, at in _ranges(column)]
    rows += [("(missing)", old.missing, new.missing), ("(unreadable)", old.unreadable, new.unreadable)]
    return [(name, before / old.rows, now / new.rows) for name, before, now in rows if before or now]


def _ranges(column: ColumnBaseline) -> list[tuple[str, slice]]:
    """A name for each range of a number or a date, and the baseline's slots that lie in it."""
    if column.kind == "other" or not column.edges:
        return [("(present)", slice(None))]
    edges = [moment(edge)[:10] if column.kind == "date" else label(edge) for edge in column.edges]
    inner = [
        (f"{low} to {high}", slice(2 * at + 2, 2 * at + 4)) for at, (low, high) in enumerate(pairwise(edges))
    ]
    inner = [(f"over {name}", slots) for name, slots in inner]
    return [
        (f"below {edges[0]}", slice(1)),
        (edges[0], slice(1, 2)),
        *inner,
        (f"above {edges[-1]}", slice(-1, None)),
    ]
