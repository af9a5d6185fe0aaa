import datetime as dt
import json

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GroupKFold, KFold, ShuffleSplit, TimeSeriesSplit, cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.svm import LinearSVC

import prepline as pp
from prepline.evaluation.metrics import METRICS

SIDES = {name: pp.Recipe([pp.Keep(name)], target="y") for name in "ab"}
ENCODED = {
    "plain": pp.Recipe([pp.Keep("a")], target="y"),
    "encoded": pp.Recipe([pp.Keep(["a", "label"]), pp.TargetEncode()], target="y"),
}


def grouped(seed, effect=0.0, customers=60):
    """Six rows for each customer, whose label is the same in all. Only `effect` ties it to the target."""
    rng = np.random.default_rng(seed)
    customer = np.repeat(np.arange(customers), 6)
    label = rng.integers(4 if effect else 200, size=customers)[customer]
    a, b, noise = rng.normal(size=(3, len(customer)))
    y = a + b + rng.normal(size=customers)[customer] + effect * label + 0.3 * noise
    return pl.DataFrame({"customer": customer, "label": [f"L{n}" for n in label], "a": a, "b": b, "y": y})


def drifting(seed, effect=0.0, rows=360):
    """A target whose level wanders. The label names the week, or with an `effect` a shop that recurs."""
    rng = np.random.default_rng(seed)
    day = np.arange(rows) // 2
    label = rng.integers(4, size=rows) if effect else day // 6
    a, b, noise = rng.normal(size=(3, rows))
    y = a + b + np.cumsum(rng.normal(0, 0.1, rows)) + effect * label + 0.3 * noise
    table = pl.DataFrame({"day": day, "label": [f"L{n}" for n in label], "a": a, "b": b, "y": y})
    return table.sample(fraction=1, shuffle=True, seed=seed)


def verdict(table, seed=0, recipes=ENCODED, **options):
    result = pp.compare(recipes, table, LinearRegression(), seed=seed, **options)
    return result.overall.filter(metric="rmse")["verdict"].item()


def weighed(seed=0, rows=120):
    rng = np.random.default_rng(seed)
    a, b, noise = rng.normal(size=(3, rows))
    return pl.DataFrame({"a": a, "b": b, "w": rng.integers(0, 5, rows), "y": a + 1.3 * b + noise})


@pytest.mark.parametrize(("make", "role"), [(grouped, {"groups": "customer"}), (drifting, {"time": "day"})])
def test_noise_is_seldom_better_and_a_planted_gain_is_found(make, role):
    def better(runs, effect=0.0, **options):
        return sum(
            verdict(make(seed, effect), seed, repeats=1, **options) == "better" for seed in range(runs)
        )

    assert better(20, **role) <= 1
    assert better(5, effect=1.5, **role) >= 4
    assert better(5) >= 3  # Without the role, the same noise passes for a gain.


def test_a_second_id_does_not_undo_the_groups():
    table = grouped(0).with_row_index("loan")
    recipes = {name: recipe.replace(ids=["loan", "customer"]) for name, recipe in ENCODED.items()}
    result = pp.compare(recipes, table, LinearRegression())
    assert 'grouped by "customer"' in result.method
    assert result.gains.equals(pp.compare(ENCODED, table, LinearRegression(), groups="customer").gains)


def test_roles_reach_the_recipes_and_auto():
    seen = []

    class Spy(LinearRegression):
        def fit(self, X, y, sample_weight=None):
            seen.append((*X.columns, sample_weight is not None))
            return super().fit(X, y, sample_weight)

    table = grouped(0).select("customer", "a", "y", w=pl.row_index() % 3 + 1)
    recipes = {"empty": pp.Recipe(), "chosen": lambda _: pp.Recipe(), "auto": "auto"}
    pp.compare(recipes, table, Spy(), target="y", groups="customer", weights="w", folds=2, repeats=1)
    assert len(seen) == 6
    assert all(weighted and not {"customer", "w"} & set(names) for *names, weighted in seen)


