import datetime as dt
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.model_selection import KFold, cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import prepline as pp
from prepline.automatic import MODELS, model_kind
from prepline.automatic.scales import scale_order
from prepline.sklearn import RecipeClassifier, RecipeRegressor

N = 600
rng = np.random.default_rng(0)
X, Z, NOISE = rng.normal(size=(3, N))
WHOLE = rng.integers(1, 60, N)


def chosen(column, y=X + NOISE, **options):
    """The steps that name the column `c`."""
    recipe = pp.auto({"c": column, "x": X, "y": y}, "y", **options)
    return {type(step).__name__: step for step in recipe.steps if "'c'" in repr(step)}


def cleaned(column):
    """The column as a tree model gets it, before gaps are filled."""
    table = {"c": column, "x": X[: len(column)], "z": Z[: len(column)]}
    steps = pp.auto(table, model="tree").steps
    last = [type(step) for step in steps].index(pp.DropMissingRows)
    return pp.Recipe(steps[:last]).fit_adjust(table)[1]["c"].to_list()


@pytest.mark.parametrize(
    ("write", "factor"),
    [
        (lambda n: f"${n * 1000:,}", 1000),
        (lambda n: f"{n},50 €".replace(",50", ",00"), 1),
        (lambda n: f"{n}%", 0.01),
        (lambda n: f"{n} kg", 1),
        (lambda n: f"1h {n}m", None),
        (lambda n: f"{n} kg" if n % 3 else f"{n * 1000} g", 1),
        (str, 1),
    ],
)
def test_numbers_are_found_in_text(write, factor):
    wanted = WHOLE * factor if factor else 3600 + 60 * WHOLE
    found = cleaned([*map(write, WHOLE[:-1].tolist()), "unknown"])
    assert found[:-1] == pytest.approx(wanted[:-1].tolist()) and found[-1] is None


def test_dates_are_found_and_never_guessed():
    days = [dt.datetime(2020, 1, 1) + dt.timedelta(int(n) * 7) for n in WHOLE]
    assert cleaned([f"{day:%d/%m/%Y}" for day in days]) == days
    assert "ParseDate" not in chosen([f"{n % 12 + 1:02}/{n % 11 + 1:02}/2020" for n in WHOLE])


@pytest.mark.parametrize("column", [[f"{n:05}" for n in WHOLE], [f"{n}{'ABC'[n % 3]}" for n in WHOLE]])
def test_codes_stay_text(column):
    assert cleaned(column) == column


def test_variant_spellings_become_one():
    column = ["London", "london ", "Bristol", "BRISTOL"] * 100 + ["Lonndon", "Bristoll"]
    assert set(cleaned(column)) == {"london", "bristol"}


@pytest.mark.parametrize(
    ("column", "marked"),
    [
        (np.where(Z > 0, 999, WHOLE), [999]),
        (np.where(Z > 1, -1, WHOLE + 17), [-1]),
        (np.append(np.abs(Z[1:]) * 1e4, 9999999), [9999999]),
        (np.where(Z > 1, -999, X), [-999]),
        (np.append(rng.integers(0, 990, N - 1), 999), None),
        (np.minimum(rng.integers(0, 101, N), 99), None),
        (np.round(Z), None),
        (WHOLE % 3 - 1, None),
    ],
)
def test_sentinels_are_told_from_real_extremes(column, marked):
    step = chosen(column).get("MarkMissing")
    assert (step and list(step.values)) == marked


@pytest.mark.parametrize(
    "order",
    [
        ["Po", "Fa", "Gd", "Ex"],
        ["low", "med", "high"],
        ["XS", "S", "M", "L", "XL"],
        ["Strongly disagree", "Neutral", "Agree"],
        ["< 18", "18-29", "30-44", "> 60"],
        ["$0 - $24,999", "$25,000 - $49,999", "$150,000+"],
        ["0", "1", "2", "3+"],
        ["mon", "tue", "fri"],
    ],
)
def test_common_scales_are_ordered(order):
    assert scale_order(sorted(order)) == order


