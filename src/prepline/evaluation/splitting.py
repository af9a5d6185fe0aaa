"""Split a table into parts for training, tuning and testing."""

from __future__ import annotations

import datetime as dt
import warnings
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, Literal, get_args

import numpy as np
import polars as pl

from prepline.errors import PreplineError, PreplineWarning, counted, listed, near_miss, quote
from prepline.evaluation.swapping import balance_groups, balance_rows
from prepline.evaluation.traits import Traits
from prepline.fitting.folds import row_times, row_weights
from prepline.fitting.roles import Roles
from prepline.tables.frame import as_frame, take_rows
from prepline.tables.measurements import MOST_LEVELS, Floats, Integers, is_ordered, plain, quantile_bins

Method = Literal["balanced", "random", "stratified", "time", "dissimilar"]

_TARGET_WEIGHT = 3.0
_MOST_DISSIMILAR = 50_000


def split(
    table: Any,
    sizes: Sequence[float] = (0.7, 0.3),
    target: str | None = None,
    groups: str | Sequence[str] | None = None,
    seed: int = 0,
    *,
    method: Method | None = None,
    time: str | None = None,
    gap: str | float | dt.timedelta | None = None,
    weights: str | None = None,
) -> tuple[Any, ...]:
    """Split a table into parts that each resemble the whole.

    The parts are tables of the kind that came in, with their rows in the original order. Sizes are exact
    unless groups or equal times stand in the way.

    Args:
        table: The rows to split.
        sizes: Two or more shares that sum to 1, or row counts that sum to the table's.
        target: The column to stratify on. "balanced" gives it more weight than the others.
        groups: One or more columns. Rows that agree in all of them stay in one part.
        seed: The same table and seed give the same parts.
        method: "balanced" evens out the means, ranks, levels and gaps of every column, and "stratified"
            those of the target alone. "random" evens out nothing. "time" puts earlier rows in earlier
            parts. "dissimilar" fills each part after the first with rows that are far from one another.
            The default is "balanced", or "time" if there is a `time`.
        time: The column that orders the rows. Time alone then decides, so a group's earlier rows may be in an
            earlier part. With `method="time"` given too, a cut falls only where no group reaches across.
        gap: How long after its time a row's target is known, such as "30d". A row whose target is not known
            by the start of the next part is left out.
        weights: A column of weights for the means and shares that are evened out. Sizes still count rows.

    Examples:
        >>> train, test = pp.split(pl.DataFrame({"x": range(12)}), sizes=(8, 4))
        >>> len(train), train["x"].mean(), len(test), test["x"].mean()
        (8, 5.5, 4, 5.5)
    """
    view = as_frame(table)
    parts = assign_parts(
        view, sizes, target, groups, seed, method=method, time=time, gap=gap, weights=weights
    )
    return tuple(take_rows(view, np.flatnonzero(parts == part)) for part in range(parts.max() + 1))


def assign_parts(
    table: Any,
    sizes: Sequence[float] = (0.7, 0.3),
    target: str | None = None,
    groups: str | Sequence[str] | None = None,
    seed: int = 0,
    *,
    method: Method | None = None,
    time: str | None = None,
    gap: str | float | dt.timedelta | None = None,
    weights: str | None = None,
) -> Integers:
    """The part, from 0, in which `split` puts each row; -1 for a row that the gap leaves out."""
    whole_groups = time is None or method is not None
    method = method or ("balanced" if time is None else "time")
    _check_options(method, target, time, seed)
    view = as_frame(table)
    frame = view.to_polars()
    counts = _row_counts(sizes, frame.height)
    outcome = None if target is None else _column(frame, target, "target")
    names = [] if groups is None else list(groups) if isinstance(groups, list | tuple) else [groups]
    keys = {str(name): _column(frame, name, "groups") for name in names}
    units = _group_codes(keys, len(counts)) if keys and whole_groups else None
    rng = np.random.default_rng(seed)
    for role, name in (("time", time), ("weights", weights)):
        if name is not None:
            _column(frame, name, role)
    try:
        roles = Roles(time=_text(time), gap=gap, weights=_text(weights))  # type: ignore[arg-type]
        weighed = row_weights(view, roles)
        times, wait = (None, 0.0) if time is None else row_times(view, roles)
    except PreplineError as error:
        raise PreplineError(f"split: {error}") from error

    if times is not None:
        parts = _by_time(times, quote(time), units, counts)
    else:
        traits = Traits(frame.height, None if method == "random" else weighed)
        if method in ("balanced", "dissimilar"):
            for column in frame:
                if column.name not in (*keys, _text(target), roles.weights):
                    traits.add(column)
        if method == "dissimilar":
            parts = _by_dissimilarity(traits, units, counts, rng)
        else:
            parts = _by_balance(traits, None if method == "random" else outcome, units, counts, rng)

    found = np.bincount(parts)
    if (np.abs(found - counts) > np.maximum(0.1 * counts, 1)).any():
        warnings.warn(
            f"split: the parts have {found.tolist()} rows where {counts.tolist()} were asked for, "
            f"because rows with the same {'group' if time is None else 'time or group'} stay together.",
            PreplineWarning,
            stacklevel=3,
        )
    return _without_gaps(parts, times, wait) if times is not None and wait else parts


