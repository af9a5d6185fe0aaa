import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import prepline as pp

TABLE = {"a": [1.0, None, 3.0], "b": [2.0, 5.0, 4.0], "town": ["Ely", "Rye", "Ely"]}


@pytest.fixture(scope="module")
def prep():
    fitted = pp.Recipe([pp.ImputeNeighbors(k=1), pp.Derive(ratio="a / b"), pp.OneHot()]).fit(TABLE)
    assert fitted.features == ["a", "b", "town_Ely", "town_Rye", "ratio"]
    return fitted


def test_shares_are_equal_and_filling_gaps_earns_none(prep):
    assert list(prep.by_input([1, 2, 4, -16, 6]).items()) == [("town", -12), ("b", 5), ("a", 4)]


def test_named_values_match_by_name(prep):
    expected = {"a": 1, "b": 1, "town": 3}
    assert prep.by_input({"ratio": 2, "town_Rye": 3}) == expected
    assert prep.by_input(pd.Series({"ratio": 2, "town_Rye": 3})) == expected
    frame = prep.by_input(pd.DataFrame({"ratio": [2], "town_Rye": [3]}, index=["r"]))
    assert frame.loc["r"].to_dict() == expected


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_each_rows_total_is_kept(prep, form):
    values = np.random.default_rng(0).normal(size=(3, 5))
    summed = prep.by_input(form(values))
    assert summed.sum_horizontal().to_numpy() == pytest.approx(values.sum(axis=1))
    assert summed["town"].to_numpy() == pytest.approx(values[:, 2] + values[:, 3])


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([1, 2], "5 features"),
        ({"ration": 1}, 'Did you mean "ratio"'),
        (["x"] * 5, "numbers"),
        (np.ones((2, 5, 6)), "either axis"),
    ],
)
def test_bad_values(prep, values, message):
    with pytest.raises(pp.PreplineError, match=message):
        prep.by_input(values)


@pytest.fixture(scope="module")
def fitted():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"age": rng.normal(size=200), "town": rng.choice(["Ely", "Rye", "Wye"], 200)})
    prep = pp.Recipe([pp.OneHot()]).fit(table)
    return prep, prep.apply(table).astype(float), table.age + (table.town == "Ely") + rng.normal(size=200)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("classes", [0, 3])
def test_lightgbms_contributions_sum_to_its_predictions(fitted, form, classes):
    lightgbm = pytest.importorskip("lightgbm")
    prep, x, y = fitted
    kind, y = (
        (lightgbm.LGBMClassifier, pd.qcut(y, 3, labels=False)) if classes else (lightgbm.LGBMRegressor, y)
    )
    booster = kind(n_estimators=5, n_jobs=1, verbose=-1).fit(x, y).booster_
    summed = prep.by_input(booster.predict(form(x), pred_contrib=True))
    each = booster.predict(x, pred_contrib=True).reshape(200, -1, 5)
    scores = booster.predict(x, raw_score=True).reshape(200, -1)
    tables = summed if classes else [summed]
    assert len(tables) == max(classes, 1)
    for at, table in enumerate(tables):
        assert table.columns == ["age", "town", "(base value)"]
        assert table["town"].to_numpy() == pytest.approx(each[:, at, 1:4].sum(axis=1))
        assert table.sum_horizontal().to_numpy() == pytest.approx(scores[:, at])


@pytest.mark.heavy
def test_shap_explanations_stay_explanations(fitted):
    shap = pytest.importorskip("shap")
    prep, x, y = fitted
    x = x[x.columns[::-1]]
    for model in (
        RandomForestRegressor(3).fit(x, y),
        RandomForestClassifier(3).fit(x, pd.qcut(y, 4, labels=False)),
    ):
        given = shap.TreeExplainer(model)(x[:4])
        summed = prep.by_input(given)
        assert summed.feature_names == ["age", "town"]
        assert summed[:, "town"].values == pytest.approx(given.values[:, :3].sum(axis=1))
        predicted = getattr(model, "predict_proba", model.predict)(x[:4])
        assert summed.values.sum(axis=1) + summed.base_values == pytest.approx(predicted)
        assert prep.by_input(given[0]).values == pytest.approx(summed.values[0])
    assert prep.by_input(given.values[:, ::-1])[2]["age"].to_numpy() == pytest.approx(given.values[:, 3, 2])


def test_xgboosts_contributions_for_each_class(fitted):
    xgboost = pytest.importorskip("xgboost")
    prep, x, y = fitted
    rows = xgboost.DMatrix(x, pd.qcut(y, 3, labels=False))
    booster = xgboost.train({"objective": "multi:softprob", "num_class": 3, "nthread": 1}, rows, 2)
    totals = [table.sum_horizontal() for table in prep.by_input(booster.predict(rows, pred_contribs=True))]
    assert np.transpose(totals) == pytest.approx(booster.predict(rows, output_margin=True), abs=1e-5)
