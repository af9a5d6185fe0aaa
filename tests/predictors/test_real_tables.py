"""On real tables, each family of model predicts the same from every runtime and engine."""

import lightgbm
import numpy as np
import pytest
import xgboost
from sklearn import clone, ensemble, linear_model

import prepline as pp
from tests.export.engines import DuckDB, Onnx, Postgres, postgres  # noqa: F401
from tests.predictors.agreement import assert_exported, assert_predicts

SMALL = {"n_estimators": 5, "max_depth": 4, "random_state": 0}
# A regressor and a classifier of each family.
FAMILIES = {
    "linear": (linear_model.Ridge(), linear_model.LogisticRegression(max_iter=500)),
    "glm": (linear_model.GammaRegressor(), linear_model.SGDClassifier("log_loss", random_state=0)),
    "forest": (ensemble.RandomForestRegressor(**SMALL), ensemble.RandomForestClassifier(**SMALL)),
    "boosting": (ensemble.GradientBoostingRegressor(**SMALL), ensemble.GradientBoostingClassifier(**SMALL)),
    "histogram": (
        ensemble.HistGradientBoostingRegressor(max_iter=5),
        ensemble.HistGradientBoostingClassifier(max_iter=5),
    ),
    "lightgbm": tuple(
        kind(**SMALL, n_jobs=1, verbose=-1) for kind in (lightgbm.LGBMRegressor, lightgbm.LGBMClassifier)
    ),
    "xgboost": tuple(kind(**SMALL, n_jobs=1) for kind in (xgboost.XGBRegressor, xgboost.XGBClassifier)),
}
NUMBERS = [pp.Impute(pp.numeric(), indicator=True), pp.Standardize()]


def recipe_and_table(name, data):
    if name == "bank":
        table = pp.read_table(data / "bank/DataTraining.csv").drop("profit", "id")
        return pp.Recipe([*NUMBERS, pp.OneHot()], target="responded"), table
    if name == "adult":
        table = pp.read_table(data / "adult/adult-train.csv", header=False)
        return pp.Recipe([*NUMBERS, pp.TargetEncode("column_14"), pp.OneHot()], target="column_15"), table
    if name == "ames":
        table = pp.read_table(data / "ames/train.csv").drop("Id")
        steps = [*NUMBERS, pp.OneHot(["MSZoning", "KitchenQual"]), pp.TargetEncode()]
        return pp.Recipe(steps, target="SalePrice", target_steps=[pp.Log()]), table
    table = pp.read_table(data / "Employee_Salaries_2016.csv").drop("2016 Gross Pay Received")
    # ONNX reads neither money nor dates from text, so this recipe has the categories alone.
    return pp.Recipe(
        [
            pp.Drop(["2016 Overtime Pay", "Date First Hired"]),
            pp.OneHot(["Gender", "Department"]),
            pp.TargetEncode(),
        ],
        target="Current Annual Salary",
        target_steps=[pp.ParseNumber(), pp.Log()],
    ), table


@pytest.fixture(scope="module", params=["bank", "adult", "ames", "salaries"])
def fitted(request, data):
    recipe, table = recipe_and_table(request.param, data)
    table = table.sample(1100, shuffle=True, seed=0)
    prep, adjusted = recipe.fit_adjust(table.head(1000))
    features = adjusted.select(prep.features).to_numpy().astype(float)
    return prep, features, adjusted[recipe.target].to_numpy(), table.tail(100).drop(recipe.target)


@pytest.mark.parametrize("family", FAMILIES)
def test_predictions_equal_the_models_own(fitted, family, postgres):  # noqa: F811
    prep, features, target, new = fitted
    classes = None
    model = clone(FAMILIES[family][target.dtype == object])
    if family == "xgboost" and target.dtype == object:
        classes, target = np.unique(target, return_inverse=True)
    scorer = prep.with_model(model.fit(features, target), classes=classes)
    assert_predicts(scorer, new, model, prep.apply_matrix(new), undo=np.log)
    for engine in DuckDB(), Postgres(postgres), Onnx():
        assert_exported(engine, scorer, new)
