"""How often each text occurs, without holding the texts."""

from __future__ import annotations

from typing import Any, Self

import numpy as np

from prepline.algorithms.hashing import digests
from prepline.program import Expr
from prepline.summaries.base import Summary
from prepline.summaries.counts import occurrences


def sums_by_key(keys: np.ndarray, amounts: Any) -> tuple[np.ndarray, np.ndarray]:
    """The distinct keys, and the total amount of each."""
    distinct, places = np.unique(keys, return_inverse=True)
    return distinct, np.bincount(places, amounts, len(distinct))


class DigestCounts(Summary):
    """How many rows hold each category, known by its 64-bit digest. Missing rows are passed over.

    Attributes:
        digests: One for each category.
        counts: Its number of rows.
    """

    def __init__(self, x: Expr, function: str) -> None:
        super().__init__(x, options=function)
        self._function = function

    def scan(self, *columns: Any, weights: np.ndarray | None = None) -> None:
        levels, counts = occurrences(columns[0], weights)
        held = np.array(counts)[np.fromiter(map(bool, levels), bool, len(levels))]
        self.digests, self.counts = sums_by_key(digests(list(filter(None, levels)), self._function), held)

    def merge(self, other: Self) -> None:
        both = np.append(self.digests, other.digests), np.append(self.counts, other.counts)
        self.digests, self.counts = sums_by_key(*both)
