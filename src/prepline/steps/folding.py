"""Which training rows belong together, and which of them a row's cross-fitted value may come from."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from prepline.errors import PreplineError, counted, listed, quote
from prepline.program import Expr, ops
from prepline.program.primitives import sources
from prepline.steps.grouping import MIN_GROUPS, inferred_group
from prepline.summaries import Distribution, Summary
from prepline.summaries.distinct import DistinctDraws

_MOST_PERIODS = 256
# There are fewer periods where a table of categories by periods would otherwise have more cells than this.
_CELLS = 1 << 22


class Timeline(NamedTuple):
    """Each row's time, and how long after it the row's values are known."""

    time: Expr
    gap: float


class Folds(NamedTuple):
    """A division of the training rows for cross-fitting: random folds, or periods of time.

    Attributes:
        source: The fold, from 0, whose statistics a row adds to.
        served: The fold whose estimates it gets. The two differ only where there is a gap.
        size: How many folds there are.
        forward: Whether a fold may use only earlier folds, in place of all the others.
    """

    source: Expr
    served: Expr
    size: int
    forward: bool = False

    def known(self, sums: np.ndarray) -> np.ndarray:
        """From sums by fold on the last axis: the sum that each fold may use, and then that of all."""
        if self.forward:
            return np.concatenate([np.zeros_like(sums[..., :1]), sums.cumsum(axis=-1)], axis=-1)
        # The other folds are added up, since taking a fold from the total would leave its rounding behind.
        return sums @ (1 - np.eye(self.size, self.size + 1))

    def usable_by(self, fold: int) -> Expr:
        """Whether a row may be used for the estimates of this fold."""
        return self.source < fold if self.forward else self.source != fold


class Folding:
    """Finds the groups and the periods of one fit, each when it is first needed.

    Args:
        survey: Fills summaries from all the rows, before any check.
        ids: The recipe's ids, and `groups` the groups that it names.
        time: The name of the time column, and `timeline` gives its values.
    """

    def __init__(
        self,
        survey: Callable[[list[Summary]], object],
        seed: int,
        ids: Sequence[str],
        groups: Sequence[str],
        time: str | None,
        timeline: Callable[[], Timeline],
    ) -> None:
        self._survey, self._salt, self._ids, self._named = survey, seed * 1_000_003, ids, tuple(groups)
        self.time, self.timeline = time, timeline
        self.has_copies = False
        self._keys: dict[tuple[int, bool], Expr] = {}

    @cached_property
    def _sketches(self) -> dict[tuple[str, ...], DistinctDraws]:
        candidates = [self._named] if self._named else [(name,) for name in self._ids]
        draws = {by: sources.group_draw(by, self._salt) for by in candidates}
        if self.has_copies:
            draws = {by: ops.where(sources.is_copy(), None, draw) for by, draw in draws.items()}
        sketches = {by: DistinctDraws(draw) for by, draw in draws.items()}
        self._survey(list(sketches.values()))
        return sketches

    @cached_property
    def groups(self) -> tuple[str, ...]:
        """The columns that make the groups, named or inferred; empty if each row stands alone."""
        if self._named:
            return self._named
        found = inferred_group({by[0]: seen for by, seen in self._sketches.items() if by[0] != self.time})
        return () if found is None else (found,)

    @property
    def explanation(self) -> str:
        """A sentence for `describe` that names the groups."""
        how = "" if self._named else " That is the repeating id with most values; groups= names another."
        return f"Rows with the same {listed(self.groups)} are one group.{how}"

    @property
    def group_count(self) -> float:
        """How many groups there are. A row without one counts as its own."""
        seen = self._sketches[self.groups]
        return seen.distinct + (0 if self.has_copies else seen.missing)

    def key(self, salt: int | None = None, by_values: bool = False) -> Expr:
        """A uniform number that a group's rows share, or without groups a row and its copies.

        Args:
            by_values: Whether, in a table without ids or positions, a hash of a row's values may stand for it.
        """
        salt = self._salt if salt is None else salt
        if (salt, by_values) not in self._keys:
            key = sources.row_draw(salt)
            if self.groups:
                shared = sources.group_draw(self.groups, salt)
                key = ops.fill(shared, key) if self._sketches[self.groups].missing else shared
            elif any(not seen.repeats for seen in self._sketches.values()) or not (self._ids or by_values):
                # No two rows have the same ids, which spares a stream or Spark the work of numbering them.
                key = sources.draw(salt=salt, distinct=False)
            self._keys[salt, by_values] = key
        return self._keys[salt, by_values]

    def dealt(self, folds: int, by_values: bool = False) -> Folds:
        """Random folds that keep each group whole."""
        key = self.key(by_values=by_values)
        fold = ops.floor(key * folds)
        if self.groups and (count := self.group_count) < MIN_GROUPS:
            if count < 2:
                raise PreplineError(
                    f"it is cross-fitted over groups, and {listed(self.groups)} makes only one. Name other groups=."
                )
            # Chance could put so few groups all in one fold, so they are dealt out in turn.
            if len(draws := self._sketches[self.groups].draws) > 1:
                fold = ops.bucket(key, edges=draws[1:]) % folds
        return Folds(fold, fold, folds)

    def periods(self, learn: Callable[[list[Summary]], object], least: int, cells: int) -> Folds:
        """Periods of about equal numbers of rows: one for each distinct time, if they are few.

        Args:
            cells: How many figures the step keeps for each period.
        """
        time, gap = self.timeline()
        learn([seen := Distribution(time).unweighted()])
        if not seen.count or seen.values[0] + gap >= seen.values[-1]:
            raise PreplineError(
                f"it learns from earlier rows, and no row's time {quote(self.time)} is later than another's"
                f"{' by more than the gap' if gap else ''}."
            )
        wanted, places = (
            max(min(_CELLS // max(cells, 1), _MOST_PERIODS), least),
            np.arange(1, len(seen.values)),
        )
        if len(seen.values) > wanted:
            even = np.cumsum(seen.counts).searchsorted(
                np.arange(1, wanted) * (seen.count / wanted), side="right"
            )
            # The first periods with a history are short, so that few rows are left without one.
            first = int(seen.values.searchsorted(seen.values[0] + gap, side="right"))
            early = first - 1 + 4 ** np.arange(12)
            places = np.union1d(
                even[even > first], early[early < even[even > first].min(initial=len(seen.values))]
            )
        starts = seen.values[places]
        served = ops.bucket(time, edges=starts)
        return Folds(ops.bucket(time + gap, edges=starts) if gap else served, served, len(starts) + 1, True)


def forward_splits(
    times: np.ndarray, gap: float, count: int, name: str
) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each of the last `count` of `count + 1` periods: the rows more than the gap before it, and its own."""
    moments, sizes = np.unique(times, return_counts=True)
    first = int(moments.searchsorted(moments[0] + gap, side="right")) if len(moments) else 0
    if len(moments) - first < count:
        raise PreplineError(
            f"The time {quote(name)} has {counted(len(moments) - first, 'distinct value')} after its first"
            f"{' and the gap' if gap else ''}, too few for {count} folds. Ask for fewer."
        )
    # The rows that the gap withholds from the first fold are left aside, so that its training part is not empty.
    known = np.cumsum(sizes)[moments.searchsorted(moments[-1] - gap) - 1] / (count + 1)
    first = max(
        first, int(moments.searchsorted(moments[np.cumsum(sizes).searchsorted(known)] + gap, "right"))
    )
    first = min(first, len(moments) - count)
    before, steps = np.cumsum(sizes[first:]) - sizes[first:] / 2, np.arange(count)
    spare = before.searchsorted(sizes[first:].sum() * steps / count) - steps
    starts = moments[first + np.maximum.accumulate(spare.clip(0, len(before) - count)) + steps]
    return [
        (np.flatnonzero(times + gap < start), np.flatnonzero((times >= start) & (times < end)))
        for start, end in zip(starts, [*starts[1:], np.inf], strict=True)
    ]
