"""An event table while a recipe is fitted: its columns as expressions, and how a row is matched to it."""

from __future__ import annotations

import math
import warnings
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Protocol

from prepline.algorithms.history.reads import KEY, KNOWN, Read
from prepline.algorithms.notation.durations import in_units
from prepline.algorithms.values import DAY
from prepline.errors import PreplineError, PreplineWarning, listed, near_miss, quote
from prepline.program import BOOLEAN, CATEGORY, DATE, NUMBER, Check, Column, Expr, Field, Kind, constant, ops
from prepline.program.graph import zone_of
from prepline.program.primitives.history import EventTable, event_key, event_reads, is_stale
from prepline.steps.dates.calendar import Calendar
from prepline.steps.formulas import functions
from prepline.steps.formulas.formula import col
from prepline.steps.formulas.syntax import parse
from prepline.steps.history.events import Events
from prepline.steps.table import Table
from prepline.summaries import Extent, Total

# Joins the parts of a key. It is ASCII's own mark for that, and is in no real name.
_SEPARATOR = "\x1f"


class Loader(Protocol):
    """Reads the events themselves, which a step never does."""

    def load(self, table: EventTable, columns: Sequence[Column]) -> None:
        """Bind a table to the events, with at least these columns."""

    def longest_silence(self, table: EventTable) -> float:
        """The longest time between one event and the next."""


class EventLog:
    """One event table, for all the steps of a fit.

    Args:
        events: The table of events, as its own steps have left it.

    Attributes:
        columns: What steps have asked for, which each event is turned into.
        dates: Whether its times are dates, and not numbers.
        daily: Whether they are dates with no clock.
    """

    def __init__(self, name: str, spec: Events, events: Table, loader: Loader) -> None:
        self.spec, self.table, self._events, self._loader = spec, EventTable(name), events, loader
        time = _as_time(events, spec.time, self._column(spec.time))
        self.dates, self.zone, self.daily = time.kind == DATE, zone_of(time), False
        if self.dates:
            calendar = Calendar(time, self.zone)
            events.learn(timed := Total(calendar.time > 0))
            self.daily = not timed.total
            time = calendar.days * DAY + calendar.time if self.daily and self.zone else time
        self.delay = self.length(spec.delay or 0.0, "delay")
        for own in spec.keys.values():
            if own not in events.training.inputs.storage:
                self._column(own)
            elif own in events and _is_rewritten(events, own):
                raise PreplineError(
                    f"a step of the events {quote(name)} changes their key {quote(own)}, which is matched as it came "
                    "in. Derive a new column, and name that in by=."
                )
        self.columns = {KEY: _key(events, list(spec.keys.values())), KNOWN: time + self.delay}
        events.replace(
            {},
            added=[Column(f"the {part} of an event", x) for part, x in self.columns.items()],
            checked=False,
        )

    def length(self, duration: Any, what: str) -> float:
        """A duration in the units of the times."""
        if (length := in_units(duration, self.dates)) is None:
            wanted = (
                f'dates, so {what} needs a unit, as in "7d"'
                if self.dates
                else f"numbers, so {what} must be one"
            )
            raise PreplineError(f"the times of the events {quote(self.table.name)} are {wanted}.")
        return length

    def _column(self, name: str, kind: Kind | None = None) -> Expr:
        """An input's contract is settled when it is first used, so a log's other columns cost nothing."""
        events, inputs = self._events, self._events.training.inputs
        if name not in events and name in inputs.storage and not self.spec.steps:
            inputs.choices.made.clear()  # They hold the kinds of the columns that were settled before.
            events.training.guard([x := inputs.settle({name: ()})[name]])
            events.replace({}, added=[Column(name, x)], checked=False)
        if name not in events:
            hint = near_miss(name, inputs.storage)
            raise PreplineError(f"the events {quote(self.table.name)} have no column {quote(name)}.{hint}")
        return events.read(name, kind)

    def formula(self, text: str) -> str:
        """The formula for a text that is a formula already, or a column's name."""
        is_name = text in self._events or text in self._events.training.inputs.storage
        return str(col(text)) if is_name else text

    def value(self, formula: str, where: str | None = None, kind: Kind | None = None) -> tuple[str, Expr]:
        """The column that holds a formula's value in the events that meet a condition, and its expression."""
        tree = parse(formula)
        name = functions.column_name(tree)
        x = functions.build(tree, self._column) if name is None else self._column(name, kind)
        if kind == NUMBER and x.kind not in (NUMBER, BOOLEAN):
            raise PreplineError(f"{quote(formula)} is a {x.kind}, and this statistic needs a number.")
        if x.kind not in (NUMBER, BOOLEAN, DATE, CATEGORY):
            raise PreplineError(f"{quote(formula)} holds {x.kind.rstrip('s')}s, which history cannot use.")
        x = x if where is None else ops.where(self._condition(where), x, None)
        return self._added(formula + f" where {where}" * (where is not None), x)

    def among(self, where: str | None, column: str | None = None) -> str:
        """The column that picks the events which have a value in a column, or else meet a condition."""
        if column is not None:
            return self._added(f"has {column}", ~ops.is_missing(self.columns[column]))[0]
        return "" if where is None else self._added(f"{where}", ops.fill(self._condition(where), False))[0]

    def _condition(self, where: str) -> Expr:
        if (condition := functions.build(parse(where), self._column)).kind != BOOLEAN:
            raise PreplineError(f"where={quote(where)} is a {condition.kind}, and must be a condition.")
        return condition

    def _added(self, shown: str, x: Expr) -> tuple[str, Expr]:
        name = f"{x.kind} {shown}"
        if name not in self.columns:
            self._events.replace({}, added=[Column(shown, self.columns.setdefault(name, x))])
        return name, x

    def read(self, rows: Table, time: Expr, reads: Sequence[Read]) -> Expr:
        """The block of these reads for each row, with the checks that a row's history needs."""
        self._loader.load(self.table, [Column(name, x) for name, x in self.columns.items()])
        key = event_key(_key(rows, list(self.spec.keys)), events=self.table)
        block = event_reads(key, time, events=self.table, reads=reads)
        training, name = rows.training, str(rows.training.folding.time)
        shown = _row_time(rows, name)
        of = f"the events {quote(self.table.name)}"
        training.add_check(
            Check(training.step, name, shown, ops.is_missing(time), f"is missing, and {of} need it", block)
        )
        if (after := self._stale(rows, time)) < math.inf:
            limit = f"{after / DAY:.4g} day{'s' * (after != DAY)}" if self.dates else f"{after:g}"
            reason = (
                f"is over {limit} past the last of {of}, which are stale. Append newer ones, or raise stale="
            )
            stale = is_stale(time, events=self.table, after=after)
            training.add_check(Check(training.step, name, shown, stale, reason, block))
            rows.learned(self.table.name, stale=limit)
        if self.spec.keys:
            self._watch_keys(rows, key < 0)
        return block

    def _watch_keys(self, rows: Table, unknown: Expr) -> None:
        """Keys that are written in two ways would give zeros, and nothing else would show it."""
        names, of = list(self.spec.keys), f"the events {quote(self.table.name)}"
        if changed := [name for name in names if name in rows and _is_rewritten(rows, name)]:
            rows.note(
                f"The key {listed(changed)} is matched as it came in, and not as earlier steps left it."
            )
        rows.learn(seen := Total(unknown).unweighted())
        if seen.rows and seen.total == seen.rows:
            message = (
                f"No training row's {listed(names)} is a key of {of}. Check that the keys are written alike."
            )
            warnings.warn(message, PreplineWarning, stacklevel=8)
        rows.watch(names[0], unknown, f"is no key of {of}", seen.total / max(seen.rows, 1))

    def _stale(self, rows: Table, time: Expr) -> float:
        if self.spec.stale is not None:
            return math.inf if self.spec.stale == "never" else self.length(self.spec.stale, "stale")
        rows.learn(seen := Extent(time).unweighted())
        gap = seen.max - self.table.history.last if seen.count else 0.0
        return max(DAY * self.dates, self._silence, gap)

    @cached_property
    def _silence(self) -> float:
        return self._loader.longest_silence(self.table)

    def time(self, rows: Table) -> Expr:
        """Each row's time, as it is compared with the events'."""
        if (name := rows.training.folding.time) is None:
            raise PreplineError("it needs each row's time. Name that column with Recipe(time=…).")
        time = _row_time(rows, name)
        both = f"the time {quote(name)} and that of the events {quote(self.table.name)}"
        if (time.kind == DATE) != self.dates:
            raise PreplineError(f"of {both}, one is a date and the other a number. Make them alike.")
        zone = zone_of(time)
        if self.daily:
            return Calendar(time, zone and (self.zone or zone)).days * DAY
        if (zone is None) != (self.zone is None):
            raise PreplineError(f"of {both}, only one has a time zone. Give both one, or neither.")
        return time


