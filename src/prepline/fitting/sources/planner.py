"""Fit on a table that is costly to read, in as few passes as the steps' dependencies allow.

Steps ask for summaries one after another, and what a step asks may depend on any earlier answer. So before
each pass the planner rehearses the fit twice, on two different handfuls of rows, which answer whatever is not
yet known. What both rehearsals ask for alike does not hang on those answers, and is gathered in the pass too.
Results are kept by the content of the request, so a wrong guess wastes work and cannot change the program.
"""

from __future__ import annotations

import contextvars
import time
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from prepline.errors import PreplineError, counted
from prepline.fitting import passes
from prepline.fitting.keys import TrainingBatch, uniform
from prepline.fitting.sources.canonical import Canonical
from prepline.fitting.sources.jobs import Job, Overflow, Selection, Source, Tally
from prepline.fitting.sources.unfilled import refilled, unfilled
from prepline.program import Check, Expr
from prepline.summaries import RowSample, Summary
from prepline.summaries.base import CHANGED
from prepline.tables.columns import Stored, stored
from prepline.tables.frame import as_frame

# A rehearsal runs the steps again, so there is none once they have taken this many seconds, as a network does.
_SLOW = 10.0


@dataclass(eq=False)
class _Request:
    """One summary of some rows; or with none, only their number."""

    selection: Selection
    summary: Summary | None
    gathered: bool = False
    finished: bool = False

    def result(self) -> Summary:
        assert self.summary is not None
        if not self.finished:
            summary = self.summary.copy()
            with np.errstate(all="ignore"):
                summary.finish()
            self.summary, self.finished = summary, True
        return self.summary


class Planner:
    """Makes the passes of one fit, and keeps what they found.

    Args:
        rehearse: Fits the recipe on the rows that it is given.
        tell: Is told how far a pass has come.
    """

    def __init__(
        self,
        source: Source,
        ids: Sequence[str],
        rehearse: Callable[[PlannedRows], object],
        tell: Callable[[str], object],
    ) -> None:
        self.source, self.ids, self._rehearse, self._tell = source, ids, rehearse, tell
        self.nodes: dict[Hashable, Expr] = {}
        self.selections: dict[Hashable, Selection] = {}
        self.requests: dict[Hashable, _Request] = {}
        self.tallies: dict[Selection, Tally] = {}
        self.height: int | None = None
        self._passes = 0
        self._looks_ahead = True
        self._in_steps, self._since = 0.0, time.perf_counter()

    def gather(self, wanted: Sequence[_Request]) -> None:
        """Make passes until these are answered."""
        self._in_steps += time.perf_counter() - self._since
        try:
            while due := [request for request in wanted if not self.has(request)]:
                ahead = self._foreseen() if self._looks_ahead and self._in_steps < _SLOW else []
                try:
                    self._pass([*due, *ahead])
                except PreplineError:
                    if set(ahead) <= set(due):
                        raise
                    # The fault may be a later step's, or a wrong guess's. Each must meet its own.
                    self._looks_ahead = False
        finally:
            self._since = time.perf_counter()

    def has(self, request: _Request) -> bool:
        """Whether a request needs no further pass."""
        return request.selection in self.tallies if request.summary is None else request.gathered

    def _foreseen(self) -> list[_Request]:
        head = self.source.head
        half = uniform(np.arange(head.height, dtype=np.uint64), 0) < 0.5
        first, second = (_Rehearsal(self, as_frame(head.filter(rows))) for rows in (half, ~half))
        for rehearsal in (first, second):
            # So few rows can trouble a step in any way. What it asked for until then still counts.
            with warnings.catch_warnings(action="ignore"), suppress(Exception):
                contextvars.Context().run(self._rehearse, rehearsal)
        return [request for request in first.asked if request in second.asked]

    def _pass(self, requests: Sequence[_Request]) -> None:
        groups: dict[Selection, list[_Request]] = defaultdict(list)
        for request in dict.fromkeys(requests):
            groups[request.selection] += [request] if request.summary else []
        jobs = [
            Job(self._lean(rows), [r.summary for r in group if r.summary]) for rows, group in groups.items()
        ]
        self._passes += 1
        tallies = self.source.run(
            jobs, self.ids, lambda rows: self._tell(f"pass {self._passes}, {counted(rows, 'row')}")
        )
        if not tallies or self.height not in (None, tallies[0].read):
            raise PreplineError(CHANGED)
        self.height = tallies[0].read
        for (selection, group), tally in zip(groups.items(), tallies, strict=True):
            for request, summary in zip(group, tally.summaries, strict=True):
                request.gathered, request.summary = not summary.refine(), summary
            self.tallies.setdefault(selection, Tally(tally.read, tally.left, tally.dropped, []))

    def _lean(self, selection: Selection) -> Selection:
        known = self.tallies.get(selection)
        return selection if known is None else selection.pruned(known.dropped)