def _text(name: Any) -> str | None:
    return None if name is None else str(name)


def _check_options(method: str, target: str | None, time: str | None, seed: Any) -> None:
    if method not in get_args(Method):
        raise PreplineError(f"split: there is no method {quote(method)}. Use {listed(get_args(Method))}.")
    if method == "stratified" and target is None:
        raise PreplineError('split: method="stratified" needs a column to stratify on. Name it with target=.')
    if (method == "time") != (time is not None):
        raise PreplineError(
            'split: method="time" needs time= with a column name, and no other method takes one.'
        )
    if not isinstance(seed, Integral) or int(seed) < 0:
        raise PreplineError(f"split: seed must be a whole number from 0 up, not {quote(seed)}.")


def _column(frame: pl.DataFrame, name: Any, role: str) -> pl.Series:
    if str(name) not in frame.columns:
        hint = near_miss(str(name), frame.columns) or f" It has {listed(frame.columns)}."
        raise PreplineError(f"split: the table has no column {quote(name)}, named in {role}=.{hint}")
    return plain(frame[str(name)])


def _row_counts(sizes: Any, height: int) -> Integers:
    """Whole counts that sum to `height`, each at least 1, by largest remainder."""
    given = list(sizes) if np.iterable(sizes) else []
    if len(given) < 2 or not all(isinstance(size, Real) and 0 < float(size) < np.inf for size in given):
        raise PreplineError(
            f"split: sizes must be two or more positive numbers, such as (0.7, 0.3), not {quote(sizes)}."
        )
    if height < len(given):
        raise PreplineError(
            f"split: {counted(height, 'row')} cannot fill {len(given):,} parts. Ask for fewer."
        )
    shares = np.array(given, dtype=np.float64)
    if abs(shares.sum() - 1) > 1e-6 and (shares.sum() != height or (shares % 1).any()):
        raise PreplineError(
            f"split: sizes sum to {shares.sum():.10g}. Give shares that sum to 1, "
            f"or whole row counts that sum to {height:,}."
        )
    exact = np.round(shares / shares.sum() * height, 6)
    counts: Integers = np.maximum(exact.astype(np.int64), 1)
    while spare := height - counts.sum():
        if spare > 0:
            counts[np.argmax(exact - counts)] += 1
        else:
            counts[np.argmin(np.where(counts > 1, exact - counts, np.inf))] -= 1
    return counts


def _codes(column: pl.Series) -> Integers:
    """A code from 0 for each distinct value, in order, with missing first."""
    codes = column.rank("dense").cast(pl.Int64).fill_null(0)
    return (codes - codes.min()).to_numpy()


def _group_codes(keys: dict[str, pl.Series], parts: int) -> Integers:
    first, *others = keys.values()
    codes = _codes(first)
    for key in others:
        codes = _codes(pl.Series(codes * len(codes) + _codes(key)))
    if codes.max() + 1 < parts:
        raise PreplineError(
            f"split: {counted(codes.max() + 1, 'group')} in {listed(keys)} "
            f"cannot fill {parts:,} parts. Ask for fewer parts, or use finer groups."
        )
    return codes


def _cut(heights: Integers, counts: Integers) -> Integers:
    """The part of each block in a line of blocks, cut as near to `counts` rows as leaves no part empty."""
    middles = np.cumsum(heights) - heights / 2
    steps = np.arange(1, len(counts))
    spare = np.searchsorted(middles, np.cumsum(counts)[:-1]) - steps
    cuts = np.maximum.accumulate(spare.clip(0, len(heights) - len(counts))) + steps
    return np.searchsorted(cuts, np.arange(len(heights)), side="right")