def _as_time(table: Table, name: str, x: Expr) -> Expr:
    if x.kind in (NUMBER, DATE):
        return x
    if (date := table.training.reread(x, DATE) if x.kind == CATEGORY else None) is None:
        raise PreplineError(
            f"the time {quote(name)} is not a date, an ISO date or a number. Add ParseDate before it."
        )
    return date


def _row_time(rows: Table, name: str) -> Expr:
    """The time as it came in or was parsed, whatever later steps made of the column."""
    training = rows.training
    field = (
        training.inputs.declared(name)
        if name in training.inputs.storage
        else Field(name, *_kind_of(training.rows.stored(name)))
    )
    if field.kind != DATE and training.dates is not None:
        return training.dates
    if (field.name, field.kind) not in training.as_given:
        x = ops.read(field)
        training.guard([x] if x.kind != CATEGORY else [])
        training.as_given[field.name, field.kind] = _as_time(rows, name, x)
    return training.as_given[field.name, field.kind]


def _kind_of(stored: Any) -> tuple[Any, ...]:
    """The contract of an id, which has none until a step reads it."""
    return {"date": DATE, "float": NUMBER, "integer": NUMBER}.get(stored.storage, CATEGORY), (), stored.zone


def _is_rewritten(table: Table, name: str) -> bool:
    """Whether a step has put other texts in the place of an input's."""
    x = table[name]
    return name in table.training.inputs.storage and x.kind == CATEGORY and x.op not in ("input", "to_text")


def _key(table: Table, names: Sequence[str]) -> Expr:
    """The key as one text. An input is read as it came in, since a pooled or filled key would match other events."""
    training, parts = table.training, list[Any]()
    for name in names:
        role = table.layout.reserved.get(name)
        if role != "an id" and (role or name not in training.inputs.storage):
            parts += [table.read(name, CATEGORY), _SEPARATOR]
            continue
        if (name, "key") not in training.as_given:
            optional = name in training.inputs.storage and training.inputs.declared(name).optional
            training.guard([x := ops.read(Field(name, CATEGORY, optional=optional))])
            training.as_given[name, "key"] = x
        parts += [training.as_given[name, "key"], _SEPARATOR]
    return constant(_SEPARATOR) if not names else ops.concat(*parts[:-1]) if len(names) > 1 else parts[0]
