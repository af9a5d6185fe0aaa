import dataclasses
import datetime as dt
import json

import numpy as np
import polars as pl
import pytest
from scipy.stats import chi2_contingency, mannwhitneyu

from prepline.errors import PreplineError
from prepline.evaluation.balance import balance
from prepline.evaluation.splitting import split


def draw(rows, seed):
    rng = np.random.default_rng(seed)
    return pl.DataFrame(
        {
            "x": rng.normal(size=rows),
            "y": rng.lognormal(size=rows),
            "c": rng.choice(["a", "b", "c"], rows),
            "flag": rng.random(rows) < 0.3,
            "day": pl.Series(rng.integers(18_000, 19_000, rows)).cast(pl.Date),
            "id": [f"{seed}-{row}" for row in range(rows)],
            "constant": [0.1] * rows,
        }
    )


def measures(a, b):
    return balance(pl.DataFrame({"^v$": a}), pl.DataFrame({"^v$": b})).columns.row(0, named=True)


def stability(a, b):
    a, b = np.divide(a, sum(a)), np.divide(b, sum(b))
    return ((a - b) * np.log(a / b)).sum()


def test_numbers_agree_with_the_formulas():
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=300), rng.normal(0.3, 1.2, 200)
    found = measures(a, b)
    edges = np.quantile(np.r_[a, b], np.linspace(0, 1, 11))
    assert found["difference"] == pytest.approx(
        (b.mean() - a.mean()) / np.sqrt((a.var(ddof=1) + b.var(ddof=1)) / 2)
    )
    assert found["p_value"] == pytest.approx(mannwhitneyu(a, b).pvalue)
    assert found["stability"] == pytest.approx(
        stability(np.histogram(a, edges)[0], np.histogram(b, edges)[0])
    )
    assert measures(a * 1e300, b * 1e300)["difference"] == pytest.approx(found["difference"])
    assert measures(a + 1e9, b + 1e9)["difference"] == pytest.approx(found["difference"], rel=1e-5)


def test_levels_agree_with_the_formulas():
    found = measures(["x"] * 50 + ["y"] * 40 + [None] * 10, ["x"] * 20 + ["y"] * 55 + [""] * 25)
    assert (found["level"], found["missing_a"], found["missing_b"]) == ("x", 0.1, 0.25)
    assert found["difference"] == pytest.approx(-0.3 / np.sqrt((0.25 + 0.16) / 2))
    assert found["p_value"] == pytest.approx(chi2_contingency([[50, 40, 10], [20, 55, 25]]).pvalue)
    assert found["stability"] == pytest.approx(stability([50, 40, 10], [20, 55, 25]))


@pytest.mark.filterwarnings("error")
def test_one_population_shows_no_drift():
    result = balance(draw(600, 1), draw(400, 2))
    assert not result.distinguishable
    assert result.giveaways == ()
    assert result.columns["p_value"].min() > 0.01
    assert result.columns["stability"].max() < 0.1
    assert "no sign" in str(result)


def test_every_column_that_drifts_is_named():
    new = draw(400, 2).with_columns(pl.col("x") + 10, c=pl.lit("z"), y=pl.lit(None))
    result = balance(draw(600, 1), new)
    assert result.auc > 0.99
    assert set(result.giveaways) == {"x", "c", "y"}
    assert result.columns.filter(column="c")["unseen"].item() == 1
    assert result.columns.filter(column="y")["stability"].item() > 1


def test_a_changed_relation_is_found_though_no_column_differs():
    old = draw(600, 1).with_columns(z=pl.col("x"))
    result = balance(old, draw(600, 2).with_columns(z=-pl.col("x")))
    assert result.columns["p_value"].min() > 0.01
    assert set(result.giveaways) == {"x", "z"}


def test_a_small_batch_of_a_new_level_is_found():
    found = measures(["x", "y"] * 2000, ["z"] * 20)
    assert found["level"] == "z"
    assert found["p_value"] < 0.001


def test_a_balanced_split_of_ames_passes(data):
    ames = pl.read_csv(data / "ames" / "train.csv", null_values="NA", infer_schema_length=None)
    result = balance(*split(ames))
    assert len(result.columns) == 81
    assert result.columns["difference"].abs().max() < 0.06
    assert result.auc < 0.5
    assert not result.distinguishable


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ([1, 2, None], [1.0, 2.0, np.nan]),
        ([1, 2, None], ["1", " 2.0", "NA"]),
        ([True, False], ["true", "false"]),
        ([dt.date(2020, 1, 1), dt.date(2020, 1, 5)], ["2020-01-01", "2020-01-05"]),
        ([dt.date(2020, 1, 1), dt.date(2020, 1, 5)], [dt.datetime(2020, 1, 1), dt.datetime(2020, 1, 5)]),
        (pl.Series(["u", "v", "v"], dtype=pl.Categorical), ["u", "v", "v"]),
        ([1.0, 2.0, np.inf], [1.0, 2.0, np.inf]),
        ([[1], [2]], [[1], [2]]),
        ([None], [None]),
        ([0.1] * 7, [0.1] * 3),
    ],
)
@pytest.mark.filterwarnings("error")
def test_equal_values_do_not_differ_however_they_are_stored(a, b):
    for found in (measures(a, b), measures(b, a)):
        assert (found["difference"], found["p_value"], found["stability"]) == (0, 1, 0)


def test_the_result_is_immutable_readable_and_json():
    result = balance(pl.DataFrame({"k": [1], "old": [0]}).to_pandas(), {"k": [2], "new": [0]})
    held = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert (held["auc"], held["only_a"], held["only_b"]) == (None, ["old"], ["new"])
    assert held["columns"][0]["difference"] == "inf"
    assert 'Only in the first table: "old".' in str(result)
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.auc = 1.0


@pytest.mark.parametrize(
    ("b", "message"),
    [(pl.DataFrame({"y": [1]}), "share no column"), (draw(5, 0).clear(), "second table has no rows")],
)
def test_bad_input_is_explained(b, message):
    with pytest.raises(PreplineError, match=message):
        balance(pl.DataFrame({"x": [1]}), b)
