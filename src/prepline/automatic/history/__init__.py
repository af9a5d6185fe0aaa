"""Propose features from event tables, and keep those that help a boosted model on later rows."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np
import polars as pl

from prepline.algorithms.evidence import Folds, codes_of
from prepline.automatic.discovery.boosting import BINS, binned, boost, losses
from prepline.automatic.draft import Draft, View
from prepline.automatic.history.proposals import Proposal, Statistic, proposals, steps_for
from prepline.automatic.history.rhythm import rhythm_of
from prepline.errors import PreplineError, PreplineWarning, listed, quote
from prepline.fitting.folds import make_folds
from prepline.fitting.recipe import Recipe
from prepline.fitting.sources.opening import open_table
from prepline.program import BOOLEAN, CATEGORY, DATE, NUMBER
from prepline.steps.cleaning.parsing import ParseDate
from prepline.steps.history.events import Events
from prepline.tables.frame import as_frame

# The most numbers and categories of one table that are tried, the levels of each, and the features that are kept.
_NUMBERS, _CATEGORIES, _LEVELS, _KEPT = 12, 4, 3, 60
_FEWEST_ROWS, _ROWS_A_FEATURE = 50, 40
# The features that a tree is offered. With fewer, which of a thousand get through is mostly luck.
_OFFERED = 128
# The share of a feature's variance that periods of the rows' time may explain, and how many periods there are.
_CLOCKLIKE, _PERIODS = 0.3, 12


def add_history(draft: Draft, view: View, events: Mapping[str, Events]) -> None:
    """Add steps for the features that help. From here on the draft's recipe has the events before its last row."""
    last, past, tried = float(view.times.max()), {}, list[Proposal]()
    for name, spec in events.items():
        past[name], own = _proposed(
            name, spec, last, [*view.kinds, *draft.table.columns], draft.recipe.target
        )
        tried += own
    draft.recipe = draft.recipe.replace(events=past)
    folds = _folds(draft, view)
    if not folds:
        draft.extend(steps_for(list(filter(_is_basic, tried))))
        return
    whole = View(draft.recipe.replace(steps=[*draft.recipe.steps, *steps_for(tried)]), draft.table)
    credit = _credit(whole, list(view.kinds), tried, _folds(draft, whole), draft.recipe.seed)
    if not credit.any():
        why = f"No feature of the events {listed(events)} helped on held-out rows, so the recipe has none."
        warnings.warn(why, PreplineWarning, stacklevel=3)
        return
    kept = np.flatnonzero(credit)
    draft.extend(steps_for([tried[at] for at in kept], credit[kept] / credit.sum()))


def _is_basic(feature: Proposal) -> bool:
    return (
        isinstance(feature, Statistic)
        and feature.stat in ("count", "mean", "since_last")
        and feature.over == "all"
    )


def _proposed(
    name: str, spec: Events, last: float, taken: list[str], target: str | None
) -> tuple[Events, list[Proposal]]:
    """The events that came before a time, and the features that they suggest."""
    if spec.table is None:
        raise PreplineError(f"The events {quote(name)} have no table. Give pp.Events(table, …).")
    keys = list(spec.keys.values())
    opened = open_table(spec.table, kinds=dict.fromkeys(keys, "id"), in_memory=True)
    table = as_frame(opened).to_polars()
    log = View(Recipe(spec.steps), table)
    for column in {spec.time, *keys} - set(log.kinds):
        raise PreplineError(f"The events {quote(name)} have no column {quote(column)}.")
    if log.kinds[spec.time] == CATEGORY:
        log = View(Recipe([*spec.steps, ParseDate(spec.time)]), table)
    if not (before := log.numbers(spec.time) <= last).any():
        raise PreplineError(f"The events {quote(name)} have none before the last training row.")
    table = table[log.positions[before]]
    times, dates = log.numbers(spec.time)[before], log.kinds[spec.time] == DATE
    others = sorted((x for x in log.kinds if x not in (spec.time, *keys)), key=lambda x: x != target)
    numbers = {x: log.numbers(x)[before] for x in others if log.kinds[x] in (NUMBER, BOOLEAN)}
    numbers = dict([item for item in numbers.items() if _measures(item[1], times)][:_NUMBERS])
    texts = {x: log[x].filter(before).drop_nulls() for x in others if log.kinds[x] == CATEGORY}
    levels = dict([(x, _commonest(own)) for x, own in texts.items() if own.n_unique() > 1][:_CATEGORIES])
    codes = (
        pl.DataFrame({str(at): log[x] for at, x in enumerate(keys)})
        .hash_rows()
        .rank("dense")
        .to_numpy()[before]
        if keys
        else np.zeros(len(times))
    )
    prefix = f"{name}_"
    while any(other.startswith(prefix) for other in taken):
        prefix += "_"
    rhythm = rhythm_of(codes.astype(np.int64), times, next(iter(numbers.values()), None), dates)
    means = {x: float(np.nanmean(own)) for x, own in numbers.items()}
    return spec.replace(table=table, stale="never"), list(proposals(name, prefix, rhythm, means, levels))


