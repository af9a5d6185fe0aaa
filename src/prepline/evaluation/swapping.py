"""Balance the parts of a split by swapping rows, or whole groups, between them.

The cost is the sum over parts of |the part's summed traits|² / its rows. Each exchange draws a small pool
from two parts and makes the best swaps within it, so no table of all pairs is ever built.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from prepline.evaluation.traits import Traits
from prepline.tables.measurements import Floats, Integers

_POOL = 256
_SWAPS_PER_POOL = 48
_MOST_SWEEPS = 300
_PATIENCE = 8
_WORTHWHILE = 0.005
_FIRM_SIZE = 1e4


def balance_rows(traits: Traits, parts: Integers, sizes: Integers, rng: np.random.Generator) -> Integers:
    """Each row's part, after swaps that leave the sizes as they are."""
    totals = traits.sums(parts, len(sizes)).astype(np.float64)
    return _descend(traits.rows, totals, parts, sizes, rng, moves=False)


def balance_groups(
    traits: Traits, groups: Integers, parts: Integers, sizes: Integers, rng: np.random.Generator
) -> Integers:
    """Each group's part, after swaps and moves that also bring the parts' rows near to `sizes`."""
    heights = np.bincount(groups)
    sums = traits.sums(groups, len(heights))

    def settle(parts: Integers, weight: float) -> Integers:
        excess = np.bincount(parts, heights, len(sizes)) - sizes
        totals = np.column_stack([traits.sums(parts[groups], len(sizes)), weight * excess])
        return _descend(
            lambda chosen: np.column_stack([sums[chosen], weight * heights[chosen]]),
            totals, parts, sizes, rng, moves=True,
        )  # fmt: skip

    # Size is one more trait. At first it gives way, or groups of unlike sizes could never trade places.
    loose = np.sqrt(traits.width + 1)
    return settle(settle(parts, loose), loose * _FIRM_SIZE)


def _descend(
    read: Callable[[Integers], Floats],
    totals: Floats,
    parts: Integers,
    sizes: Integers,
    rng: np.random.Generator,
    *,
    moves: bool,
) -> Integers:
    """Exchange between pairs of parts until the cost stops falling. `totals` is kept up to date."""
    members = np.split(np.argsort(parts, kind="stable"), np.cumsum(np.bincount(parts))[:-1])
    cost, idle = np.inf, 0
    for _ in range(_MOST_SWEEPS):
        before, cost = cost, float((np.square(totals).sum(axis=1) / sizes).sum())
        idle = 0 if cost < before * (1 - _WORTHWHILE) else idle + 1
        if idle == _PATIENCE or cost == 0:
            break
        order = rng.permutation(len(sizes))
        for a, b in zip(order, np.roll(order, 1), strict=True):
            drawn = [rng.choice(len(members[p]), min(_POOL, len(members[p])), replace=False) for p in (a, b)]
            pools = [read(members[p][spots]) for p, spots in zip((a, b), drawn, strict=True)]
            for side, other in enumerate((b, a)):
                if moves and len(members[other]) > 1:
                    # To swap with nothing is to move. One such place a side can never empty a part.
                    pools[side] = np.vstack([pools[side], np.zeros(totals.shape[1])])
            swaps = _best_swaps(pools[0], pools[1], totals[a], totals[b], sizes[a], sizes[b])
            if len(swaps):
                out_a, out_b = (spots[i[i < len(spots)]] for spots, i in zip(drawn, swaps.T, strict=True))
                members[a], members[b] = (
                    np.concatenate([np.delete(members[a], out_a), members[b][out_b]]),
                    np.concatenate([np.delete(members[b], out_b), members[a][out_a]]),
                )
    parts = np.empty_like(parts)
    for part, held in enumerate(members):
        parts[held] = part
    return parts


def _best_swaps(a: Floats, b: Floats, total_a: Floats, total_b: Floats, size_a: int, size_b: int) -> Integers:
    """Pairs of positions in pools `a` and `b` whose swaps lower the cost. Updates both totals in place."""
    # Swapping i for j changes the cost in proportion to |b[j] - a[i]|² + 2 (b[j] - a[i]) · tilt.
    apart = np.square(a).sum(axis=1)[:, None] + np.square(b).sum(axis=1) - 2 * a @ b.T
    swaps = []
    for _ in range(_SWAPS_PER_POOL):
        tilt = (total_a * size_b - total_b * size_a) / (size_a + size_b)
        change = apart + 2 * (b @ tilt)
        change -= 2 * (a @ tilt)[:, None]
        i, j = divmod(int(change.argmin()), len(b))
        step = b[j] - a[i]
        # Judged again directly, since the expanded square loses digits.
        if np.isinf(change[i, j]) or step @ (step + 2 * tilt) > -1e-6:
            break
        total_a += step
        total_b -= step
        apart[i, :] = apart[:, j] = np.inf
        swaps.append((i, j))
    return np.array(swaps, dtype=np.int64)
