"""--group, --time, --gap and --weight give what the library's arguments give."""

import datetime as dt
import json

import numpy as np
import polars as pl
import pytest

import prepline as pp


@pytest.fixture(autouse=True)
def table(command):
    rng = np.random.default_rng(0)
    x = rng.normal(size=120)
    frame = pl.DataFrame(
        {
            "shop": [f"s{row % 30}" for row in range(120)],
            "day": [dt.date(2024, 1, 1) + dt.timedelta(row) for row in range(120)],
            "w": rng.integers(1, 9, 120),
            "x": x,
            "y": x * x + rng.normal(size=120),
        }
    )
    frame.write_csv("all.csv")
    pp.Recipe([pp.Keep("x"), pp.Center()], target="y").save("raw.toml")
    pp.Recipe([pp.Keep("x"), pp.Derive(square="x * x")], target="y").save("curved.toml")
    return frame


def run(command, line):
    status, out, said = command(*line.split())
    assert status == 0, said
    return out


def test_fit_weighs_the_rows(command, table):
    run(command, "fit all.csv --recipe raw.toml --weight w -o a.prep")
    assert pp.load("a.prep").apply_row({"x": 0})[0] == pytest.approx(
        -np.average(table["x"], weights=table["w"])
    )


@pytest.mark.parametrize(("time", "gap", "wanted"), [("day", "7d", "7d"), ("x", "0.5", 0.5)])
def test_suggest_writes_the_roles_into_the_recipe(command, time, gap, wanted):
    run(command, f"suggest all.csv --target y --group shop --time {time} --gap {gap} --weight w -o r.toml")
    roles = pp.Recipe.load("r.toml").roles.given()
    assert roles == {"groups": ("shop",), "time": time, "gap": wanted, "weights": "w"}


def test_fit_without_a_recipe_makes_no_feature_of_a_group_or_a_weight(command):
    run(command, "fit all.csv --target y --group shop --weight w -o a.prep")
    inputs = pp.load("a.prep").inputs
    assert "x" in inputs and not {"shop", "w"} & set(inputs)


def test_split_keeps_groups_apart_and_leaves_a_gap(command):
    run(command, "split all.csv -o a.csv -o b.csv --group shop")
    assert not set(pp.read_table("a.csv")["shop"]) & set(pp.read_table("b.csv")["shop"])
    run(command, "split all.csv -o a.csv -o b.csv --time day --gap 7d")
    assert (pp.read_table("b.csv")["day"].min() - pp.read_table("a.csv")["day"].max()).days == 8


@pytest.mark.parametrize(
    ("flags", "roles"),
    [
        ("--group shop --weight w", {"groups": "shop", "weights": "w"}),
        ("--time day --gap 3d", {"time": "day", "gap": "3d"}),
    ],
)
def test_compare_and_ablate_give_the_scores_of_the_library(command, table, flags, roles):
    raw, curved = map(pp.Recipe.load, ["raw.toml", "curved.toml"])
    options = {"folds": 3, "repeats": 1, "scoring": "neg_mean_absolute_error", **roles}
    flags += " --model lasso --folds 3 --repeats 1 --scoring neg_mean_absolute_error --json"
    for line, wanted in {
        "compare all.csv raw.toml curved.toml": pp.compare(
            {"raw": raw, "curved": curved}, table, "lasso", **options
        ),
        "ablate all.csv curved.toml": pp.ablate(curved, table, "lasso", **options),
    }.items():
        folds = json.loads(run(command, f"{line} {flags}"))["folds"]
        assert [fold["score"] for fold in folds] == pytest.approx(wanted.folds["score"].to_list())


@pytest.mark.parametrize(
    "line", ["fit absent.csv -o a.prep", "split absent.csv -o a.csv -o b.csv", "ablate absent.csv raw.toml"]
)
@pytest.mark.parametrize(
    ("flags", "message"), [("--gap 7d", "needs a time"), ("--time day --gap soon", "gap must be")]
)
def test_a_bad_gap_is_refused_before_the_table_is_read(command, line, flags, message):
    status, _, said = command(*line.split(), *flags.split())
    assert status == 1 and message in said
