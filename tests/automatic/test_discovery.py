"""The search for features, on generated tables whose true features are known."""

import datetime as dt
import warnings

import numpy as np
import polars as pl
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.metrics.pairwise import haversine_distances
from typer.testing import CliRunner

import prepline as pp
from prepline.algorithms.native import kernel
from prepline.automatic.discovery import boosting, cells
from prepline.automatic.discovery.candidates import Arithmetic, weighted_sums
from prepline.automatic.discovery.cells import CellCount, Cells, CellTarget, GroupMean, TargetScore
from prepline.automatic.discovery.columns import Columns
from prepline.automatic.discovery.places import find_places, geometry
from prepline.automatic.discovery.splits import Split
from prepline.automatic.draft import Draft
from prepline.automatic.engines import Engines
from prepline.cli.main import app
from prepline.sklearn import RecipeRegressor

WON = "on rows that did not choose it"


def found(recipe):
    return [step for step in recipe.steps if WON in (step.why or "")]


def ratios(rows=800, seed=0):
    rng = np.random.default_rng(seed)
    debt, income, age = rng.lognormal(size=(3, rows))
    y = np.sin(3 * np.log(debt / income)) + rng.normal(0, 0.1, rows)
    return pl.DataFrame({"debt": debt, "income": income, "age": age, "y": y})


@pytest.fixture(scope="module")
def searched():
    stages = []
    return pp.auto(ratios(), "y", model="tree", progress=stages.append), stages


def test_a_ratio_is_found_named_and_helps_another_booster(searched):
    def error(recipe):
        prep, train = recipe.fit_adjust(ratios())
        model = HistGradientBoostingRegressor(max_iter=40).fit(train.drop("y").to_numpy(), train["y"])
        return np.std(model.predict(prep.apply_matrix(ratios(seed=1))) - ratios(seed=1)["y"].to_numpy())

    assert "debt_per_income" in searched[0].fit(ratios()).features
    assert error(searched[0]) < 0.7 * error(pp.auto(ratios(), "y", model="tree", effort=0))


def test_a_zero_divisor_rejects_no_row(searched):
    prep = searched[0].fit(ratios())
    for zeros in ({"income": 0}, {"debt": 0}, {"debt": 0, "income": 0, "age": 0}):
        assert np.isfinite(prep.apply_row({"debt": 1, "income": 2, "age": 3, **zeros})).all()


def test_the_search_repeats_survives_a_file_and_reports_its_stages(searched, tmp_path):
    recipe, stages = searched
    recipe.save(tmp_path / "recipe.toml")
    assert pp.Recipe.load(tmp_path / "recipe.toml").steps == pp.auto(ratios(), "y", model="tree").steps
    assert any("candidates left" in stage for stage in stages)


@pytest.mark.parametrize(
    "given", [{"model": "tree", "effort": 0}, {"model": "linear"}, {"model": "neighbors"}]
)
def test_there_is_no_search_without_effort_or_trees(given):
    assert not found(pp.auto(ratios(), "y", progress=pytest.fail, **given))


def test_an_estimator_hands_on_its_effort():
    model = HistGradientBoostingRegressor(max_iter=2)
    fitted = RecipeRegressor("auto", model, effort=0).fit(ratios().drop("y"), ratios()["y"])
    assert fitted.preprocessor_.features == ["debt", "income", "age"]


@pytest.mark.parametrize("effort", ["0", "0.25"])
def test_the_command_takes_an_effort(tmp_path, effort):
    ratios().write_csv(tmp_path / "loans.csv")
    words = ["suggest", str(tmp_path / "loans.csv"), "--target", "y", "--model", "tree", "--effort", effort]
    result = CliRunner().invoke(app, words)
    assert result.exit_code == 0 and ("debt_per_income" in result.stdout) == (effort != "0")


@pytest.mark.parametrize("effort", [-1, float("nan"), "high", None, 1e9])
def test_a_bad_effort_is_refused(effort):
    with pytest.raises(pp.PreplineError, match="effort must be a number from 0 to 100"):
        pp.auto(ratios(), "y", effort=effort)


@pytest.mark.parametrize("seed", range(3))
def test_noise_gains_no_feature(seed):
    table = ratios(seed=seed).with_columns(pl.col("y").shuffle(seed))
    assert not found(pp.auto(table, "y", model="tree"))


def test_three_classes_gain_the_ratio():
    table = ratios().with_columns(pl.format("class {}", (pl.col("y") * 1.2).round().clip(-1, 1).cast(int)))
    table = table.rename({table.columns[-1]: "label"}).select("debt", "income", "label")
    assert "debt_per_income" in pp.auto(table, "label", model="tree", effort=0.25).fit(table).features


def visits():
    """The target belongs to the person, whom only the three traits together name."""
    rng = np.random.default_rng(0)
    person = rng.integers(500, size=2400)
    traits = {name: rng.integers(12, size=500)[person].astype(str) for name in "abc"}
    table = pl.DataFrame({"person": person, **traits, "y": rng.normal(size=500)[person]})
    return table.with_columns(pl.col("a", "b", "c") + "th kind")


def test_a_cross_that_names_a_person_is_kept_only_if_people_recur():
    assert found(pp.auto(visits().drop("person"), "y", model="tree", effort=0.25))
    assert not found(pp.auto(visits(), "y", model="tree", groups="person", effort=0.25))


def test_a_feature_that_has_stopped_working_is_not_kept():
    table = ratios(1500).with_row_index("day")
    table = table.with_columns(y=pl.when(pl.col("day") < 1200).then("y").otherwise(-pl.col("y")))
    assert found(pp.auto(table.drop("day"), "y", model="tree", effort=0.25))
    assert not found(pp.auto(table, "y", ids="day", model="tree", time="day", effort=0.25))