def _measures(values: np.ndarray, times: np.ndarray) -> bool:
    """Whether a number varies, and is not just the clock again, as a week's number is."""
    known = values == values
    if known.sum() < 2 or not np.ptp(values[known]):
        return False
    return not np.ptp(times[known]) or abs(np.corrcoef(values[known], times[known])[0, 1]) < 0.98


def _commonest(texts: pl.Series) -> list[str]:
    counts = texts.alias("level").value_counts().sort("count", "level", descending=[True, False])
    return counts.filter(pl.col("count") >= len(texts) / 20)["level"].to_list()[
        : min(_LEVELS, counts.height - 1)
    ]


def _folds(draft: Draft, view: View) -> Folds:
    """At least two folds that go forward in time. Where the rows have too few times, they are dealt at random."""
    roles = draft.recipe.roles
    if view.target is None:
        return []
    for own, count in [(roles, 4), (roles, 3), (roles, 2), (replace(roles, time=None, gap=None), 4)]:
        with suppress(PreplineError):
            folds = make_folds(as_frame(draft.table).take(view.positions), own, count, draft.recipe.seed)
            if len(folds := [fold for fold in folds if min(map(len, fold)) >= _FEWEST_ROWS]) > 1:
                return folds
    return []


def _tell_the_time(codes: np.ndarray, times: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Whether each binned feature follows the clock far more than the target, as a count since the start does.

    Later rows have values of it that training never had, and a tree uses it to single out a stretch of training.
    """
    periods, target = binned(times).astype(np.intp) * _PERIODS // BINS, binned(y)

    def tells(own: np.ndarray) -> bool:
        if not (known := own < BINS - 1).any():
            return True
        x, aim = (values[known] - values[known].mean() for values in (own, target))
        by_time = (np.bincount(periods[known], x) ** 2 / np.bincount(periods[known]).clip(1)).sum()
        return bool(by_time > max(_CLOCKLIKE * (x @ x), 2 * (x @ aim) ** 2 / (aim @ aim or 1.0)))

    return np.array(list(map(tells, codes)))


def _credit(view: View, plain: list[str], tried: list[Proposal], folds: Folds, seed: int) -> np.ndarray:
    """What each feature gains in forward validation, or 0 for one that is not kept.

    The field is narrowed on the earlier folds. History is used only if it clearly beats the row's own columns where no
    choice flatters it: with that field on the last fold, or on all the folds with the basic features or with all.
    """
    assert view.target is not None
    names, basic = [x.name for x in tried], list(map(_is_basic, tried))
    y, logistic = view.target[:, 0] / (np.abs(view.target[:, 0]).max() or 1.0), bool(view.classes)
    weights = np.ones(view.height) if view.weights is None else view.weights
    own = [
        view.numbers(x) if view.kinds[x] != CATEGORY else codes_of(view[x])
        for x in plain
        if view.kinds[x] in (NUMBER, BOOLEAN, DATE, CATEGORY)
    ]
    codes = np.array(
        [binned(np.asarray(x, float)) for x in [*map(view.numbers, names), *own, np.zeros(view.height)]]
    )

    def trial(field: np.ndarray, folds: Folds) -> tuple[np.ndarray, np.ndarray]:
        credit, errors = np.zeros(len(field)), np.zeros(view.height)
        chosen = codes[np.r_[field, len(names) : len(codes)]]
        for repeat, (train, held) in enumerate([*folds] * (2 if view.height < 10_000 else 1)):
            rows = np.concatenate([train, held])
            model = boost(
                np.ascontiguousarray(chosen[:, rows]),
                y[rows],
                weights[rows],
                len(train),
                logistic,
                seed + repeat,
                _OFFERED,
            )
            # The gain in training is steadier, and that on held-out rows is unbiased. Their sum chose best.
            credit += (model.credit.sum(axis=0) + model.gain * len(held) / len(train))[: len(field)]
            errors[held] += weights[held] * losses(model.scores, y[held], logistic)
        return credit, errors

    def best(field: np.ndarray, credit: np.ndarray, count: int) -> np.ndarray:
        return np.sort(field[np.argsort(-credit, kind="stable")[:count]])

    without = trial(np.arange(0), folds)[1]

    def wins(field: np.ndarray, folds: Folds) -> bool:
        held = np.isin(np.arange(view.height), np.concatenate([rows for _, rows in folds]))
        return view.evidence.standard_errors((without - trial(field, folds)[1]) * held) > 2

    field = every = np.flatnonzero(~_tell_the_time(codes[: len(names)], view.times, y))
    size = int(np.clip(view.height // _ROWS_A_FEATURE, 4, _KEPT))
    while len(field) > 2 * size:
        field = best(field, trial(field, folds[:-1])[0], max(len(field) // 2, 2 * size))
    found = np.zeros(len(names))
    if wins(np.flatnonzero(basic), folds) or wins(field, folds[-1:]) or wins(every, folds):
        credit = trial(field, folds)[0]
        found[field] = credit.clip(0)
        found[np.setdiff1d(field, best(field, credit, size))] = 0.0
    return found
