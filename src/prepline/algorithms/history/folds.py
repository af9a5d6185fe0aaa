"""Statistics whose states can be merged, and the trees that merge any range of a key's events in log time.

A range is merged from its own events alone. There is no running total for a huge old value to spoil.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from prepline.algorithms.history.ordering import spread
from prepline.algorithms.history.reads import Read
from prepline.algorithms.native import Kernel

# The parts of a state are floats for one range, and arrays for many.
State = Sequence[Any]


class Fold(NamedTuple):
    """The state of one event from its value and time; the state of two; and the statistic, at a row's time."""

    single: Callable[[Any, Any], State]
    merge: Callable[[State, State], State]
    finish: Callable[[State, Any], Any]


def _shifted(a: State, b: State, at: int) -> tuple[Any, Any, Any]:
    """How far apart two means are, the merged mean, and the weight of that distance in a sum of squares.

    A mean is held as one of its values and an offset, which keeps the digits of values that are large and close.
    """
    apart, share = (b[at] - a[at]) + (b[at + 1] - a[at + 1]), b[0] / (a[0] + b[0])
    return apart, a[at + 1] + apart * share, a[0] * share


def _spreads(a: State, b: State) -> State:
    apart, offset, weight = _shifted(a, b, 1)
    return a[0] + b[0], a[1], offset, a[3] + b[3] + apart * apart * weight


def _trends(a: State, b: State) -> State:
    rise, offset, weight = _shifted(a, b, 4)
    return *_spreads(a, b), a[4], offset, a[6] + b[6] + rise * _shifted(a, b, 1)[0] * weight


def _decayed(half_life: float, a: State, b: State) -> State:
    latest = np.maximum(a[0], b[0])
    first, second = 2.0 ** ((a[0] - latest) / half_life), 2.0 ** ((b[0] - latest) / half_life)
    return latest, a[1] * first + b[1] * second, a[2] * first + b[2] * second


def _overflowed(value: Any) -> Any:
    """Opposite infinities add up to NaN, which must reject the row and not pass for missing."""
    return np.where(value != value, np.inf, value)


def _ratio(above: Any, below: Any) -> Any:
    return np.where(below > 0, _overflowed(above / np.where(below > 0, below, 1.0)), np.nan)


def fold_of(read: Read) -> Fold:
    """The fold that computes a statistic."""
    match read.statistic:
        case "sum" | "min" | "max":
            join: Any = {"sum": np.add, "min": np.minimum, "max": np.maximum}[read.statistic]
            return Fold(lambda x, _: (x,), lambda a, b: (join(a[0], b[0]),), lambda s, _: _overflowed(s[0]))
        case "std":
            return Fold(lambda x, _: (1.0, x, 0.0, 0.0), _spreads, lambda s, _: _ratio(s[3], s[0] - 1) ** 0.5)
        case "trend":
            return Fold(
                lambda x, t: (1.0, t, 0.0, 0.0, x, 0.0, 0.0), _trends, lambda s, _: _ratio(s[6], s[3])
            )

    def finish(state: State, now: Any) -> Any:
        if read.statistic == "decayed_mean":
            return _ratio(state[1], state[2])
        return _overflowed(state[1] * 2.0 ** ((state[0] - now) / read.half_life))

    return Fold(lambda x, t: (t, x, 1.0), partial(_decayed, read.half_life), finish)


_SUM = Kernel("""
def total(count, values, blocks, origins, starts, stops, out):
    for i in range(count):
        origin = origins[i]
        result = values[starts[i]]
        low = starts[i] + 1 - origin
        high = stops[i] - origin
        size = 1
        while low < high:
            if low & size:
                result += values[origin + low] if size == 1 else blocks[origin + low + (size >> 1)]
                low += size
            if high & size:
                high -= size
                result += values[origin + high] if size == 1 else blocks[origin + high + (size >> 1)]
            size += size
        out[i] = result
""")


def cover(origin: int, start: int, stop: int) -> tuple[list[int], list[int]]:
    """The single events, and the middles of the blocks of a `Tree`, that make up a range."""
    low, high = start - origin, stop - origin
    events, middles = [start] * (low & 1) + [stop - 1] * (high & 1), []
    low, high, size = low + (low & 1), high - (high & 1), 2
    while low < high:
        if low & size:
            middles.append(origin + low + (size >> 1))
            low += size
        if high & size:
            high -= size
            middles.append(origin + high + (size >> 1))
        size += size
    return events, middles


class Tree:
    """The state of each block of 2, 4, 8… events of a key, held at the position of the block's middle.

    Blocks are counted from the key's first event, its *origin*, so other keys and later events do not move them.

    Args:
        bounds: Where each key's events start, and then where the last key's stop.
    """

    def __init__(self, read: Read, values: np.ndarray, times: np.ndarray, bounds: np.ndarray) -> None:
        self.fold, self._is_sum = fold_of(read), read.statistic == "sum"
        self._values, self._times = values, times
        self.blocks = [np.empty(len(values)) for _ in self.fold.single(0.0, 0.0)]
        origins, counts, size = bounds[:-1], np.diff(bounds), 1
        while (counts := counts >> 1).any():
            origins, counts = origins[counts > 0], counts[counts > 0]
            firsts = spread(0 * counts, counts) * (2 * size) + np.repeat(origins, counts)
            middles = firsts + size
            merged = self.fold.merge(self._state(firsts, size), self._state(middles, size))
            for part, own in zip(self.blocks, merged, strict=True):
                part[middles] = own
            size *= 2

    def _state(self, first: Any, size: int) -> State:
        if size > 1:
            return [part[first + size // 2] for part in self.blocks]
        return self.fold.single(self._values[first], None if self._is_sum else self._times[first])

    def of_range(self, origin: int, start: int, stop: int) -> State:
        """The state of one range, which is not empty."""
        events, middles = cover(origin, start, stop)
        states = [self._state(at, 1) for at in events] + [
            [part[at] for part in self.blocks] for at in middles
        ]
        return reduce(self.fold.merge, states)

    def of_ranges(self, origins: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> State:
        """The states of many ranges, none of which is empty."""
        state = [np.zeros(len(starts)) + part for part in self._state(starts, 1)]

        def merge(rows: np.ndarray, firsts: np.ndarray, size: int) -> None:
            merged = self.fold.merge(
                [part[rows] for part in state], self._state(origins[rows] + firsts, size)
            )
            for part, own in zip(state, merged, strict=True):
                part[rows] = own

        def plain() -> None:
            rows, low, high, size = np.arange(len(starts)), starts + 1 - origins, stops - origins, 1
            while len(left := np.flatnonzero(low < high)):
                rows, low, high = rows[left], low[left], high[left]
                odd = np.flatnonzero(low & size)
                merge(rows[odd], low[odd], size)
                low += low & size
                odd = np.flatnonzero(high & size)
                high -= high & size
                merge(rows[odd], high[odd], size)
                size *= 2

        if self._is_sum:
            _SUM.run(len(starts), [self._values, self.blocks[0], origins, starts, stops, state[0]], plain)
        else:
            plain()
        return state
