"""Saving to open files, a row's schema, and empty batches."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from jsonschema import Draft202012Validator
from sklearn.linear_model import LinearRegression, LogisticRegression

import prepline as pp
from prepline.sklearn import RecipeClassifier, RecipeRegressor, RecipeTransformer

TABLE = pl.DataFrame({"age": [20.0, 30, 40, 55], "plan": ["a", "b", "a", "b"], "y": [0, 1, 0, 1]})
RECIPE = pp.Recipe([pp.Standardize(), pp.OneHot()], target="y", optional="plan")
PREP = RECIPE.fit(TABLE)


class Trickle(io.RawIOBase):
    """An unbuffered stream that cannot seek, and moves a few bytes at a time."""

    def __init__(self):
        self.held = b""

    def write(self, data):
        self.held += data[:100]
        return min(len(data), 100)

    def read(self, size):
        part, self.held = self.held[:100], self.held[100:]
        return part


def test_open_files(tmp_path):
    PREP.save(stream := Trickle())
    PREP.save(tmp_path / "a.prep")
    assert stream.held == (tmp_path / "a.prep").read_bytes()
    with open(tmp_path / "a.prep", "rb") as file:
        assert pp.load(file) == pp.load(stream) == PREP
    for call in (pp.load, PREP.save):
        with (
            open(tmp_path / "a.prep", "r+") as text,
            pytest.raises(pp.PreplineError, match="open in the mode"),
        ):
            call(text)
    with (
        open(tmp_path / "a.prep", "rb") as file,
        pytest.raises(pp.PreplineError, match="Cannot save the file"),
    ):
        PREP.save(file)


@pytest.mark.parametrize(
    "url", ["s3://bucket/a.prep", Path("gs://bucket/a.prep"), "https://u:token@example.invalid/a"]
)
def test_a_url_gets_advice(url, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for call in (pp.load, PREP.save):
        with pytest.raises(pp.PreplineError, match=r"opens no URL.*fsspec\.open") as caught:
            call(url)
        assert "token" not in str(caught.value)
    assert not list(tmp_path.iterdir())


def test_the_schema_holds_a_row_to_its_kinds():
    schema = PREP.schema()
    assert (schema["required"], schema["properties"]["plan"]["examples"]) == (["age"], ["a", "b"])
    validator = Draft202012Validator(schema)
    for row in ({"age": 3}, {"age": None, "plan": "new", "other": 1}, {"age": 1.5, "plan": 7}):
        validator.validate(row)
        PREP.apply_row(row)
    for row in ({"plan": "a"}, {"age": "forty"}, {"age": 3, "plan": ["a"]}):
        assert not validator.is_valid(row)
        with pytest.raises(pp.PreplineError):
            PREP.apply_row(row)


@pytest.mark.parametrize(
    "empty", [[], {}, pd.DataFrame([]), pl.DataFrame([]), TABLE.clear(), TABLE.to_pandas()[:0]]
)
def test_an_empty_batch(empty):
    assert PREP.apply_matrix(empty).shape == (0, 3)
    assert list(PREP.apply(empty).columns[:3]) == PREP.features
    assert len(PREP.invert(PREP.apply_matrix(empty))) == len(PREP.invert_target([])) == 0
    x, y = TABLE.drop("y").to_pandas(), TABLE["y"].to_numpy()
    empty = empty[["age", "plan"]] if np.shape(empty)[1:] == (3,) else empty
    recipe = pp.Recipe(RECIPE.steps)
    assert RecipeTransformer(recipe).fit(x).transform(empty).shape == (0, 3)
    assert RecipeRegressor(recipe, LinearRegression()).fit(x, y).predict(empty).shape == (0,)
    classifier = RecipeClassifier(recipe, LogisticRegression()).fit(x, y)
    assert (classifier.predict(empty).shape, classifier.predict_proba(empty).shape) == ((0,), (0, 2))
