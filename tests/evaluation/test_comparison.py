import json

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.svm import LinearSVC

import prepline as pp
from prepline.algorithms import significance
from prepline.evaluation.metrics import METRICS

SIDES = {"a": pp.Recipe([pp.Keep("a")]), "b": pp.Recipe([pp.Keep("b")])}


def table(seed=0, rows=100, lead=0.0):
    """Columns a and b say equally much about y, unless b is given a lead."""
    a, b, noise = np.random.default_rng(seed).normal(size=(3, rows))
    return pl.DataFrame({"a": a, "b": b, "y": 20 + a + (1 + lead) * b + noise})


def first(result):
    return result.gains.row(0, named=True)


@pytest.mark.parametrize("design", ["folds", "holdout"])
def test_few_false_positives_and_a_planted_gain_is_found(design):
    def found(runs, lead):
        hits = 0
        for seed in range(runs):
            held = table(seed + 1000, lead=lead) if design == "holdout" else None
            rows = table(seed, 100 if held is None else 400, lead)
            result = pp.compare(SIDES, rows, LinearRegression(), target="y", holdout=held, seed=seed)
            hits += first(result)["p_value"] < 0.05
        return hits / runs

    assert found(100 if design == "folds" else 400, lead=0) <= 0.08
    assert found(20, lead=1) >= 0.8


def test_the_corrected_t_test_follows_its_formula():
    result = pp.compare(SIDES, table(lead=0.3), LinearRegression(), target="y", folds=4, repeats=3)
    a, b = (result.folds.filter(recipe=name, metric="rmse")["score"].to_numpy() for name in "ab")
    error = np.sqrt((1 / 12 + 25 / 75) * np.var(a - b, ddof=1))
    row = first(result)
    assert row["p_value"] == pytest.approx(stats.t.sf(np.mean(a - b) / error, 11))
    assert (row["low"], row["high"]) == pytest.approx(stats.t.interval(0.95, 11, np.mean(a - b), error))
    for test, oracle in {"student": stats.ttest_ind, "rank-sum": stats.mannwhitneyu}.items():
        pooled = pp.compare(
            SIDES, table(lead=0.3), LinearRegression(), target="y", folds=4, repeats=3, test=test
        )
        assert first(pooled)["p_value"] == pytest.approx(oracle(a, b, alternative="greater").pvalue)
        assert not pooled.paired
        assert "unpaired" in repr(pooled)


def test_a_holdout_is_scored_in_the_targets_units_and_paired_by_row():
    train, test = table(), table(1)
    logged = pp.Recipe([pp.Keep("b")], target="y", target_steps=[pp.Log()])
    result = pp.compare({"a": SIDES["a"], "b": logged}, train.to_pandas(), LinearRegression(), holdout=test)
    y, by_metric = test["y"].to_numpy(), {row["metric"]: row for row in result.gains.to_dicts()}
    a = LinearRegression().fit(train[["a"]], train["y"]).predict(test[["a"]])
    b = np.exp(LinearRegression().fit(train[["b"]], np.log(train["y"])).predict(test[["b"]]))
    assert by_metric["rmse"]["score"] == pytest.approx(metrics.root_mean_squared_error(y, b))
    assert by_metric["log_rmse"]["control"] == pytest.approx(
        metrics.root_mean_squared_error(np.log(y), np.log(a))
    )
    oracle = stats.ttest_rel(abs(a / y - 1), abs(b / y - 1), alternative="greater")
    assert by_metric["percentage_error"]["p_value"] == pytest.approx(oracle.pvalue)
    json.dumps(result.to_dict(), allow_nan=False)


@pytest.mark.parametrize("classes", [2, 3])
def test_class_metrics_match_scikit_learn_and_auc_varies_as_the_jackknife_says(classes):
    rng = np.random.default_rng(0)
    y = rng.integers(classes, size=120)
    truth = y[:, None] == np.arange(classes)
    chances = rng.integers(1, 6, truth.shape) + truth
    chances = chances / chances.sum(axis=1, keepdims=True)
    given = chances[:, 1] if classes == 2 else chances
    auc = METRICS["auc"].score(truth, chances)
    assert auc.value == pytest.approx(metrics.roc_auc_score(y, given, multi_class="ovr"))
    assert METRICS["log_loss"].score(truth, chances).value == pytest.approx(metrics.log_loss(y, given))
    assert METRICS["brier"].score(truth, chances).value == pytest.approx(metrics.brier_score_loss(y, given))
    left = [METRICS["auc"].score(np.delete(truth, i, 0), np.delete(chances, i, 0)).value for i in range(120)]
    assert auc.influence.var() / 120 == pytest.approx(119 * np.var(left), rel=0.06)


def test_holm():
    assert significance.holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])


def test_rejecting_rows_never_gains():
    train, test = table(), table(1).with_columns(b=pl.when(pl.row_index() < 5).then(500).otherwise("b"))
    picky = pp.Recipe([pp.CheckRange("b", high=100)])
    result = pp.compare(
        {"all": pp.Recipe(), "picky": picky}, train, LinearRegression(), target="y", holdout=test
    )
    assert (result.rows, result.rejected) == (100, {"all": 0, "picky": 5})
    assert (result.gains["gain"] <= 0).all()
    assert '"picky" rejected 5 rows' in repr(result)


