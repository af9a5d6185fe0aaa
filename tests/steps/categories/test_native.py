"""Native categories reach each boosting library as categories, with the same codes in every batch."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from lightgbm import LGBMClassifier
from sklearn import clone
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

import prepline as pp
from prepline.sklearn import RecipeClassifier, RecipeTransformer
from tests.spark_session import spark  # noqa: F401

rng = np.random.default_rng(0)
SHOPS = rng.integers(12, size=600)
# The classes alternate along the sorted levels, so a few cuts of the codes as numbers cannot part them.
TRAIN = pd.DataFrame(
    {
        "shop [id]": [f"s{shop:02}" for shop in SHOPS],
        "band": rng.choice(["<18", "[18, 65)", '"old"'], 600),
        "x": rng.normal(size=600),
        "y": SHOPS % 2,
    }
)
NEW = pd.DataFrame({"shop [id]": ["s11", "s02", "new", None], "band": "<18", "x": 0.0}, index=[7, 5, 3, 1])
RECIPE = pp.Recipe([pp.OneHot("band"), pp.NativeCategories(), pp.Standardize()], target="y")
STUMPS = {
    "lightgbm": LGBMClassifier(n_estimators=3, num_leaves=2, min_data_per_group=5, n_jobs=1, verbose=-1),
    "xgboost": XGBClassifier(n_estimators=3, max_depth=1, n_jobs=1),
    "sklearn": HistGradientBoostingClassifier(max_iter=3, max_depth=1),
}
each_library = pytest.mark.parametrize("library", [*STUMPS, "catboost"])


def stump(library):
    if library != "catboost":
        return STUMPS[library]
    from catboost import CatBoostClassifier

    return CatBoostClassifier(iterations=3, depth=1, thread_count=1, verbose=0, allow_writing_files=False)


@each_library
@pytest.mark.parametrize("searched", [False, True])
def test_the_estimators_hand_over_categories_and_acceptable_names(library, searched):
    model = GridSearchCV(stump(library), {"learning_rate": [0.3]}, cv=2) if searched else stump(library)
    fitted = RecipeClassifier(RECIPE, model).fit(TRAIN)
    assert fitted.score(TRAIN) == 1
    assert fitted.predict(NEW)[:2].tolist() == [1, 0] and np.isfinite(fitted.predict_proba(NEW)).all()


def test_another_model_gets_the_codes():
    assert RecipeClassifier(RECIPE, DecisionTreeClassifier(max_depth=1)).fit(TRAIN).score(TRAIN) < 0.7


@each_library
def test_a_library_trains_on_the_adjusted_frame(library):
    prep, adjusted = pp.Recipe([pp.NativeCategories()], target="y").fit_adjust(
        TRAIN.set_axis([*"abxy"], axis=1)
    )
    options = {"xgboost": {"enable_categorical": True}, "catboost": {"cat_features": ["a", "b"]}}
    model = (
        clone(stump(library)).set_params(**options.get(library, {})).fit(adjusted[prep.features], adjusted.y)
    )
    assert model.score(adjusted[prep.features], adjusted.y) == 1
    assert model.predict(prep.apply(NEW.set_axis([*"abx"], axis=1)))[:2].tolist() == [1, 0]


@pytest.mark.parametrize("output", ["default", "pandas", "polars"])
def test_the_transformer_keeps_categories(output):
    transformer = RecipeTransformer(RECIPE.replace(target=None)).set_output(transform=output)
    pipeline = make_pipeline(transformer, clone(STUMPS["sklearn"])).fit(TRAIN.drop(columns="y"), TRAIN.y)
    assert pipeline.score(TRAIN.drop(columns="y"), TRAIN.y) == 1
    assert output == "polars" or transformer.transform(NEW).index.tolist() == [7, 5, 3, 1]


def test_compare_hands_over_categories():
    codes = RECIPE.replace(steps=[pp.OneHot("band"), pp.Ordinal()])
    found = pp.compare({"codes": codes, "native": RECIPE}, TRAIN, STUMPS["lightgbm"], scoring="roc_auc", cv=2)
    means = dict(found.scores.group_by("recipe").agg(pl.col("score").mean()).rows())
    assert means["native"] == 1 and means["codes"] < 0.9


def test_levels_are_frozen_and_missing_is_not_unseen(tmp_path):
    pp.Recipe([pp.NativeCategories(min_count=2)]).fit({"c": ["other", "other", "b", "b", "rare"]}).save(
        tmp_path / "p"
    )
    prep, new = pp.load(tmp_path / "p"), {"c": ["other", "rare", "new", None]}
    levels, wanted = ["b", "other", "other_", "missing"], ["other", "other_", "other_", "missing"]
    assert (
        prep.apply(pl.LazyFrame(new))
        .collect()["c"]
        .equals(pl.Series(wanted, dtype=pl.Enum(levels)), check_dtypes=True)
    )
    assert prep.apply(pd.DataFrame(new))["c"].array.equals(pd.Categorical(wanted, levels))
    assert prep.apply_matrix(new).ravel().tolist() == [1, 2, 2, 3]


def test_rejected_and_synthetic_rows_keep_the_type():
    steps = [pp.Drop("band"), pp.CheckRange("x", high=9), pp.NativeCategories(), pp.Smote(), pp.Standardize()]
    prep, adjusted = pp.Recipe(steps, target="y").fit_adjust(TRAIN[(TRAIN.y == 0) | (TRAIN.x > 0)])
    found = prep.apply(NEW.assign(x=[0, 10, 0, 0]), on_reject="null")["shop [id]"]
    assert found.dtype == adjusted["shop [id]"].dtype and found.isna().tolist() == [False, True, False, False]
    assert (adjusted["shop [id]"].cat.codes % 2 == adjusted.y).all()


def test_the_default_fits_scikit_learn_s_limit():
    table = pd.DataFrame({"c": [None, *map(str, range(299))], "y": np.arange(300) % 2})
    model = RecipeClassifier(pp.Recipe([pp.NativeCategories("c")], target="y"), STUMPS["sklearn"]).fit(table)
    assert model.model_.is_categorical_.all()


def test_a_declared_category_that_no_step_changes_stays_one():
    table = pd.DataFrame({"c": pd.Categorical(["b", "a"], ["b", "a", "z"]), "x": [1.0, 2.0]})
    prep, adjusted = pp.Recipe([pp.Standardize()]).fit_adjust(table)
    assert adjusted["c"].array.equals(table["c"].array)
    found = prep.apply(pd.DataFrame({"c": ["new", None, "a"], "x": 1.0}))["c"]
    assert found.array.equals(pd.Categorical(["new", None, "a"], ["b", "a", "z", "new"]))


def test_spark_gets_the_codes(spark):  # noqa: F811
    prep = pp.Recipe([pp.NativeCategories()]).fit({"c": ["a", "b"]})
    table = spark.createDataFrame([("b",), ("new",), (None,)], "c string")
    found = prep.apply(table)
    assert found.dtypes == [("c", "double")] and sorted(row.c for row in found.collect()) == [1, 2, 3]
