"""Bind a program to its event tables."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

import polars as pl

from prepline.algorithms.history.store import History
from prepline.algorithms.values import is_instance
from prepline.errors import PreplineError, listed, near_miss, quote
from prepline.events.archives import Archived, OnDisk, OnSpark
from prepline.events.reading import coded, evaluated, usable
from prepline.program import Program
from prepline.program.events import applied, event_tables, with_histories
from prepline.program.primitives.history import EventTable
from prepline.runtime.batch.applier import Applier
from prepline.runtime.contract.values import typed_levels
from prepline.tables.frame import is_file
from prepline.tables.pieces import only
from prepline.threads import require_polars

# Files and lazy frames are held in memory if the columns that are read take up to this many bytes.
MEMORY_LIMIT = 2**29


def bound(program: Program, given: Any, append: bool) -> Program:
    """The program with these tables in the place of its events, or added to them."""
    tables = event_tables(applied(program))
    if not isinstance(given, Mapping):
        raise PreplineError(
            f"Give the events as a mapping of names to tables. This needs {listed(tables) or 'none'}."
        )
    for name in given:
        if name not in tables and name not in program.facts.get("events", ()):
            hint = near_miss(str(name), tables) or f" It needs {listed(tables) or 'none'}."
            raise PreplineError(f"This preprocessor has no events {quote(name)}.{hint}")
    histories = {
        name: extended(table.bound() if append else History(), table, given[name])
        for name, table in tables.items()
        if name in given
    }
    return with_histories(program, histories)


def extended(history: History, table: EventTable, events: Any) -> History:
    """A history with the events of a table added."""
    require_polars()
    if is_instance(events, "pyspark.sql", "DataFrame"):
        return _archived(history, OnSpark(table, history.texts, events))
    if is_file(events) or isinstance(events, pl.LazyFrame):
        pieces, held, size = _pieces(table.program, events), [], 0.0
        for piece in pieces:
            held.append(piece)
            if (size := size + piece.estimated_size()) > MEMORY_LIMIT:
                return _archived(history, OnDisk(table, history.texts, chain(held, pieces)))
        events = pl.concat(held, how="vertical_relaxed")
    elif isinstance(events, list | tuple) and not events:
        return history  # A list without rows names no columns.
    columns = coded(evaluated(table.name, table.program, events), history.texts)
    return history.appended(usable(table.name, columns)[0])


def _archived(history: History, archive: Archived) -> History:
    return replace(history, archives=(*history.archives, archive), last=max(history.last, archive.last))


def _pieces(program: Program, events: Any) -> Iterator[pl.DataFrame]:
    """The columns that a program reads, in at least one piece. If one is absent, all are kept, for the error."""
    needed = list(dict.fromkeys(field.name for field in program.contract))

    def narrowed(table: pl.LazyFrame) -> pl.LazyFrame:
        return only(table, needed) if set(needed) <= set(table.collect_schema()) else table

    if isinstance(events, pl.LazyFrame):
        yield narrowed(events).collect_schema().to_frame()
        yield from narrowed(events).collect_batches()
        return
    from prepline.tables.files import read_pieces

    reading = {"trained": program.facts.get("dialect", {}), "typed_levels": typed_levels(program.contract)}
    for piece in read_pieces(events, None, kinds=Applier(program).kinds, rows=250_000, **reading):
        yield narrowed(piece.lazy()).collect()
