"""Choose a recipe for a table, as a careful person would on a first day with it."""

from __future__ import annotations

import datetime as dt
from collections.abc import Callable, Mapping, Sequence
from numbers import Integral
from typing import Any, Literal

import numpy as np
import polars as pl

from prepline.automatic import lists, screening, sentinels
from prepline.automatic.discovery import check_effort, discover
from prepline.automatic.draft import Draft, View
from prepline.automatic.engines import Engines
from prepline.automatic.features import Features
from prepline.automatic.history import add_history
from prepline.automatic.reading import read_text
from prepline.automatic.target import Loss, add_logarithm, has_link, join_labels
from prepline.automatic.texts import all_levels
from prepline.errors import PreplineError, quote
from prepline.fitting.folds import row_weights
from prepline.fitting.recipe import Recipe
from prepline.fitting.sources.opening import open_table, sample_frame
from prepline.fitting.sources.spark import SparkTable
from prepline.program import CATEGORY
from prepline.steps.history.events import completed
from prepline.steps.missing_values.marking import DropMissingRows, MarkMissing
from prepline.steps.selectors import everything
from prepline.steps.target import Task
from prepline.tables.frame import as_frame

MODELS = ("linear", "neighbors", "tree", "neural")
# Spellings and codes are looked for in this many rows, and the choices that read the target use this many.
_READ_ROWS, _JUDGED_ROWS = 500_000, 20_000
# From this share of training up, rows with no value are part of the data, and too many to lose.
_ORDINARY = 0.01


def auto(
    table: Any,
    target: str | None = None,
    ids: Sequence[str] = (),
    model: Any = "linear",
    *,
    groups: str | Sequence[str] | None = None,
    time: str | None = None,
    gap: str | float | dt.timedelta | None = None,
    weights: str | None = None,
    events: Mapping[str, Any] | None = None,
    task: Task | None = None,
    loss: Loss | None = None,
    portable: bool | str | Sequence[str] = False,
    categories: Literal["numbers", "native"] = "numbers",
    effort: float = 1.0,
    progress: Callable[[str], object] | None = None,
    seed: int = 0,
) -> Recipe:
    """An ordinary recipe for this table, with the reason for each step in its `why`.

    Args:
        table: The training rows. Choices that read the target are validated inside them.
        target: The column to predict.
        ids: Columns that name a row.
        model: "linear", "neighbors", "tree" or "neural", or an estimator of one of those kinds.
        groups: As in `Recipe`, like `time`, `gap` and `weights`. The choices respect these roles, and the
            recipe has them.
        events: `pp.Events` by name, from which windows and lags are chosen. They need `time`.
        task: "classification" or "regression", where the target's values do not say.
        loss: What a regression is scored by. With "log", the squared error of logarithms, the model is trained
            on the target's logarithm. With any other, and by default, predictions stay on the target's own scale.
        portable: Keep to the steps that export to this engine, or to these: "onnx", or a SQL dialect such as
            "duckdb". True means all of them.
        categories: For trees, "native" leaves categories to a model that splits on them, by `NativeCategories`.
        effort: For trees, scales the search for new features. The work is counted, so results repeat. 0 skips it.
        progress: Is told of each stage of that search. Without it, an effort above 1 shows them on a terminal.
        seed: For the rows that are looked at, and for the recipe.

    Examples:
        >>> table = {"price": ["$1,200.50", "$80", "$950"], "town": ["Ely", "ely ", "Rye"]}
        >>> pp.auto(table, model="tree").fit(table).features
        ['price', 'town_ely', 'town_rye']
    """
    # A pandas table may label its columns with numbers, which are read as their text.
    target = str(target) if isinstance(target, Integral) else target
    roles: dict[str, Any] = {"ids": ids, "groups": groups, "time": time, "gap": gap, "weights": weights}
    recipe = Recipe(target=target, task=task, seed=seed, **roles)
    events = completed(None, events or {})
    if events and time is None:
        raise PreplineError("events need each row's time. Name that column with time=.")
    check_effort(effort)
    kind, linked, engines = model_kind(model), has_link(model, loss), Engines(portable)
    if categories not in ("numbers", "native") or (categories == "native" and kind != "tree"):
        raise PreplineError('categories must be "numbers", or with model="tree" it may be "native".')
    opened = open_table(table)
    # A Spark row has no position, so only its roles can give it a fold.
    cross_fits = bool(recipe.ids or recipe.groups or time) or not isinstance(opened, SparkTable)
    rows = sample_frame(opened, _READ_ROWS, seed)
    if (weighed := row_weights(as_frame(rows), recipe.roles)) is not None:
        rows = rows.filter(weighed > 0)
    draft = Draft(recipe, rows, kind, engines, cross_fits)
    screening.drop_objects(draft, opened)
    levels = _clean(draft)
    join_labels(draft, opened)
    draft.table = sample_frame(draft.table, _JUDGED_ROWS, seed)
    view = draft.view()
    if screening.drop_leaks(draft, view):
        view = draft.view()
    if _empty_rows_are_faults(view):
        draft.add(DropMissingRows, everything(), "A row with no value at all is rejected.", how="all")
    if loss == "log":
        add_logarithm(draft, view, linked)
        view = draft.view()
    if events:
        add_history(draft, view, events)
        view = draft.view()
    discover(draft, view, effort, progress)
    recipe = (
        Features(draft, view, levels, categories == "native").finish(linked).replace(events=events or None)
    )
    engines.confirm(recipe, draft.table)
    return recipe


