"""A bounded sample of rows, for what no mergeable statistic can say."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from prepline.algorithms.coded import concatenate, gather
from prepline.program import Expr
from prepline.summaries.base import Summary


class RowSample(Summary):
    """The rows with the `size` smallest draws, in order of draw, however the table was cut up.

    Attributes:
        columns: One for each expression.
        rows: How many rows they were drawn from.
    """

    def __init__(self, exprs: Sequence[Expr], draw: Expr, size: int) -> None:
        super().__init__(draw, *exprs, options=size)
        self.size = size

    def scan(self, *columns: Any) -> None:
        self.rows = len(columns[0])
        self._keep(columns)

    def merge(self, other: Self) -> None:
        self.rows += other.rows
        pairs = zip([self._draws, *self.columns], [other._draws, *other.columns], strict=True)
        self._keep([concatenate(pair) for pair in pairs])

    def _keep(self, columns: Sequence[Any]) -> None:
        draws = columns[0]
        rows = (
            np.argpartition(draws, self.size)[: self.size]
            if len(draws) > self.size
            else np.arange(len(draws))
        )
        rows = rows[np.argsort(draws[rows])]
        self._draws: np.ndarray = draws[rows]
        self.columns: list[Any] = [gather(column, rows) for column in columns[1:]]


class WeightedSample(RowSample):
    """A sample for a step that honours weights. A row is as likely to be drawn whatever it weighs, unless nothing.

    Attributes:
        weights: Those of the rows that were drawn; None if the rows have none.
    """

    weights: np.ndarray | None = None

    def scan(self, *columns: Any, weights: np.ndarray | None = None) -> None:
        super().scan(*columns, *(() if weights is None else [weights]))

    def finish(self) -> None:
        if self.weighted:
            *self.columns, self.weights = self.columns
