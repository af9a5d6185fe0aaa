"""Each library's own predictions are the oracle for the copy that a program holds."""

import warnings

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xgboost
from scipy import sparse
from sklearn import clone, ensemble, linear_model, svm, tree
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.utils import get_tags

import prepline as pp
from prepline.predictors import sklearn_trees
from prepline.predictors.trees import float32_cuts
from tests.export.engines import DuckDB, Onnx, engine, postgres  # noqa: F401
from tests.predictors.agreement import assert_exported, assert_predicts
from tests.spark_session import spark  # noqa: F401

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.ConvergenceWarning", "ignore:X does not have valid"
)


def light(kind, **params):
    return kind(
        **{"n_estimators": 6, "num_leaves": 7, "min_child_samples": 5, "n_jobs": 1, "verbose": -1, **params}
    )


def extreme(kind, **params):
    return kind(**{"n_estimators": 6, "max_depth": 3, "n_jobs": 1, **params})


def generated(seed, rows=300, gaps=True):
    """Features with zeros, gaps and a column of category codes, and a positive target that depends on them all."""
    rng = np.random.default_rng(seed)
    x = np.column_stack([rng.normal(size=(rows, 2)), rng.integers(0, 40, rows), rng.integers(-1, 2, rows)])
    y = np.exp(x[:, 0] / 2) + (x[:, 1] > 0.1) + x[:, 2] % 3 + (x[:, 3] == 0) + rng.random(rows)
    if gaps:
        x[rng.random(rows) < 0.2 * (y > 3), 0] = np.nan
        x[rng.random(rows) < 0.1, 2] = np.nan
    if seed and gaps:
        x[rng.random(x.shape) < 0.05] = np.nan
        x[:6, 2] = [-1, -0.5, 2.5, 40, 1000, 1e10]
    return x, y


def targets(y, classes):
    return np.digitize(y, np.quantile(y, np.arange(1, classes) / classes)) if classes else y


R, C = lightgbm.LGBMRegressor, lightgbm.LGBMClassifier
XR, XC = xgboost.XGBRegressor, xgboost.XGBClassifier
CODES = {"feature_types": ["q", "q", "c", "q"], "enable_categorical": True}
REGRESSORS = [
    linear_model.RidgeCV(),
    linear_model.Lasso(0.1),
    linear_model.LinearRegression(fit_intercept=False),
    linear_model.HuberRegressor(),
    linear_model.SGDRegressor(eta0=1e-4, random_state=0),
    linear_model.PoissonRegressor(),
    linear_model.GammaRegressor(),
    linear_model.TweedieRegressor(power=0),
    linear_model.TweedieRegressor(power=1.5),
    svm.LinearSVR(random_state=0),
    tree.DecisionTreeRegressor(random_state=0),
    ensemble.RandomForestRegressor(4, max_leaf_nodes=20, random_state=0),
    ensemble.ExtraTreesRegressor(3, random_state=0),
    ensemble.GradientBoostingRegressor(n_estimators=6, loss="huber"),
    ensemble.HistGradientBoostingRegressor(max_iter=6, loss="poisson"),
    ensemble.HistGradientBoostingRegressor(max_iter=6, categorical_features=[2], min_samples_leaf=5),
    light(R),
    light(R, zero_as_missing=True),
    light(R, use_missing=False),
    light(R, objective="tweedie"),
    light(R, reg_sqrt=True),
    light(R, boosting_type="dart"),
    light(R, boosting_type="rf", subsample=0.7, subsample_freq=1),
    light(R, min_child_samples=1000),
    extreme(XR),
    extreme(XR, **CODES),
    extreme(XR, objective="count:poisson", tree_method="exact", gamma=1),
    extreme(XR, booster="dart", rate_drop=0.5),
    extreme(XR, missing=0.0),
    extreme(xgboost.XGBRFRegressor),
]
CLASSIFIERS = [
    linear_model.LogisticRegression(),
    linear_model.SGDClassifier("log_loss", alpha=1, random_state=0),
    linear_model.RidgeClassifier(),
    svm.LinearSVC(),
    LinearDiscriminantAnalysis(),
    ensemble.RandomForestClassifier(4, random_state=0),
    ensemble.GradientBoostingClassifier(n_estimators=4),
    ensemble.HistGradientBoostingClassifier(max_iter=4, categorical_features=[2]),
    light(C),
    light(C, objective="multiclassova", sigmoid=0.7),
    extreme(XC, **CODES),
]
CASES = [(model, 0) for model in REGRESSORS] + [
    (model, classes) for model in CLASSIFIERS for classes in (2, 3)
]
CASES += [(ensemble.GradientBoostingClassifier(n_estimators=4, loss="exponential"), 2)]
CASES += [(extreme(XC, objective="multi:softmax"), 3)]


@pytest.fixture(scope="module")
def prep():
    return pp.Recipe([]).fit(pl.DataFrame(generated(0)[0], list("abcd")))


