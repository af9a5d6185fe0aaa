"""Choose among candidates by halving the field, and confirm the choice on rows that had no part in it."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from prepline.automatic.discovery.candidates import Candidate
from prepline.automatic.discovery.columns import Columns
from prepline.automatic.discovery.judge import Judge, Trial
from prepline.automatic.discovery.proposals import Proposals

_MOST_COLUMNS, _MOST_KEPT, _FEWEST = 60, 20, 3
# A difference of less than this share of the loss is not worth more features.
_TOLERANCE = 0.005
# The standard errors by which a set must beat a constant on the kept-back rows. This is what pure noise fails.
_OVER_CONSTANT = 2.0


class Found(NamedTuple):
    """A set of features that won, best first, and the share by which it lowered the loss of the kept-back rows."""

    features: list[Candidate]
    gain: float


class _League(NamedTuple):
    """Candidates that compete with one another, and win or lose as one set.

    Attributes:
        rounds: At an effort of 1.
        margin: The standard errors by which the set must win on the kept-back rows.
    """

    title: str
    propose: Callable[[Proposals], list[Candidate]]
    rounds: int
    margin: float


# A feature that was fitted to the target draws splits away from the others, whether or not it knows more than they
# do. So those come last, and must beat all that came before.
_LEAGUES = (
    _League("formulas", Proposals.without_target, 2, 0.5),
    _League("weighted sums", Proposals.weighted_sums, 1, 0.7),
    _League("mean targets", Proposals.with_target, 1, 1.0),
)


class Search:
    """One search of a table. `effort` scales its rounds and their breadth, each by its square root."""

    def __init__(
        self, columns: Columns, judge: Judge, effort: float, seed: int, progress: Callable[[str], object]
    ) -> None:
        self._columns, self._judge, self._scale, self._seed = columns, judge, math.sqrt(effort), seed
        self._progress: Callable[[str], object] = lambda stage: progress(f"Searching for features: {stage}")
        self._progress("the model to beat")
        names = list(columns.plain)
        if len(names) > _MOST_COLUMNS:
            alone = judge.residuals(judge.search([]))
            names = sorted(names, key=lambda name: -alone.of_values(columns.plain[name]))[:_MOST_COLUMNS]
        self._features = [columns.plain[name] for name in names]
        self._trial = judge.search(self._features)
        self._ranked = [names[at] for at in np.argsort(-self._trial.credit, kind="stable")]

    def run(self) -> list[Found]:
        """The sets that won, each against the plain columns and the sets before it."""
        judge, found = self._judge, []
        constant, before = judge.confirm([]), judge.confirm(self._features)
        for league in _LEAGUES:
            winners, trial = self._play(league)
            if not winners:
                continue
            self._progress(f"{league.title}, on the rows that were kept back")
            after = judge.confirm([*self._features, *winners])
            gain = float(1 - after.losses.sum() / before.losses.sum())
            if (
                gain > _TOLERANCE
                and judge.lead(after, before) > league.margin
                and judge.lead(after, constant) > _OVER_CONSTANT
            ):
                found.append(Found(winners, gain))
                self._features, self._trial, before = [*self._features, *winners], trial, after
        return found

    def _play(self, league: _League) -> tuple[list[Candidate], Trial]:
        """Each round proposes candidates for the errors that the last one left, until a round gains nothing."""
        kept, best, rounds = list[Candidate](), self._trial, math.ceil(league.rounds * self._scale)
        for number in range(rounds):
            self._progress(stage := f"{league.title}, round {number + 1} of {rounds}")
            residuals = self._judge.residuals(best)
            proposals = Proposals(
                self._columns, self._ranked, residuals, kept, self._scale, self._seed + number
            )
            field = list({own.name: own for own in [*league.propose(proposals), *kept]}.values())
            winners, trial = self._halved(field, stage)
            if not winners or trial.losses.sum() > (1 - _TOLERANCE) * best.losses.sum():
                break
            kept, best = winners, trial
        return kept, best

    def _halved(self, field: list[Candidate], stage: str) -> tuple[list[Candidate], Trial]:
        """Train with the whole field, keep the half with most credit, and repeat. Gives the best of the small sets."""
        winners, best, lowest = list[Candidate](), self._trial, np.inf
        while field:
            self._progress(f"{stage}, {len(field)} candidates left")
            trial = self._judge.search([*self._features, *field])
            credit, loss = trial.credit[len(self._features) :], trial.losses.sum()
            field = [field[at] for at in np.argsort(-credit, kind="stable") if credit[at]]
            if len(field) <= _MOST_KEPT * self._scale:
                if loss > (1 + _TOLERANCE) * lowest:
                    break
                winners, best, lowest = field, trial, min(loss, lowest)
            field = field[: len(field) // 2] if len(field) > _FEWEST else []
        return winners, best
