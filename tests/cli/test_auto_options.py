"""The options that `fit` and `suggest` hand to `auto`."""

import polars as pl
import pytest

import prepline as pp


@pytest.fixture(autouse=True)
def table(command):
    pl.DataFrame({"pay": [f"${n * n % 97}.50" for n in range(60)], "y": range(1, 61)}).write_csv("all.csv")


def test_fit_uses_what_the_named_engine_runs(command):
    command("fit", "all.csv", "--target", "y", "--portable-to", "duckdb", "-o", "one.prep")
    command("fit", "all.csv", "--target", "y", "--portable", "-o", "all.prep")
    one, every = pp.load("one.prep"), pp.load("all.prep")
    assert "pay" in one.features and one.to_sql("t") and every.to_onnx()


def test_suggest_takes_the_loss(command):
    command("suggest", "all.csv", "--target", "y", "--loss", "log", "-o", "r.toml")
    assert isinstance(pp.Recipe.load("r.toml").target_steps[0], pp.Log)
