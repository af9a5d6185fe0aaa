"""The groups, times, weights and folds of a table in memory."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from prepline.errors import PreplineError, counted, listed, quote
from prepline.fitting.keys import TrainingBatch
from prepline.fitting.roles import Roles
from prepline.program import DATE, NUMBER, Expr, Field, ops
from prepline.program.primitives import sources
from prepline.steps.folding import forward_splits
from prepline.steps.grouping import inferred_group
from prepline.summaries.distinct import DistinctDraws
from prepline.tables.columns import Stored, stored
from prepline.tables.frame import Frame


def with_groups(frame: Frame, roles: Roles) -> Roles:
    """The roles with `groups` filled in from the ids, if none was given and an id qualifies."""
    roles.require(frame.names)
    if roles.groups:
        return roles
    batch, ids = TrainingBatch(frame, ()), {}
    for name in roles.ids:
        if name != roles.time:
            ids[name] = seen = DistinctDraws(draw := sources.group_draw([name], 0))
            seen.scan(batch.source(draw))
    return replace(roles, groups=inferred_group(ids) or ())


def group_codes(frame: Frame, roles: Roles) -> np.ndarray:
    """A code from 0 for each row's group, given or inferred. A row without one is a group of its own."""
    groups = with_groups(frame, roles).groups
    if not groups:
        return np.arange(frame.height)
    return np.unique(TrainingBatch(frame, groups).keys(), return_inverse=True)[1]


def time_input(name: str, held: Stored) -> Expr:
    """The time column as numbers or dates. Text must be ISO dates, and is taken as UTC unless it says otherwise."""
    if held.storage in ("float", "integer"):
        return ops.read(Field(name, NUMBER))
    return ops.read(Field(name, DATE, zone=held.zone if held.storage == "date" else "UTC"))


def row_times(frame: Frame, roles: Roles) -> tuple[np.ndarray, float]:
    """Each row's time, and the gap in the same unit."""
    roles.require(frame.names)
    name = str(roles.time)
    time = time_input(name, stored(frame.column(name)))
    times = TrainingBatch(frame, ()).source(time)
    if (bad := np.flatnonzero(~np.isfinite(times))).size:
        fault = "is missing" if np.isnan(times[bad[0]]) else "is not a number, a date or an ISO date as text"
        raise PreplineError(
            f"The time {quote(name)} {fault} in row {bad[0]} ({counted(len(bad), 'such row')} in all). "
            "Convert the column, or drop those rows."
        )
    return times, roles.gap_in(time.kind)


def row_weights(frame: Frame, roles: Roles) -> np.ndarray | None:
    """Each row's weight; None if the rows have none."""
    if roles.weights is None:
        return None
    roles.require(frame.names)
    weights: np.ndarray = TrainingBatch(frame, ()).source(ops.read(Field(roles.weights, NUMBER)))
    if (bad := np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))).size:
        first = weights[bad[0]]
        fault = (
            "is missing"
            if np.isnan(first)
            else "is not a finite number"
            if np.isinf(first)
            else "is negative"
        )
        raise PreplineError(
            f"The weight {quote(roles.weights)} {fault} in row {bad[0]} ({counted(len(bad), 'bad weight')} in all). "
            "Weights must be numbers from 0 up."
        )
    if len(weights) and not weights.any():
        raise PreplineError(f"The weights {quote(roles.weights)} are all zero.")
    return weights


def make_folds(
    frame: Frame, roles: Roles, count: int, seed: int = 0, strata: np.ndarray | None = None
) -> list[tuple[np.ndarray, np.ndarray]]:
    """The positions of each fold's training rows and held-out rows, both rising.

    Without a time, each row is held out once, together with the rest of its group. With a time, the rows are
    cut into `count + 1` periods. Each period but the first is held out in turn, and its training rows are those
    that lie more than the gap before its start.

    Args:
        strata: A code for each row's class, to spread evenly over the folds. It and the seed play no part
            under a time.
    """
    if roles.time is not None:
        return forward_splits(*row_times(frame, roles), count, roles.time)
    roles = with_groups(frame, roles)
    groups = group_codes(frame, roles)
    sizes = np.bincount(groups)
    if len(sizes) < count:
        what = f"{counted(len(sizes), 'group')} in {listed(roles.groups)}" if roles.groups else None
        raise PreplineError(f"{what or counted(len(sizes), 'row')} cannot fill {count} folds. Ask for fewer.")
    classes = np.zeros(len(sizes)) if strata is None else np.bincount(groups, strata) / sizes
    # Groups that are alike in class and size stand side by side, and are dealt out in turn.
    order = np.lexsort([np.random.default_rng(seed).permutation(len(sizes)), np.frexp(sizes)[1], classes])
    fold = (np.argsort(order) % count)[groups]
    return [(np.flatnonzero(fold != held), np.flatnonzero(fold == held)) for held in range(count)]
