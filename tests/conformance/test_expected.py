"""One value for every step that comes from elsewhere: worked out by hand, or by NumPy, SciPy or scikit-learn.

The other conformance tests show that the runtimes agree, which they would on a wrong formula too.
"""

# ruff: noqa: E501
import datetime as dt
import hashlib
import math
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn import decomposition, impute, preprocessing
from sklearn.feature_extraction.text import TfidfVectorizer

import prepline as pp
from prepline.steps.registry import built_in
from tests import tiny_models

pytestmark = pytest.mark.filterwarnings("ignore::prepline.PreplineWarning")

nan = math.nan
_rng = np.random.default_rng(0)
X, M = _rng.lognormal(size=(40, 1)), _rng.normal(size=(40, 3))
GAPPY = np.where(_rng.random((40, 3)) < 0.1, nan, M)
SIGNAL = {"a": M[:, 0], "b": M[:, 1], "c": M[:, 2], "y": 3 * M[:, 1] + 0.01 * X[:, 0]}
PLANS = {"c": ["b", "a", "b", "c", "b"]}
SHOPS = {"c": ["a", "a", "b", "b", "b", "b"], "y": [1, 1, 1, 0, 0, 0]}
LISTS = {"l": [[1, 5], [3, 4]]}
DAYS = {"d": [dt.date(2024, 2, 29), dt.date(2025, 1, 1)]}
NOTES = ["good sound", "bad sound bad", "good"]
ORANGE = {"photo": [tiny_models.encoded(np.full((8, 8, 3), (255, 51, 0), np.uint8))]}
_scratch = tempfile.TemporaryDirectory()
_folder = Path(_scratch.name)
TOKENS = tiny_models.text_model(_folder)


def column(*values):
    return [[value] for value in values]


def upright(axes):
    """Axes as rows, each turned so that its largest weight is positive."""
    return (axes * np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])[:, None]).T


