"""Shift and scale numbers."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np

from prepline.errors import PreplineError
from prepline.program import Expr, ops
from prepline.steps.base import Finite
from prepline.steps.column import ColumnStep
from prepline.summaries import Extent, Moments, Quantiles


class _Scaler(ColumnStep):
    """Subtracts a centre and divides by a scale."""

    def needs(self, x: Expr) -> Moments | Quantiles:
        return Moments(x)

    def line(self, seen: Any) -> tuple[Any, Any]:
        """The centre and the scale, or for a block an array of each. A scale of 0 is taken as 1."""
        raise NotImplementedError

    def build(self, x: Expr, seen: Moments | Quantiles) -> Expr:
        with np.errstate(over="ignore"):
            center, spread = self.line(seen)
        if np.isinf(spread).any():
            raise PreplineError("its range is too wide for a number. Divide it with Derive first.")
        self.learned(center=center, scale=_scale(spread))
        self.note("has no values, and is left as it is.", where=seen.count == 0)
        self.note("has no spread, so its scale is 1.", where=(seen.count > 0) & (spread == 0))
        return (x - center) / _scale(spread)

    def invert(self, y: Expr, seen: Moments | Quantiles) -> Expr:
        center, spread = self.line(seen)
        return y * _scale(spread) + center


def _scale(spread: Any) -> Any:
    return spread + (spread == 0)


class Standardize(_Scaler):
    """Subtract the mean and divide by the population standard deviation.

    Examples:
        >>> pp.Recipe([pp.Standardize()]).fit({"x": [2, 6]}).apply_row({"x": 8})
        array([2.])
    """

    blockwise = True

    def line(self, seen: Moments) -> tuple[Any, Any]:
        return seen.mean, seen.std


class Center(_Scaler):
    """Subtract the mean.

    Examples:
        >>> pp.Recipe([pp.Center()]).fit({"x": [2, 6]}).apply_row({"x": 8})
        array([4.])
    """

    blockwise = True

    def line(self, seen: Moments) -> tuple[Any, Any]:
        return seen.mean, 1.0


class MaxAbsScale(_Scaler):
    """Divide by the largest absolute value, which keeps zeros and signs.

    Examples:
        >>> pp.Recipe([pp.MaxAbsScale()]).fit({"x": [-4, 2]}).apply_row({"x": 1})
        array([0.25])
    """

    blockwise = True

    def needs(self, x: Expr) -> Extent:
        return Extent(x)

    def line(self, seen: Moments) -> tuple[Any, Any]:
        return 0.0, np.maximum(-seen.min, seen.max)


class RobustScale(_Scaler):
    """Subtract the median and divide by the interquartile range.

    Args:
        center: "median", or "q1" to put the first quartile at 0 and the third at 1.

    Examples:
        >>> pp.Recipe([pp.RobustScale()]).fit({"x": [1, 2, 3, 4, 100]}).apply_row({"x": 5})
        array([1.])
    """

    center: Literal["median", "q1"] = "median"

    blockwise = True

    def needs(self, x: Expr) -> Quantiles:
        return Quantiles(x, (0.25, 0.5, 0.75))

    def line(self, seen: Quantiles) -> tuple[Any, Any]:
        first, median, third = seen.values
        return median if self.center == "median" else first, third - first


class Rescale(_Scaler):
    """Map the training range onto another. A constant column maps to `low`.

    Args:
        low: Where the least training value goes.
        high: Where the greatest goes.
        clamp: Hold new values inside the range too.

    Examples:
        >>> pp.Recipe([pp.Rescale(low=-1, high=1)]).fit({"x": [0, 10]}).apply_row({"x": 7.5})
        array([0.5])
    """

    low: Finite = 0.0
    high: Finite = 1.0
    clamp: bool = False

    blockwise = True

    def check(self) -> None:
        if not self.low < self.high:
            raise PreplineError("low must be below high.")

    def needs(self, x: Expr) -> Extent:
        return Extent(x)

    def line(self, seen: Moments) -> tuple[Any, Any]:
        return seen.min, seen.max - seen.min

    def build(self, x: Expr, seen: Any) -> Expr:
        y = super().build(x, seen) * (self.high - self.low) + self.low
        return ops.clip(y, self.low, self.high) if self.clamp else y

    def invert(self, y: Expr, seen: Any) -> Expr:
        return super().invert((y - self.low) / (self.high - self.low), seen)
