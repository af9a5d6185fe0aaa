"""Read and check the weights and the times of the training rows, wherever those rows are."""

from __future__ import annotations

from collections.abc import Callable

from prepline.errors import PreplineError, quote
from prepline.fitting.folds import row_weights, time_input
from prepline.fitting.roles import Roles
from prepline.fitting.sources.memory import MemoryRows
from prepline.fitting.sources.planner import PlannedRows
from prepline.program import NUMBER, Expr, Field, ops
from prepline.steps.folding import Timeline
from prepline.summaries import Moments, Summary, Total


def checked_weight(rows: MemoryRows | PlannedRows, roles: Roles) -> tuple[Expr, float]:
    """The rows' weight, and that of one observation: 1, or the mean of those above zero if it is less."""
    if isinstance(rows, MemoryRows):
        row_weights(rows.frame, roles)  # Its error can name the row.
    weight = ops.read(Field(str(roles.weights), NUMBER))
    bad = ops.is_invalid(weight) | ops.fill(weight < 0, True)
    rows.learn([faults := Total(bad), seen := Moments(ops.where(~bad & (weight > 0), weight, None))], [])
    if faults.total or not seen.count:
        fault = (
            f"are negative, missing or not numbers in {faults.total:,.0f} of the rows"
            if faults.total
            else "are all zero"
        )
        raise PreplineError(f"The weights {quote(roles.weights)} {fault}. They must be numbers from 0 up.")
    return weight, min(seen.mean, 1.0)


def checked_timeline(
    rows: MemoryRows | PlannedRows,
    roles: Roles,
    parsed: Expr | None,
    learn: Callable[[list[Summary]], object],
) -> Timeline:
    """The rows' times as numbers, which every row that is left must have.

    Args:
        parsed: The dates that a step has made of the time column, if any.
    """
    name = str(roles.time)
    held = rows.stored(name)
    time = parsed if parsed is not None and held.storage != "date" else time_input(name, held)
    learn([faults := Total(ops.is_missing(time) | ops.is_invalid(time)).unweighted()])
    if faults.total:
        raise PreplineError(
            f"the time {quote(name)} is missing, or not a number or an ISO date, in {faults.total:,.0f} of the rows. "
            "Add ParseDate or DropMissingRows before it."
        )
    return Timeline(time, roles.gap_in(time.kind))
