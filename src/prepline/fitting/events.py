"""Open a recipe's event tables for its steps, and freeze how each is read."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from prepline.algorithms.history.reads import KNOWN
from prepline.algorithms.history.segment import Segment
from prepline.algorithms.history.store import History
from prepline.errors import PreplineError, PreplineWarning, quote
from prepline.events.binding import extended
from prepline.events.reading import coded, evaluated, usable
from prepline.fitting.sources.memory import MemoryRows
from prepline.fitting.sources.opening import file_facts, open_table
from prepline.fitting.sources.planner import PlannedRows, Planner
from prepline.fitting.specification import Specification
from prepline.program import Column, Program, StepRecord
from prepline.program.events import columns_read
from prepline.program.graph import under
from prepline.program.primitives.history import EventTable
from prepline.program.program import live_checks
from prepline.steps.folding import Folding
from prepline.steps.history.events import Events
from prepline.steps.history.log import EventLog
from prepline.steps.inputs import Inputs
from prepline.steps.layout import Layout
from prepline.steps.table import Table
from prepline.steps.training import Training
from prepline.tables.frame import Frame


class OpenedEvents:
    """The event tables of one fit. Each is opened when a step first asks for it."""

    def __init__(self, recipe: Specification) -> None:
        self._recipe, self._opened = recipe, dict[str, _Opened]()
        self.logs: dict[str, Callable[[], EventLog]] = {n: partial(self._log, n) for n in recipe.events or ()}

    def _log(self, name: str) -> EventLog:
        if name not in self._opened:
            self._opened[name] = _Opened(name, (self._recipe.events or {})[name], self._recipe.target)
        return self._opened[name].log

    def freeze(self, program: Program) -> None:
        """Leave in each table's own program just what the fitted program reads."""
        nodes = under(program.roots) if self._opened else ()
        for name, opened in self._opened.items():
            wanted = columns_read(nodes, name)
            columns = [Column(own, x) for own, x in opened.log.columns.items() if own in wanted]
            opened.log.table.program = opened.training.inputs.frozen(opened.program(columns))


class _Opened:
    """The rows of one event table. It is the `Loader` of its log."""

    def __init__(self, name: str, spec: Events, target: str | None) -> None:
        if spec.table is None:
            raise PreplineError(
                f"the events {quote(name)} have no table. Give it with events={{{quote(name)}: table}}, "
                f"or --events {name}=PATH."
            )
        self._source = source = open_table(spec.table, kinds=dict.fromkeys(spec.keys.values(), "id"))
        rows = (
            MemoryRows(source, ()) if isinstance(source, Frame) else PlannedRows(Planner(source, (), id, id))
        )
        if target in rows.names and spec.delay is None:
            raise PreplineError(
                f"the events {quote(name)} hold the target {quote(target)}. Say how long after an event's time its "
                'outcome is known, as in pp.Events(…, delay="30d"). Give delay=0 if it is known at once.'
            )

        def survey(summaries: list[Any]) -> None:
            rows.learn(summaries, [])

        inputs = Inputs({own: rows.stored(own) for own in rows.names}, (), survey)
        self.training = training = Training(rows, inputs, 0, Folding(survey, 0, (), (), None, None))  # type: ignore[arg-type]
        nodes = inputs.settle(dict.fromkeys(rows.names if spec.steps else (), ()))
        training.guard(nodes.values())
        table = Table(Layout(map(Column, nodes, nodes.values()), {}), training)
        for number, step in enumerate(spec.steps, 1):
            training.records.append(
                StepRecord(label := f"{type(step).__name__} (step {number} of the events {quote(name)})")
            )
            training.choices.step = training.step
            try:
                step.fit(table)
            except PreplineError as error:
                raise PreplineError(f"{label}: {error}") from error
        training.records.append(StepRecord(f"the events {quote(name)}"))
        self.log = EventLog(name, spec, table, self)
        self._order = np.empty(0, np.intp)
        self._loaded: set[str] = set()

    def program(self, columns: Sequence[Column]) -> Program:
        """The program that turns an event into these columns."""
        training = self.training
        facts = {
            "columns": list(training.inputs.storage),
            "rows": 0,
            "dropped": [],
            **file_facts(self._source),
        }
        checks = live_checks(training.checks, [column.expr for column in columns])
        return Program(tuple(columns), tuple(checks), tuple(training.records), facts=facts)

    def load(self, table: EventTable, columns: Sequence[Column]) -> None:
        """Bind the table to the events. Once those in memory are sorted, only their new columns are read."""
        if not (new := [column for column in columns if column.name not in self._loaded]):
            return
        history = table.history or History()
        if not isinstance(self._source, Frame):
            table.program = self.program(columns)
            with warnings.catch_warnings():
                if self._loaded:  # The events without a key or time have been counted.
                    warnings.simplefilter("ignore", PreplineWarning)
                table.history = extended(History(history.texts), table, self.log.spec.table)
        elif self._loaded:
            values = coded(evaluated(table.name, self.program(new), self._source), history.texts)
            history.segments[0].columns.update({name: own[self._order] for name, own in values.items()})
        else:
            values = coded(evaluated(table.name, self.program(new), self._source), history.texts)
            values, kept = usable(table.name, values)
            segment, order = Segment.sorted(values)
            self._order = order if kept.all() else np.flatnonzero(kept)[order]
            table.history = replace(
                history, segments=(segment,), last=float(values[KNOWN].max(initial=-np.inf))
            )
        if table.history.last == -np.inf:
            raise PreplineError(f"the events {quote(table.name)} hold none with a key and a time.")
        self._loaded.update(column.name for column in new)

    def longest_silence(self, table: EventTable) -> float:
        """The longest time between one event and the next."""
        if table.history.archives:
            return float(table.history.archives[0].longest_silence())
        return float(np.diff(np.sort(table.history.segments[0].times)).max(initial=0.0))
