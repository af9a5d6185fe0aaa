"""Fit every recipe and model inside each fold of a trial, and test the differences in their scores."""

from __future__ import annotations

import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal, get_args

import numpy as np
import polars as pl

from prepline.errors import PreplineError, listed, quote
from prepline.evaluation import significance
from prepline.evaluation.calibration import calibrate, corrected
from prepline.evaluation.columns import Floats, labels
from prepline.evaluation.estimators import goes_sparse, trained
from prepline.evaluation.metrics import METRICS, Score, metrics_for
from prepline.evaluation.trial import Trial
from prepline.fitting.adjusted import Adjusted
from prepline.fitting.fit import Fit
from prepline.fitting.recipe import Recipe
from prepline.preprocessor import Preprocessor
from prepline.tables.frame import Frame

Test = Literal["paired", "student", "rank-sum"]
_GAINS = {
    **dict.fromkeys(["recipe", "model", "metric"], pl.String),
    **dict.fromkeys(["score", "control", "gain", "low", "high", "p_value", "p_worse"], pl.Float64),
}


class _Fitted:
    """One recipe on one fold. The models share its matrices."""

    def __init__(self, recipe: Recipe, train: Any, test: Frame, classes: list[str] | None) -> None:
        self._fit = fit = Fit(recipe, train)
        self._prep, self._adjusted, self._classes = Preprocessor(fit.program), Adjusted(fit), classes
        self._batch = self._prep.applier.batch(test)
        self._matrices: dict[bool, tuple[Any, Any]] = {}
        self.rejected = self._prep.applier.failed(self._batch)
        self.truth, self.training_truth = (self._truth(rows) for rows in (test, train))

    def _truth(self, table: Any) -> Floats:
        """Numbers, or a column of ones and zeros for each class; NaN where the target is missing."""
        values = self._prep.truth(table)
        if self._classes is None:
            return np.where(np.isfinite(numbers := values.astype(np.float64)), numbers, np.nan)
        named = labels(values)
        return np.where(np.equal(named, np.array(None))[:, None], np.nan, self._indicators(named))

    def _indicators(self, named: np.ndarray) -> Floats:
        return (named[:, None] == np.array(self._classes, object)).astype(np.float64)

    def predict(self, model: Any) -> Floats:
        """Predictions in the target's own units, or each class's probability; NaN for a rejected row."""
        prep, sparse = self._prep, goes_sparse(self._prep.program, model)
        if sparse not in self._matrices:
            held = prep.applier.matrix(self._batch, "float64", sparse, "drop")[0]
            self._matrices[sparse] = self._adjusted.matrix(sparse=sparse), held
        # A model may work in place, and the next one needs the matrices as they were.
        train, test = (matrix.copy() for matrix in self._matrices[sparse])
        model = trained(model, train, self._adjusted.target())
        out = np.full(self.truth.shape, np.nan)
        if self.rejected.all():
            return out
        if self._classes is None:
            out[~self.rejected] = prep.invert_target(np.ravel(model.predict(test)))
        else:
            # Softening only the recipes that resample would pass for a gain from resampling.
            chances = corrected(prep, model, test, calibrate(self._fit, model, soften=False))
            out[~self.rejected] = chances @ self._indicators(labels(model.classes_))
        if not np.isfinite(out[~self.rejected]).all():
            raise PreplineError("a prediction is not a finite number.")
        return out


