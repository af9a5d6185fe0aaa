"""Sort by key and time, and find times among the sorted."""

from __future__ import annotations

import numpy as np

from prepline.algorithms.native import Kernel

_SEARCH = Kernel("""
def search(count, times, starts, stops, wanted, out):
    for i in range(count):
        low = starts[i]
        high = stops[i]
        while low < high:
            middle = low + high >> 1
            before = times[middle] < wanted[i]
            low = middle + 1 if before else low
            high = high if before else middle
        out[i] = low
""")


def by_key_and_time(keys: np.ndarray, times: np.ndarray) -> np.ndarray:
    """The stable order of some events. Keys are whole numbers from 0, and times are finite.

    The key, the time's leading bits and the position share one integer, since NumPy sorts plain integers many
    times as fast as it finds an order. Only the events that those bits cannot tell apart are sorted again.
    """
    if len(keys) < 2:
        return np.arange(len(keys))
    low_bits = (len(keys) - 1).bit_length()
    time_bits = min(63 - low_bits - int(keys.max()).bit_length(), 50)
    if time_bits < 1:
        return np.lexsort((times, keys))
    packed = np.left_shift(keys, time_bits + low_bits, dtype=np.int64, casting="unsafe")
    packed |= np.arange(len(keys))
    in_order = bool((times[1:] >= times[:-1]).all())
    if not in_order:
        shares = times / 2
        shares -= shares.min()
        shares /= shares.max() or 1.0
        shares *= 2**time_bits - 1
        packed |= np.left_shift(shares, low_bits, dtype=np.int64, casting="unsafe", out=shares.view(np.int64))
    packed.sort()
    order = packed & (1 << low_bits) - 1
    if not in_order:
        packed >>= low_bits
        close = in_runs(packed[1:] == packed[:-1])
        order[close] = order[close][np.lexsort((times[order[close]], packed[close]))]
    return order


def in_runs(equals_next: np.ndarray) -> np.ndarray:
    """The positions of the items that equal a neighbour."""
    return np.flatnonzero(np.append(equals_next, False) | np.append(False, equals_next))


def first_from(times: np.ndarray, starts: np.ndarray, stops: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """In each sorted range of `times`, the position of the first that is not before the wanted time."""
    out = np.empty(len(starts), np.int64)

    def plain() -> None:
        out[:] = starts
        rows = np.flatnonzero(starts < stops)
        low, size, own = starts[rows], (stops - starts)[rows], wanted[rows]
        while len(rows):
            # Each round leaves the answer among low to low + size. Finished rows are set aside now and then.
            for _ in range(4):
                half = size >> 1
                low += half * (times.take(low + half) < own)
                size -= half
            out[rows] = low + (times.take(low) < own)
            rows, low, size, own = (x[size > 1] for x in (rows, low, size, own))

    _SEARCH.run(len(starts), [times, starts, stops, wanted, out], plain)
    return out


def spread(starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """Every position in some ranges."""
    sizes = stops - starts
    return np.repeat(stops - np.cumsum(sizes), sizes) + np.arange(sizes.sum())
