"""Test whether one recipe gives better predictions than another."""

from __future__ import annotations

import datetime as dt
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import polars as pl

from prepline.algorithms.printing import aligned, four_digits, p_value
from prepline.errors import PreplineError, counted, quote
from prepline.evaluation.scoring import Scores, Test
from prepline.evaluation.trial import Entrant, Trial
from prepline.steps.target import Task


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """How recipes score against a control.

    Attributes:
        gains: A row for each other `recipe`, `model` and `metric`: its `score`, the `control`'s, the `gain`
            (above zero is better), its 95% interval from `low` to `high`, the one-sided `p_value`, and a
            `verdict` of "better", "worse" or "unclear", which allows for the number of recipes and models.
        overall: As `gains`, with one row for each recipe and metric. It is one test of the models' mean score.
        metrics: The title of each metric.
        folds: The `score` of each `recipe`, `model`, `metric` and `fold`.
        control: The name of the recipe that the others are measured against.
        method: The design and the test, in words.
        paired: False for the pooled tests, whose p-values are not reliable.
        rows: How many rows were scored.
        rejected: How many of them each recipe rejected.
        notes: Warnings from the recipes and models.
    """

    gains: pl.DataFrame
    overall: pl.DataFrame
    metrics: dict[str, str]
    folds: pl.DataFrame
    control: str
    method: str
    paired: bool
    rows: int
    rejected: dict[str, int]
    notes: tuple[str, ...]

    headings: ClassVar[tuple[str, str, str]] = ("recipe", "score", "control")

    @staticmethod
    def facts(scores: Scores) -> dict[str, Any]:
        """The attributes that come straight from a trial's scores."""
        return {
            "metrics": scores.metrics,
            "folds": scores.by_fold(),
            "control": scores.names[0],
            "method": scores.method,
            "paired": scores.test == "paired",
            "rows": scores.rows,
            "rejected": scores.rejected,
            "notes": tuple(scores.notes.values()),
        }

    @property
    def scores(self) -> pl.DataFrame:
        """The mean `score` of each `recipe`, `model` and `metric`."""
        return self.folds.group_by("recipe", "model", "metric", maintain_order=True).agg(pl.mean("score"))

    def to_dict(self) -> dict[str, Any]:
        """The result as values that JSON can hold."""
        parts = {**vars(self), "scores": self.scores, "notes": list(self.notes)}
        return {key: v.to_dicts() if isinstance(v, pl.DataFrame) else v for key, v in parts.items()}

    def headline(self) -> str:
        """What was measured, and how."""
        return f"Gain over {quote(self.control)} on {counted(self.rows, 'row')}: {self.method}."

    def remarks(self) -> list[str]:
        """What a reader must know besides the table."""
        rejected = [
            f"{quote(name)} rejected {counted(count, 'row')}, each scored as the worst prediction made for it."
            for name, count in self.rejected.items()
            if count
        ]
        return [*rejected, *self.notes]

    def tables(self) -> dict[str, list[tuple[list[str], dict[str, Any]]]]:
        """Under each metric's title, each row of `gains` and, for several models, of `overall`, as text and values."""
        tables: dict[str, Any] = {}
        first, new, old = self.headings
        shown = pl.concat([self.gains, self.overall]) if self.gains["model"].n_unique() > 1 else self.gains
        for (key,), own in shown.group_by("metric", maintain_order=True):
            form = four_digits(np.abs(own[old].to_numpy()).min())
            rows = tables[self.metrics[key]] = []
            for row in own.iter_rows(named=True):
                interval = "-" if row["low"] is None else f"{row['low']:+{form}} to {row['high']:+{form}}"
                figures = [f"{row[new]:{form}}", f"{row[old]:{form}}", f"{row['gain']:+{form}}", interval]
                rows.append(
                    ([row[first], row["model"], *figures, p_value(row["p_value"]), row["verdict"]], row)
                )
        return tables

    def header(self) -> list[str]:
        """The headings of `tables`."""
        first, new, old = self.headings
        return [first, "model", new, old, "gain", "95% interval", "p", "verdict"]

    def __repr__(self) -> str:
        lines = [self.headline()]
        for title, rows in self.tables().items():
            lines += ["", title, *aligned([self.header(), *(cells for cells, _ in rows)], left=2)]
        if remarks := self.remarks():
            lines += ["", *remarks]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        from prepline.report.results import comparison_html

        return comparison_html(self)