def test_a_function_sees_only_training_rows_once_a_fold_and_groups_stay_whole():
    rows, seen = table().with_columns(shop=pl.row_index() // 10), []

    def choose(train):
        seen.append(train["shop"].value_counts()["count"].to_list())
        return SIDES["b"]

    models = [LinearRegression(), DummyRegressor()]
    pp.compare({"a": SIDES["a"], "b": choose}, rows, models, target="y", groups="shop", repeats=1)
    assert seen == [[10] * 8] * 5


def test_rows_with_the_same_id_are_held_out_together():
    copies = pl.concat([table().with_row_index("id")] * 3)
    recipes = {name: recipe.replace(target="y", ids="id") for name, recipe in SIDES.items()}
    assert first(pp.compare(recipes, copies, KNeighborsRegressor(1), repeats=1))["score"] > 1


def test_rounding_is_not_a_gain():
    recipes = {"raw": pp.Recipe(), "scaled": pp.Recipe([pp.Standardize()])}
    row = first(pp.compare(recipes, table(), LinearRegression(), target="y"))
    assert (row["gain"], row["p_value"], row["verdict"]) == (0, 1, "unclear")


@pytest.mark.parametrize("kind", ["text", "boolean", "integer", "defined"])
def test_resampled_probabilities_are_corrected(kind):
    rare = pl.col("y") > 22.3
    y = {
        "text": pl.when(rare).then(pl.lit("yes")).otherwise(pl.lit("no")),
        "boolean": rare,
        "integer": rare * 1,
    }
    plain = pp.Recipe(target="y", target_steps=[pp.Binarize(threshold=22.3)] if kind == "defined" else [])
    recipes = {"plain": plain, "copied": plain.replace(steps=[pp.Oversample()])}
    rows = table(rows=600).with_columns(y=y.get(kind, pl.col("y")))
    brier = pp.compare(recipes, rows, LogisticRegression(), repeats=1).gains.filter(metric="brier")
    assert abs(brier["gain"].item()) < 0.005


@pytest.mark.parametrize("classes", [False, True])
def test_default_models_and_auto(classes):
    rows = table(rows=60).with_columns(pl.when(pl.row_index() > 1).then("y").alias("y"))
    rows = (
        rows.with_columns(pl.col("y").cast(pl.Int8).clip(19, 21).cast(pl.String) + "x") if classes else rows
    )
    result = pp.compare({"raw": pp.Recipe(), "auto": "auto"}, rows, target="y", folds=2, repeats=1)
    assert result.gains["model"].to_list() == ["forest", "neighbors", "lasso"] * 3
    assert result.rows == 58
    assert np.isfinite(result.scores["score"].to_numpy()).all()


def test_auto_keeps_to_the_controls_target():
    control = pp.Recipe([pp.Keep("a")], target="y", target_steps=[pp.Binarize(threshold=20)])
    row = first(pp.compare({"a": control, "auto": "auto"}, table(rows=300), "lasso", holdout=table(1, 300)))
    assert (row["metric"], row["verdict"]) == ("auc", "better")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"recipes": {"a": pp.Recipe()}}, "two or more recipes"),
        ({"recipes": {"a": pp.Recipe(), "b": "automatic"}}, '"b" must be a Recipe'),
        ({"recipes": {"a": pp.Recipe(), "b": pp.Recipe(target="a")}}, "Give all one target"),
        ({"recipes": {"a": pp.Recipe(), "b": pp.Recipe(target_steps=[pp.Binarize()])}}, "defines the target"),
        ({"target": None}, "no target"),
        ({"target": "yy"}, 'no column "yy"'),
        ({"models": "boost"}, 'no model "boost"'),
        ({"models": LogisticRegression()}, "is a classifier"),
        ({"models": LinearSVC(), "task": "classification"}, "no probabilities"),
        ({"folds": 1}, "folds must be"),
        ({"folds": 60}, "cannot fill"),
        ({"test": "z"}, 'no test "z"'),
        ({"holdout": table().drop("y")}, 'no column "y"'),
        (
            {"table": table().with_columns(b=pl.when(pl.col("a") > 0).then("b"))},
            'recipe "b" with model.*Impute',
        ),
    ],
)
def test_bad_input(changes, message):
    given = {"recipes": SIDES, "table": table(), "models": LinearRegression(), "target": "y", **changes}
    with pytest.raises(pp.PreplineError, match=f"compare: .*{message}"):
        pp.compare(**given)


def test_ablation_says_what_each_step_adds_costs_or_is_needed_for():
    rows = table(rows=200).with_columns(y=pl.col("y") + 3 * pl.col("a") ** 2, town=pl.lit("Ely"))
    recipe = pp.Recipe([pp.Derive(square="a * a"), pp.Drop("b", name="seed"), pp.OneHot()], target="y")
    result = pp.ablate(recipe, rows, LinearRegression())
    gains = result.gains.filter(metric="rmse")
    assert gains["step", "verdict"].rows() == [("derive", "better"), ("seed", "worse")]
    assert gains["gain"].to_list() == pytest.approx((gains["without"] - gains["with"]).to_list())
    assert list(result.needed) == ["onehot"]
    with pytest.raises(pp.PreplineError, match="ablate: the recipe has no step"):
        pp.ablate(pp.Recipe(target="y"), rows)
