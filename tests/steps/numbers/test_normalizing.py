import numpy as np
import polars as pl
import pytest
from scipy import stats

import prepline as pp
from prepline.summaries.normality import shapiro_wilk

rng = np.random.default_rng(0)
NORMAL = rng.normal(size=1500)


def fit(x, y=None, **given):
    table = {"x": x} if y is None else {"x": x, "y": y}
    prep = pp.Recipe([pp.BestNormal(**given)], target=None if y is None else "y").fit(table)
    return prep, prep.program.steps[0].learned["x"]


@pytest.mark.parametrize("size", [3, 4, 5, 6, 11, 200, 5000])
def test_the_statistic_agrees_with_scipy(size):
    x = np.sort(np.random.default_rng(size).gamma(2, size=size))
    assert shapiro_wilk(x) == pytest.approx(stats.shapiro(x).statistic, abs=1e-7)


@pytest.mark.parametrize(
    ("x", "name", "oracle"),
    [
        (NORMAL + 10, "identity", lambda x: x),
        (np.exp(NORMAL), "log", np.log),
        ((NORMAL + 4) ** 2, "square root", np.sqrt),
        (1 / (NORMAL + 4.2), "Box-Cox", lambda x: stats.boxcox(x)[0]),
        (np.exp(NORMAL / 2) - 1, "Yeo-Johnson", lambda x: stats.yeojohnson(x)[0]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_it_finds_the_transform_that_made_the_data(x, name, oracle):
    prep, learned = fit(x)
    assert learned["transform"] == name
    assert learned["scores"][name] == pytest.approx(stats.shapiro(oracle(x)).statistic, abs=1e-4)
    np.testing.assert_allclose(prep.apply_matrix({"x": x}).ravel(), stats.zscore(oracle(x)), atol=1e-5)
    np.testing.assert_allclose(prep.invert(prep.apply({"x": x}))["x"], x, atol=1e-9)


def test_outliers_on_both_sides_are_winsorized():
    x = np.append(NORMAL, [-300, 500])
    assert fit(x)[1]["transform"] == "winsorized identity"
    assert "winsorized" not in fit(x, winsorize=False)[1]["transform"]


def test_all_rows_are_standardized_when_only_some_are_scored():
    x = np.random.default_rng(1).lognormal(size=20_000)
    out = fit(x)[0].apply_matrix({"x": x})
    np.testing.assert_allclose(out.ravel(), stats.zscore(np.log(x)), atol=1e-9)


def test_by_target_it_follows_the_relation():
    x = np.exp(NORMAL)
    assert fit(x, 3 * x + rng.normal(0, 0.1, len(x)), by="target")[1]["transform"] == "identity"


def test_zero_can_mean_none():
    area = np.where(np.arange(1500) % 3, np.exp(NORMAL + 5), 0)
    prep, learned = fit(area)
    out = prep.apply({"x": area})
    assert (learned["transform"], prep.features) == ("log", ["x", "x_present"])
    np.testing.assert_allclose(out["x"].to_numpy()[area > 0], stats.zscore(np.log(area[area > 0])), atol=1e-9)
    np.testing.assert_allclose(prep.invert(out)["x"], area)
    assert prep.apply_row({"x": 0}).tolist() == [0, 0]
    assert np.isnan(prep.apply_row({"x": None})).all()
    assert fit(area, zeros="value")[0].features == ["x"]
    assert fit(rng.poisson(1, 500))[0].features == ["x"]
    assert fit(area, (area > 0) * 2.0 + 1, by="target")[0].features == ["x_present"]
    assert fit([0] * 500 + [480, 512, 650])[0].features == ["x_present"]


def test_ames_is_bounded_for_any_finite_input(data):
    train = pl.read_csv(data / "ames" / "train.csv", null_values="NA").select(pl.selectors.numeric())
    train = train.drop("Id", "SalePrice")
    prep = pp.Recipe([pp.BestNormal()]).fit(train)
    assert {"PoolArea_present", "2ndFlrSF", "2ndFlrSF_present"} <= set(prep.features)
    assert prep.program.steps[0].learned["GrLivArea"]["transform"] == "log"
    seen = prep.apply_matrix(train)
    wild = [-1.79e308, -1e9, -1.0, -5e-324, 0.0, 5e-324, 1e9, 1.79e308]
    out = prep.apply_matrix(dict.fromkeys(train.columns, wild))
    assert ((out >= np.nanmin(seen, axis=0) - 3.001) & (out <= np.nanmax(seen, axis=0) + 3.001)).all()
    np.testing.assert_allclose(
        [prep.apply_row(dict.fromkeys(train.columns, v)) for v in wild], out, atol=1e-9
    )
