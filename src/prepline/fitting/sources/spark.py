"""A PySpark DataFrame as training rows. Executors scan their partitions, and only summaries come back."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, Self, cast

import numpy as np
import polars as pl

from prepline.errors import PreplineError
from prepline.fitting.keys import TrainingBatch
from prepline.fitting.sources.jobs import Job, Needs, Tally, merged, scanned
from prepline.fitting.sources.parcel import Courier
from prepline.fitting.sources.streamed import smallest
from prepline.runtime.spark import fetched, map_pieces, numbered
from prepline.summaries import Summary
from prepline.tables.frame import Frame, as_frame

_RESULTS = pl.DataFrame(schema={"part": pl.Int32, "result": pl.Binary})
# Partitions' results are merged down to this many on the executors, so that the driver's load is bounded.
_MERGERS = 4


class SparkTable:
    """A `Source` that runs a Spark job for each pass.

    Rows have no positions here. A hash of all of a row's values stands in for one, and rows that are
    alike are numbered, so that no draw depends on the partitioning.
    """

    mend = (
        "A Spark table is never collected. Fit on a sample that memory holds, "
        "as in table.sample(0.01, seed=0).toArrow(), or leave the step out."
    )

    def __init__(self, table: Any, head_rows: int) -> None:
        self._names: list[str] = table.columns
        Frame(self._names, 0, [].__getitem__).require_unique_names()
        self._table = numbered(table)
        self._own = dict(zip(self._names, self._table.columns, strict=True))
        self._unique: dict[tuple[str, ...], bool] = {}
        self._sample_rows = 0
        self._lowest: _LowestHashes | None = None
        self.head = fetched(self._table.limit(head_rows), self._names)

    def run(self, jobs: Sequence[Job], ids: Sequence[str], tell: Callable[[int], object]) -> list[Tally]:
        courier = Courier([])
        parcel = courier.dumps(jobs)
        needs = Needs.of_jobs(jobs)
        held = self._lowest.rows.columns if self._lowest else []
        size = self._sample_rows * (not needs.columns.issubset(held))
        results = self._map(partial(_scan, courier, parcel, size), needs, ids, _RESULTS, size > 0)
        dealt = results.repartition(_MERGERS, "part").sortWithinPartitions("part")
        found = map_pieces(dealt, _RESULTS.columns, partial(_merge, courier), _RESULTS).collect()
        tallies = _total(courier, (row.result for row in sorted(found, key=lambda row: row.part)))
        if size and tallies:
            self._lowest = cast(_LowestHashes, tallies.pop().summaries[0])
        return tallies

    def mapped(self, make: Callable[[TrainingBatch], pl.DataFrame], needs: Needs, ids: Sequence[str]) -> Any:
        courier = Courier([])
        parcel = courier.dumps(make)
        result = make(TrainingBatch(as_frame(self.head.clear()), ids))
        return self._map(lambda batches: map(courier.loads(parcel), batches), needs, ids, result)

    def sample(self, rows: int, seed: int) -> pl.DataFrame:
        from pyspark.sql.functions import lit, xxhash64

        table = self._keyed(self._names, (), numbers_twins=True)
        drawn = table.orderBy(xxhash64("place", "earlier", lit(str(seed)))).limit(rows)
        return fetched(drawn.drop("place", "earlier"), self._names)

    def start_sample(self, rows: int) -> Callable[[Sequence[str]], pl.DataFrame]:
        self._sample_rows, self._lowest = rows, None

        def finish(names: Sequence[str]) -> pl.DataFrame:
            found, self._sample_rows, self._lowest = self._lowest, 0, None
            if found is not None and found.is_even and set(names).issubset(found.rows.columns):
                return found.rows
            return self.sample(rows, 0)

        return finish

    def _map(
        self,
        work: Callable[[Iterator[TrainingBatch]], Iterable[pl.DataFrame]],
        needs: Needs,
        ids: Sequence[str],
        result: pl.DataFrame,
        hashed: bool = False,
    ) -> Any:
        if needs.shared_draws and not ids:
            raise PreplineError(
                "it deals rows into folds, and Spark rows have no position to go by. "
                "Name the columns that identify a row, with Recipe(ids=[…]), or its group, with groups=."
            )
        names = needs.names(self._names, ids)
        if hashed or needs.shared_draws or needs.distinct_draws:
            table = self._keyed(names, ids, needs.distinct_draws and not self._are_unique(ids))
        else:
            table = self._table.select(*(self._own[name] for name in names))
        return map_pieces(table, table.columns, lambda pieces: work(_batches(pieces, names, ids)), result)

    def _keyed(self, names: Sequence[str], ids: Sequence[str], numbers_twins: bool) -> Any:
        """These columns, what stands for each row's position and, if asked, its number among its twins."""
        from pyspark.sql import Window
        from pyspark.sql.functions import col, row_number, xxhash64

        # Spark cannot hash a map, and its hash passes over a null without noting where it was.
        columns = [col(name) for name, kind in self._table.dtypes if "map<" not in kind]
        place = xxhash64(*(part for column in columns for part in (column, column.isNull())))
        table = self._table.select(*(self._own[name] for name in names), place.alias("place"))
        twins = Window.partitionBy(*([self._own[name] for name in ids] or ["place"])).orderBy("place")
        return table.withColumn("earlier", row_number().over(twins) - 1) if numbers_twins else table

    def _are_unique(self, ids: Sequence[str]) -> bool:
        """Finding out once is cheaper than shuffling the table in every pass."""
        if ids and tuple(ids) not in self._unique:
            sizes = self._table.groupBy(*(self._own[name] for name in ids)).count()
            self._unique[tuple(ids)] = sizes.where(sizes["count"] > 1).isEmpty()
        return self._unique.get(tuple(ids), False)


