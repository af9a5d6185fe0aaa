"""Read an input column as its contract says, whatever type the table stores it in.

A value that breaks the contract is read as infinity, which the contract's check then rejects. A dialect
that cannot ask for a column's type takes the column to be of the type that suits its kind.
"""

from __future__ import annotations

from prepline.algorithms.values import BLANKS, EXACT
from prepline.export.lookups import numbers_among
from prepline.export.sql.dialect import Dialect
from prepline.export.sql.query import Query, Value
from prepline.program import BOOLEAN, CATEGORY, LIST, NUMBER, Field

_TEXT = "CAST({0} AS {text})"
_DOUBLE = "CAST({0} AS {double})"
# Not every type that a category may have can be cast to a double, even in a branch that is not taken.
_THROUGH_TEXT = f"CAST({_TEXT} AS {{double}})"
_BLANKS = ", ".join(f"'{blank}'" for blank in sorted(BLANKS))


def column(query: Query, name: str) -> str:
    """A column of the user's table. Without the table's alias, SQLite would read an absent one as text."""
    return f"t.{query.dialect.identifier(query.dialect.stored(name))}"


def read(query: Query, field: Field, part: str | None = None) -> Value:
    """An input as a double, a text or an array of texts, with NULL for missing; or a `part` of a category."""
    dialect, stored = query.dialect, Value(column(query, field.name))
    if part in ("typed", "unwritten"):
        template = dialect.rules["is_typed"] if part == "typed" else _is_unwritten(dialect, field)
        return query.name(query.write(f"COALESCE({template}, FALSE)", stored, condition=True))
    if field.kind == CATEGORY:
        markers = Value(", ".join(map(dialect.literal, ["", *field.markers])))
        text = query.name(query.write(dialect.of("uncollated", _category(dialect)), stored))
        if field.exponent and "is_number" in dialect.rules:
            number = query.name(query.write(dialect.rules["is_number"], stored, condition=True))
            fraction = "{2} AND {0} LIKE '%.%' AND LOWER({0}) NOT LIKE '%e%'"
            marked = f"CASE WHEN {{0}} IN ({{1}}) THEN NULL WHEN {fraction} THEN {{0}} || 'e0' ELSE {{0}} END"
            return query.name(query.write(marked, text, markers, number))
        return query.name(query.write("CASE WHEN {0} NOT IN ({1}) THEN {0} END", text, markers))
    if field.kind == LIST:
        return query.name(query.write(dialect.each(f"NULLIF({_category(dialect)}, '')"), stored))
    texts = Value(", ".join(map(dialect.literal, field.markers)))
    numbers = Value(", ".join(map(dialect.literal, numbers_among(field.markers).values())))
    return query.name(query.write(_double(dialect, field, bool(numbers.sql)), stored, texts, numbers))


def text_number(dialect: Dialect) -> str:
    """The template that reads a text as an input of numbers would be read."""
    return _from_text(dialect, "parse_number", False)


def _category(dialect: Dialect) -> str:
    """A cell as the text that Python makes of it. A number must give 20, and not 20.0 or 20.00."""
    rules = dialect.rules
    if "is_number" not in rules:
        return _TEXT
    bare = dialect.of("without_zeros", _TEXT)
    decimal = f"CASE WHEN {_TEXT} LIKE '%.%' AND LOWER({_TEXT}) NOT LIKE '%e%' THEN {bare} ELSE {_TEXT} END"
    if "to_text" in rules:
        exact = dialect.of("to_text", _THROUGH_TEXT)
        number = f"CASE WHEN {rules['is_float']} OR {decimal} LIKE '%.%' THEN {exact} ELSE {decimal} END"
    else:
        whole = dialect.of("whole_text", _THROUGH_TEXT)
        number = f"COALESCE(CASE WHEN {rules['is_float']} THEN {whole} END, {decimal})"
    present = f"CASE WHEN NOT {dialect.of('is_nan', _THROUGH_TEXT)} THEN {number} END"
    return f"CASE WHEN {rules['is_number']} THEN {present} ELSE {rules.get('as_text', _TEXT)} END"


def _is_unwritten(dialect: Dialect, field: Field) -> str:
    """Whether a cell is a typed value for which `_category` may not give Python's text."""
    rules, size = dialect.rules, f"ABS({_THROUGH_TEXT})"
    if "is_number" not in rules:
        return f"{rules['is_typed']} AND {_TEXT} LIKE '%.%'"
    doubts = [f"{rules['is_float']} AND {size} >= {EXACT}e0"] if field.levels is not None else []
    if "to_text" not in rules and not field.exponent:
        # Here the engine's own digits are used. They are Python's while they are few, and have no exponent.
        text = _category(dialect)
        odd = f"LOWER({text}) LIKE '%e%' OR {text} LIKE '%.%' AND (LENGTH({text}) > 16 OR {size} < 1e-4)"
        doubts += [odd, f"{rules['is_float']} AND {size} = {{inf}}"]
        doubts += [f"{rules['is_float']} AND {_THROUGH_TEXT} <> {{0}}"] if dialect.name == "sqlite" else []
    number = f"NOT {dialect.of('is_nan', _THROUGH_TEXT)} AND ({' OR '.join(doubts)})" if doubts else "FALSE"
    other = (
        f"{rules['is_foreign']} OR {rules['is_clock']} AND {_TEXT} LIKE '%.%'"
        if "is_clock" in rules
        else rules["is_foreign"]
    )
    return f"CASE WHEN {{0}} IS NULL THEN FALSE WHEN {rules['is_number']} THEN {number} ELSE {other} END"


