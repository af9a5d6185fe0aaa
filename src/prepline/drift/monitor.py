"""Gather new rows, from tables of any size or one at a time, to compare them with the baseline."""

from __future__ import annotations

import pickle
import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import Any

import polars as pl

from prepline.drift.measuring import Counted, count, watched
from prepline.drift.result import Drift
from prepline.errors import PreplineError, quote
from prepline.program import Program
from prepline.program.baseline import Tally
from prepline.program.parcel import packed, unpacked
from prepline.runtime import spark
from prepline.runtime.batch.applier import Applier
from prepline.runtime.contract.values import require_columns, typed_levels
from prepline.tables.frame import is_file, is_instance
from prepline.tables.pieces import piece_rows

# Single rows wait until there are this many, since counting them together costs far less for each.
_WAITING = 512
_RESULTS = pl.DataFrame(schema={"counts": pl.Binary})


class Monitor:
    """Counts the rows that it is given, in bounded memory. Threads may share it. `Preprocessor.monitor` makes one."""

    def __init__(self, applier: Applier, program: Program, effect: float) -> None:
        baseline, self._probes = watched(program)
        if not baseline:
            raise PreplineError(
                "This preprocessor has no baseline to compare new rows with. A file of format 1 has none, and "
                "neither has a fit with baseline=False or with over 1,000 inputs. Fit it again with baseline=True."
            )
        if not isinstance(effect, int | float) or not 0 <= effect <= 3:
            raise PreplineError(f"effect must be a number from 0 to 3, not {quote(effect)}.")
        self._applier, self._program = applier, program
        self._names = list(dict.fromkeys(field.name for field in program.contract))
        self._numbered = any(name.isdigit() for name in self._names)
        nothing = [Counted(Tally((0,) * len(column.tally.counts)), Counter()) for column in baseline]
        self._empty = self._total = Drift(baseline, tuple(nothing), float(effect))
        self._waiting: list[list[Any]] = []
        self._lock = threading.Lock()

    def add(self, table: Any) -> None:
        """Count a table. Files, lazy frames and Spark tables are read a piece at a time."""
        if is_instance(table, "pyspark.sql", "DataFrame"):
            found = self._on_spark(table)
        else:
            found = sum(map(self._counted, self._pieces(table)), self._empty)
        with self._lock:
            self._total += found

    def add_row(self, row: Mapping[str, Any]) -> None:
        """Count one row, whether or not the preprocessor would reject it."""
        if not isinstance(row, Mapping):
            raise PreplineError(f"A row is a mapping from names to values, and not a {type(row).__name__}.")
        if self._numbered:
            row = {str(name): value for name, value in row.items()}
        try:
            values = [row[name] for name in self._names]
        except KeyError:
            require_columns(self._program.contract, row, list(row))
            values = [row.get(name) for name in self._names]
        with self._lock:
            self._waiting.append(values)
            if len(self._waiting) >= _WAITING:
                self._count_waiting()

    def result(self, *, reset: bool = False) -> Drift:
        """The drift of all the rows so far. With `reset`, the next result starts from no rows, and none is lost."""
        with self._lock:
            self._count_waiting()
            found, self._total = self._total, self._empty if reset else self._total
        return found

    def _count_waiting(self) -> None:
        rows, self._waiting = self._waiting, []
        if rows:
            self._total += self._counted(
                dict(zip(self._names, map(list, zip(*rows, strict=True)), strict=True))
            )

    def _counted(self, table: Any) -> Drift:
        batch = self._applier.batch(table)
        if not batch.height:
            return self._empty
        return Drift(
            self._empty.baseline, tuple(count(self._program, self._probes, batch)), self._empty.effect
        )

    def _pieces(self, table: Any) -> Iterable[Any]:
        if isinstance(table, pl.LazyFrame):
            schema = table.collect_schema()
            self._applier.batch(schema.to_frame())
            return table.collect_batches(chunk_size=piece_rows(len(schema)))
        if not is_file(table):
            return [table]
        from prepline.tables.files import read_pieces

        return read_pieces(
            table,
            kinds=self._applier.kinds,
            rows=piece_rows(len(self._names)),
            trained=self._program.facts.get("dialect", {}),
            typed_levels=typed_levels(self._program.contract),
        )

    def _on_spark(self, table: Any) -> Drift:
        """Each partition is counted where it is, and only its counts come back."""
        work = partial(_count_partition, packed(self._program), self._empty.effect)
        parts = spark.map_pieces(*spark.needed(self._program, table), work, _RESULTS).collect()
        baseline, effect = self._empty.baseline, self._empty.effect
        return sum((Drift(baseline, pickle.loads(part[0]), effect) for part in parts), self._empty)


def _count_partition(saved: bytes, effect: float, pieces: Iterator[pl.DataFrame]) -> list[pl.DataFrame]:
    program = unpacked(saved)
    monitor = Monitor(Applier(program), program, effect)
    for piece in pieces:
        monitor.add(piece)
    return [pl.DataFrame({"counts": [pickle.dumps(monitor.result().counts)]}, _RESULTS.schema)]