def frame(x):
    return pl.DataFrame(x, list("abcd"), nan_to_null=True)


@pytest.mark.parametrize(("model", "classes"), CASES, ids=lambda case: type(case).__name__)
def test_a_model_predicts_as_its_library_does(prep, model, classes):
    gaps = get_tags(model).input_tags.allow_nan
    (x, y), (new, _) = generated(0, gaps=gaps), generated(1, 100, gaps)
    model = clone(model).set_params(**{"num_class": classes} if "sigmoid" in model.get_params() else {})
    model.fit(x, targets(y, classes))
    assert_predicts(prep.with_model(model), frame(new), model, new)


def test_boosters_with_categories_export_to_every_engine(prep, engine):  # noqa: F811
    classes = 3
    (x, y), (new, _) = generated(0), generated(1, 60)
    light_model = light(C if classes else R, min_data_per_group=5, cat_smooth=1, zero_as_missing=True)
    light_model.fit(x, targets(y, classes), categorical_feature=[2])
    for model in light_model, extreme(XC if classes else XR, **CODES).fit(x, targets(y, classes)):
        scorer = prep.with_model(model)
        assert any(
            node.attrs["sizes"].any()
            for node in pp.program.graph.walk(scorer.program.roots)
            if node.op == "forest"
        )
        assert_predicts(scorer, frame(new), model, new)
        assert_exported(engine, scorer, frame(new))


def test_a_very_deep_tree_runs_everywhere(engine):  # noqa: F811
    x = np.arange(400.0)
    model = tree.DecisionTreeRegressor().fit(x[:, None], x % 2 * (1 + x / 1000))
    assert model.get_depth() > 200
    scorer, table = pp.Recipe([]).fit({"x": x}).with_model(model), pl.DataFrame({"x": x[::7]})
    assert_predicts(scorer, table, model, x[::7, None])
    assert_exported(engine, scorer, table)


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_the_libraries_own_boosters(prep, classes):
    (x, y), (new, _) = generated(0), generated(1, 50)
    for model in light(C if classes else R), extreme(XC if classes else XR):
        model.fit(x, targets(y, classes))
        booster = model.booster_ if hasattr(model, "booster_") else model.get_booster()
        assert_predicts(prep.with_model(booster), frame(new), model, new)


def test_early_stopping_ends_at_the_best_iteration(prep):
    (x, y), (new, _) = generated(0), generated(1, 50)
    held = [(x[:50], y[50:100])]
    extreme_model = extreme(XR, n_estimators=30, early_stopping_rounds=5).fit(
        x, y, eval_set=held, verbose=False
    )
    assert extreme_model.best_iteration + 1 < extreme_model.get_booster().num_boosted_rounds()
    assert_predicts(prep.with_model(extreme_model), frame(new), extreme_model, new)


def test_a_search_stands_for_its_best_model(prep):
    x, y = generated(0, gaps=False)
    search = GridSearchCV(linear_model.Ridge(), {"alpha": [1, 100]}, cv=2).fit(x, y)
    assert_predicts(prep.with_model(search), frame(x[:20]), search, x[:20])


@pytest.mark.parametrize(
    "model",
    [
        light(R, min_data_per_group=5, cat_smooth=1),
        extreme(XR, enable_categorical=True),
        ensemble.HistGradientBoostingRegressor(max_iter=5),
    ],
    ids=lambda model: type(model).__name__,
)
def test_native_categories_from_a_frame(model):
    rng = np.random.default_rng(0)
    towns = np.array(["Zug", "Bern", "Genève", "Chur", "Sion", "Aarau", None], object)
    codes = rng.integers(0, 7, 400)
    table = pd.DataFrame(
        {"size": rng.normal(size=400), "town": towns[codes], "y": codes % 3 + rng.random(400)}
    )
    prep, adjusted = pp.Recipe([pp.NativeCategories("town")], target="y").fit_adjust(table)
    model = clone(model).fit(adjusted[prep.features], adjusted["y"])
    new = table.head(40).assign(town=[*towns, "Biel"] * 5)
    np.testing.assert_allclose(
        prep.with_model(model).predict(new), model.predict(prep.apply(new)[prep.features]), 1e-6
    )


@pytest.mark.parametrize(
    "model", [light(R), extreme(XR, enable_categorical=True)], ids=["lightgbm", "xgboost"]
)
def test_categories_that_the_model_numbers_in_its_own_way_are_refused(prep, model):
    x, y = generated(0, gaps=False)
    table = pd.DataFrame(x, columns=list("abcd")).astype({"d": int}).astype({"d": "category"})
    with pytest.raises(pp.PreplineError, match="NativeCategories"):
        prep.with_model(clone(model).fit(table, y))


