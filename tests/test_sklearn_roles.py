import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import AdaBoostRegressor, HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeCV
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

import prepline as pp
from prepline.sklearn import RecipeClassifier, RecipeRegressor, RecipeTransformer

rng = np.random.default_rng(0)
X = pd.DataFrame({"a": rng.normal(size=120), "b": rng.normal(size=120)})
Y = X["a"] + rng.normal(size=120)
W, G = rng.uniform(0.1, 3, 120), np.arange(120) % 30
SCALED = pp.Recipe([pp.Standardize()])


def test_weights_reach_the_steps():
    table = pd.DataFrame({"region": ["a"] * 4 + ["b"] * 2, "years": [1, 1, 1, 0.01, 1, 1]})
    rates, recipe = [0, 0, 0, 100, 1, 2], pp.Recipe([pp.TargetEncode(smooth=0)])
    by_array = RecipeRegressor(recipe, Ridge()).fit(table[["region"]], rates, table["years"])
    by_name = RecipeRegressor(recipe, Ridge(), weights="years").fit(table, rates)
    for fitted in (by_array, by_name):
        assert fitted.preprocessor_.apply_matrix({"region": ["a"]}).item() == pytest.approx(1 / 3.01)
    np.testing.assert_allclose(by_name.predict(table[["region"]]), by_array.predict(table[["region"]]))
    assert by_name.score(table, rates) == pytest.approx(by_array.score(table, rates, table["years"]))
    with pytest.raises(pp.PreplineError, match="differs from the weights"):
        by_name.fit(table, rates, np.ones(6))
    with pytest.raises(pp.PreplineError, match="is negative"):
        by_array.fit(table, rates, -table["years"])


@pytest.mark.parametrize("kind", [RecipeTransformer, RecipeRegressor])
def test_auto_gets_the_roles(kind):
    table = X.assign(shop=G, day=np.arange(120), w=W)
    fitted = kind(groups="shop", time="day", gap=3, weights="w").fit(table, Y)
    assert fitted.recipe_.roles.given() == {"groups": ("shop",), "time": "day", "weights": "w", "gap": 3}
    assert not {"shop", "w"} & set(fitted.get_feature_names_out())


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("last", [Ridge(50), RidgeCV()])
def test_a_pipeline_as_the_model_gets_the_weights(routing, last):
    scaler, last = StandardScaler(), sklearn.clone(last)
    with sklearn.config_context(enable_metadata_routing=routing):
        for step in (scaler, last) if routing else ():
            step.set_fit_request(sample_weight=True)
        fitted = RecipeRegressor(pp.Recipe(), make_pipeline(PolynomialFeatures(1), scaler, last)).fit(X, Y, W)
    wide = PolynomialFeatures(1).fit_transform(X)
    scaled = StandardScaler().fit(wide, sample_weight=W).transform(wide)
    np.testing.assert_allclose(fitted.predict(X), last.fit(scaled, Y, W).predict(scaled))


@pytest.mark.parametrize(
    "model", [None, AdaBoostRegressor(n_estimators=10, random_state=0), GridSearchCV(Ridge(), {"alpha": [1]})]
)
def test_models_that_ask_for_no_groups_get_none(model):
    assert RecipeRegressor(SCALED, model).fit(X, Y, W, G).score(X, Y) > 0.2


@pytest.mark.parametrize("routing", [False, True])
def test_groups_reach_the_models_own_folds(routing):
    search = GridSearchCV(Ridge(), {"alpha": [1]}, cv=GroupKFold(30))
    with sklearn.config_context(enable_metadata_routing=routing):
        fitted = RecipeRegressor(pp.Recipe(), search, groups="shop").fit(X.assign(shop=G), Y)
    wanted = cross_val_score(Ridge(), X, Y, groups=G, cv=GroupKFold(30)).mean()
    assert fitted.model_.best_score_ == pytest.approx(wanted)


def test_metadata_routing_brings_weights_and_groups():
    with sklearn.config_context(enable_metadata_routing=True):
        options = {"params": {"sample_weight": W, "groups": G}, "cv": GroupKFold(3), "error_score": "raise"}
        found = cross_validate(
            RecipeRegressor(SCALED, LinearRegression()), X, Y, return_estimator=True, **options
        )
        oracle = LinearRegression().set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        np.testing.assert_allclose(found["test_score"], cross_val_score(oracle, X, Y, **options))
        assert cross_val_score(RecipeRegressor(SCALED), X, Y, **options).min() > 0.1
        pipeline = make_pipeline(RecipeTransformer(SCALED), oracle).fit(X, Y, sample_weight=W)
    assert found["estimator"][0].recipe_.groups == ("groups",)
    np.testing.assert_allclose(np.average(pipeline[0].transform(X), axis=0, weights=W), 0, atol=1e-12)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.filterwarnings("ignore::prepline.PreplineWarning")