# Each is a step, its training table, and what applying gives for that table: features, or NaN for a rejected row.
APPLIED = [
    (pp.OneHot(), PLANS, [[0, 1, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [0, 1, 0]]),
    (pp.Ordinal(), PLANS, column(1, 0, 1, 2, 1)),
    (pp.Hash(buckets=97, function="md5", output="index"), {"c": ["oak"]}, [[int(hashlib.md5(b"oak").hexdigest()[:15], 16) % 97]]),
    (pp.Cross(["a", "b"]), {"a": ["x", "x", "y"], "b": ["p", "q", "p"]}, [["x", "p", 1, 0, 0], ["x", "q", 0, 1, 0], ["y", "p", 0, 0, 1]]),
    (pp.Aggregate("x", by="c"), {"c": ["a", "a", "b"], "x": [1, 4, 9]}, [["a", 1, 2.5], ["a", 4, 2.5], ["b", 9, 9]]),
    (pp.NativeCategories(), PLANS, column("b", "a", "b", "c", "b")),
    (pp.CountEncode(), PLANS, column(3, 1, 3, 1, 3)),
    (pp.PoolRare(min_count=2), PLANS, column("b", "other", "b", "other", "b")),
    (pp.MultiHot(), {"l": [["a", "b"], ["b"], []]}, [[1, 1], [0, 1], [0, 0]]),
    (pp.ListStats(stats=["mean", "max"]), LISTS, [[3, 5], [3.5, 4]]),
    (pp.Unpack(), LISTS, [[1, 5], [3, 4]]),
    (pp.TargetEncode(smooth=2), SHOPS, column(*[(2 + 1) / 4] * 2, *[(1 + 1) / 6] * 4)),
    (pp.WeightOfEvidence(), SHOPS, column(*[math.log(3 / 1)] * 2, *[math.log(2 / 4)] * 4)),
    (pp.Cast("x", to="category"), {"x": [20.0, 1.5]}, column("20", "1.5")),
    (pp.Check("x > 2"), {"x": [1, 3]}, column(nan, 3)),
    (pp.Fill("x", formula="2 * w"), {"x": [None, 1], "w": [4, 5]}, [[8, 4], [1, 5]]),
    (pp.Join({"c": ["b", "a"], "fee": [7, 9]}, on="c"), {"c": ["a", "b"]}, [["a", 9], ["b", 7]]),
    (pp.ParseNumber("t"), {"t": ["$1,200.50", "($35.00)"]}, column(1200.5, -35)),
    (pp.ParseDate("t"), {"t": ["31/01/2024", "02/03/2024"]}, column(dt.datetime(2024, 1, 31), dt.datetime(2024, 3, 2))),
    (pp.Extract("t", pattern=r"-(\w+)"), {"t": ["AB-12x"]}, [["12x"]]),
    (pp.Keep("x1"), M, M[:, [1]]),
    (pp.Drop("x1"), M, M[:, [0, 2]]),
    (pp.Rename({"x1": "z"}), M, M),
    (pp.Derive(r="x0 / x1 - x2 ** 2"), M, np.column_stack([M, M[:, 0] / M[:, 1] - M[:, 2] ** 2])),
    (pp.CleanCategories(), {"c": ["Köln", " KOLN", "Köln"]}, column("koln", "koln", "koln")),
    (pp.ConvertUnits("t", to="m"), {"t": ["2 km", "10 ft"]}, column(2000, 3.048)),
    (pp.DateParts(parts=["year", "month", "day"]), DAYS, [[2024, 2, 29], [2025, 1, 1]]),
    (pp.Cyclic("x", period=24), {"x": [2, 18]}, [[0.5, math.sqrt(3) / 2], [-1, 0]]),
    (pp.Elapsed("d", since="2024-01-01"), DAYS, column(59, 366)),
    (pp.Impute(), GAPPY, impute.SimpleImputer(strategy="median").fit_transform(GAPPY)),
    (pp.DropMissingColumns(), {"a": [1, None, None], "b": [1, 2, None]}, column(1, 2, nan)),
    (pp.MissingIndicator(), {"x": [3, None]}, [[3, 0], [nan, 1]]),
    (pp.MarkMissing("x", values=[-999]), {"x": [3, -999]}, column(3, nan)),
    (pp.DropMissingRows(), {"a": [1, 2], "b": [None, 4]}, [[nan, nan], [2, 4]]),
    (pp.ImputeNeighbors(scale=False), GAPPY, impute.KNNImputer().fit_transform(GAPPY)),
    (pp.Bin(bins=4, by="width"), X, preprocessing.KBinsDiscretizer(4, encode="ordinal", strategy="uniform").fit_transform(X)),
    (pp.Quantile(), X, (stats.rankdata(X, axis=0) - 1) / 39),
    (pp.Polynomial(), X, np.hstack([X, X**2])),
    (pp.Interact(["x0", "x2"]), M, np.column_stack([M, M[:, 0] * M[:, 2]])),
    (pp.Spline(by="width"), X, preprocessing.SplineTransformer().fit_transform(X)),
    (pp.Log(base=10, offset=1), X, np.log10(X + 1)),
    (pp.Power(root=3), X, np.cbrt(X)),
    (pp.BoxCox(), X, preprocessing.PowerTransformer("box-cox").fit_transform(X)),
    (pp.YeoJohnson(), X, preprocessing.PowerTransformer().fit_transform(X)),
    (pp.BestNormal(), {"x": np.exp(stats.norm.ppf(np.arange(1, 40) / 40))}, stats.zscore(stats.norm.ppf(np.arange(1, 40) / 40))[:, None]),
    (pp.NormalizeRows(), M, preprocessing.normalize(M)),
    (pp.StandardizeRows(), M, stats.zscore(M, axis=1)),
    (pp.Standardize(), M, stats.zscore(M)),
    (pp.Center(), M, M - M.mean(axis=0)),
    (pp.MaxAbsScale(), M, preprocessing.maxabs_scale(M)),
    (pp.RobustScale(), M, preprocessing.robust_scale(M)),
    (pp.Rescale(low=-1), M, preprocessing.minmax_scale(M, (-1, 1))),
    (pp.Binarize(threshold=2), {"x": [1, 2, 3]}, column(0, 0, 1)),
    (pp.CheckRange(low=2), {"x": [1, 2, 3]}, column(nan, 2, 3)),
    (pp.Clip(low=-0.5, high=1), M, M.clip(-0.5, 1)),
    (pp.Winsorize(low=0.1, high=0.8), M, M.clip(*np.quantile(M, [0.1, 0.8], axis=0))),
    (pp.Outliers(), X, X.clip(np.quantile(X, 0.25) - 1.5 * stats.iqr(X), np.quantile(X, 0.75) + 1.5 * stats.iqr(X))),
    (pp.Pca(components=2), M, (M - M.mean(axis=0)) @ upright(decomposition.PCA(2).fit(M).components_)),
    (pp.Svd(components=2), M, M @ upright(np.linalg.svd(M)[2][:2])),
    (pp.DropConstant(), {"a": [1, 1], "b": [1, 2]}, column(1, 2)),
    (pp.DropCorrelated(), {"a": M[:, 0], "b": M[:, 1], "c": 2 * M[:, 0]}, M[:, :2]),
    (pp.SelectByScore(top=1), SIGNAL, M[:, [1]]),
    (pp.SelectByModel(top=1), SIGNAL, M[:, [1]]),
    (pp.SelectBySearch(top=1), SIGNAL, M[:, [1]]),
    (pp.Pixels(size=1), ORANGE, [[1, 0.2, 0]]),
    (pp.Tiles("photo", grid=1), ORANGE, [[1, 0.2, 0, *[0] * 8]]),
    (pp.EmbedImage(model=tiny_models.image_model(_folder / "image.onnx"), mean=(0, 0, 1), std=(1, 2, 1)), ORANGE, [[1, 0.1, -1]]),
    (pp.TextStats("t", stats=["characters", "words", "digits"]), {"t": ["Room 12 is good"]}, [[15, 4, 2]]),
    (pp.BagOfWords("t"), {"t": NOTES}, TfidfVectorizer().fit_transform(NOTES).toarray()),
    (pp.TokenSequence("t", length=3), {"t": ["so good", "so bad", "so so good"]}, [[2, 3, 0], [2, 1, 0], [2, 2, 3]]),
    (pp.EmbedText("t", model=_folder, normalize=False), {"t": ["good sound"]}, [TOKENS[[2, 6, 4]].mean(axis=0)]),
]  # fmt: skip
UNEVEN = {"x": [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 10.0, 11.0], "y": [0] * 6 + [1] * 2}
# Each is a step that changes the training rows, and the rows that it must leave in each class.
ADJUSTED = [
    (pp.DropDuplicates("y"), [1, 1]),
    (pp.Sample(rows=4, stratify=True), [3, 1]),
    (pp.Bootstrap(rows=16, stratify=True), [12, 4]),
    (pp.Oversample(), [6, 6]),
    (pp.Undersample(), [2, 2]),
    (pp.Smote(k=1), [6, 6]),
]
ORDERS = pp.Events(
    {"who": ["a", "a", "b", "a"], "day": [1, 6, 7, 9], "x": [5, 7, 100, 30]}, by="who", time="day"
)
# Each is a step on those events, and what it adds for "a" on day 9.
HISTORY = [
    (pp.Window("x", over=[5, "all"], stats="mean"), [7, 6]),
    (pp.Lag("x", n=2), [5]),
    (pp.Latest("x"), [7]),
]
# A trained network has no closed form. These tests hold it to effects that were planted in the rows.
TRAINED = {
    "EmbedCategory": "steps/text_and_images/test_neural.py::test_vectors_hold_the_true_effect_of_each_level",
    "Autoencoder": "steps/text_and_images/test_neural.py::test_a_dense_code_follows_a_curve_that_pca_cannot",
}


def name_of(value):
    return type(value).__name__ if isinstance(value, pp.Step) else ""


@pytest.mark.parametrize(("step", "table", "wanted"), APPLIED, ids=name_of)
def test_applying_gives_the_expected_value(step, table, wanted):
    prep = pp.Recipe([step], target="y" if isinstance(table, dict) and "y" in table else None).fit(table)
    found = prep.apply(table, on_reject="null").select(prep.features)
    # The powers come from an optimizer, and the models compute in float32.
    tolerance = (
        1e-5
        if name_of(step) in ("BoxCox", "YeoJohnson", "EmbedImage", "EmbedText", "Tiles", "Pixels")
        else 1e-9
    )
    for own, values in zip(found, zip(*wanted, strict=True), strict=True):
        if own.dtype.is_numeric():
            np.testing.assert_allclose(own.cast(pl.Float64), values, tolerance, tolerance, err_msg=own.name)
        else:
            assert own.to_list() == list(values)


@pytest.mark.parametrize(("step", "wanted"), ADJUSTED, ids=name_of)
def test_adjusting_leaves_the_expected_rows(step, wanted):
    adjusted = pp.Recipe([step], target="y").fit_adjust(UNEVEN)[1]
    assert np.bincount(adjusted["y"]).tolist() == wanted
    assert (
        adjusted.filter(y=0)["x"].is_between(0, 5).all()
        and adjusted.filter(y=1)["x"].is_between(10, 11).all()
    )


@pytest.mark.parametrize(("step", "wanted"), HISTORY, ids=name_of)
def test_history_gives_the_expected_value(step, wanted):
    row = {"who": ["a"], "day": [9]}
    prep = pp.Recipe([step], ids="who", time="day").fit(row, events={"orders": ORDERS})
    assert prep.apply_matrix(row).tolist() == [[9, *wanted]]


def test_every_step_has_an_expected_value():
    for file, _, test in (place.partition("::") for place in TRAINED.values()):
        assert f"def {test}(" in (Path(__file__).parent.parent / file).read_text(encoding="utf-8")
    assert {name_of(step) for step, *_ in APPLIED + ADJUSTED + HISTORY} | set(TRAINED) == set(built_in())
