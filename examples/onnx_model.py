"""Join a preprocessor and a model into one ONNX file, which takes raw columns and gives house prices.

Usage: python examples/onnx_model.py DATA_FOLDER
"""

import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import polars as pl
from skl2onnx import to_onnx
from sklearn.linear_model import Ridge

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
prep, adjusted = pp.Recipe(steps, target="SalePrice", ids=["Id"]).fit_adjust(train)
features = adjusted.select(prep.features).to_numpy().astype(np.float64)
model = Ridge(alpha=10).fit(features, adjusted["SalePrice"])

# Two models can be merged only if they declare the same versions, so the second takes those of the first.
front = prep.to_onnx()
versions = {opset.domain: opset.version for opset in front.opset_import}
back = to_onnx(model, features[:1], target_opset=versions)
back.ir_version = front.ir_version
del back.opset_import[:]
back.opset_import.extend(front.opset_import)
joined = onnx.compose.merge_models(
    front, back, io_map=[("features", "X")], outputs=["model/variable", "rejected"], prefix2="model/"
)
onnx.save(joined, "ames.onnx")

# From here on, a service needs only the file and ONNX Runtime.
session = onnxruntime.InferenceSession("ames.onnx")
columns = {
    given.name: new[given.name].cast(pl.String).fill_null("").to_numpy()
    if given.type == "tensor(string)"
    else new[given.name].cast(pl.Float64).to_numpy()
    for given in session.get_inputs()
}
prices, rejected = session.run(["model/variable", "rejected"], columns)

expected = model.predict(prep.apply_matrix(new, on_reject="drop"))
np.testing.assert_allclose(prices[~rejected, 0], expected, rtol=1e-9)
print(f"ames.onnx takes {len(columns)} columns and rejects {rejected.sum()} of {len(rejected):,} houses.")
print(f"Its prices agree with Python's to within ${np.abs(prices[~rejected, 0] - expected).max():.1g}.")
