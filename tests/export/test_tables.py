"""Whole recipes on awkward and real tables, through every engine."""

import datetime as dt
import runpy
import sys
import warnings
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import prepline as pp
from tests.export.engines import DATABASES, assert_faithful, engine, postgres  # noqa: F401
from tests.spark_session import spark  # noqa: F401

pytestmark = pytest.mark.filterwarnings("ignore::prepline.PreplineWarning")
on_databases = pytest.mark.parametrize("engine", DATABASES, indirect=True)
HOSTILE = [
    "o'k", '"; DROP TABLE t; --', "back\\slash\\", "`tick`", "{0} {inf}", "%s :name ?", "${env:HOME}", "$${x}",
    "new\nline", "/* */", "😀", " ", "x" * 200, "OAK", "oak", "oak ",
]  # fmt: skip


def features(engine, prep, table):  # noqa: F811
    return np.array(engine.run(prep.program, pl.DataFrame(table, strict=False))[0], float)


def test_names_and_values_stay_text(engine):  # noqa: F811
    names = ['it\'s "a" `b` {0} %s \\', "select", "v1", "t", "rejected", "features", "prepline/0"]
    frame = pl.DataFrame({name: np.roll(HOSTILE, at) for at, name in enumerate(names)})
    steps = [pp.OneHot(names[0], unseen="reject"), pp.Ordinal()]
    assert_faithful(engine, pp.Recipe(steps).fit(frame[1:]), frame)


@on_databases
def test_a_column_may_be_stored_in_any_type(engine):  # noqa: F811
    training = {
        "x": [1.5, 4.0],
        "c": ["20", "oak"],
        "f": [True, False],
        "d": [dt.datetime(2020, 1, d) for d in (1, 9)],
    }
    steps = [
        pp.MarkMissing("x", ["?", 999]),
        pp.Standardize("x"),
        pp.Ordinal("c"),
        pp.Keep(["x", "c", "f", "d"]),
    ]
    prep = pp.Recipe(steps).fit(training)
    plain = {"x": "1", "c": "oak", "f": "true", "d": "2020-01-01"}
    texts = {
        "x": [
            "12abc",
            " 12.5e1\t",
            "1_000",
            "0x10",
            "+.5",
            "",
            " NA ",
            "null",
            "?",
            "999",
            "999.0",
            "inf",
            "1,5",
            None,
        ],
        "c": ["20", "", "NA", " ", None],
        "f": ["TRUE", " 0 ", "1.0", "maybe", "2", "N/A", None],
        "d": [
            "1969-12-31T23:59:59.999999",
            "2024-02-29 13:05",
            "2024-02-29 13:05:01.5",
            "yesterday",
            "5",
            "NaN",
            None,
        ],
    }
    texts["d"] += ["2020-01-01 00:00:00+01:00"]
    assert_faithful(
        engine, prep, pl.DataFrame([plain | {n: v} for n, values in texts.items() for v in values])
    )
    typed = {
        "x": [3, 999, None],
        "c": [20.0, np.nan, 0.5],
        "f": [1, 0, 2],
        "d": [dt.date(2024, 2, 29), None, None],
    }
    assert_faithful(engine, prep, pl.DataFrame(typed))
    assert_faithful(engine, prep, pl.DataFrame(typed).with_columns(x=pl.lit(0.1, pl.Float32), c=20, f=1.0))


def test_dates_with_a_zone(engine):  # noqa: F811
    moments = pl.datetime_range(dt.datetime(2023, 10, 28), dt.datetime(2023, 10, 30), "5h1ms", eager=True)
    frame = pl.DataFrame({"d": moments.dt.replace_time_zone("UTC").dt.convert_time_zone("Europe/Berlin")})
    assert_faithful(engine, pp.Recipe([pp.DateParts("d", keep=True)]).fit(frame), frame)


def test_a_large_lookup(engine):  # noqa: F811
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(
        {"c": [f"o'{n}" for n in rng.integers(400, size=900)], "n": rng.integers(300, size=900) / 4}
    )
    recipe = pp.Recipe([pp.TargetEncode(["c", "n"])], target="y")
    prep = recipe.fit(frame.with_columns(y=rng.normal(size=900)))
    new = pl.DataFrame({"c": ["new", None, ""], "n": [-0.0, None, 0.3]})
    assert_faithful(engine, prep, pl.concat([frame[:50], new]))


def test_a_table_without_rows(engine):  # noqa: F811
    frame = pl.DataFrame({"x": [1.0, 2.0], "c": ["a", "b"]})
    assert engine.run(pp.Recipe([pp.OneHot(), pp.Pca(components=1)]).fit(frame).program, frame.clear()) == (
        [],
        [],
    )


@pytest.mark.parametrize("engine", ["onnx"], indirect=True)
@pytest.mark.parametrize(
    ("name", "step", "wanted"),
    [
        ("onnx-scaler", pp.Standardize(), [[-1.224745], [0], [1.224745]]),
        ("onnx-rare", pp.OneHot(min_count=2, unseen="other"), [[1, 0, 0], [0, 0, 1], [0, 0, 1], [0, 0, 1]]),
        ("onnx-missing", pp.Ordinal(), [[1], [np.nan], [-1]]),
    ],
)
def test_edge_cases_of_onnx(engine, edge_case, name, step, wanted):  # noqa: F811
    training, new = edge_case(name)
    new = {name: [value if value == value else None for value in values] for name, values in new.items()}
    np.testing.assert_allclose(features(engine, pp.Recipe([step]).fit(training), new), wanted, atol=1e-6)


@on_databases
def test_target_means_are_doubles(engine, edge_case):  # noqa: F811
    training, _ = edge_case("sql-types")
    prep = pp.Recipe([pp.TargetEncode(["c", "d"], smooth=0, folds=2)], target="y").fit(training)
    rows, _ = engine.run(prep.program, pl.DataFrame(training))
    assert rows == [[1, 1], [1, 0.5], [0.5, 1], [0.5, 0.5]]
    assert {type(value) for row in rows for value in row} == {float}


@pytest.mark.parametrize(
    ("training", "new", "target"),
    [
        ("ames/train.csv", "ames/test.csv", "SalePrice"),
        ("bank/DataTraining.csv", "bank/DataTraining.csv", "responded"),
    ],
)
def test_a_portable_recipe_for_a_real_table(engine, data, training, new, target):  # noqa: F811
    table = pp.read_table(data / training)
    prep = pp.auto(table, target=target, portable=True).fit(table)
    assert_faithful(engine, prep, pp.read_table(data / new).select(prep.inputs)[:300])


def test_the_example_joins_a_model(data, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["onnx_model.py", str(data)])
    with warnings.catch_warnings(action="ignore"):
        runpy.run_path(str(Path(__file__).parents[2] / "examples" / "onnx_model.py"), run_name="__main__")
    assert (tmp_path / "ames.onnx").exists()
    assert "agree" in capsys.readouterr().out