def test_fit_parameters_follow_dropped_and_copied_rows(routing):
    heights = []

    class Spy(LogisticRegression):
        def fit(self, X, y, offset=None, note=None):
            np.testing.assert_array_equal(offset, X["a"])
            heights.append((len(X), note))
            return super().fit(X, y)

    recipe = pp.Recipe([pp.CheckRange("b", high=1, outside="reject"), pp.Oversample()])
    with sklearn.config_context(enable_metadata_routing=routing):
        model = Spy().set_fit_request(offset=True, note=True) if routing else Spy()
        RecipeClassifier(recipe, model).fit(X, Y > 1, offset=X["a"].tolist(), note=["b"])
    assert heights[0] == (2 * ((X["b"] <= 1) & (Y <= 1)).sum(), ["b"])
    assert len(heights) == 4  # The three folds that measure the shift of the probabilities have them too.


def test_the_model_gets_the_names_of_the_features():
    fitted = RecipeRegressor(SCALED, HistGradientBoostingRegressor(monotonic_cst={"a": 1}, max_iter=20)).fit(
        X, Y
    )
    assert (np.diff(fitted.predict(X.assign(b=0.0).sort_values("a"))) >= 0).all()


@pytest.mark.parametrize("library", ["lightgbm", "xgboost"])
def test_boosters_get_names_that_they_accept_and_their_parameters(library):
    module = pytest.importorskip(library)
    table = X.assign(band=np.where(Y > 0, "<18", "[18, 65)"), code=G % 4)
    recipe = pp.Recipe([pp.OneHot("band")])
    if library == "lightgbm":
        model, params = module.LGBMRegressor(n_estimators=3, verbose=-1), {"init_score": Y.to_numpy()}
        params["categorical_feature"] = ["code"]
    else:
        model, params = module.XGBRegressor(n_estimators=3), {"base_margin": Y.to_numpy()}
    # The offset is the whole target, so nothing is left for the trees to learn.
    assert np.ptp(RecipeRegressor(recipe, model).fit(table, Y, **params).predict(table)) < 1e-5


def test_names_pass_through_a_pipeline():
    recipe = pp.Recipe([pp.MissingIndicator("x1", always=True), pp.Standardize()])
    pipeline = make_pipeline(SimpleImputer(), RecipeTransformer(recipe)).fit(X)
    assert sorted(pipeline.get_feature_names_out()) == ["a", "b", "b_missing"]
    np.testing.assert_allclose(
        pipeline[-1].inverse_transform(pipeline.transform(X)), X.to_numpy(), strict=True
    )
    with pytest.raises(ValueError, match="not equal to feature_names_in_"):
        RecipeTransformer(SCALED).fit(X).get_feature_names_out(["p", "q"])
    assert not hasattr(RecipeTransformer(SCALED).fit(pd.DataFrame(X.to_numpy())), "feature_names_in_")


def test_arrays_and_tables_may_follow_one_another():
    wanted = RecipeRegressor(SCALED).fit(X, Y).predict(X)
    with pytest.warns(UserWarning, match="fitted without feature names"):
        np.testing.assert_allclose(RecipeRegressor(SCALED).fit(X.to_numpy(), Y).predict(X), wanted)
    fitted = RecipeRegressor(SCALED.replace(target="y")).fit(X.assign(y=Y))
    with pytest.warns(UserWarning, match="no column names"):
        np.testing.assert_allclose(fitted.predict(X.to_numpy()), wanted)


def test_the_default_regressor_is_tuned_on_whole_groups():
    folds = RecipeRegressor(SCALED).fit(X, Y, W, G).model_.cv
    assert len(folds) == 3 and all(set(G[train]).isdisjoint(G[held]) for train, held in folds)


def test_the_fitted_preprocessor_shows_the_table_after_a_step():
    prep = RecipeRegressor(pp.Recipe([pp.Drop("b"), pp.Standardize()])).fit(X, Y).preprocessor_
    pd.testing.assert_frame_equal(prep.apply(X, until="drop"), X[["a"]], check_dtype=False)


def test_a_grid_reaches_the_default_model():
    assert RecipeClassifier(SCALED).set_params(model__C=2).fit(X, Y > 0).model_.C == 2


def test_a_fallback_needs_no_weights_to_predict():
    fitted = RecipeRegressor(SCALED, fallback=DummyRegressor(), weights="w").fit(X.assign(w=W), Y)
    assert fitted.predict(X[:1].assign(a=np.inf)).item() == pytest.approx(np.average(Y, weights=W))


@pytest.mark.parametrize("target_steps", [[], [pp.Standardize()]])
def test_durations_are_predicted_and_scored_in_seconds(target_steps):
    y, recipe = pd.to_timedelta(X["a"].round(3) + 5, "h"), pp.Recipe(target_steps=target_steps)
    fitted = RecipeRegressor(recipe, LinearRegression()).fit(X, y)
    np.testing.assert_allclose(fitted.predict(X), y.dt.total_seconds(), atol=3)
    assert fitted.score(X, y) == pytest.approx(1)
    result = pp.compare({"a": pp.Recipe(), "b": recipe}, X.assign(y=y), LinearRegression(), target="y", cv=2)
    assert result.scores.filter(metric="rmse")["score"].max() < 3
