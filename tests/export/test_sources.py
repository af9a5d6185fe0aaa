"""What a query reads, under which names, and the limits that engines put on its size."""

import datetime as dt

import duckdb
import jinja2
import numpy as np
import polars as pl
import pytest
import sqlglot

import prepline as pp
from tests.export.engines import DATABASES, assert_faithful, engine, postgres  # noqa: F401
from tests.spark_session import spark  # noqa: F401

LOTS = pp.Recipe([pp.Rescale()], ids="Id").fit({"Id": [1, 2], "LotArea": [0, 4], "Year Built": [0, 2]})


def inputs(query, dialect):
    return {
        c.name for c in sqlglot.parse_one(query, dialect).find_all(sqlglot.exp.Column) if c.table == "t"
    } - {"*"}


def test_a_table_that_was_made_without_quotes(postgres):  # noqa: F811
    with postgres.transaction(force_rollback=True):
        postgres.execute('CREATE TEMPORARY TABLE Lots AS SELECT 7 AS Id, 1 AS LotArea, 1 AS "Year Built"')
        query = LOTS.to_sql("Lots", "postgres", fold=True)
        found = postgres.execute(f'SELECT Id, LotArea, "Year Built", rejected FROM ({query}) AS q')
        assert found.fetchall() == [(7, 0.25, 0.5, None)]
    query = LOTS.to_sql('sales."Lots"', "snowflake", fold=True)
    assert inputs(query, "snowflake") == {"ID", "LOTAREA", "Year Built"} and '"SALES"."Lots"' in query
    assert inputs(LOTS.to_sql("lots", "snowflake"), "snowflake") == {"Id", "LotArea", "Year Built"}


def test_bigquery_reads_a_dotted_name_with_underscores():
    with pytest.warns(pp.PreplineWarning, match='"emp.var.rate"'):
        query = pp.Recipe([pp.Rescale()]).fit({"emp.var.rate": [1, 2]}).to_sql("d.t", "bigquery")
    assert inputs(query, "bigquery") == {"emp_var_rate"}


@pytest.mark.parametrize(
    ("name", "other", "dialect"), [("a.b", "a_b", "bigquery"), ("Age", "age", "postgres")]
)
def test_a_changed_name_never_reads_another_column(name, other, dialect):
    for steps in [], [pp.Drop(other)]:
        with pytest.raises(pp.PreplineError, match="cannot tell the columns"):
            pp.Recipe(steps).fit({name: [1.0], other: [2.0]}).to_sql("t", dialect, fold=True)


def test_a_subquery():
    for end in ";\n", " -- The last line is a comment.":
        query = LOTS.to_sql(query='SELECT 7 AS Id, 1 AS LotArea, 2 AS "Year Built"' + end)
        assert duckdb.sql(query).fetchall() == [(7, 0.25, 1.0, None)]
    for given in {}, {"table": "t", "query": "SELECT 1"}, {"query": " ;"}:
        with pytest.raises(pp.PreplineError, match="query"):
            LOTS.to_sql(**given)


@pytest.mark.parametrize(
    "source",
    [
        {"table": "{{ ref('new-rows') }}"},
        {"table": '{{source("shop", "rows")}}'},
        {"query": "SELECT * FROM {{ ref('shop', 'rows', v=2) }}"},
    ],
)
def test_a_dbt_model_keeps_levels_as_text(source):
    levels = ["{{ 7 * 7 }}", "{% endraw %}", "{# x", "{{{", "}}"]
    prep = pp.Recipe([pp.Ordinal(order=levels)]).fit({"{{c}}": levels})
    query = jinja2.Template(prep.to_sql(**source)).render(
        dict.fromkeys(["ref", "source"], lambda *_, **__: "new")
    )
    database = duckdb.connect()
    database.register("new", pl.DataFrame({"{{c}}": levels}).to_arrow())
    assert database.sql(query).pl()["{{c}}"].sort().to_list() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("engine", DATABASES, indirect=True)
def test_iso_text_with_an_offset_is_an_instant(engine):  # noqa: F811
    prep = pp.Recipe([]).fit({"d": [dt.datetime(2024, 1, 1, tzinfo=dt.UTC)]})
    texts = [
        "2024-01-31T14:30:05Z",
        " 2024-01-31 14:30:05.25+05:30",
        "1969-12-31T23:59:59.000057-08:00",
        "NA",
        None,
    ]
    texts += [
        "2024-02-30T00:00:00Z",
        "2024-01-31T25:00:00Z",
        "2024-01-31T14:30:05+25:00",
        "soon",
        "2024-01-31Zz",
    ]
    texts += [] if engine.name == "sqlite" else ["2024-01-31 14:30:05+01", "2024-01-31T14:30:05-0330"]
    assert_faithful(engine, prep, pl.DataFrame({"d": texts}), 0)


def test_a_query_that_an_engine_would_refuse_is_refused():
    rng = np.random.default_rng(0)
    prep = pp.Recipe([pp.Quantile()]).fit({f"x{at}": rng.normal(size=2000) for at in range(12)})
    with pytest.raises(pp.PreplineError, match="limit for BigQuery is 1,048,576"):
        prep.to_sql("t", "bigquery")
    fewer = pp.Recipe([pp.Quantile(quantiles=100)]).fit({f"x{at}": rng.normal(size=2000) for at in range(12)})
    assert len(fewer.to_sql("t", "bigquery")) < 2**20
    users = pp.Recipe([pp.Ordinal()]).fit({"user": [f"u{at}" for at in range(200_001)]})
    with pytest.raises(pp.PreplineError, match="limit for Snowflake is 200,000"):
        users.to_sql("t", "snowflake")