def model_kind(model: Any) -> str:
    """The kind of a model that is given by kind, or as an estimator."""
    if isinstance(model, str):
        if model not in MODELS:
            raise PreplineError(f"model must be one of {', '.join(MODELS)}, not {quote(model)}.")
        return model
    if hasattr(model, "steps"):
        return model_kind(model.steps[-1][1])
    path = f"{type(model).__module__}.{type(model).__name__}".lower()
    if getattr(model, "estimator", None) is not None:
        return model_kind(model.estimator)
    if "neighbors" in path or getattr(model, "kernel", "linear") != "linear":
        return "neighbors"
    if any(word in path for word in ("tree", "forest", "boost", "lightgbm", "bagging")):
        return "tree"
    return "neural" if any(word in path for word in ("neural", "torch", "keras")) else "linear"


def _empty_rows_are_faults(view: View) -> bool:
    gaps = np.array([view[name].is_null().to_numpy() for name in view.kinds])
    return bool(gaps.all(axis=0).mean() < _ORDINARY)


def _clean(draft: Draft) -> dict[str, list[str]]:
    """Make each column what it really is, and drop the useless. Returns the levels of short categories."""
    target = draft.recipe.target
    view = View(draft.recipe.replace(task=None), draft.table)  # A regression's target may still be text.
    if target is not None and view[target].dtype == pl.String:
        # Declared classes keep their spelling, so that predictions can be compared with the labels.
        task = draft.recipe.task or ("classification" if target in draft.declared else None)
        draft.add_to_target(read_text(target, view[target], Engines(False), task != "classification", True))
    found = [
        read_text(name, view[name], draft.engines, name not in draft.declared) for name in view.of(CATEGORY)
    ]
    # Marks come first, and like steps come together, where they are joined.
    marks = [step for steps in found for step in steps if type(step) is MarkMissing]
    readers = [[step for step in steps if type(step) is not MarkMissing] for steps in found]
    draft.extend(sorted(marks, key=lambda step: str(step.why)))
    draft.extend(
        step for steps in sorted(filter(None, readers), key=lambda own: str(own[0].why)) for step in steps
    )
    has_vectors = lists.unpack_vectors(draft, view)
    if any(found) or has_vectors or draft.recipe.task or draft.recipe.target_steps:
        view = draft.view()
    dropped = screening.drop_useless(draft, view)
    sentinels.mark_features(draft, view, dropped)
    sentinels.mark_target(draft, view)
    return {name: all_levels(view[name]) for name in view.of(CATEGORY)} if draft.rows < _READ_ROWS else {}
