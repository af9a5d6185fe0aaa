"""The time scales of an event table: which windows and seasons are worth trying on it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from prepline.algorithms.notation.durations import from_units, in_units
from prepline.algorithms.values import DAY

# Lengths that people use. Those from a week up are whole weeks, so that each weekday counts alike.
_LENGTHS = (
    "1m",
    "5m",
    "15m",
    "1h",
    "3h",
    "12h",
    "1d",
    "3d",
    "7d",
    "14d",
    "28d",
    "91d",
    "182d",
    "364d",
    "728d",
    "1820d",
)
_CALENDAR = ("1d", "7d", "364d")
_WINDOWS, _MOST_STEPS = 7, 4000


class Rhythm(NamedTuple):
    """Lengths of time. The windows and seasons are rising, and as steps take them.

    Attributes:
        seasons: How far back a key's values repeat.
        usual: The usual time between a key's events.
    """

    windows: list[str | float]
    seasons: list[str | float]
    usual: float = 0.0

    def length(self, duration: str | float) -> float:
        """A window or a season in the units of the times."""
        return in_units(duration, isinstance(duration, str)) or 0.0

    def longer(self, season: str | float, by: float) -> str | float:
        """A season and some more time, as steps take it."""
        return from_units(self.length(season) + by, isinstance(season, str))


def rhythm_of(keys: np.ndarray, times: np.ndarray, values: np.ndarray | None, dates: bool) -> Rhythm:
    """Windows from the usual time between a key's events up to half of the table's span.

    Args:
        keys: A code for each event's key.
        values: A number for each event, in which to look for a season.
    """
    order = np.lexsort([times, keys])
    gaps = np.diff(times[order])[np.diff(keys[order]) == 0]
    span = float(np.ptp(times))
    if not span:
        return Rhythm([], [])
    short, usual = (
        np.quantile(gaps[gaps > 0], [0.25, 0.5], method="lower") if (gaps > 0).any() else (span / 32,) * 2
    )
    if dates:
        ladder: dict[str | float, float] = {name: in_units(name, True) or 0.0 for name in _LENGTHS}
    else:
        ladder = {(length := float(f"{short * 2**power:.2g}")): length for power in range(40)}
    # A window that holds a few of a busy key's events says more than one that holds a single event.
    fitting = [name for name, length in ladder.items() if short / 2 <= length <= max(span / 1.5, short)]
    fitting = fitting[-2 * _WINDOWS - 1 :]
    places = np.unique(np.linspace(0, len(fitting) - 1, min(_WINDOWS, len(fitting))).round().astype(int))
    lengths = [in_units(name, True) or 0.0 for name in _CALENDAR * dates]
    lengths += [] if values is None else _repeat(times, values, max(usual, DAY * dates))
    seasons = sorted({length for length in lengths if 2 * usual <= length <= span / 1.25})
    return Rhythm([fitting[at] for at in places], [from_units(x, dates) for x in seasons], float(usual))


def _repeat(times: np.ndarray, values: np.ndarray, step: float) -> list[float]:
    """The lag at which the changes in the mean of all keys correlate best, if they clearly do."""
    known = values == values
    slots = np.round((times[known] - times.min()) / step).astype(np.int64)
    if not len(slots) or not 12 <= slots.max() <= _MOST_STEPS:
        return []
    counts = np.bincount(slots)
    filled = np.flatnonzero(counts)
    changes = np.diff(
        np.interp(np.arange(len(counts)), filled, np.bincount(slots, values[known])[filled] / counts[filled])
    )
    changes -= changes.mean()
    products = np.correlate(changes, changes, "full")[len(changes) - 1 :][: 2 * len(changes) // 3]
    best = 2 + int(products[2:].argmax())
    return [best * step] if products[best] > 4 / np.sqrt(len(changes)) * products[0] > 0 else []
