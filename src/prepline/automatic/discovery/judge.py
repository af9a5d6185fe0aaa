"""Train boosted models on sets of features: across the search's folds, and once more for rows that were kept back."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from prepline.algorithms.evidence import Evidence, Folds
from prepline.automatic.discovery.boosting import binned, boost, constant_score, derivatives, losses
from prepline.automatic.discovery.candidates import Candidate
from prepline.automatic.discovery.columns import LARGEST
from prepline.automatic.discovery.residuals import Errors, Residuals
from prepline.automatic.discovery.splits import Split

# The first trees take the plainest effects, which any near copy of a column can claim, so they give less credit.
_EARLY_TREES = 10


class Trial(NamedTuple):
    """How a set of features did on left-out rows.

    Attributes:
        scores: Each row's prediction, for each column of the target. NaN if the row was not left out.
        losses: Each row's weighted loss, or 0.
        credit: What each feature's splits gained.
    """

    scores: np.ndarray
    losses: np.ndarray
    credit: np.ndarray


class Judge:
    """The last fold's held-out rows are kept back, and the search sees only the other folds.

    Args:
        evidence: The target, weights and groups of all the rows.
        folds: At least two.
        inner: The folds for cross-fitting.
    """

    def __init__(self, evidence: Evidence, folds: Folds, inner: Folds, logistic: bool, seed: int) -> None:
        self._evidence, self._logistic, self._seed = evidence, logistic, seed
        searched, back = folds[-1]

        def splits(train: np.ndarray, held: np.ndarray) -> list[tuple[int, Split]]:
            return [
                (at, Split(train, held, y, evidence.weights, inner)) for at, y in enumerate(evidence.target.T)
            ]

        within = [[np.intersect1d(rows, searched) for rows in fold] for fold in folds[:-1]]
        self._search = [
            own for train, held in within if len(train) and len(held) for own in splits(train, held)
        ]
        self._whole, self._final = splits(searched, back[:0]), splits(searched, back)
        self._codes: dict[tuple[Candidate, Split], np.ndarray] = {}

    def search(self, features: Sequence[Candidate]) -> Trial:
        """Cross-validate on the search's rows."""
        return self._trial(features, self._search, 1)

    def confirm(self, features: Sequence[Candidate]) -> Trial:
        """Train on the search's rows, and predict those that were kept back."""
        return self._trial(features, self._final, 2)

    def _trial(self, features: Sequence[Candidate], splits: list[tuple[int, Split]], repeats: int) -> Trial:
        target, weights = self._evidence.target, self._evidence.weights
        scores, credit = np.full(target.shape, np.nan), np.zeros(len(features))
        for number, (at, split) in enumerate(splits):
            held = split.rows[split.train :]
            if not features:
                scores[held, at] = constant_score(
                    split.target[: split.train], split.weights[: split.train], self._logistic
                )
                continue
            codes = np.array([self._binned(feature, split) for feature in features])
            seeds = [self._seed + number * repeats + repeat for repeat in range(repeats)]
            models = [
                boost(codes, split.target, split.weights, split.train, self._logistic, seed) for seed in seeds
            ]
            scores[held, at] = np.mean([model.scores for model in models], axis=0)
            for model in models:
                credit += np.minimum(np.arange(1, len(model.credit) + 1), _EARLY_TREES) @ model.credit
        return Trial(scores, np.nansum(losses(scores, target, self._logistic), axis=1) * weights, credit)

    def _binned(self, feature: Candidate, split: Split) -> np.ndarray:
        if (feature, split) not in self._codes:
            x = feature.values(split)
            if 0 < np.count_nonzero(gaps := np.isnan(x)) < len(x):
                x = np.where(gaps, np.median(x[~gaps]), x)  # As `auto` will fill them.
            # A feature that overflows would reject rows. As a constant it earns no credit, and is not kept.
            self._codes[feature, split] = binned(x * 0 if (np.abs(x) > LARGEST).any() else x)
        return self._codes[feature, split]

    def residuals(self, trial: Trial) -> Residuals:
        """The errors that a trial left. A row that it did not predict has none."""
        errors = []
        for at, split in self._whole:
            scores = trial.scores[split.rows, at]
            parts = derivatives(scores, split.target, split.weights, self._logistic)
            errors.append(Errors(split, *(np.where(np.isnan(scores), 0.0, part) for part in parts)))
        return Residuals(errors)

    def lead(self, trial: Trial, other: Trial) -> float:
        """By how many standard errors a trial's loss is below another's. A group counts once."""
        return self._evidence.standard_errors(other.losses - trial.losses)
