import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import (
    check_sample_weight_equivalence_on_dense_data,
    estimator_checks_generator,
)

import prepline as pp
from prepline.sklearn import RecipeClassifier, RecipeRegressor, RecipeTransformer

PLAIN = pp.Recipe([pp.Impute(), pp.Standardize(), pp.OneHot()])
rng = np.random.default_rng(0)
X = pd.DataFrame({"x": rng.normal(size=90), "c": rng.choice(["a", "b", None], 90)}, index=np.arange(90)[::-1])
Y = 3 * X["x"] + (X["c"] == "a") + 10
LABELS = pd.Series(np.where(Y > 12, "high", "low"), X.index)

# All must pass but the array API check, which needs SciPy started in a special mode and does not apply.
CHECKS = [
    pytest.param(estimator, check, id=f"{cls.__name__}-{check.func.__name__}")
    for cls in (RecipeTransformer, RecipeClassifier, RecipeRegressor)
    for estimator, check in estimator_checks_generator(cls(PLAIN))
    if check.func.__name__ != "check_array_api_input"
]


@pytest.mark.parametrize(("estimator", "check"), CHECKS)
@pytest.mark.filterwarnings("ignore::prepline.PreplineWarning")
def test_estimator_checks(estimator, check):
    check(estimator)


def test_the_default_regressor_takes_weights_as_repeats():
    check_sample_weight_equivalence_on_dense_data("RecipeRegressor", RecipeRegressor())


def test_a_pipeline_cross_validates_and_pickles():
    pipeline = make_pipeline(RecipeTransformer(PLAIN), LinearRegression())
    assert cross_val_score(pipeline, X, Y, cv=3).min() > 0.5
    fitted = clone(pipeline).fit(X, Y)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(fitted)).predict(X), fitted.predict(X))


def test_a_grid_reaches_step_parameters():
    recipe = pp.Recipe([pp.OneHot(), pp.CheckRange(high=0, outside="clip")])
    grid = {"recipe__checkrange__high": np.array([0.0, 9.0]), "model__alpha": [1e-6, 1e3]}
    search = GridSearchCV(RecipeRegressor(recipe, Ridge()), grid, cv=3).fit(X, Y)
    assert search.best_params_ == {"recipe__checkrange__high": 9, "model__alpha": 1e-6}
    assert search.best_score_ > 0.999


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_set_output(library):
    out = RecipeTransformer(PLAIN).set_output(transform=library).fit_transform(X)
    assert type(out).__module__.startswith(library)
    assert list(out.columns) == ["x", "c_a", "c_b"]


def test_the_transformer_gives_adjusted_values_and_never_changes_the_rows():
    transformer = RecipeTransformer(pp.Recipe([pp.TargetEncode()]))
    assert (
        len(np.unique(transformer.fit_transform(X, Y)[:, 1]))
        > len(np.unique(transformer.transform(X)[:, 1]))
        == 3
    )
    with pytest.raises(pp.PreplineError, match="Use RecipeClassifier"):
        RecipeTransformer(pp.Recipe([pp.OneHot(), pp.Oversample()])).fit_transform(X, LABELS)


def test_the_classifier_trains_on_the_adjusted_table():
    model = RecipeClassifier(pp.Recipe([pp.OneHot(), pp.Oversample()]), DummyClassifier()).fit(X, LABELS)
    assert model.model_.class_prior_.tolist() == [0.5, 0.5]


@pytest.mark.filterwarnings("ignore::prepline.PreplineWarning")
def test_rejected_rows_raise_or_fall_back():
    recipe = pp.Recipe([pp.CheckRange("x", high=9), pp.OneHot()], target_steps=[pp.Standardize()])
    new = pd.DataFrame({"x": [1.0, 99.0], "c": ["b", "b"]})
    with pytest.raises(pp.Rejected):
        RecipeRegressor(recipe).fit(X, Y).predict(new)
    for fallback, wanted in [(-1, -1), (DummyRegressor(), Y.mean())]:
        model = RecipeRegressor(recipe, LinearRegression(), fallback=fallback).fit(X, Y)
        np.testing.assert_allclose(model.predict(new), [13, wanted])
    recipe = recipe.replace(target_steps=[])
    for fallback, wanted in [("high", 1), (DummyClassifier(), (LABELS == "high").mean())]:
        model = RecipeClassifier(recipe, LogisticRegression(), fallback=fallback).fit(X, LABELS)
        assert model.predict_proba(new)[1].tolist() == pytest.approx([wanted, 1 - wanted])
        assert model.predict(new).tolist() == ["high", "high" if wanted == 1 else "low"]


def test_the_target_may_be_a_column_and_is_scored_as_defined():
    recipe = pp.Recipe([pp.OneHot()], target="y", target_steps=[pp.Binarize(threshold=12)])
    assert RecipeClassifier(recipe).fit(X.assign(y=Y)).score(X.assign(y=Y)) > 0.9


def test_differing_indexes_are_refused():
    with pytest.raises(pp.PreplineError, match="different indexes"):
        RecipeRegressor(PLAIN).fit(X, Y.sort_index())
