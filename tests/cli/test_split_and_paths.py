import csv
import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import prepline as pp

LINES = {
    "comma": [
        "phone,version,when,note,sum,zip",
        "+49170123{0},1.10,2024-01-01T23:30:00-05:00,'-x,+1 2,01067",
    ],
    "semicolon": ["n;price;units;flag;gap", "{0};-1,50;1.204;TRUE;NA"],
    "tab": ["n\tcode\tnote", "{0}\t1E5\t'=1+1"],
}


@pytest.mark.parametrize("name", LINES)
def test_split_writes_each_cell_as_it_came(command, name):
    (header, line), suffix = LINES[name], "tsv" if name == "tab" else "csv"
    rows = [line.format(number) for number in range(10)]
    Path(f"all.{suffix}").write_text("\n".join([header, *rows, ""]))
    assert command("split", f"all.{suffix}", "-o", f"a.{suffix}", "-o", f"b.{suffix}")[0] == 0
    a, b = (Path(f"{part}.{suffix}").read_text().splitlines() for part in "ab")
    assert a[0] == b[0] == header and sorted(a[1:] + b[1:]) == rows and len(a) == 8


def test_split_keeps_ids_as_text_in_a_typed_format(command):
    Path("all.csv").write_text("id,x\n1.1,1\n1.10,2\n+49,3\n1E5,4\n")
    assert command("split", "all.csv", "--id", "id", "-o", "a.parquet", "-o", "b.parquet")[0] == 0
    assert sorted(pl.read_parquet("?.parquet").rows()) == [("+49", 3), ("1.1", 1), ("1.10", 2), ("1E5", 4)]


def test_split_guards_text_that_first_enters_a_csv_file(command):
    pl.DataFrame({"n": range(10), "note": ["=1+1"] * 10}).write_parquet("all.parquet")
    assert "7 cells in a.csv" in command("split", "all.parquet", "-o", "a.csv", "-o", "b.parquet")[2]
    assert {row["note"] for row in csv.DictReader(Path("a.csv").read_text().splitlines())} == {"'=1+1"}


@pytest.mark.parametrize("given", ["parts", "parts/*.csv", "parts/0.csv parts/1.csv"])
def test_every_command_takes_a_folder_a_glob_or_a_list(command, given):
    x = np.random.default_rng(0).normal(size=60)
    Path("parts").mkdir()
    for place, part in enumerate(pl.DataFrame({"x": x, "y": x * x}).iter_slices(30)):
        part.write_csv(f"parts/{place}.csv")
    pp.Recipe([pp.Center()], target="y").save("a.toml")
    pp.Recipe([pp.Derive(square="x * x")], target="y").save("b.toml")

    def run(line):
        status, out, said = command(*line.format(given).split())
        assert status == 0, said
        return out + said

    assert "60 rows" in run("fit {} --recipe a.toml -o a.prep")
    run("apply a.prep {} -o out.parquet")
    np.testing.assert_allclose(pl.read_parquet("out.parquet")["x"], x - x.mean())
    assert 'target = "y"' in run("suggest {} --target y")
    run("report {}")
    assert "<b>60</b>rows" in Path("report.html").read_text(encoding="utf-8")
    assert [part["rows"] for part in json.loads(run("split {} -o a.csv -o b.csv --json"))["parts"]] == [
        42,
        18,
    ]
    for line in ("compare {} a.toml b.toml", "ablate {} b.toml"):
        assert json.loads(run(line + " --model lasso --folds 2 --repeats 1 --json"))["rows"] == 60
    assert "60 rows against 18" in run(f"balance {given if ' ' not in given else 'parts'} b.csv")