def test_xgboost_on_a_sparse_matrix_must_be_declared():
    table = pl.DataFrame({"plan": ["a", "b", "c"] * 20, "y": [1.0, 5.0, 9.0] * 20})
    prep = pp.Recipe([pp.OneHot()], target="y").fit(table)
    features = sparse.csr_matrix(prep.apply_matrix(table))
    model = extreme(XR).fit(features, table["y"])
    with pytest.raises(pp.PreplineError, match="sparse=True"):
        prep.with_model(model)
    assert_predicts(prep.with_model(model, sparse=True), table, model, features)


def test_columns_are_matched_by_name(prep):
    x, y = generated(0, gaps=False)
    table = pd.DataFrame(x, columns=list("abcd"))
    for model in linear_model.Ridge(), light(R), extreme(XR):
        model.fit(table[["d", "a", "c"]], y)
        assert_predicts(prep.with_model(model), frame(x[:20]), model, table[["d", "a", "c"]][:20])


def test_float32_cuts_are_the_last_double_on_the_left():
    rng = np.random.default_rng(0)
    thresholds = np.concatenate([rng.normal(size=500) * 10.0 ** rng.integers(-45, 38, 500), [0, 0.5, 1, -2]])
    cuts = np.array(float32_cuts(thresholds))
    assert (cuts.astype(np.float32) <= thresholds).all()
    assert (np.nextafter(cuts, np.inf).astype(np.float32) > thresholds).all()


def test_the_check_finds_thresholds_that_are_one_double_off(prep, monkeypatch):
    model = ensemble.RandomForestRegressor(3, random_state=0).fit(*generated(0))
    monkeypatch.setattr(sklearn_trees, "float32_cuts", lambda cuts: np.nextafter(float32_cuts(cuts), np.inf))
    with pytest.raises(pp.PreplineError, match="on a synthetic row"):
        prep.with_model(model)


class Clipped(linear_model.Ridge):
    def predict(self, x):
        return super().predict(x).clip(0)


X, Y = generated(0, gaps=False)
REFUSED = [
    (lambda: Clipped().fit(X, Y), "on a synthetic row"),
    (
        lambda: ensemble.GradientBoostingRegressor(n_estimators=2, init=linear_model.Ridge()).fit(X, Y),
        "synthetic",
    ),
    (lambda: linear_model.SGDClassifier("modified_huber").fit(X, Y > 3), "synthetic"),
    (lambda: extreme(XC).fit(X, Y < 0), "two or more classes"),
    (lambda: KNeighborsRegressor().fit(X, Y), "its kind is not supported"),
    (linear_model.Ridge, "not a fitted model"),
    (lambda: light(R), "not a fitted model"),
    (lambda: extreme(XR), "not a fitted model"),
    (lambda: "model.pkl", "not a fitted model"),
    (lambda: linear_model.Ridge().fit(X[:, :3], Y), "3 columns, and there are 4 features"),
    (lambda: linear_model.Ridge().fit(pd.DataFrame(X, columns=["a", "b", "c", "id"]), Y), '"id"'),
    (lambda: linear_model.Ridge().fit(X, X[:, :2]), "several targets"),
    (lambda: tree.DecisionTreeRegressor().fit(X, X[:, :2]), "several targets"),
    (lambda: extreme(XR).fit(X, X[:, :2]), "several targets"),
    (lambda: extreme(XC).fit(X, X[:, :2] > 0), "several targets"),
    (lambda: light(R, linear_tree=True).fit(X, Y), "linear models in its leaves"),
    (lambda: XR(booster="gblinear", n_estimators=2).fit(X, Y), "gblinear"),
    (lambda: extreme(XC, objective="binary:hinge").fit(X, Y > 3), "binary:hinge"),
    (lambda: extreme(XC, multi_strategy="multi_output_tree").fit(X, targets(Y, 3)), "multi_output_tree"),
]


@pytest.mark.parametrize(("make", "message"), REFUSED)
def test_what_differs_or_is_unsupported_is_refused(prep, make, message):
    with warnings.catch_warnings(action="ignore"):
        model = make()
    with pytest.raises(pp.PreplineError, match=message):
        prep.with_model(model)


@pytest.mark.parametrize("step", [pp.Cyclic("x", period=12), pp.YeoJohnson("x")], ids=["cyclic", "power"])
def test_the_last_digit_of_a_feature_decides_no_split(step):
    """Trees split between mirrored months whose cosines differ by rounding, and at the very values of training."""
    rng = np.random.default_rng(0)
    x = rng.integers(1, 13 if isinstance(step, pp.Cyclic) else 400, 3000)
    table = pl.DataFrame({"x": x.astype(float)})
    prep = pp.Recipe([step]).fit(table)
    model = ensemble.HistGradientBoostingRegressor(max_iter=10, min_samples_leaf=1)
    model.fit(prep.apply_matrix(table), rng.normal(size=400)[x])
    scorer, new = prep.with_model(model), table.unique(maintain_order=True)
    assert_predicts(scorer, new, model, prep.apply_matrix(new))
    for each in DuckDB(), Onnx():
        assert_exported(each, scorer, new)
