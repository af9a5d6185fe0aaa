"""The shape of a query, and what is refused."""

import datetime as dt
import sqlite3

import duckdb
import numpy as np
import polars as pl
import pytest
import sqlglot

import prepline as pp
from prepline.export.sql.dialects import DIALECTS
from prepline.program.expr import PRIMITIVES
from tests.export.engines import DATABASES, assert_faithful, engine, postgres  # noqa: F401
from tests.runtime.test_primitives import TABLE as RESULTS
from tests.spark_session import spark  # noqa: F401

TABLE = pl.DataFrame({"id": [7, 8], "x": [0.25, 0.5], "c": ["Oak", "oak"]})
SCALE = pp.Recipe([pp.CheckRange("x", high=1), pp.Standardize("x"), pp.Drop("c")], ids=["id"]).fit(TABLE)


def chain(steps):
    """Each step uses the last one's result three times."""
    return pp.Recipe([pp.Keep("x"), *[pp.Derive(x="x * (1 - x) + x")] * steps]).fit(TABLE)


def test_the_columns_are_ids_features_and_the_reason():
    orders = pl.DataFrame({"x": [0.5, 2.0, np.inf], "id": [1, 2, 3], "extra": 0})  # noqa: F841
    result = duckdb.sql(SCALE.to_sql("orders"))
    assert result.columns == ["id", "x", "rejected"]
    assert sorted(result.fetchall()) == [
        (1, 1.0, None),
        (2, None, 'CheckRange (step 1): column "x" is above 1'),
        (3, None, 'contract: column "x" is not a finite number'),
    ]


def test_a_query_grows_linearly():
    short, long = (len(chain(steps).to_sql("t")) for steps in (20, 80))
    assert long < 4.5 * short


@pytest.mark.parametrize("engine", DATABASES, indirect=True)
def test_an_engine_does_not_multiply_a_long_chain_out(engine):  # noqa: F811
    """Pasting each value into its uses would make 3^25 terms."""
    prep = chain(25)
    assert_faithful(engine, prep, TABLE)
    query = prep.to_sql("new rows", engine.name)
    assert len(engine.select(f"SELECT x FROM ({query}) AS q WHERE rejected IS NULL AND x > 0", TABLE)) == 2


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_large_lookup_is_a_join(dialect):
    prep = pp.Recipe([pp.CountEncode()]).fit({"c": [f"level {n}" for n in range(500)]})
    query = sqlglot.parse_one(prep.to_sql("t", dialect), dialect)
    assert len(list(query.find_all(sqlglot.exp.Join))) == 1
    assert len(list(query.find_all(sqlglot.exp.If))) < 60


@pytest.mark.parametrize("engine", ["sqlite", "postgres"], indirect=True)
def test_a_wide_table_with_more_joins_than_sqlite_allows_at_once(engine):  # noqa: F811
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({f"c{n}": [f"k{k}" for k in range(70)] for n in range(70)})
    frame = frame.hstack(pl.DataFrame(rng.normal(size=(70, 500))))
    assert_faithful(engine, pp.Recipe([pp.Impute(), pp.Standardize(), pp.Ordinal()]).fit(frame), frame[:3])


@pytest.mark.parametrize(
    ("dialect", "limit"), [("sqlite", "2,000"), ("postgres", "1,664"), ("duckdb", "10,000")]
)
def test_too_many_columns_are_refused(dialect, limit):
    prep = pp.Recipe([pp.OneHot()]).fit({"c": [f"level {n}" for n in range(10_001)]})
    with pytest.raises(pp.PreplineError, match=f"10,002 columns at once, and the limit for .* is {limit}"):
        prep.to_sql("t", dialect)


@pytest.mark.parametrize("engine", ["postgres"], indirect=True)
@pytest.mark.parametrize("formula", ["x * x", "x * -1e200", "1e-200 * x", "x / 1e-200", "x / 3", "1e200 / x"])
def test_postgres_survives_a_product_that_overflows_or_vanishes(engine, formula):  # noqa: F811
    frame = pl.DataFrame({"x": [1e200, -1e200, 1e-200, 5e-324, -1.7e308, 0.0, 3.0, None]})
    assert_faithful(engine, pp.Recipe([pp.Derive(y=formula)]).fit(TABLE[["x"]]), frame)


