import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_score

import prepline as pp
from prepline import automatic
from prepline.fitting.sources.spark import SparkTable
from prepline.sklearn import RecipeClassifier, RecipeRegressor, RecipeTransformer

N = 300
rng = np.random.default_rng(0)
X, Z = rng.normal(size=(2, N))
Y = (X + rng.normal(size=N) > 0).astype(int)
LEVELS = rng.integers(0, 40, N)
NAMES = [f"g{level}" for level in LEVELS]


def steps_of(recipe):
    return {type(step).__name__ for step in (*recipe.steps, *recipe.target_steps)}


TABLES = {
    "passengers": {
        "name": [f"Name{i % 200}, {'Mrs' if x > 0 else 'Mr'}. Jo{i}" for i, x in enumerate(X)],
        "ticket": [f"{'' if n % 4 else 'PC '}{n}" for n in rng.integers(1000, 400_000, N)],
        "cabin": [f"{'ABC'[n % 3]}{n}" if n < 40 else None for n in rng.integers(1, 150, N)],
    },
    "nullable": {
        "a": pd.array([None if n < 4 else n for n in LEVELS], "Int64"),
        "b": pd.array(rng.choice([True, False, None], N), "boolean"),
        "c": pd.array(rng.choice(["a", "b", None], N), "string"),
    },
    "postcodes": {"x": X, "c": [*(str(10_001 + 77 * n) for n in LEVELS[:-1]), "K1A 0B1"]},
    "late blanks": {"x": X, "c": [*(f"${n}" for n in LEVELS[:-3]), "unknown", "?", "-"]},
    "no word twice": {"x": X, "c": [" ".join(f"w{i}x{k}" for k in range(9)) for i in range(N)]},
    "one number": {"x": np.where(Z > 1, np.nan, X)},
    "one id": {"x": [f"u{i}" for i in range(N)]},
}


@pytest.mark.parametrize("model", automatic.MODELS)
@pytest.mark.parametrize("name", TABLES)
def test_held_out_rows_get_features(name, model):
    table = pd.DataFrame({**TABLES[name], "y": Y})
    features = pp.auto(table[:240], "y", model=model).fit(table[:240]).apply_matrix(table[240:])
    assert len(features) == 60 and np.isfinite(features).all()


@pytest.mark.parametrize(
    "write",
    [
        lambda i, high: f"user{i}@{'corp' if high else 'free'}.example",
        lambda i, high: f"https://{'shop' if high else 'blog'}.example/page/{i}",
        lambda i, high: f"{i % 12 + 1:02}/{i // 12 % 12 + 1:02}/{2000 + i // 144 + 10 * high}",
    ],
)
def test_the_recurring_part_of_unique_texts_is_kept(write):
    table = pd.DataFrame({"c": [write(i, x > 0) for i, x in enumerate(X)], "z": Z})
    assert cross_val_score(RecipeClassifier(), table, Y, cv=3).mean() > np.mean((X > 0) == Y) - 0.05


def test_ids_go_and_measures_that_resemble_them_stay():
    table = {
        "customer": rng.permutation(N) + 1000,
        "account_no": rng.choice(10**8, N, replace=False),
        "phone": [f"+44 {n}" for n in rng.integers(10**8, 10**9, N)],
        "number_of_views": rng.choice(10**8, N, replace=False),
        "price_index": (X * 1e6).astype(int),
        "rank": X.argsort().argsort(),
        "y": Y,
    }
    recipe = pp.auto(table, "y")
    assert "ParseNumber" not in steps_of(recipe)
    assert recipe.fit(table).inputs == ["number_of_views", "price_index", "rank"]


@pytest.mark.parametrize("values", [[19, 29, 49, 99, 199, 999], ["NA", "EU", "AS", "AF"]])
def test_real_values_are_not_marked_missing(values):
    assert "MarkMissing" not in steps_of(pp.auto({"c": rng.choice(values, N), "y": Y}, "y"))


@pytest.mark.parametrize("write", [lambda i: f"${i}.50", lambda i: f"{i % 28 + 1} Mar {1900 + i // 28}"])
def test_a_stray_among_many_distinct_texts_costs_no_row(write):
    table = {"c": [*map(write, range(3001)), "see note"], "x": np.arange(3002) % 7}
    with pytest.warns(pp.PreplineWarning, match="taken as missing"):
        recipe = pp.auto(table, model="tree")
    assert recipe.fit_adjust(table)[1]["c_missing"].to_list() == [0] * 3001 + [1]


