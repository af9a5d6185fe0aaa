"""`prepline export`."""

import subprocess
import sys

import pytest

import prepline as pp

PREP = pp.Recipe([pp.Standardize()]).fit({"größe": [20, 40]})


@pytest.fixture
def export(tmp_path):
    PREP.save(tmp_path / "a.prep")
    command = [sys.executable, "-m", "prepline", "export", "a.prep"]
    return lambda *arguments: subprocess.run([*command, *arguments], cwd=tmp_path, capture_output=True)


def test_sql_goes_to_standard_output(export):
    done = export("--to", "sql", "--table", "people", "--dialect", "postgres")
    assert (done.returncode, done.stdout.decode()) == (0, PREP.to_sql("people", "postgres") + "\n")


def test_onnx_goes_to_a_file(export, tmp_path):
    assert export("--to", "onnx", "-o", "a.onnx").returncode == 0
    assert (tmp_path / "a.onnx").read_bytes() == PREP.to_onnx().SerializeToString()


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("--to sql", 2, "--table"),
        ("--to onnx --dialect spark", 2, "for SQL only"),
        ("--to onnx -o a.prep", 1, "is an input too"),
        ("--to sql --table t --dialect oracle -o a.sql", 1, 'no dialect "oracle"'),
    ],
)
def test_a_mistake_writes_nothing(export, tmp_path, arguments, status, message):
    done = export(*arguments.split())
    assert (done.returncode, done.stdout) == (status, b"")
    assert message in done.stderr.decode()
    assert [path.name for path in tmp_path.iterdir()] == ["a.prep"]
