"""What `auto` does to the target."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import PoissonRegressor, Ridge, RidgeCV, TweedieRegressor
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVR

import prepline as pp
from prepline.automatic.target import has_link
from prepline.sklearn import RecipeRegressor

N = 3000
rng = np.random.default_rng(0)
X = pl.DataFrame(rng.normal(size=(N, 3)), ["a", "b", "c"])
A = X["a"].to_numpy()
TARGETS = {
    "zero-heavy": (rng.random(N) < 0.1 * np.exp(0.3 * A)) * rng.lognormal(7, 1.2, N),
    "count": rng.negative_binomial(1, 1 / (1 + np.exp(0.6 * A))).astype(float),
    "log-normal": rng.lognormal(3 + 0.7 * A, 1),
}
MODELS = {
    "ridge": RidgeCV(),
    "poisson": PoissonRegressor(alpha=1e-4, max_iter=500),
    "boosted": HistGradientBoostingRegressor(max_iter=20),
    "neighbors": KNeighborsRegressor(20),
}


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("target", TARGETS)
def test_predicted_totals_are_the_true_ones(target, model):
    y = TARGETS[target]
    recipe = pp.auto(X.with_columns(y=y), "y", model=MODELS[model], effort=0)
    assert RecipeRegressor(recipe, MODELS[model]).fit(X, y).predict(X).sum() == pytest.approx(
        y.sum(), rel=0.05
    )


def test_a_logged_loss_gives_the_geometric_mean():
    y = TARGETS["log-normal"]
    predicted = RecipeRegressor(loss="log").fit(X, y).predict(X)
    assert np.abs(np.log(predicted) - (3 + 0.7 * A)).mean() < 0.06


def test_a_model_with_a_link_keeps_its_target():
    table = X.with_columns(y=100 + A + rng.standard_t(2, N).clip(-90, 90))
    assert [type(step) for step in pp.auto(table, "y").target_steps] == [pp.Winsorize]
    assert not pp.auto(table, "y", loss="gamma").target_steps
    with pytest.warns(pp.PreplineWarning, match="link of its own"):
        assert not pp.auto(table, "y", model=PoissonRegressor(), loss="log").target_steps
    linked = make_pipeline(TweedieRegressor()), HistGradientBoostingRegressor(loss="poisson")
    assert all(has_link(model, None) for model in linked)
    assert not any(has_link(model, None) for model in (Ridge(), SVR(gamma="auto"), "tree"))


@pytest.mark.parametrize(("y", "loss"), [(A[::-1], "log"), (A[::-1] > 0, "log"), (A, "rmsle")])
def test_a_loss_that_cannot_hold_is_refused(y, loss):
    with pytest.raises(pp.PreplineError, match="loss"):
        pp.auto(X.with_columns(y=y), "y", loss=loss)


@pytest.mark.parametrize("code", [-200.0, -9.99, 9999.0])
def test_rows_with_a_code_for_a_target_are_left_out(code):
    table = X.with_columns(y=np.where(A > 1, code, rng.uniform(0.1, 12, N).round(1)))
    with pytest.warns(pp.PreplineWarning, match=f"{code:g} stands apart|Dropped from training"):
        adjusted = pp.auto(table, "y").fit_adjust(table)[1]
    assert adjusted.height == (A <= 1).sum()


def test_a_limit_that_many_rows_reach_is_pointed_out_and_kept():
    table = X.with_columns(y=np.where(A > 1, 5000.0, rng.uniform(1, 1000, N)))
    with pytest.warns(pp.PreplineWarning, match="5000 stands apart from the other values, and is kept"):
        assert pp.auto(table, "y").fit_adjust(table)[1].height == N


def test_a_label_is_one_class_as_text_and_as_a_number():
    table = pd.DataFrame({"a": A[:100], "y": [1, "1", "2", 2] * 25})
    assert set(pp.auto(table, "y").fit_adjust(table)[1]["y"]) == {"1", "2"}


@pytest.mark.parametrize("seed", range(5))
def test_the_default_ridge_chooses_the_penalty_of_repeated_rows(seed):
    own = np.random.default_rng(seed)
    x, weights = own.normal(size=(25, 6)), own.integers(0, 4, 25)
    y = x[:, 0] + own.normal(size=25) * (seed + 1) / 3
    repeated = RidgeCV().fit(x.repeat(weights, axis=0), y.repeat(weights))
    fitted = RecipeRegressor(pp.Recipe()).fit(x, y, sample_weight=weights)
    assert fitted.model_.alpha_ == repeated.alpha_
    np.testing.assert_allclose(fitted.predict(x), repeated.predict(x))
