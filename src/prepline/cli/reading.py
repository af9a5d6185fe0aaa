"""How commands read their tables."""

from __future__ import annotations

import functools
import inspect
import re
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    import polars as pl

    from prepline.preprocessor import Preprocessor
    from prepline.tables.files import ReadOptions

# For each field of ReadOptions: its type, default, flag and help.
_READING: dict[str, tuple[Any, Any, str, str]] = {
    "format": (str | None, None, "--format", "Of the input: csv, tsv, excel, parquet, arrow, json, stata…"),
    "separator": (str | None, None, "--separator", 'The character between cells, or "tab".'),
    "decimal": (str | None, None, "--decimal", 'The decimal mark: "." or ",".'),
    "encoding": (str | None, None, "--encoding", "The text encoding, such as cp1252."),
    "header": (int | None, None, "--header", "The number of header rows."),
    "no_header": (bool, False, "--no-header", "The first row is data."),
    "names": (str | None, None, "--names", "Column names in file order, with commas between."),
    "skip_rows": (int | None, None, "--skip-rows", "Lines to skip above the header."),
    "skip_footer": (int | None, None, "--skip-footer", "Rows to skip below the data."),
    "sheet": (str | None, None, "--sheet", "A sheet's name or number."),
    "rename_duplicates": (bool, False, "--rename-duplicates", "Number repeated column names."),
    "pad_rows": (bool, False, "--pad-rows", "Fill short rows with missing values."),
    "no_quoting": (bool, False, "--no-quoting", "Read quotation marks as ordinary characters."),
}


def reads_tables(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the reading options, which it receives together as `reading`, a `ReadOptions`."""

    @functools.wraps(command)
    def run(**given: Any) -> None:
        from prepline.tables.files import ReadOptions

        settings = {name: given.pop(name) for name in _READING}
        settings["header"] = 0 if settings.pop("no_header") else settings["header"]
        settings["quoting"] = not settings.pop("no_quoting")
        settings["names"] = settings["names"] and [name.strip() for name in settings["names"].split(",")]
        command(**given, reading=ReadOptions(**settings))

    own = [p for p in inspect.signature(command, eval_str=True).parameters.values() if p.name != "reading"]
    for name, (kind, default, flag, text) in _READING.items():
        annotation = Annotated[kind, typer.Option(flag, help=text)]  # type: ignore[valid-type]
        own.append(
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
        )
    run.__signature__ = inspect.Signature(own)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in own}
    return run


def with_layouts(reading: ReadOptions, prep: Preprocessor) -> ReadOptions:
    """Options under which training's dialect holds, and a file without a header may have training's columns."""
    from prepline.runtime.contract.values import typed_levels

    program = prep.program
    reading = replace(
        reading, trained=program.facts.get("dialect", {}), typed_levels=typed_levels(program.contract)
    )
    every = program.facts.get("columns", prep.inputs)
    if all(re.fullmatch(r"column_\d+", name) for name in every):
        return reading  # Training had no header either, so places are names already.
    ids, target = set(program.ids), {program.target}
    choices = [
        (set(base) - ids - target) | extra
        for base in (every, prep.inputs)
        for extra in (set(), ids, target, ids | target)
    ]
    return replace(reading, layouts=[[name for name in every if name in kept] for kept in choices])


def read_pair(first: str, second: str, reading: ReadOptions) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Two tables. What is text in the first stays text in the second, even if all of it looks like numbers."""
    import polars as pl

    from prepline.tables.files import read_table

    table = read_table(first, reading)
    kinds = {name: "category" if dtype == pl.String else "any" for name, dtype in table.schema.items()}
    return table, read_table(second, reading, kinds=kinds)
