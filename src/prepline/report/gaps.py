"""Which columns have gaps, and which are missing together."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from prepline.report.profiles import Profile
from prepline.report.survey import Survey

_COLUMNS = 20
_PATTERNS = 10


class Patterns(NamedTuple):
    """The commonest patterns of gaps among the columns that have the most.

    Attributes:
        rows: For each pattern, whether each column is missing or may be, and how many rows have it.
        total: How many patterns there are.
    """

    columns: list[str]
    rows: list[tuple[list[bool], int]]
    total: int


def gappy(survey: Survey) -> list[Profile]:
    """The columns with cells that are missing or may be, most first."""
    return sorted(
        (p for p in survey.profiles if p.missing + p.doubtful), key=lambda p: -p.missing - p.doubtful
    )


def patterns(survey: Survey) -> Patterns:
    """Count the patterns over every row."""
    names = [profile.name for profile in gappy(survey)[:_COLUMNS]]
    codes = np.zeros(survey.rows, np.int64)
    for bit, name in enumerate(names):
        codes |= (survey.readings[name].gaps | survey.readings[name].doubtful).astype(np.int64) << bit
    found, counts = np.unique(codes, return_counts=True)
    rows = [
        ([bool(found[at] >> bit & 1) for bit in range(len(names))], int(counts[at]))
        for at in np.argsort(-counts, kind="stable")[:_PATTERNS]
    ]
    return Patterns(names, rows, len(found))
