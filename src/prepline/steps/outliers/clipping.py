"""Hold numbers inside bounds."""

from __future__ import annotations

from prepline.errors import PreplineError
from prepline.program import Expr, ops
from prepline.steps.base import Finite, Share
from prepline.steps.column import ColumnStep
from prepline.summaries import Quantiles


class _Bounded(ColumnStep):
    on_target = "training"
    total = True

    def invert(self, y: Expr, seen: object) -> Expr:
        return y


class Clip(_Bounded):
    """Hold numbers between declared bounds.

    Inverting leaves them so. As a target step it changes the training table only.

    Args:
        low: The least result.
        high: The greatest.

    Examples:
        >>> pp.Recipe([pp.Clip(low=0, high=100)]).fit({"score": [50]}).apply_row({"score": 104})
        array([100.])
    """

    low: Finite | None = None
    high: Finite | None = None

    def check(self) -> None:
        if self.low is None and self.high is None:
            raise PreplineError("give low, high or both.")
        if self.low is not None and self.high is not None and self.low > self.high:
            raise PreplineError("low must not be above high.")

    def build(self, x: Expr, seen: None) -> Expr:
        return ops.clip(x, self.low, self.high)


class Winsorize(_Bounded):
    """Hold numbers between two quantiles of the training values.

    A column whose two quantiles are equal is left as it is, since it would become constant. Inverting leaves
    values held. As a target step it changes the training table only.

    Args:
        low: The lower quantile; None for no bound.
        high: The upper quantile; None for no bound.

    Examples:
        >>> pp.Recipe([pp.Winsorize(high=0.75)]).fit({"x": [1, 2, 3, 4, 90]}).apply_row({"x": 90})
        array([4.])
    """

    low: Share | None = 0.01
    high: Share | None = 0.99

    @property
    def _shares(self) -> tuple[float, float]:
        return self.low or 0.0, 1.0 if self.high is None else self.high

    def check(self) -> None:
        if self._shares[0] >= self._shares[1]:
            raise PreplineError("low must be below high. Both are quantiles, such as 0.05 and 0.95.")

    def needs(self, x: Expr) -> Quantiles:
        return Quantiles(x, self._shares)

    def build(self, x: Expr, seen: Quantiles) -> Expr:
        low, high = seen.values
        if low == high:
            self.note("has no spread between its quantiles, and is left as it is.")
            return x
        bounds = {"low": None if self.low is None else low, "high": None if self.high is None else high}
        self.learned(**bounds)
        return ops.clip(x, **bounds)
