"""Read an input column as its contract says, whatever type the table stores it in.

A value that breaks the contract is read as infinity, which the contract's check then rejects. A dialect
that cannot ask for a column's type takes the column to be of the type that suits its kind.
"""

from __future__ import annotations

from collections.abc import Iterable

from prepline.errors import PreplineError, quote
from prepline.export.lookups import numbers_among
from prepline.export.sql.query import Query, Value
from prepline.program import BOOLEAN, CATEGORY, NUMBER, Field
from prepline.program.kinds import BLANKS

_TEXT = "CAST({0} AS {text})"
_DOUBLE = "CAST({0} AS {double})"


def column(query: Query, name: str) -> str:
    """A column of the user's table. Without the table's alias, SQLite would read an absent one as text."""
    if not name or query.dialect.fitted(name, "") != name:
        raise PreplineError(
            f"{query.dialect.title} cannot name a column {quote(name)}. Rename it, and fit again."
        )
    return f"t.{query.dialect.identifier(name)}"


def read(query: Query, field: Field) -> Value:
    """An input as a double or a text, with NULL for missing."""
    rules = query.dialect.rules

    def rule(name: str, argument: str) -> str:
        return rules[name].replace("{0}", argument)

    def among(values: Iterable[str | float]) -> Value:
        return Value(", ".join(map(query.dialect.literal, values)) or "NULL")

    trimmed = rule("trim", _TEXT) if "trim" in rules else f"TRIM({_TEXT})"
    blank = f"LOWER({trimmed}) IN ({{2}})" + f" OR {trimmed} IN ({{1}}) OR {_TEXT} IN ({{1}})" * bool(
        field.markers
    )
    numbers = numbers_among(field.markers).values()
    typed = "is_text" in rules
    if field.kind == CATEGORY:
        template = _TEXT
        if typed:
            # Through text, since not every type that a category may have can be cast to a double.
            double = f"CAST({_TEXT} AS {{double}})"
            whole = rule("to_text" if "to_text" in rules else "whole_text", double)
            floating = f"CASE WHEN NOT {rule('is_nan', double)} THEN COALESCE({whole}, {_TEXT}) END"
            template = f"CASE WHEN {rule('is_float', '{0}')} THEN {floating} ELSE {_TEXT} END"
        text = query.write(template, Value(column(query, field.name)))
        return query.name(
            query.write("CASE WHEN {0} NOT IN ({1}) THEN {0} END", text, among(["", *field.markers]))
        )
    if field.kind == BOOLEAN:
        template = (
            f"CASE WHEN {{0}} IS NULL OR {blank} THEN NULL WHEN LOWER({trimmed}) IN ('true', '1', '1.0') THEN {{4}} "
            f"WHEN LOWER({trimmed}) IN ('false', '0', '0.0') THEN {{5}} ELSE {{inf}} END"
        )
    else:
        if field.kind == NUMBER:
            marked = f" OR {_DOUBLE} IN ({{3}})" * bool(numbers)
            stored = f"WHEN {rule('is_nan', _DOUBLE)}{marked} THEN NULL ELSE {_DOUBLE}"
        else:
            stored = f"ELSE {_or_broken(rule('instant' if field.zone else 'wall_clock', '{0}'))}"
        cases = ["WHEN {0} IS NULL THEN NULL"]
        if typed:
            parsed = rule("parse_number" if field.kind == NUMBER else "parse_date", trimmed)
            if field.zone:
                cases.append(f"WHEN {rule('is_instant', '{0}')} THEN {_or_broken(rule('instant', '{0}'))}")
                parsed, stored = "NULL", "ELSE {inf}"
            cases.append(
                f"WHEN {rule('is_text', '{0}')} THEN CASE WHEN {blank} THEN NULL ELSE {_or_broken(parsed)} END"
            )
        template = f"CASE {' '.join(cases)} {stored} END"
    constants = among(field.markers), among(sorted(BLANKS)), among(numbers), among([1.0]), among([0.0])
    return query.name(query.write(template, Value(column(query, field.name)), *constants))


def _or_broken(converted: str) -> str:
    return f"COALESCE(CAST({converted} AS {{double}}), {{inf}})"
