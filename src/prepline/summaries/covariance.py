"""Sums of products between two sets of features, over the rows that hold both of a pair."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from prepline.program import Expr
from prepline.summaries.base import Summary
from prepline.summaries.weights import divisor

_BLOCK = 1 << 17


class Side(NamedTuple):
    """Features side by side: single columns and dense blocks, then sparse blocks.

    Attributes:
        shift: What to take from each before multiplying, so that nothing cancels. 0 for a sparse one.
        unit: What to divide each by, so that nothing overflows. A power of two.
        gaps: Whether each is ever missing. A sparse one never is.
    """

    exprs: Sequence[Expr]
    shift: np.ndarray
    unit: np.ndarray
    gaps: np.ndarray

    @classmethod
    def around(cls, exprs: Sequence[Expr], *figures: np.ndarray) -> Side:
        """From each feature's shift, least and greatest values, and number of missing rows."""
        shift, low, high, missing = figures
        reach = np.maximum(np.abs(high / 2 - shift / 2), np.abs(low / 2 - shift / 2))
        return cls(exprs, shift, np.ldexp(1.0, np.clip(np.frexp(reach)[1], -1000, 1023)), missing > 0)

    @property
    def dense(self) -> int:
        """How many are not sparse."""
        return sum(expr.width or 1 for expr in self.exprs if not expr.sparse)

    def values(self, columns: Sequence[Any], rows: slice) -> tuple[list[Any], np.ndarray]:
        """Some rows, shifted and scaled, with a row for each feature and 0 for missing; and which are held.

        The values come as a dense matrix, a sparse one, or both. The marks have a row of ones, then a row
        for each feature with gaps.
        """
        height = len(range(*rows.indices(columns[0].shape[0])))
        split, size = sum(not expr.sparse for expr in self.exprs), self.dense
        parts, held = [], np.ones((1 + int(self.gaps.sum()), height))
        if split:
            dense = np.vstack([column[rows].T for column in columns[:split]], dtype=np.float64)
            dense /= self.unit[:size, None]
            dense -= (self.shift / self.unit)[:size, None]
            if len(held) > 1:
                gaps = np.isnan(dense)
                held[1:] = ~gaps[self.gaps[:size]]
                dense[gaps] = 0.0
            parts.append(dense)
        if columns[split:]:
            from scipy import sparse

            rest = sparse.hstack([block[rows] for block in columns[split:]], "csr", np.float64)
            rest.data = rest.data / self.unit[size:].take(rest.indices)
            parts.append(sparse.csr_array(rest).T)
        return parts, held

    @property
    def marks(self) -> Any:
        """For each feature, its row among the marks. Without gaps, one row serves all."""
        return np.cumsum(self.gaps) * self.gaps if self.gaps.any() else [0]


class Covariance(Summary):
    """Sums for each pair of a left and a right feature, of the values as their `Side` shifts and scales them.

    Each attribute broadcasts to a row for each left feature and a column for each right one.

    Attributes:
        count: How many rows hold both.
        left: The sum of the left feature over those rows; `left_squares` is that of its square.
        right: The same for the right feature, with `right_squares`.
        products: The sum of their product.
    """

    def __init__(self, left: Side, right: Side | None = None) -> None:
        sides = [left, right] if right else [left]
        options = tuple(array.tobytes() for side in sides for array in (side.shift, side.unit, side.gaps))
        super().__init__(*(expr for side in sides for expr in side.exprs), options=options)
        self._sides = left, right

    def scan(self, *columns: Any, weights: np.ndarray | None = None) -> None:
        left, right = self._sides
        split, width = len(left.exprs), len((right or left).unit)
        # Enough rows at a time that adding up the results costs little beside making them.
        step = max(_BLOCK // max(left.dense, 1), min(8 * width, 1 << 14), 512)
        self._sums: list[np.ndarray] = []
        for start in range(0, max(columns[0].shape[0], 1), step):
            rows = slice(start, start + step)
            x, x_held = left.values(columns[:split], rows)
            y, y_held = right.values(columns[split:], rows) if right else (x, x_held)
            weighed, x_counts, y_counts = x, x_held, y_held
            if weights is not None:
                own = weights[rows]
                weighed, x_counts, y_counts = [part * own for part in x], x_held * own, y_held * own
            sums = [
                _products(weighed, y),
                x_counts @ y_held.T,
                *_sums(x, y_counts),
                *(_sums(y, x_counts) if right else ()),
            ]
            self._add(sums)

    def merge(self, other: Self) -> None:
        self._add(other._sums)

    def _add(self, sums: list[np.ndarray]) -> None:
        self._sums = [a + b for a, b in zip(self._sums, sums, strict=True)] if self._sums else sums

    def finish(self) -> None:
        left, right = self._sides[0].marks, (self._sides[1] or self._sides[0]).marks
        self.products, count, *sums = self._sums
        self.count = count[left][:, right]
        self.left, self.left_squares = (own[:, right] for own in sums[:2])
        self.right, self.right_squares = (own[:, left].T for own in sums[-2:])

    def centred(self) -> np.ndarray:
        """The sums of products about each pair's own means."""
        return self.products - self.left * (self.right / divisor(self.count))

    def spreads(self) -> list[np.ndarray]:
        """The left and the right sums of squares about those means; 0 where only rounding is left."""
        found = []
        for total, squares in ((self.left, self.left_squares), (self.right, self.right_squares)):
            spread = squares - total * total / divisor(self.count)
            found.append(np.where(spread > 1e-13 * squares, spread, 0.0))
        return found

    def correlations(self) -> np.ndarray:
        """Pearson's correlations; 0 where either of a pair is constant."""
        result = self.centred()
        for spread in self.spreads():
            result /= np.sqrt(np.where(spread > 0, spread, np.inf))
        return np.clip(result, -1, 1, out=result)


def _products(x: list[Any], y: list[Any]) -> np.ndarray:
    pieces = [[a @ b.T for b in y] for a in x]
    return np.block([[p if isinstance(p, np.ndarray) else p.toarray() for p in row] for row in pieces])


def _sums(x: list[Any], held: np.ndarray) -> list[np.ndarray]:
    return [_products(x, [held]), _products([part * part for part in x], [held])]
