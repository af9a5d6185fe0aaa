"""Rows that can be gone through more than once, whole or in bounded pieces."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

import polars as pl

Batches = Callable[[], Iterable[pl.DataFrame]]


def batches_of(scan: pl.LazyFrame, rows: int | None) -> Batches:
    """One frame read once if `rows` is None; otherwise at least one frame, streamed anew at each call."""
    if rows is None:
        frame = scan.collect()
        return lambda: [frame]

    def stream() -> Iterator[pl.DataFrame]:
        batches = iter(scan.collect_batches(chunk_size=rows))
        yield next(batches, pl.DataFrame(schema=scan.collect_schema()))
        yield from batches

    return stream
