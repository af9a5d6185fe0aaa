import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import TargetEncoder

import prepline as pp
from prepline.sklearn import RecipeTransformer


def shops(kind, rows=2000):
    rng = np.random.default_rng(0)
    shop = rng.integers(12, size=rows)
    score = shop / 12 + rng.normal(size=rows)
    y = {
        "continuous": score,
        "binary": score > 0.5,
        "multiclass": np.array([*"abc"])[np.digitize(score, [0, 1])],
    }
    return pl.DataFrame({"c": [f"s{at}" if at else None for at in shop], "y": y[kind]})


def adjusted(step, table, **options):
    return pp.Recipe([step], target="y", **options).fit_adjust(table)[1].drop("y").to_numpy()


def folds_of(rows):
    """Every row of an all-distinct column gets its fold's prior, which tells the folds apart."""
    probe = {"c": [f"r{at}" for at in range(rows)], "y": np.random.default_rng(0).normal(size=rows)}
    return np.unique(adjusted(pp.TargetEncode(), probe)[:, 0], return_inverse=True)[1]


@pytest.mark.parametrize("smooth", ["auto", 0, 7.5])
@pytest.mark.parametrize("kind", ["continuous", "binary", "multiclass"])
def test_agrees_with_scikit_learn_in_applying_and_fold_by_fold(kind, smooth):
    table = shops(kind)
    x, y, new = table.select("c").to_numpy(), table["y"].to_numpy(), [["s3"], ["new"], [None]]
    oracle = TargetEncoder(target_type=kind, smooth=smooth)
    prep = pp.Recipe([pp.TargetEncode(smooth=smooth)], target="y").fit(table)
    wanted = oracle.fit(x, y).transform(np.array(new, object))
    np.testing.assert_allclose(prep.apply_matrix({"c": [row[0] for row in new]}), wanted, atol=1e-12)
    found, folds = adjusted(pp.TargetEncode(smooth=smooth), table), folds_of(len(y))
    assert folds.max() == 4
    for inside in (folds == fold for fold in range(5)):
        np.testing.assert_allclose(
            found[inside], oracle.fit(x[~inside], y[~inside]).transform(x[inside]), atol=1e-12
        )


def test_a_single_row_is_not_taken_at_its_word():
    table = {"c": ["once", *"aabb"], "y": [100.0, 1, 2, 3, 4]}
    assert pp.Recipe([pp.TargetEncode()], target="y").fit(table).apply_row({"c": "once"}) == (100 + 22) / 2


@pytest.mark.parametrize(("offset", "scale"), [(1e12, 1.0), (0, 2.0**900), (0, 2.0**-900)])
def test_is_right_far_from_zero_and_at_the_extremes(offset, scale):
    table = shops("continuous").with_columns((pl.col("y") * 64).round())
    moved = adjusted(pp.TargetEncode(), table.with_columns(pl.col("y") * scale + offset))
    np.testing.assert_allclose(
        (moved - offset) / scale, adjusted(pp.TargetEncode(), table), atol=1e-4, rtol=0
    )


def test_an_outlier_does_not_blur_other_categories():
    table = {"c": [*"aabbz"], "y": [1, 2, 4, 5, 1e20]}
    prep = pp.Recipe([pp.TargetEncode(smooth=0)], target="y").fit(table)
    assert prep.apply_matrix({"c": ["a", "b"]}).ravel().tolist() == [1.5, 4.5]


def test_rows_pair_by_position(edge_case):
    train, _ = edge_case("index-target")
    y = pd.Series(train["y"], index=[3, 2, 1, 0])
    model = RecipeTransformer(pp.Recipe([pp.TargetEncode(smooth=0)]))
    x = np.array(train["c"], object)[:, None]
    assert np.ravel(model.fit(x, y).transform(x)).tolist() == [1, 1, 0, 0]
    with pytest.raises(pp.PreplineError, match="different indexes"):
        model.fit(pd.DataFrame({"c": train["c"]}), y)