def compare(
    recipes: Mapping[str, Entrant],
    table: Any,
    models: Any = None,
    *,
    target: str | None = None,
    task: Task | None = None,
    holdout: Any = None,
    folds: int = 5,
    repeats: int = 2,
    cv: Any = None,
    groups: str | Sequence[str] | None = None,
    time: str | None = None,
    gap: str | float | dt.timedelta | None = None,
    weights: str | None = None,
    events: Mapping[str, Any] | None = None,
    scoring: Any = None,
    test: Test = "paired",
    seed: int = 0,
    progress: Callable[[str], object] | None = None,
) -> Comparison:
    """Test whether recipes predict better than the first one, the control.

    Recipes and models are fitted anew inside each fold, and scored in the target's own units. A row that a
    recipe rejects is scored as the worst prediction that was made for it, so rejecting never gains.

    Args:
        recipes: By name: a `Recipe`, "auto", or a function that gives a recipe for a fold's training table.
        table: The rows to cross-validate on or, with `holdout`, to train on.
        models: Estimators, or "forest", "neighbors" and "lasso": one, a list or a mapping. By default those three,
            less "neighbors" if the rows have weights.
        target: The column to predict, if no recipe names it.
        task: "classification" or "regression", if the recipes do not say and the target leaves it open.
        holdout: Rows to score on once, in place of cross-validation.
        folds: The number of folds.
        repeats: How many times the folds are drawn. Folds that follow time are made once.
        cv: A scikit-learn splitter, an iterable of training and held-out positions, or a number of folds.
        groups: Columns whose equal rows are held out together. Like `time`, `gap` and `weights`, it is by
            default that of the recipes, and every recipe gets it.
        time: The column by which each fold trains on earlier rows and is scored on later ones.
        gap: How long after its time a row's target is known, such as "30d".
        weights: The column of weights, for the recipes, the models and the scores.
        events: The event tables, as for `Recipe.fit`. Every fold has all of them, and a row sees only its past.
        scoring: A scikit-learn scorer or its name, or a list or mapping of those, in place of the metrics.
        test: "paired", or the unpaired "student" or "rank-sum", whose p-values are not reliable.
        seed: For the folds, and for models that have no seed of their own.
        progress: Is told of each fold as it starts.

    Examples:
        >>> x = np.random.default_rng(0).uniform(-3, 3, 200)
        >>> table = {"x": x, "y": x**2 + np.sin(50 * x)}
        >>> recipes = {"raw": pp.Recipe(), "curved": pp.Recipe([pp.Derive(square="x * x")])}
        >>> pp.compare(recipes, table, "lasso", target="y").gains["metric", "verdict"].row(0)
        ('rmse', 'better')
    """
    try:
        if not isinstance(recipes, Mapping) or len(named := {str(k): v for k, v in recipes.items()}) < 2:
            raise PreplineError('give two or more recipes by name, as in {"raw": a, "engineered": b}.')
        trial = Trial(
            named, table, models, target=target, task=task, holdout=holdout, folds=folds, repeats=repeats,
            cv=cv, scoring=scoring, seed=seed,
            roles={"groups": groups, "time": time, "gap": gap, "weights": weights}, events=events,
        )  # fmt: skip
        scores = Scores(trial, test, progress=progress)
    except PreplineError as error:
        raise PreplineError(f"compare: {error}") from error
    control, *others = scores.names
    pairs = [(name, name, control) for name in others]
    return Comparison(scores.gains(pairs), scores.gains(pairs, overall=True), **Comparison.facts(scores))
