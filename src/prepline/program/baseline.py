"""What the training rows looked like, column by column, as plain data that new rows are compared with."""

from __future__ import annotations

import math
from itertools import pairwise
from operator import add
from typing import Annotated, Any, Literal

import msgspec

# A category without a count of its own is counted in one of this many hash buckets, which hold no text.
BUCKETS = 16
# The least change in a share of the rows that counts by default, as Cohen's h.
EFFECT = 0.2
MAX_LEVELS, MAX_EDGES = 24, 11
_Count = Annotated[int, msgspec.Meta(ge=0, le=2**53)]
# Of a list or of bytes, only the gaps are counted.
BaselineKind = Literal["number", "boolean", "date", "category", "other"]


class Tally(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Counts of some rows of one column. Tallies of the same column add up.

    Attributes:
        counts: The rows in each slot that `ColumnBaseline` describes. Missing and unreadable rows are in none.
        unseen: The rows whose category no encoder knows. They are in `counts` too.
        negative: The rows below zero.
        nonzero: The rows above or below zero.
        log_sum: The sum of the logarithms of their absolute values, and `log_squares` that of the squares.
            A change of unit moves the mean of these logarithms, and leaves their variance as it was.
        low: The least value, and `high` the greatest; None if there is none.
    """

    counts: tuple[_Count, ...]
    missing: _Count = 0
    unreadable: _Count = 0
    unseen: _Count = 0
    negative: _Count = 0
    nonzero: _Count = 0
    log_sum: Annotated[float, msgspec.Meta(ge=-1e30, le=1e30)] = 0.0
    log_squares: Annotated[float, msgspec.Meta(ge=0, le=1e30)] = 0.0
    low: float | None = None
    high: float | None = None

    @property
    def present(self) -> int:
        """How many rows hold a value."""
        return sum(self.counts)

    @property
    def rows(self) -> int:
        """How many rows were counted."""
        return self.present + self.missing + self.unreadable

    def __add__(self, other: Tally) -> Tally:
        mine, theirs = msgspec.structs.astuple(self), msgspec.structs.astuple(other)
        ends = [end for end in (*mine[-2:], *theirs[-2:]) if end is not None]
        parts: Any = tuple(map(add, self.counts, other.counts)), *map(add, mine[1:-2], theirs[1:-2])
        return msgspec.structs.replace(
            Tally(*parts), low=min(ends, default=None), high=max(ends, default=None)
        )


class ColumnBaseline(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """One input or prediction, in a sample of the training rows.

    A category has a slot for each of `levels`, and then `BUCKETS` slots for all the others. Any other column has
    the slots: below the first edge, equal to it, between it and the second, and so on to above the last.

    Attributes:
        edges: The distinct deciles of the sample, from its least value to its greatest.
        levels: The commonest of the categories that the program holds anyway.
        rare: How many of as many new rows would have an unseen category by chance, by Good and Turing's estimate.
        derived: Whether what was counted is computed, as a parsed number is, and not simply the input.
    """

    name: str
    kind: BaselineKind
    tally: Tally
    edges: Annotated[tuple[float, ...], msgspec.Meta(max_length=MAX_EDGES)] = ()
    levels: Annotated[tuple[str, ...], msgspec.Meta(max_length=MAX_LEVELS)] = ()
    rare: _Count = 0
    derived: bool = False

    def __post_init__(self) -> None:
        tally = self.tally
        slots = len(self.levels) + BUCKETS if self.kind == "category" else 2 * len(self.edges) + 1
        ordered = all(low < high for low, high in pairwise((-math.inf, *self.edges, math.inf)))
        parts = (
            max(tally.unseen + self.rare, tally.nonzero) <= tally.present and tally.negative <= tally.nonzero
        )
        if len(tally.counts) != slots or not (ordered and parts and tally.rows):
            raise ValueError("the counts of a baseline do not fit its column")


Baseline = tuple[ColumnBaseline, ...]
