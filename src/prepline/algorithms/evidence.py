"""What one column says about the target. No row helps to predict itself, its group or an earlier row."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import polars as pl

from prepline.algorithms.coded import Coded

Folds = Sequence[tuple[np.ndarray, np.ndarray]]


class Evidence:
    """A target, with what is known of how its rows depend on one another.

    Args:
        target: One column of numbers, or the indicators of classes.
        weights: Above zero. They are scaled to a mean of 1, so that a row stays one observation.
        groups: A code from 0 for each row's group. None if rows are independent.
        folds: The training and held-out rows of each fold, where leaving out one row would leak.
        forward: Whether the folds follow time.
    """

    def __init__(
        self,
        target: np.ndarray,
        weights: np.ndarray | None = None,
        groups: np.ndarray | None = None,
        folds: Folds = (),
        forward: bool = False,
    ) -> None:
        self.target, self.groups, self.folds, self.forward = target, groups, folds, forward
        self.weights = np.ones(len(target)) if weights is None else weights / weights.mean()

    @property
    def independent(self) -> int:
        """The number of groups, or else of rows."""
        return len(self.target) if self.groups is None else int(self.groups.max()) + 1

    def observations(self, values: np.ndarray) -> int:
        """How many observations a column has: the rows of one group that agree in it are one."""
        return len(values) if self.groups is None else int(_cells(codes_of(values), self.groups).max()) + 1

    def explained(self, codes: np.ndarray, smooth: float = 3.0) -> float:
        """The share of the target's variance that each level's mean predicts, on rows that it has not seen.

        Args:
            smooth: How many observations at the overall mean are added to each level.
        """
        smooth *= len(codes) / self.observations(codes)
        errors = self._errors_forward if self.forward else self._errors_by_group
        before, after = np.sum([errors(codes, y, smooth) for y in self.target.T], axis=0)
        return float(1 - after / before) if before else 0.0

    def _errors_by_group(self, codes: np.ndarray, y: np.ndarray, smooth: float) -> tuple[float, float]:
        """The squared errors of the overall mean, and of the level's mean in the other groups."""
        cells = np.arange(len(codes)) if self.groups is None else _cells(codes, self.groups)
        y = y - np.average(y, weights=self.weights)
        total, weight = (
            np.bincount(codes, part)[codes] - np.bincount(cells, part)[cells]
            for part in (y * self.weights, self.weights)
        )
        return self.weights @ np.square(y), self.weights @ np.square(y - total / (weight + smooth))

    def _errors_forward(self, codes: np.ndarray, y: np.ndarray, smooth: float) -> tuple[float, float]:
        """The squared errors of the overall mean and of the level's mean, both from earlier rows."""
        before = after = 0.0
        for train, held in self.folds:
            centred = y - np.average(y[train], weights=self.weights[train])
            total, weight = (
                np.bincount(codes[train], part[train], codes.max() + 1)[codes[held]]
                for part in (centred * self.weights, self.weights)
            )
            before += self.weights[held] @ np.square(centred[held])
            after += self.weights[held] @ np.square(centred[held] - total / (weight + smooth))
        return before, after

    def correlation(self, x: np.ndarray) -> float:
        """The share of the target's variance that a straight line in `x` explains, where `x` is not missing."""
        known = ~np.isnan(x)
        if known.sum() < 3:
            return 0.0
        if self.forward and self.folds:
            return self._correlation_forward(x / (np.abs(x[known]).max() or 1.0), known)
        weights, x, y = self.weights[known], x[known] / (np.abs(x[known]).max() or 1.0), self.target[known]
        x, y = x - np.average(x, weights=weights), y - np.average(y, axis=0, weights=weights)
        spread = (weights @ np.square(x)) * (weights @ np.square(y)).sum()
        return float(np.square((weights * x) @ y).sum() / spread) if spread else 0.0

    def _correlation_forward(self, x: np.ndarray, known: np.ndarray) -> float:
        """The same share, for a line that is fitted on earlier rows and judged on later ones."""
        before = after = 0.0
        for train, held in ((train[known[train]], held[known[held]]) for train, held in self.folds):
            if len(train) < 3:
                continue
            weights = self.weights[train]
            u, v = (part - weights @ part[train] / weights.sum() for part in (x, self.target))
            slope = (weights * u[train]) @ v[train] / (weights @ np.square(u[train]) or np.inf)
            before += (self.weights[held] @ np.square(v[held])).sum()
            after += (self.weights[held] @ np.square(v[held] - u[held, None] * slope)).sum()
        return max(0.0, float(1 - after / before)) if before else 0.0

    def standard_errors(self, gains: np.ndarray) -> float:
        """How many standard errors the sum of the rows' gains lies above zero. A group counts once."""
        if self.groups is not None:
            gains = np.bincount(self.groups, gains)
        return float(gains.sum() / (gains.std() * np.sqrt(len(gains)) or np.inf))


