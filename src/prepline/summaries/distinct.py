"""How many distinct keys there are, and how often they repeat, in bounded memory."""

from __future__ import annotations

from typing import Any, Self

import numpy as np

from prepline.summaries.base import Summary
from prepline.summaries.digests import sums_by_key

_KEPT = 1 << 14


class DistinctDraws(Summary):
    """The smallest distinct values of a uniform draw that rows with one key share: a k-minimum-values sketch.

    They are a uniform sample of the keys, and the same however the table was ordered or cut up.

    Attributes:
        draws: Rising. There is one for each key if the sketch is `complete`.
        counts: How many rows hold each.
        missing: How many rows have no key.
    """

    by_row = True

    def scan(self, *columns: Any) -> None:
        draws = columns[0][columns[0] == columns[0]]
        self.missing, self.complete = len(columns[0]) - len(draws), True
        # Where few keys repeat, the smallest draws lie in a sliver of the rows, and only that is sorted.
        found = np.unique(draws[draws < 2 * _KEPT / max(len(draws), 1)], return_counts=True)
        self._keep(*(found if len(found[0]) > _KEPT else np.unique(draws, return_counts=True)))

    def merge(self, other: Self) -> None:
        self.missing, self.complete = self.missing + other.missing, self.complete and other.complete
        self._keep(*sums_by_key(np.append(self.draws, other.draws), np.append(self.counts, other.counts)))

    def _keep(self, draws: np.ndarray, counts: np.ndarray) -> None:
        self.complete &= len(draws) <= _KEPT
        self.draws: np.ndarray = draws[:_KEPT].copy()
        self.counts: np.ndarray = counts[:_KEPT].copy()

    @property
    def distinct(self) -> float:
        """How many keys there are. Unless the sketch is `complete`, this is right to about 1%."""
        return len(self.draws) if self.complete else (_KEPT - 1) / float(self.draws[-1])

    @property
    def repeats(self) -> float:
        """The share of rows whose key an earlier row has too."""
        return 1 - len(self.draws) / float(self.counts.sum()) if len(self.draws) else 0.0
