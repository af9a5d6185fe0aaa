"""Apply a program to a Polars lazy frame, piece by piece, when the result is collected or written."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import polars as pl

from prepline.errors import Rejected
from prepline.runtime.batch.applier import Applier, OnReject
from prepline.runtime.batch.inputs import Batch
from prepline.runtime.batch.rejections import SCHEMA
from prepline.tables.pieces import from_pieces, piece_rows
from prepline.threads import require_polars


def apply_lazily(applier: Applier, table: pl.LazyFrame, on_reject: OnReject) -> pl.LazyFrame:
    """An absent column is an error now; a rejected row is one at `collect`."""
    require_polars()
    schema = applier.table(applier.batch(table.collect_schema().to_frame()), on_reject)[0].schema

    def pieces() -> Iterator[pl.DataFrame]:
        batches = _batches(applier, table, len(schema))
        for start, batch in batches:
            try:
                yield applier.table(batch, on_reject)[0]
            except Rejected as first:
                count = first.count + sum(int(applier.failed(later).sum()) for _, later in batches)
                raise Rejected(start + (first.row or 0), *first.args[1:5], count=count) from None  # type: ignore[misc]

    return from_pieces(pieces, schema)


def screen_lazily(applier: Applier, table: pl.LazyFrame) -> tuple[pl.LazyFrame, pl.LazyFrame]:
    """The kept rows, and the reasons for the others."""

    def reasons() -> Iterator[pl.DataFrame]:
        for start, batch in _batches(applier, table, len(table.collect_schema())):
            rows = np.flatnonzero(applier.failed(batch))
            yield applier.reasons(batch, rows).with_columns(pl.col("row") + start)

    return apply_lazily(applier, table, "drop"), from_pieces(reasons, pl.Schema(SCHEMA))


def _batches(applier: Applier, table: pl.LazyFrame, width: int) -> Iterator[tuple[int, Batch]]:
    """Each piece, with the number of its first row."""
    start = 0
    for piece in table.collect_batches(chunk_size=piece_rows(max(width, len(table.collect_schema())))):
        yield start, applier.batch(piece)
        start += piece.height
