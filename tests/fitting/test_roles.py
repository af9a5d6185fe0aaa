import pickle

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsRegressor

import prepline as pp
from prepline.fitting.adjusted import Adjusted
from prepline.fitting.fit import Fit
from prepline.program import ops
from prepline.summaries import Summary
from tests.spark_session import spark  # noqa: F401
from tests.streaming import stream  # noqa: F401

STATS = ["count", "sum", "mean", "median", "std", "min", "max"]


def visits(rows=240, seed=0):
    rng = np.random.default_rng(seed)
    return pl.DataFrame(
        {
            "row": np.arange(rows),
            "customer": rng.integers(30, size=rows),
            "day": rng.integers(12, size=rows),
            "weight": rng.random(rows) + 0.01,
            "shop": rng.choice(list("abcd"), rows),
            "x": rng.normal(size=rows),
            "y": rng.normal(100, size=rows),
        }
    )


def notes(prep):
    return " ".join(note for step in prep.program.steps for note in step.notes)


def test_a_second_id_does_not_undo_the_grouping_and_describe_names_the_group():
    table, steps = visits(), [pp.Keep("shop"), pp.TargetEncode()]
    alone = pp.Recipe(steps, target="y", ids="customer").fit_adjust(table)[1]
    prep, both = pp.Recipe(steps, target="y", ids=["row", "day", "customer"]).fit_adjust(table)
    assert both["shop"].equals(alone["shop"])
    assert '"customer" are one group' in str(prep.describe())


def test_copies_of_a_row_do_not_make_its_id_the_group():
    recipe = pp.Recipe([pp.Bootstrap(), pp.TargetEncode()], target="y", ids=["row", "customer"])
    assert '"customer" are one group' in notes(recipe.fit(visits()))


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("roles", [{"ids": "batch"}, {"ids": "site"}, {"groups": "site"}])
def test_few_ids_or_groups_leave_the_encoding_its_signal(roles, seed):
    table = {
        "shop": ["a", "b"] * 50,
        "y": [100.0, 200.0] * 50,
        "batch": [1] * 100,
        "site": [1] * 50 + [2] * 50,
    }
    adjusted = pp.Recipe(
        [pp.TargetEncode("shop", smooth=0)], target="y", task="regression", seed=seed, **roles
    ).fit_adjust(table)[1]
    assert adjusted["shop"].to_list() == table["y"]


def test_a_group_is_a_feature_only_if_a_step_names_it():
    table = visits().select("shop", "x", "y")
    for steps, features in [
        ([pp.OneHot(), pp.Impute(strategy="random")], ["x"]),
        ([pp.Keep("x"), pp.CountEncode("shop")], ["shop", "x"]),
        ([pp.Keep(["shop", "x"])], ["shop", "x"]),
    ]:
        prep = pp.Recipe(steps, target="y", groups="shop").fit(table)
        assert prep.features == prep.inputs == features


