import json
import os
import pty
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest

import prepline as pp


@pytest.fixture
def run(tmp_path, command):
    """Runs a command beside a small table and a preprocessor fitted on it."""
    (tmp_path / "train.csv").write_text("id,age,town,y\n1,20,Ely,0\n2,40,Rye,1\n3,NA,Ely,1\n")
    pp.Recipe([pp.Impute(), pp.Center(), pp.OneHot()], target="y", ids="id").save("recipe.toml")

    assert (
        command("fit", "train.csv", "--recipe", "recipe.toml", "-o", "a.prep", "--adjusted", "a.parquet")[0]
        == 0
    )
    return command


def test_ames_gives_the_same_features_from_csv_pandas_and_json(run, data):
    train, test = data / "ames/train.csv", data / "ames/test.csv"
    assert run("fit", train, "--target", "SalePrice", "--id", "Id", "-o", "ames.prep")[0] == 0
    assert run("apply", "ames.prep", test, "-o", "out.parquet")[0] == 0
    prep, out = pp.load("ames.prep"), pl.read_parquet("out.parquet")
    assert out.columns == ["Id", *prep.features] and out.height == 1459
    assert out.null_count().sum_horizontal().item() == 0
    assert {field.name: field.kind for field in prep.program.contract}["LotFrontage"] == "number"
    wanted = out.drop("Id").to_numpy()
    # pandas reads the level None of MasVnrType as missing.
    frame = pd.read_csv(test).assign(MasVnrType=pp.read_table(test)["MasVnrType"].to_list())
    np.testing.assert_allclose(prep.apply_matrix(frame), wanted, atol=1e-12)
    rows = json.loads(frame.to_json(orient="records"))
    np.testing.assert_allclose([prep.apply_row(row) for row in rows], wanted, atol=1e-9)


def test_fit_writes_the_adjusted_table(run):
    assert pl.read_parquet("a.parquet").rows() == [
        ("1", -10, 1, 0, 0),
        ("2", 10, 0, 1, 1),
        ("3", 0, 1, 0, 1),
    ]


def test_a_rejected_row_stays_in_place_with_its_reason_beside(run, tmp_path):
    (tmp_path / "new.csv").write_text("town,age,id\nDiss,31,007\nRye,=old,008\n")
    status, _, said = run("apply", "a.prep", "new.csv", "-o", "out.csv")
    assert status == 3
    assert "1 row rejected" in said and "out.rejected.csv" in said and '1 in "town"' in said
    assert (tmp_path / "out.csv").read_text() == "id,age,town_Ely,town_Rye\n007,1.0,0,0\n008,,,\n"
    assert (tmp_path / "out.rejected.csv").read_text().splitlines()[
        1
    ] == "1,contract,age,'=old,is not a number,out.csv"
    assert run("apply", "a.prep", "train.csv", "-o", "out.csv")[0] == 0
    assert not (tmp_path / "out.rejected.csv").exists()


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ("apply a.prep train.csv -o ./train.csv", "is an input too"),
        ("apply a.prep train.csv -o link.csv", "is an input too"),
        ("fit train.csv -o b.csv --adjusted b.csv", "is another output too"),
        ("fit train.csv --target Y2 -o b.prep", '"Y2"'),
        ("fit nowhere.csv -o b.prep", "nowhere.csv"),
        ("apply train.csv train.csv -o b.csv", "not a .prep file"),
        ("apply a.prep a.parquet -o b.csv", '"town" is absent'),
        ("apply a.prep train.csv -o no/such/b.csv", "Cannot write"),
        ("apply a.prep train.csv -o .", "Cannot write"),
        ("apply a.prep train.csv --rejected -", "Only one output"),
    ],
)
def test_bad_input_gets_one_message_and_changes_nothing(run, tmp_path, args, message):
    (tmp_path / "link.csv").symlink_to("train.csv")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    status, _, said = run(*args.split())
    assert status == 1 and message in said and said.count("\n") == 1
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_stray_spaces_and_decomposed_accents_are_the_trained_levels(run, tmp_path):
    pp.Recipe([pp.Ordinal()]).fit({"c": ["Köln", "a", "a ", "b "]}).save("c.prep")
    (tmp_path / "new.csv").write_text("c,n\nKo\u0308ln,1\na ,2\nb,3\n a,4\nnul\0,5\n", encoding="utf-8")
    assert run("apply", "c.prep", "new.csv")[1].split() == ["c", "0.0", "2.0", "3.0", "-1.0", "-1.0"]


def test_describe(run):
    assert "age: value 30, missing 1" in run("describe", "a.prep")[1]
    assert json.loads(run("describe", "a.prep", "--json")[1])["features"] == {
        "age": ["age"],
        "town": ["town"],
    }


def test_apply_works_in_a_pipe_and_shows_progress_on_a_terminal(run):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "prepline", "apply", "a.prep"]
    environment = {**os.environ, "TERM": "xterm"}
    done = subprocess.run(
        command, input=b"age,town\n31,Rye\n", stdout=subprocess.PIPE, stderr=theirs, env=environment
    )
    assert done.stdout == b"age,town_Ely,town_Rye\n1.0,0,1\n"
    assert b"Applied to 1 row" in os.read(ours, 65536)


def test_help_imports_no_numerical_library():
    code = "import sys, prepline.cli.main; print([m for m in ('numpy', 'polars', 'pydantic') if m in sys.modules])"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"


def test_an_input_is_not_overwritten_through_a_tilde(run, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    before = (tmp_path / "train.csv").read_bytes()
    status, _, said = run("apply", "a.prep", "train.csv", "--output=~/train.csv")
    assert status == 1 and "is an input too" in said
    assert (tmp_path / "train.csv").read_bytes() == before


@pytest.mark.parametrize("name", ["why.parquet", "why.csv.gz", "why.jsonl"])
def test_the_reasons_of_an_earlier_run_go_in_any_format(run, tmp_path, name):
    (tmp_path / "bad.csv").write_text("age,town\n31,Rye\nold,Ely\n")
    assert run("apply", "a.prep", "bad.csv", "--rejected", name)[0] == 3
    assert pp.read_table(name)["row"].to_list() == [1]
    assert run("apply", "a.prep", "train.csv", "--rejected", name)[0] == 0
    assert not (tmp_path / name).exists()
