"""The estimators as one file, and in the format that MLflow uses by default."""

import lightgbm
import numpy as np
import polars as pl
import pytest
import skops.io
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier

import prepline as pp
from prepline.sklearn import RecipeClassifier, RecipeRegressor, RecipeTransformer
from tests.predictors.agreement import assert_close

RNG = np.random.default_rng(0)
AGE = RNG.uniform(20, 80, 300)
TABLE = pl.DataFrame({"age [years]": AGE, "plan": RNG.choice(["basic", "plus", "a, b"], 300)})
NEW = pl.concat([TABLE.head(20), pl.DataFrame({"age [years]": [-4000.0], "plan": ["gold"]})])
PRICE = np.exp(RNG.normal(AGE / 10))
CLASS = np.array(["low", "middle", "high"])[np.digitize(RNG.normal(AGE, 8), [60, 72])]
CHECK = pp.CheckRange("age [years]", low=0)
BALANCED = pp.Recipe([CHECK, pp.Standardize(), pp.OneHot(), pp.Oversample()])
LIGHT = lightgbm.LGBMRegressor(n_estimators=5, verbose=-1, n_jobs=1)
ESTIMATORS = {
    "logged": RecipeRegressor(pp.Recipe([CHECK, pp.OneHot()], target_steps=[pp.Log()]), LIGHT, fallback=100),
    "calibrated": RecipeClassifier(BALANCED, RandomForestClassifier(5, random_state=0), fallback="low"),
    "uncorrected": RecipeClassifier(BALANCED, fallback="low", correct=False),
    "auto": RecipeRegressor(),
    "auto with trees": RecipeRegressor(model=HistGradientBoostingRegressor(max_iter=5)),
}


@pytest.fixture(scope="module", params=ESTIMATORS)
def estimator(request):
    own = ESTIMATORS[request.param]
    return own.fit(TABLE, CLASS if isinstance(own, RecipeClassifier) else PRICE)


def assert_alike(found, estimator):
    if isinstance(estimator, RecipeRegressor):
        return assert_close(found.predict(NEW), estimator.predict(NEW))
    assert found.predict(NEW).tolist() == estimator.predict(NEW).tolist()
    assert_close(found.predict_proba(NEW), estimator.predict_proba(NEW))


def through_skops(estimator):
    data = skops.io.dumps(estimator)
    return skops.io.loads(data, trusted=skops.io.get_untrusted_types(data=data))


def test_a_saved_estimator_predicts_the_same(estimator, tmp_path):
    estimator.save(tmp_path / "a.prep")
    assert_alike(pp.load(tmp_path / "a.prep"), estimator)


def test_an_estimator_survives_skops(estimator):
    assert_alike(through_skops(estimator), estimator)


def test_a_transformer_with_selectors_and_formulas_survives_skops():
    steps = [
        pp.Derive(old=pp.col("age [years]") > 65),
        pp.Standardize(pp.numeric() - pp.matches("^x")),
        pp.OneHot(),
    ]
    transformer = RecipeTransformer(pp.Recipe(steps)).fit(TABLE)
    loaded = through_skops(transformer)
    assert_close(loaded.transform(NEW), transformer.transform(NEW))
    assert_close(loaded.fit(TABLE).transform(NEW), transformer.transform(NEW))


def test_an_estimator_as_the_fallback_cannot_be_saved(tmp_path):
    estimator = RecipeRegressor(pp.Recipe([pp.OneHot()]), fallback=DummyRegressor()).fit(TABLE, PRICE)
    with pytest.raises(pp.PreplineError, match="estimator as its fallback"):
        estimator.save(tmp_path / "a.prep")
