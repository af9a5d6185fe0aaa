"""Where to cut a number into bins. A value equal to an edge belongs to the bin above it."""

from __future__ import annotations

import numpy as np

from prepline.summaries import Distribution
from prepline.summaries.quantiles import between

# The exact middle of a gap is a likely new value, and runtimes may differ in its last bit.
_NEAR_MIDDLE = 0.4993819660112501


def gap_edges(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """For each pair of neighbouring training values, an edge that parts them."""
    return np.maximum(between(low, high, _NEAR_MIDDLE), np.nextafter(low, np.inf))


def frequency_edges(seen: Distribution, bins: int) -> np.ndarray:
    """Rising edges of at most `bins` bins, as equally full as they can be with ties kept together."""
    if len(seen.values) <= bins:
        return gap_edges(seen.values[:-1], seen.values[1:])
    # A value that overfills a bin counts as just one bin's worth, so that the others share the bins left.
    counts = seen.counts
    if counts.max() * bins > seen.count:
        heaviest = np.sort(counts)[: -bins : -1]
        rest = seen.count - np.concatenate([[0], np.cumsum(heaviest)])
        counts = np.minimum(counts, (rest / np.arange(bins, 0, -1)).min())
    ends = np.cumsum(counts)
    wanted = np.arange(1, bins) * (ends[-1] / bins)
    last = np.unique(((ends[:-2] + ends[1:-1]) / 2).searchsorted(wanted, side="right"))
    return gap_edges(seen.values[last], seen.values[last + 1])


def width_edges(low: float, high: float, bins: int) -> np.ndarray:
    """Rising edges of at most `bins` equally wide bins over a range."""
    # Even edges are often round numbers that the data holds, so each is moved down by a hair.
    edges = np.unique(between(low, high, (np.arange(1, bins) - 1e-9) / bins))
    return edges[edges > low]