def _batches(pieces: Iterator[pl.DataFrame], names: list[str], ids: Sequence[str]) -> Iterator[TrainingBatch]:
    for piece in pieces:
        frame = pl.DataFrame([piece.to_series(at).alias(name) for at, name in enumerate(names)])
        start = piece["place"].to_numpy() if "place" in piece.columns else 0
        earlier = piece["earlier"].to_numpy() if "earlier" in piece.columns else None
        yield TrainingBatch(as_frame(frame), ids, start, earlier)


class _LowestHashes(Summary):
    """The rows with the lowest hashes: a sample that a pass gathers on the side, however the table is cut up."""

    def __init__(self, batch: TrainingBatch, size: int) -> None:
        self._size, hashes = size, batch.positions
        self._read, self._distinct = len(hashes), pl.Series(hashes).n_unique()
        self._keep(batch.frame.native, hashes)

    def merge(self, other: Self) -> None:
        self._read, self._distinct = self._read + other._read, self._distinct + other._distinct
        self._keep(pl.concat([self.rows, other.rows]), np.concatenate([self._hashes, other._hashes]))

    def _keep(self, rows: pl.DataFrame, hashes: np.ndarray) -> None:
        kept = smallest(hashes, self._size)
        kept = kept[hashes[kept].argsort()]
        # Text that is taken from a column would otherwise keep all of that column's memory.
        self.rows = pl.DataFrame(rows[kept].to_arrow(compat_level=pl.CompatLevel.oldest()))
        self._hashes: np.ndarray = hashes[kept]

    @property
    def is_even(self) -> bool:
        """Equal rows are drawn all or none, so the sample is even only if next to no rows are equal."""
        return min(self._distinct / self._read, len(np.unique(self._hashes)) / len(self._hashes)) > 0.995


def _scan(
    courier: Courier, parcel: bytes, sampled: int, batches: Iterator[TrainingBatch]
) -> list[pl.DataFrame]:
    """A task's tallies. If rows are to be sampled, one more at the end holds them."""
    jobs = courier.loads(parcel)

    def tallies(batch: TrainingBatch) -> list[Tally]:
        sample = [Tally(0, 0, np.zeros(0), [_LowestHashes(batch, sampled)])] if sampled else []
        return scanned(jobs, batch) + sample

    return _result(courier, lambda: merged(map(tallies, batches)))


def _merge(courier: Courier, pieces: Iterator[pl.DataFrame]) -> list[pl.DataFrame]:
    return _result(courier, lambda: _total(courier, (data for piece in pieces for data in piece["result"])))


def _result(courier: Courier, compute: Callable[[], list[Tally]]) -> list[pl.DataFrame]:
    """A task's one row, or none for an empty partition. Bad input comes back as a value, and is not retried."""
    from pyspark import TaskContext

    try:
        outcome: list[Tally] | PreplineError = compute()
    except PreplineError as error:
        outcome = error
    row = {"part": [TaskContext.get().partitionId()], "result": [courier.dumps(outcome)]}
    return [pl.DataFrame(row, _RESULTS.schema)] if outcome else []


def _total(courier: Courier, results: Iterable[bytes]) -> list[Tally]:
    def opened(data: bytes) -> list[Tally]:
        if isinstance(outcome := courier.loads(data), PreplineError):
            raise outcome
        return outcome

    return merged(map(opened, results))
