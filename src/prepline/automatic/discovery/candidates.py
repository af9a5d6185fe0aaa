"""What a candidate feature is, and the candidates that are formulas of a row's own values."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from prepline.automatic.discovery.splits import Split
from prepline.automatic.draft import Draft
from prepline.automatic.numbers import short
from prepline.steps.cleaning.shaping import Derive
from prepline.steps.formulas.formula import Formula, col, where

# The lengths of the weighted sums that are tried.
_TERMS = (2, 3, 5, 8)


class Candidate:
    """A feature that may be added. Two with the same `name` are the same feature."""

    name: str
    # The names that its steps give to columns on the way, which the table must not have already.
    reserves: tuple[str, ...] = ()

    def values(self, split: Split) -> np.ndarray:
        """The feature in the split's rows, learned from its training rows alone."""
        raise NotImplementedError

    def write(self, draft: Draft, evidence: str) -> None:
        """Add the steps that make the feature, with a reason that ends in `evidence`."""
        raise NotImplementedError


@dataclass(eq=False)
class Computed(Candidate):
    """A formula of the row's own values."""

    name: str
    meaning: str
    formula: Formula
    compute: Callable[[], np.ndarray]

    def values(self, split: Split) -> np.ndarray:
        return self.compute()[split.rows]

    def write(self, draft: Draft, evidence: str) -> None:
        draft.add(Derive, {draft.name(self.name): self.formula}, f"{self.meaning}. {evidence}")


class Number(NamedTuple):
    """A column of numbers, with its standard deviation."""

    name: str
    x: np.ndarray
    spread: float


class Arithmetic(Candidate):
    """A sum of columns with signs, or a product of columns and their reciprocals.

    Args:
        terms: Each column, with 1 if it is added or multiplied by, and -1 if it is subtracted or divided by.
    """

    def __init__(self, terms: list[tuple[Number, int]], product: bool) -> None:
        # A tree makes nothing of a change of sign, and little of a reciprocal, so each has one form. For a
        # product, it is that which divides by zero least often.
        zeros = sum(sign * int(np.count_nonzero(number.x == 0)) for number, sign in terms) if product else 0
        signs = {sign for _, sign in terms}
        flip = signs == {-1} or (
            len(signs) > 1 and (zeros or min(terms, key=lambda term: term[0].name)[1]) < 0
        )
        turned = [(number, -sign if flip else sign) for number, sign in terms]
        self.terms, self.product = sorted(turned, key=lambda term: (-term[1], term[0].name)), product
        words = {1: "times", -1: "per"} if product else {1: "plus", -1: "minus"}
        self.name = "_".join(f"{words[sign]}_{number.name}" for number, sign in self.terms).partition("_")[2]

    def _factors(self) -> list[float]:
        """A sum's coefficients. Columns of very different spreads have different units, and are put on one scale."""
        spreads = np.array([number.spread for number, _ in self.terms])
        ratios = spreads.max() / spreads
        return [1.0 if ratios.max() < 4 else float(f"{ratio:.2g}") for ratio in ratios]

    def values(self, split: Split) -> np.ndarray:
        if self.product:
            above, below = (
                math.prod(number.x for number, sign in self.terms if sign == side) for side in (1, -1)
            )
            return np.asarray(above / np.where(below == 0, np.nan, below))[split.rows]
        parts = zip(self.terms, self._factors(), strict=True)
        return np.asarray(sum(sign * factor * number.x for (number, sign), factor in parts))[split.rows]

    def write(self, draft: Draft, evidence: str) -> None:
        if self.product:
            above, below = (
                [col(number.name) for number, sign in self.terms if sign == side] for side in (1, -1)
            )
            formula, meaning = reduce(Formula.__mul__, above), "A product"
            if below:
                divisor = reduce(Formula.__mul__, below)
                formula, meaning = (
                    where(divisor != 0, formula / divisor, None),
                    "A ratio, missing where the divisor is zero",
                )
        else:
            factors = self._factors()
            formula = _sum(
                [number for number, _ in self.terms],
                [sign * factor for (_, sign), factor in zip(self.terms, factors, strict=True)],
            )
            meaning = ("A sum" if self.terms[-1][1] > 0 else "A difference") + (
                ", on one scale" if max(factors) > 1 else ""
            )
        draft.add(Derive, {draft.name(self.name): formula}, f"{meaning}. {evidence}")


def weighted_sums(numbers: list[Number], split: Split) -> Iterator[Candidate]:
    """Sums of a few columns, weighted as least squares would: a direction that trees can only climb in steps."""
    root = np.sqrt(split.weights)
    usable = [own for own in numbers if np.isnan(own.x).mean() < 0.1]
    design = np.array([own.x[split.rows] / own.spread for own in usable]).reshape(len(usable), len(root))
    design = np.nan_to_num(design - np.nanmean(design, axis=1, keepdims=True)) * root
    products = design @ design.T + np.eye(len(usable)) * len(root) / 100
    fits = design @ ((split.target - np.average(split.target, weights=split.weights)) * root)

    def solved(places: list[int]) -> np.ndarray:
        return np.linalg.solve(products[np.ix_(places, places)], fits[places])

    chosen: list[int] = []
    while len(chosen) < min(len(usable), _TERMS[-1]):
        trials = [[*chosen, at] for at in range(len(usable)) if at not in chosen]
        chosen = max(trials, key=lambda places: solved(places) @ fits[places])
        if len(chosen) in _TERMS or 1 < len(chosen) == len(usable):
            terms = [usable[at] for at in chosen]
            slopes = solved(chosen) / [own.spread for own in terms]
            if np.isfinite(slopes / slopes[0]).all():
                yield _weighted_sum(terms, [short(slope / slopes[0]) for slope in slopes])


def _weighted_sum(terms: list[Number], factors: list[float]) -> Candidate:
    name = f"{terms[0].name}_weighted_with_" + (
        terms[1].name if len(terms) == 2 else f"{len(terms) - 1}_more"
    )
    meaning = "A sum, weighted to follow the target"
    return Computed(name, meaning, _sum(terms, factors), partial(np.dot, factors, [own.x for own in terms]))


def _sum(terms: list[Number], factors: list[float]) -> Formula:
    """The formula of a weighted sum whose first factor is positive."""
    parts = [
        col(own.name) if abs(factor) == 1 else abs(factor) * col(own.name)
        for own, factor in zip(terms, factors, strict=True)
    ]
    formula = parts[0]
    for part, factor in zip(parts[1:], factors[1:], strict=True):
        formula = formula + part if factor > 0 else formula - part
    return formula
