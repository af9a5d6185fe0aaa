"""Apply a program to a PySpark DataFrame as its SQL export, so that no row leaves the JVM."""

from __future__ import annotations

import uuid
import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

import polars as pl

from prepline.errors import PreplineError, PreplineWarning, quote
from prepline.export.levels import UNWRITTEN
from prepline.export.limits import ONLY_PYTHON
from prepline.export.sql import to_sql
from prepline.program import BOOLEAN, CATEGORY, DATE, NUMBER, Expr, Field, Program
from prepline.program.events import event_tables
from prepline.program.graph import walk
from prepline.runtime.batch.applier import OnReject

# The Spark types that need no conversion. For other types the export rejects some rows that Python accepts.
_NATIVE = {
    NUMBER: {"double", "float", "bigint", "int", "smallint", "tinyint"},
    BOOLEAN: {"boolean"},
    CATEGORY: {"string"},
    DATE: {"date", "timestamp_ntz"},
}
# Spark takes seconds to plan a query of more characters than this.
_LONGEST = 400_000
# Always true, but Spark's optimizer cannot know it, and so moves nothing across it.
_OPAQUE = "spark_partition_id() >= 0"


def apply_as_sql(
    program: Program, table: Any, names: Sequence[str], result: pl.DataFrame, on_reject: OnReject
) -> Any:
    """The table that the batch runtime would give, or None if SQL might give another.

    Args:
        names: What the program calls the table's columns.
        result: The batch runtime's result for no rows.
    """
    from pyspark.sql import functions

    session, columns = table.sparkSession, dict(zip(names, table.columns, strict=True))
    types = {name: kind for name, (_, kind) in zip(names, table.dtypes, strict=True)}
    events = spark_events(program)
    if (
        not (events or _is_exact(program, types))
        or session.conf.get("spark.sql.parser.escapedStringLiterals") != "false"
    ):
        return None
    read = list(dict.fromkeys(field.name for field in program.contract))
    passed = [name for name in result.columns if name in (*program.ids, program.target)]
    # The query hands on its ids. These are the real ones and the target, and the inputs for an error to show.
    stem = f"prepline_{uuid.uuid4().hex}"
    carried = {name: f"{stem}_{at}" for at, name in enumerate([*passed, *read])}
    handing_on = replace(program, ids=(stem, *carried.values()))
    query = to_sql(handing_on, stem, "spark") if events else _query(handing_on, stem)
    if query is None:
        return None
    source = table.select(
        _padding(session).alias(stem),
        *(
            table[columns[name]].alias(alias)
            for name, alias in [*carried.items(), *zip(read, read, strict=True)]
        ),
    )
    text = query.replace("{", "{{").replace("}", "}}").replace(f"`{stem}` AS t", "{source} AS t")
    if events:
        named = (f"`{name.replace('`', '``')}`".replace("{", "{{").replace("}", "}}") for name in events)
        tables = ", ".join(f"{name} AS (SELECT * FROM {{events_{at}}})" for at, name in enumerate(named))
        text = f"WITH {tables}, {text.removeprefix('WITH ')}"
    given = {f"events_{at}": own for at, own in enumerate(events.values())}
    features = {name: f"feature_{at}" for at, name in enumerate(program.names)}
    found = session.sql(text, source=source, **given).toDF(
        stem, *carried.values(), *features.values(), "reason"
    )
    # A filter that was pushed down would compute every check, and all that it reads, a second time.
    found = found.withColumn("reason", functions.expr(f"IF({_OPAQUE}, reason, NULL)"))
    accepted = found["reason"].isNull()
    if on_reject == "raise":
        error = functions.raise_error(_message(found, {name: carried[name] for name in read}))
        accepted = functions.when(accepted, True).otherwise(error)
    found = found.where(found[stem].isNull() & (functions.lit(True) if on_reject == "null" else accepted))
    outputs = {name: found[carried[name]] for name in passed} | {
        name: found[alias].cast("tinyint" if result.schema[name] == pl.Int8 else "double")
        for name, alias in features.items()
    }
    return found.select(*(outputs[name].alias(name) for name in result.columns))


def spark_events(program: Program) -> dict[str, Any]:
    """The event tables, if all are on Spark and the features are numbers. Only SQL can join them to Spark's rows."""
    histories = {name: table.bound() for name, table in event_tables(program.roots).items()}
    parts: dict[str, list[Any]] = {
        name: [getattr(x, "native", None) for x in (*h.archives, *h.segments)]
        for name, h in histories.items()
    }
    if not _is_numeric(program) or any(not own or any(x is None for x in own) for own in parts.values()):
        return {}
    return {name: reduce(lambda a, b: a.unionByName(b, True), own) for name, own in parts.items()}


def _is_numeric(program: Program) -> bool:
    return all(column.expr.kind in (NUMBER, BOOLEAN) for column in program.features)


def _is_exact(program: Program, types: dict[str, str]) -> bool:
    def is_native(field: Field) -> bool:
        return not field.zone and types.get(field.name) in _NATIVE.get(field.kind, ())

    numeric = _is_numeric(program) and not event_tables(program.roots)
    parses = any(map(_parses_text, walk(program.roots)))
    return numeric and not parses and not program.watches and all(map(is_native, program.contract))


def _parses_text(node: Expr) -> bool:
    """SQL reads fewer spellings than Python does, and reads each row's text where Python reads each distinct one."""
    reads_text = any(arg.kind == CATEGORY for arg in node.args)
    return reads_text and node.kind not in (CATEGORY, BOOLEAN) and not node.primitive.code


def _query(program: Program, table: str) -> str | None:
    """The export, unless it is refused, is very long, or leaves to Python some value of a native type."""
    if program.width > _LONGEST // 100:
        return None
    try:
        with warnings.catch_warnings(
            action="ignore", category=PreplineWarning
        ):  # Of names, which we restore.
            query = to_sql(program, table, "spark")
    except PreplineError:
        return None
    limited = ONLY_PYTHON in query.replace(f"{UNWRITTEN}, {ONLY_PYTHON}", "")
    return None if limited or len(query) > _LONGEST else query


def _padding(session: Any) -> Any:
    """A column of nulls, with so many fields that Spark turns off whole-stage code generation for the query.

    That would fuse it into one Java method, and the JVM never compiles a method of over 8,000 bytes, which seven
    scaled columns pass. A session's settings could say the same, but they are the user's.
    """
    from pyspark.sql import functions

    fields = ", ".join(["0"] * (int(session.conf.get("spark.sql.codegen.maxFields")) + 1))
    return functions.expr(f"IF({_OPAQUE}, NULL, struct({fields}))")


def _message(found: Any, inputs: dict[str, str]) -> Any:
    """A rejected row's reason, and its value if the column at fault is an input."""
    from pyspark.sql.functions import coalesce, concat, lit, when

    reason = found["reason"]
    values = [
        when(
            reason.contains(f": column {quote(name)} "),
            coalesce(concat(lit(' ("'), found[alias].cast("string"), lit('")')), lit(" (missing)")),
        )
        for name, alias in inputs.items()
    ]
    return concat(reason, coalesce(*values, lit("")), lit("."))
