import duckdb
import polars as pl
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.tree import DecisionTreeClassifier

import prepline as pp


@pytest.mark.parametrize(("fallback", "line"), [(None, "b,,,"), (1, "b,1,0.0,1.0")])
def test_predict_writes_labels_and_reports_rejected_rows(command, tmp_path, fallback, line):
    table = {"id": ["p", "q"], "age": [20, 70], "left": [0, 1]}
    prep = pp.Recipe([pp.CheckRange("age", low=0)], target="left", ids="id").fit(table)
    prep.with_model(DecisionTreeClassifier().fit([[20], [70]], [0, 1]), fallback=fallback).save("a.prep")
    (tmp_path / "new.csv").write_text("id,age\na,25\nb,-4000\n")
    status, _, said = command("predict", "a.prep", "new.csv", "-o", "out.csv")
    lines = (tmp_path / "out.csv").read_text().splitlines()
    assert lines == ["id,prediction,probability_0,probability_1", "a,0,1.0,0.0", line]
    assert status == 3
    assert ("with the fallback" if fallback else "with no prediction") in said
    assert pl.read_csv("out.rejected.csv")["row"].to_list() == [1]


def test_a_file_without_a_model(command):
    prep = pp.Recipe([], target="y", target_steps=[pp.Log()]).fit({"x": [1, 2], "y": [1, 9]})
    prep.save("a.prep")
    status, _, said = command("predict", "a.prep", "new.csv")
    assert (status, "with_model" in said) == (1, True)
    assert "--target-inverse" in command("export", "a.prep", "--to", "sql", "--table", "t")[2]
    query = command(
        "export", "a.prep", "--to", "sql", "--query", "SELECT 0 AS prediction", "--target-inverse"
    )[1]
    assert duckdb.sql(query).fetchall() == [(1.0, None)]
    prep.with_model(LinearRegression().fit([[1], [2]], [0, 0])).save("b.prep")
    query = command("export", "b.prep", "--to", "sql", "--query", "SELECT 5 AS x")[1]
    assert duckdb.sql(query).fetchall() == [(1.0, None)]
