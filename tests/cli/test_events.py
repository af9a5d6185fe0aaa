"""Event tables reach the commands, the comparisons and the estimators."""

import json
import pickle

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.model_selection import TimeSeriesSplit, cross_val_score

import prepline as pp
from prepline.sklearn import RecipeClassifier, RecipeRegressor, RecipeTransformer

rng = np.random.default_rng(0)
LOG = pl.DataFrame(
    {"who": rng.choice(["007", "7", "08"], 300), "t": np.arange(300), "x": rng.normal(size=300)}
)
# The target is the value of the event that has just happened.
ROWS = LOG.select("who", t=pl.col("t") + 1, y="x", noise=rng.normal(size=300))
DECLARED = {"log": pp.Events(by="who", time="t")}
PLAIN = pp.Recipe([pp.Drop("t")], target="y", ids="who", time="t")
RECIPE = PLAIN.replace(steps=[pp.Latest("x"), pp.Drop("t")], events=DECLARED)
EVENTS = ["--events", "log=log.csv"]


@pytest.fixture
def files(command):
    LOG.write_csv("log.csv")
    ROWS.write_csv("rows.csv")
    RECIPE.save("history.toml")
    PLAIN.save("plain.toml")


def test_fit_apply_and_report(command, files):
    assert command("fit", "rows.csv", "--recipe", "history.toml", *EVENTS, "-o", "a.prep")[0] == 0
    LOG[:100].write_csv("early.csv")
    LOG[100:].write_csv("late.csv")
    both = ["--events", "log=early.csv", "--events", "log=late.csv"]
    assert command("apply", "a.prep", "rows.csv", *both, "-o", "out.parquet")[0] == 0
    assert_frame_equal(pl.read_parquet("out.parquet").select(y="log_x"), ROWS.select("y"))
    assert command("report", "rows.csv", "--prep", "a.prep", *EVENTS)[0] == 0
    assert command("apply", "a.prep", "rows.csv", "--events", "log=early.csv", "-o", "stale.csv")[0] == 3
    for arguments, message in [
        ([], "--events log=PATH"),
        (["--events", "log.csv"], "Give a name and a path"),
        (["--events", "log=absent.csv"], "absent.csv"),
        ([*EVENTS, "-o", "log.csv"], "log.csv"),
    ]:
        status, _, said = command("apply", "a.prep", "rows.csv", *arguments)
        assert status not in (0, 3) and message in said
    assert pl.read_csv("log.csv").height == LOG.height


def test_suggest_chooses_history_for_the_events_that_a_recipe_declares(command, files):
    assert command("suggest", "rows.csv", "--recipe", "history.toml", *EVENTS, "-o", "chosen.toml")[0] == 0
    chosen = pp.Recipe.load("chosen.toml")
    assert (chosen.target, chosen.time, chosen.events) == ("y", "t", DECLARED)
    fit = ["fit", "rows.csv", "--recipe", "chosen.toml", *EVENTS, "--adjusted", "a.parquet", "-o", "a.prep"]
    assert command(*fit)[0] == 0
    assert pl.read_parquet("a.parquet").select(pl.corr("log_x_lag_1", "y")).item() > 0.95
    status, _, said = command("suggest", "rows.csv", "--time", "t", *EVENTS)
    assert status and "key and time" in said


def test_compare_and_ablate(command, files):
    options = [*EVENTS, "--model", "lasso", "--json"]
    for words in (
        ["compare", "rows.csv", "plain.toml", "history.toml"],
        ["ablate", "rows.csv", "history.toml"],
    ):
        status, printed, _ = command(*words, *options)
        assert status == 0 and json.loads(printed)["gains"][0]["verdict"] == "better"


def test_the_estimators():
    given, X, y = {"events": {"log": LOG}}, ROWS.drop("y").to_pandas(), ROWS["y"].to_numpy()
    assert cross_val_score(RecipeRegressor(RECIPE, **given), X, y, cv=TimeSeriesSplit(3)).min() > 0.99
    assert pickle.loads(pickle.dumps(RecipeClassifier(RECIPE, **given).fit(X, y > 0))).score(X, y > 0) > 0.9
    np.testing.assert_array_equal(RecipeTransformer(RECIPE, **given).fit(X, y).transform(X)[:, -1], y)