@pytest.mark.parametrize(
    "levels", [["red", "green", "blue"], ["A", "B", "C"], ["N", "S", "E", "W"], ["1Fam", "2Story", "3Wing"]]
)
def test_other_levels_are_not(levels):
    assert scale_order(levels) is None


def test_integer_codes_become_categories_and_amounts_do_not():
    effect = np.random.default_rng(1).normal(size=60)
    assert "OneHot" in chosen(WHOLE % 12, effect[WHOLE % 12] + NOISE / 3)
    assert "OneHot" not in chosen(WHOLE % 12, WHOLE % 12 + NOISE)


def test_ids_and_constants_are_dropped_and_not_stored():
    table = {
        "key": [f"SECRET{n}" for n in range(N)],
        "row": np.arange(N),
        "same": ["SAME"] * N,
        "x": X,
        "y": X + NOISE,
    }
    prep = pp.auto(table, "y").fit(table)
    assert prep.inputs == ["x"]
    assert "SECRET" not in str(prep.describe().to_dict()) + prep.to_sql("t")


@pytest.mark.parametrize(
    ("leak", "y"),
    [
        (np.exp(Z / 4) * 3, Z),
        (Z, Z > 0.5),
        (np.where(Z > 0.5, X, np.nan), np.where(Z > 0.5, "yes", "no")),
        (np.array(["a", "b", "c", "d"])[WHOLE % 4], WHOLE % 2),
    ],
)
def test_a_leak_is_dropped_and_named(leak, y):
    table = {"c": leak, "x": X, "y": y}
    with pytest.warns(pp.PreplineWarning, match='LEAK: "c" gives the target away'):
        prep = pp.auto(table, "y").fit(table)
    assert prep.inputs == ["x"] and "LEAK" in prep.describe().notes[0]


@pytest.mark.parametrize("y", [Z + NOISE / 8, Z + NOISE / 8 > 0])
def test_a_strong_predictor_is_kept(y):
    assert "Drop" not in chosen(Z, y)


@pytest.mark.parametrize("model", ["linear", "neighbors", "neural"])
def test_one_absurd_value_cannot_give_an_absurd_feature(model):
    table = {"a": X, "b": np.exp(Z), "d": np.datetime64("2020-01-01") + WHOLE, "y": X * np.exp(Z) + NOISE}
    prep = pp.auto(table, "y", model=model).fit(table)
    for value in (1e100, -1e100):
        assert np.abs(prep.apply_row({"a": value, "b": value, "d": "9000-01-01"})).max() < 30
    with pytest.raises(pp.Rejected, match="is missing, with all the others"):
        prep.apply_row(dict.fromkeys("abd"))


def test_a_tree_gets_its_numbers_as_they_are():
    table = {"a": np.exp(Z) * 100, "y": X}
    np.testing.assert_array_equal(
        pp.auto(table, "y", model="tree").fit(table).apply_matrix(table).ravel(), table["a"]
    )


def test_a_linear_model_gets_real_curves_and_products_and_no_others():
    table = pl.DataFrame({"x": X, "z": Z})
    assert cross_val_score(RecipeRegressor(), table, np.abs(X) + X * Z + NOISE / 4, cv=3).mean() > 0.9
    assert pp.auto(table.with_columns(y=X + Z + NOISE), "y").fit(table.with_columns(y=X)).features == [
        "x",
        "z",
    ]


def test_a_dirty_skewed_target_comes_back_in_its_own_units():
    price = np.exp(X + NOISE / 5 + 10)
    table = pl.DataFrame({"x": X, "y": [f"${value:,.2f}" for value in price]})
    recipe = pp.auto(table, "y", loss="log")
    assert [type(step) for step in recipe.target_steps][:2] == [pp.ParseNumber, pp.Log]
    assert np.median(RecipeRegressor(recipe).fit(table).predict(table) / price) == pytest.approx(1, abs=0.05)