@pytest.mark.parametrize("step", [pp.TargetEncode(), pp.WeightOfEvidence()], ids=repr)
def test_a_row_never_sees_its_own_target(step, edge_case):
    distinct, _ = edge_case("target-leak-ids")
    for train in (distinct, distinct | {"c": [*"ababcababc"]}):
        before = adjusted(step, train)
        for row in range(10):
            flipped = [1 - y if at == row else y for at, y in enumerate(train["y"])]
            assert adjusted(step, train | {"y": flipped})[row] == before[row]


def test_a_whole_number_price_is_not_a_set_of_classes(edge_case):
    train, new = edge_case("target-int-multiclass")
    steps = [pp.TargetEncode(smooth=0)]
    assert pp.Recipe(steps, target="y").fit(train).apply_matrix(new).tolist() == [[20], [60]]
    assert len(pp.Recipe(steps, target="y", task="classification").fit(train).features) == 6


def test_weight_of_evidence_is_finite_for_a_pure_category(edge_case):
    prep = pp.Recipe([pp.WeightOfEvidence()], target="y").fit(edge_case("woe-pure")[0])
    found = prep.apply_matrix({"c": ["p", "q", "new", None]}).ravel()
    np.testing.assert_allclose(found, [np.log(3), np.log(0.5), 0, 0])
    value = prep.describe().learned["WeightOfEvidence (step 1)"]["c"]["information_value"]
    assert value == pytest.approx(0.4 * np.log(3) + 0.4 * np.log(2))


@pytest.mark.parametrize(
    ("steps", "kind", "message"),
    [
        ([pp.WeightOfEvidence()], "continuous", "needs classes"),
        ([pp.Smote(), pp.TargetEncode()], "multiclass", "synthetic rows"),
        ([pp.TargetEncode(), pp.Aggregate("c", by="x")], "continuous", "made from the target"),
        ([pp.Aggregate("y", by="c")], "continuous", "is the target"),
    ],
)
def test_refusals(steps, kind, message):
    with pytest.raises(pp.PreplineError, match=message):
        pp.Recipe(steps, target="y").fit(shops(kind, 200).with_columns(x=pl.int_range(200)))


def noise(rows=1000):
    rng = np.random.default_rng(0)
    ids = [f"id{at}" for at in range(rows)]
    return {"id": ids, "pair": [f"p{at // 2}" for at in range(rows)], "y": rng.integers(2, size=rows)}


def held_out_auc(x, y):
    model = RandomForestClassifier(10, min_samples_leaf=5, random_state=0)
    return cross_val_score(model, x, y, cv=3, scoring="roc_auc").mean()


@pytest.mark.parametrize(
    "steps",
    [
        [pp.TargetEncode()],
        [pp.TargetEncode(smooth=0)],
        [pp.WeightOfEvidence()],
        [pp.TargetEncode("pair", keep=True), pp.Aggregate(by="pair"), pp.Drop(pp.categorical())],
        [pp.Drop("pair"), pp.OneHot(), pp.SelectByScore(top=50)],
        [pp.Drop("pair"), pp.OneHot(), pp.SelectByScore(top=50, score="mutual_information")],
        [pp.TargetEncode(), pp.SelectByModel(model="forest")],
        [pp.TargetEncode(), pp.SelectBySearch()],
    ],
    ids=repr,
)
def test_no_model_beats_chance_on_a_random_target(steps):
    table = pp.Recipe(steps, target="y").fit_adjust(noise())[1]
    assert held_out_auc(table.drop("y").to_numpy(), table["y"].to_numpy()) < 0.56


def test_the_same_measure_sees_a_leak():
    table = noise()
    assert (
        held_out_auc(pp.Recipe([pp.TargetEncode()], target="y").fit(table).apply_matrix(table), table["y"])
        > 0.99
    )


def test_copies_of_a_row_do_not_carry_its_target_across_folds():
    table = noise() | {"y": np.random.default_rng(1).random(1000) < 0.2}
    out = pp.Recipe([pp.Oversample(), pp.TargetEncode("id")], target="y").fit_adjust(table)[1]
    assert out["id"].n_unique() == 5
    assert roc_auc_score(out["y"], out["id"]) < 0.55