@pytest.mark.parametrize("cv", [None, TimeSeriesSplit(5)])
def test_validation_runs_forward_with_the_gap(cv):
    table = (
        drifting(0)
        .sort("day")
        .with_columns(pl.lit(dt.date(2024, 1, 1)).alias("day") + pl.duration(days="day"))
    )
    trained, scored = [], []

    def choose(train):
        trained.append(train["day"].max())
        return SIDES["b"]

    def scorer(model, X, y):
        scored.append(X["day"].min())
        return metrics.r2_score(y, model.predict(X))

    pp.compare({"a": SIDES["a"], "b": choose}, table, Ridge(), time="day", gap="7d", scoring=scorer, cv=cv)
    assert [(start - end).days for start, end in zip(scored[::2], trained, strict=True)] == [8] * 5


def test_weighted_scores_match_scikit_learn():
    train, test = weighed(), weighed(1)
    row = pp.compare(SIDES, train, LinearRegression(), holdout=test, weights="w").gains.row(0, named=True)
    predicted = LinearRegression().fit(train[["b"]], train["y"], train["w"]).predict(test[["b"]])
    assert row["score"] == pytest.approx(
        metrics.root_mean_squared_error(test["y"], predicted, sample_weight=test["w"])
    )
    y, w, chance = test["y"].to_numpy() > 0, test["w"].to_numpy(), stats.norm.cdf(predicted).round(1)
    truth, chances = np.column_stack([~y, y]), np.column_stack([1 - chance, chance])
    for name, oracle in {"auc": metrics.roc_auc_score, "brier": metrics.brier_score_loss}.items():
        assert METRICS[name].score(truth, chances, w).value == pytest.approx(
            oracle(y, chance, sample_weight=w)
        )


def test_larger_weights_and_copies_in_a_group_are_no_more_evidence():
    train, test = weighed(), weighed(1).with_row_index("g")
    once = pp.compare(SIDES, train, LinearRegression(), holdout=test, weights="w").gains
    heavy = pp.compare(
        SIDES, train, LinearRegression(), holdout=test.with_columns(pl.col("w") * 100), weights="w"
    )
    copied = pp.compare(
        SIDES,
        train.with_row_index("g"),
        LinearRegression(),
        holdout=pl.concat([test] * 4),
        weights="w",
        groups="g",
    )
    for other in (heavy, copied):
        assert other.gains["p_value"].to_list() == pytest.approx(once["p_value"].to_list())


def test_the_default_models_take_weights():
    table = weighed().with_columns(pl.col("y").round().clip(-1, 1).cast(pl.String) + "x")
    result = pp.compare(SIDES, table, weights="w", cv=2)
    assert result.gains["model"].unique(maintain_order=True).to_list() == ["forest", "lasso"]


