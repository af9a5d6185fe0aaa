"""What a pass over a streamed or distributed table is asked for, and what it brings back."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
import polars as pl

from prepline.errors import PreplineError
from prepline.fitting import passes
from prepline.fitting.keys import TrainingBatch
from prepline.program import Check, Expr
from prepline.program.graph import walk
from prepline.summaries import Summary


class Overflow(PreplineError):
    """A summary met an infinity."""


@dataclass(frozen=True, eq=False)
class Selection:
    """Which rows there are at some point of a recipe.

    Attributes:
        stages: In order, the checks that rows must pass and then, if at all, how often each is repeated.
    """

    stages: tuple[tuple[tuple[Check, ...], Expr | None], ...]

    @property
    def exprs(self) -> list[Expr]:
        """All that it computes."""
        conditions = [check.when for checks, _ in self.stages for check in checks]
        return conditions + [times for _, times in self.stages if times is not None]

    def pruned(self, dropped: Iterable[int]) -> Selection:
        """The same rows, without the checks that dropped none, whose columns then need not be read."""
        counts = iter(dropped)
        return Selection(
            tuple((tuple(c for c in checks if next(counts)), times) for checks, times in self.stages)
        )

    def of(self, batch: TrainingBatch) -> tuple[TrainingBatch, list[int]]:
        """Those rows of one piece, and how many each check dropped."""
        dropped: list[int] = []
        for checks, times in self.stages:
            batch, counts = passes.survivors(batch, checks) if checks else (batch, [])
            batch = batch if times is None else passes.repeated(batch, times)
            dropped += counts
        return batch, dropped


class Job(NamedTuple):
    """Summaries to fill from the same rows."""

    selection: Selection
    summaries: Sequence[Summary]


@dataclass
class Tally:
    """A job's result for some of the pieces."""

    read: int
    left: int
    dropped: np.ndarray
    summaries: list[Summary]

    def merge(self, other: Self) -> None:
        """Take in the result for other pieces."""
        self.read, self.left = self.read + other.read, self.left + other.left
        self.dropped = self.dropped + other.dropped
        for own, more in zip(self.summaries, other.summaries, strict=True):
            own.merge(more)


class Needs(NamedTuple):
    """What some expressions need from the table.

    Attributes:
        columns: The inputs that they read.
        shared_draws: Whether they draw numbers that rows with one key share, as folds do.
        distinct_draws: Whether they draw numbers that differ for all rows, as samples do.
    """

    columns: frozenset[str]
    shared_draws: bool = False
    distinct_draws: bool = False

    @classmethod
    def of(cls, exprs: Iterable[Expr], columns: Iterable[str] = ()) -> Needs:
        """The needs of these expressions, with further columns."""
        nodes = walk(exprs)
        draws = [node.attrs for node in nodes if node.op == "draw"]
        distinct = {draw["distinct"] for draw in draws if "by" not in draw}
        groups = (name for draw in draws for name in draw.get("by", ()))
        inputs = (node.attrs["field"].name for node in nodes if node.op == "input")
        return cls(frozenset([*inputs, *groups, *columns]), False in distinct, True in distinct)

    @classmethod
    def of_jobs(cls, jobs: Sequence[Job]) -> Needs:
        """The needs of one pass."""
        summarized = [expr for job in jobs for summary in job.summaries for expr in summary.exprs]
        return cls.of([*summarized, *(expr for job in jobs for expr in job.selection.exprs)])

    def names(self, present: Sequence[str], ids: Sequence[str]) -> list[str]:
        """The columns to read, in the table's order. There is at least one, so that rows can be counted."""
        wanted = self.columns.union(ids if self.shared_draws or self.distinct_draws else ())
        return [name for name in present if name in wanted] or list(present[:1])


class Source(Protocol):
    """A table that is read anew for each pass.

    Attributes:
        head: A few of its rows, and at least one.
        mend: What to tell a user whose step needs all the rows in memory.
    """

    head: pl.DataFrame
    mend: str

    def run(self, jobs: Sequence[Job], ids: Sequence[str], tell: Callable[[int], object]) -> list[Tally]:
        """Make one pass. `tell` may be told how many rows have been read."""

    def mapped(self, make: Callable[[TrainingBatch], pl.DataFrame], needs: Needs, ids: Sequence[str]) -> Any:
        """A lazy table of what `make` gives for each piece."""

    def sample(self, rows: int, seed: int) -> pl.DataFrame:
        """At most this many rows, drawn evenly from all."""

    def start_sample(self, rows: int) -> Callable[[Sequence[str]], pl.DataFrame]:
        """Gives a function for a sample of some columns, which the passes until it is called may gather."""


def scanned(jobs: Sequence[Job], piece: TrainingBatch) -> list[Tally]:
    """The result of each job for one piece."""
    tallies = []
    for job in jobs:
        batch, dropped = job.selection.of(piece)
        summaries = [summary.copy() for summary in job.summaries]
        if not passes.scan(summaries, batch, lambda summary: summary.shrink()):
            raise Overflow
        tallies.append(Tally(piece.height, batch.height, np.array(dropped, np.int64), summaries))
    return tallies


def merged(results: Iterable[list[Tally]]) -> list[Tally]:
    """The results for several pieces as one; empty if there were none."""
    total: list[Tally] = []
    for tallies in results:
        for own, more in zip(total, tallies, strict=False):
            own.merge(more)
        total = total or tallies
    return total
