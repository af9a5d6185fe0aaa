"""The options that say how to read a file, and the rule that no output replaces an input."""

from __future__ import annotations

import functools
import inspect
import os
from collections.abc import Callable, Iterable
from typing import Annotated, Any

import typer

from prepline.errors import PreplineError

# For each field of ReadOptions: its type, default, flag and help.
_READING: dict[str, tuple[Any, Any, str, str]] = {
    "format": (str | None, None, "--format", "Of the input: csv, tsv, excel, parquet, arrow, json or jsonl."),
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


def refuse_overwrite(outputs: Iterable[str | None], inputs: Iterable[str | None]) -> None:
    """Refuse an output that is an input or another output, under whatever name."""
    taken = [(path, "an input") for path in inputs if path and path != "-"]
    for output in [path for path in outputs if path and path != "-"]:
        for path, role in taken:
            both_exist = os.path.exists(path) and os.path.exists(output)
            if (
                os.path.samefile(path, output)
                if both_exist
                else os.path.realpath(path) == os.path.realpath(output)
            ):
                raise PreplineError(f"{output} is {role} too. Choose another name for the output.")
        taken.append((output, "another output"))
