"""The terms of a bag of words: runs of words, or of the characters within words."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from prepline.deferred import pl

MAX_GRAM = 8


class Grams(NamedTuple):
    """Runs of `low` to `high` "words" or "characters"."""

    unit: str
    low: int
    high: int

    def of(self, words: Sequence[str]) -> Iterator[str]:
        """The terms of one text, with repeats."""
        if self.unit == "characters":
            for word in words:
                yield from self._within(f" {word} ")
            return
        for size in range(self.low, self.high + 1):
            yield from map(" ".join, zip(*(words[at:] for at in range(size)), strict=False))

    def _within(self, word: str) -> Iterator[str]:
        # A word that is shorter than every size is still a term, once.
        for size in range(min(self.low, len(word)), min(self.high, len(word)) + 1):
            yield from (word[at : at + size] for at in range(len(word) - size + 1))

    def tally(self, texts: pl.Series) -> tuple[Any, pl.Series]:
        """A CSR matrix of texts by distinct terms, whose repeated entries add up; and those terms."""
        from scipy import sparse

        lengths = texts.list.len().fill_null(0).to_numpy().astype(np.int64)
        words = texts.explode(empty_as_null=False, keep_nulls=False)
        if self.unit == "characters":
            by_word, distinct = _matrix(words, lengths)
            pieces = [list(self._within(f" {word} ")) for word in distinct.to_list()]
            flat = pl.Series([term for piece in pieces for term in piece], dtype=pl.String)
            by_term, terms = _matrix(flat, np.array([len(piece) for piece in pieces], np.int64))
            return by_word @ by_term, terms
        parts = [_runs(words, lengths, size) for size in range(self.low, self.high + 1)]
        if len(parts) == 1:
            return parts[0]
        return sparse.hstack([part[0] for part in parts], "csr"), pl.concat([part[1] for part in parts])


def _runs(words: pl.Series, lengths: np.ndarray, size: int) -> tuple[Any, pl.Series]:
    if size > 1:
        left = np.repeat(np.cumsum(lengths), lengths) - np.arange(len(words))
        joined = pl.concat_str([pl.lit(words.shift(-at)) for at in range(size)], separator=" ")
        words = pl.select(joined).to_series().filter(pl.Series(left >= size))
    return _matrix(words, np.maximum(lengths - size + 1, 0))


def _matrix(terms: pl.Series, lengths: np.ndarray) -> tuple[Any, pl.Series]:
    from scipy import sparse

    categories = pl.Categories.random()
    coded = terms.cast(pl.Categorical(categories))
    distinct = categories.to_series()
    codes = coded.to_physical().cast(pl.Int32).to_numpy(writable=True)
    entries = np.ones(len(codes)), codes, np.concatenate([[0], np.cumsum(lengths)])
    return sparse.csr_matrix(entries, shape=(len(lengths), len(distinct))), distinct
