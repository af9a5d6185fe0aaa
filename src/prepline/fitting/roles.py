"""The columns that say how rows relate to one another: ids, groups, time and weights."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields
from numbers import Integral
from typing import Any

from prepline.algorithms.notation.durations import FORMS, as_duration, in_units
from prepline.errors import PreplineError, near_miss, quote
from prepline.program import DATE, Kind


@dataclass(frozen=True, kw_only=True)
class Roles:
    """Which columns name, group, order and weigh the rows.

    Attributes:
        ids: Columns that name a row.
        groups: Rows that agree in all of these columns stay in one fold, and are one piece of evidence.
        time: When each row's prediction is made. Cross-fitting and validation look only backward.
        weights: How many rows each row stands for in estimates.
        gap: How long after its time a row's target becomes known: a duration such as "30d" for dates, and a
            number for a time column of numbers.
    """

    ids: Sequence[str] = ()
    groups: Sequence[str] = ()
    time: str | None = None
    weights: str | None = None
    gap: str | float | None = None

    def __post_init__(self) -> None:
        for role in ("ids", "groups"):
            object.__setattr__(self, role, _names(getattr(self, role), role))
        for role in ("time", "weights"):
            object.__setattr__(self, role, column_name(getattr(self, role)))
            if not isinstance(getattr(self, role), str | None):
                raise PreplineError(f"{role} must be one column name.")
        if self.weights in (*self.ids, *self.groups, *([self.time] if self.time else [])):
            raise PreplineError(
                f"column {quote(self.weights)} holds the weights, and can have no other role."
            )
        if self.gap is not None:
            if self.time is None:
                raise PreplineError("gap needs a time column. Name it with time=.")
            if (gap := as_duration(self.gap)) is None:
                raise PreplineError(f"gap must be {FORMS}, not {quote(self.gap)}.")
            object.__setattr__(self, "gap", gap)

    @property
    def columns(self) -> dict[str, str]:
        """Each column that has a role, with the role in words."""
        named = [(self.time, "the time"), *((name, "a group") for name in self.groups)]
        named += [(self.weights, "the weights"), *((name, "an id") for name in self.ids)]
        return {name: role for name, role in named if name is not None}

    def given(self) -> dict[str, Any]:
        """The roles that are set, as keyword arguments for `Recipe`, `Recipe.replace` or `Roles`."""
        return {f.name: value for f in fields(self) if (value := getattr(self, f.name)) != f.default}

    def require(self, names: Sequence[str]) -> None:
        """Refuse a table with these columns if it lacks one that has a role."""
        for name, role in self.columns.items():
            if name not in names:
                raise PreplineError(
                    f"Column {quote(name)} is {role}, but is not in the table.{near_miss(name, names)}"
                )

    def gap_in(self, kind: Kind) -> float:
        """The gap in the units of a time column of this kind, which are microseconds for dates."""
        if not self.gap:
            return 0.0
        if (gap := in_units(self.gap, kind == DATE)) is None:
            wanted = (
                'dates, so gap needs a unit, as in "7d"' if kind == DATE else "numbers, so gap must be one"
            )
            raise PreplineError(f"The time column {quote(self.time)} holds {wanted}.")
        return gap


def column_name(given: Any) -> Any:
    """A whole number as the name that a frame gives such a column; anything else as it is."""
    return str(given) if isinstance(given, Integral) and not isinstance(given, bool) else given


def _names(given: Any, role: str) -> tuple[str, ...]:
    if isinstance(given, set | frozenset):
        given = sorted(given, key=str)
    one = isinstance(given, str) or not hasattr(given, "__iter__")
    names = () if given is None else (given,) if one else tuple(given)
    names = tuple(map(column_name, names))
    for name in names:
        if not isinstance(name, str):
            raise PreplineError(f"{role} must hold column names, and holds {quote(repr(name))}.")
    if len(set(names)) < len(names):
        raise PreplineError(f"{role} lists a column twice.")
    return tuple(map(str, names))