@pytest.mark.parametrize(
    ("model", "labels", "scoring"),
    [
        (Ridge(), None, ["r2", "neg_median_absolute_error"]),
        (LogisticRegression(), [0, 1], ["f1", "roc_auc", "neg_log_loss", "average_precision"]),
        (LogisticRegression(), [2, 10, 30], ["f1_macro", "roc_auc_ovr", "neg_log_loss"]),
        (LinearSVC(), ["no", "yes"], ["accuracy", "roc_auc"]),
    ],
)
def test_scorers_and_splitters_give_what_scikit_learn_gives(model, labels, scoring):
    table, cv = weighed(), KFold(3, shuffle=True, random_state=0)
    if labels:
        table = table.with_columns(y=pl.Series(labels)[table["y"].rank("ordinal") * len(labels) // 121])
    task = "classification" if labels else None
    result = pp.compare(SIDES, table.to_pandas(), model, cv=cv, scoring=scoring, task=task)
    for name in scoring:
        wanted = cross_val_score(model, table[["b"]].to_numpy(), table["y"].to_numpy(), cv=cv, scoring=name)
        assert result.folds.filter(recipe="b", metric=name)["score"].to_list() == pytest.approx(wanted)
        assert f"{name} (higher is better)" in repr(result)


def test_a_scorer_on_one_split_is_tested_by_the_jackknife():
    table, cv = weighed(rows=200), ShuffleSplit(1, test_size=50, random_state=0)
    row = pp.compare(SIDES, table, Ridge(), cv=cv, scoring="neg_mean_absolute_error").gains.row(0, named=True)
    train, test = (table[rows] for rows in next(cv.split(table)))
    a, b = (abs(Ridge().fit(train[[x]], train["y"]).predict(test[[x]]) - test["y"].to_numpy()) for x in "ab")
    assert row["p_value"] == pytest.approx(stats.ttest_rel(a, b, alternative="greater").pvalue)


def test_the_overall_verdict_is_one_test_of_the_models_mean():
    result = pp.compare(SIDES, weighed(), [Ridge(), KNeighborsRegressor()], scoring="r2")
    means = result.folds.group_by("recipe", "fold").agg(pl.mean("score")).sort("fold")
    gains = (means.filter(recipe="b")["score"] - means.filter(recipe="a")["score"]).to_numpy()
    error = np.sqrt((1 / 10 + 1 / 4) * gains.var(ddof=1))
    assert result.overall["p_value"].item() == pytest.approx(stats.t.sf(gains.mean() / error, 9))
    assert "all models" in repr(result) and "all models" in result._repr_html_()
    assert len(json.loads(json.dumps(result.to_dict()))["overall"]) == 1


def test_models_get_the_names_of_the_features():
    model = HistGradientBoostingRegressor(monotonic_cst={"a": -1}, max_iter=5)
    recipes = {"a": SIDES["a"], "both": pp.Recipe([pp.Keep(["a", "b"])])}
    assert pp.compare(recipes, weighed(), model, cv=2, scoring="r2").gains["control"].item() < 0.02


def test_ablation_takes_roles_and_scoring():
    table = grouped(0)
    options = {"model": LinearRegression(), "groups": "customer", "scoring": "r2", "cv": GroupKFold(4)}
    result = pp.ablate(pp.Recipe([pp.Drop("label"), pp.Drop("b")], target="y"), table, **options)
    assert result.overall["step", "metric", "verdict"].rows() == [("drop_2", "r2", "worse")]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": "customer", "cv": KFold(3, shuffle=True)}, 'group of "customer" on both sides'),
        ({"time": "customer", "cv": KFold(3)}, "cv scores rows that are earlier"),
        ({"time": "customer", "holdout": grouped(1)}, "holdout scores rows that are earlier"),
        ({"cv": [([0, 1, 2], [2, 3])]}, "also trains on"),
        ({"cv": "kfold"}, "cv cannot split"),
        ({"cv": GroupKFold(3)}, "cv cannot split.*groups"),
        ({"cv": 3, "holdout": grouped(1)}, "not both"),
        ({"gap": 3}, "gap needs a time"),
        ({"groups": "costumer"}, 'Did you mean "customer"'),
        ({"weights": "a"}, "is negative"),
        ({"weights": "customer", "holdout": grouped(1).drop("customer")}, "is the weights, but is not in"),
        ({"weights": "customer", "models": "neighbors"}, "KNeighborsRegressor takes no sample_weight"),
        ({"scoring": "neg_mean_square_error"}, 'Did you mean "neg_mean_squared_error"'),
        ({"scoring": metrics.r2_score}, "make_scorer"),
        ({"scoring": "roc_auc"}, 'scorer "roc_auc" failed'),
        ({"recipes": {name: pp.Recipe(target="y", groups=name) for name in "ab"}}, "differ in their groups"),
    ],
)  # fmt: skip
def test_bad_input(options, message):
    with pytest.raises(pp.PreplineError, match=f"compare: .*{message}"):
        pp.compare(**{"recipes": SIDES, "table": grouped(0), "models": Ridge(), **options})
