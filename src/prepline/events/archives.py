"""Events that are too many for memory. Polars' streaming engine or Spark holds them, and fetches those of some keys."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from prepline.algorithms.history.reads import KEY
from prepline.algorithms.history.segment import Columns, Dictionary
from prepline.errors import PreplineError, quote
from prepline.events.reading import coded, evaluated, from_frame, report_unusable, to_frame
from prepline.program import CATEGORY, storage
from prepline.program.primitives.history import EventTable
from prepline.runtime.spark import fetched, map_pieces, narrowed, no_rows
from prepline.tables.scratch import Scratch

# The most values that are fetched at once, unless a single key has more.
FETCHED = 2**24


class Archived:
    """An `Archive`. Memory holds only each key, with its number of events.

    Args:
        summary: For each key `c0` and whether `c1` has a time: the number of events, and the latest time.

    Attributes:
        last: When the last event is known.
    """

    def __init__(self, table: EventTable, texts: dict[str, Dictionary], summary: pl.DataFrame) -> None:
        self._table, self._names, self._texts = table.name, [c.name for c in table.program.features], texts
        for column in table.program.features:
            if column.expr.kind == CATEGORY:
                texts.setdefault(column.name, Dictionary())
        keys, _, counts, times = (kept := summary.drop_nulls()).get_columns()
        report_unusable(table.name, int(summary.to_series(2).sum()) - int(counts.sum()))
        self._counts = np.bincount(texts[KEY].add(keys.to_list()).astype(np.intp), counts.to_numpy())
        self.last = float(times.to_numpy().max()) if kept.height else -np.inf

    def batches(self, keys: np.ndarray) -> list[np.ndarray]:
        """Split some rising keys into runs whose events fit in memory."""
        counts = np.append(self._counts, 0).take(keys, mode="clip")
        runs = np.cumsum(counts) * len(self._names) // FETCHED
        return np.split(keys, np.flatnonzero(np.diff(runs)) + 1)

    def events(self, keys: np.ndarray) -> Columns:
        """The events of these keys."""
        texts = self._texts[KEY].texts
        frame = self._fetch(pl.Series("c0", [texts[key] for key in keys.tolist()], pl.String))
        return coded(from_frame(frame, self._names), self._texts)

    def longest_silence(self) -> float:
        """The longest time between one event and the next."""
        raise NotImplementedError

    def _fetch(self, keys: pl.Series) -> pl.DataFrame:
        raise NotImplementedError

    def __reduce__(self) -> Any:
        raise PreplineError(
            f"The events {quote(self._table)} are too large for memory or are on Spark, so they cannot be sent to "
            "another process. Fit and screen on rows that are not on Spark, such as a sample; and for another "
            "process, save the preprocessor and bind it there."
        )


class OnDisk(Archived):
    """Events in a working copy, which Polars streams."""

    def __init__(
        self, table: EventTable, texts: dict[str, Dictionary], pieces: Iterable[pl.DataFrame]
    ) -> None:
        def converted() -> Iterator[pl.DataFrame]:
            start = 0
            for piece in pieces:
                yield to_frame(evaluated(table.name, table.program, piece, start))
                start += piece.height

        self._scratch = Scratch()
        every = self._scratch.copy(converted())
        summary = every.group_by("c0", timed=pl.col("c1").is_not_null()).agg(pl.len(), pl.max("c1"))
        super().__init__(table, texts, summary.sort("c0").collect(engine="streaming"))
        self._scan = every.drop_nulls(["c0", "c1"])

    def longest_silence(self) -> float:
        times = self._scan.select("c1").unique().sort("c1")
        return times.select(pl.col("c1").diff().max()).collect(engine="streaming").item() or 0.0

    def _fetch(self, keys: pl.Series) -> pl.DataFrame:
        return self._scan.filter(pl.col("c0").is_in(keys.implode())).collect(engine="streaming")


class OnSpark(Archived):
    """Events in a Spark table, which its executors convert.

    Attributes:
        native: The table as it was given.
    """

    def __init__(self, table: EventTable, texts: dict[str, Dictionary], native: Any) -> None:
        from pyspark.sql import functions

        needed = {field.name for field in table.program.contract}
        names = [name for name in native.columns if name in needed] or native.columns[:1]
        narrow, convert = (
            narrowed(native, names),
            partial(_converted, table.name, storage.to_bytes(table.program)),
        )
        every = map_pieces(narrow, names, convert, next(convert([no_rows(narrow, names)])))
        summary = every.groupBy("c0", every["c1"].isNotNull()).agg(functions.count("*"), functions.max("c1"))
        super().__init__(table, texts, fetched(summary, ["c0", "timed", "count", "last"]).sort("c0"))
        self.native, self._events = native, every.dropna(subset=["c0", "c1"])

    def longest_silence(self) -> float:
        """Each of many stretches of time finds its own, so that no one task sorts all the times."""
        from pyspark.sql import Window, functions

        times = self._events.select("c1").distinct()
        first = times.agg(functions.min("c1")).first()[0]
        stretch = functions.floor((times["c1"] - first) / ((self.last - first) / 1000 or 1.0))
        before = functions.lag("c1").over(Window.partitionBy(stretch).orderBy("c1"))
        gaps = times.select("c1", stretch.alias("stretch"), (times["c1"] - before).alias("gap"))
        found = gaps.groupBy("stretch").agg(functions.min("c1"), functions.max("c1"), functions.max("gap"))
        ends = fetched(found, ["stretch", "first", "last", "gap"]).sort("stretch")
        return ends.select(
            pl.max_horizontal(0.0, "gap", pl.col("first") - pl.col("last").shift()).max()
        ).item()

    def _fetch(self, keys: pl.Series) -> pl.DataFrame:
        wanted = self.native.sparkSession.createDataFrame(
            keys.to_frame().to_arrow(compat_level=pl.CompatLevel.oldest())
        )
        return fetched(self._events.join(wanted, "c0", "left_semi"), self._events.columns)


def _converted(name: str, saved: bytes, pieces: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    program = storage.from_bytes(saved)
    return (to_frame(evaluated(name, program, piece, None)) for piece in pieces)
