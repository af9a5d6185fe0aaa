"""What a pass over columns of floats can measure. NaN is missing, and nothing is infinite."""

from __future__ import annotations

import numpy as np

from prepline.algorithms.native import Kernel
from prepline.algorithms.transposition import strided

# Compiled and plain code must round alike, so both add in one order: value i to running total i % _TOTALS, then those
# totals one after another, and then the values that were left over.
_TOTALS = 32
_ZEROS = np.zeros(_TOTALS)
_SUMS = Kernel(f"""
def sums(count, lanes, values, step, centred, zeros, out):
    for lane in range(lanes):
        start = lane * step
        rest = start + (count & -{_TOTALS})
        counts = zeros[0:0 + {_TOTALS}]
        totals = counts
        lows = counts + inf
        highs = counts - inf
        for i in range(start, rest, {_TOTALS}):
            xs = values[i:i + {_TOTALS}]
            counts += xs == xs
            totals += xs if xs == xs else 0.0
            lows = xs if xs < lows else lows
            highs = xs if xs > highs else highs
        present = sum(counts)
        total = sum(totals)
        low = min(lows)
        high = max(highs)
        for i in range(rest, start + count):
            x = values[i]
            present += x == x
            total += x if x == x else 0.0
            low = x if x < low else low
            high = x if x > high else high
        out[lane] = present
        out[lanes + lane] = low if present else nan
        out[2 * lanes + lane] = high if present else nan
        if centred:
            centre = total / (present if present else 1.0)
            totals = zeros[0:0 + {_TOTALS}]
            squares = totals
            for i in range(start, rest, {_TOTALS}):
                xs = values[i:i + {_TOTALS}]
                xs = xs - centre if xs == xs else 0.0
                totals += xs
                squares += xs * xs
            total = sum(totals)
            square = sum(squares)
            for i in range(rest, start + count):
                x = values[i]
                x = x - centre if x == x else 0.0
                total += x
                square += x * x
            out[3 * lanes + lane] = centre
            out[4 * lanes + lane] = total
            out[5 * lanes + lane] = square
""")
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


def sums(lanes: np.ndarray, centred: bool) -> np.ndarray:
    """Six figures for each contiguous row of a matrix: how many values it has, the least and the greatest.

    With `centred`, the others are a rough mean, and the sums of the distances from it and of their squares.
    """
    out = np.zeros((6, len(lanes)))

    @np.errstate(all="ignore")
    def plain() -> None:
        present = lanes == lanes
        out[0] = list(map(np.count_nonzero, present)) if lanes.shape[1] > 512 else present.sum(axis=1)
        out[1:3] = np.fmin.reduce(lanes, axis=1), np.fmax.reduce(lanes, axis=1)
        if centred:
            mask = -present.view(np.int8)  # It zeroes each NaN, twice as fast as any arithmetic does.
            bits = np.bitwise_and(lanes.view(np.int64), mask, order="C")
            out[3] = _total(distances := bits.view(np.float64)) / np.maximum(out[0], 1)
            distances -= out[3, :, None]
            bits &= mask
            out[4:] = _total(distances), _total(np.square(distances, out=distances))

    _SUMS.run(lanes.shape[1], [len(lanes), *strided(lanes), int(centred), _ZEROS, out], plain, lanes.size)
    return out + 0.0


def _total(lanes: np.ndarray) -> np.ndarray:
    whole = lanes.shape[1] // _TOTALS
    totals = lanes[:, : whole * _TOTALS].reshape(len(lanes), whole, _TOTALS).sum(axis=1)
    return np.concatenate([totals, lanes[:, whole * _TOTALS :]], axis=1).cumsum(axis=1)[:, -1]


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
