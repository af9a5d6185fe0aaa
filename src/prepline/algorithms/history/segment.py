"""Events that are sorted together, and their statistics for many rows at once."""

from __future__ import annotations

import threading
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from prepline.algorithms.history.folds import Tree
from prepline.algorithms.history.ordering import by_key_and_time, first_from, in_runs, spread
from prepline.algorithms.history.reads import KEY, KNOWN, Read
from prepline.threads import run_all

Columns = Mapping[str, np.ndarray]
# Fewer rows than this are not shared among threads.
_PARALLEL = 1 << 16


class Dictionary:
    """Gives each text a code. It only grows, so the histories before and after an append can share it."""

    _lock = threading.Lock()

    def __init__(self) -> None:
        self.codes: dict[str, int] = {}
        self.texts: list[str] = []

    def add(self, texts: Sequence[str | None]) -> np.ndarray:
        """The code of each text, as a float. It is NaN for a missing one."""
        with self._lock:
            codes, first = self.codes, len(self.texts)
            new = [text for text in dict.fromkeys(texts) if text is not None and text not in codes]
            self.texts += new
            codes.update(zip(new, range(first, first + len(new)), strict=True))
        if len(new) == len(texts):
            return np.arange(first, first + len(new), dtype=np.float64)
        return np.array(list(map(codes.get, texts)), np.float64)  # type: ignore[arg-type]

    def ranks(self, codes: np.ndarray) -> np.ndarray:
        """Numbers that are in the order of these codes' texts, with NaN for missing."""
        used, places = np.unique(codes, return_inverse=True)
        present = used[used == used].astype(np.intp).tolist()
        used[sorted(range(len(present)), key=lambda at: self.texts[present[at]])] = np.arange(len(present))
        return used[places]


