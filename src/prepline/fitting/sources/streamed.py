"""A table on this machine that is read a piece at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
import polars as pl

from prepline.errors import PreplineError
from prepline.fitting.keys import TrainingBatch, occurrence_on_disk, uniform
from prepline.fitting.sources.jobs import Job, Needs, Tally, merged, scanned
from prepline.tables.frame import as_frame
from prepline.tables.pieces import from_pieces, only, piece_rows
from prepline.tables.scratch import Scratch


def pieces_of(scan: pl.LazyFrame) -> Iterator[pl.DataFrame]:
    """Run a query, with bounded memory."""
    try:
        yield from scan.collect_batches(chunk_size=piece_rows(len(scan.collect_schema())))
    except (pl.exceptions.PolarsError, OSError) as error:
        raise PreplineError(f"Cannot read the table: {str(error).strip().splitlines()[0]}") from error


class Reservoir:
    """The rows with the smallest draws so far, in the table's order, wherever it was cut."""

    def __init__(self, rows: int, seed: int) -> None:
        self._rows, self._seed = rows, seed
        self.kept, self._draws, self._start = pl.DataFrame(), np.empty(0), 0

    def add(self, piece: pl.DataFrame) -> None:
        """Take in the table's next rows."""
        new = sample_draws(self._start, piece.height, self._seed)
        hopeful = np.flatnonzero(new < (self._draws.max() if 0 < self._rows <= len(self._draws) else 1))
        hopeful = hopeful[smallest(new[hopeful], self._rows)]
        draws = np.concatenate([self._draws, new[hopeful]])
        best = smallest(draws, self._rows)
        self.kept = (pl.concat([self.kept, piece[hopeful]]) if self._start else piece[hopeful])[best]
        self._draws, self._start = draws[best], self._start + piece.height


def sample_of(pieces: Iterable[pl.DataFrame], rows: int, seed: int) -> pl.DataFrame:
    """A seeded sample of at most this many rows."""
    reservoir = Reservoir(rows, seed)
    for piece in pieces:
        reservoir.add(piece)
    return reservoir.kept


def sample_draws(start: int, count: int, seed: int) -> np.ndarray:
    """The draws that choose a sample, for the rows from this position on."""
    return uniform(np.arange(start, start + count, dtype=np.uint64), seed)


def smallest(draws: np.ndarray, count: int) -> np.ndarray:
    """The positions, rising, of this many of the smallest draws."""
    return np.sort(np.argpartition(draws, count)[:count]) if len(draws) > count else np.arange(len(draws))


class Stream:
    """A `Source` that runs a Polars query for each pass.

    Args:
        scratch: Holds the files that the query reads, if they are temporary.
        ordered: Whether the query is sure to give its rows in the same order each time.
    """

    mend = (
        "This table is large, so it is streamed. If memory allows, fit on pp.read_table(path) or "
        "table.collect(), or give the command --in-memory. If not, fit on fewer rows or leave the step out."
    )

    def __init__(self, scan: pl.LazyFrame, head: pl.DataFrame, scratch: Scratch, ordered: bool) -> None:
        self._scan, self.head, self._scratch, self._ordered = scan, head, scratch, ordered
        self._earlier: dict[tuple[str, ...], np.ndarray] = {}
        self._sample_rows = 0
        self._sampled: dict[str, pl.Series] = {}

    def run(self, jobs: Sequence[Job], ids: Sequence[str], tell: Callable[[int], object]) -> list[Tally]:
        def results() -> Iterator[list[Tally]]:
            done = 0
            for batch in self._batches(Needs.of_jobs(jobs), ids):
                yield scanned(jobs, batch)
                tell(done := done + batch.height)

        return merged(results())

    def mapped(
        self, make: Callable[[TrainingBatch], pl.DataFrame], needs: Needs, ids: Sequence[str]
    ) -> pl.LazyFrame:
        schema = make(TrainingBatch(as_frame(self.head.clear()), ids)).schema
        self._prepare(needs, ids)
        return from_pieces(lambda: map(make, self._batches(needs, ids, len(schema))), schema)

    def sample(self, rows: int, seed: int) -> pl.DataFrame:
        return sample_of(pieces_of(self._scan), rows, seed)

    def start_sample(self, rows: int) -> Callable[[Sequence[str]], pl.DataFrame]:
        self._sample_rows, self._sampled = rows, {}

        def finish(names: Sequence[str]) -> pl.DataFrame:
            self._sample_rows, found = 0, self._sampled
            if unread := [name for name in names if name not in found]:
                found |= sample_of(pieces_of(only(self._scan, unread)), rows, 0).to_dict()
            return pl.DataFrame([found[name] for name in names])

        return finish

    def _prepare(self, needs: Needs, ids: Sequence[str]) -> None:
        """Draws hang on positions, which must be the same in every pass. A join's or a grouping's are not."""
        if (needs.shared_draws or needs.distinct_draws) and not self._ordered:
            self._scan, self._ordered = self._scratch.copy(pieces_of(self._scan)), True
        if needs.distinct_draws and ids and tuple(ids) not in self._earlier:
            keys = (batch.keys() for batch in self._batches(Needs(frozenset(ids)), ids))
            self._earlier[tuple(ids)] = occurrence_on_disk(keys, self._scratch.folder())

    def _batches(self, needs: Needs, ids: Sequence[str], width: int = 1) -> Iterator[TrainingBatch]:
        """The pieces, each small enough to be made into this many columns."""
        self._prepare(needs, ids)
        earlier, start = self._earlier.get(tuple(ids)), 0
        names = needs.names(self.head.columns, ids)
        samples = self._sample_rows and not self._sampled.keys() >= set(names)
        reservoir = Reservoir(self._sample_rows, 0)
        for whole in pieces_of(only(self._scan, names)):
            if samples:
                reservoir.add(whole)
            for piece in whole.iter_slices(piece_rows(width)):
                own = None if earlier is None else earlier[start : start + piece.height]
                yield TrainingBatch(as_frame(piece), ids, start, own)
                start += piece.height
        self._sampled |= reservoir.kept.to_dict()