def test_lists_and_free_text_are_used():
    words = np.array(
        ["red", "green", "blue", "small", "large", "old", "new", "fast", "slow", "cheap", "dear", "good"]
    )
    drawn = [words[np.random.default_rng(n).permutation(12)] for n in range(N)]
    for cells in (
        [";".join(row[:3]) for row in drawn],
        [" ".join([*row[:3], *["so", "it", "is", "what", "it", "is"]]) for row in drawn],
    ):
        y = ["red" in row[:3] for row in drawn]
        assert (
            cross_val_score(RecipeClassifier(), pl.DataFrame({"c": cells}), np.array(y), cv=3).mean() > 0.95
        )


@pytest.mark.parametrize("model", MODELS)
def test_a_random_target_cannot_be_read_back(model):
    table = pl.DataFrame({"c": [f"k{n}" for n in np.arange(N) // 2], "w": WHOLE, "x": X, "y": NOISE > 0})
    adjusted = pp.auto(table, "y", model=model).fit_adjust(table)[1]
    scores = cross_val_score(
        LogisticRegression(),
        adjusted.drop("y"),
        adjusted["y"],
        scoring="roc_auc",
        cv=KFold(5, shuffle=True, random_state=0),
    )
    assert scores.mean() < 0.58


def test_a_column_that_was_empty_may_hold_text_later(edge_case):
    train, new = edge_case("empty-then-text")
    assert pp.auto(train, model="tree").fit(train).apply(new).to_dict(as_series=False) == {"k": [1, 2]}


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("rows", [1, 2, 25, 130])
@pytest.mark.parametrize("target", [None, "number", "label", "flag"])
@pytest.mark.filterwarnings("ignore::prepline.PreplineWarning")
def test_any_table_gives_finite_features_and_a_recipe_that_saves(model, rows, target, tmp_path):
    table = pd.DataFrame(
        {
            "number": np.exp(X),
            "label": np.array(["a", "b", "c"])[WHOLE % 3],
            "flag": Z > 0,
            "^odd name$": np.where(Z > 1, None, WHOLE.astype(object)),
            "size": pd.Categorical(
                np.array(["S", "M", "L"])[WHOLE % 3][::-1], ["S", "M", "L", "XL"], ordered=True
            ),
            "when": pd.Timestamp("2020-01-01", tz="Asia/Tokyo")
            + pd.to_timedelta(np.where(Z > 1, np.nan, WHOLE * 301), "h"),
            "tags": [["p", "q", "r"][: n % 4] for n in WHOLE],
            "huge": NOISE * 1e300,
            "nothing": None,
        }
    ).head(rows)
    recipe = pp.auto(table, target, model=model)
    recipe.save(tmp_path / "r.toml")
    assert pp.Recipe.load(tmp_path / "r.toml") == recipe
    assert np.isfinite(pickle.loads(pickle.dumps(recipe.fit(table))).apply_matrix(table)).all()


def test_the_kind_of_model_is_told_from_the_estimator():
    models = [
        RidgeCV(),
        KNeighborsRegressor(),
        make_pipeline(HistGradientBoostingRegressor()),
        MLPClassifier(),
    ]
    assert [model_kind(model) for model in [*models, SVC()]] == [*MODELS, "neighbors"]


@pytest.mark.parametrize(("model", "limit"), [(RidgeCV(), 0.125), (KNeighborsRegressor(), 0.160)])
def test_ames(data, model, limit):
    table = pp.read_table(data / "ames/train.csv")
    X, y = table.drop("SalePrice"), np.log(table["SalePrice"].to_numpy())
    folds = KFold(5, shuffle=True, random_state=0)
    scores = cross_val_score(
        RecipeRegressor("auto", model), X, y, cv=folds, scoring="neg_root_mean_squared_error"
    )
    assert -scores.mean() <= limit