class Segment:
    """Events in order of key and time. What is made from them is made once, when it is first needed.

    Attributes:
        keys: The codes of the keys, rising.
        bounds: Where each key's events start, and then where the last key's stop.
        columns: The time at which each event is known, and its values. A text is held as its code.
    """

    def __init__(self, keys: np.ndarray, bounds: np.ndarray, columns: Columns) -> None:
        self.keys, self.bounds, self.columns = keys, bounds, dict(columns)
        self.times = columns[KNOWN]
        self._made: dict[Any, Any] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Segment, (self.keys, self.bounds, self.columns)

    def __len__(self) -> int:
        return len(self.times)

    @staticmethod
    def sorted(columns: Columns) -> tuple[Segment, np.ndarray]:
        """The segment of some events, and the position among them of each of its own."""
        keys = columns[KEY].astype(np.int64)
        order = by_key_and_time(keys, columns[KNOWN])
        if len(keys) and keys.max() < 4 * len(keys):
            distinct = np.flatnonzero(counts := np.bincount(keys))
            counts = counts[distinct]
        else:
            distinct, counts = np.unique(keys, return_counts=True)
        names = [name for name in columns if name != KEY]
        values = run_all(lambda name: columns[name].take(order), names, len(keys) > _PARALLEL)
        return Segment(
            distinct, np.append(0, np.cumsum(counts)), dict(zip(names, values, strict=True))
        ), order

    @staticmethod
    def merged(parts: Sequence[Columns]) -> Segment:
        """The segment of several tables of events, with the columns that all of them have."""
        names = [name for name in parts[0] if all(name in part for part in parts)]
        return Segment.sorted({name: np.concatenate([part[name] for part in parts]) for name in names})[0]

    def ranges(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where the events of each of these keys start and stop."""
        at = self.keys.searchsorted(keys)
        found = self.keys.take(at, mode="clip") == keys if len(self.keys) else False
        return self.bounds[at], self.bounds[at + found]

    def events(self, keys: np.ndarray | None = None) -> Columns:
        """The events of some distinct keys, or all of them, with a column for the key."""
        if keys is None:
            return {KEY: np.repeat(self.keys, np.diff(self.bounds)), **self.columns}
        starts, stops = self.ranges(keys)
        rows = spread(starts, stops)
        return {KEY: np.repeat(keys, stops - starts), **{n: x[rows] for n, x in self.columns.items()}}

    def among(self, column: str) -> Segment:
        """The events in which a column is 1; without a column, all of them."""
        if column and column not in self._made:
            chosen = self.columns[column] == 1
            self._made[column] = None if chosen.all() else _Subset(self, np.flatnonzero(chosen))
        subset = self._made.get(column)
        return self if subset is None else subset

    def values(self, column: str) -> np.ndarray:
        """One column."""
        return self.columns[column]

    def tree(self, read: Read) -> Tree:
        """The tree for a statistic that is a fold."""
        if (name := (read.statistic, read.column, read.half_life)) not in self._made:
            with np.errstate(all="ignore"):
                self._made[name] = Tree(read, self.values(read.column), self.times, self.bounds)
        return self._made[name]

    def tie_order(self, read: Read, texts: Mapping[str, Dictionary]) -> np.ndarray:
        """The positions of the events, once those of one key and time are in the order of their values."""
        if (name := ("ties", read.ties)) not in self._made:
            same = self.times[1:] == self.times[:-1]
            same[self.bounds[(self.bounds > 0) & (self.bounds < len(self))] - 1] = False
            order, tied = np.arange(len(self)), in_runs(same)
            values = [
                texts[c].ranks(x) if c in texts else x for c in read.ties for x in [self.values(c)[tied]]
            ]
            runs = np.cumsum(np.append(True, ~same)[tied])
            order[tied] = tied[np.lexsort([*(np.nan_to_num(x, nan=-np.inf) for x in values[::-1]), runs])]
            self._made[name] = order
        return self._made[name]

    def read(
        self, reads: Sequence[Read], keys: np.ndarray, times: np.ndarray, texts: Mapping[str, Dictionary]
    ) -> np.ndarray:
        """A row of values for each read. The keys and times are in order, so the events are visited in order."""
        out = np.empty((len(reads), len(keys)))
        for among, gap in dict.fromkeys((read.among, read.gap) for read in reads):
            events = self.among(among)
            own = {at: read for at, read in enumerate(reads) if (read.among, read.gap) == (among, gap)}
            events._read(own, keys, times, texts, out)
        return out

    def _read(
        self,
        reads: Mapping[int, Read],
        keys: np.ndarray,
        times: np.ndarray,
        texts: Mapping[str, Dictionary],
        out: np.ndarray,
    ) -> None:
        origins, ends = self.ranges(keys)
        gap = next(iter(reads.values())).gap
        stops = first_from(self.times, origins, ends, np.nextafter(times - gap, np.inf) if gap else times)
        for read in reads.values():
            if read.statistic not in ("count", "first", "last", "lag", "distinct"):
                self.tree(read)  # Each thread would otherwise make its own.

        def window(span: float | None) -> None:
            starts = origins if span is None else first_from(self.times, origins, stops, times - span)
            for at, read in reads.items():
                if read.span == span:
                    out[at] = self._statistic(read, origins, starts, stops, times, texts)

        spans = list(dict.fromkeys(read.span for read in reads.values()))
        run_all(window, spans, len(keys) > _PARALLEL)

    def _statistic(
        self,
        read: Read,
        origins: np.ndarray,
        starts: np.ndarray,
        stops: np.ndarray,
        times: np.ndarray,
        texts: Mapping[str, Dictionary],
    ) -> np.ndarray:
        if read.statistic == "count":
            return stops - starts
        out, rows = np.full(len(starts), read.if_empty), np.flatnonzero(stops - starts >= read.back)
        starts, stops = starts[rows], stops[rows]
        match read.statistic:
            case "first" | "last":
                out[rows] = self.times[starts if read.statistic == "first" else stops - 1]
            case "lag":
                out[rows] = self.values(read.column)[self.tie_order(read, texts)[stops - read.back]]
            case "distinct":
                out[rows] = _distinct(self.values(read.column), starts, stops)
            case _:
                tree = self.tree(read)
                out[rows] = tree.fold.finish(tree.of_ranges(origins[rows], starts, stops), times[rows])
        return out


class _Subset(Segment):
    """Some events of a segment. A column is gathered only when it is read."""

    def __init__(self, whole: Segment, rows: np.ndarray) -> None:
        super().__init__(whole.keys, rows.searchsorted(whole.bounds), {KNOWN: whole.times[rows]})
        self._whole, self._rows = whole.columns, rows

    def values(self, column: str) -> np.ndarray:
        if column not in self.columns:
            self.columns[column] = self._whole[column][self._rows]
        return self.columns[column]


def _distinct(values: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """The number of distinct values in each of some ranges, whose starts and stops never fall.

    An event counts in the ranges that hold it but not the previous event of its value. Those are neighbours.
    """
    events = spread(np.maximum(starts, np.append(0, stops[:-1])), stops)
    own = values[events]
    order = own.argsort(kind="stable")
    repeats = np.flatnonzero(own[order[1:]] == own[order[:-1]])
    previous = np.full(len(events), -1)
    previous[order[repeats + 1]] = events[order[repeats]]
    first = np.maximum(stops.searchsorted(events, "right"), starts.searchsorted(previous, "right"))
    last = np.maximum(starts.searchsorted(events, "right"), first)
    size = len(starts) + 1
    return np.cumsum(np.bincount(first, minlength=size) - np.bincount(last, minlength=size))[:-1]
