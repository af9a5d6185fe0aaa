"""Retraining with `like=`, and comparing two fits. The conformance suite holds every step to the same names."""

import io
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import prepline as pp
from prepline.program import archive
from tests.streaming import stream  # noqa: F401

MARCH = {"age": [20, 30, None, 50], "plan": ["basic", "plus", "plus", "trial"]}
APRIL = {"plan": ["gold", "plus", "basic", None], "age": [40, 50, 60, 70], "extra": [1, 2, 3, 4]}
RECIPE = pp.Recipe([pp.Impute("age", indicator=True), pp.Center("age"), pp.OneHot()])
quiet = pytest.mark.filterwarnings("ignore::prepline.PreplineWarning")


def test_it_keeps_the_features_relearns_the_parameters_and_reports_the_levels(tmp_path):
    RECIPE.fit(MARCH).save(tmp_path / "march.prep")
    with pytest.warns(
        pp.PreplineWarning, match='new column.*"extra".*1 new level, left out: "gold".*"trial"'
    ):
        again = RECIPE.fit(APRIL, like=tmp_path / "march.prep")
    assert again.features == ["age", "age_missing", "plan_basic", "plan_plus", "plan_trial"]
    assert again.apply_row({"age": 65, "plan": "trial"}).tolist() == [10, 0, 0, 0, 1]
    assert again.apply_row({"age": None, "plan": "gold"}).tolist() == [0, 1, 0, 0, 0]
    assert '"gold"' in str(again.describe())


@quiet
def test_a_stream_is_held_to_the_same_features(stream):  # noqa: F811
    prep = RECIPE.fit(MARCH)
    wanted = RECIPE.fit(APRIL, like=prep)
    stream(2)
    assert not pp.diff(wanted, RECIPE.fit(pl.LazyFrame(APRIL), like=prep))


@quiet
@pytest.mark.parametrize(
    "steps",
    [
        [pp.Ordinal()],
        [pp.PoolRare(max_levels=2), pp.OneHot()],
        [pp.OneHot(max_levels=2, drop="commonest")],
        [pp.CleanCategories(fuzzy=True), pp.Ordinal()],
        [pp.MultiHot("c")],
        [pp.TokenSequence()],
        [pp.BagOfWords(weighting="count")],
        [pp.Derive(d="c + '!'"), pp.Cross(["c", "d"], output="index"), pp.Drop(["c", "d"])],
        [pp.OneHot(), pp.DropConstant(share=0.7)],
        [pp.Hash(buckets=2**12), pp.DropConstant()],
    ],
    ids=repr,
)
def test_codes_keep_their_meaning(steps):
    first = {"c": ["elm tree"] * 9 + ["oak tree"] * 6 + ["yew tree"] * 3}
    second = {"c": ["ash tree"] * 9 + ["yew tree"] * 6 + ["oak tree"] * 3}
    recipe, rows = pp.Recipe(steps), {"c": ["ash tree", "elm tree", "oak tree", "yew tree", None]}
    recipe.fit(first).save(file := io.BytesIO())
    wanted = recipe.fit(first).apply_matrix(rows)
    assert not np.array_equal(recipe.fit(second).apply_matrix(rows), wanted, equal_nan=True)
    np.testing.assert_array_equal(
        recipe.fit(second, like=io.BytesIO(file.getvalue())).apply_matrix(rows), wanted
    )


def test_no_component_turns_round():
    line, recipe = np.linspace(-1, 1, 20), pp.Recipe([pp.Pca(components=1)])
    prep, second, row = (
        recipe.fit({"a": 1.01 * line, "b": -line}),
        {"a": line, "b": -1.01 * line},
        {"a": 1, "b": -1},
    )
    assert recipe.fit(second).apply_row(row) == pytest.approx(-prep.apply_row(row))
    assert recipe.fit(second, like=prep).apply_row(row) == pytest.approx(prep.apply_row(row))


@quiet
def test_a_column_keeps_its_kind_however_it_is_stored():
    recipe = pp.Recipe([pp.Center(), pp.OneHot()])
    prep = recipe.fit({"code": ["1", "2", "A"], "size": [1.0, 2.0, 3.0]})
    again = recipe.fit({"code": [1.0, 2.0, 2.0], "size": ["4", "6", "large"]}, like=prep)
    assert again.apply_row({"code": "A", "size": 7}).tolist() == [0, 0, 1, 2]