def test_the_heavy_rows_decide():
    table = ratios(2400).with_columns(w=pl.when(pl.int_range(2400) % 3 == 0).then(1.0).otherwise(1e-6))
    light = (3 * (pl.col("debt") * pl.col("age")).log()).sin()
    table = table.with_columns(y=pl.when(pl.col("w") == 1).then("y").otherwise(light))
    best = found(pp.auto(table, "y", model="tree", weights="w", effort=0.25))[0]
    assert next(iter(best.columns)) == "debt_per_income"


def test_a_hashed_cross_under_tiny_weights_still_follows_the_target(monkeypatch):
    monkeypatch.setattr(cells, "_MOST_CELLS", 2000)
    table = visits().with_columns(w=1e-6)
    draft = Draft(pp.Recipe(target="y", weights="w"), table, "tree", Engines(False), True)
    factors = Columns(draft, draft.view()).factors
    CellTarget(Cells([factors[name] for name in "abc"], 6)).write(draft, "")
    assert draft.recipe.steps[0].buckets == 2000
    assert np.corrcoef(draft.view().numbers("target_by_a_x_b_x_c"), table["y"])[0, 1] > 0.7


def test_a_name_that_the_table_has_is_left_alone():
    table = visits().drop("person").with_columns(a_x_b_x_c=pl.int_range(2400) % 7 * 1.5)
    recipe = pp.auto(table, "y", model="tree", effort=0.25)
    assert recipe.fit(table).apply(table)["a_x_b_x_c"].to_list() == table["a_x_b_x_c"].to_list()


@pytest.fixture(scope="module")
def every_kind():
    """A table, a split of it, a draft with one candidate of each kind, and those candidates."""
    rng, rows = np.random.default_rng(0), 400
    days = [dt.date(2024, 1, 1) + dt.timedelta(int(day)) for day in rng.integers(300, size=2 * rows)]
    table = pl.DataFrame(
        {
            **{f"{end} lat": rng.uniform(40, 50, rows) for end in ("from", "to")},
            **{f"{end} lon": rng.uniform(-5, 5, rows) for end in ("from", "to")},
            "price": pl.Series(rng.lognormal(5, 1, rows)).scatter([3, 390], None),
            "items": rng.integers(4, size=rows),
            "shop": pl.Series(rng.choice(["a", "b", "c"], rows)).scatter([5, 6, 391], None),
            "ordered": days[:rows],
            "shipped": days[rows:],
            "y": rng.normal(size=rows),
        }
    )
    draft = Draft(pp.Recipe(target="y"), table, "tree", Engines(False), True)
    view = draft.view()
    columns = Columns(draft, view)
    split = Split(np.arange(300), np.arange(300, rows), view.target[:, 0], np.ones(rows), view.folds(5, 0))
    price, items = columns.numbers["price"], columns.numbers["items"]
    cross = Cells([columns.factors["shop"], columns.factors["items"]], 6)
    places = list(geometry(find_places(list(columns.numbers.values())), split.rows, 0))
    candidates = [
        *(Arithmetic([(price, 1), (items, sign)], product) for sign in (1, -1) for product in (True, False)),
        next(weighted_sums([items, columns.numbers["to lat"]], split)),
        *columns.date_differences(["ordered", "shipped"]),
        *places[:2],
        places[-1],
        CellCount(cross),
        CellTarget(cross),
        TargetScore("score", [cross, Cells([columns.factors["items"]], 6)]),
        *(GroupMean(price, cross, centred) for centred in (True, False)),
    ]
    for candidate in candidates:
        candidate.write(draft, "")
    return table, split, draft, candidates


def test_the_steps_give_what_the_search_judged(every_kind):
    table, split, draft, candidates = every_kind
    made = draft.recipe.fit(table[:300]).apply(table[300:])
    assert set(made.columns) - set(table.columns) == {candidate.name for candidate in candidates}
    for candidate in candidates:
        np.testing.assert_allclose(
            made[candidate.name], candidate.values(split)[300:], 1e-7, 1e-7, err_msg=candidate.name
        )
    points = [np.radians(table[300:].select(f"{end} lat", f"{end} lon").to_numpy()) for end in ("from", "to")]
    np.testing.assert_allclose(
        made["km_from_from_to_to"], 6371 * haversine_distances(*points).diagonal(), 1e-5
    )


def test_every_kind_exports_and_takes_a_latitude_beyond_the_pole(every_kind):
    table, _, draft, _ = every_kind
    recipe = draft.recipe.replace(steps=[*draft.recipe.steps, pp.Drop(["shop", "ordered", "shipped"])])
    with warnings.catch_warnings(action="error", category=pp.PreplineWarning):
        Engines(True).confirm(recipe, table)
    assert recipe.fit(table).apply(table.with_columns(pl.lit(999.0).alias("to lat"))).height == table.height


@pytest.mark.parametrize("logistic", [False, True])
def test_compiled_and_plain_boosting_agree_and_credit_the_true_column(monkeypatch, logistic):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(4, 900))
    y = x[2] + rng.normal(0, 0.3, 900)
    given = (
        np.array([boosting.binned(own) for own in x]),
        (y > 0) * 1.0 if logistic else y,
        rng.uniform(0.5, 2, 900),
    )
    monkeypatch.setattr(kernel, "LONG", 1 << 60)
    plain = boosting.boost(*given, 600, logistic, 0)
    for name in ("LONG", "LOAD_AFTER", "COMPILE_AFTER"):
        monkeypatch.setattr(kernel, name, 0)
    np.testing.assert_array_equal(boosting.boost(*given, 600, logistic, 0).scores, plain.scores)
    assert any(boosting._SPLITS._compiled.values())
    assert plain.credit.sum(axis=0)[2] > 0.9 * plain.credit.sum() > 0
