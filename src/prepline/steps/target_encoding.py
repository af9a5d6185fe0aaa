"""Replace categories with statistics of the target."""

from __future__ import annotations

from typing import Annotated

import numpy as np
from pydantic import Field

from prepline.program import Expr, ops
from prepline.steps.column import Built
from prepline.steps.encoding import CategoryStep
from prepline.summaries import GroupSums


class TargetEncode(CategoryStep):
    """Replace each category with its mean target, shrunk toward the overall mean.

    It is cross-fitted: a training row gets means from the other folds only, and so does its prior.
    Missing is a category of its own, and an unseen category gets the prior.

    Args:
        smooth: How many rows of the prior to add to each category.
        folds: The number of folds.

    Example:
        >>> table = {"shop": ["a", "a", "b", "b"], "price": [10, 30, 50, 90]}
        >>> pp.Recipe([pp.TargetEncode(smooth=0)], target="price").fit(table).apply_row({"shop": "b"})
        array([70.])
    """

    smooth: Annotated[float, Field(ge=0, allow_inf_nan=False)] = 10.0
    folds: Annotated[int, Field(ge=2, le=100)] = 5

    total = True

    def needs(self, x: Expr) -> GroupSums:
        values = list(self.table.target.numbers.values())
        return GroupSums(x, values, self.table.training.fold(self.folds), self.folds)

    def build(self, x: Expr, seen: GroupSums) -> Built:
        group = ops.fill(self.place(x, seen.levels), len(seen.levels)) + 1
        cell = group * self.folds + self.table.training.fold(self.folds)
        count = seen.counts.sum(axis=1, keepdims=True)
        features = {}
        for suffix, sums in zip(self.table.target.numbers, seen.sums, strict=True):
            total = sums.sum(axis=1, keepdims=True)
            features[suffix] = ops.cross_fitted(
                ops.element(cell, values=self._means(total - sums, count - seen.counts)),
                ops.element(group, values=self._means(total, count)),
            )
        return features

    def _means(self, sums: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """By group and then fold, with the prior first, for unseen categories."""
        prior = sums.sum(axis=0) / np.maximum(counts.sum(axis=0), 1)
        means = prior + (sums - counts * prior) / np.maximum(counts + self.smooth, 1e-300) * (counts > 0)
        return np.vstack([prior, means]).ravel()
