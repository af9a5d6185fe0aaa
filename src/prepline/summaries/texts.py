"""A first look at a column of text."""

from __future__ import annotations

from collections import Counter
from typing import Any, Self

import numpy as np
import polars as pl

from prepline.algorithms.coded import as_series
from prepline.summaries.base import Summary
from prepline.summaries.weights import tally

_SIZE = 500


class SomeTexts(Summary):
    """A few of the distinct texts, for a guess that is then tested on all rows.

    They are those with the smallest hashes, however the table was ordered or cut up.

    Attributes:
        counts: How many rows hold each of them.
        complete: Whether there are no others.
        rows: How many rows are not missing.
    """

    rows: int

    def scan(self, *columns: Any, weights: np.ndarray | None = None) -> None:
        self.complete = True
        self._keep(as_series(columns[0].levels, "category"), tally(columns[0], weights))

    def merge(self, other: Self) -> None:
        both, rows = self.counts + other.counts, self.rows + other.rows
        self.complete &= other.complete
        self._keep(pl.Series(list(both), dtype=pl.String), np.array(list(both.values())))
        self.rows = rows

    def _keep(self, texts: pl.Series, copies: np.ndarray) -> None:
        used = np.flatnonzero((copies > 0) & texts.is_not_null().to_numpy())
        self.rows = copies[used].sum().item()
        if len(used) > _SIZE:
            hashes = texts.hash().to_numpy()[used]
            if len(least := _least(hashes, _SIZE + 1)) > _SIZE:
                self.complete, used = False, used[hashes < least[_SIZE]]
        self.counts: Counter[str] = Counter()
        for text, count in sorted(zip(texts.gather(used), copies[used].tolist(), strict=True)):
            self.counts[text] += count


def _least(values: np.ndarray, wanted: int) -> np.ndarray:
    """The smallest distinct values, rising: at least as many as are wanted, or all."""
    size = wanted
    while size < len(values):
        if len(least := np.unique(np.partition(values, size)[:size])) >= wanted:
            return least
        size *= 8
    return np.unique(values)
