"""The rows that a candidate feature is learned from, and the rows that it is judged on."""

from __future__ import annotations

import numpy as np

from prepline.algorithms.evidence import Folds


class Split:
    """Training rows followed by held-out rows, with one column of the target.

    Args:
        target: A value for every row of the table, like `weights`.
        inner: The table's folds for cross-fitting.

    Attributes:
        rows: The places of its rows in the table.
        train: How many of them are training rows.
    """

    def __init__(
        self, train: np.ndarray, held: np.ndarray, target: np.ndarray, weights: np.ndarray, inner: Folds
    ) -> None:
        self.rows, self.train = np.concatenate([train, held]), len(train)
        self.target, self.weights = target[self.rows], weights[self.rows]
        self._folds = [
            (np.flatnonzero(np.isin(train, fit)), np.flatnonzero(np.isin(train, out))) for fit, out in inner
        ]
        self._folds.append((np.arange(len(train)), np.arange(len(train), len(self.rows))))
        self._folds = [(fit, out) for fit, out in self._folds if len(fit) and len(out)]

    def means(
        self, codes: np.ndarray, values: np.ndarray, smooth: float, weights: np.ndarray | None = None
    ) -> np.ndarray:
        """Each row's mean of the values at its code, cross-fitted as the steps do it.

        A training row learns from the other folds, and a held-out row from all the training rows. A row that has
        nothing to learn from gets NaN.

        Args:
            smooth: How many rows at the overall mean are added to each code.
            weights: In place of the rows' own.
        """
        weights = self.weights if weights is None else weights
        weighted, size, means = values * weights, codes.max() + 1, np.full(len(codes), np.nan)
        for fit, out in self._folds:
            source, served = codes[fit], codes[out]
            total, weight = (np.bincount(source, part[fit], size) for part in (weighted, weights))
            prior = total.sum() / (weight.sum() or 1.0)
            means[out] = (total[served] + smooth * prior) / (weight[served] + smooth)
        return means
