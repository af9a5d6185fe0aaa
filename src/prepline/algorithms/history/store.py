"""All the events of one table. Appending gives a new value, which shares the old one's segments."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Protocol

import numpy as np

from prepline.algorithms.history.one_row import reader
from prepline.algorithms.history.ordering import by_key_and_time
from prepline.algorithms.history.reads import KEY, KNOWN, Read
from prepline.algorithms.history.segment import Columns, Dictionary, Segment


class Archive(Protocol):
    """Events that are too many for memory, and are fetched by key."""

    def batches(self, keys: np.ndarray) -> list[np.ndarray]:
        """Split some rising keys into runs whose events fit in memory."""

    def events(self, keys: np.ndarray) -> Columns:
        """The events of these keys."""


@dataclass(frozen=True, eq=False)
class History:
    """The events of one table.

    Attributes:
        texts: The dictionary of the keys, and of each column of text.
        segments: Each is over twice as long as the next, so there are few, and an event is seldom sorted again.
        last: When the last event is known.
    """

    texts: dict[str, Dictionary] = field(default_factory=lambda: {KEY: Dictionary()})
    segments: tuple[Segment, ...] = ()
    archives: tuple[Archive, ...] = ()
    last: float = -np.inf

    def appended(self, events: Columns) -> History:
        """This history and some more events, in any order, whose texts are coded by its dictionaries."""
        if not len(events[KNOWN]):
            return self
        segments, parts = list(self.segments), [events]
        while segments and len(segments[-1]) <= 2 * sum(len(part[KNOWN]) for part in parts):
            parts.insert(0, segments.pop().events())
        last = max(self.last, float(events[KNOWN].max()))
        segment = Segment.merged(parts) if len(parts) > 1 else Segment.sorted(events)[0]
        return replace(self, segments=(*segments, segment), last=last)

    def read(self, reads: Sequence[Read], keys: np.ndarray, times: np.ndarray) -> np.ndarray:
        """A row for each key's code and time, and a column for each read. A key without events may have -1."""
        out = np.empty((len(reads), len(keys)))
        out[:] = np.array([read.if_empty for read in reads])[:, None]
        rows = np.flatnonzero((keys >= 0) & np.isfinite(times))
        rows = rows[by_key_and_time(keys[rows], times[rows])]
        keys, times = keys[rows].astype(np.int64), times[rows]
        for own, segment in self._segments_for(keys) if len(rows) else ():
            for lane, values in zip(out, segment.read(reads, keys[own], times[own], self.texts), strict=True):
                lane[rows[own]] = values
        return out.T

    def row_reader(self, reads: Sequence[Read]) -> Callable[[float, float], np.ndarray]:
        """The function that does for one key and time what `read` does for many."""
        if self.archives:
            return lambda key, time: self.read(reads, np.array([key]), np.array([time]))[0]
        return reader(self.segments, reads, self.texts)

    def _segments_for(self, keys: np.ndarray) -> Iterator[tuple[slice, Segment]]:
        """Runs of some rising keys, each with one segment that holds all their events."""
        stores: list[Archive | Segment] = [*self.archives, *self.segments]
        if not self.archives and len(stores) < 2:
            yield from ((slice(None), segment) for segment in self.segments)
            return
        distinct = np.unique(keys)
        if not self.archives and 4 * len(distinct) > len(self.texts[KEY].texts):
            yield slice(None), self._whole
            return
        for own in self.archives[0].batches(distinct) if self.archives else [distinct]:
            rows = slice(*keys.searchsorted([own[0], own[-1] + 1]))
            yield rows, Segment.merged([store.events(own) for store in stores])

    @cached_property
    def _whole(self) -> Segment:
        return Segment.merged([segment.events() for segment in self.segments])
