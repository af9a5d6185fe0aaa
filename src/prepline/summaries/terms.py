"""How often the terms of a text column occur."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
import polars as pl

from prepline.algorithms.coded import as_series
from prepline.algorithms.terms import Grams
from prepline.program import LIST, Expr
from prepline.summaries.base import Summary
from prepline.summaries.weights import row_count, tally


class TermCounts(Summary):
    """The terms of a column of words.

    Attributes:
        rows: How many rows there are, with the missing ones.
        terms: For each `term`, the `rows` that hold it and the `times` that it occurs.
        longest: The most words in one row.
    """

    def __init__(self, words: Expr, grams: Grams) -> None:
        super().__init__(words, options=grams)
        self.grams = grams

    def scan(self, *columns: Any, weights: np.ndarray | None = None) -> None:
        copies, texts = tally(columns[0], weights), as_series(columns[0].levels, LIST)
        counts, terms = self.grams.tally(texts)
        # Unlike sorting, a product adds up repeated entries in linear time.
        counts = counts @ _identity(len(terms))
        times = copies @ counts
        counts.data[:] = 1
        self.rows = row_count(weights, len(columns[0]))
        self.longest = int(texts.list.len().fill_null(0).to_numpy().max(initial=0, where=copies > 0))
        self.terms = pl.DataFrame({"term": terms, "rows": copies @ counts, "times": times}).filter(
            pl.col("rows") > 0
        )

    def merge(self, other: Self) -> None:
        self.rows, self.longest = self.rows + other.rows, max(self.longest, other.longest)
        self.terms = pl.concat([self.terms, other.terms], how="vertical_relaxed").group_by("term").sum()

    def commonest(self, limit: int | None, min_count: int = 1, max_share: float = 1.0) -> pl.DataFrame:
        """The terms that occur most, of those in enough rows and not too many. Ties break by text."""
        # The default limits leave out nothing, not even a term whose rows weigh less than 1.
        least, most = min_count if min_count > 1 else 0, max_share * self.rows if max_share < 1 else np.inf
        kept = self.terms.filter(pl.col("rows").is_between(least, most))
        return kept.sort("times", "term", descending=[True, False])[:limit]


def _identity(size: int) -> Any:
    from scipy import sparse

    return sparse.identity(size, format="csr")


class Occupancy(Summary):
    """How many rows use each column of a sparse block.

    Attributes:
        rows: How many rows there are.
        used: How many of them have an entry, by column.
    """

    def scan(self, *columns: Any, weights: np.ndarray | None = None) -> None:
        block = columns[0]
        self.rows = row_count(weights, block.shape[0])
        entries = None if weights is None else np.repeat(weights, np.diff(block.indptr))
        self.used = np.bincount(block.indices, entries, block.shape[1])

    def merge(self, other: Self) -> None:
        self.rows, self.used = self.rows + other.rows, self.used + other.used
