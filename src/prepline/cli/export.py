"""`prepline export`."""

from __future__ import annotations

import sys
from typing import Annotated, Literal

import typer

from prepline.atomic import atomic_path
from prepline.cli.console import say
from prepline.cli.outputs import check_outputs


def export(
    prep: Annotated[str, typer.Argument(help="A .prep file.")],
    to: Annotated[Literal["sql", "onnx"], typer.Option(help="What to write.")],
    output: Annotated[
        str, typer.Option("--output", "-o", help='The file to write, or "-" for standard output.')
    ] = "-",
    table: Annotated[
        str | None, typer.Option(help="For SQL: the table or dbt ref that the query reads.")
    ] = None,
    query: Annotated[str | None, typer.Option(help="For SQL: a SELECT to read in place of a table.")] = None,
    fold: Annotated[
        bool,
        typer.Option("--fold", help="For SQL: write names in the case that the engine gives unquoted ones."),
    ] = False,
    dialect: Annotated[
        str | None,
        typer.Option(help="For SQL: duckdb (the default), sqlite, postgres, spark, bigquery or snowflake."),
    ] = None,
    target_inverse: Annotated[
        bool,
        typer.Option(
            "--target-inverse", help="Write what turns a model's predictions into the target's own units."
        ),
    ] = False,
) -> None:
    """Write a preprocessor as one SQL query or one ONNX model."""
    from prepline.preprocessor import load

    if to == "sql" and table is None and query is None:
        raise typer.BadParameter("SQL needs the name of the table to read.", param_hint="--table")
    if to == "onnx" and (fold or (table, query, dialect) != (None, None, None)):
        raise typer.BadParameter("--table, --query, --fold and --dialect are for SQL only.")
    if to == "onnx" and output == "-" and sys.stdout.isatty():
        raise typer.BadParameter("An ONNX model is binary, so name a file for it.", param_hint="--output")
    check_outputs([prep], [output])
    loaded = load(prep).target_inverse() if target_inverse else load(prep)
    if to == "onnx":
        content = loaded.to_onnx().SerializeToString()
    else:
        content = (loaded.to_sql(table, dialect or "duckdb", query=query, fold=fold) + "\n").encode()
    if output == "-":
        typer.echo(content, nl=False)
        return
    with atomic_path(output) as scratch:
        scratch.write_bytes(content)
    say(f"Saved {output}.")
