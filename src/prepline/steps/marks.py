"""Refuse to read a file's text as plain numbers where the file's own decimal mark gives other values."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping

from prepline.errors import PreplineError, quote
from prepline.program import CATEGORY, NUMBER, Field, Program, ops
from prepline.summaries import Counts, Summary

_GROUPED = re.compile(r"\s*[+-]?[1-9][0-9]{0,2}\.[0-9]{3}\s*")


def require_same_mark(
    program: Program, storage: Mapping[str, str], survey: Callable[[list[Summary]], object]
) -> None:
    """Refuse a column in which training read 1.250 with a point, while applying would read 1250.

    A word such as "?" keeps a column of numbers as text, without the file's mark, until a step reads it as numbers.
    """
    dialect = program.facts.get("dialect", {})
    if dialect.get("decimal") != "," and (dialect.get("decimal") or dialect.get("separator") != ";"):
        return
    names = [f.name for f in program.contract if f.kind == NUMBER and storage.get(f.name) == "text"]
    seen = {name: Counts(ops.read(Field(name, CATEGORY))) for name in names}
    survey(list(seen.values()))
    for name, texts in seen.items():
        if grouped := sorted(filter(_GROUPED.fullmatch, texts.counts)):
            raise PreplineError(
                f"Column {quote(name)} holds {quote(grouped[0])} among words, and in this file the point may group "
                f'thousands. Add ParseNumber({quote(name)}, decimal=",") or decimal="." before the column is used.'
            )
