"""How often values occur."""

from __future__ import annotations

from collections import Counter
from functools import cached_property
from typing import Any, Self

import numpy as np

from prepline.algorithms.coded import Coded, as_list, gather
from prepline.algorithms.values import BLANKS, PLAIN_NUMBER, SPELLINGS, sorted_levels
from prepline.program import Expr, ops
from prepline.program.kinds import FLOATS
from prepline.summaries.base import Summary
from prepline.summaries.weights import row_count, tally


def occurrences(column: Coded, weights: np.ndarray | None = None) -> tuple[list[Any], list[int]]:
    """The levels that are in some row, and in how many. A level may be listed twice."""
    counts = tally(column, weights)
    used = np.flatnonzero(counts)
    return as_list(gather(column.levels, used)), counts[used].tolist()


class Counts(Summary):
    """How many rows hold each category.

    Attributes:
        counts: By category, without the missing rows.
        missing: How many rows are missing.
    """

    def scan(self, *columns: Any, weights: np.ndarray | None = None) -> None:
        levels, counts = occurrences(columns[0], weights)
        self.counts: dict[str, int] = dict(zip(levels, counts, strict=True))
        if len(self.counts) < len(levels):
            self.counts = dict.fromkeys(self.counts, 0)
            for level, count in zip(levels, counts, strict=True):
                self.counts[level] += count
        self.missing: int = self.counts.pop(None, 0)  # type: ignore[call-overload]

    def merge(self, other: Self) -> None:
        merged = Counter(self.counts)
        merged.update(other.counts)
        self.counts, self.missing = merged, self.missing + other.missing

    @property
    def small(self) -> bool:
        return len(self.counts) <= 1000

    @property
    def count(self) -> int:
        """How many rows are not missing."""
        return sum(self.counts.values())

    @cached_property
    def levels(self) -> list[str]:
        """The categories in their natural order."""
        return sorted_levels(list(self.counts))

    @property
    def by_frequency(self) -> list[str]:
        """The categories, commonest first. Ties keep their natural order."""
        return sorted(self.levels, key=self.counts.__getitem__, reverse=True)


class Total(Summary):
    """The sum of a number over the rows where it is not missing; for a condition, how often it holds.

    Attributes:
        rows: How many rows there are.
    """

    def scan(self, *columns: Any, weights: np.ndarray | None = None) -> None:
        values = columns[0] if weights is None else columns[0] * weights
        total = float(values.sum())
        self.rows, self.total = (
            row_count(weights, len(values)),
            total if total == total else float(np.nansum(values)),
        )

    def merge(self, other: Self) -> None:
        self.rows, self.total = self.rows + other.rows, self.total + other.total


class Gaps(Total):
    """How many rows of a single column are missing, as `total`."""

    def __init__(self, x: Expr) -> None:
        super().__init__(x if x.kind in FLOATS else ops.where(ops.is_missing(x), None, 0.0))

    def scan(self, *columns: Any, weights: np.ndarray | None = None) -> None:
        gaps = np.isnan(columns[0])
        self.rows = row_count(weights, len(gaps))
        self.total = float(np.count_nonzero(gaps) if weights is None else weights[gaps].sum())


def _is_word(level: str | None) -> bool:
    return (
        level is not None
        and (text := level.strip()).lower() not in BLANKS
        and not PLAIN_NUMBER.fullmatch(text)
    )


class Spellings(Summary):
    """What a text column's spellings say about its contract.

    Attributes:
        held: The spellings of missing that occur.
        has_numbers: Whether any text is a plain number. It and `codes` are known only if there are no words.
        has_words: Whether any text is neither a plain number nor a blank.
        codes: Whether some number has a leading zero or is too long for a float, as codes are.
    """

    by_row = True

    def scan(self, *columns: Any) -> None:
        levels = columns[0].levels
        if isinstance(levels, list):
            self.held = set(SPELLINGS).intersection(levels)
        else:
            self.held = set(levels.filter(levels.is_in(SPELLINGS)))
        self.has_words = self.has_numbers = self.has_blanks = self.codes = False
        if not isinstance(levels, list) and any(map(_is_word, levels.head(16))):
            levels = levels.head(16).to_list()
        if not isinstance(levels, list):
            # A plain number without a leading zero, short enough for a float, needs no closer look.
            usual = levels.str.contains(r"^[+-]?(0|[1-9][0-9]{0,14})(\.[0-9]+)?$").fill_null(False)
            padded = levels.str.contains(r"^0[0-9]+$").fill_null(False)
            self.has_numbers, self.codes = (usual | padded).any(), padded.any()
            levels = levels.filter(~(usual | padded))
        for level in levels:
            text = level and level.strip()
            if text is None:
                continue
            if text.lower() in BLANKS:
                self.has_blanks = True
            elif PLAIN_NUMBER.fullmatch(text):
                digits = text.lstrip("+-")
                self.has_numbers = True
                self.codes |= (digits[0] == "0" and digits[1:2].isdigit()) or (
                    digits.isdigit() and len(digits) > 15
                )
            else:
                self.has_words = True
                break

    def merge(self, other: Self) -> None:
        self.held = self.held | other.held
        self.has_words |= other.has_words
        self.has_numbers |= other.has_numbers
        self.has_blanks |= other.has_blanks
        self.codes |= other.codes
