"""Fit every recipe and model inside each fold of a trial, and test the differences in their scores."""

from __future__ import annotations

import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Literal, get_args

import numpy as np
import polars as pl

from prepline.algorithms import significance
from prepline.errors import PreplineError, listed, quote
from prepline.evaluation.metrics import METRICS, Score, metrics_for
from prepline.evaluation.predictions import FoldFit, lacking
from prepline.evaluation.scorers import HeldOut
from prepline.evaluation.trial import Trial
from prepline.fitting.folds import row_weights
from prepline.fitting.roles import Roles
from prepline.tables.frame import take_rows
from prepline.tables.measurements import Floats, Integers

Test = Literal["paired", "student", "rank-sum"]
ALL_MODELS = "all models"
_GAINS = {
    **dict.fromkeys(["recipe", "model", "metric"], pl.String),
    **dict.fromkeys(["score", "control", "gain", "low", "high", "p_value", "p_worse"], pl.Float64),
}


class Scores:
    """The scores of a trial. An entrant that is `optional` and fails is left out, with its reason.

    Attributes:
        rows: How many rows have a target and were scored.
        rejected: How many of them each entrant rejected, on average over the times that they were held out.
        metrics: The title of each metric that has a score in every fold.
        notes: The first warning of each kind from each recipe and model.
    """

    def __init__(
        self,
        trial: Trial,
        test: Test = "paired",
        optional: Collection[str] = (),
        progress: Callable[[str], object] | None = None,
    ) -> None:
        if test not in get_args(Test):
            raise PreplineError(f"there is no test {quote(test)}. Use {listed(get_args(Test))}.")
        self.trial, self.test, self._optional = trial, test, optional
        self.failed: dict[str, str] = {}
        self.notes: dict[tuple[str, type], str] = {}
        self._scores: dict[tuple[str, str, str], list[Score]] = defaultdict(list)
        self._counts: Counter[str | None] = Counter()
        self._design = design = trial.design
        scored = np.zeros(design.scored.height, bool)
        for number, (train, held) in enumerate(design.splits, 1):
            if progress:
                progress(f"Fold {number} of {len(design.splits)}")
            scored[held] |= self._score_fold(take_rows(trial.table, train), held)
        first = next(iter(trial.entrants)), next(iter(trial.models))
        self.metrics = {name: f"{name} (higher is better)" for name in trial.scorers} or {
            name: f"{metric.title} ({'higher' if metric.sign > 0 else 'lower'} is better)"
            for name, metric in METRICS.items()
            if len(self._scores[(*first, name)]) == len(design.splits)
        }
        if trial.classes and not trial.scorers and "auc" not in self.metrics:
            self.notes["auc", Warning] = "AUC is left out: some held-out part has only one class."
        self.names = [name for name in trial.entrants if name not in self.failed]
        self.rows = int(scored.sum())
        self.rejected = {
            name: -(-self._counts[name] * self.rows // self._counts[None]) for name in self.names
        }

    @contextmanager
    def _running(self, name: str, model: str | None = None) -> Iterator[None]:
        """Name the recipe and model in an error, and keep their warnings from repeating for every fold."""
        who = f"recipe {quote(name)}" + (f" with model {quote(model)}" if model else "")
        with self._noting(who, model or name):
            try:
                yield
            except ValueError as error:
                why = str(error).partition("\n")[0]
                why += " Add Impute to the recipe." if "contains NaN" in why else ""
                if name not in self._optional:
                    raise PreplineError(f"{who}: {why}") from error
                self.failed[name] = why

    @contextmanager
    def _noting(self, who: str, key: str) -> Iterator[None]:
        with warnings.catch_warnings(record=True, action="always") as caught:
            yield
        for warning in caught:
            text = str(warning.message).partition("\n")[0]
            self.notes.setdefault((key, warning.category), f"{who[0].upper()}{who[1:]}: {text}")

    def _score_fold(self, train: Any, positions: Integers) -> Any:
        """Score every recipe and model on one split. Returns whether each held-out row was scored."""
        trial, held = self.trial, self._design.scored.take(positions)
        predicted: dict[str, dict[str, dict[str, Floats]]] = {model: {} for model in trial.models}
        first: FoldFit | None = None
        rejected: dict[str | None, Any] = {}
        for name, entrant in trial.entrants.items():
            recipe, fitted = None, {}
            for title, model in trial.models.items():
                if name not in self.failed:
                    with self._running(name):
                        # "auto" chooses for the kind of model. Any other entrant gives one recipe a fold.
                        if recipe is None or isinstance(entrant, str):
                            recipe = trial.choose(name, train, model)
                        if recipe not in fitted:
                            fitted[recipe] = FoldFit(recipe, train, held, trial.classes)
                        own = fitted[recipe]
                        first = first or own
                        if not np.allclose(own.truth, first.truth, rtol=1e-9, atol=0, equal_nan=True):
                            raise PreplineError(
                                "it defines the target differently from the first recipe, so their scores "
                                "cannot be compared. Give both the same steps that define the target."
                            )
                if name not in self.failed:
                    with self._running(name, title):
                        predicted[title][name] = own.answers(
                            model, self._methods(model), title in trial.built_in
                        )
                        rejected[name] = own.rejected | rejected.get(name, False)
        assert first is not None
        known, units = ~lacking(first.truth), None
        weights = row_weights(held, Roles(weights=trial.roles.weights))
        if weights is not None:
            known &= weights > 0
            weights = weights[known]
        if not self._design.crossed:
            units = np.unique(self._design.units(held)[known], return_inverse=True)[1]
        if not known.any() or (units is not None and not units.any()):
            raise PreplineError("too few held-out rows or groups have a target. Hold out more.")
        self._counts.update({name: int(rows[known].sum()) for name, rows in rejected.items()})
        self._counts[None] += int(known.sum())
        truth = first.truth[known] == 1 if trial.classes else first.truth[known]
        blind = np.broadcast_to(first.average(), truth.shape)
        for title, by_name in predicted.items():
            answers = {
                method: {name: own[method][known] for name, own in by_name.items()}
                for method in self._methods(trial.models[title])
            }
            if trial.scorers:
                table = take_rows(self._design.scored, positions[known])
                rows = HeldOut(table, truth, trial.class_values, weights, units)
                self._apply_scorers(title, rows, truth, blind, answers)
            else:
                self._apply_metrics(title, truth, blind, *answers.values(), weights=weights, units=units)
        return known

    def _methods(self, model: Any) -> list[str]:
        """The prediction methods whose answers are scored."""
        if self.trial.classes is None:
            return ["predict"]
        scores = [method for method in ("predict_proba", "decision_function") if hasattr(model, method)][:1]
        return [*scores, "predict"] if self.trial.scorers else scores

    def _apply_metrics(
        self, model: str, truth: Any, blind: Floats, predicted: dict[str, Floats],
        *, weights: Floats | None, units: Integers | None,
    ) -> None:  # fmt: skip
        for key in metrics_for(truth):
            for name, own in _filled(predicted, truth, blind, METRICS[key].loss).items():
                score = METRICS[key].score(truth, own, weights)
                if units is None:
                    score = Score(score.value, np.empty(0), np.empty(0))
                elif weights is not None or units.max() + 1 < len(units):
                    score = score.by_unit(units)
                if not np.isnan(score.value):
                    self._scores[name, model, key].append(score)

    def _apply_scorers(
        self, model: str, rows: HeldOut, truth: Any, blind: Floats, answers: dict[str, dict[str, Floats]]
    ) -> None:
        loss = METRICS["rmse"].loss if self.trial.classes is None else _doubt
        filled = {method: _filled(predicted, truth, blind, loss) for method, predicted in answers.items()}
        for name in filled["predict"]:
            own = {method: predicted[name] for method, predicted in filled.items()}
            for key, scorer in self.trial.scorers.items():
                # What a scorer warns of, such as a class that is never predicted, is noted once.
                with self._noting(f"recipe {quote(name)} with model {quote(model)}", key):
                    self._scores[name, model, key].append(rows.score(key, scorer, own))

    @property
    def method(self) -> str:
        """The design and the test, in words."""
        tests = {
            "paired": "corrected paired t-test" if self._design.crossed else "t-test paired by row",
            "student": "pooled Student test (unpaired: its p-values are not reliable)",
            "rank-sum": "rank-sum test (unpaired: its p-values are not reliable)",
        }
        return f"{self._design.title}, {tests[self.test]}"

    def by_fold(self) -> pl.DataFrame:
        """A table of recipe, model, metric, fold and score."""
        rows = [
            (*key, fold, score.value)
            for key, scores in self._scores.items()
            if key[0] in self.names and key[2] in self.metrics
            for fold, score in enumerate(scores)
        ]
        return pl.DataFrame(rows, ["recipe", "model", "metric", "fold", "score"], orient="row")

    def gains(self, pairs: Sequence[tuple[str, str, str]], overall: bool = False) -> pl.DataFrame:
        """For each pair's label, new recipe and old recipe: the gain by model and metric, with a verdict.

        Args:
            overall: Test the mean of the models' scores, in place of each model's.
        """
        tables, models = [], list(self.trial.models)
        panels = {ALL_MODELS: models} if overall else {model: [model] for model in models}
        for metric in self.metrics:
            rows = [
                (label, title, metric, *self._gain(new, old, panel, metric))
                for label, new, old in pairs
                for title, panel in panels.items()
            ]
            table = pl.DataFrame(rows, _GAINS, orient="row")
            either = 2 * np.minimum(table["p_value"].to_numpy(), table["p_worse"].to_numpy())
            side = np.where(table["p_value"] < table["p_worse"], "better", "worse")
            verdict = np.where(significance.holm(either.tolist()) < significance.LEVEL, side, "unclear")
            tables.append(table.drop("p_worse").with_columns(verdict=pl.Series(verdict, dtype=pl.String)))
        return pl.concat(tables)

    def _mean(self, name: str, models: list[str], metric: str) -> list[Score]:
        """In each fold, the mean of the models' scores."""
        by_fold = zip(*(self._scores[name, model, metric] for model in models), strict=True)
        return [Score(*(np.mean(part, axis=0) for part in zip(*fold, strict=True))) for fold in by_fold]

    def _gain(self, new: str, old: str, models: list[str], metric: str) -> tuple[Any, ...]:
        sign = 1 if self.trial.scorers else METRICS[metric].sign
        sides = [self._mean(name, models, metric) for name in (new, old)]
        a, b = (sign * np.array([score.value for score in side]) for side in sides)
        means = sign * float(a.mean()), sign * float(b.mean())
        crossed, (first, *_), (second, *_) = self._design.crossed, *sides
        if self.test == "rank-sum":
            samples = (a, b) if crossed else (sign * first.rows, sign * second.rows)
            gain = significance.rank_sum(float(a.mean() - b.mean()), *samples)
        elif self.test == "student":
            samples = (a, b) if crossed else (a + sign * first.influence, b + sign * second.influence)
            gain = significance.pooled_t(*samples)
        elif crossed:
            gain = significance.corrected_t(a, b, self._design.held_share)
        else:
            influence = sign * (first.influence - second.influence)
            gain = significance.paired_by_unit(float(a[0]), float(b[0]), influence)
        return *means, *gain


def _doubt(truth: Any, answers: Floats) -> Floats:
    """How little each row's answers favour its true class."""
    return -(truth * answers).sum(axis=1)


def _filled(
    predicted: Mapping[str, Floats], truth: Any, blind: Floats, loss: Callable[[Any, Floats], Floats]
) -> dict[str, Floats]:
    """Each recipe's predictions. A rejected row gets the worst of the others' and of the training average."""
    worst = blind
    for own in predicted.values():
        own = _mixed(lacking(own), blind, own)
        worst = _mixed(loss(truth, own) > loss(truth, worst), own, worst)
    return {name: _mixed(lacking(own), worst, own) for name, own in predicted.items()}


def _mixed(chosen: Any, where_chosen: Floats, otherwise: Floats) -> Floats:
    """Whole rows from one set of predictions or the other."""
    return np.where(chosen, where_chosen.T, otherwise.T).T