class PlannedRows:
    """The training rows of a table that stays where it is."""

    in_memory = False

    def __init__(self, planner: Planner) -> None:
        self._planner, self.source = planner, planner.source
        self.names = self.source.head.columns
        self.canonical = Canonical(planner.nodes)
        self._stages: list[tuple[list[Check], Expr | None]] = []

    @property
    def height(self) -> int:
        """How many rows the table has."""
        if self._planner.height is None:
            self.census([])
        return self._planner.height or 0

    def stored(self, name: str) -> Stored:
        """How a column is stored."""
        return stored(self.source.head[name])

    def selection(self, checks: Sequence[Check]) -> Selection:
        """The rows that pass the checks, after the changes so far."""
        shared = self.canonical.expr
        stages = [
            ([shared(check.when) for check in own], None if times is None else shared(times))
            for own, times in [*self._stages, (self._unsettled(checks), None)]
        ]
        key = tuple((id(times), *map(id, conditions)) for conditions, times in stages)
        bare = tuple(
            (tuple(Check(0, "", w, w, "") for w in conditions), times) for conditions, times in stages
        )
        return self._planner.selections.setdefault(key, Selection(bare))

    def census(self, checks: Sequence[Check]) -> tuple[int, Counter[Check]]:
        """How many rows are left, and how many each check has dropped."""
        selection = self.selection(checks)
        self._answers([self._request(selection, None)])
        tally = self._planner.tallies[selection]
        order = [*(check for own, _ in self._stages for check in own), *self._unsettled(checks)]
        return tally.left, +Counter(dict(zip(order, tally.dropped.tolist(), strict=True)))

    def learn(self, summaries: Sequence[Summary], checks: Sequence[Check]) -> bool:
        selection = self.selection(checks)
        try:
            answers = self._answers([self._request(selection, summary) for summary in summaries])
        except Overflow:
            return False
        for summary, answer in zip(summaries, answers, strict=True):
            results = vars(refilled(answer, summary)).items()
            own = {"exprs": summary.exprs, "key": summary.key}
            vars(summary).update({k: v for k, v in results if not isinstance(v, Expr)}, **own)
        return True

    def repeat(self, times: Expr, checks: Sequence[Check]) -> None:
        self._stages.append((self._unsettled(checks), times))

    def collect(self, exprs: Sequence[Expr], checks: Sequence[Check]) -> list[Any]:
        raise self._refusal()

    def resample(
        self, positions: np.ndarray, synthetic: int, values: Mapping[Expr, Any], checks: Sequence[Check]
    ) -> None:
        raise self._refusal()

    def _refusal(self) -> PreplineError:
        return PreplineError(f"it needs all the training rows in memory. {self.source.mend}")

    def _unsettled(self, checks: Sequence[Check]) -> list[Check]:
        settled = {check for own, _ in self._stages for check in own}
        return [check for check in checks if check not in settled]

    def _request(self, selection: Selection, summary: Summary | None) -> _Request:
        key, shared = (None, None) if summary is None else self.canonical.summary(unfilled(summary))
        if summary is not None and type(summary).merge is Summary.merge:
            raise self._refusal()
        return self._planner.requests.setdefault((selection, key), _Request(selection, shared))

    def _answers(self, requests: list[_Request]) -> list[Summary]:
        self._planner.gather(requests)
        return [request.result() for request in requests if request.summary]


class _Enough(Exception):
    """Ends a rehearsal."""


class _Rehearsal(PlannedRows):
    """Answers from a few rows what the planner does not yet know, and lists what that was."""

    def __init__(self, planner: Planner, rows: Any) -> None:
        super().__init__(planner)
        self._batch = TrainingBatch(rows, planner.ids)
        self.asked: dict[_Request, None] = {}

    def census(self, checks: Sequence[Check]) -> tuple[int, Counter[Check]]:
        self.asked[self._request(self.selection(checks), None)] = None
        raise _Enough

    def learn(self, summaries: Sequence[Summary], checks: Sequence[Check]) -> bool:
        selection = self.selection(checks)
        requests = {summary: self._request(selection, summary) for summary in summaries}
        unknown = {summary: request for summary, request in requests.items() if not request.gathered}
        self.asked.update(dict.fromkeys(unknown.values()))
        # A step that takes a sample fits a model to it, which is too slow to do for a guess.
        if any(isinstance(summary, RowSample) for summary in unknown):
            raise _Enough
        if unknown and not passes.scan(list(unknown), selection.of(self._batch)[0], lambda s: s.finish()):
            raise _Enough
        return super().learn([summary for summary in summaries if summary not in unknown], checks)
