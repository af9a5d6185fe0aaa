"""The report: one page that needs nothing but a browser."""

from __future__ import annotations

import math
import os
from pathlib import Path
from typing import Any
from urllib.parse import quote as url_encoded

import polars as pl

from prepline.algorithms.history.reads import KNOWN
from prepline.errors import PreplineError
from prepline.program import DATE, Program
from prepline.program.graph import fields
from prepline.program.primitives.history import EventTable
from prepline.report.attention import class_shares, findings
from prepline.report.correlations import Correlations
from prepline.report.dictionary import data_dictionary, entries
from prepline.report.gaps import gappy, patterns
from prepline.report.lineage import Lineage
from prepline.report.movement import moves
from prepline.report.profiles import cell
from prepline.report.relations import Relations
from prepline.report.rendering import render, save
from prepline.report.survey import Survey
from prepline.report.wording import moment
from prepline.runtime.batch.applier import Applier
from prepline.runtime.contract.values import typed_levels
from prepline.tables.files import read_table, write_table
from prepline.tables.files.formulas import guard
from prepline.tables.frame import as_frame, is_file
from prepline.tables.measurements import as_text, is_ordered, plain

# A dictionary that names more features and inputs than this is too large to carry in the page.
_EMBEDDED = 60_000
_EMBEDDED_ROWS = 100_000
_SAMPLE_ROWS, _SAMPLE_COLUMNS = 5, 120
_LISTED = 50


def write_report(
    program: Program | None,
    table: Any,
    path: str | os.PathLike[str],
    *,
    target: str | None = None,
    dictionary: str | os.PathLike[str] | None = None,
    rejected: str | os.PathLike[str] | None = None,
    name: str | None = None,
    file: str | None = None,
) -> None:
    """Write one self-contained page on a table, and on what a preprocessor does to it.

    Args:
        program: None to profile the raw table.
        target: The column to predict, if the preprocessor does not say.
        dictionary: Where to save the data dictionary too, as CSV.
        rejected: Where to save all the rejected rows too.
        name: What to call the table. A file is called by its own name.
        file: The name of the preprocessor's file.
    """
    if dictionary is not None and program is None:
        raise PreplineError("A data dictionary lists a preprocessor's features. Give a preprocessor too.")
    _check_distinct({"table": table, "page": path, "dictionary": dictionary, "rejected rows": rejected})
    if is_file(table):
        name, table = name or table_name(table), _read(table, program)
    view = as_frame(table)
    survey = Survey(program, view, target)
    relations, correlations = Relations(survey), Correlations(survey)
    compared = moves(program, Applier(program), view) if program else []
    moved = [move for move in compared if move.change]
    html = render(
        "report.html",
        name=name,
        file=file,
        survey=survey,
        program=program,
        findings=findings(survey, relations, correlations, moved),
        moves=moved if compared else None,
        steady=[move for move in compared if not move.change],
        sample=[(own.name, _cells(own.head(_SAMPLE_ROWS))) for own in list(survey.table)[:_SAMPLE_COLUMNS]],
        gappy=gappy(survey),
        patterns=patterns(survey),
        classes=class_shares(survey),
        relations=relations,
        correlations=correlations,
        **(_of_program(program, survey) if program else {}),
    )
    if program and dictionary is not None:
        write_table(data_dictionary(program), dictionary)
    if program and rejected is not None:
        write_table(survey.rejected, rejected)
    save(html, path)


def table_name(paths: Any) -> str:
    """What a page calls a table that is one file or several. Folders stay out of a page that may be shared."""
    first, *others = paths if isinstance(paths, list | tuple) else [paths]
    return Path(first).name + (f" and {len(others):,} more" if others else "")


def profile(
    table: Any, path: str | os.PathLike[str], *, target: str | None = None, name: str | None = None
) -> None:
    """Write one self-contained page on a raw table: what needs attention, gaps, columns and relations.

    Args:
        target: The column to predict, if there is one.
        name: What to call the table. A file is called by its own name.

    Examples:
        >>> path = getfixture("tmp_path") / "report.html"
        >>> profile({"age": [20, 40, None], "town": ["Ely", "Ely", "Ely"]}, path)
        >>> "Constant or empty" in path.read_text()
        True
    """
    write_report(None, table, path, target=target, name=name)


def _check_distinct(files: dict[str, Any]) -> None:
    """No output may be written over the table, or over the other output."""
    roles: dict[str, str] = {}
    for role, file in files.items():
        if isinstance(file, str | os.PathLike):
            first = roles.setdefault(os.path.realpath(os.path.expanduser(file)), role)
            if first != role:
                raise PreplineError(f"{file} is the {first} too. Choose another name for the output.")


def _read(paths: Any, program: Program | None) -> pl.DataFrame:
    """Every column of a file, with the preprocessor's inputs read by its contract."""
    if program is None:
        return read_table(paths)
    trained, typed = program.facts.get("dialect", {}), typed_levels(program.contract)
    return read_table(paths, kinds=Applier(program).kinds, trained=trained, typed_levels=typed, type_all=True)


def _cells(column: pl.Series) -> list[str]:
    if column.dtype == pl.Binary:
        return ["" if size is None else f"{size:,} bytes" for size in column.bin.size()]
    return ["" if value is None else cell(value) for value in plain(column)]


def _link(table: pl.DataFrame) -> str:
    """An address that holds a table as CSV, in which no cell or heading starts a spreadsheet formula."""
    names = guard(pl.Series(table.columns))
    columns = [own if is_ordered(own) else guard(as_text(own)) for own in table]
    text = pl.DataFrame(dict(zip(names, columns, strict=True))).write_csv()
    return "data:text/csv;charset=utf-8," + url_encoded(text, safe=",;()")


def _of_events(table: EventTable, program: Program) -> dict[str, Any]:
    """What the page says of a bound event table."""
    known = next(column.expr for column in table.program.features if column.name == KNOWN)
    dates, last = (
        any(field.kind == DATE for field in fields([known])) or known.kind == DATE,
        table.bound().last,
    )
    limits = [own["stale"] for step in program.steps if "stale" in (own := step.learned.get(table.name, {}))]
    return {
        "name": table.name,
        "columns": list(dict.fromkeys(field.name for field in table.program.contract)),
        "last": None if last == -math.inf else moment(last) if dates else cell(last),
        "stale": limits[0] if limits else None,
    }


def _of_program(program: Program, survey: Survey) -> dict[str, Any]:
    listed, lineage, rejected = entries(program), Lineage(program), survey.rejected
    size = sum((entry.column.expr.width or 1) * (1 + len(entry.inputs)) for entry in listed)
    learned = [(step.label, name, own) for step in program.steps for name, own in step.learned.items()]
    samplers = [own for _, name, own in learned if name == program.target and {"before", "after"} <= set(own)]
    return {
        "entries": listed,
        "csv": _link(data_dictionary(program)) if size <= _EMBEDDED else None,
        "stories": {name: lineage.of_input(name) for name in (*survey.cards, *survey.histories)},
        "events": [_of_events(table, program) for table in survey.events.values()],
        "constructed": lineage.constructed(),
        "rejected_rows": list(zip(*map(_cells, rejected.head(_LISTED)), strict=True)),
        "rejected_csv": _link(rejected) if 0 < rejected.height <= _EMBEDDED_ROWS else None,
        "resampled": (samplers[0]["before"], samplers[-1]["after"]) if samplers else None,
        "redundant": [
            (label, name, own) for label, name, own in learned if {"dropped_for", "dependent"} & set(own)
        ],
    }
