"""Lazy frames that are read and made a piece at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

import polars as pl
from polars.io.plugins import register_io_source


def piece_rows(width: int) -> int:
    """How many rows of this many columns to work on at once. Polars queues a few such pieces."""
    return max(1, min(250_000, 10_000_000 // max(width, 1)))


def from_pieces(pieces: Callable[[], Iterable[pl.DataFrame]], schema: pl.Schema) -> pl.LazyFrame:
    """A lazy frame that asks for its pieces anew whenever it is run."""

    def source(
        columns: list[str] | None, predicate: pl.Expr | None, limit: int | None, _: int | None
    ) -> Iterator[pl.DataFrame]:
        for piece in pieces():
            if limit is not None:
                piece, limit = piece.head(limit), limit - piece.height
            piece = piece if predicate is None else piece.filter(predicate)
            yield piece if columns is None else only(piece.lazy(), columns).collect()
            if limit is not None and limit <= 0:
                return

    return register_io_source(source, schema=schema)


def only(table: pl.LazyFrame, names: Iterable[str]) -> pl.LazyFrame:
    """These columns. They are chosen by place, since Polars reads some names as patterns."""
    places = {name: place for place, name in enumerate(table.collect_schema())}
    return table.select(pl.nth([places[name] for name in names]))
