"""The report: one page that needs nothing but a browser."""

from __future__ import annotations

import os
from typing import Any
from urllib.parse import quote as url_encoded

from prepline.errors import PreplineError
from prepline.program import Program
from prepline.report.attention import class_shares, findings
from prepline.report.correlations import Correlations
from prepline.report.dictionary import data_dictionary, entries
from prepline.report.gaps import gappy, patterns
from prepline.report.relations import Relations
from prepline.report.rendering import render, save
from prepline.report.survey import Survey
from prepline.tables.files import write_table
from prepline.tables.files.formulas import guard

# A dictionary that names more features and inputs than this is too large to carry in the page.
_EMBEDDED = 60_000


def write_report(
    program: Program | None,
    table: Any,
    path: str | os.PathLike[str],
    *,
    target: str | None = None,
    dictionary: str | os.PathLike[str] | None = None,
) -> None:
    """Write one self-contained page on a table, and on what a preprocessor does to it.

    Args:
        program: None to profile the raw table.
        target: The column to predict, if the preprocessor does not say.
        dictionary: Where to save the data dictionary too, as CSV.
    """
    if dictionary is not None and program is None:
        raise PreplineError("A data dictionary lists a preprocessor's features. Give a preprocessor too.")
    _check_distinct({"table": table, "page": path, "dictionary": dictionary})
    survey = Survey(program, table, target)
    relations, correlations = Relations(survey), Correlations(survey)
    html = render(
        "report.html",
        survey=survey,
        program=survey.program,
        findings=findings(survey, relations, correlations),
        gappy=gappy(survey),
        patterns=patterns(survey),
        classes=class_shares(survey),
        relations=relations,
        correlations=correlations,
        **(_of_program(program) if program else {}),
    )
    if program and dictionary is not None:
        write_table(data_dictionary(program), dictionary)
    save(html, path)


def profile(table: Any, path: str | os.PathLike[str], *, target: str | None = None) -> None:
    """Write one self-contained page on a raw table: what needs attention, gaps, columns and relations.

    Args:
        target: The column to predict, if there is one.

    Example:
        >>> path = getfixture("tmp_path") / "report.html"
        >>> profile({"age": [20, 40, None], "town": ["Ely", "Ely", "Ely"]}, path)
        >>> "Constant or empty" in path.read_text()
        True
    """
    write_report(None, table, path, target=target)


def _check_distinct(files: dict[str, Any]) -> None:
    """No output may be written over the table, or over the other output."""
    roles: dict[str, str] = {}
    for role, file in files.items():
        if isinstance(file, str | os.PathLike):
            first = roles.setdefault(os.path.realpath(os.path.expanduser(file)), role)
            if first != role:
                raise PreplineError(f"{file} is the {first} too. Choose another name for the output.")


def _of_program(program: Program) -> dict[str, Any]:
    listed, link = entries(program), None
    if sum((entry.column.expr.width or 1) * (1 + len(entry.inputs)) for entry in listed) <= _EMBEDDED:
        table = data_dictionary(program)
        table = table.with_columns(guard(table[name]) for name in ("feature", "inputs", "steps"))
        link = "data:text/csv;charset=utf-8," + url_encoded(table.write_csv(), safe=",;()")
    learned = [(step.label, name, own) for step in program.steps for name, own in step.learned.items()]
    samplers = [own for _, name, own in learned if name == program.target and {"before", "after"} <= set(own)]
    return {
        "entries": listed,
        "csv": link,
        "resampled": (samplers[0]["before"], samplers[-1]["after"]) if samplers else None,
        "redundant": [
            (label, name, own) for label, name, own in learned if {"dropped_for", "dependent"} & set(own)
        ],
    }
