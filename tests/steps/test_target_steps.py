import pickle

import numpy as np
import polars as pl
import pytest
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import r2_score, roc_auc_score

import prepline as pp
from prepline.sklearn import RecipeClassifier, RecipeRegressor

rng = np.random.default_rng(0)
X = rng.normal(size=400)
PRICE = np.exp(X + rng.normal(0, 0.2, size=400) + 5)
TABLE = pl.DataFrame({"x": X, "price": PRICE})
TRANSFORMS = [
    pp.Log(base=10, offset=1),
    pp.Power(),
    pp.Power(exponent=-0.5),
    pp.BoxCox(),
    pp.YeoJohnson(),
    pp.Quantile(to="normal"),
    pp.BestNormal(),
]


def recipe(*target_steps, target="price"):
    return pp.Recipe([], target=target, target_steps=target_steps)


@pytest.mark.parametrize("step", TRANSFORMS, ids=repr)
def test_predictions_come_back_in_the_original_units(step):
    prep, adjusted = recipe(step, pp.Standardize()).fit_adjust(TABLE)
    prep = pickle.loads(pickle.dumps(prep))
    np.testing.assert_allclose(prep.invert_target(adjusted["price"]), PRICE, rtol=1e-9)
    assert np.isfinite(prep.invert_target(np.linspace(-30, 30, 61))).all()
    assert prep.apply(TABLE)["price"].to_list() == prep.truth(TABLE).tolist() == PRICE.tolist()


def test_training_sees_the_winsorized_log_and_predictions_are_not_held():
    prep, adjusted = recipe(pp.Log(), pp.Winsorize()).fit_adjust(TABLE)
    logs = np.log(PRICE)
    np.testing.assert_allclose(adjusted["price"], logs.clip(*np.quantile(logs, [0.01, 0.99])))
    assert prep.invert_target([20.0]) == pytest.approx(np.exp(20))
    assert prep.truth(TABLE).tolist() == PRICE.tolist()


def test_the_regressor_agrees_with_scikit_learn():
    model = RecipeRegressor(recipe(pp.Log()), LinearRegression()).fit(TABLE)
    oracle = TransformedTargetRegressor(LinearRegression(), func=np.log, inverse_func=np.exp)
    wanted = oracle.fit(X[:, None], PRICE).predict(X[:, None])
    np.testing.assert_allclose(model.predict(TABLE.drop("price")), wanted)
    assert model.score(TABLE) == pytest.approx(r2_score(PRICE, wanted))


def test_a_target_outside_the_domain_drops_a_training_row_and_rejects_no_new_one():
    table = {"x": [1, 2, 3], "price": [0, 5, 9]}
    with pytest.warns(pp.PreplineWarning, match='1 row in which "price" has no logarithm'):
        prep, adjusted = recipe(pp.Log()).fit_adjust(table)
    assert (adjusted.height, prep.apply(table).height) == (2, 3)


def test_a_prediction_that_overflows_is_announced():
    with pytest.raises(pp.PreplineError, match="Prediction 1"):
        recipe(pp.Log()).fit(TABLE).invert_target([1.0, 1000.0])


def test_bins_define_classes():
    prep, adjusted = recipe(pp.Bin(edges=[150], labels=["cheap", "dear"])).fit_adjust(TABLE)
    wanted = np.where(PRICE < 150, "cheap", "dear").tolist()
    assert adjusted["price"].to_list() == prep.truth(TABLE).tolist() == wanted


def test_money_as_text_is_parsed_and_then_transformed(data):
    name = "Current Annual Salary"
    table = pl.read_csv(data / "Employee_Salaries_2016.csv", infer_schema=False).select("Gender", name)
    salaries = np.array([float(text.strip("$").replace(",", "")) for text in table[name]])
    prep, adjusted = recipe(pp.ParseNumber(), pp.Log(), target=name).fit_adjust(table)
    np.testing.assert_allclose(adjusted[name], np.log(salaries))
    np.testing.assert_allclose(prep.invert_target(adjusted[name]), salaries)
    np.testing.assert_array_equal(prep.truth(table), salaries)


def test_the_bank_target_is_profit_filled_with_zero_and_above_30(data):
    table = pl.read_csv(data / "bank" / "DataTraining.csv", infer_schema_length=None, null_values="NA")
    table = table.select("euribor3m", "nr.employed", "profit")
    wanted = np.nan_to_num(table["profit"].cast(pl.Float64).to_numpy()) > 30
    steps = [pp.Impute(value=0), pp.Binarize(threshold=30)]
    bank = pp.Recipe([pp.Standardize()], target="profit", target_steps=steps)
    prep, adjusted = bank.fit_adjust(table)
    assert 0 < wanted.sum() < table["profit"].count() < table.height
    np.testing.assert_array_equal(adjusted["profit"], wanted)
    np.testing.assert_array_equal(prep.truth(table), wanted)
    model = RecipeClassifier(bank).fit(table)
    assert model.score(table) == pytest.approx((model.predict(table) == wanted).mean())


@pytest.mark.parametrize(
    "step", [pp.Bin(by="tree", bins=20, output="indicators"), pp.BestNormal(by="target")]
)
def test_a_random_target_cannot_be_predicted_from_a_distinct_column(step):
    def score(step, seed):
        rng = np.random.default_rng(seed)
        table = {"x": rng.permutation(1000) + 1.0, "y": rng.integers(2, size=1000)}
        adjusted = pp.Recipe([step], target="y").fit_adjust(table)[1]
        features, y = adjusted.drop("y").to_numpy(), adjusted["y"].to_numpy()
        return roc_auc_score(y, LogisticRegression().fit(features, y).decision_function(features))

    assert np.mean([score(step, seed) for seed in range(8)]) < 0.53
    if isinstance(step, pp.Bin):
        assert score(step.replace(significance=1), 0) > 0.58
