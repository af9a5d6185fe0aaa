"""Choose for each column the transform that makes it most nearly normal."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np

from prepline.program import Expr, ops
from prepline.steps.base import Share
from prepline.steps.column import Built, ColumnStep
from prepline.steps.evidence import effective_rows, group_numbers
from prepline.steps.numbers.powers import off_curve, on_curve
from prepline.steps.numbers.ranks import require_finite_range
from prepline.summaries import Summary
from prepline.summaries.normality import Candidate, Normality
from prepline.summaries.sample import WeightedSample

_TARGET_ROWS = 20_000
# How many standard deviations beyond the training results a new one may lie.
_MARGIN = 3.0
_FEW_ROWS = 10


class _TargetSample(WeightedSample):
    """A sample of a number, then this many targets, and then the groups' key if there are groups."""

    def __init__(self, targets: int, exprs: list[Expr], draw: Expr, size: int) -> None:
        super().__init__(exprs, draw, size)
        self.targets = targets


class BestNormal(ColumnStep):
    """Give each column the simplest transform that makes it about as normal as any, and standardize it.

    The candidates, simplest first, are the identity, log, square root, cube root, Box-Cox and Yeo-Johnson,
    and then each after winsorizing 1% at both ends. `describe` lists their scores.

    It rejects no finite value. A new one is held within one training range of the training values, at no less
    than half their least if the transform needs it positive, and its result within 3 of theirs. The inverse
    is held likewise. A constant column is centred, and an empty one is left as it is.

    Args:
        by: Score by "normality" (Shapiro-Wilk, on at most 5,000 evenly ranked values), or by correlation with
            the "target" (on a seeded sample of 20,000 rows).
        zeros: With "none", 0 means "has none": the other values are transformed by themselves, 0 stays 0, and
            `<column>_present` is added. Only that is kept if the other values are all the same, are under 10
            and under 5% of the rows, or (by target) show no correlation. With "value", 0 is like any other.
            "auto" is "none" where 0 is the least value, in 1% of the rows and 5 times as common as the next.
        winsorize: Whether to try the winsorized candidates.
        tolerance: A simpler candidate wins if it is within this of the best score.

    Examples:
        >>> prep = pp.Recipe([pp.BestNormal()]).fit({"x": [1, 10, 100, 1000, 10000]})
        >>> prep.program.steps[0].learned["x"]["transform"], prep.apply_row({"x": 1000}).round(3)
        ('log', array([0.707]))
    """

    by: Literal["normality", "target"] = "normality"
    zeros: Literal["auto", "none", "value"] = "auto"
    winsorize: bool = True
    tolerance: Share = 0.01

    total = True

    def needs(self, x: Expr) -> tuple[Summary, ...]:
        zeros = False if self.table.training.on_target else {"none": True, "value": False}.get(self.zeros)
        zeros = self.choices.earlier("zeros") if zeros is None else zeros
        seen = Normality(x, zeros, self.winsorize)
        if self.by == "normality":
            return (seen,)
        exprs = [x, *self.table.target.numbers.values(), *self.table.training.group_key()]
        return seen, _TargetSample(
            len(self.table.target.numbers), exprs, self.table.training.draw(), _TARGET_ROWS
        )

    def _choose(
        self, seen: Normality, sample: _TargetSample | None = None
    ) -> tuple[Candidate, list[float], bool]:
        """The winner, fitted to all the rows; every score; and whether the values tell anything."""
        require_finite_range(seen.values[0], seen.values[-1])
        scores, rows = seen.scores, float(seen.counts.sum())
        telling = len(seen.values) > 1 and (seen.observations >= _FEW_ROWS or rows >= 0.05 * seen.count)
        with np.errstate(all="ignore"):
            if sample is not None:
                scores, rows = _correlations(seen, sample)
                telling &= max(scores) * rows**0.5 >= 2
            best = seen.candidates[int(np.argmax(np.array(scores) >= max(scores) - self.tolerance))]
            return best.fitted(seen.values, seen.counts, best.curve.power), scores, telling

    def build(self, x: Expr, seen: Any) -> Built:
        normality: Normality = seen[0]
        present = {"present": x != 0} if self.choices.quietly("zeros", bool(normality.has_none)) else {}
        if not normality.candidates:
            self.note("has no values to transform.")
            if not present:
                return x
            return present if self.choices.value("presence only", True) else {"": x, **present}
        best, scores, telling = self._choose(*seen)
        if present and self.choices.value("presence only", not telling):
            self.learned(transform="presence")
            self.note("tells no more than whether it is 0, so only that is kept.")
            return present
        listed = {
            candidate.name: round(s, 4) for candidate, s in zip(normality.candidates, scores, strict=True)
        }
        self.learned(transform=best.name, power=best.curve.power, scores=listed)
        low, high = _reach(best)
        held = ops.clip(x, low, high)
        if best.straight:
            y = (held - best.curve.mean) / best.curve.scale
        else:
            y = on_curve(held, best.curve, negatives=low < 0)
        y = y if best.winsorized else ops.clip(y, *_results(best))
        return {"": ops.where(present["present"], y, 0.0), **present} if present else y

    def invert(self, y: Any, seen: Any) -> Expr | None:
        if not seen[0].candidates:
            return y if isinstance(y, Expr) else None
        parts = {"": y} if isinstance(y, Expr) else y
        if "" not in parts:
            return None
        best = self._choose(*seen)[0]
        held = ops.clip(parts[""], *_results(best))
        x = held * best.curve.scale + best.curve.mean if best.straight else off_curve(held, best.curve)
        x = ops.clip(x, *_reach(best))
        return ops.where(parts["present"] > 0.5, x, 0.0) if "present" in parts else x


def _reach(best: Candidate) -> tuple[float, float]:
    """The bounds on new values."""
    if best.winsorized:
        return best.low, best.high
    span = best.high - best.low or _MARGIN
    low, high = max(best.low - span, -1e308), min(best.high + span, 1e308)
    if best.straight or best.low < 0:
        return min(low, best.low), max(high, best.high)
    return max(low, 0.0 if best.curve.signed else best.low / 2), max(high, best.high)


def _results(best: Candidate) -> tuple[float, float]:
    """The bounds on their results."""
    low, high = best.at(np.array([best.low, best.high]))
    return low - _MARGIN, high + _MARGIN


def _correlations(seen: Normality, sample: _TargetSample) -> tuple[list[float], float]:
    """Each candidate's absolute correlation with the target (with its closest class), and its effective rows."""
    x, *targets = sample.columns[: sample.targets + 1]
    rows = np.flatnonzero((x == x) & ((x != 0) | (not seen.has_none)))
    rows = rows[np.argsort(x[rows], kind="stable")]
    if len(rows) < 3:
        return [0.0] * len(seen.candidates), len(rows)
    results = np.array([candidate.at(x[rows]) for candidate in seen.candidates])
    outcomes = np.array(targets)[:, rows]
    outcomes = outcomes / np.abs(outcomes).max()
    weights = None if sample.weights is None else sample.weights[rows]
    products = np.cov(results, outcomes, aweights=weights, ddof=0)
    spreads = np.sqrt(np.diag(products))
    scores = np.nan_to_num(np.abs(products / spreads / spreads[:, None])[: len(results), len(results) :]).max(
        axis=1
    )
    groups = group_numbers([key[rows] for key in sample.columns[sample.targets + 1 :]])
    return np.minimum(scores, 1).tolist(), effective_rows(results[scores.argmax()], outcomes, weights, groups)