def _cells(codes: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """A code for each pair of a level and a group."""
    return codes_of(codes.astype(np.int64) * (groups.max() + 1) + groups)


def _ranks(x: np.ndarray) -> np.ndarray:
    return pl.Series(x).rank().cast(pl.Float64).to_numpy()


def codes_of(values: pl.Series | np.ndarray) -> np.ndarray:
    """A code for each distinct value, missing included."""
    if isinstance(values, np.ndarray):
        return np.unique(values, return_inverse=True)[1]
    return Coded.of(values.to_list()).codes


def is_thin(codes: np.ndarray, groups: np.ndarray | None = None) -> bool:
    """Whether the usual level has too few rows, or groups, for a tree to learn its mean by itself."""
    if groups is not None:
        codes = codes[np.unique(_cells(codes, groups), return_index=True)[1]]
    return bool(np.median(np.bincount(codes)) < 40)


def is_period(codes: np.ndarray, times: np.ndarray) -> bool:
    """Whether the levels follow one another in time and never return, as "2024-01" and "2024-02" do."""
    order = np.argsort(times, kind="stable")
    codes, times = codes[order], times[order]
    first, last = (np.unique(line, return_index=True)[1] for line in (codes, codes[::-1]))
    # The rows, of any level, from each level's first time to its last.
    spans = np.searchsorted(times, times[::-1][last], "right") - np.searchsorted(times, times[first])
    # A little overlap is allowed, as where the periods are in local time.
    return bool(len(spans) >= 3 and spans.sum() <= 1.1 * len(codes) and spans.max() <= 0.75 * len(codes))


def bins_of(x: np.ndarray, bins: int) -> np.ndarray:
    """Codes of about equally frequent ranges, with one more for missing."""
    middles = (_ranks(x) - 0.5) / len(x)
    return np.where(np.isnan(x), bins, np.floor(middles * bins)).astype(np.intp)


def skewness(x: np.ndarray, weights: np.ndarray | None = None) -> float:
    """The third standardized moment of values that are not missing."""
    x = x / (np.abs(x).max() or 1.0)
    centred = x - np.average(x, weights=weights)
    squares = centred * centred
    variance, third = np.average(squares, weights=weights), np.average(squares * centred, weights=weights)
    return float(third / variance**1.5) if variance > 1e-24 else 0.0


def gives_away(
    values: pl.Series | np.ndarray,
    target: np.ndarray,
    classes: int,
    surely: bool = True,
    groups: np.ndarray | None = None,
) -> bool:
    """Whether a column settles the target by itself. That holds or fails whatever the weights and times.

    Args:
        values: Levels as a series, or numbers as an array.
        target: One column of numbers, or the indicators of classes.
        classes: The number of classes; 0 for regression.
        surely: Ask for enough evidence to drop the column, and not just to point it out.
        groups: A code from 0 for each row's group.
    """
    evidence, codes = Evidence(target, groups=groups), codes_of(values)
    # A group whose rows agree in the column and in the target is one observation.
    if max(evidence.observations(codes), evidence.observations(target[:, 0])) < (100 if surely else 50):
        return False
    share = 0.995 if surely else 0.94 if classes else 0.98
    if evidence.explained(codes, smooth=1e-9) >= share:
        return True
    if not isinstance(values, np.ndarray):
        return False
    if not classes:
        known = ~np.isnan(values)
        ranked = Evidence(_ranks(target[known, 0])[:, None]).correlation(_ranks(values[known]))
        if surely:
            return bool(known.mean() > 0.9 and ranked > 0.999 and evidence.correlation(values) > 0.5)
        return bool(known.mean() >= 0.5 and ranked > share)
    if not surely and evidence.explained(bins_of(values, min(200, len(values) // 10)), smooth=1e-9) >= share:
        return True
    # In the column's order, each class is one or two unbroken runs.
    labels = (target @ np.arange(1, target.shape[1] + 1))[
        np.lexsort((np.arange(len(values)) * 0.618 % 1, values))
    ]
    sizes = np.bincount(labels.astype(np.intp))
    return bool(len(labels) - sizes.max() >= 30 and np.count_nonzero(np.diff(labels)) < classes + 1)
