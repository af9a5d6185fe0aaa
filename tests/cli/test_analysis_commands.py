import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

import prepline as pp
from prepline.cli.main import app


def run(line):
    result = CliRunner().invoke(app, line.split(), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    x, noise = np.random.default_rng(0).normal(size=(2, 100))
    frame = pl.DataFrame({"x": x, "zip": ["01067", "80331"] * 50, "y": x**2 + noise / 9})
    frame.write_csv("all.csv")
    pp.Recipe([pp.OneHot()], target="y").save("raw.toml")
    pp.Recipe([pp.OneHot(), pp.Derive(square="x * x")], target="y").save("curved.toml")
    return frame


def test_split_keeps_every_row_and_balance_compares_the_parts(table):
    parts = json.loads(run("split all.csv -o a.csv -o b.csv --sizes 60,40 --target y --json"))["parts"]
    assert [part["rows"] for part in parts] == [60, 40]
    assert pl.concat(map(pp.read_table, ["a.csv", "b.csv"])).sort("x").equals(table.sort("x"))
    found = json.loads(run("balance a.csv b.csv --json --html balance.html"))
    assert found["columns"][0]["difference"] == pytest.approx(parts[1]["difference"])
    assert "60 rows against 40" in Path("balance.html").read_text()
    assert "70.0%" in run("split all.csv -o a.csv -o b.csv")


def test_compare_and_ablate():
    found = json.loads(run("compare all.csv raw.toml curved.toml --model lasso --repeats 1 --json"))
    assert (found["control"], found["gains"][0]["recipe"], found["gains"][0]["verdict"]) == (
        "raw",
        "curved",
        "better",
    )
    run("split all.csv -o a.csv -o b.csv")
    assert "paired by row" in run("compare a.csv raw.toml auto --model lasso --holdout b.csv --html c.html")
    assert "<svg" in Path("c.html").read_text()
    assert '"onehot" cannot be left out' in run("ablate a.csv curved.toml --holdout b.csv")


def test_report():
    run("report all.csv --target y")
    assert "Table profile" in Path("report.html").read_text()
    run("fit all.csv --recipe curved.toml -o a.prep")
    run("report all.csv --prep a.prep --dictionary features.csv")
    assert pp.read_table("features.csv")["feature"].to_list() == pp.load("a.prep").features


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("split all.csv -o all.csv -o b.csv", "is an input too"),
        ("split all.csv -o a.csv", "2 parts"),
        ("split all.csv -o a.csv -o b.csv --sizes half", "must be numbers"),
        ("report all.csv -o all.csv", "is an input too"),
        ("report all.csv --dictionary d.csv", "Give a preprocessor"),
        ("compare all.csv raw.toml auto --html raw.toml", "is an input too"),
    ],
)
def test_refusals(line, message):
    with pytest.raises(pp.PreplineError, match=message):
        run(line)


def test_balance_reads_the_second_table_as_the_first():
    Path("a.csv").write_text("code,n\n" + "1.10,1\n1.20,2\n" * 50 + "none,1\n")
    Path("b.csv").write_text("code,n\n" + "1.10,1\n1.20,2\n" * 50)
    found = json.loads(run("balance a.csv b.csv --json"))["columns"]
    assert len(found) == 2 and all(abs(column["difference"]) < 0.2 for column in found)
