"""Single columns and blocks as one matrix, for the steps that look at many features at once."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field, Strict

from prepline.errors import PreplineError, counted, listed, quote
from prepline.program import NUMBER, Column, Expr, ops
from prepline.program.primitives.subsets import take_columns
from prepline.steps.selectors import indicators, numeric
from prepline.steps.table import Table
from prepline.summaries import Moments
from prepline.summaries.covariance import Side
from prepline.summaries.ranges import BlockRanges

NUMBERS_AND_INDICATORS = numeric() | indicators()
# A sample is cut so that its dense part holds at most this many values.
_SAMPLE_CELLS = 2**26
_LISTED = 200

# A whole number is a count, and a fraction is a share.
CountOrShare = Annotated[int, Strict(), Field(ge=1)] | Annotated[float, Field(gt=0, le=1)]


class Part(NamedTuple):
    """A column, or the columns of a block that are in use, with their places in it."""

    column: Column
    expr: Expr
    indices: np.ndarray

    def name(self, at: int) -> str:
        """The name of one of its features."""
        return _name(self.column, self.indices[at])


def _name(column: Column, index: int) -> str:
    if not column.expr.width:
        return column.name
    return column.labels[index] if column.labels else f"{column.name}_{index}"


class FeatureSet:
    """The features of these columns: dense ones first, and otherwise in order of name, not of position.

    The columns of a sparse block that are zero in every training row are left out.

    Attributes:
        min: Each feature's least value; likewise `max`, `mean`, and how many rows are `missing`.
        stored: How many rows hold an entry. In a sparse block the rest are zeros.
        rows: How many rows there are. Like the other counts, it is a sum of weights if the rows have any.
    """

    def __init__(self, table: Table, names: Sequence[str]) -> None:
        self._table = table
        columns = [table.layout.columns[name] for name in names]
        self._columns = sorted(columns, key=lambda column: (column.expr.sparse, column.name))
        exprs = [c.expr if c.expr.width else table.read(c.name, NUMBER) for c in self._columns]
        summaries: list[Any] = [BlockRanges(expr) if expr.width else Moments(expr) for expr in exprs]
        table.learn(*summaries)
        self.parts: list[Part] = []
        self.rows, figures = 0, [np.zeros((5, 0))]
        for column, expr, seen in zip(self._columns, exprs, summaries, strict=True):
            self.rows = seen.rows if expr.width else seen.count + seen.missing
            indices, stored = (seen.indices, seen.stored) if expr.width else (np.zeros(1, np.intp), self.rows)
            if len(indices):
                used = take_columns(expr, indices=indices) if expr.sparse else expr
                self.parts.append(Part(column, used, indices))
                figures.append(np.reshape([seen.min, seen.max, seen.mean, seen.missing, stored], (5, -1)))
        self.min, self.max, self.mean, self.missing, self.stored = np.hstack(figures)
        self.exprs = [part.expr for part in self.parts]
        self._starts = np.cumsum([0, *(len(part.indices) for part in self.parts)])
        self.dense = sum(len(part.indices) for part in self.parts if not part.expr.sparse)

    def __len__(self) -> int:
        return len(self.min)

    @property
    def varies(self) -> np.ndarray:
        """Whether each takes two values or more. Missing counts as one."""
        return (self.min < self.max) | ((self.missing > 0) & (self.missing < self.rows * (1 - 1e-12)))

    def _find(self, feature: int) -> tuple[Part, int]:
        at = int(self._starts.searchsorted(feature, side="right")) - 1
        return self.parts[at], int(feature - self._starts[at])

    def name(self, feature: int) -> str:
        """A feature's name."""
        part, at = self._find(feature)
        return part.name(at)

    def expr(self, feature: int) -> Expr:
        """A feature by itself."""
        part, at = self._find(feature)
        return ops.pick(part.expr, index=at) if part.expr.width else part.expr

    def spans(self) -> Iterator[tuple[Part, slice]]:
        """Each part, with the features that it holds."""
        return zip(self.parts, map(slice, self._starts, self._starts[1:]), strict=True)

    def require_at_most(self, limit: int, mend: str) -> None:
        """Refuse more features than the step can work on."""
        if len(self) > limit:
            raise PreplineError(
                f"it works on at most {limit:,} features, and was given {len(self):,}. {mend}"
            )

    def require_complete(self) -> None:
        """Refuse training rows with gaps."""
        if self.missing.any():
            feature = int(np.argmax(self.missing > 0))
            raise PreplineError(
                f"column {quote(self.name(feature))} is missing in {counted(math.ceil(self.missing[feature]), 'row')}. "
                "Add Impute before it."
            )

    def side(self) -> Side:
        """The features, ready to be multiplied."""
        shift = np.where(np.arange(len(self)) < self.dense, self.mean, 0.0)
        return Side.around(self.exprs, shift, self.min, self.max, self.missing)

    def sample(
        self, size: int, beside: Sequence[Expr] = ()
    ) -> tuple[list[Any], list[Any], np.ndarray | None]:
        """A seeded sample of the rows: a column or matrix for each part, those for `beside`, and any weights."""
        size = min(size, max(_SAMPLE_CELLS // max(self.dense, 1), 1000))
        columns, weights = self._table.training.weighted_sample([*self.exprs, *beside], size)
        return columns[: len(self.parts)], columns[len(self.parts) :], weights

    def keep(self, kept: np.ndarray) -> None:
        """Drop from the table all but the features that are marked. A sparse block stays one."""
        places = self._chosen(
            {part.column.name: part.indices[kept[span]].tolist() for part, span in self.spans()}
        )
        made: dict[str, list[Column]] = {}
        for column in self._columns:
            x, own = column.expr, places.get(column.name, [])
            if len(own) == (x.width or 1):
                continue
            names = tuple(_name(column, index) for index in own)
            if own and x.sparse:
                made[column.name] = [Column(column.name, take_columns(x, indices=own), names)]
            else:
                made[column.name] = [
                    Column(name, ops.pick(x, index=at)) for name, at in zip(names, own, strict=True)
                ]
        self._table.replace(made, checked=False)
        total = sum(column.expr.width or 1 for column in self._columns)
        if dropped := total - sum(map(len, places.values())):
            gone = (
                _name(part.column, index)
                for part in self.parts
                for index in np.setdiff1d(part.indices, places[part.column.name])
            )
            first = list(islice(gone, 8))
            shown = f": {listed(first)}{' and others' * (dropped > len(first))}" if first else ""
            self._table.note(f"Dropped {dropped:,} of {counted(total, 'feature')}{shown}.")

    def _chosen(self, places: dict[str, list[int]]) -> dict[str, list[int]]:
        """The places to keep in each column: these, or under `like=` those of the features that were kept before."""
        fresh = [_name(column, index) for column in self._columns for index in places.get(column.name, ())]
        names = self._table.choices().names(fresh, "feature")
        if names == set(fresh):
            return places
        return {c.name: [at for at, name in enumerate(c.names) if name in names] for c in self._columns}

    def record(self, features: Sequence[int] | np.ndarray, **values: Sequence[Any] | np.ndarray) -> None:
        """Record values for `describe`, one for each of the first of these features."""
        for at, feature in enumerate(features[:_LISTED]):
            own = {key: np.asarray(items[at]).item() for key, items in values.items()}
            self._table.learned(self.name(feature), **own)
