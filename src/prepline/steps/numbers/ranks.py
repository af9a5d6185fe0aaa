"""Replace numbers with their ranks among the training values."""

from __future__ import annotations

import math
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from prepline.errors import PreplineError
from prepline.program import Expr, ops
from prepline.steps.column import ColumnStep
from prepline.summaries.knots import RankKnots, values_at


def require_finite_range(low: float, high: float) -> None:
    """Refuse a column in which the distance between two values overflows."""
    if math.isinf((float(high) - float(low)) * 4):
        raise PreplineError("its range is too wide for a number. Divide it with Derive first.")


class Quantile(ColumnStep):
    """Map each number to its rank among the training values, from 0 to 1, or to that rank's normal score.

    Ties take their middle rank, at the ends too. Values outside the training range give 0 and 1, or about
    ±5.2, and the inverse stays inside that range. A constant or empty column gives the middle, 0.5 or 0.

    Args:
        to: "uniform" or "normal". Normal scores are right to 1e-4.
        quantiles: How many quantiles to keep. Ranks between them are interpolated.

    Examples:
        >>> pp.Recipe([pp.Quantile()]).fit({"x": [1, 10, 100, 1000, 10000]}).apply_row({"x": 1000})
        array([0.75])
    """

    to: Literal["uniform", "normal"] = "uniform"
    quantiles: Annotated[int, Field(ge=2, le=100_000)] = 1000

    total = True

    def needs(self, x: Expr) -> RankKnots:
        return RankKnots(x, self.quantiles, self.to == "normal")

    def build(self, x: Expr, seen: RankKnots) -> Expr:
        require_finite_range(seen.points[0], seen.points[-1])
        xs, _, ys = seen.knots
        self.learned(quantiles=len(seen.points))
        if len(xs) == 1:
            self.note(f"{'is constant' if seen.count else 'has no values'}, so every value gives {ys[0]:g}.")
        xs, first = np.unique(xs, return_index=True)
        return ops.interpolate(x, xs=xs, ys=ys[first])

    def invert(self, y: Expr, seen: RankKnots) -> Expr:
        _, ranks, ys = seen.knots
        ys, first = np.unique(ys, return_index=True)
        return ops.interpolate(y, xs=ys, ys=values_at(ranks[first], seen.points))