class Scores:
    """The scores of a trial. An entrant that is `optional` and fails is left out, with its reason.

    Attributes:
        rows: How many rows have a target and were scored.
        rejected: How many of them each entrant rejected, on average over the repeats.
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
        repeats = trial.repeats if trial.holdout is None else 1
        self.count = trial.folds * repeats if trial.holdout is None else 1
        for number, (train, held) in enumerate(trial.parts(), 1):
            if progress:
                progress(f"Fold {number} of {self.count}")
            self._score_fold(train, held)
        first = next(iter(trial.entrants)), next(iter(trial.models))
        self.metrics = [name for name in METRICS if len(self._scores[(*first, name)]) == self.count]
        if trial.classes and "auc" not in self.metrics:
            self.notes["auc", Warning] = "AUC is left out: some held-out part has only one class."
        self.names = [name for name in trial.entrants if name not in self.failed]
        self.rows = self._counts[None] // repeats
        self.rejected = {name: -(-self._counts[name] // repeats) for name in self.names}

    @contextmanager
    def _running(self, name: str, model: str | None = None) -> Iterator[None]:
        """Name the recipe and model in an error, and keep their warnings from repeating for every fold."""
        who = f"recipe {quote(name)}" + (f" with model {quote(model)}" if model else "")
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            try:
                yield
            except ValueError as error:
                why = str(error).partition("\n")[0]
                why += " Add Impute to the recipe." if "contains NaN" in why else ""
                if name not in self._optional:
                    raise PreplineError(f"{who}: {why}") from error
                self.failed[name] = why
        for warning in caught:
            text = str(warning.message).partition("\n")[0]
            self.notes.setdefault((model or name, warning.category), f"{who[0].upper()}{who[1:]}: {text}")

    def _score_fold(self, train: Any, held: Frame) -> None:
        trial = self.trial
        predicted: dict[str, dict[str, Floats]] = {model: {} for model in trial.models}
        first: _Fitted | None = None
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
                            fitted[recipe] = _Fitted(recipe, train, held, trial.classes)
                        own = fitted[recipe]
                        first = first or own
                        if not np.allclose(own.truth, first.truth, rtol=1e-9, atol=0, equal_nan=True):
                            raise PreplineError(
                                "it defines the target differently from the first recipe, so their scores "
                                "cannot be compared. Give both the same steps that define the target."
                            )
                if name not in self.failed:
                    with self._running(name, title):
                        predicted[title][name] = own.predict(model)
                        rejected[name] = own.rejected | rejected.get(name, False)
        assert first is not None
        known = ~_lacking(first.truth)
        self._units = np.unique(trial.units(held)[known], return_inverse=True)[1]
        if not known.any() or (trial.holdout is not None and not self._units.any()):
            raise PreplineError("too few held-out rows or groups have a target. Hold out more.")
        self._counts.update({name: int(rows[known].sum()) for name, rows in rejected.items()})
        self._counts[None] += int(known.sum())
        truth = first.truth[known] == 1 if trial.classes else first.truth[known]
        blind = np.broadcast_to(np.nanmean(first.training_truth, axis=0), truth.shape)
        for title, by_name in predicted.items():
            self._score_model(title, truth, blind, {name: own[known] for name, own in by_name.items()})

    def _score_model(self, model: str, truth: Any, blind: Floats, predicted: dict[str, Floats]) -> None:
        """A rejected row gets the worst of the other recipes' predictions and the training average."""
        lacking = {name: _lacking(own) for name, own in predicted.items()}
        filled = {name: _mixed(lacking[name], blind, own) for name, own in predicted.items()}
        for key in metrics_for(truth):
            metric, worst = METRICS[key], blind
            for own in filled.values():
                worst = _mixed(metric.loss(truth, own) > metric.loss(truth, worst), own, worst)
            for name, own in predicted.items():
                score = metric.score(truth, _mixed(lacking[name], worst, own))
                if self.trial.holdout is None:
                    score = Score(score.value, np.empty(0), np.empty(0))
                if not np.isnan(score.value):
                    self._scores[name, model, key].append(score)

    @property
    def method(self) -> str:
        """The design and the test, in words."""
        trial, crossed = self.trial, self.trial.holdout is None
        tests = {
            "paired": "corrected paired t-test" if crossed else "t-test paired by row",
            "student": "pooled Student test (unpaired: its p-values are not reliable)",
            "rank-sum": "rank-sum test (unpaired: its p-values are not reliable)",
        }
        design = f"{trial.repeats} x {trial.folds}-fold cross-validation" if crossed else "holdout"
        return f"{design}, {tests[self.test]}"

    def by_fold(self) -> pl.DataFrame:
        """A table of recipe, model, metric, fold and score."""
        rows = [
            (*key, fold, score.value)
            for key, scores in self._scores.items()
            if key[0] in self.names and key[2] in self.metrics
            for fold, score in enumerate(scores)
        ]
        return pl.DataFrame(rows, ["recipe", "model", "metric", "fold", "score"], orient="row")

    def gains(self, pairs: Sequence[tuple[str, str, str]]) -> pl.DataFrame:
        """For each pair's label, new recipe and old recipe: the gain by model and metric, with a verdict."""
        tables = []
        for metric in self.metrics:
            rows = [
                (label, model, metric, *self._gain(new, old, model, metric))
                for label, new, old in pairs
                for model in self.trial.models
            ]
            table = pl.DataFrame(rows, _GAINS, orient="row")
            either = 2 * np.minimum(table["p_value"].to_numpy(), table["p_worse"].to_numpy())
            side = np.where(table["p_value"] < table["p_worse"], "better", "worse")
            verdict = np.where(significance.holm(either.tolist()) < significance.LEVEL, side, "unclear")
            tables.append(table.drop("p_worse").with_columns(verdict=pl.Series(verdict, dtype=pl.String)))
        return pl.concat(tables)

    def _gain(self, new: str, old: str, model: str, metric: str) -> tuple[Any, ...]:
        sign, sides = METRICS[metric].sign, [self._scores[name, model, metric] for name in (new, old)]
        a, b = (sign * np.array([score.value for score in side]) for side in sides)
        means = sign * float(a.mean()), sign * float(b.mean())
        crossed, (first, *_), (second, *_) = self.trial.holdout is None, *sides
        if self.test == "rank-sum":
            samples = (a, b) if crossed else (sign * first.rows, sign * second.rows)
            gain = significance.rank_sum(float(a.mean() - b.mean()), *samples)
        elif self.test == "student":
            samples = (a, b) if crossed else (a + sign * first.influence, b + sign * second.influence)
            gain = significance.pooled_t(*samples)
        elif crossed:
            gain = significance.corrected_t(a, b, self.trial.folds)
        else:
            influence = sign * (first.influence - second.influence)
            gain = significance.paired_by_row(float(a[0]), float(b[0]), influence, self._units)
        return *means, *gain


def _lacking(values: Floats) -> Any:
    return np.isnan(values.reshape(len(values), -1)[:, 0])


def _mixed(chosen: Any, where_chosen: Floats, otherwise: Floats) -> Floats:
    """Whole rows from one set of predictions or the other."""
    return np.where(chosen, where_chosen.T, otherwise.T).T
