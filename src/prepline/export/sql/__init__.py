"""Translate a program to SQL."""

from __future__ import annotations

from prepline.program import Program


def to_sql(
    program: Program,
    table: str | None = None,
    dialect: str = "duckdb",
    *,
    query: str | None = None,
    fold: bool = False,
) -> str:
    """One query that gives a table's ids, its features, and the reason for each rejected row.

    Args:
        table: The table's name, with dots between its parts. Each part is quoted exactly as given.
            With a dbt reference, such as `{{ ref('orders') }}`, the result is a dbt model.
        dialect: "duckdb", "sqlite", "postgres", "spark", "bigquery" or "snowflake".
        query: A SELECT statement to read in place of a table. It is included as written.
        fold: The table was created without quotes, so that its names are in lower case in PostgreSQL and in
            upper case in Snowflake. The query's own columns are then named in that case too.

    Examples:
        >>> import sqlite3
        >>> prep = pp.Recipe([pp.Standardize()]).fit({"age": [20, 40]})
        >>> database = sqlite3.connect(":memory:")
        >>> _ = database.execute("CREATE TABLE people AS SELECT 50 AS age")
        >>> database.execute(to_sql(prep.program, "people", "sqlite")).fetchall()
        [(2.0, None)]
    """
    from prepline.export.sql.compiler import compile_query

    return compile_query(program, table, dialect, query, fold)
