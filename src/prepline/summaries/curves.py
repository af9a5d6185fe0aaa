"""The Box-Cox and Yeo-Johnson curves, and the power that makes a column most nearly normal.

Both curves are `expm1(k * u) / k` of a logarithm `u`. For Box-Cox, `u` is `log(x)` and `k` is the power. For
Yeo-Johnson, `u` is `log1p(abs(x))` with the sign of `x`, and below zero `k` is the power less 2.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from prepline.program import Expr
from prepline.summaries.quantiles import Distribution

MAX_POWER = 50.0
# The slope of the curve may change by exp(this) over the data. Beyond it, distinct values become one.
_MAX_BEND = 20.0
_MAX_EXPONENT = 700.0
_CELLS = 512


class Curve(NamedTuple):
    """A fitted power curve.

    Attributes:
        signed: True for Yeo-Johnson, and False for Box-Cox.
        unit: What the logarithm's argument is first divided by, with the sign of the side of zero that it
            applies to. This only shifts and scales the result, and keeps years from overflowing. 0 for none.
        mean: Of the training values, on the curve.
        scale: Their standard deviation there, or 1.
    """

    signed: bool
    power: float = 1.0
    unit: float = 0.0
    mean: float = 0.0
    scale: float = 1.0

    def logs(self, values: np.ndarray) -> np.ndarray:
        """`u`, for values on the side of zero that the unit applies to."""
        if self.signed and not self.unit:
            return np.copysign(np.log1p(np.abs(values)), values)
        sign, unit = math.copysign(1, self.unit), self.unit or 1.0
        ratios = (values + sign if self.signed else values) / unit
        return sign * np.log(np.clip(ratios, 5e-324, 1e308))

    def bent(self, logs: np.ndarray, negatives: int) -> np.ndarray:
        """The curve at these logarithms, of which the first few are of negative values."""
        sides = (logs[:negatives], self.power - 2), (logs[negatives:], self.power)
        parts = [np.expm1(u * k) / k if k else u for u, k in sides if len(u)]
        return parts[0] if len(parts) == 1 else np.concatenate([logs[:0], *parts])

    def at(self, values: np.ndarray) -> np.ndarray:
        """The standardized curve at rising training values."""
        return (self.bent(self.logs(values), int(values.searchsorted(0))) - self.mean) / self.scale


def fit_curve(
    values: np.ndarray,
    counts: np.ndarray,
    signed: bool,
    power: float | None = None,
    standardize: bool = True,
    max_power: float = MAX_POWER,
) -> Curve:
    """The curve for rising values: with this power, or else the likeliest. Unless `signed`, all are positive."""
    if not len(values):
        return Curve(signed)
    middle = float(values[len(values) // 2])
    unit = middle
    if signed:
        unit = middle + math.copysign(1, middle) if values[0] >= 0.01 or values[-1] <= -0.01 else 0.0
    curve = Curve(signed, unit=unit if standardize else 0.0)
    logs, negatives, weights = curve.logs(values), int(values.searchsorted(0)), counts / counts.sum()
    if power is None:
        power = _likeliest(curve, logs, weights, negatives, max_power) if logs[0] < logs[-1] else 1.0
    curve = curve._replace(power=power)
    if not standardize:
        return curve
    mean, std = spread(curve.bent(logs, negatives), weights)
    return curve._replace(mean=mean, scale=std or 1.0)


def spread(values: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """The mean and deviation of values that are extreme at the ends, by weights that sum to 1."""
    first, last = float(values[0]), float(values[-1])
    if first == last:
        return first, 0.0
    size = max(abs(first), abs(last))
    scaled = values / size
    # einsum, unlike a dot product, starts no threads of its own inside the pool's.
    mean = float(np.einsum("i,i", scaled, weights))
    scaled -= mean
    scaled *= scaled
    return mean * size, math.sqrt(np.einsum("i,i", scaled, weights)) * size


def _likeliest(curve: Curve, logs: np.ndarray, weights: np.ndarray, negatives: int, limit: float) -> float:
    from scipy.optimize import minimize_scalar

    bounds = _bounds(logs, negatives, limit)
    below = _condensed(logs[:negatives], weights[:negatives])
    above = _condensed(logs[negatives:], weights[negatives:])
    logs, weights = map(np.concatenate, zip(below, above, strict=True))
    mean_log = float(logs @ weights)

    def cost(power: float) -> float:
        std = spread(Curve(curve.signed, power).bent(logs, len(below[0])), weights)[1]
        return math.log(std) - power * mean_log if 0 < std < math.inf else math.inf

    best = minimize_scalar(cost, bounds=bounds, method="bounded", options={"xatol": 1e-8})
    # Over a nearly constant column every power is a straight line, and only 1 stays so outside it.
    return float(best.x) if best.fun < cost(1.0) - 1e-7 else 1.0


def _bounds(logs: np.ndarray, negatives: int, limit: float) -> tuple[float, float]:
    """The powers under which the training values neither collapse nor overflow."""
    first, last = float(logs[0]), float(logs[-1])
    top_shift, bottom_shift = 2.0 * (negatives == len(logs)), 2.0 * (negatives > 0)
    low = top_shift - _MAX_BEND / max(last - min(first, 0), 1e-9)
    high = bottom_shift + _MAX_BEND / max(max(last, 0) - first, 1e-9)
    # Any power up to a cube may flatten the values that are next to nothing, however small the least is.
    if negatives == len(logs) and first < 1:
        low = min(low, -1.0)
    elif not negatives and last > -1:
        high = max(high, 3.0)
    low = max(low, -limit, bottom_shift - _MAX_EXPONENT / max(-first, 1e-9))
    high = min(high, limit, top_shift + _MAX_EXPONENT / max(last, 1e-9))
    return min(low, 1.0), max(high, 1.0)


def _condensed(logs: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Two points for each narrow cell of rising logarithms, with its mean and variance.

    The likelihood is smooth, so they give it to about eight digits, however many rows there are.
    """
    if len(logs) <= 4 * _CELLS:
        return logs, weights
    starts = np.unique(logs.searchsorted(np.linspace(logs[0], logs[-1], _CELLS, endpoint=False)))
    offsets = logs - logs[0]
    weighted = offsets * weights
    totals = np.add.reduceat(weights, starts)
    means = np.add.reduceat(weighted, starts) / totals
    weighted *= offsets
    stds = np.sqrt(np.maximum(np.add.reduceat(weighted, starts) / totals - means * means, 0))
    return np.column_stack([means - stds, means + stds]).ravel() + logs[0], np.repeat(totals / 2, 2)


class PowerFit(Distribution):
    """The likeliest power curve of a number. For Box-Cox, only the positive values count.

    Attributes:
        curve: The result.
        distinct: How many distinct values it was fitted to, counting to 2.
        min: The least of those, and `max` the greatest; 0 when there are none.
    """

    def __init__(self, x: Expr, signed: bool, standardize: bool, max_power: float) -> None:
        super().__init__(x)
        self.key = (self.key, signed, standardize, max_power)
        self._signed, self._standardize, self._max_power = signed, standardize, max_power

    def finish(self) -> None:
        super().finish()
        first = 0 if self._signed else self.values.searchsorted(0, side="right")
        values, counts = self.values[first:], self.counts[first:]
        del self.values, self.counts  # A wide table would otherwise be held a second time.
        self.curve = fit_curve(values, counts, self._signed, None, self._standardize, self._max_power)
        self.distinct = min(len(values), 2)
        self.min, self.max = map(float, values[[0, -1]] if len(values) else (0, 0))
