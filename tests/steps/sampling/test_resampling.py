import copy
from collections import Counter

import numpy as np
import polars as pl
import pytest
from imblearn.over_sampling import RandomOverSampler
from imblearn.under_sampling import RandomUnderSampler

import prepline as pp
from prepline.program import constant
from prepline.steps.sampling.resampling import apportion
from prepline.summaries.ranks import Ranked

TABLE = pl.DataFrame({"x": range(1000), "y": ["a"] * 700 + ["b"] * 233 + ["c"] * 67})


def adjust(*steps, table=TABLE, **given):
    return pp.Recipe(list(steps), target="y", **given).fit_adjust(table)[1]


@pytest.mark.parametrize(
    ("step", "peer"), [(pp.Oversample, RandomOverSampler), (pp.Undersample, RandomUnderSampler)]
)
def test_class_sizes_are_imbalanced_learns(step, peer):
    wanted = Counter(peer().fit_resample(TABLE.select("x").to_numpy(), TABLE["y"].to_numpy())[1])
    adjusted = adjust(step())
    assert Counter(adjusted["y"]) == wanted
    assert set(adjusted.rows()) <= set(TABLE.rows())


@pytest.mark.parametrize(
    ("step", "sizes"),
    [
        (pp.Oversample(ratio=0.2), (700, 233, 140)),
        (pp.Oversample(counts={"b": 234}), (700, 234, 67)),
        (pp.Undersample(ratio=0.25), (268, 233, 67)),
        (pp.Undersample(counts={"a": 1, "c": 66}), (1, 233, 66)),
        (pp.Sample(share=0.1, stratify=True), (70, 23, 7)),
        (pp.Sample(rows=2, stratify=True), (1, 1, 0)),
        (pp.Sample(rows=5000), (700, 233, 67)),
        (pp.Bootstrap(share=2, stratify=True), (1400, 466, 134)),
    ],
)
def test_counts_are_exact(step, sizes):
    assert Counter(adjust(step)["y"]) == Counter(dict(zip("abc", sizes, strict=True)))


@pytest.mark.parametrize("step", [pp.Oversample, pp.Smote])
def test_resample_ratio(edge_case, step):
    assert Counter(adjust(step(ratio=0.57), table=edge_case("resample-ratio")[0])["y"]) == {0: 100, 1: 57}


def test_copies_are_even_and_samples_are_distinct_and_seeded():
    assert set(adjust(pp.Oversample()).filter(y="c")["x"].value_counts()["count"]) == {10, 11}
    one, again, other = (adjust(pp.Sample(rows=300), seed=seed)["x"] for seed in (0, 0, 1))
    assert one.n_unique() == 300
    assert one.equals(again)
    assert 60 < len(set(one) & set(other)) < 120


def test_a_bootstrap_holds_rows_as_often_as_draws_with_replacement_do():
    drawn = pp.Recipe([pp.Bootstrap()]).fit_adjust({"x": np.arange(50_000)})[1]["x"].cast(int)
    shares = np.bincount(np.bincount(drawn, minlength=50_000)) / 50_000
    assert len(drawn) == 50_000
    np.testing.assert_allclose(shares[:4], np.exp(-1) / [1, 1, 2, 6], atol=0.008)


def test_counts_stay_exact_over_copies_shared_ids_and_dropped_rows():
    table = TABLE.with_columns(id=pl.col("x") // 10)
    steps = pp.Oversample(), pp.Bootstrap(), pp.Sample(rows=777)
    assert len(adjust(*steps, table=table, ids=["id"])) == 777
    with pytest.warns(pp.PreplineWarning):
        assert Counter(adjust(pp.CheckRange("x", low=600), pp.Oversample())["y"]) == dict.fromkeys("abc", 233)


def test_applying_ignores_samplers():
    prep = pp.Recipe([pp.Smote(ratio=0.5), pp.Undersample(), pp.Bootstrap()], target="y").fit(TABLE)
    assert prep.apply(TABLE).rows() == TABLE.rows()


def test_counts_by_number_survive_the_recipe_file(tmp_path):
    recipe = pp.Recipe([pp.Oversample(counts={1.0: 5})], target="y")
    recipe.save(tmp_path / "recipe.toml")
    assert pp.Recipe.load(tmp_path / "recipe.toml") == recipe
    assert recipe.fit_adjust({"x": [1, 2], "y": [0, 1]})[1]["y"].sum() == 5


def test_ranks_merge():
    values = np.random.default_rng(0).random(1000)
    one = Ranked(constant(0.0), [(0, 0, 0.1), (500, 0.4, 0.6)])
    other = copy.copy(one)
    one.scan(values[:300])
    other.scan(values[300:])
    one.merge(other)
    one.finish()
    assert one.values == np.sort(values)[[0, 500]].tolist()


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (pp.Oversample(counts={"d": 5}), 'no class "d"'),
        (pp.Oversample(counts={"a": 5}), "Use Undersample"),
        (pp.Undersample(counts={"c": 500}), "Use Oversample"),
        (pp.Bootstrap(share=1e9), "at most"),
        (pp.Smote(counts={"c": 10**12}), "at most"),
    ],
)
def test_impossible_counts_are_refused(step, message):
    with pytest.raises(pp.PreplineError, match=message):
        adjust(step)


def test_a_numeric_target_must_be_declared_as_classes():
    table = {"x": [1, 2, 3, 4], "y": [0, 0, 1, 2]}
    with pytest.raises(pp.PreplineError, match="classification"):
        adjust(pp.Oversample(), table=table)
    assert len(adjust(pp.Oversample(), table=table, task="classification")) == 6


def test_billions_of_rows_are_apportioned_exactly():
    shares = apportion(4 * 10**9 + 1, [6 * 10**9, 2 * 10**9], np.random.default_rng(0))
    assert shares.tolist() == [3 * 10**9 + 1, 10**9]


def test_an_absurd_share_is_refused():
    with pytest.raises(pp.PreplineError, match="share"):
        pp.Bootstrap(share=1e308)
