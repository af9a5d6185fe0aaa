"""Turn events into the columns that history reads, by their table's frozen contract."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from prepline.algorithms.coded import Coded, as_list, as_series
from prepline.algorithms.factorize import factorize
from prepline.algorithms.history.reads import KEY, KNOWN
from prepline.algorithms.history.segment import Dictionary
from prepline.errors import PreplineError, PreplineWarning, counted, quote
from prepline.program import CATEGORY, Program
from prepline.runtime.batch.applier import Applier
from prepline.runtime.batch.plan import Plan


def evaluated(name: str, program: Program, events: Any, start: int | None = 0) -> dict[str, Any]:
    """Each column of an event table's program: floats, or `Coded` text.

    Args:
        start: The position of the first event, for messages; None where events have no positions.
    """
    try:
        batch = (applier := Applier(program)).batch(events)
    except PreplineError as error:
        message = str(error).partition(" A column may be left out")[0]
        raise PreplineError(f"The events {quote(name)}: {message}") from error
    if len(failed := np.flatnonzero(applier.failed(batch))):
        row, _, column, value, reason = applier.reasons(batch, failed[:1]).row(0)
        shown = ("missing" if value is None else quote(value)) + (
            "" if start is None else f" in row {start + row}"
        )
        raise PreplineError(
            f"The events {quote(name)}: column {quote(column)} {reason} ({shown}; "
            f"{counted(len(failed), 'such event')}). Mend those events, or add steps to pp.Events that do."
        )
    values = Plan([column.expr for column in program.features]).columns(batch)
    return {
        column.name: own if column.expr.kind == CATEGORY else _floats(own)
        for column, own in zip(program.features, values, strict=True)
    }


def _floats(values: Any) -> np.ndarray:
    return np.asarray(values.expand() if isinstance(values, Coded) else values, np.float64)


def coded(columns: Mapping[str, Any], texts: dict[str, Dictionary]) -> dict[str, np.ndarray]:
    """The same columns, with each text as its code in the column's dictionary. One that is lacking is added."""
    return {
        name: own.mapped(texts.setdefault(name, Dictionary()).add(as_list(own.levels))).expand()
        if isinstance(own, Coded)
        else own
        for name, own in columns.items()
    }


def usable(name: str, columns: dict[str, np.ndarray]) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """The events that have a key and a time, and which those are. A warning counts the others."""
    kept = ~np.isnan(columns[KEY] + columns[KNOWN])
    report_unusable(name, count := len(kept) - int(np.count_nonzero(kept)))
    return {name: own[kept] for name, own in columns.items()} if count else columns, kept


def report_unusable(name: str, count: int) -> None:
    """Warn of the events that no row can see."""
    if count:
        message = f"Left out of the events {quote(name)}: {counted(count, 'event')} with no key or no time."
        warnings.warn(message, PreplineWarning, stacklevel=7)


def to_frame(columns: Mapping[str, Any]) -> pl.DataFrame:
    """Evaluated columns as a frame for another engine. The key and the time are c0 and c1, and the rest follow."""
    series = [
        as_series(own.levels, CATEGORY)[own.codes]
        if isinstance(own, Coded)
        else pl.Series(own, nan_to_null=True)
        for own in columns.values()
    ]
    return pl.DataFrame({f"c{at}": own for at, own in enumerate(series)})


def from_frame(frame: pl.DataFrame, names: list[str]) -> dict[str, Any]:
    """The reverse of `to_frame`."""
    pairs = zip(names, frame.get_columns(), strict=True)
    return {name: factorize(own) if own.dtype == pl.String else own.to_numpy() for name, own in pairs}
