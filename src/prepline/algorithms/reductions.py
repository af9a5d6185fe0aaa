"""What one pass over a long column of floats can measure. NaN is missing, and nothing is infinite."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from prepline.algorithms.native import Kernel, over_rows

# Row i is added to running total i % _TOTALS, in order. So compiled and plain code round alike.
_TOTALS = 256
_SUMS = over_rows(
    "values, centre, counts, lows, highs, sums, squares",
    f"j = i & {_TOTALS - 1}",
    "x = values[i]",
    "d = x - centre if x == x else 0.0",
    "counts[j] = counts[j] + (x == x)",
    "lows[j] = x if x < lows[j] else lows[j]",
    "highs[j] = x if x > highs[j] else highs[j]",
    "sums[j] = sums[j] + d",
    "squares[j] = squares[j] + d * d",
)
_BETWEEN = Kernel("""
def between(count, values, low, high, inside, tally):
    found = 0
    below = 0
    for i in range(count):
        x = values[i]
        inside[found] = x
        found += low <= x <= high
        below += x < low
    tally[0] = below
    return found
""")


class Sums(NamedTuple):
    """How many values there are, the least and the greatest, and the sums of their distances from a centre."""

    present: int
    low: float
    high: float
    total: float
    squares: float


def sums_about(values: np.ndarray, centre: float) -> Sums:
    """The sums of a contiguous column."""
    totals = np.zeros((5, _TOTALS))
    counts, lows, highs, sums, squares = totals
    lows[:], highs[:] = np.inf, -np.inf

    def plain() -> None:
        present = values == values
        counts[0], lows[0], highs[0] = (
            np.count_nonzero(present),
            np.fmin.reduce(values),
            np.fmax.reduce(values),
        )
        distances = np.zeros((-(-len(values) // _TOTALS), _TOTALS))
        bits = np.subtract(values, centre, out=distances.ravel()[: len(values)]).view(np.int64)
        bits &= -present.view(np.int8)  # Zero for each NaN, twice as fast as any arithmetic gives it.
        distances.sum(axis=0, out=sums)
        np.square(distances, out=distances).sum(axis=0, out=squares)

    _SUMS.run(len(values), [values, centre, *totals], plain)
    return Sums(
        int(counts.sum()), *map(float, [lows.min() + 0.0, highs.max() + 0.0, sums.sum(), squares.sum()])
    )


def between(values: np.ndarray, low: float, high: float) -> tuple[np.ndarray, int]:
    """The values of a contiguous column from `low` to `high`, and how many are below those."""
    inside, tally = np.empty(len(values)), np.zeros(1, np.int64)

    def plain() -> int:
        below = values < low
        tally[0] = np.count_nonzero(below)
        rows = ((values <= high) > below).nonzero()[0]
        return len(values.take(rows, out=inside[: len(rows)], mode="clip"))

    found = _BETWEEN.run(len(values), [values, low, high, inside, tally], plain)
    return inside[:found], int(tally[0])
