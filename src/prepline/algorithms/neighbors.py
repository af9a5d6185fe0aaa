"""Exact nearest neighbours among rows of numbers and category codes, with gaps, in bounded memory.

Float32 matrix products only rule rows out, with a margin for their rounding. The few that are left are ranked
by direct float64 distance, so a query's result does not depend on its batch or on the machine's BLAS.
"""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np

from prepline.threads import WORKERS, run_all

# The squared distance between two categories: that between their one-hot rows, and on average that between two
# standardized numbers.
MISMATCH = 2.0
# Up to this many levels go through the matrix product. More are compared code by code.
_ONE_HOT = 32
# Rough distances are held in tiles, and the least of each place across `_GROUP` tiles stands for them all.
_GROUP, _TILE = 16, 128
# A search holds 32 MB of rough distances on each of at most 8 threads.
_BUFFER, _THREADS = 1 << 23, 8
# How many values direct distances are computed on at once.
_DIRECT = 1 << 17
_FAR = 1e15
_blas_lock = threading.Lock()


def value_order(rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """An order of the rows that depends on their values alone, and favours neither low nor high ones."""
    return np.argsort(_as_bytes(rows), kind="stable")[rng.permutation(len(rows))]


def in_pieces(rows: np.ndarray, size: int) -> list[np.ndarray]:
    """An array cut into stretches of at most this many rows."""
    return np.split(rows, range(size, len(rows), size))


class Index:
    """Finds each query's `k` nearest points. Of equally near points, the earlier wins.

    The distance is the mean squared difference over the columns that both rows have.

    Args:
        points: A row for each point, with NaN for missing.
        scales: What each number's differences are divided by.
        levels: 0 for a number; for a category, how many codes there are. A query may have -1 for another.
        gappy: Whether queries may have gaps even though the points have none.
    """

    def __init__(
        self, points: np.ndarray, k: int, scales: np.ndarray, levels: np.ndarray, gappy: bool = False
    ) -> None:
        self.k, self._levels = k, levels.astype(np.intp)
        self._kept = _first_copies(points, k)
        self._points = points if len(self._kept) == len(points) else points[self._kept]
        self._numbers = np.flatnonzero(levels == 0)
        self._scales, self._caps = np.where(levels, 0.5, scales), np.where(levels, MISMATCH, 1e300)
        present = self._points == self._points
        self._gappy = gappy or not present.all()
        chunks = max(1, -(-len(present) // (_GROUP * _TILE)))
        self._shape = chunks, _GROUP, max(1, -(-len(present) // (_GROUP * chunks)))
        self._present = None if present.all() else self._tiled([present])
        with np.errstate(all="ignore"):
            self._terms = self._tiled(self._point_terms(present))
        self._wide = {
            column: self._tiled([self._points[:, [column]]]) for column in np.flatnonzero(levels > _ONE_HOT)
        }

    def nearest(self, queries: np.ndarray, having: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Positions and distances, nearest first. Where points run out, they are -1 and infinity.

        Args:
            having: A column that the points must have a value in.
        """
        barred = np.ones(self._shape, bool)
        barred.ravel()[: len(self._points)] = having is not None and np.isnan(self._points[:, having])
        copies = None
        if _may_repeat(queries):
            _, first, copies = np.unique(_as_bytes(queries), return_index=True, return_inverse=True)
            queries = queries[first]
        found, distances = np.full((len(queries), self.k), -1), np.full((len(queries), self.k), np.inf)
        asked = np.flatnonzero((queries == queries).any(axis=1) & (len(self._points) > 0))
        threads = min(WORKERS, _THREADS) if len(asked) * len(self._points) > 1 << 20 else 1

        def search(rows: np.ndarray) -> None:
            for query, point in self._candidates(queries, rows, barred):
                distance = self._distances(queries, query, point)
                # Ranked on 37 bits, distances that differ only by the rounding of their sums are ties.
                order = np.lexsort((point, (distance.view(np.int64) + (1 << 15)) >> 16, query))
                query = query[order]
                rank = np.arange(len(query)) - query.searchsorted(query)
                best = rank < self.k
                found[query[best], rank[best]] = self._kept[point[order[best]]]
                distances[query[best], rank[best]] = distance[order[best]]

        with _single_threaded_blas(threads > 1):
            run_all(search, np.array_split(asked, threads))
        return (found, distances) if copies is None else (found[copies], distances[copies])

    def _tiled(self, parts: list[np.ndarray]) -> np.ndarray:
        tiled = np.zeros((np.prod(self._shape), sum(part.shape[1] for part in parts)), np.float32)
        np.concatenate(parts, axis=1, out=tiled[: len(self._points)])
        return tiled.reshape(*self._shape, -1)

    def _centred(self, rows: np.ndarray) -> np.ndarray:
        z = (rows[:, self._numbers] - self._centre) / self._scales[self._numbers]
        return np.clip(np.where(z == z, z, 0.0), -1e150, 1e150)

    def _one_hot(self, rows: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        for column in np.flatnonzero((self._levels > 0) & (self._levels <= _ONE_HOT)).tolist():
            yield column, rows[:, [column]] == np.arange(-1, self._levels[column])

    def _point_terms(self, present: np.ndarray) -> list[np.ndarray]:
        """With those of a query, these multiply out to (x - q)² and the mismatches, summed over shared columns."""
        sample = np.sort(self._points[:: len(present) // 256 + 1, self._numbers], axis=0)
        middle = (sample == sample).sum(axis=0) // 2
        self._centre = np.nan_to_num(sample[middle, np.arange(len(middle))]) if len(sample) else 0.0
        z = self._centred(self._points)
        self._reach = max(1.0, float(np.abs(z).max(initial=0)))
        self._mismatch = np.float32(MISMATCH / self._reach**2)
        z = (z / self._reach).astype(np.float32)
        squares, has = z * z, present[:, self._numbers]
        if not self._gappy:
            squares, has = squares.sum(axis=1, keepdims=True), np.ones((len(z), 1), bool)
        others = [(present[:, [at]] > hot) * self._mismatch for at, hot in self._one_hot(self._points)]
        return [z, squares, has, *others]

    def _query_terms(self, queries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The other factor, and each query's squared length, to which rounding errors are proportional."""
        z = np.clip(self._centred(queries) / self._reach, -_FAR, _FAR)
        squares, has = z * z, ~np.isnan(queries[:, self._numbers])
        length = squares.sum(axis=1)
        if not self._gappy:
            squares, has = length[:, None], np.ones((len(z), 1), bool)
        parts = [-2 * z, has, squares, *(hot for _, hot in self._one_hot(queries))]
        return np.concatenate(parts, axis=1, dtype=np.float32), np.where(length < _FAR**2 / 2, length, np.inf)

    def _candidates(
        self, queries: np.ndarray, rows: np.ndarray, barred: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Pairs of a query and a point that could be among its nearest. A query's pairs come together."""
        places = barred.size
        size = max(1, min(len(rows), _BUFFER // places, max(64, min(1024, (1 << 18) // places))))
        buffer = np.empty(places * size, np.float32)
        pending: list[np.ndarray] = []
        count = 0
        for stretch in in_pieces(rows, 16 * size):
            own = queries[stretch]
            terms, lengths = self._query_terms(own)
            for start in range(0, len(own), size):
                block = slice(start, start + size)
                rough = buffer[: places * len(own[block])].reshape(*self._shape, -1)
                least = self._fill(rough, own[block], terms[block], barred)
                for query, point in self._within(rough, least, self._limits(least, lengths[block])):
                    pending.append(np.array([stretch[block][query], point]))
                    if (count := count + len(query)) > 1 << 13:
                        yield tuple(np.hstack(pending))
                        pending, count = [], 0
        if count:
            yield tuple(np.hstack(pending))

    def _fill(
        self, rough: np.ndarray, queries: np.ndarray, terms: np.ndarray, barred: np.ndarray
    ) -> np.ndarray:
        """Write rough distances, NaN for a point that is barred or shares no column. Return each group's least."""
        least = np.empty((len(rough), *rough.shape[2:]), np.float32)
        terms, some_barred = np.ascontiguousarray(terms.T), np.asarray(barred.any(axis=(1, 2)))
        if self._present is not None:
            present = np.ascontiguousarray((queries == queries).T, np.float32)
            shared = np.empty_like(rough[0])
        for at, chunk in enumerate(rough):  # Each chunk is finished while it is in cache.
            np.matmul(self._terms[at], terms, out=chunk)
            for column, codes in self._wide.items():
                own = queries[:, column].astype(np.float32)
                np.add(chunk, self._mismatch, out=chunk, where=(codes[at] < own) | (codes[at] > own))
            if self._present is not None:
                chunk /= np.matmul(self._present[at], present, out=shared)
            if some_barred[at]:
                chunk[barred[at]] = np.nan
            np.fmin.reduce(chunk, axis=0, out=least[at])
        return least

    def _limits(self, least: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """For each query, a rough distance that its nearest points cannot exceed."""
        bounds = (
            np.fmin.reduce(least, axis=0) if least.shape[1] >= 4 * self.k else least.reshape(-1, len(lengths))
        )
        if len(bounds) < self.k:
            return np.full(len(lengths), np.inf, np.float32)
        kth = np.sort(np.ascontiguousarray(bounds.T), axis=1)[:, self.k - 1]
        # A product's error is within `error` x (|q|² + |x|²), and |x|² is at most 2 |q|² + 2 |x - q|².
        error = (self._terms.shape[-1] + len(self._wide) + 8) * 2.0**-23
        return np.fmin(kth + error * (5 * np.abs(kth) + 7 * lengths) + 1e-30, np.inf).astype(np.float32)

    def _within(
        self, rough: np.ndarray, least: np.ndarray, limits: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        tile, size = rough.shape[2:]
        group, query = np.divmod(np.flatnonzero(least <= limits), size)
        # With very many ties, each query is taken by itself, which bounds the memory.
        for own in [slice(None)] if len(group) <= 1 << 15 else (query == one for one in range(size)):
            first = group[own] + group[own] // tile * (tile * (_GROUP - 1))
            points = first[:, None] + np.arange(_GROUP) * tile
            near = np.flatnonzero(rough.take(points * size + query[own, None]) <= limits[query[own], None])
            yield query[own][near // _GROUP], points.take(near)

    def _distances(self, queries: np.ndarray, query: np.ndarray, point: np.ndarray) -> np.ndarray:
        distances, width = np.empty(len(query)), queries.shape[1]
        for start in range(0, len(query), step := _DIRECT // width + 1):
            pairs = slice(start, start + step)
            squares = queries.take(query[pairs], axis=0)
            squares -= self._points.take(point[pairs], axis=0)
            squares /= self._scales
            np.minimum(np.square(squares, out=squares), self._caps, out=squares)
            shared = (squares == squares).sum(axis=1) if self._gappy else width
            distances[pairs] = (np.fmax(squares, 0.0) if self._gappy else squares).sum(axis=1) / shared
        return distances


def _as_bytes(rows: np.ndarray) -> np.ndarray:
    """Each row as one value, the same for all forms of zero and of NaN."""
    plain = np.ascontiguousarray(np.where(rows == rows, rows + 0.0, np.nan))
    return plain.view(f"V{8 * rows.shape[1]}").ravel()


def _may_repeat(rows: np.ndarray) -> bool:
    """Whether enough rows could be copies to be worth looking for. Copies have the same sum."""
    if len(rows) < 64:
        return False
    with np.errstate(all="ignore"):
        sums = np.sort(np.where(rows == rows, rows, 0.0).sum(axis=1))
    return bool((sums[16:] == sums[:-16]).any())


def _first_copies(points: np.ndarray, k: int) -> np.ndarray:
    """The points that fewer than `k` earlier ones equal. No other can be among the nearest."""
    if not _may_repeat(points):
        return np.arange(len(points))
    values = _as_bytes(points)
    order = np.argsort(values, kind="stable")
    spare = values[order[k:]] == values[order[:-k]]
    return np.sort(np.concatenate([order[:k], order[k:][~spare]]))


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def _single_threaded_blas(wanted: bool) -> Iterator[None]:
    """BLAS's own threads would fight ours. Its setting is global, so one search at a time changes it."""
    if not (wanted and _blas_lock.acquire(blocking=False)):
        yield
        return
    try:
        with _blas().limit(limits=1):
            yield
    finally:
        _blas_lock.release()
