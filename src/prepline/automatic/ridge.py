"""A quick linear model of the target, to judge features by."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from prepline.algorithms.evidence import Evidence

Rows = np.ndarray | slice
_PENALTIES = (1.0, 10.0, 100.0, 1000.0)


class Ridge:
    """Ridge regression with its penalty chosen on held-out rows; for two classes, logistic regression.

    Rows are held out by the folds of the evidence, or one at a time if it has none.

    Args:
        target: In place of the evidence's own.

    Attributes:
        residual: For logistic regression, the weighted residual of the last Newton step.
        left_out: Each row's prediction when it is held out; NaN if it never is. Regression only.
    """

    def __init__(
        self,
        features: np.ndarray,
        evidence: Evidence,
        logistic: bool = False,
        target: np.ndarray | None = None,
    ) -> None:
        target = evidence.target if target is None else target
        self._evidence, self._weights = evidence, np.sqrt(evidence.weights)[:, None]
        centred, response = (_centred(part, evidence.weights) for part in (features, target))
        errors = (_errors_by_fold if evidence.folds else _errors_by_row)(centred, response, evidence)
        best = int(np.argmin([np.nansum(np.square(error * self._weights)) for error in errors]))
        penalty, self.left_out = _PENALTIES[best], target - errors[best]
        design, root = np.column_stack([centred, np.ones(len(target))]), self._weights
        response = response * root
        ridge = np.diag([*[penalty / 8 if logistic else penalty] * centred.shape[1], 1e-9])
        self.coefficients = np.zeros((design.shape[1], target.shape[1]))
        for _ in range(6 if logistic else 1):
            score = design @ self.coefficients
            if logistic:
                chance = 1 / (1 + np.exp(-np.clip(score, -7, 7)))
                spread = np.sqrt(chance * (1 - chance))
                self._weights, response = root * spread, root * (score * spread + (target - chance) / spread)
            self._design = design * self._weights
            self._inverse = np.linalg.inv(self._design.T @ self._design + ridge)
            self.coefficients = self._inverse @ (self._design.T @ response)
        self._response, self._penalty = response, ridge
        self.residual = response - self._design @ self.coefficients

    @cached_property
    def _refits(self) -> list[tuple[Rows, Rows, np.ndarray, np.ndarray]]:
        """The training rows, judged rows, inverse and coefficients of each fit by which a change is judged."""
        if not self._evidence.forward or not self._evidence.folds:
            return [(slice(None), slice(None), self._inverse, self.coefficients)]
        refits: list[tuple[Rows, Rows, np.ndarray, np.ndarray]] = []
        for train, held in self._evidence.folds:
            design = self._design[train]
            inverse = np.linalg.inv(design.T @ design + self._penalty)
            refits.append((train, held, inverse, inverse @ (design.T @ self._response[train])))
        return refits

    @cached_property
    def _judged_residual(self) -> np.ndarray:
        """Each row's residual in the fit that judges it, and 0 if none does."""
        residual = np.zeros_like(self.residual)
        for _, held, _, coefficients in self._refits:
            residual[held] = self._response[held] - self._design[held] @ coefficients
        return residual

    def gain_in_place_of(self, at: int, feature: np.ndarray) -> float:
        """By how many standard errors the rows would fit better with this feature for one of the model's."""
        difference = feature[:, None] * self._weights - self._design[:, [at]]
        change, residual = np.zeros_like(self.residual), self._judged_residual
        for train, held, inverse, coefficients in self._refits:
            own, trained = difference * coefficients[at], np.zeros_like(change)
            trained[train] = own[train]
            change[held] = (own - self._design @ (inverse @ (self._design.T @ trained)))[held]
        gain = (np.square(residual) - np.square(residual - change)).sum(axis=1)
        return self._evidence.standard_errors(gain)

    def choose(self, candidates: np.ndarray, most: int) -> list[int]:
        """The candidate features that, one after another, clearly improve rows that they were not fitted on."""
        fresh = candidates * self._weights
        fresh -= self._design @ (self._inverse @ (self._design.T @ fresh))
        residual = self.residual.copy()
        chosen: list[int] = []
        untried = np.ones(fresh.shape[1], bool)
        while len(chosen) < most and untried.any():
            sizes = np.einsum("ij,ij->j", fresh, fresh) + 1.0
            gains = np.square(fresh.T @ residual).sum(axis=1) / sizes * untried
            best = next(
                (
                    at
                    for at in np.argsort(-gains)[:25]
                    if gains[at] and self._holds_up(fresh[:, at], residual)
                ),
                None,
            )
            if best is None:
                break
            chosen.append(int(best))
            untried[best] = False
            unit = fresh[:, [best]] / np.sqrt(sizes[best])
            residual -= unit @ (unit.T @ residual)
            fresh -= unit @ (unit.T @ fresh)
        return chosen

    def _holds_up(self, feature: np.ndarray, residual: np.ndarray) -> bool:
        """Whether the gain on held-out rows is well above its own noise. A few odd rows cannot pass."""
        after = residual.copy()
        for train, held in self._evidence.folds:
            slope = feature[train] @ residual[train] / (feature[train] @ feature[train] + 1.0)
            after[held] -= feature[held, None] * slope
        if not self._evidence.folds:
            unit = feature[:, None] / np.sqrt(feature @ feature + 1.0)
            after = (residual - unit @ (unit.T @ residual)) / (1 - unit * unit)
        gain = (residual * residual - after * after).sum(axis=1)
        return (
            bool(gain.sum() > 3e-4 * np.square(residual).sum()) and self._evidence.standard_errors(gain) > 1.5
        )


def _centred(columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return columns - weights @ columns / weights.sum()


def _errors_by_row(centred: np.ndarray, response: np.ndarray, evidence: Evidence) -> list[np.ndarray]:
    """Under each penalty, each row's error when it alone is left out."""
    weights = evidence.weights[:, None]
    weighted = centred * np.sqrt(weights)
    spectrum, axes = np.linalg.eigh(weighted.T @ weighted)
    rotated = centred @ axes
    squares, projected = rotated * rotated, rotated.T @ (response * weights)
    errors = []
    for penalty in _PENALTIES:
        shrink = 1 / (spectrum[:, None] + penalty)
        leverage = np.minimum(weights * (squares @ shrink + 1 / len(response)), 0.999)
        errors.append((response - rotated @ (projected * shrink)) / (1 - leverage))
    return errors


def _errors_by_fold(centred: np.ndarray, response: np.ndarray, evidence: Evidence) -> list[np.ndarray]:
    """Under each penalty, each row's error when its fold is held out."""
    errors = [np.full(response.shape, np.nan) for _ in _PENALTIES]
    for train, held in evidence.folds:
        weights = evidence.weights[train]
        x, y = (part - weights @ part[train] / weights.sum() for part in (centred, response))
        weighted = x[train] * np.sqrt(weights)[:, None]
        spectrum, axes = np.linalg.eigh(weighted.T @ weighted)
        projected = axes.T @ (x[train].T @ (y[train] * weights[:, None]))
        for error, penalty in zip(errors, _PENALTIES, strict=True):
            error[held] = y[held] - x[held] @ (axes @ (projected / (spectrum[:, None] + penalty)))
    return errors
