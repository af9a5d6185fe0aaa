import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, roc_auc_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

import prepline as pp
from prepline.sklearn import RecipeClassifier

FOREST = RandomForestClassifier(30, random_state=0)
rng = np.random.default_rng(0)
Y = rng.choice(3, 4000, p=[0.8, 0.15, 0.05])
X = rng.normal(size=(4000, 6)) + Y[:, None] / 3
TRAIN, TEST = slice(2000), slice(2000, None)


@pytest.mark.parametrize("step", [pp.Smote(), pp.Oversample(), pp.Undersample()], ids=repr)
@pytest.mark.parametrize(
    "model",
    [
        LogisticRegression(max_iter=1000),
        FOREST,
        DecisionTreeClassifier(random_state=0),
        KNeighborsClassifier(),
    ],
    ids=lambda model: type(model).__name__,
)
def test_on_the_bank_table_any_model_predicts_the_base_rate(data, step, model):
    bank = pl.read_csv(data / "bank" / "DataTraining.csv", null_values="NA", infer_schema_length=None)
    bank = bank.drop("profit", "id").drop_nulls("responded").sample(fraction=1, shuffle=True, seed=0)
    train, test = bank[:5700], bank[5700:]
    recipe = pp.Recipe([pp.Impute(), pp.Standardize(), pp.OneHot(), step], target="responded")
    fitted = RecipeClassifier(recipe, model).fit(train)
    chances, truth = fitted.predict_proba(test)[:, 1], test["responded"] == "yes"
    raw = fitted.set_params(correct=False).predict_proba(test)[:, 1]
    base = (train["responded"] == "yes").mean()
    assert abs(chances.mean() - base) < 0.01
    assert brier_score_loss(truth, chances) < min(brier_score_loss(truth, raw), base * (1 - base))
    assert roc_auc_score(truth, chances) == pytest.approx(roc_auc_score(truth, raw))


@pytest.mark.parametrize(
    "y",
    [Y, Y * 4.0 + 2, Y > 0, np.array(["10", "9", "x"])[Y], pd.Series(Y).astype("category")],
    ids=["whole", "float", "boolean", "text", "category"],
)
def test_each_class_gets_its_share(y):
    fitted = RecipeClassifier(pp.Recipe([pp.Oversample()]), FOREST).fit(X[TRAIN], y[TRAIN])
    chances = pickle.loads(pickle.dumps(fitted)).predict_proba(X[TEST])
    shares = np.unique(y[TRAIN], return_counts=True)[1] / 2000
    np.testing.assert_allclose(chances.mean(axis=0), shares, atol=0.015)
    np.testing.assert_allclose(chances.sum(axis=1), 1)


def test_a_class_of_one_row_keeps_its_share():
    fitted = RecipeClassifier(pp.Recipe([pp.Oversample()]), FOREST).fit(X[:200], np.arange(200) == 0)
    assert fitted.predict_proba(X[TEST])[:, 1].mean() == pytest.approx(1 / 200, rel=0.5)


def test_weights_count_in_the_shares():
    rare, weights = Y[TRAIN] > 0, np.where(Y[TRAIN] > 0, 2.0, 1.0)
    fitted = RecipeClassifier(pp.Recipe([pp.Oversample()]), FOREST).fit(X[TRAIN], rare, weights)
    mean = np.average(fitted.predict_proba(X[TEST])[:, 1], weights=np.where(Y[TEST] > 0, 2.0, 1.0))
    assert mean == pytest.approx(np.average(rare, weights=weights), abs=0.02)


def test_rows_of_one_id_are_not_held_out_from_each_other():
    table = pl.DataFrame(rng.normal(size=(4000, 3))).with_row_index("id").with_columns(y=Y > 0)
    recipe = pp.Recipe([pp.Oversample()], target="y", ids="id")
    fitted = RecipeClassifier(recipe, DecisionTreeClassifier(random_state=0)).fit(
        pl.concat([table[:600]] * 6)
    )
    # The inputs are noise. A tree that had seen each held-out row's twin would seem to be always right.
    assert fitted.predict_proba(table[TEST])[:, 1].max() < 0.35


def test_where_no_fold_can_be_fitted_the_recorded_factors_are_used():
    rare = Y[TRAIN] > 0
    recipe = pp.Recipe([pp.Undersample(counts={False: 1400})])
    fitted = RecipeClassifier(recipe).fit(X[TRAIN], rare)
    odds = np.exp(fitted.decision_function(X[TEST])) * 1400 / (~rare).sum()
    np.testing.assert_allclose(fitted.predict_proba(X[TEST])[:, 1], odds / (1 + odds))


def test_a_recipe_that_does_not_balance_keeps_the_models_probabilities():
    fitted = RecipeClassifier(pp.Recipe(), FOREST).fit(X[:300], Y[:300])
    np.testing.assert_array_equal(fitted.predict_proba(X[TEST]), fitted.model_.predict_proba(X[TEST]))


def test_compare_does_not_blame_balancing_for_an_overshoot():
    table = pl.DataFrame(X).with_columns(y=Y > 0)
    recipes = {"plain": pp.Recipe(), "balanced": pp.Recipe([pp.Oversample()])}
    gains = pp.compare(recipes, table[TRAIN], FOREST, target="y", holdout=table[TEST]).gains
    assert gains.filter(metric="brier")["gain"].item() > -0.006
