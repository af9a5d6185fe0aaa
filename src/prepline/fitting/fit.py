"""Run a recipe's steps over the training rows, and gather what they made into a program."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from prepline.algorithms.native import kernel
from prepline.errors import PreplineError, PreplineWarning, counted, near_miss, quote
from prepline.fitting.baseline import Sampler
from prepline.fitting.events import OpenedEvents
from prepline.fitting.inverse import inverse, recovered
from prepline.fitting.likeness import require_same_step, same_inputs, with_choices
from prepline.fitting.row_roles import checked_timeline, checked_weight
from prepline.fitting.sources.memory import MemoryRows
from prepline.fitting.sources.opening import file_facts, open_table
from prepline.fitting.sources.planner import PlannedRows, Planner
from prepline.fitting.specification import Specification
from prepline.fitting.stages import Stages, rewritten
from prepline.program import BYTES, DATE, LIST, NUMBER, Check, Column, Expr, Program, StepRecord, ops
from prepline.program.graph import walk
from prepline.program.program import CONTRACT, MAX_FEATURES, live_checks
from prepline.steps.base import Step
from prepline.steps.blocks import with_blocks
from prepline.steps.choices import Choices
from prepline.steps.folding import Folding, Timeline
from prepline.steps.inputs import Inputs, as_applied
from prepline.steps.layout import Layout
from prepline.steps.table import Table
from prepline.steps.target import Target
from prepline.steps.training import Training
from prepline.summaries import Summary
from prepline.tables.frame import Frame

MAX_COLUMNS = 250_000
_NO_TARGET = "is missing"


class Fit:
    """One fit of a recipe.

    Args:
        progress: Is told each step's label as it starts, and how far a pass over a stream has come.
        like: An earlier fit of the recipe, whose features this one keeps.
        baseline: Whether the program gets a baseline for drift. None gives one unless the table is very wide.
        events: The recipe's event tables, where another fit has opened them.

    Attributes:
        features: The columns of the adjusted table, in which cross-fitted steps have their training form.
        target: The adjusted target; None if the raw column serves, or there is none.
        stages: The table after each step.
    """

    def __init__(
        self,
        recipe: Specification,
        data: Any,
        progress: Callable[[str], object] = lambda _: None,
        events: OpenedEvents | None = None,
        *,
        like: Program | None = None,
        baseline: bool | None = False,
    ) -> None:
        self._choices = Choices(like)
        self.recipe, self._progress = recipe, progress
        self.stages, self._events = Stages(recipe), events or OpenedEvents(recipe)
        self._doing = "the inputs"
        self._file_facts: Mapping[str, Any] = {}
        self.rows = data if isinstance(data, PlannedRows) else self._open(data)
        sampler = None if baseline is False else Sampler(self.rows, asked=bool(baseline))
        self._run(getattr(data, "native", data))
        self.program: Program = with_choices(self.program, self._choices)
        if sampler:
            self.program = sampler.with_baseline(self.program)

    def _run(self, data: Any) -> None:
        recipe, reserved = self.recipe, self._reserved()
        names = [name for name in self.rows.names if name not in recipe.ids and name != recipe.weights]
        names = same_inputs(names, recipe, self._choices)
        stored = {name: self.rows.stored(name) for name in names}
        inputs = Inputs(stored, recipe.optional, self._survey, self._choices)
        folding = Folding(self._survey, recipe.seed, recipe.ids, recipe.groups, recipe.time, self._timeline)
        self.training = training = Training(self.rows, inputs, recipe.seed, folding)
        training.events = self._events.logs
        if recipe.weights is not None:
            training.weight, training.unit = checked_weight(self.rows, recipe.roles)
        parts = self._with_blocks(inputs)
        nodes = inputs.settle({part: () for part in parts if isinstance(part, str)})
        self.target: Expr | None = None
        self._target_parts: dict[str, Expr | None] = {}
        target = None if recipe.target is None else self._fit_target(recipe.target, nodes.pop(recipe.target))
        columns = [Column(x, nodes[x]) if isinstance(x, str) else x for x in parts if x != recipe.target]
        training.guard(column.expr for column in columns)
        layout = Layout(columns, reserved)
        layout.withhold(name for name in recipe.groups if name in nodes and name != recipe.time)
        table = Table(layout, training, target)
        # A row that is dropped must be counted against its own column.
        if (checks := [check for check in training.checks if check.when.width]) and self.rows.census(checks)[
            1
        ]:
            layout.split()
        for number, step in enumerate(recipe.steps, 1):
            with self._running(step, f"step {number}"):
                step.fit(table)
            self.stages.columns.append(layout.features())
            if recipe.time is not None and recipe.time in table and table[recipe.time].kind == DATE:
                self.training.dates = (
                    self.training.dates if self.training.dates is not None else table[recipe.time]
                )
        if withheld := layout.withheld():
            table.drop(withheld)
        self.features = tuple(layout.features())
        if not self.features:
            raise PreplineError("No feature is left. The table needs a column besides its target and ids.")
        if (width := sum([column.expr.width or 1 for column in self.features])) > MAX_FEATURES:
            raise PreplineError(
                f"The recipe makes {width:,} features, and at most {MAX_FEATURES:,} can be saved. Use fewer buckets."
            )
        census = self._census()
        training.facts.update(
            columns=list(self.rows.names), rows=self.rows.height, **census, **self._file_facts
        )
        if recipe.events:
            training.facts["events"] = list(recipe.events)
        if roles := {role: value for role, value in recipe.roles.given().items() if role != "ids"}:
            training.facts["roles"] = {k: list(v) if isinstance(v, tuple) else v for k, v in roles.items()}
        if (isinstance(data, np.ndarray) or hasattr(data, "tocsr")) and data.ndim == 2:
            training.facts["array_width"] = data.shape[1]
        recover: Callable[[], tuple[Column, ...]] = partial(inverse, table, columns)
        # Few fits are ever inverted or saved, and making the inverse is a fifth of a short one.
        recover = recover if table.undoes_cheaply else partial(tuple, recover())
        self.program = inputs.frozen(self._program(recover))
        self._events.freeze(self.program)
        training.close()

    def _with_blocks(self, inputs: Inputs) -> Sequence[Column | str]:
        """The inputs in order, where those of a table in memory that are plain floats may be blocks."""
        recipe, training, names = self.recipe, self.training, list(inputs.storage)
        if not isinstance(self.rows, MemoryRows):
            return names
        floats = {name for name, storage in inputs.storage.items() if storage == "float"}
        floats -= {recipe.target, recipe.time, *recipe.groups, *recipe.optional}
        floats -= set(self._choices.earlier(CONTRACT, "", "kinds") or ())
        sparse = self.rows.frame.is_sparse
        training.facts |= {"sparse": True} if sparse else {}
        training.summarizes_blocks = training.weight is None and (
            sparse or self.rows.height < kernel.BY_COLUMN
        )
        return with_blocks(names, floats, sparse)

    def _survey(self, summaries: list[Summary]) -> None:
        self.rows.learn(summaries, [])

    def _timeline(self) -> Timeline:
        return checked_timeline(self.rows, self.recipe.roles, self.training.dates, self.training.learn)

    def _open(self, data: Any) -> MemoryRows | PlannedRows:
        recipe = self.recipe
        table = open_table(data, kinds=dict.fromkeys([*recipe.ids, *recipe.groups], "id"))
        self._file_facts = file_facts(table)
        if isinstance(table, Frame):
            return MemoryRows(table, recipe.ids)

        def tell(text: str) -> None:
            self._progress(f"{self._doing}: {text}")

        return PlannedRows(
            Planner(
                table,
                recipe.ids,
                lambda rows: Fit(recipe, rows, like=self._choices.like, events=self._events),
                tell,
            )
        )

    def _reserved(self) -> dict[str, str]:
        recipe, names = self.recipe, self.rows.names
        recipe.roles.require(names)
        named = [(recipe.target, "the target"), (recipe.weights, "the weights")]
        reserved = dict.fromkeys(recipe.ids, "an id") | {
            name: role for name, role in named if name is not None
        }
        for name, role in {**dict.fromkeys(recipe.optional, "optional"), **reserved}.items():
            if name not in names:
                raise PreplineError(
                    f"Column {quote(name)} is {role}, but is not in the table.{near_miss(name, names)}"
                )
        if len(names) > MAX_COLUMNS:
            raise PreplineError(
                f"The table has {len(names):,} columns, and a recipe is fitted on at most {MAX_COLUMNS:,}. "
                "If its rows and columns are swapped, transpose it."
            )
        if self.rows.in_memory and not self.rows.height:
            raise PreplineError("The table has no rows to fit on.")
        return reserved

    @contextmanager
    def _running(self, step: Step, place: str) -> Iterator[None]:
        label = self._doing = f"{step.name or type(step).__name__} ({place})"
        self._progress(label)
        self.training.records.append(StepRecord(label, why=step.why or ""))
        require_same_step(self._choices.like, self.training.records)
        self._choices.step = self.training.step
        try:
            yield
        except PreplineError as error:
            raise PreplineError(f"{label}: {error}") from error

    def _fit_target(self, name: str, raw: Expr) -> Target:
        training = self.training
        training.on_target = True
        training.guard([raw])
        table = Table(Layout([Column(name, raw)], {}), training)
        truth, defining, passed_over = raw, True, []
        for number, step in enumerate(self.recipe.target_steps, 1):
            with self._running(step, f"target step {number}"):
                if step.on_target == "define" and not defining:
                    raise PreplineError(
                        "it defines the target, so it must come before the steps that transform it."
                    )
                defining = step.on_target == "define"
                step.fit(table)
                if list(table.layout.columns) != [name] or table[name].width:
                    raise PreplineError("a target step must map the target to one column.")
                truth = table[name] if defining else truth
                passed_over += [] if step.on_target == "transform" else [training.step]
        if table[name].kind in (LIST, BYTES):
            raise PreplineError(f"The target {quote(name)} holds lists or bytes. Give numbers or categories.")
        expr = table.read(name, NUMBER) if self.recipe.task == "regression" else table[name]
        back = recovered(table, passed_over).get(name)
        if back is None:
            raise PreplineError(
                "A target step cannot be inverted, so predictions would be in the wrong units."
            )
        truth = expr if truth is table[name] else truth
        self.target = None if expr is raw else expr
        self._target_parts = {
            "truth": None if truth is raw else truth,
            "target_inverse": back if back.args else None,
        }
        training.add_check(Check(training.step, name, expr, ops.is_missing(expr), _NO_TARGET))
        training.on_target, training.targets = False, [expr]
        return Target(
            name, expr, self.recipe.task, lambda summary: training.learn([summary]), self._choices.of(name)
        )

    def _census(self) -> dict[str, Any]:
        """Count the training rows that were dropped, and warn of those that no step was asked to drop."""
        training = self.training
        left, counts = self.rows.census(training.likely(training.live()))
        dropped, warned = [], []
        for check, count in sorted(counts.items(), key=lambda item: (item[0].step, item[0].column)):
            no_target = check.reason == _NO_TARGET and check.column == self.recipe.target
            label = "contract" if check.step == CONTRACT else training.records[check.step].label
            label = "target" if no_target else label
            reason = check.reason or f"is infinite, or not a {check.value.kind}"
            dropped.append({"step": label, "column": check.column, "reason": reason, "rows": count})
            if check not in training.training_only or check.column == self.recipe.target:
                warned.append(f"{counted(count, 'row')} in which {quote(check.column)} {reason} ({label})")
        why = "; ".join(warned[:5]) + ("; and more, which describe() lists" if len(warned) > 5 else "")
        if not left:
            raise PreplineError(f"No training row is left. Dropped: {why or 'all, by the steps'}.")
        if warned:
            warnings.warn(f"Dropped from training: {why}.", PreplineWarning, stacklevel=4)
        return {"adjusted_rows": left, "dropped": dropped}

    def _program(self, recover: Callable[[], tuple[Column, ...]]) -> Program:
        training, features = self.training, self.features
        checks = [check for check in training.checks if check not in training.training_only]
        self.stages.checks = checks
        if training.has_training_nodes or training.targets:
            features, checks = rewritten(features, checks, as_applied)
        program = Program(
            features,
            tuple(live_checks(checks, (column.expr for column in features))),
            tuple(training.records),
            tuple(self.recipe.ids),
            self.recipe.target,
            recover=recover,
            facts=training.facts,
            truth=self._target_parts.get("truth"),
            target_inverse=self._target_parts.get("target_inverse"),
        )
        for node in walk(program.roots) if training.has_training_nodes or training.targets else ():
            leaks = node.op == "input" and node.attrs["field"].name == self.recipe.target
            if leaks or node.primitive.training_only:
                raise PreplineError(
                    "A step made a feature from what only training rows have. Use ops.cross_fitted."
                )
        return program
