"""A quick linear model of the target, to judge features by."""

from __future__ import annotations

import numpy as np

_PENALTIES = (1.0, 10.0, 100.0, 1000.0)


class Ridge:
    """Ridge regression with its penalty chosen by leaving one out; for two classes, logistic regression.

    Attributes:
        residual: For logistic regression, the weighted residual of the last Newton step.
        left_out: Each row's prediction from the other rows. Regression only.
    """

    def __init__(self, features: np.ndarray, target: np.ndarray, logistic: bool = False) -> None:
        self._weights = np.ones((len(target), 1))
        centred = features - features.mean(axis=0)
        response = target - target.mean(axis=0)
        spectrum, axes = np.linalg.eigh(centred.T @ centred)
        rotated = centred @ axes
        squares, projected = rotated * rotated, rotated.T @ response

        def errors(penalty: float) -> np.ndarray:
            shrink = 1 / (spectrum + penalty)
            leverage = np.minimum(squares @ shrink + 1 / len(target), 0.999)
            return (response - rotated @ (projected * shrink[:, None])) / (1 - leverage[:, None])

        penalty = min(_PENALTIES, key=lambda penalty: np.square(errors(penalty)).sum())
        self.left_out = target - errors(penalty)
        design = np.column_stack([centred, np.ones(len(target))])
        ridge = np.diag([*[penalty / 8 if logistic else penalty] * centred.shape[1], 1e-9])
        self.coefficients = np.zeros((design.shape[1], target.shape[1]))
        for _ in range(6 if logistic else 1):
            score = design @ self.coefficients
            if logistic:
                chance = 1 / (1 + np.exp(-np.clip(score, -7, 7)))
                self._weights = np.sqrt(chance * (1 - chance))
                response = score * self._weights + (target - chance) / self._weights
            self._design = design * self._weights
            self._inverse = np.linalg.inv(self._design.T @ self._design + ridge)
            self.coefficients = self._inverse @ (self._design.T @ response)
        self.residual = response - self._design @ self.coefficients

    def gain_in_place_of(self, at: int, feature: np.ndarray) -> float:
        """By how many standard errors the rows would fit better with this feature for one of the model's."""
        change = (feature[:, None] * self._weights - self._design[:, [at]]) * self.coefficients[at]
        change -= self._design @ (self._inverse @ (self._design.T @ change))
        gain = (np.square(self.residual) - np.square(self.residual - change)).sum(axis=1)
        return float(gain.sum() / (gain.std() * np.sqrt(len(gain)) or np.inf))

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
                (at for at in np.argsort(-gains)[:25] if gains[at] and _holds_up(fresh[:, at], residual)),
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


def _holds_up(feature: np.ndarray, residual: np.ndarray) -> bool:
    """Whether the gain, with each row left out in turn, is well above its own noise. A few odd rows cannot pass."""
    unit = feature[:, None] / np.sqrt(feature @ feature + 1.0)
    after = (residual - unit @ (unit.T @ residual)) / (1 - unit * unit)
    gain = (residual * residual - after * after).sum(axis=1)
    return bool(gain.sum() > max(1.5 * gain.std() * np.sqrt(len(gain)), 3e-4 * np.square(residual).sum()))
