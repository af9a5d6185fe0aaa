from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import (
    ElasticNetCV,
    Lasso,
    LinearRegression,
    LogisticRegression,
    LogisticRegressionCV,
)
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.neighbors import KNeighborsRegressor
from sklearn.preprocessing import StandardScaler

import prepline as pp
from prepline.steps.selection import judges


def planted(classes=False, rows=400):
    """The target follows b, d and one level of kind. The columns' units and gaps must not matter."""
    rng = np.random.default_rng(0)
    x, kind = rng.normal(size=(rows, 6)), rng.integers(3, size=rows)
    y = 2 * x[:, 1] - 2 * x[:, 3] + 4 * (kind == 1) + rng.normal(size=rows) / 3
    x[:5, 1] = np.nan
    table = pl.DataFrame(x * [1e-6, 1e6, 1, 1e-6, 1, 1] + [0, 0, 1e9, 0, 0, 0], schema=list("abcdef"))
    target = np.array([*"xyz"])[np.digitize(y, [0, 3])] if classes else y
    return table.with_columns(kind=kind.astype(str), same=1.0, y=target)


def chosen(step, table):
    return pp.Recipe([pp.OneHot(), step], target="y").fit(table).features


@pytest.mark.parametrize("classes", [False, True])
@pytest.mark.parametrize(
    "step",
    [
        pp.SelectByModel(top=3),
        pp.SelectByModel(model="forest", top=3),
        *(
            pp.SelectBySearch(direction=direction, top=3)
            for direction in ("forward", "backward", "recursive")
        ),
    ],
    ids=repr,
)
def test_planted_features_are_found(step, classes):
    assert chosen(step, planted(classes)) == ["b", "d", "kind_1"]


@pytest.mark.parametrize("direction", ["forward", "backward", "recursive"])
def test_a_search_finds_the_size_by_itself(direction):
    rng = np.random.default_rng(1)
    table = pl.DataFrame(rng.normal(size=(5000, 8)), schema=list("abcdefgh"))
    for noise in (0, rng.normal(size=5000)):
        step = pp.SelectBySearch(direction=direction)
        assert chosen(step, table.with_columns(y=pl.col("b") - pl.col("g") + noise)) == ["b", "g"]


@pytest.mark.parametrize(
    ("step", "classes"),
    [
        (pp.SelectByModel(model=Lasso(0.3)), False),
        (pp.SelectByModel(model=LogisticRegression(l1_ratio=1, solver="saga", C=0.02)), True),
        (pp.SelectByModel(model=ElasticNetCV(l1_ratio=np.array([0.9, 1]), alphas=[0.3])), False),
        (pp.SelectByModel(model=KNeighborsRegressor(), top=3), False),
        (pp.SelectBySearch(model=LinearRegression(), top=3, folds=2), False),
        (pp.SelectBySearch(model=LogisticRegression(), top=3, folds=2), True),
    ],
    ids=repr,
)
def test_any_estimator_serves(step, classes):
    assert chosen(step, planted(classes)) == ["b", "d", "kind_1"]


def test_an_estimator_is_cloned_and_seeded():
    model = ExtraTreesRegressor(5)
    recipe = pp.Recipe([pp.SelectByModel(model=model)], target="y")
    first = recipe.fit(planted()).describe().learned
    assert model.random_state is None
    assert not hasattr(model, "estimators_")
    model.set_params(n_estimators=1)
    assert recipe.fit(planted()).describe().learned == first


def test_the_quick_linear_trials_equal_refitting():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 6)) + rng.normal(size=(200, 1))
    y = x[:, :2] + rng.normal(size=(200, 2)) + 3
    splits = list(KFold(4).split(x))
    judge = judges.LeastSquares(SimpleNamespace(x=x, y=y, numbers=y, weights=None, splits=splits))

    def refitted(columns):
        return ((cross_val_predict(LinearRegression(), x[:, columns], y, cv=splits) - y) ** 2).sum() / len(y)

    some = np.array([4, 1, 2])
    assert judge.loss(some) == pytest.approx(refitted(some), rel=1e-5)
    assert judge.adding(some, np.array([0, 5])) == pytest.approx(
        [refitted([*some, j]) for j in (0, 5)], rel=1e-5
    )
    assert judge.removing(some) == pytest.approx([refitted(np.delete(some, at)) for at in range(3)], rel=1e-5)


@pytest.mark.parametrize("step", [pp.SelectByModel(top=3), pp.SelectBySearch(top=3)], ids=repr)
def test_a_sample_that_stays_sparse_gives_the_same(step, monkeypatch):
    monkeypatch.setattr(judges, "_DENSE_CELLS", 0)
    assert chosen(step, planted()) == ["b", "d", "kind_1"]


@pytest.mark.parametrize(
    ("steps", "classes", "message"),
    [
        ([pp.SelectByModel(model=LogisticRegression())], False, "is a classifier"),
        ([pp.SelectByModel(model=Lasso())], True, "is a regressor"),
        ([pp.SelectByModel(model=Lasso(alpha=-1))], False, "the model failed"),
        ([pp.Smote(), pp.SelectBySearch()], True, "synthetic rows"),
        ([pp.OneHot("a"), pp.SelectBySearch(model="forest", direction="backward")], False, "at most 100"),
    ],
)
def test_refusals(steps, classes, message):
    with pytest.raises(pp.PreplineError, match=message):
        pp.Recipe(steps, target="y").fit(planted(classes))


def test_a_model_must_be_an_estimator():
    for model in ("ridge", Lasso, 3, StandardScaler()):
        with pytest.raises(pp.PreplineError, match="scikit-learn estimator"):
            pp.SelectByModel(model=model)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_a_model_without_an_l1_penalty_keeps_the_features_above_the_mean():
    kept = chosen(pp.SelectByModel(model=LogisticRegressionCV(Cs=[1.0], cv=2)), planted(classes=True))
    assert {"b", "d", "kind_1"} <= set(kept)
    assert not {*"acef"} & set(kept)


def test_keeping_nothing_names_the_step():
    with pytest.raises(pp.PreplineError, match=r"SelectByModel \(step 2\): no feature tells enough"):
        chosen(pp.SelectByModel(model=Lasso(1000)), planted())
