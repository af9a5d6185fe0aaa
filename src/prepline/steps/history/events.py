"""An event table as users declare it."""

from __future__ import annotations

import datetime as dt
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields, replace
from typing import Any

from prepline.algorithms.notation.durations import FORMS, as_duration
from prepline.errors import PreplineError, listed, near_miss, quote
from prepline.steps.base import Step
from prepline.tables.frame import is_file

# These treat each event by itself. A step that learns a statistic would carry later events into earlier rows.
_ROW_BY_ROW = (
    "Cast", "Check", "ConvertUnits", "DateParts", "Derive", "Extract", "Fill", "Join", "MarkMissing", "ParseDate",
    "ParseNumber", "Rename",
)  # fmt: skip


@dataclass(frozen=True, eq=False, repr=False)
class Events:
    """A table of things that happened, for `Window`, `Lag` and `Latest`. It may be in any order.

    A row at time t sees the events of its key whose time plus `delay` is before t. Events with no key or no time
    are counted in a warning, and left out. Any other event that cannot be read is an error.

    Args:
        table: A frame, or the path of files. In a recipe it may be left out, and given to `fit`.
        by: The key: a name, a list of names, or a mapping from the row's names to the table's. Keys are read as
            they came in, and 20, 20.0 and "20" are one. Without a key, all the events are one series.
        time: The column that says when each event happened.
        delay: How long after its time an event is known, such as "1h". It is required where the table holds the
            target. Where times are numbers, durations are numbers too.
        stale: A row is rejected when its time is more than this after the last known event; or "never". By default
            it is the greatest of one day, the table's longest silence, and the largest such gap in training.
        steps: Run on each event first, as `Derive` for a formula, `Join` for a lookup table, or `ParseDate`.

    Examples:
        >>> pp.Events(by={"origin": "airport"}, time="hour", delay="1h")
        Events(by={'origin': 'airport'}, time='hour', delay='1h')
    """

    table: Any = None
    _: KW_ONLY
    by: str | Sequence[str] | Mapping[str, str] = ()
    time: str = ""
    delay: str | float | dt.timedelta | None = None
    stale: str | float | dt.timedelta | None = None
    steps: Sequence[Step] = ()

    def __post_init__(self) -> None:
        if not self.time or not isinstance(self.time, str):
            raise PreplineError("Events: name the column that says when each event happened, with time=.")
        by = () if self.by is None else self.by
        by = dict(by) if isinstance(by, Mapping) else tuple(by) if isinstance(by, list | tuple) else by
        names = [*by, *by.values()] if isinstance(by, dict) else by if isinstance(by, tuple) else [by]
        if not all(isinstance(name, str) for name in names):
            raise PreplineError("Events: by must be a name, a list of names, or a mapping of names.")
        object.__setattr__(self, "by", by)
        for name in ("delay", "stale"):
            if (given := getattr(self, name)) is not None and (name, given) != ("stale", "never"):
                if (duration := as_duration(given)) is None:
                    raise PreplineError(f"Events: {name} must be {FORMS}, not {quote(given)}.")
                object.__setattr__(self, name, duration)
        steps = tuple(self.steps) if isinstance(self.steps, list | tuple) else (self.steps,)
        object.__setattr__(self, "steps", steps)
        for step in steps:
            if not isinstance(step, Step) or type(step).__name__ not in _ROW_BY_ROW:
                raise PreplineError(
                    f"Events: steps cannot hold {quote(repr(step))}. They must treat each event by itself, so that "
                    f"no later event leaks into a row: {', '.join(_ROW_BY_ROW)}."
                )

    @property
    def keys(self) -> dict[str, str]:
        """For each of the row's key columns, the table's."""
        if isinstance(self.by, Mapping):
            return dict(self.by)
        return {name: name for name in ([self.by] if isinstance(self.by, str) else self.by)}

    def changed(self) -> dict[str, Any]:
        """Its parameters that are not at their defaults, without the table."""
        return {f.name: value for f in fields(self)[1:] if (value := getattr(self, f.name)) != f.default}

    def replace(self, **changes: Any) -> Events:
        """A copy with some parameters changed."""
        return replace(self, **changes)

    def __repr__(self) -> str:
        shown = [f"{k}={list(v) if isinstance(v, tuple) else v!r}" for k, v in self.changed().items()]
        return f"Events({', '.join([*['<table>'] * (self.table is not None), *shown])})"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Events) or repr(other) != repr(self):
            return False
        ours, theirs = self.table, other.table
        if ours is theirs or type(ours) is not type(theirs):
            return ours is theirs
        return bool(ours.equals(theirs) if hasattr(ours, "equals") else is_file(ours) and ours == theirs)

    def __hash__(self) -> int:
        return hash(repr(self))

    def __deepcopy__(self, _: Any) -> Events:
        """scikit-learn copies an estimator's parameters for each fold, and the table may be large."""
        return self


def completed(declared: Mapping[str, Events] | None, given: Any) -> dict[str, Events]:
    """Declared event tables and given ones. One that is declared may be given as a bare table."""
    if not isinstance(given, Mapping) or not all(isinstance(name, str) and name for name in given):
        raise PreplineError('events must map names to tables, as in events={"orders": pp.Events(orders, …)}.')
    events = dict(declared or {})
    for name, table in given.items():
        if not isinstance(table, Events) and name not in events:
            hint = near_miss(name, events) or (f" The recipe has {listed(events)}." if events else "")
            raise PreplineError(
                f"The key and time of the events {quote(name)} are not known. Give pp.Events(table, by=…, time=…), "
                f"or an [events] table in the recipe file.{hint}"
            )
        events[name] = table if isinstance(table, Events) else events[name].replace(table=table)
    return events
