import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import Ridge as Oracle

import prepline as pp
from prepline.algorithms.evidence import Evidence, is_period
from prepline.automatic.ridge import Ridge


def touched(recipe, *steps):
    return repr([step for step in recipe.steps if isinstance(step, steps)])


def customers(seed, count=300):
    """One row for each customer. Only `score` says anything about the target."""
    rng = np.random.default_rng(seed)
    score = rng.normal(size=count)
    table = {"customer": np.arange(count), "score": score, "other": rng.normal(size=count)}
    table["limit"] = rng.integers(500, 3000, count)
    return pl.DataFrame(table).with_columns(y=pl.Series(score + rng.normal(size=count) > 0.5))


@pytest.mark.parametrize("role", ["groups", "ids"])
@pytest.mark.parametrize("seed", range(3))
def test_copies_of_a_customer_do_not_make_noise_a_feature(role, seed):
    table = pl.concat([customers(seed)] * 8)
    recipe = pp.auto(table, "y", **{role: ["customer"]})
    assert "limit" not in touched(recipe, pp.TargetEncode, pp.OneHot, pp.Drop)
    features = recipe.fit(table).features
    assert "customer" not in features and len(features) <= 5
    with pytest.warns(pp.PreplineWarning, match="LEAK"):  # Ungrouped, each copy gives the others away.
        pp.auto(table.drop("customer"), "y")


def test_copies_in_a_group_explain_what_one_row_does():
    rng = np.random.default_rng(0)
    codes, y = rng.integers(30, size=200), rng.normal(size=(200, 1))
    rows = np.repeat(np.arange(200), 5)
    assert Evidence(y[rows], groups=rows).explained(codes[rows]) == pytest.approx(
        Evidence(y).explained(codes)
    )


def test_left_out_predictions_are_those_of_weighted_ridge_regression():
    rng = np.random.default_rng(0)
    x, weights = rng.normal(size=(60, 3)), rng.uniform(0.2, 1.8, 60)
    y, weights = x[:, :1] * 5 + rng.normal(0, 0.1, (60, 1)), weights / weights.mean()
    every = np.arange(60)
    for size, folds in ((1, False), (20, True)):
        parts = [(np.delete(every, held), held) for held in every.reshape(-1, size)]
        wanted = [Oracle(1).fit(x[train], y[train], weights[train]).predict(x[held]) for train, held in parts]
        found = Ridge(x, Evidence(y, weights, folds=parts if folds else ())).left_out
        np.testing.assert_allclose(found.ravel(), np.concatenate(wanted).ravel())


def test_choices_follow_the_weights():
    rng = np.random.default_rng(0)
    code, light = rng.integers(8, size=2000), np.arange(2000) % 2 == 0
    table = pl.DataFrame({"n": code, "y": rng.normal(size=2000) + 3 * light * (code % 2)})
    for weights, is_category in ((np.where(light, 1, 1e-4), True), (np.where(light, 1e-4, 1), False)):
        recipe = pp.auto(table.with_columns(w=weights), "y", weights="w")
        assert ("'n'" in touched(recipe, pp.OneHot)) == is_category
        assert recipe.weights == "w"


@pytest.mark.parametrize("model", ["linear", "tree", "neighbors"])
def test_a_period_that_will_not_recur_is_not_encoded(model):
    rng = np.random.default_rng(0)
    days = rng.integers(720, size=1500)
    day = pl.Series([dt.date(2022, 1, 1) + dt.timedelta(int(n)) for n in days])
    shop = rng.choice(list("abcdefgh"), 1500)
    table = pl.DataFrame({"day": day, "shop": shop, "season": day.dt.strftime("%b"), "week": days // 7})
    table = table.with_columns(
        batch=pl.Series([f"B{n // 60}" for n in days]),
        y=rng.normal(size=110)[days // 7] + rng.normal(size=12)[days // 60] + (shop == "a"),
    )
    encoders = pp.OneHot, pp.TargetEncode, pp.Ordinal, pp.CountEncode
    assert "batch" in touched(pp.auto(table, "y", model=model), *encoders)
    recipe = pp.auto(table, "y", model=model, time="day", gap="7d")
    encoded = touched(recipe, *encoders)
    assert "shop" in encoded and "season" in encoded and "batch" not in encoded and "'week'" not in encoded
    assert (recipe.time, recipe.gap) == ("day", "7d")
    assert "week" in recipe.fit(table).features


def test_rare_levels_beside_a_common_one_are_no_periods():
    codes = np.zeros(500, int)
    codes[[100, 200, 300]] = 1, 2, 3
    assert not is_period(codes, np.arange(500))
    assert is_period(np.arange(500) // 100, np.arange(500))


def test_a_target_of_durations_is_regression_and_columns_may_be_numbered():
    table = pd.DataFrame({"x": np.arange(200.0) % 7})
    table["y"] = pd.to_timedelta(np.exp(table["x"]), "h")
    for task in (None, "regression"):
        prep, adjusted = pp.auto(table, "y", task=task).fit_adjust(table)
        assert "x" in prep.features and len(adjusted) == 200
    numbered = pd.DataFrame(np.random.default_rng(0).random((20, 3)))
    assert pp.auto(numbered, target=2).fit(numbered).features == ["0", "1"]
