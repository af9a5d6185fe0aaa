"""Score a candidate cheaply, by what it says about the errors that a model makes on left-out rows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from prepline.automatic.discovery.boosting import BINS, binned
from prepline.automatic.discovery.candidates import Candidate
from prepline.automatic.discovery.cells import SMOOTH, Cells
from prepline.automatic.discovery.splits import Split


class Errors(NamedTuple):
    """For one column of the target: the search's rows, and the gradient and curvature of each one's left-out loss."""

    split: Split
    gradient: np.ndarray
    curvature: np.ndarray


class Residuals:
    """The errors of one model, for each column of the target."""

    def __init__(self, errors: list[Errors]) -> None:
        self.errors = errors

    def of_values(self, candidate: Candidate) -> float:
        """What the best single split on the candidate's values would gain."""
        total = 0.0
        for split, gradient, curvature in self.errors:
            order = np.argsort(x := candidate.values(split))
            x, left, weight = x[order], gradient[order].cumsum(), curvature[order].cumsum()
            ends = np.flatnonzero(x[1:] > x[:-1])
            share = weight[ends] / weight[-1]
            # The added 0.02 keeps a few rows at either end from winning by chance.
            gains = np.square(left[ends] - share * left[-1]) / (share * (1 - share) + 0.02)
            total += gains.max(initial=0.0) / weight[-1]
        return total

    def of_cells(self, cells: Cells) -> float:
        """By how many standard errors the rows of a cell share their errors with that cell's rows in other folds."""
        total = 0.0
        for split, gradient, _ in self.errors:
            others = split.means(cells.codes(split), gradient / split.weights, 4 * SMOOTH)
            agreement = np.nan_to_num(others) * gradient
            total += agreement.sum() / (np.linalg.norm(agreement) or 1.0)
        return total

    def distinct(self, ranked: Sequence[Candidate], known: list[Candidate], most: int) -> list[Candidate]:
        """The first candidates that do not put the rows in nearly the same order as an earlier or a known one."""
        split = self.errors[0].split

        def direction(candidate: Candidate) -> np.ndarray:
            ranks = binned(candidate.values(split)[:: len(split.rows) // 2000 + 1]) / BINS
            ranks -= ranks.mean()
            return np.asarray(ranks / (np.linalg.norm(ranks) or np.nan))

        seen, chosen = np.nan_to_num(list(map(direction, known))), list[Candidate]()
        for candidate in ranked[: 8 * most]:
            if len(chosen) < most and np.abs(seen @ (own := direction(candidate))).max() < 0.995:
                seen = np.vstack([seen, own])
                chosen.append(candidate)
        return chosen
