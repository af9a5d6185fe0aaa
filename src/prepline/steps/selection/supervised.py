"""What the steps that select features by the target have in common."""

from __future__ import annotations

import numpy as np

from prepline.errors import PreplineError, quote
from prepline.program import Expr, ops
from prepline.steps.column import SelectingStep
from prepline.steps.selection.feature_set import NUMBERS_AND_INDICATORS, CountOrShare, FeatureSet
from prepline.steps.table import Table
from prepline.summaries import Extent


def outcome(table: Table) -> tuple[Expr, int]:
    """The target as a number, which for classes is the class's place; and how many classes there are, or 0."""
    target = table.target
    if target.task == "regression":
        return target.expr, 0
    classes = target.classes()
    return ops.position(target.category, keys=classes), len(classes)


def _is_constant(table: Table) -> bool:
    if table.target.task != "regression":
        return len(table.target.classes()) < 2
    table.learn(seen := Extent(table.target.expr))
    return seen.constant


def ranked(scores: np.ndarray, among: np.ndarray) -> np.ndarray:
    """The marked features, best first. Scores that differ only by rounding keep the order of their names."""
    fraction, exponent = np.frexp(scores)
    order = np.argsort(-np.ldexp(np.round(fraction, 9), exponent), kind="stable")
    return order[among[order]]


class Selection(SelectingStep, abstract=True):
    """A step that keeps the numbers and indicators that tell most about the target, and never a constant.

    Attributes:
        top: How many to keep at most; or, as a fraction, the share of those that are not constant.
    """

    top: CountOrShare | None = None

    natural = NUMBERS_AND_INDICATORS

    def choose(self, table: Table, features: FeatureSet, top: int | None) -> np.ndarray:
        """The features to keep, of which at least one varies."""
        raise NotImplementedError

    def fit(self, table: Table) -> None:
        name = table.target.name
        features = FeatureSet(table, table.select(self.columns, self.natural, blocks=True))
        kept = np.zeros(len(features), bool)
        if varying := int(features.varies.sum()):
            if _is_constant(table):
                raise PreplineError(
                    f"the target {quote(name)} is constant, so no feature tells anything of it."
                )
            top = max(1, round(self.top * varying)) if isinstance(self.top, float) else self.top
            kept[self.choose(table, features, top)] = True
        features.keep(kept)
        if varying and not table.layout.columns:
            raise PreplineError(
                f"no feature tells enough of the target {quote(name)} to be kept. Loosen the step, or leave it out."
            )
