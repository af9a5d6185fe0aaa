"""Join a preprocessor and a model into one ONNX file, which takes raw columns and gives house prices.

Usage: python examples/onnx_model.py DATA_FOLDER
"""

import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import polars as pl
from sklearn.ensemble import RandomForestRegressor

import prepline as pp

data = Path(sys.argv[1])
train, new = (pp.read_table(data / "ames" / name) for name in ("train.csv", "test.csv"))

steps = [
    pp.CheckRange("GrLivArea", high=5000),
    pp.Impute(pp.numeric(), strategy="median", indicator=True),
    pp.YeoJohnson(["LotArea", "GrLivArea"]),
    pp.Standardize(),
    pp.OneHot(min_count=10),
]
recipe = pp.Recipe(steps, target="SalePrice", ids=["Id"], target_steps=[pp.Log()])
prep, adjusted = recipe.fit_adjust(train)
features = adjusted.select(prep.features).to_numpy().astype(np.float64)
model = RandomForestRegressor(20, min_samples_leaf=5, random_state=0).fit(features, adjusted["SalePrice"])

# The model predicts the log of the price, and the file undoes that.
onnx.save(prep.with_model(model).to_onnx(), "ames.onnx")

# From here on, a service needs only the file and ONNX Runtime.
session = onnxruntime.InferenceSession("ames.onnx")
columns = {
    given.name: new[given.name].cast(pl.String).fill_null("").to_numpy()
    if given.type == "tensor(string)"
    else new[given.name].cast(pl.Float64).to_numpy()
    for given in session.get_inputs()
}
prices, rejected = session.run(["prediction", "rejected"], columns)

expected = prep.invert_target(model.predict(prep.apply_matrix(new, on_reject="drop")))
np.testing.assert_allclose(prices[~rejected], expected, rtol=1e-9)
print(f"ames.onnx takes {len(columns)} columns and rejects {rejected.sum()} of {len(rejected):,} houses.")
print(f"Its prices agree with Python's to within ${np.abs(prices[~rejected] - expected).max():.1g}.")
