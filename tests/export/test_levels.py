import sqlite3
import unicodedata
from collections import Counter

import polars as pl
import pytest

import prepline as pp
from tests.export.engines import DuckDB, Spark, assert_faithful, engine, postgres  # noqa: F401
from tests.spark_session import spark  # noqa: F401

LEVELS = ["plus", " basic", "Zürich", "Việt", "OK", "a", " a", "é", "e\u0301", "1.10", "20", "007", "TRUE"]


@pytest.mark.parametrize("keep", [False, True])
def test_texts_meet_their_levels_or_are_declined(engine, keep):  # noqa: F811
    prep = pp.Recipe([pp.Derive(p="c == 'plus'"), pp.OneHot("c", keep=keep)]).fit({"c": [*LEVELS, None]})
    sure = [*LEVELS, "basic", unicodedata.normalize("NFD", "Zürich"), "gold", "Köln", "1.1", "", "NA", None]
    spaced = [" plus", "plus\u3000", "\tZürich\n", "a ", " gold", " NA", " "]
    rare = ["Viê\u0323t", "O\u212a"]
    doubtful = rare + spaced * (engine.name == "onnx")
    frame = pl.DataFrame({"c": sure + spaced + rare})
    assert_faithful(engine, prep, frame, may_decline=lambda row: row["c"] in doubtful)


# A type and some values of it. The first two must be read; the others may be declined.
TYPED = [
    ("DECIMAL(24, 3)", ["20", "1.1", "7", "12.5", "0.001", "100", "0", "12345678901234567890", "NULL"]),
    ("DOUBLE PRECISION", ["20", "1.1", "2.5", "1e-4", "1e-5", "12345678.5", "1e18", "0.30000000000000004"]),
    ("BIGINT", ["20", "7", "100"]),
    ("BOOLEAN", ["TRUE", "FALSE"]),
    ("CHAR(8)", ["'plus'", "'gold'", "NULL"]),
    ("DATE", ["'2024-01-31'", "'2024-02-01'"]),
]


@pytest.fixture(params=["duckdb", "postgres", "spark"])
def typed(request):
    """Runs a preprocessor on SQL values: gives each value as its client reads it, its features and its reason."""
    name = request.param
    database = DuckDB().connection if name == "duckdb" else request.getfixturevalue(name)
    session = Spark(database).session if name == "spark" else None

    def run(query):
        return [tuple(row) for row in session.sql(query).collect()] if session else database.execute(query)

    def rows(prep, kind, values):
        kind = kind.replace(" PRECISION", "") if session else kind
        cells = (f"SELECT {at} AS id, CAST({value} AS {kind}) AS c" for at, value in enumerate(values))
        run(f"CREATE TEMPORARY VIEW typed AS {' UNION ALL '.join(cells)}")
        try:
            given, found = (
                sorted(run(query) if session else run(query).fetchall())
                for query in ("SELECT * FROM typed", prep.to_sql("typed", name))
            )
        finally:
            run("DROP VIEW typed")
        return [(cell, list(row[1:-1]), row[-1]) for (_, cell), row in zip(given, found, strict=True)]

    return rows


def test_a_category_of_any_type_matches_or_is_rejected(typed):
    levels = [*LEVELS, "2.5", "2.50", "0.0001", "1e-05", "12345678.5", "2024-01-31T00:00", "0.3"]
    steps = [pp.Hash("c", function="md5", output="index", buckets=10**6, keep=True), pp.Ordinal("c")]
    prep = pp.Recipe(steps, ids="id").fit({"id": range(len(levels)), "c": levels})
    for kind, values in TYPED:
        for at, (cell, features, reason) in enumerate(typed(prep, kind, values)):
            wanted = prep.apply({"c": [cell]}, on_reject="null").row(0)
            assert features == list(wanted) or (at > 1 and reason), (kind, cell, reason)


def test_a_typed_number_is_never_read_by_the_decimal_comma(typed):
    prep = pp.Recipe([pp.ParseNumber("c")], ids="id").fit({"id": [1, 2], "c": ["1.200,50", "2,5"]})
    values = ["1.125", "12.5", "1250", "0.000015"]
    for kind in "DECIMAL(12, 6)", "DOUBLE PRECISION":
        assert [row[1] for row in typed(prep, kind, values)] == [[float(each)] for each in values]


def test_a_date_with_a_half_hour_offset_is_read():
    steps = [pp.ParseDate("t"), pp.DateParts("t", parts=["hour"])]
    prep = pp.Recipe(steps).fit({"t": ["2024-01-01T10:00+05:30"]})
    frame = pl.DataFrame({"t": ["2024-07-01T23:10+05:30", "2024-01-01T10:00Z", "2024-01-01 10:00", "x"]})
    assert_faithful(DuckDB(), prep, frame, may_decline=lambda row: " " in row["t"])


def test_a_collation_merges_no_categories(postgres):  # noqa: F811
    prep = pp.Recipe([pp.Ordinal("c")]).fit({"c": ["Oak", "oak"]})
    postgres.execute(
        "CREATE COLLATION pg_temp.nocase (provider = icu, locale = 'und-u-ks-level2', deterministic = false)"
    )
    databases = {"duckdb": DuckDB().connection, "sqlite": sqlite3.connect(":memory:"), "postgres": postgres}
    for name, database in databases.items():
        collation = "pg_temp.nocase" if name == "postgres" else "nocase"
        database.execute(f"CREATE TEMPORARY TABLE trees (c TEXT COLLATE {collation})")
        database.execute("INSERT INTO trees VALUES ('Oak'), ('oak'), ('OAK'), ('Null'), ('nULL')")
        found = Counter(row[0] for row in database.execute(prep.to_sql("trees", name)).fetchall())
        assert found == {0: 1, 1: 1, -1: 2, None: 1}, name


def test_a_decimal_that_a_double_cannot_hold_rejects_its_row(typed):
    prep = pp.Recipe(ids="id").fit({"id": [1], "c": [1.5]})
    assert [row[1] for row in typed(prep, "DECIMAL(24, 2)", ["1.5", str(2**53 + 1)])] == [[1.5], [None]]
