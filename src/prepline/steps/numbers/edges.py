"""Where to cut a number into bins. A value equal to an edge belongs to the bin above it."""

from __future__ import annotations

import heapq

import numpy as np

from prepline.steps.evidence import effective_rows
from prepline.summaries import Distribution
from prepline.summaries.quantiles import between, gaps_in

# The exact middle of a gap is a likely new value, and runtimes may differ in its last bit.
_NEAR_MIDDLE = 0.4993819660112501
# Neighbouring cuts are much alike: the best of them all is about as good by chance as the best of this many.
_INDEPENDENT_CUTS = 50


def gap_edges(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """For each pair of neighbouring training values, an edge that parts them."""
    return np.maximum(between(low, high, _NEAR_MIDDLE), np.nextafter(low, np.inf))


def roundest(edge: float, within: float) -> float:
    """The number with the fewest digits that is this near to an edge."""
    if abs(edge) <= within:
        return 0.0
    return next(near for digits in range(17) if abs((near := float(f"{edge:.{digits}e}")) - edge) <= within)


def written_edges(edges: np.ndarray, values: np.ndarray) -> dict[float, float]:
    """For each edge between rising values, a round number in the middle fifth of its gap, which parts them alike."""
    above = values.searchsorted(edges)
    tenths = values[above] / 10 - values[above - 1] / 10
    return {edge: roundest(edge, tenth) for edge, tenth in zip(edges.tolist(), tenths.tolist(), strict=True)}


def frequency_edges(seen: Distribution, bins: int) -> np.ndarray:
    """Rising edges of at most `bins` bins, as equally full as they can be with ties kept together."""
    gaps = gaps_in(seen.values)
    if len(gaps) < bins:
        return gap_edges(seen.values[gaps - 1], seen.values[gaps])
    # A value that overfills a bin counts as just one bin's worth, so that the others share the bins left.
    counts = (
        seen.counts if len(gaps) + 1 == len(seen.counts) else np.add.reduceat(seen.counts, np.append(0, gaps))
    )
    if counts.max() * bins > seen.count:
        heaviest = np.sort(counts)[:-bins:-1]
        rest = seen.count - np.concatenate([[0], np.cumsum(heaviest)])
        counts = np.minimum(counts, (rest / np.arange(bins, 0, -1)).min())
    ends = np.cumsum(counts)
    wanted = np.arange(1, bins) * (ends[-1] / bins)
    after = ends[:-1].searchsorted(wanted).clip(1, len(gaps) - 1)
    above = gaps[np.unique(after - (wanted < (ends[after - 1] + ends[after]) / 2))]
    return gap_edges(seen.values[above - 1], seen.values[above])


def width_edges(low: float, high: float, bins: int) -> np.ndarray:
    """Rising edges of at most `bins` equally wide bins over a range."""
    # Even edges are often round numbers that the data holds, so each is moved down by a hair.
    edges = np.unique(between(low, high, (np.arange(1, bins) - 1e-9) / bins))
    return edges[edges > low]


def tree_edges(
    x: np.ndarray,
    targets: np.ndarray,
    bins: int,
    significance: float,
    weights: np.ndarray | None = None,
    groups: np.ndarray | None = None,
    least_share: float | None = None,
) -> np.ndarray:
    """Rising edges of a tree that is grown best cut first, on the squared error of each row of `targets`.

    For class indicators that is the Gini impurity. Weights count in choosing a cut. In testing it, a group is one
    piece of evidence, and a weighted row one observation.
    """
    from scipy.special import chdtri

    order = np.argsort(x)[: np.count_nonzero(x == x)]
    x, targets = x[order], targets.take(order, axis=1)
    if len(x) < 2:
        return np.empty(0)
    targets = targets / (np.abs(targets).max() or 1.0)
    weights, groups = (None if own is None else own[order] for own in (weights, groups))
    before = np.arange(len(x) + 1) if weights is None else np.append(0, np.cumsum(weights))
    freedom, least = max(len(targets) - 1, 1), before[-1] * (least_share or min(0.05, 0.5 / bins))
    needed = chdtri(freedom, 1 - (1 - significance) ** (1 / _INDEPENDENT_CUTS)) / freedom
    gaps = gaps_in(x)
    below = before[gaps]
    offers: list[tuple[float, int, int, int]] = []

    def offer(start: int, stop: int) -> None:
        first, last = (
            below.searchsorted(before[start] + least),
            below.searchsorted(before[stop] - least, "right"),
        )
        places = gaps[first:last]
        part = targets[:, start:stop]
        if not len(places) or (part == part[:, :1]).all():
            return
        own, kin = (None if whole is None else whole[start:stop] for whole in (weights, groups))
        centred = part - np.average(part, axis=1, weights=own, keepdims=True)
        weighed = centred if own is None else centred * own
        rows, left = before[stop] - before[start], below[first:last] - before[start]
        sums = weighed.cumsum(axis=1).take(places - start - 1, axis=1)
        gains = (sums**2).sum(axis=0) * rows / (left * (rows - left))
        best = int(gains.argmax())
        evidence = effective_rows(np.arange(start, stop) < places[best], centred, own, kin)
        if gains[best] * evidence > needed * (weighed * centred).sum():
            heapq.heappush(offers, (-gains[best], int(places[best]), start, stop))

    offer(0, len(x))
    cuts: list[int] = []
    while offers and len(cuts) < bins - 1:
        _, cut, start, stop = heapq.heappop(offers)
        cuts.append(cut)
        offer(start, cut)
        offer(cut, stop)
    above = np.array(sorted(cuts), np.intp)
    return gap_edges(x[above - 1], x[above])