def _double(dialect: Dialect, field: Field, has_marked_numbers: bool) -> str:
    """`{1}` stands for the texts that mean missing, and `{2}` for the numbers that do."""
    rules, marked = dialect.rules, bool(field.markers)
    if field.kind == BOOLEAN:
        return (
            f"CASE WHEN {_is_blank(dialect, marked)} THEN NULL "
            f"WHEN LOWER({_trimmed(dialect)}) IN ('true', '1', '1.0') THEN {dialect.literal(1.0)} "
            f"WHEN LOWER({_trimmed(dialect)}) IN ('false', '0', '0.0') THEN {dialect.literal(0.0)} ELSE {{inf}} END"
        )
    cases, typed = [], "is_text" in rules
    if field.kind == NUMBER:
        cases += [(rules["is_text"], _from_text(dialect, "parse_number", marked))] if typed else []
        cases += [(dialect.of("is_nan", _DOUBLE) + f" OR {_DOUBLE} IN ({{2}})" * has_marked_numbers, "NULL")]
        # A decimal type is compared with its double only where it is written without a point.
        large = f"ABS({_DOUBLE}) >= {EXACT}e0 AND NOT {rules['is_float']}"
        cases += [(f"{large} AND {_TEXT} LIKE '%.%'" if typed else large, "{inf}")]
        cases += [(_is_rounded(dialect, _DOUBLE, _TEXT), "{inf}")] if typed else []
        otherwise = _DOUBLE
    elif field.zone and typed:
        # Engines differ over a wall-clock time that a change of offset skips or repeats, so none is read.
        cases += [("{0} IS NULL", "NULL"), (rules["is_text"], _from_text(dialect, "parse_instant", marked))]
        cases += [(rules["is_instant"], _or_broken(rules["instant"]))] if "is_instant" in rules else []
        otherwise = "{inf}"
    else:
        cases += [("{0} IS NULL", "NULL")]
        cases += [(rules["is_text"], _from_text(dialect, "parse_date", marked))] if typed else []
        # Spark's usual timestamp is an instant, and stands for wall-clock time in the session's zone.
        cases += [(rules["is_instant"], "{inf}")] if "is_instant" in rules and dialect.name != "spark" else []
        otherwise = _or_broken(rules["instant" if field.zone else "wall_clock"])
    return f"CASE {' '.join(f'WHEN {when} THEN {then}' for when, then in cases)} ELSE {otherwise} END"


def _trimmed(dialect: Dialect) -> str:
    return dialect.of("trim", _TEXT)


def _is_blank(dialect: Dialect, marked: bool) -> str:
    markers = f" OR {_trimmed(dialect)} IN ({{1}}) OR {_TEXT} IN ({{1}})" * marked
    return f"{{0}} IS NULL OR LOWER({_trimmed(dialect)}) IN ({_BLANKS}){markers}"


def _from_text(dialect: Dialect, parser: str, marked: bool) -> str:
    text = _trimmed(dialect)
    parsed, cases = dialect.of(parser, text), f"WHEN {_is_blank(dialect, marked)} THEN NULL"
    if parser == "parse_number":
        cases += f" WHEN LENGTH({_TEXT}) > 15 AND {_is_rounded(dialect, parsed, text)} THEN {{inf}}"
    return f"CASE {cases} ELSE {_or_broken(parsed)} END"


def _is_rounded(dialect: Dialect, double: str, text: str) -> str:
    """Whether a double differs from the whole number that it was read from. Past 2^63, it is taken to."""
    rest = dialect.of("strip", text).replace("{1}", "'+-0123456789'")
    again = f"CAST({text} AS {{double}})"
    return (
        f"CASE WHEN ABS({double}) >= 9007199254740992e0 THEN CASE WHEN {rest} IS NOT NULL THEN FALSE "
        f"WHEN ABS({again}) >= 9223372036854775808e0 THEN TRUE "
        f"ELSE CAST({text} AS BIGINT) <> CAST({again} AS BIGINT) END END"
    )


def _or_broken(converted: str) -> str:
    return f"COALESCE(CAST({converted} AS {{double}}), {{inf}})"
