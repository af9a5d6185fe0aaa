"""The training rows as steps see them: which are left, their folds and draws, and ways to change them."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from prepline.algorithms.values import BLANKS, PLAIN_NUMBER
from prepline.errors import PreplineError, counted, quote
from prepline.program import CATEGORY, Check, Column, Expr, Kind, StepRecord, constant, ops
from prepline.program.graph import assign_step
from prepline.program.lanes import Lanes, lane_names
from prepline.program.primitives import sources
from prepline.program.program import CONTRACT, live_checks, split_checks
from prepline.steps.folding import Folding, Folds
from prepline.steps.inputs import Inputs
from prepline.steps.rows import Rows
from prepline.summaries import Counts, Extent, Summary
from prepline.summaries.sample import WeightedSample


class Training:
    """What the steps of one fit share.

    Attributes:
        checks: The checks so far. Those in `training_only` drop training rows, and are not saved.
        records: One for each step so far; the last is that of the step in hand.
        facts: Plain data that is saved with the program.
        has_training_nodes: Whether the graph may hold what applying must not.
        copies_classes: Whether rows of some classes have been copied or made up.
        on_target: Whether the step in hand is a target step.
        outputs: Gives the expressions that are still wanted, which keep their checks alive.
        targets: The target's expression, once its steps are done, which does the same.
        folding: The rows' groups and periods.
        choices: What gives the features their names and meaning.
        weight: Each row's weight, if the rows have any; and `unit` is that of one observation.
        summarizes_blocks: Whether an input block is summarized at once, and not lane by lane.
        dates: The first dates that a step made of the time column, if any.
        events: For each event table's name, the function that opens it.
        as_given: The inputs that history steps read as they came in, by name and use.
        without_target: The cross-fitted values that are not made from the target.
    """

    def __init__(self, rows: Rows, inputs: Inputs, seed: int, folding: Folding) -> None:
        self.rows, self.inputs, self.seed = rows, inputs, seed
        self.folding, self.choices = folding, inputs.choices
        self.weight: Expr | None = None
        self.unit = 1.0
        self.dates: Expr | None = None
        self.events: Mapping[str, Callable[[], Any]] = {}
        self.as_given: dict[tuple[str, str], Expr] = {}
        self.summarizes_blocks = False
        self.without_target: set[Expr] = set()
        self.checks: list[Check] = []
        self.training_only: set[Check] = set()
        self.records: list[StepRecord] = []
        self.facts: dict[str, Any] = {}
        self.on_target = False
        self.synthetic = False
        self.copies_classes = False
        self.has_training_nodes = False
        self.outputs: Callable[[], list[Expr]] = list
        self.targets: list[Expr] = []
        self._unlikely: set[Check] = set()
        self._guarded: set[Expr] = set()
        self._learned_at = -1
        self._stored = itertools.count()
        self._folds: dict[tuple[int, bool], Folds] = {}

    @property
    def step(self) -> int:
        """The index of the step in hand."""
        return len(self.records) - 1

    @property
    def record(self) -> StepRecord:
        """The record of the step in hand."""
        return self.records[-1]

    def close(self) -> None:
        """Let go of the rows, so that what outlives the fit does not keep them."""
        del self.rows, self.inputs, self.folding, self.events

    def guard(self, nodes: Iterable[Expr]) -> None:
        """Reject the rows in which these inputs break their contracts."""
        for node in nodes:
            if node not in self._guarded:
                self._guarded.add(node)
                node.step = self.step
                name = node.attrs["names"][0] if node.width else node.attrs["field"].name
                self.add_check(Check(CONTRACT, name, node, ops.is_invalid(node), "", node))

    def split_checks(self, blocks: Sequence[Column], lanes: Lanes) -> None:
        """Add a check for each lane of those on these input blocks, which go once nothing needs the blocks."""
        wanted = {block.labels[0] for block in blocks}
        for check in [
            c for c in self.checks if c.when.lanewise and wanted.intersection(lane_names(c.when)[:1])
        ]:
            self.checks += (own := split_checks([check], lanes))
            self._unlikely.update(own if check in self._unlikely else ())
            self._guarded.update(lane.value for lane in own if lane.step == CONTRACT)

    def add_check(self, check: Check, overflow: bool = False) -> None:
        """Drop the training rows that fail a check, and reject such rows at apply."""
        assign_step([check.value, check.when], check.step)
        self.checks.append(check)
        if self.on_target:
            self.training_only.add(check)
        # What was learned from these very rows hardly overflows on them, so no pass is spent on finding out.
        if overflow and self._learned_at == self.step:
            self._unlikely.add(check)

    def reread(self, x: Expr, kind: Kind) -> Expr | None:
        """An untouched input as another kind, if its training values allow."""
        other = self.inputs.reread(x, kind)
        if other is None or (kind not in (CATEGORY, "number") and not self._converts(x, other)):
            return None
        self.guard([other])
        return other

    def _converts(self, x: Expr, other: Expr) -> bool:
        seen = Counts(ops.where(ops.is_invalid(other), ops.as_category(x), None))
        return self.rows.learn([seen], []) and not seen.counts

    def example(self, x: Expr, kind: Kind) -> str:
        """A text of `x` that is not of this kind, in brackets and with its row if that is known."""
        self.rows.learn([seen := Counts(x)], [])
        odd = [
            t
            for t in seen.counts
            if t.strip().lower() not in BLANKS and not PLAIN_NUMBER.fullmatch(t.strip())
        ]
        texts = (odd if kind == "number" else []) or list(seen.counts)
        if not texts or not self.rows.in_memory:
            return f" ({quote(min(texts))})" if texts else ""
        row = int(np.argmax(self.rows.collect([ops.is_in(x, texts)], [])[0] == 1))
        return f" ({quote(self.rows.collect([x], [])[0][[row]].to_list()[0])} in row {row})"

    def live(self, wanted: Sequence[Expr] = ()) -> list[Check]:
        """The checks that a training row must now pass, in the order of their reasons."""
        return live_checks(self.checks, [*self.outputs(), *self.targets, *wanted])

    def likely(self, checks: list[Check]) -> list[Check]:
        """Those of the checks that are worth a pass over the training rows."""
        return [check for check in checks if check not in self._unlikely]

    def learn(self, summaries: Sequence[Summary], originals: bool = False) -> None:
        """Fill summaries from the rows that pass the checks so far; with `originals`, not from a class's copies."""
        if not summaries:
            return
        self._learned_at = self.step
        if self.weight is not None:
            for summary in summaries:
                summary.weigh(self.weight, self.unit)
        assign_step(exprs := [expr for summary in summaries for expr in summary.exprs], self.step)
        checks = self.live(exprs)
        if originals and self.copies_classes:
            copy = sources.is_copy()
            checks = [*checks, Check(self.step, "", copy, copy, "is a copy")]
        if not self.rows.learn(summaries, self.likely(checks)):
            self._unlikely.clear()
            if not self.rows.learn(summaries, checks):
                raise PreplineError(
                    "a value that it learns from is too large for a number. Scale or Clip it first."
                )
        for caveat in dict.fromkeys(summary.caveat for summary in summaries if summary.caveat):
            self._note(caveat)

    def _note(self, text: str) -> None:
        if self.records and text not in self.record.notes:
            self.record.notes.append(text)

    def draw(self, salt: int | None = None) -> Expr:
        """A seeded uniform number in [0, 1), different for every row and, by default, for every step."""
        self.has_training_nodes = True
        return sources.draw(
            salt=self.seed * 1_000_003 + (self.step + 2 if salt is None else -salt), distinct=True
        )

    def fold(self, folds: int) -> Expr:
        """Each row's fold, for a step that learns from all the other folds. A group's rows share one."""
        if self.folding.time is not None:
            raise PreplineError(
                "it learns from the other folds, which under time= hold later rows. "
                "Leave it out, or have it use training.folds()."
            )
        return self.folds(folds).served

    def folds(self, count: int, cells: int = 1, of_target: bool = True) -> Folds:
        """The folds for cross-fitting: `count` random ones that keep groups whole, or under a time its periods.

        Args:
            cells: How many figures the step keeps for each fold. The more they are, the fewer the periods.
            of_target: Whether the step learns from the target.
        """
        if self.synthetic and of_target:
            raise PreplineError(
                "it is cross-fitted, and synthetic rows would carry the target across its folds. "
                "Move it before the step that makes them."
            )
        self.has_training_nodes = True
        if self.folding.time is not None:
            periods = self.folding.periods(self.learn, count, cells)
            self._note(
                f"Training rows learn from earlier ones, in {periods.size} periods of {quote(self.folding.time)}."
            )
            return periods
        if (count, of_target) not in self._folds:
            self._folds[count, of_target] = self.folding.dealt(count, by_values=not of_target)
        self.groups()
        return self._folds[count, of_target]

    def groups(self) -> tuple[str, ...]:
        """The columns that make the groups, named or inferred, which `describe` then gives for this step."""
        if self.folding.groups:
            self._note(self.folding.explanation)
        return self.folding.groups

    def key(self, salt: int | None = None) -> Expr:
        """A uniform number in [0, 1) that a group's rows share; without groups, a row and its copies."""
        self.has_training_nodes = True
        self.groups()
        return self.folding.key(salt)

    def group_key(self) -> list[Expr]:
        """`key` in a list to sample beside other columns; an empty list if each row stands alone."""
        return [self.key()] if self.groups() else []

    def observations(self) -> float:
        """How many independent observations the rows are: one for each group, or else for each row."""
        self.learn([seen := Extent(constant(0.0)).unweighted()])
        return min(seen.count, self.folding.group_count) if self.groups() else seen.count

    def random(self) -> np.random.Generator:
        """A generator that is seeded for this step."""
        return np.random.default_rng([self.seed, self.step + 1])

    def sample(self, exprs: Sequence[Expr], size: int, originals: bool = False) -> list[Any]:
        """Columns of a seeded sample of at most `size` rows. `describe` says when it is not all of them."""
        self._refuse_weights("a sample of rows")
        return self.weighted_sample(exprs, size, originals)[0]

    def weighted_sample(
        self, exprs: Sequence[Expr], size: int, originals: bool = False
    ) -> tuple[list[Any], np.ndarray | None]:
        """`sample`, for a step that honours weights; and the rows' weights, if they have any."""
        self.learn([seen := WeightedSample(exprs, self.draw(), size)], originals)
        if seen.rows > size:
            self.record.notes.append(f"Fitted on a seeded sample of {size:,} of {counted(seen.rows, 'row')}.")
        return seen.columns, seen.weights

    def _refuse_weights(self, source: str) -> None:
        if self.weight is not None:
            raise PreplineError(
                f"it cannot honour weights, since it learns from {source} that all count alike. "
                "Leave out the step, or weights=."
            )

    def collect(self, exprs: Sequence[Expr], by_row: bool = False) -> list[Any]:
        """Whole columns, for a step that cannot do with a sample. A table that is streamed refuses.

        Args:
            by_row: Whether the step only picks rows, so that their weights do not matter to it.
        """
        if not by_row:
            self._refuse_weights("whole columns of rows")
        return self.rows.collect(exprs, self.live(exprs))

    def drop_rows(self, column: str, when: Expr, reason: str, value: Expr) -> None:
        """Drop the training rows where a condition holds. Applying does not test it."""
        self.checks.append(check := Check(self.step, column, value, when, reason))
        self.training_only.add(check)

    def repeat_rows(self, times: Expr) -> None:
        """Hold each training row this many times: 0 drops it, and copies inherit its key."""
        self.rows.repeat(times, self.live([times]))
        self.folding.has_copies = True

    def resample(
        self, positions: np.ndarray, synthetic: int = 0, values: Mapping[Expr, Any] | None = None
    ) -> dict[Expr, Expr]:
        """Hold the rows at these positions of what `collect` gives, of which the last `synthetic` are made up.

        Args:
            values: For some expressions, a whole new column: floats, or `Coded` text.

        Returns:
            For each of those expressions, the one to put in the table in its place.
        """
        nodes = {x: sources.stored(name=str(next(self._stored)), kind=x.kind) for x in values or {}}
        self.rows.resample(
            positions, synthetic, {nodes[x]: v for x, v in (values or {}).items()}, self.live()
        )
        self.has_training_nodes = True
        self.folding.has_copies = True
        self.synthetic |= synthetic > 0
        for x, node in nodes.items():
            node.nullable = x.nullable
        return {x: ops.cross_fitted(node, x) for x, node in nodes.items()}
