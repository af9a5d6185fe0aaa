"""What the lists in a column hold."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
import polars as pl

from prepline.algorithms.coded import as_series
from prepline.program import LIST
from prepline.program.primitives.lists import distinct_pairs, flatten
from prepline.summaries.counts import Counts
from prepline.summaries.weights import as_counts, row_count, tally


class ItemCounts(Counts):
    """How many rows hold each item in their list, however often it is there.

    Attributes:
        rows: How many rows there are.
        longest: The most positions in one list.
    """

    def scan(self, *columns: Any, weights: np.ndarray | None = None) -> None:
        copies = tally(columns[0], weights)
        lists = as_series(columns[0].levels, LIST)
        lists, copies = (
            (lists, copies) if copies.all() else (lists[np.flatnonzero(copies)], copies[copies > 0])
        )
        rows, items = flatten(lists)
        known = items.unique()
        rows, codes = distinct_pairs(rows, items.cast(pl.Enum(known)).to_physical().to_numpy(), len(known))
        totals = np.bincount(codes, copies[rows], len(known))
        self.counts = dict(zip(known.to_list(), as_counts(totals).tolist(), strict=True))
        self.missing = copies[lists.is_null().to_numpy()].sum().item()
        self.rows, self.longest = (
            row_count(weights, len(columns[0])),
            int(lists.list.len().fill_null(0).to_numpy().max(initial=0)),
        )

    def merge(self, other: Self) -> None:
        super().merge(other)
        self.rows, self.longest = self.rows + other.rows, max(self.longest, other.longest)

    @property
    def count(self) -> int:
        """How many rows are not missing."""
        return self.rows - self.missing
