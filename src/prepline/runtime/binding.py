"""Read event tables by their frozen contracts, and bind a program to the events."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from prepline.algorithms.coded import Coded, as_list
from prepline.algorithms.history.reads import KEY, KNOWN
from prepline.algorithms.history.segment import Dictionary
from prepline.algorithms.history.store import History
from prepline.errors import PreplineError, PreplineWarning, counted, listed, near_miss, quote
from prepline.program import CATEGORY, Program
from prepline.program.events import event_tables, with_histories
from prepline.program.primitives.history import EventTable
from prepline.runtime.batch.applier import Applier
from prepline.runtime.batch.plan import Plan


def bound(program: Program, given: Any, append: bool) -> Program:
    """The program with these tables in the place of its events, or added to them."""
    tables = event_tables(program.roots)
    if not isinstance(given, Mapping):
        raise PreplineError(
            f"Give the events as a mapping of names to tables. This needs {listed(tables) or 'none'}."
        )
    for name in given:
        if name not in tables and name not in program.facts.get("events", ()):
            hint = near_miss(str(name), tables) or f" It needs {listed(tables) or 'none'}."
            raise PreplineError(f"This preprocessor has no events {quote(name)}.{hint}")
    histories = {
        name: extended(table.bound() if append else History(), table, given[name])
        for name, table in tables.items()
        if name in given
    }
    return with_histories(program, histories)


def extended(history: History, table: EventTable, events: Any) -> History:
    """A history with the events of a frame or files added."""
    columns, usable = converted(table, events, history.texts)
    report_unusable(table.name, len(usable) - len(columns[KEY]))
    return history.appended(columns)


def converted(
    table: EventTable, events: Any, texts: dict[str, Dictionary], start: int = 0
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """The columns of the events that have a key and a time, and which of the events those are.

    Args:
        texts: The dictionaries that code text. Any that is lacking is added.
        start: The position of the first event, for messages.
    """
    program = table.program
    try:
        batch = (applier := Applier(program)).batch(events)
    except PreplineError as error:
        message = str(error).partition(" A column may be left out")[0]
        raise PreplineError(f"The events {quote(table.name)}: {message}") from error
    if len(failed := np.flatnonzero(applier.failed(batch))):
        row, _, column, value, reason = applier.reasons(batch, failed[:1]).row(0)
        shown = "missing" if value is None else quote(value)
        raise PreplineError(
            f"The events {quote(table.name)}: column {quote(column)} {reason} ({shown} in row {start + row}; "
            f"{counted(len(failed), 'such event')}). Mend those events, or add steps to pp.Events that do."
        )
    columns = {}
    for feature, own in zip(
        program.features, Plan([c.expr for c in program.features]).columns(batch), strict=True
    ):
        if feature.expr.kind == CATEGORY:
            own = own.mapped(texts.setdefault(feature.name, Dictionary()).add(as_list(own.levels)))
        columns[feature.name] = np.asarray(own.expand() if isinstance(own, Coded) else own, np.float64)
    usable = ~np.isnan(columns[KEY] + columns[KNOWN]) if KEY in columns else np.ones(batch.height, bool)
    return columns if usable.all() else {name: own[usable] for name, own in columns.items()}, usable


def report_unusable(name: str, count: int) -> None:
    """Warn of the events that no row can see."""
    if count:
        message = f"Left out of the events {quote(name)}: {counted(count, 'event')} with no key or no time."
        warnings.warn(message, PreplineWarning, stacklevel=6)
