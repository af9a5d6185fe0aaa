"""The statistics of one row's events, read in place from each segment that holds its key."""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np

from prepline.algorithms.history.folds import cover, fold_of
from prepline.algorithms.history.reads import Read
from prepline.algorithms.history.segment import Dictionary, Segment

# A segment's number, where the key's events start in it, and where those in the window start and stop.
Range = tuple[int, int, int, int]
# Up to this many values, Python's own sum, min and max are quicker than a tree.
_SHORT = 128


def reader(
    segments: Sequence[Segment], reads: Sequence[Read], texts: Mapping[str, Dictionary]
) -> Callable[[float, float], np.ndarray]:
    """The function from a key's code and a time to the value of each read."""
    windows: dict[tuple[str, float], dict[float | None, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for at, read in enumerate(reads):
        own = [segment.among(read.among) for segment in segments]
        windows[read.among, read.gap][read.span].append((at, _statistic(read, own, texts)))
    plan = [
        (gap, [_views(at, segment.among(among)) for at, segment in enumerate(segments)], list(spans.items()))
        for (among, gap), spans in windows.items()
    ]
    empty = [read.if_empty for read in reads]

    def read_row(code: float, time: float) -> np.ndarray:
        out, key = empty.copy(), int(code)
        for gap, views, spans in plan if key >= 0 else ():
            found = []
            for number, keys, count, bounds, times in views:
                at = key if key < count and keys[key] == key else bisect_left(keys, key)
                if at < count and keys[at] == key:
                    origin, end = bounds[at], bounds[at + 1]
                    stop = (
                        bisect_right(times, time - gap, origin, end)
                        if gap
                        else bisect_left(times, time, origin, end)
                    )
                    found.append((number, times, origin, stop))
            for span, statistics in spans:
                ranges = []
                for number, times, origin, stop in found:
                    start = origin if span is None else bisect_left(times, time - span, origin, stop)
                    if start < stop:
                        ranges.append((number, origin, start, stop))
                if ranges:
                    for at, statistic in statistics:
                        out[at] = statistic(ranges, time)
        return np.array(out, np.float64)

    return read_row


def _views(number: int, segment: Segment) -> tuple[Any, ...]:
    """A memory view gives Python's own numbers, several times as fast as an array gives NumPy's."""
    return number, segment.keys.data, len(segment.keys), segment.bounds.data, segment.times.data


def _count(ranges: list[Range], _: float) -> float:
    total = 0
    for _, _, start, stop in ranges:
        total += stop - start
    return total


def _statistic(
    read: Read, segments: Sequence[Segment], texts: Mapping[str, Dictionary]
) -> Callable[[list[Range], float], float]:
    values: list[Any] = [segment.values(read.column).data for segment in segments]
    match read.statistic:
        case "count":
            return _count
        case "first":
            return lambda ranges, _: min([values[at][start] for at, _, start, _ in ranges])
        case "last":
            return lambda ranges, _: max([values[at][stop - 1] for at, _, _, stop in ranges])
        case "distinct":
            return lambda ranges, _: len(set().union(*[values[at][a:b] for at, _, a, b in ranges]))
        case "lag":
            return _lag(read, segments, texts)
    fold = fold_of(read)

    def folded(ranges: list[Range], time: float) -> float:
        with np.errstate(all="ignore"):
            states = [segments[at].tree(read).of_range(*ends) for at, *ends in ranges]
            return float(fold.finish(reduce(fold.merge, states), time))

    if read.statistic not in ("sum", "min", "max"):
        return folded
    join: Any = {"sum": sum, "min": min, "max": max}[read.statistic]

    def joined(ranges: list[Range], _: float) -> float:
        parts: list[float] = []
        for at, origin, start, stop in ranges:
            if stop - start <= _SHORT:
                parts += values[at][start:stop].tolist()
            else:
                events, middles = cover(origin, start, stop)
                parts += map(values[at].__getitem__, events)
                parts += map(segments[at].tree(read).blocks[0].item, middles)
        result = join(parts)
        return result if result == result else math.inf

    return joined


def _lag(
    read: Read, segments: Sequence[Segment], texts: Mapping[str, Dictionary]
) -> Callable[[list[Range], float], float]:
    def rank(event: tuple[Segment, int]) -> list[Any]:
        segment, at = event
        cells = [(column, segment.values(column).item(at)) for column in read.ties]
        ties = [() if x != x else (texts[c].texts[int(x)] if c in texts else x,) for c, x in cells]
        return [segment.times.item(at), *ties]

    def lag(ranges: list[Range], _: float) -> float:
        events = [
            (segments[at], place)
            for at, _, start, stop in ranges
            for place in segments[at].tie_order(read, texts)[max(start, stop - read.back) : stop].tolist()
        ]
        if len(events) < read.back:
            return math.nan
        segment, place = (events if len(ranges) == 1 else sorted(events, key=rank))[-read.back]
        return segment.values(read.column).item(place)

    return lag