@pytest.mark.parametrize("engine", ["postgres"], indirect=True)
def test_postgres_rejects_only_the_row_of_a_huge_remainder(engine):  # noqa: F811
    prep = pp.Recipe([pp.Derive(x="x % 7")]).fit(TABLE[["x"]])
    found, reasons = engine.run(prep.program, pl.DataFrame({"x": [1e200, 9.0]}))
    assert found == [[None], [2.0]]
    assert reasons[0].startswith('Derive (step 1): column "x" needs the remainder of a huge number')


@pytest.mark.parametrize("engine", DATABASES, indirect=True)
def test_a_number_or_date_that_python_cannot_read_rejects_its_row(engine):  # noqa: F811
    wholes = [2**53, 2**53 + 1, -(2**53) - 1, 2**60, 2**63 - 1, 7]
    texts = [*map(str, wholes), "1e400", "1e-400", "1e99999", "9007199254740993.5", "+-" * 9, "1" * 30]
    for values in (wholes, texts, [2.0**53 + 2, 1e19, 1e300]):
        assert_faithful(engine, pp.Recipe([]).fit(TABLE[["x"]]), pl.DataFrame({"x": values}))
    days = [f"{y}-{m:02}-{d}" for y in (1900, 2000, 2023, 2024) for m in range(14) for d in range(28, 33)]
    prep = pp.Recipe([]).fit({"d": [dt.date(2024, 1, 1)]})
    assert_faithful(engine, prep, pl.DataFrame({"d": [*days, "2024-01-01 25:00", "2024-01-01 10:61"]}))


def test_no_primitive_takes_a_template_that_is_not_run_against_python():
    """A template is the rule for the primitive of its name, so a mere part of a rule must not share one."""
    run = {op for op, _, _ in RESULTS} | {"to_text", "contains", "starts_with", "ends_with"}
    assert {name for dialect in DIALECTS.values() for name in dialect.rules if name in PRIMITIVES} <= run


def test_farmhash_is_only_for_bigquery():
    prep = pp.Recipe([pp.Standardize("x"), pp.Hash("c", buckets=8, output="index")]).fit(TABLE)
    assert "FARM_FINGERPRINT" in prep.to_sql("t", "bigquery")
    with pytest.raises(pp.PreplineError, match=r'Hash \(step 2\): column "c" .* DuckDB.* function="md5"'):
        prep.to_sql("t")


def test_names_that_an_engine_would_confuse_are_changed():
    prep = pp.Recipe([pp.Keep("c"), pp.OneHot()]).fit(TABLE)
    with pytest.warns(pp.PreplineWarning, match='"c_oak" .* "c_oak_2"'):
        assert duckdb.sql(prep.to_sql("TABLE")).columns == ["c_Oak", "c_oak_2", "rejected"]
    assert '"c_oak"' in prep.to_sql("t", "postgres")
    with pytest.raises(pp.PreplineError, match='cannot tell the columns "x", "X" apart'):
        pp.Recipe([]).fit({"x": [1.0], "X": [2.0]}).to_sql("t")
    with pytest.raises(pp.PreplineError, match="PostgreSQL cannot name a column"):
        pp.Recipe([]).fit({"x" * 64: [1.0]}).to_sql("t", "postgres")
    with pytest.raises(pp.PreplineError, match="NUL character"):
        pp.Recipe([pp.Ordinal()]).fit({"c": ["a\x00b"]}).to_sql("t")


@pytest.mark.parametrize(
    ("given", "made"),
    [
        ("main.order", '"order"'),
        ('"a.""b"', '"a.""b"'),
        ("t; DROP TABLE t", '"t; DROP TABLE t"'),
        ("prepline_1", "prepline_1"),
    ],
)
def test_the_table_name_is_quoted(given, made):
    database = sqlite3.connect(":memory:")
    database.execute(f"CREATE TABLE {made} AS SELECT 1 AS id, 0.5 AS x")
    assert database.execute(SCALE.to_sql(given, "sqlite")).fetchall() == [(1, 1.0, None)]


def test_sqlite_does_not_read_an_absent_column_as_text():
    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE t AS SELECT 1 AS id")
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        database.execute(SCALE.to_sql("t", "sqlite"))


@pytest.mark.parametrize(
    ("table", "dialect", "message"),
    [
        ("", "duckdb", "not a table's name"),
        ("a..b", "duckdb", "not a table's"),
        ("t", "postgresql", 'mean "postgres"'),
    ],
)
def test_bad_arguments(table, dialect, message):
    with pytest.raises(pp.PreplineError, match=message):
        SCALE.to_sql(table, dialect)
