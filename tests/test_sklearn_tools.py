import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.dummy import DummyRegressor
from sklearn.exceptions import DataConversionWarning
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC

import prepline as pp
from prepline.sklearn import RecipeClassifier, RecipeRegressor

PLAIN = pp.Recipe([pp.Impute(), pp.Standardize(), pp.OneHot()])
rng = np.random.default_rng(0)
X = pd.DataFrame({"x": rng.normal(size=120), "c": rng.choice(["a", "b", None], 120)}, np.arange(120) // 2)
HIGH = (X["x"] > 0).to_numpy()


def test_weights_follow_their_rows():
    weights, y = rng.random(120), rng.normal(size=120)
    recipe = pp.Recipe([pp.CheckRange("x", high=0, outside="reject"), pp.OneHot()])
    with pytest.warns(pp.PreplineWarning):
        fitted = RecipeRegressor(recipe, DummyRegressor(), DummyRegressor()).fit(X, y, weights)
    kept, every = np.average(y[~HIGH], weights=weights[~HIGH]), np.average(y, weights=weights)
    np.testing.assert_allclose(fitted.predict(X), np.where(HIGH, every, kept))
    with pytest.raises(pp.PreplineError, match="takes no sample_weight"):
        RecipeClassifier(PLAIN, KNeighborsClassifier()).fit(X, HIGH, weights)


def test_decision_function_is_the_models():
    fitted = RecipeClassifier(PLAIN, LinearSVC()).fit(X, HIGH)
    features = fitted.preprocessor_.apply_matrix(X)
    np.testing.assert_allclose(
        fitted.decision_function(X), LinearSVC().fit(features, HIGH).decision_function(features), atol=1e-3
    )
    assert fitted.get_feature_names_out().tolist() == ["x", "c_a", "c_b"]
    assert not hasattr(RecipeClassifier(PLAIN, KNeighborsClassifier()), "decision_function")
    assert not hasattr(RecipeClassifier(PLAIN, fallback=True), "decision_function")


@pytest.mark.parametrize("recipe", [PLAIN, "auto"])
@pytest.mark.parametrize(
    ("labels", "dtype"),
    [
        ([5, 10], "int8"), ([5, 10], "Int64"), ([5, 10], "category"), ([False, True], "category"),
        ([False, True], "boolean"), (["01", "2.5"], "str"), (["No", "Yes"], "category"),
    ],
)  # fmt: skip
def test_labels_come_back_as_given(recipe, labels, dtype):
    y = pd.Series([labels[int(high)] for high in HIGH ^ (np.arange(120) % 15 == 0)], X.index, dtype)
    fitted = RecipeClassifier(recipe).fit(X, y)
    assert [(label, type(label)) for label in fitted.classes_.tolist()] == [(v, type(v)) for v in labels]
    assert fitted.score(X, y) == np.mean(fitted.predict(X) == np.array(y.tolist())) > 0.8


def test_a_target_may_be_a_frame_of_one_column():
    y = 2 * X[["x"]]
    with pytest.warns(DataConversionWarning):
        fitted = RecipeRegressor(PLAIN, LinearRegression()).fit(X, y)
    assert fitted.score(X, y) == pytest.approx(1)


def test_prediction_calibration_and_importance_tools():
    y = np.where(HIGH, "up", "down")
    chances = cross_val_predict(RecipeClassifier(PLAIN), X, y, cv=3, method="predict_proba")
    assert np.mean((chances[:, 1] > 0.5) == HIGH) > 0.9
    calibrated = CalibratedClassifierCV(RecipeClassifier(PLAIN, LinearSVC()), cv=3).fit(X, y)
    assert calibrated.score(X, y) > 0.9
    falls = permutation_importance(RecipeClassifier(PLAIN).fit(X, y), X, y, random_state=0).importances_mean
    assert falls[0] > 0.3 and abs(falls[1]) < 0.05