def _strata(target: pl.Series) -> Integers:
    """A code for each class, or for each quantile bin of a continuous target."""
    if not is_ordered(target) or target.n_unique() <= min(MOST_LEVELS, max(len(target) // 2, 2)):
        return _codes(target)
    return quantile_bins(target, min(max(len(target) // 20, 4), 20))


def _by_balance(
    traits: Traits,
    target: pl.Series | None,
    groups: Integers | None,
    counts: Integers,
    rng: np.random.Generator,
) -> Integers:
    """Deal rows or groups at random, evenly over the target if there is one, and then even out `traits`."""
    only_deal = traits.width == 0
    order = rng.permutation(counts.sum())
    if target is not None:
        strata = _strata(target)
        order = order[np.argsort(strata[order], kind="stable")]
        traits.add(target, _TARGET_WEIGHT)
        if strata.max() <= MOST_LEVELS:
            traits.add_levels(strata, _TARGET_WEIGHT, rare=0)
    if groups is not None:
        heights = np.bincount(groups)
        shuffled = rng.permutation(len(heights))
        parts = _cut(heights[shuffled], counts)[np.argsort(shuffled)]
        return balance_groups(traits, groups, parts, counts, rng)[groups]
    # Each part takes its turns at even intervals, so any run of the order holds its share of every part.
    turns = np.concatenate([(np.arange(count) + 0.5) / count for count in counts])
    parts = np.empty(len(order), dtype=np.int64)
    parts[order] = np.repeat(np.arange(len(counts)), counts)[np.argsort(turns, kind="stable")]
    return parts if only_deal else balance_rows(traits, parts, counts, rng)


def _by_time(times: Floats, name: str, groups: Integers | None, counts: Integers) -> Integers:
    """Cut the timeline only between two different times, and only where no group reaches across."""
    moments = np.unique(times, return_inverse=True)[1]
    reach = np.arange(moments.max() + 1)
    if groups is not None:
        last = np.zeros(groups.max() + 1, dtype=np.int64)
        np.maximum.at(last, groups, moments)
        np.maximum.at(reach, moments, last[groups])
    ends = np.flatnonzero(np.maximum.accumulate(reach) == np.arange(len(reach)))
    if len(ends) < len(counts):
        raise PreplineError(
            f"split: column {name} gives {counted(len(ends), 'separate period')}, "
            f"too few for {len(counts):,} parts. "
            + (
                "Use a finer time."
                if groups is None
                else "Groups overlap in time: leave out method=, or groups=."
            )
        )
    periods = np.searchsorted(ends, moments)
    return _cut(np.bincount(periods), counts)[periods]


def _without_gaps(parts: Integers, times: Floats, gap: float) -> Integers:
    """The parts, with -1 for each row that lies within the gap before the start of the next."""
    starts = [times[parts == part].min() for part in range(1, parts.max() + 1)]
    kept = np.where(times + gap < np.array([*starts, np.inf])[parts], parts, -1)
    if len(np.unique(kept[kept >= 0])) <= len(starts):
        raise PreplineError("split: the gap leaves a part with no rows. Use a shorter gap, or larger parts.")
    return kept


def _by_dissimilarity(
    traits: Traits, groups: Integers | None, counts: Integers, rng: np.random.Generator
) -> Integers:
    """Grow each later part from a random start, by the row or group farthest from its nearest member."""
    units = np.arange(counts.sum()) if groups is None else groups
    heights = np.bincount(units)
    if len(heights) > _MOST_DISSIMILAR:
        raise PreplineError(
            f'split: method="dissimilar" takes at most {_MOST_DISSIMILAR:,} rows or groups, '
            f'not {len(heights):,}, as its time is quadratic. Sample the table, or use method="balanced".'
        )
    shuffled = rng.permutation(len(heights))
    points, heights = traits.sums(units, len(heights))[shuffled], heights[shuffled]
    points /= heights[:, None]
    squares = np.square(points).sum(axis=1)
    parts = np.zeros(len(heights), dtype=np.int64)
    free = len(heights)
    for part in range(1, len(counts)):
        nearest = np.where(parts == 0, np.inf, -np.inf)
        wanted = counts[part]
        while free > len(counts) - part:
            if wanted < counts[part]:
                nearest[heights >= 2 * wanted] = -np.inf  # These would overshoot by more than they fill.
            chosen = nearest.argmax()
            if nearest[chosen] == -np.inf:
                break
            np.minimum(nearest, squares + squares[chosen] - 2 * (points @ points[chosen]), out=nearest)
            parts[chosen], nearest[chosen] = part, -np.inf
            wanted -= heights[chosen]
            free -= 1
    return parts[np.argsort(shuffled)][units]
