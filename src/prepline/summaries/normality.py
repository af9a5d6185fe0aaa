"""Try the usual transforms on a number, and score how normal each leaves it."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from prepline.program import Expr
from prepline.summaries.curves import Curve, fit_curve, spread
from prepline.summaries.quantiles import Distribution

# The most values for which the Shapiro-Wilk coefficients are known to be right.
SAMPLE = 5000
_TAIL = 0.01
_FIXED = {"log": 0.0, "square root": 1 / 2, "cube root": 1 / 3}
# Royston's (1992) corrections to the two outermost coefficients, as polynomials in 1 / sqrt(n).
_ROYSTON = (
    (-2.706056, 4.434685, -2.071190, -0.147981, 0.221157, 0.0),
    (-3.582633, 5.682633, -1.752461, -0.293762, 0.042981, 0.0),
)


@lru_cache(maxsize=64)
def _coefficients(size: int) -> np.ndarray:
    from scipy.special import ndtri

    scores = ndtri((np.arange(1, size + 1) - 0.375) / (size + 0.25))
    weights = scores / np.linalg.norm(scores)
    ends = 2 if size > 5 else 1 if size > 3 else 0
    for at in range(ends):
        weights[-1 - at] += np.polyval(_ROYSTON[at], size**-0.5)
        weights[at] = -weights[-1 - at]
    inner = weights[ends : size - ends]
    inner *= math.sqrt(1 - 2 * weights[:ends] @ weights[:ends]) / np.linalg.norm(inner)
    return weights


def shapiro_wilk(rising: np.ndarray) -> float:
    """The statistic W of sorted values of moderate size: 1 if they are normal, and 0 if constant."""
    if not rising[0] < rising[-1]:
        return 0.0
    centred = rising - rising.mean()
    return float((_coefficients(len(rising)) @ centred) ** 2 / (centred @ centred))


class Candidate(NamedTuple):
    """A transform: hold the value between two bounds, then put it on a curve.

    Attributes:
        straight: Whether there is no curve, and only its mean and scale apply.
    """

    name: str
    curve: Curve
    low: float
    high: float
    winsorized: bool = False
    straight: bool = False

    def at(self, rising: np.ndarray) -> np.ndarray:
        """The result for sorted training values."""
        held = np.clip(rising, self.low, self.high)
        return (held - self.curve.mean) / self.curve.scale if self.straight else self.curve.at(held)

    def fitted(self, values: np.ndarray, counts: np.ndarray, power: float | None) -> Candidate:
        """With its curve fitted to rising values: of this power, or else the likeliest."""
        held = np.clip(values, self.low, self.high)
        if not self.straight:
            return self._replace(curve=fit_curve(held, counts, self.curve.signed, power))
        mean, std = spread(held, counts / counts.sum())
        return self._replace(curve=Curve(True, mean=mean, scale=std or 1.0))


class Normality(Distribution):
    """The candidate transforms of a number, simplest first.

    They are fitted and scored on at most `SAMPLE` values at evenly spaced ranks, which no row order changes.

    Args:
        zeros: Whether 0 means "has none", and is left out; None to tell by whether it stands out.

    Attributes:
        has_none: Whether zeros were left out, of `values` and `counts` too.
        candidates: Empty if no value is left.
        scores: Each one's Shapiro-Wilk statistic.
    """

    def __init__(self, x: Expr, zeros: bool | None, winsorize: bool) -> None:
        super().__init__(x)
        self.key = (self.key, zeros, winsorize)
        self._zeros, self._winsorize = zeros, winsorize

    def finish(self) -> None:
        super().finish()
        self.has_none = self._zero_stands_out() if self._zeros is None else self._zeros
        if self.has_none:
            self.values, self.counts = self.values[self.values != 0], self.counts[self.values != 0]
        self.candidates: list[Candidate] = []
        self.scores: list[float] = []
        if not len(self.values):
            return
        ends = np.cumsum(self.counts)
        size = min(self.observations, SAMPLE)
        sample = self.values[ends.searchsorted((np.arange(size) + 0.5) * (ends[-1] / size))]
        values, counts = np.unique(sample, return_counts=True)
        whole = float(self.values[0]), float(self.values[-1])
        tails = float(sample[int(size * _TAIL)]), float(sample[-1 - int(size * _TAIL)])
        plans = _plans(*whole, False)
        if self._winsorize and tails != whole and tails[0] < tails[1]:
            plans += _plans(*tails, True)
        # Every transform of two values is the same, once standardized.
        for plan, power in plans if len(values) > 2 else plans[:1]:
            self.candidates.append(candidate := plan.fitted(values, counts, power))
            self.scores.append(np.nan_to_num(shapiro_wilk(np.repeat(candidate.at(values), counts))).item())

    def _zero_stands_out(self) -> bool:
        """Whether 0 is the least value and far commoner than the next, in more than a column of 0 and 1."""
        if len(self.values) < 2 or self.values[0] != 0 or (len(self.values) == 2 and self.values[1] == 1):
            return False
        return bool(self.counts[0] >= max(5 * self.counts[1], self.count / 100))


def _plans(low: float, high: float, winsorized: bool) -> list[tuple[Candidate, float | None]]:
    """The transforms that suit a range, each with its power if that is fixed."""

    def plan(name: str, signed: bool, power: float | None) -> tuple[Candidate, float | None]:
        title = f"winsorized {name}" if winsorized else name
        return Candidate(title, Curve(signed), low, high, winsorized, power == 1), power

    shift = " of 1 + x" if low == 0 else ""
    fixed = [plan(name + shift, low == 0, power) for name, power in _FIXED.items() if low >= 0]
    box_cox = [plan("Box-Cox", False, None)] if low > 0 else []
    return [plan("identity", True, 1.0), *fixed, *box_cox, plan("Yeo-Johnson", True, None)]
