"""Monotone bins, special codes and the scorecard's table."""

from itertools import combinations

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import prepline as pp

# What optbinning 1.0.0 gives with monotonic_trend="auto_asc_desc", and then with max_n_bins=4 too.
OPTBINNING = {
    "months_loan_duration": (0.288977, 0.26896),
    "amount": (0.150695, 0.150694),
    "installment_rate": (0.026322, 0.026322),
    "residence_history": (0.001841, 0.001841),
    "age": (0.100182, 0.100182),
    "existing_credits": (0.010084, 0.010084),
    "dependents": (0.0000434, 0.0000434),
}


def information_value(bins, y):
    good, bad = (np.bincount(bins.astype(int), part) / part.sum() for part in (1 - y, y))
    return (bad - good) @ np.log(bad / good)


def edges(prep):
    return prep.program.steps[0].learned["x"]["edges"]


@pytest.mark.parametrize(("at", "most"), [(0, None), (1, 4)])
def test_the_information_value_is_that_of_optbinning(data, at, most):
    credit = pl.read_parquet(data / "tabular" / "credit_g.parquet")
    _, binned = pp.Recipe([pp.Bin(by="monotone", bins=most)], target="default").fit_adjust(credit)
    bad = (credit["default"] == 2).cast(float).to_numpy()
    for name, wanted in OPTBINNING.items():
        assert information_value(binned[name].to_numpy(), bad) == pytest.approx(wanted[at], rel=0.01), name


@pytest.mark.parametrize("seed", range(5))
def test_no_other_monotone_bins_are_better(seed):
    rng = np.random.default_rng(seed)
    x = np.repeat(np.arange(8), 60)
    y = (rng.random(480) < rng.uniform(0.2, 0.8, 8)[x]).astype(float)
    best = 0.0
    for cuts in (cuts for count in (1, 2, 3) for cuts in combinations(range(1, 8), count)):
        bins = np.searchsorted(cuts, x, "right")
        if len(set(np.sign(np.diff(np.bincount(bins, y) / np.bincount(bins))))) == 1:
            best = max(best, information_value(bins, y))
    _, binned = pp.Recipe([pp.Bin(by="monotone", bins=4)], target="y").fit_adjust({"x": x, "y": y})
    assert information_value(binned["x"].to_numpy(), y) == pytest.approx(best)


def test_a_numeric_target_and_too_many_classes():
    x = np.repeat([1, 2, 3, 4, 5], 20)
    table = {"x": x, "y": np.array([9e200, 7e200, 8e200, 2e200, 1e200])[x - 1]}
    assert edges(pp.Recipe([pp.Bin(by="monotone")], target="y").fit(table)) == [1.5, 3.5, 4.5]
    with pytest.raises(pp.PreplineError, match="two classes or a number"):
        pp.Recipe([pp.Bin(by="monotone")], target="y").fit({"x": [1, 2, 3], "y": ["a", "b", "c"]})


def test_a_group_is_one_piece_of_evidence():
    recipe, cut = pp.Recipe([pp.Bin(by="monotone", significance=0.01)], target="y"), [0, 0]
    for seed in range(10):
        rng, customer = np.random.default_rng(seed), np.repeat(np.arange(100), 30)
        table = {"x": rng.normal(size=100)[customer], "y": (rng.random(100) < 0.5)[customer]}
        cut[0] += bool(edges(recipe.fit(table)))
        cut[1] += bool(edges(recipe.replace(groups="customer").fit(table | {"customer": customer})))
    assert cut[0] >= 9 and cut[1] <= 2
    signal = table | {"y": table["x"] > 0, "customer": customer}
    signal["y"][:150] = ~signal["y"][:150]
    assert edges(recipe.replace(groups="customer").fit(signal))


def test_the_table_counts_each_bin_with_its_weights():
    rng = np.random.default_rng(0)
    x = rng.choice([10, 20, 30, -1, 999, np.nan], 900)
    table = pl.DataFrame(
        {
            "x": x,
            "y": rng.random(900) < np.nan_to_num(x % 999 / 50).clip(0.1, 0.7),
            "w": rng.integers(1, 4, 900),
        }
    )
    steps = [pp.Bin(by="monotone", special=[999, -1]), pp.WeightOfEvidence(smooth=1e-12)]
    prep = pp.Recipe(steps, target="y", weights="w").fit(table)
    card, values = prep.describe().scorecard, [10, 20, 30, 999, -1, np.nan]
    assert card["bin"].to_list() == ["< 15", "[15, 25)", ">= 25", "= 999", "= -1", None]
    rows = [table.filter(pl.col("x") == value) for value in values]
    bad, count = (np.array([own.filter(keep)["w"].sum() for own in rows]) for keep in (pl.col("y"), True))
    woe = np.log(bad / bad.sum() / ((count - bad) / (count - bad).sum()))
    np.testing.assert_allclose(card["count", "rate", "weight_of_evidence"], np.c_[count, bad / count, woe])
    np.testing.assert_allclose(prep.apply_matrix({"x": values}).ravel(), woe)
    repeated = pp.Recipe(steps, target="y").fit(table[np.repeat(np.arange(900), table["w"])].drop("w"))
    assert_frame_equal(repeated.describe().scorecard, card)


def test_special_codes_have_no_say_in_any_edges():
    prep = pp.Recipe([pp.Bin(by="width", bins=2, special=[-9])]).fit({"x": [0, 10, -9]})
    found = prep.apply({"x": [-10, 4, 5, -9, None]})
    assert found["x"].to_list() == [0, 0, 1, 2, None] and prep.invert(found)["x"][3] == -9


@pytest.mark.parametrize(
    ("options", "values", "wanted"),
    [
        ({"by": "width", "bins": 4}, [-40, 40], [-20, 0, 20]),
        ({"bins": 3}, [17, 18, 1000], [17.5, 500]),
        ({"bins": 2}, [0.1, 0.2], [0.15]),
        ({"bins": 2}, [1e15, 1e15 + 1], [1e15 + 0.5]),
    ],
)
def test_edges_are_shown_as_people_write_them(options, values, wanted):
    assert edges(pp.Recipe([pp.Bin(**options)]).fit({"x": values})) == wanted
