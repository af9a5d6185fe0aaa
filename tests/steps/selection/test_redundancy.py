import datetime as dt
import itertools

import numpy as np
import polars as pl
import pytest

import prepline as pp


def kept(steps, table):
    return pp.Recipe(steps).fit(table).features


def test_constants_of_every_kind_go_and_gaps_count_as_a_value():
    table = {
        "tenth": [0.1] * 3,
        "empty": [None] * 3,
        "text": ["a"] * 3,
        "day": [dt.date(2024, 1, 1)] * 3,
        "list": [["a"]] * 3,
        "flag": [True] * 3,
        "tiny": [1, 1, 1 + 2**-52],
        "one_or_gap": [1, None, 1],
        "text_or_gap": ["a", None, "a"],
    }
    assert pp.Recipe([pp.DropConstant()]).fit(table).inputs == ["tiny", "one_or_gap", "text_or_gap"]


def test_nearly_constant_columns_and_indicators():
    table = {
        "c": [*"a" * 18, *"bc"],
        "d": [*"x" * 10, *"y" * 9, "z"],
        "n": [7] * 18 + [1, 2],
        "m": [7] * 17 + [1] * 3,
    }
    assert kept([pp.OneHot(), pp.DropConstant(share=0.9)], table) == ["d_x", "d_y", "m"]


def test_empty_buckets_go_and_the_rest_stay_sparse():
    table = {"w": [f"w{at}" for at in range(50)]}
    wide = pp.Recipe([pp.Hash(buckets=2**24)]).fit(table).apply_matrix(table, sparse=True)
    prep = pp.Recipe([pp.Hash(buckets=2**24), pp.DropConstant()]).fit(table)
    assert prep.features == [f"w_{bucket}" for bucket in np.unique(wide.indices)]
    assert [column.expr.sparse for column in prep.program.features] == [True]
    assert (prep.apply_matrix(table).argmax(axis=1) == wide.indices.argsort().argsort()).all()


def test_column_order_has_no_say(edge_case):
    train, _ = edge_case("select-order")
    for order in itertools.permutations("abc"):
        assert sorted(kept([pp.DropCorrelated(threshold=0.6)], {name: train[name] for name in order})) == [
            "a",
            "c",
        ]


@pytest.mark.parametrize("threshold", [0.5, 0.8])
def test_on_ames_no_strong_pair_is_left_and_nothing_goes_without_cause(data, threshold):
    houses = pp.read_table(data / "ames" / "train.csv").select(pl.selectors.numeric())
    strength = houses.to_pandas().corr().abs()
    left = kept([pp.DropCorrelated(threshold=threshold, dependent=False)], houses)
    assert 10 < len(left) < houses.width
    assert (strength.loc[left, left].to_numpy() - np.eye(len(left))).max() <= threshold
    assert (strength.drop(left)[left].max(axis=1) > threshold).all()


def test_exact_dependence_goes_and_the_span_stays():
    rng = np.random.default_rng(0)
    a, b, c = rng.normal(size=(3, 200))
    table = {"a": a + 1e6, "b": b, "c": c, "sum": a + b + c, "near": a - b + rng.normal(size=200) / 100}
    table |= {"copy": -2 * c, "kind": rng.integers(4, size=200).astype(str)}
    x = pp.Recipe([pp.OneHot(), pp.DropCorrelated(threshold=1)]).fit(table).apply_matrix(table)
    assert x.shape[1] == np.linalg.matrix_rank(x - x.mean(axis=0), tol=1e-6) == 4 + 3
    assert len(kept([pp.OneHot(), pp.DropCorrelated(threshold=1, dependent=False)], table)) == 5 + 4


def test_a_wide_table_is_not_cut_to_its_rank():
    table = pl.DataFrame(np.random.default_rng(0).normal(size=(20, 40)))
    assert len(kept([pp.DropCorrelated()], table)) == 40


def test_the_fuller_column_is_kept_and_a_thin_overlap_proves_nothing():
    x = np.arange(20.0)
    assert kept([pp.DropCorrelated()], {"a": np.where(x < 5, np.nan, x), "b": x}) == ["b"]
    halves = {"a": np.where(x < 9, np.nan, x), "b": np.where(x > 11, np.nan, x)}
    assert kept([pp.DropCorrelated()], halves) == ["a", "b"]


def test_a_declared_check_keeps_its_input():
    table = {"a": [1, 2, 3], "b": [2, 4, 6], "c": [3, 6, 9]}
    prep = pp.Recipe([pp.CheckRange("b", low=0), pp.DropCorrelated()]).fit(table)
    assert (prep.features, prep.inputs) == (["a"], ["a", "b"])
