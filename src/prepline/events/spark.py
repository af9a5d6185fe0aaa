"""Apply a program to a PySpark DataFrame as its SQL export, which can join it to events that are on Spark too."""

from __future__ import annotations

import uuid
from dataclasses import replace
from functools import reduce
from typing import Any

import polars as pl

from prepline.errors import quote
from prepline.export.sql import to_sql
from prepline.program import BOOLEAN, NUMBER, Program
from prepline.program.events import event_tables
from prepline.runtime.batch.applier import Applier, OnReject
from prepline.runtime.spark import needed, no_rows

# Always true, but Spark's optimizer cannot know it, and so moves nothing across it.
_OPAQUE = "spark_partition_id() >= 0"


def apply_as_sql(program: Program, table: Any, on_reject: OnReject) -> Any:
    """The table that the batch runtime would give, or None unless the events are on Spark."""
    from pyspark.sql import functions

    session, events = table.sparkSession, spark_events(program)
    if not events or session.conf.get("spark.sql.parser.escapedStringLiterals") != "false":
        return None
    (table, names), applier = needed(program, table), Applier(program)
    result = applier.table(applier.batch(no_rows(table, names)), on_reject)[0]
    columns = dict(zip(names, table.columns, strict=True))
    read = list(dict.fromkeys(field.name for field in program.contract))
    passed = [name for name in result.columns if name in (*program.ids, program.target)]
    # The query hands on its ids. These are the real ones and the target, and the inputs for an error to show.
    stem = f"prepline_{uuid.uuid4().hex}"
    carried = {name: f"{stem}_{at}" for at, name in enumerate([*passed, *read])}
    handing_on = replace(program, ids=tuple(carried.values()))
    query = to_sql(handing_on, stem, "spark")
    source = table.select(
        *(
            table[columns[name]].alias(alias)
            for name, alias in [*carried.items(), *zip(read, read, strict=True)]
        ),
    )
    text = query.replace("{", "{{").replace("}", "}}").replace(f"`{stem}` AS t", "{source} AS t")
    named = (f"`{name.replace('`', '``')}`".replace("{", "{{").replace("}", "}}") for name in events)
    tables = ", ".join(f"{name} AS (SELECT * FROM {{events_{at}}})" for at, name in enumerate(named))
    text = f"WITH {tables}, {text.removeprefix('WITH ')}"
    given = {f"events_{at}": own for at, own in enumerate(events.values())}
    features = {name: f"feature_{at}" for at, name in enumerate(program.names)}
    found = session.sql(text, source=source, **given).toDF(*carried.values(), *features.values(), "reason")
    # A filter that was pushed down would compute every check, and all that it reads, a second time.
    found = found.withColumn("reason", functions.expr(f"IF({_OPAQUE}, reason, NULL)"))
    accepted = found["reason"].isNull()
    if on_reject == "raise":
        error = functions.raise_error(_message(found, {name: carried[name] for name in read}))
        accepted = functions.when(accepted, True).otherwise(error)
    found = found if on_reject == "null" else found.where(accepted)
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
