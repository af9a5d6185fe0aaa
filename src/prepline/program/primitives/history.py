"""Reading the events that came before a row."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import msgspec

from prepline.algorithms.history.reads import Read
from prepline.errors import PreplineError, listed
from prepline.program.expr import Primitive
from prepline.program.fingerprint import Fingerprints
from prepline.program.kinds import BOOLEAN, CATEGORY, NUMBER


@dataclass(eq=False)
class EventTable:
    """An event table as a program knows it. A file holds its name and its program, and never its events.

    Attributes:
        program: Turns each event into its key, the time at which it is known, and the columns that are read.
        history: The events, as a `History`; None until the table is bound.
        unbound: The tables that an error asks for while this one is not bound.
    """

    name: str
    program: Any = None
    history: Any = None
    unbound: tuple[str, ...] = ()

    def __eq__(self, other: object) -> bool:
        """Two tables are equal if they have one name and read an event alike, whatever they are bound to."""
        if other is self or not isinstance(other, EventTable) or other.name != self.name:
            return other is self
        if self.program is other.program or None in (self.program, other.program):
            return self.program is other.program
        prints = Fingerprints()
        ours, theirs = ({c.name: prints.of([c.expr]) for c in x.program.features} for x in (self, other))
        return ours == theirs

    def __hash__(self) -> int:
        return hash(self.name)

    def bound(self) -> Any:
        """The history, or the error that says how to give one."""
        if self.history is None:
            names = self.unbound or (self.name,)
            example = ", ".join(f"{listed([name])}: table" for name in names)
            raise PreplineError(
                f"This preprocessor needs the events {listed(names)}, which its file does not hold. "
                f"Give them with prep = prep.bind({{{example}}}), or --events {names[0]}=PATH."
            )
        return self.history


def event_table(value: Any) -> EventTable:
    """An attribute that holds an event table."""
    if not isinstance(value, EventTable):
        raise PreplineError("expected an event table")
    return value


def _reads(values: Any) -> tuple[Read, ...]:
    return tuple(value if isinstance(value, Read) else msgspec.convert(value, Read) for value in values)


# The code of a key in the table; -1 for one that is missing or has no events.
event_key = Primitive("event_key", (CATEGORY,), NUMBER, {"events": event_table}, missing="never", code=True)
# From a key's code and a time, a lane for each of the reads. A text comes as its code.
event_reads = Primitive(
    "event_reads",
    (NUMBER, NUMBER),
    NUMBER,
    {"events": event_table, "reads": _reads},
    missing="adds",
    width=lambda _, attrs: len(attrs["reads"]),
    valid=lambda args, attrs: (
        args[0].op == "event_key" and args[0].attrs["events"].name == attrs["events"].name
    ),
    costly=True,
    overflows=True,
)
# The text that a code stands for in a column.
event_text = Primitive(
    "event_text", (NUMBER,), CATEGORY, {"events": event_table, "column": str}, missing="adds"
)
# Whether a time is more than `after` past the time at which the table's last event is known.
is_stale = Primitive("is_stale", (NUMBER,), BOOLEAN, {"events": event_table, "after": float})
