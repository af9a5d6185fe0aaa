"""What the commands leave on disk and on standard output, above all when they fail."""

import csv
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import prepline as pp

PROGRAM = [sys.executable, "-m", "prepline"]
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="It needs Linux's devices and limits.")


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pp.Recipe([pp.Impute()], ids="id").fit({"id": ["p", "q"], "a": [1, 3], "größe→": [1, 3]}).save("m.prep")
    Path("good.csv").write_text("a,größe→\n1,1\n", encoding="utf-8")
    Path("bad.csv").write_text("a,größe→\n1,1\n2,2\nx,1\n", encoding="utf-8")


def write_long_table():
    values = np.random.default_rng(0).random(800_000)
    pl.DataFrame({"a": values, "größe→": values}).write_csv("long.csv")


def test_a_rejected_last_row_is_still_there_when_the_output_is_read(command):
    assert command("apply", "m.prep", "bad.csv", "-o", "z.csv")[0] == 3
    assert pp.read_table("z.csv").rows() == [(1, 1), (2, 2), (None, None)]


def test_outputs_with_one_stem_keep_their_own_reasons(command):
    def reasons():
        return {path.name: pp.read_table(path)["output"][0] for path in Path().glob("*.rejected.csv")}

    command("apply", "m.prep", "bad.csv", "-o", "z.csv")
    command("apply", "m.prep", "good.csv", "-o", "z.parquet")
    assert reasons() == {"z.rejected.csv": "z.csv"}
    assert "z.parquet.rejected.csv" in command("apply", "m.prep", "bad.csv", "-o", "z.parquet")[2]
    assert reasons() == {"z.rejected.csv": "z.csv", "z.parquet.rejected.csv": "z.parquet"}
    command("apply", "m.prep", "good.csv", "-o", "z.csv")
    assert reasons() == {"z.parquet.rejected.csv": "z.parquet"}
    command("apply", "m.prep", "good.csv", "-o", "z.parquet")
    assert reasons() == {}


def test_a_clean_run_leaves_the_named_reasons_of_another_output(command):
    command("apply", "m.prep", "bad.csv", "-o", "y.csv", "--rejected", "why.csv")
    assert command("apply", "m.prep", "good.csv", "-o", "z.csv", "--rejected", "why.csv")[0] == 0
    assert pp.read_table("why.csv")["row"].to_list() == [2]


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("apply m.prep absent.csv -o z.csv --rejected r.txt", 1, "Cannot write r.txt"),
        ("apply m.prep absent.csv -o z.csv --rejected no/r.csv", 1, "Cannot write no/r.csv"),
        ("apply m.prep absent.csv -o z.xlsx", 1, "Cannot write z.xlsx"),
        ("apply m.prep absent.csv --to xml", 2, "--to"),
        ("apply m.prep *.csv -o good.csv", 1, "is an input too"),
        ("fit absent.csv -o no/m.prep", 1, "Cannot write no/m.prep"),
        ("fit absent.csv -o n.prep --adjusted z.txt", 1, "Cannot write z.txt"),
        ("fit absent.csv -o n.prep --model forest", 2, "--model"),
        ("split absent.csv -o a.csv -o b.txt", 1, "Cannot write b.txt"),
        ("compare absent.csv a.toml auto --html no/c.html", 1, "Cannot write no/c.html"),
        ("compare absent.csv a.toml auto --folds 1", 2, "--folds"),
        ("report absent.csv --prep m.prep --dictionary d.txt", 1, "Cannot write d.txt"),
    ],
)
def test_options_are_checked_before_the_table_is_read(command, line, status, message):
    before = set(os.listdir())
    found, _, said = command(*line.split())
    assert (found, set(os.listdir())) == (status, before) and message in said


def test_the_command_says_when_it_guards_a_cell(command):
    Path("new.csv").write_text("id,a,größe→\n-NxK3,1,1\n@bob,1,1\n", encoding="utf-8")
    _, out, said = command("apply", "m.prep", "new.csv")
    assert [row[0] for row in csv.reader(out.splitlines())] == [
        "id",
        "-NxK3",
        "@bob",
    ] and "apostrophe" not in said
    Path("new.csv").write_text("id,a,größe→\n=1+1,1,1\n", encoding="utf-8")
    _, out, said = command("apply", "m.prep", "new.csv")
    assert "'=1+1" in out and "1 cell in standard output got a leading apostrophe" in said


def test_no_part_of_a_split_is_replaced_unless_all_are_written(command):
    pl.DataFrame({"x": range(10), "photo": [b"\xff"] * 10}).write_parquet("all.parquet")
    Path("a.parquet").write_text("old")
    before = set(os.listdir())
    status, _, said = command("split", "all.parquet", "-o", "a.parquet", "-o", "b.csv")
    assert status == 1 and "Cannot write the bytes" in said
    assert Path("a.parquet").read_text() == "old" and set(os.listdir()) == before


def test_redirected_output_is_utf8_under_a_windows_code_page():
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run([*PROGRAM, "describe", "m.prep", "--json"], env=environment, capture_output=True)
    assert "größe→" in json.loads(done.stdout.decode())["features"]


@linux_only
@pytest.mark.parametrize("line", ["apply m.prep good.csv", "describe m.prep"])
def test_a_full_standard_output_gives_one_message(line):
    with Path("/dev/full").open("wb") as full:
        done = subprocess.run([*PROGRAM, *line.split()], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (1, "Error: Cannot write the output: No space left on device.\n")


@linux_only
def test_a_parquet_write_that_fails_midway_gives_one_message_and_leaves_nothing():
    write_long_table()
    before = set(os.listdir())
    limited = ["sh", "-c", 'ulimit -f 400 && exec "$@"', "sh", *PROGRAM]
    done = subprocess.run([*limited, "apply", "m.prep", "long.csv", "-o", "z.parquet"], capture_output=True)
    assert done.returncode == 1 and done.stderr.count(b"\n") == 1 and b"File too large" in done.stderr
    assert set(os.listdir()) == before


@linux_only
@pytest.mark.parametrize("output", ["z.csv.gz", "z.parquet.gz"])
def test_a_terminated_command_leaves_nothing(output, tmp_path):
    write_long_table()
    before = set(os.listdir())
    line = [*PROGRAM, "apply", "m.prep", "long.csv", "-o", output]
    with subprocess.Popen(line, env=os.environ | {"TMPDIR": str(tmp_path)}, stderr=subprocess.PIPE) as child:
        while child.poll() is None and not has_begun_writing():
            time.sleep(0.005)
        child.terminate()
        said = child.communicate()[1]
    assert (child.returncode, said, set(os.listdir())) == (128 + signal.SIGTERM, b"", before)


def has_begun_writing():
    try:
        return any(path.stat().st_size for path in Path().glob(".*.partial"))
    except FileNotFoundError:
        return False