@pytest.mark.parametrize("rare", [0.3, 0.03])
def test_tree_bins_cut_no_noise_in_grouped_rows_and_still_find_a_signal(rare):
    rng = np.random.default_rng(1)
    x, y = rng.normal(size=(300, 30)), rng.random(300) < rare
    table = pl.DataFrame(x).with_columns(signal=y + rng.normal(0, 0.1, 300), y=y, customer=np.arange(300))
    prep = pp.Recipe([pp.Bin(by="tree")], target="y", ids="customer").fit(table[np.arange(3000) // 10])
    cut = [name for name, learned in prep.program.steps[0].learned.items() if learned["bins"] > 1]
    assert ("signal" in cut or rare < 0.1) and len(set(cut) - {"signal"}) <= 1


def test_weights_do_not_make_noise_significant():
    rng = np.random.default_rng(2)
    table = pl.DataFrame(rng.normal(size=(400, 30))).with_columns(
        y=rng.normal(size=400), w=rng.lognormal(5, 1, 400)
    )
    prep = pp.Recipe([pp.Bin(by="tree")], target="y", weights="w").fit(table)
    assert sum(learned["bins"] > 1 for learned in prep.program.steps[0].learned.values()) <= 1


def test_the_f_statistic_counts_a_group_once():
    table = visits().select("row", "x", "y")
    recipe = pp.Recipe([pp.SelectByScore()], target="y", ids="row")
    once, repeated = (recipe.fit(t).program.steps[0].learned["x"] for t in (table, pl.concat([table] * 9)))
    assert repeated == pytest.approx(once)


@pytest.mark.parametrize("gap", [0, 2])
def test_target_encoding_under_time_is_the_mean_of_earlier_rows(gap):
    table = visits()
    recipe = pp.Recipe([pp.TargetEncode("shop", smooth=0)], target="y", time="day", gap=gap, weights="weight")
    found = recipe.fit_adjust(table)[1]["shop"]
    for row, value in zip(table.iter_rows(named=True), found, strict=True):
        earlier = table.filter(pl.col("day") + gap < row["day"])
        own = earlier.filter(shop=row["shop"]) if row["shop"] in earlier["shop"] else earlier
        assert value == (pytest.approx(np.average(own["y"], weights=own["weight"])) if len(own) else None)
    assert np.isfinite(Adjusted(Fit(recipe, table)).matrix()).all()


def test_with_many_times_only_the_first_rows_lack_a_history():
    table = visits(5000).with_columns(day=pl.datetime(2024, 1, 1) + pl.duration(hours="row"))
    recipe = pp.Recipe([pp.TargetEncode("shop")], target="y", time="day", gap="1d")
    adjusted = recipe.fit_adjust(table)[1]
    assert adjusted["shop"].is_null().arg_true().to_list() == list(range(25))
    changed = table.with_columns(y=pl.col("y") + (pl.col("row") >= 3000))
    assert recipe.fit_adjust(changed)[1]["shop"][:3025].equals(adjusted["shop"][:3025])


def test_a_time_that_a_step_parsed_serves_after_its_column_is_gone():
    table = visits().with_columns(text=pl.format("{}/01/2024", pl.col("day") + 13))
    steps = [pp.ParseDate("text"), pp.DateParts("text"), pp.TargetEncode("shop")]
    found, wanted = (pp.Recipe(steps, target="y", time=name).fit_adjust(table)[1] for name in ("text", "day"))
    assert_frame_equal(found, wanted)
    with pytest.raises(pp.PreplineError, match="Add ParseDate"):
        pp.Recipe(steps[2:], target="y", time="text").fit(table)


def test_selection_under_time_validates_forward():
    rng = np.random.default_rng(3)
    day, steady, fickle = np.arange(1200) // 100, rng.normal(size=1200), rng.normal(size=1200)
    # Over all the rows `fickle` predicts better, but never in the period after the one that it was learned in.
    y = 0.6 * steady + fickle * np.select([day < 2, day < 4], [8, -2], 0)
    table = {"day": day, "steady": steady, "fickle": fickle, "y": y}
    for model in ("linear", Ridge()):
        recipe = pp.Recipe([pp.SelectBySearch(top=1, model=model)], target="y", ids="day")
        assert (recipe.fit(table).features, recipe.replace(time="day").fit(table).features) == (
            ["fickle"],
            ["steady"],
        )


def _statistics(rows, others, height):
    x = (rows if len(rows) else others)["x"].to_numpy()
    scale = height / len(others)
    return [len(rows) * scale, rows["x"].sum() * scale, x.mean(), np.median(x), x.std(), x.min(), x.max()]


def test_aggregate_under_time_holds_the_statistics_of_earlier_rows():
    table = visits().select("customer", "day", "x")
    recipe = pp.Recipe([pp.Aggregate("x", by="customer", stats=STATS)], groups="customer", time="day")
    found = recipe.fit_adjust(table)[1].drop("day", "x")
    for row, values in zip(table.iter_rows(named=True), found.iter_rows(), strict=True):
        earlier = table.filter(pl.col("day") < row["day"])
        own = earlier.filter(customer=row["customer"])
        assert list(values) == (pytest.approx(_statistics(own, earlier, 240)) if row["day"] else [None] * 7)


def test_aggregate_holds_the_statistics_of_the_other_groups():
    table = visits().select("shop", "x", site=pl.col("customer") % 5)
    found = pp.Recipe([pp.Aggregate("x", by="shop", stats=STATS)], groups="site").fit_adjust(table)[1]
    for row, values in zip(table.iter_rows(named=True), found.drop("shop", "x").iter_rows(), strict=True):
        others = table.filter(pl.col("site") != row["site"])
        assert list(values) == pytest.approx(_statistics(others.filter(shop=row["shop"]), others, 240))
    with pytest.raises(pp.PreplineError, match=r"Aggregate.*time=.*Window"):
        pp.Recipe([pp.Aggregate("x", by="site")], groups="site").fit(table)


def test_aggregate_tells_nothing_of_a_row_from_noise():
    rng = np.random.default_rng(4)
    table = {"plane": rng.integers(1000, size=2000), "x": (x := rng.normal(size=2000))}
    adjusted = pp.Recipe([pp.Aggregate("x", by="plane")]).fit_adjust(table)[1]
    assert roc_auc_score(x > 1, adjusted["x_mean_by_plane"]) == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("scale", [1e-4, 0.5])
@pytest.mark.parametrize(
    "step",
    [
        pp.RobustScale(),
        pp.Quantile(),
        pp.Pca(whiten=True),
        pp.OneHot(),
        pp.Bin(),
        pp.BestNormal(),
        pp.DropCorrelated(),
    ],
    ids=repr,
)
def test_equal_small_weights_change_nothing(step, scale):
    table = visits().select("shop", "x", "y")
    weighted = pp.Recipe([step], weights="w").fit(table.with_columns(w=scale))
    assert_frame_equal(weighted.apply(table), pp.Recipe([step]).fit(table).apply(table), abs_tol=1e-7)


def test_weighted_quantiles_of_a_stream_are_exact_past_one_histogram(stream):  # noqa: F811
    rng = np.random.default_rng(5)
    table = pl.DataFrame({"x": rng.normal(size=60_000), "w": rng.random(60_000)})
    recipe = pp.Recipe([pp.RobustScale()], weights="w")
    wanted = recipe.fit(table).apply(table[:9])
    stream(25_000)
    assert_frame_equal(recipe.fit(table.lazy()).apply(table[:9]), wanted, rel_tol=1e-10, abs_tol=1e-10)


@pytest.mark.parametrize("bad", [-1.0, None, float("inf")])
def test_a_bad_weight_stops_the_fit(bad, stream):  # noqa: F811
    table, recipe = pl.DataFrame({"x": [1.0, 2, 3], "w": [1, bad, 1.0]}, strict=False), pp.Recipe(weights="w")
    with pytest.raises(pp.PreplineError, match=r'weight "w" is .* in row 1'):
        recipe.fit(table)
    stream(2)
    with pytest.raises(pp.PreplineError, match=r'weights "w" are .* in 1 of the rows'):
        recipe.fit(table.lazy())


def test_samplers_count_a_weighted_row_once():
    table = {"x": range(6), "y": [0, 0, 0, 0, 1, 1], "w": [0, 1, 1, 1, 50, 60]}
    assert len(pp.Recipe([pp.Sample(rows=6)], target="y", weights="w").fit_adjust(table)[1]) == 6
    adjusted = pp.Recipe([pp.Oversample()], target="y", weights="w").fit_adjust(table)[1]
    assert adjusted["w"].to_list() == [0, 1, 1, 1, 50, 50, 60, 60]


class _Largest(Summary):
    def scan(self, x):
        self.value = float(x.max())


class _OwnSummary(pp.ColumnStep):
    def needs(self, x):
        return _Largest(x)

    def build(self, x, seen):
        return x / seen.value


class _OwnFolds(pp.ColumnStep):
    def build(self, x, seen):
        return ops.cross_fitted(x + self.table.training.fold(5), x)


@pytest.mark.parametrize(
    ("step", "roles", "message"),
    [
        (_OwnSummary(), {"weights": "weight"}, "_OwnSummary.*cannot honour weights.*_Largest"),
        (pp.SelectByModel(model=KNeighborsRegressor()), {"weights": "weight"}, "takes no sample_weight"),
        (_OwnFolds(), {"time": "day"}, "_OwnFolds.*later rows"),
    ],
)
def test_a_step_that_would_ignore_a_role_is_refused(step, roles, message):
    pp.Recipe([step], target="y").fit(visits())
    with pytest.raises(pp.PreplineError, match=message):
        pp.Recipe([step], target="y", **roles).fit(visits())


@pytest.mark.parametrize("roles", [{"groups": "customer"}, {"time": "day", "gap": 1}])
def test_spark_gives_the_fit_that_memory_gives(roles, spark):  # noqa: F811
    table = visits()
    steps = [pp.Aggregate("x", by="shop", stats=["sum", "max"]), pp.TargetEncode("shop"), pp.RobustScale("x")]
    recipe = pp.Recipe(steps, target="y", weights="weight", **roles)
    found = recipe.fit_adjust(spark.createDataFrame(table.to_arrow()).repartition(2))[1]
    assert_frame_equal(pl.DataFrame(found.toArrow()).sort("row"), recipe.fit_adjust(table)[1])


def test_apply_until_a_step_gives_what_the_shorter_recipe_gives():
    table = visits().with_columns(x=pl.col("x").abs())
    steps = [pp.Log("x"), pp.TargetEncode("shop", name="shops"), pp.Drop("x"), pp.Standardize()]
    recipe = pp.Recipe(steps, target="y", ids="row", groups="customer", target_steps=[pp.Log()])
    prep, new = recipe.fit(table), table[:5].with_columns(x=pl.Series([1.0, -1, 2, 3, 4]))
    for count, until in enumerate(["log", "shops", steps[2], 4], 1):
        wanted = recipe.replace(steps=steps[:count]).fit(table).apply(new, on_reject="drop")
        assert_frame_equal(prep.apply(new, until=until, on_reject="drop"), wanted)
        assert len(wanted) == (4 if count < 3 else 5)
    with pytest.raises(pp.PreplineError, match='Did you mean "standardize"'):
        prep.apply(new, until="standardise")
    with pytest.raises(pp.PreplineError, match="Fit the recipe again"):
        pickle.loads(pickle.dumps(prep)).apply(new, until=1)


def test_weight_of_evidence_takes_bins():
    table = visits().select("x", "shop", y=pl.col("x") + pl.col("y") > 100)
    prep = pp.Recipe([pp.Bin("x", bins=2), pp.WeightOfEvidence()], target="y").fit(table)
    low, high = prep.apply({"x": [-1, 1], "shop": ["a", "a"]})["x"]
    assert low < -0.5 < 0.5 < high


def test_whole_numbers_make_the_same_folds_however_they_are_stored(tmp_path):
    table = visits().with_columns(customer=pl.when(pl.col("row") > 5).then("customer"))
    table.write_csv(tmp_path / "visits.csv")
    recipe = pp.Recipe([pp.TargetEncode("shop")], target="y", ids="row", groups="customer")
    wanted = recipe.fit_adjust(table)[1]["shop"].to_list()
    for other in (tmp_path / "visits.csv", table.cast({"customer": pl.Float64, "row": pl.String})):
        assert recipe.fit_adjust(other)[1].lazy().collect()["shop"].to_list() == pytest.approx(wanted)
