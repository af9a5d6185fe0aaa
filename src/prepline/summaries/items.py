"""What the lists in a column hold."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
import polars as pl

from prepline.algorithms.coded import as_series
from prepline.program import LIST
from prepline.program.primitives.lists import distinct_pairs, flatten
from prepline.summaries.counts import Counts


class ItemCounts(Counts):
    """How many rows hold each item in their list, however often it is there.

    Attributes:
        rows: How many rows there are.
        longest: The most positions in one list.
    """

    def scan(self, *columns: Any) -> None:
        tally = columns[0].tally()
        lists = as_series(columns[0].levels, LIST)
        lists, tally = (lists, tally) if tally.all() else (lists[np.flatnonzero(tally)], tally[tally > 0])
        rows, items = flatten(lists)
        known = items.unique()
        rows, codes = distinct_pairs(rows, items.cast(pl.Enum(known)).to_physical().to_numpy(), len(known))
        totals = np.bincount(codes, tally[rows], len(known))
        self.counts = dict(zip(known.to_list(), totals.astype(np.intp).tolist(), strict=True))
        self.missing = int(tally[lists.is_null().to_numpy()].sum())
        self.rows, self.longest = (
            len(columns[0]),
            int(lists.list.len().fill_null(0).to_numpy().max(initial=0)),
        )

    def merge(self, other: Self) -> None:
        super().merge(other)
        self.rows, self.longest = self.rows + other.rows, max(self.longest, other.longest)

    @property
    def count(self) -> int:
        """How many rows are not missing."""
        return self.rows - self.missing
