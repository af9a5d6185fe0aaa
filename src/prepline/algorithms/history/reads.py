"""What a program can ask of the events before a row."""

from __future__ import annotations

from typing import Annotated, Literal

import msgspec

# The columns that every event has: its key, and its time plus the table's delay.
KEY, KNOWN = "key", "known"
Statistic = Literal[
    "count", "first", "last", "lag", "distinct", "sum", "min", "max", "std", "trend", "decayed_sum", "decayed_mean"
]  # fmt: skip


class Read(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """One statistic of the events of a row's key that were known before the row's time t.

    Attributes:
        statistic: "first" and "last" give when such an event became known, and "trend" is for one unit of time.
        column: The values. Except for a lag, they are not missing in any event that is `among` the chosen.
        among: The column that is 1 in the events to use; empty for all of them.
        span: Only the events known at t - span or later; None for no limit.
        gap: If above 0, only the events known at t - gap or earlier.
        back: For a lag, how many events to go back.
        ties: For a lag, the columns whose values order the events of one time, with missing first.
    """

    statistic: Statistic
    column: str = KNOWN
    among: str = ""
    span: float | None = None
    gap: Annotated[float, msgspec.Meta(ge=0)] = 0.0
    back: Annotated[int, msgspec.Meta(ge=1, le=2**31)] = 1
    half_life: Annotated[float, msgspec.Meta(gt=0)] = 1.0
    ties: tuple[str, ...] = ()

    @property
    def columns(self) -> set[str]:
        """The columns of the event table that it needs."""
        return {self.column, self.among, *self.ties} - {""}

    @property
    def if_empty(self) -> float:
        """Its value where there is no event."""
        return 0.0 if self.statistic in ("count", "distinct", "sum", "decayed_sum") else float("nan")
