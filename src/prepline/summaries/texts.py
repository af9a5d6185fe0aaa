"""A first look at a column of text."""

from __future__ import annotations

from collections import Counter
from typing import Any, Self

import numpy as np

from prepline.program.coded import as_list, gather
from prepline.summaries.base import Summary

_SIZE = 500


class SomeTexts(Summary):
    """A few of the distinct texts, for a guess that is then tested on all rows.

    Attributes:
        counts: How many rows hold each of them.
        complete: Whether there are no others.
    """

    def scan(self, *columns: Any) -> None:
        tally = columns[0].tally()
        used = np.flatnonzero(tally)
        self.complete = len(used) <= _SIZE
        used = used[:: len(used) // (_SIZE + 1) + 1]
        self.counts: Counter[str] = Counter()
        for text, count in zip(as_list(gather(columns[0].levels, used)), tally[used].tolist(), strict=True):
            if text is not None:
                self.counts[text] += count

    def merge(self, other: Self) -> None:
        both = self.counts + other.counts
        self.complete = self.complete and other.complete and len(both) <= _SIZE
        self.counts = Counter(dict(both.most_common(_SIZE)))