def test_what_cannot_be_kept_is_refused():
    prep = RECIPE.fit(MARCH)
    with pytest.raises(pp.PreplineError, match=r"Ordinal \(step 3\): like= had OneHot"):
        RECIPE.set_params(onehot=pp.Ordinal()).fit(MARCH, like=prep)
    with pytest.raises(pp.PreplineError, match='gain "plan_other"'):
        RECIPE.set_params(onehot__unseen="other").fit(MARCH, like=prep)
    with pytest.raises(pp.PreplineError, match='reads "age"'):
        RECIPE.fit({"plan": ["basic"]}, like=prep)
    encode = pp.Recipe([pp.TargetEncode()], target="y")
    with pytest.raises(pp.PreplineError, match='classes that like= lacks: "c"'):
        encode.fit(
            {"x": list("ppqq"), "y": list("abca")}, like=encode.fit({"x": list("ppqq"), "y": list("abba")})
        )
    old = Path(__file__).parents[1] / "fixtures/format-1"
    with pytest.raises(pp.PreplineError, match="format 1"):
        pp.Recipe.load(old / "recipe.toml").fit(old / "generated.csv", like=old / "saved.prep")


def test_the_levels_of_a_column_that_no_feature_needs_are_not_saved():
    pp.Recipe([pp.Ordinal(), pp.Drop("mail")]).fit(
        {"mail": [f"m{at:03}" for at in range(99)], "x": range(99)}
    ).save(file := io.BytesIO())
    assert b"m098" not in archive.unpack(file.getvalue())[0]


def test_declared_levels():
    prep = pp.Recipe([pp.OneHot(levels={"plan": ["plus", "basic", "gold"]}, missing="zeros")]).fit(MARCH)
    assert prep.features == ["age", "plan_plus", "plan_basic", "plan_gold"]
    assert [prep.apply_row({"age": 1, "plan": plan})[1:].tolist() for plan in ("gold", "trial")] == [
        [0, 0, 1],
        [0, 0, 0],
    ]
    assert 'not declared, and so are unseen: "trial"' in str(prep.describe())
    with pytest.raises(pp.PreplineError, match='Did you mean "plan"'):
        pp.Recipe([pp.OneHot(levels={"plans": ["plus"]})]).fit(MARCH)
    with pytest.raises(pp.PreplineError, match="only with learned levels"):
        pp.OneHot(levels=["plus"], min_count=2)


def test_diff_names_what_changed():
    found = pp.diff(RECIPE.fit(MARCH), RECIPE.fit(APRIL))
    assert not found.same_features
    assert {
        ("feature", None, "plan_trial", "removed", None, None),
        ("feature", None, "plan_gold", "added", None, None),
        ("input", None, "extra", "added", None, "number"),
        ("levels", "OneHot (step 3)", "plan", "gained levels", None, '"gold"'),
        ("feature", None, "age", "recomputed", None, None),
    } <= set(found.changes.rows())
    (mean,) = (
        found.changes.filter(step="Center (step 2)").select(pl.col("before", "after").cast(float)).rows()
    )
    assert mean == (32.5, 55)


@pytest.mark.parametrize(
    ("old", "new", "part"),
    [
        ({"steps": pp.Derive(z="x * 2")}, {"steps": pp.Derive(z="x * 3")}, "feature"),
        ({"steps": pp.Check("x > 0")}, {"steps": pp.Check("x > -1")}, "check"),
        ({"target_steps": pp.Log()}, {"target_steps": pp.Log(offset=1)}, "target"),
    ],
)
def test_diff_sees_what_no_step_recorded(old, new, part):
    found = pp.diff(*(pp.Recipe(target="y", **own).fit({"x": [1, 2], "y": [3, 4]}) for own in (old, new)))
    assert found.same_features
    assert part in found.changes["part"]


def test_equal_fits_are_equal():
    a, b = RECIPE.fit(MARCH), RECIPE.fit(pl.DataFrame(MARCH))
    assert len({a, b}) == 1
    assert a != RECIPE.fit(APRIL)
    assert a != "a"
    assert str(pp.diff(a, b)).startswith("Nothing changed")