@pytest.mark.parametrize("model", automatic.MODELS)
@pytest.mark.parametrize(
    "columns",
    [
        {"c": NAMES, "y": [*np.where(LEVELS + 9 * X > 20, "a", "b")[:-1], "rare"]},
        {"c": [*NAMES[:-1], "rare"], "d": [*Z[:-1], None]},
        {"c": [*(f"{n % 12 + 1:02}/{n % 11 + 1:02}/2020" for n in LEVELS[:-1]), "25/01/2020"]},
        {"c": [*(f"{n + 1},{n + 100}" for n in LEVELS[:-1]), "1,234.5"]},
        {"c": [*map(str, X[:-1].round(2)), "?"]},
    ],
    ids=["class", "level", "day first", "decimal mark", "blank"],
)
def test_a_recipe_refits_without_its_rare_evidence(columns, model):
    table = pl.DataFrame({"x": X, "z": Z, "y": Y, **columns}, strict=False)
    prep = pp.auto(table, "y", model=model).fit(table[:-1])
    assert np.isfinite(prep.apply_matrix(table)).all()


def test_labels_keep_their_spelling():
    labels = np.where(Y, "5 stars", "1 stars")
    assert set(RecipeClassifier().fit(X[:, None], labels).predict(X[:, None])) == set(labels)
    classes = ["class_a"] * 148 + ["class_b"] * 148 + ["class_c", "class_d"] * 2
    assert pp.auto({"x": X, "y": classes}, "y").fit({"x": X, "y": classes}).truth(classes).tolist() == classes


@pytest.mark.parametrize("model", automatic.MODELS)
def test_spark_gets_folds_only_with_ids(model):
    frame = pl.DataFrame({"id": range(N), "c": NAMES, "code": LEVELS, "y": LEVELS % 7 + Z})

    class Sampled(SparkTable):
        def __init__(self):
            pass

        def sample(self, rows, seed):
            return frame

    assert "TargetEncode" in steps_of(pp.auto(Sampled(), "y", ["id"], model))
    recipe = pp.auto(Sampled(), "y", model=model)
    assert "TargetEncode" not in steps_of(recipe) and "c" in recipe.fit(frame).inputs


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_nested_objects_are_dropped_aloud(frame):
    table = frame({"c": [{"a": int(n)} for n in LEVELS], "x": X})
    with pytest.warns(pp.PreplineWarning, match="nested objects"):
        assert pp.auto(table).fit(table).inputs == ["x"]


def test_a_regressor_reads_a_target_of_money():
    prices = 500 + 50 * X + 10 * Z
    fitted = RecipeRegressor().fit(X[:, None], [f"${price:.2f}" for price in prices])
    assert np.abs(fitted.predict(X[:, None]) - prices).mean() < 10


@pytest.mark.parametrize(
    "inputs",
    [{"x": X}, {"x": np.where(Z > 1, np.nan, X), "z": np.where(Z < -1, np.nan, Z)}],
    ids=["one input", "many gaps"],
)
def test_a_row_with_no_value_is_rejected(inputs):
    table = {**inputs, "y": Y}
    with pytest.raises(pp.Rejected, match="is missing"):
        pp.auto(table, "y").fit(table).apply_row(dict.fromkeys(inputs))


def test_rows_with_no_value_are_kept_from_one_percent_of_training():
    few, many = ({"x": [*X[:-gaps], *[None] * gaps], "y": Y} for gaps in (2, 3))
    with pytest.warns(pp.PreplineWarning, match="Dropped from training: 2 rows"):
        assert len(pp.auto(few, "y").fit_adjust(few)[1]) == N - 2
    assert len(pp.auto(many, "y").fit_adjust(many)[1]) == N


def test_a_transformer_keeps_a_row_with_no_value_only_if_training_has_one():
    table = np.column_stack([X, Z])
    with pytest.raises(pp.Rejected):
        RecipeTransformer().fit(table, Y).transform([[np.nan, np.nan]])
    table[0] = np.nan
    assert len(RecipeTransformer().fit_transform(table, Y)) == N


def test_an_ensemble_gets_the_recipe_for_trees():
    fitted = RecipeClassifier("auto", RandomForestClassifier(5)).fit(np.column_stack([X, Z]), Y)
    assert "Standardize" not in steps_of(fitted.recipe_)


def test_a_transformer_leaves_a_skewed_target_alone():
    y = np.exp(2 * X + Z / 3)
    assert len(RecipeTransformer().fit_transform(X[:, None], y)) == N
