import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import Ridge as Oracle

import prepline as pp
from prepline.algorithms.evidence import Evidence, is_period
from prepline.automatic.ridge import Ridge
from tests.spark_session import spark  # noqa: F401
from tests.streaming import stream  # noqa: F401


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
    assert "batch" in touched(pp.auto(table, "y", model=model, effort=0), *encoders)
    recipe = pp.auto(table, "y", model=model, time="day", gap="7d", effort=0)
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


@pytest.mark.parametrize("unit", [1e-3, 1e3])
def test_the_unit_of_the_weights_does_not_change_the_features(unit):
    rng = np.random.default_rng(0)
    table = pl.DataFrame({"shop": [*rng.choice(list("abcd"), 1199), "rare"], "y": rng.normal(size=1200)})
    plain = pp.auto(table, "y").fit(table).features
    table = table.with_columns(w=unit)
    weighted = pp.auto(table, "y", weights="w").fit(table).features
    assert "shop_rare" not in plain and weighted == plain


def test_rows_of_no_weight_have_no_say_in_what_a_column_is():
    rng = np.random.default_rng(0)
    pay = [f"${n}" for n in rng.integers(10, 900, 100)] + [f"w{n}" for n in range(100)]
    table = pl.DataFrame({"pay": pay, "x": rng.normal(size=200), "w": [1] * 100 + [0] * 100})
    assert "pay" in touched(pp.auto(table, weights="w"), pp.ParseNumber)


def test_a_line_is_judged_on_later_rows():
    rng = np.random.default_rng(0)
    x, rows = rng.normal(size=400), np.arange(400)
    y = (np.where(rows < 300, x, -x) + rng.normal(size=400) / 9)[:, None]
    folds = [(rows[:300], rows[300:])]
    assert Evidence(y).correlation(x) > 0.15
    assert Evidence(y, folds=folds, forward=True).correlation(x) == 0
    early = Evidence(y[:300], folds=[(rows[:200], rows[200:300])], forward=True)
    line = np.polyval(np.polyfit(x[:200], y[:200, 0], 1), x[200:300])
    wanted = 1 - np.square(y[200:300, 0] - line).sum() / np.square(y[200:300] - y[:200].mean()).sum()
    assert early.correlation(x[:300]) == pytest.approx(wanted)


def test_a_shape_is_judged_on_later_rows():
    rng = np.random.default_rng(0)
    x, rows = rng.normal(size=1000), np.arange(1000)
    held = np.clip(x, -1, 1)
    y = (np.where(rows < 800, held, x) + rng.normal(size=1000) / 9)[:, None]
    forward = Evidence(y, folds=[(rows[:800], rows[800:])], forward=True)
    assert Ridge(held[:, None], Evidence(y)).gain_in_place_of(0, x) < 0
    assert Ridge(held[:, None], forward).gain_in_place_of(0, x) > 1.5


@pytest.mark.parametrize(("days", "has_cycle"), [(340, False), (800, True)])
def test_the_year_is_a_cycle_once_it_has_come_round(days, has_cycle):
    rng = np.random.default_rng(0)
    table = {"day": np.datetime64("2022-01-01") + rng.integers(days, size=900), "y": rng.normal(size=900)}
    assert ("year" in touched(pp.auto(table, "y", time="day"), pp.Cyclic)) == has_cycle


def visits():
    rng = np.random.default_rng(0)
    shop = rng.integers(40, size=800)
    return pl.DataFrame(
        {
            "customer": rng.integers(200, size=800),
            "day": np.datetime64("2022-01-01") + rng.integers(60, size=800),
            "w": rng.uniform(0.5, 2, 800),
            "shop": [f"s{n}" for n in shop],
            "paid": [f"${n}" for n in rng.integers(10, 900, 800)],
            "y": rng.normal(size=40)[shop] + rng.normal(size=800),
        }
    )


ROLES = [
    {"groups": "customer", "weights": "w"},
    {"groups": "customer", "time": "day", "gap": "2d", "weights": "w"},
]


def assert_as_in_memory(source, roles, collect):
    table = visits()
    recipe = pp.auto(source, "y", **roles)
    assert "shop" in touched(recipe, pp.TargetEncode) and "paid" in touched(recipe, pp.ParseNumber)
    assert recipe.roles == pp.Recipe(target="y", **roles).roles
    (prep, adjusted), (wanted, in_memory) = recipe.fit_adjust(source), recipe.fit_adjust(table)
    assert prep.features == wanted.features and "customer" not in prep.inputs
    np.testing.assert_allclose(prep.apply_matrix(table), wanted.apply_matrix(table), atol=1e-6)
    np.testing.assert_allclose(
        collect(adjusted).sort("w").to_numpy().astype(float),
        in_memory.sort("w").to_numpy().astype(float),
        atol=1e-6,
    )
    return recipe


@pytest.mark.parametrize("roles", ROLES, ids=["groups", "time"])
def test_a_stream_gives_the_recipe_and_the_fit_of_memory(roles, stream):  # noqa: F811
    passes = stream(300)
    assert assert_as_in_memory(visits().lazy(), roles, pl.LazyFrame.collect) == pp.auto(
        visits(), "y", **roles
    )
    assert passes


@pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas")
def test_spark_gives_the_fit_of_memory(spark):  # noqa: F811
    source = spark.createDataFrame(visits().to_arrow(compat_level=pl.CompatLevel.oldest())).repartition(2)
    assert_as_in_memory(source, ROLES[1], lambda frame: pl.from_arrow(frame.toArrow()))
