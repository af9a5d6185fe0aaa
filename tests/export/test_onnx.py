"""A model's inputs and outputs, and what is refused."""

import numpy as np
import pytest

import prepline as pp
from tests.export.engines import session_of

TABLE = {"id": [1, 2], "size": [20.0, 40.0], "tree": ["oak", "elm"], "old": [True, False]}


def test_the_inputs_and_outputs():
    prep = pp.Recipe([pp.CheckRange("size", low=0), pp.Standardize(), pp.Ordinal()], ids=["id"]).fit(TABLE)
    session = session_of(prep.to_onnx())
    assert [(it.name, it.type, it.shape) for it in (*session.get_inputs(), *session.get_outputs())] == [
        ("size", "tensor(double)", ["rows"]),
        ("tree", "tensor(string)", ["rows"]),
        ("old", "tensor(double)", ["rows"]),
        ("features", "tensor(double)", ["rows", 3]),
        ("rejected", "tensor(bool)", ["rows"]),
    ]
    feed = {"size": [50, np.nan, -1, 30], "tree": ["ash", "", "oak", "oak"], "old": [1.0, np.nan, 0, 2]}
    features, rejected = session.run(None, {name: np.array(values) for name, values in feed.items()})
    np.testing.assert_array_equal(features, [[2, -1, 1], *[[np.nan] * 3] * 3])
    assert rejected.tolist() == [False, False, True, True]


def test_text_features_have_an_output_of_their_own():
    model = pp.Recipe([pp.Keep(["size", "tree"])]).fit(TABLE).to_onnx()
    assert [output.name for output in model.graph.output] == ["features", "rejected", "categories"]


def test_the_same_program_gives_the_same_bytes():
    recipe = pp.Recipe([pp.Impute(), pp.OneHot(), pp.Pca(components=1)])
    assert len({recipe.fit(TABLE).to_onnx().SerializeToString() for _ in range(2)}) == 1


@pytest.mark.parametrize(
    ("steps", "table", "message"),
    [
        ([pp.Standardize(), pp.Hash(function="md5")], TABLE, r'Hash \(step 2\): column "tree" .* Use OneHot'),
        ([pp.Cast("size", to="category")], TABLE, r'Cast \(step 1\): column "size" .* numbers as text'),
        ([], {"tags": [["a"], []]}, 'Column "tags" holds lists'),
        ([pp.Derive(one="1"), pp.Keep("one")], TABLE, "No feature depends on an input"),
    ],
)
def test_refusals(steps, table, message):
    with pytest.raises(pp.PreplineError, match=message):
        pp.Recipe(steps).fit(table).to_onnx()
