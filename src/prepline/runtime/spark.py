"""Apply a program to a PySpark DataFrame. It runs on Arrow batches, which measured faster than SQL at every width."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np
import polars as pl

from prepline.errors import PreplineError, Rejected, require
from prepline.program import Program
from prepline.program.parcel import packed, unpacked
from prepline.runtime.batch.applier import Applier, OnReject
from prepline.runtime.contract.values import require_columns
from prepline.tables.pieces import piece_rows

Work = Callable[[Iterator[pl.DataFrame]], Iterable[pl.DataFrame]]


def numbered(table: Any) -> Any:
    """The table with its columns named by place, since Spark ignores case and gives dots a meaning.

    A column whose type Arrow or Spark's hash lacks becomes text, so that it does no harm where it is not used.
    """
    named = table.toDF(*(f"c{place}" for place in range(len(table.columns))))
    texts = {f.name: named[f.name].cast("string") for f in named.schema if _is_opaque(f.dataType)}
    return named.withColumns(texts) if texts else named


def _is_opaque(kind: Any) -> bool:
    from pyspark.sql import types

    match kind:
        case types.ArrayType():
            return _is_opaque(kind.elementType)
        case types.MapType():
            return _is_opaque(kind.keyType) or _is_opaque(kind.valueType)
        case types.StructType():
            return any(_is_opaque(field.dataType) for field in kind)
    return isinstance(kind, types.VariantType | types.YearMonthIntervalType | types.CalendarIntervalType)


def narrowed(table: Any, names: Sequence[str]) -> Any:
    """These columns of a table, each named by its place in it."""
    places = {name: place for place, name in enumerate(table.columns)}
    return numbered(table).select(*(f"c{places[name]}" for name in names))


def no_rows(table: Any, names: Sequence[str]) -> pl.DataFrame:
    """An empty Polars frame of a table's types, under these names."""
    return fetched(table.limit(0), names)


def fetched(table: Any, names: Sequence[str]) -> pl.DataFrame:
    """A small table as a Polars frame, with its columns under these names."""
    require("pyarrow", "spark")
    return _from_arrow(table.toArrow(), names)


def map_pieces(table: Any, names: Sequence[str], work: Work, result: pl.DataFrame) -> Any:
    """Have each partition's pieces, with their columns under `names`, turned into frames like `result`."""
    schema, given = _spark_schema(table.sparkSession, tuple(result.schema.items()))
    size = piece_rows(max(len(names), result.width))

    def run(batches: Iterator[Any]) -> Iterator[Any]:
        for piece in work(_from_arrow(part, names).rechunk() for part in _joined(batches, size)):
            yield from (
                _to_arrow(piece).rename_columns(given.names).cast(given).to_batches(max_chunksize=10_000)
            )

    return table.mapInArrow(run, schema)


@lru_cache(maxsize=4)  # Each pass of a fit asks again.
def _spark_schema(session: Any, columns: tuple[tuple[str, pl.DataType], ...]) -> tuple[Any, Any]:
    """Spark's schema for these Polars columns, and the Arrow schema in which Spark expects them."""
    from pyspark.sql.types import StructField, StructType, TimestampNTZType

    empty = _to_arrow(pl.DataFrame(schema={f"c{at}": dtype for at, (_, dtype) in enumerate(columns)}))
    typed = session.createDataFrame(empty).schema
    # Spark would take wall-clock times for instants in the session's zone.
    schema = StructType(
        [
            StructField(name, TimestampNTZType() if _is_wall_clock(dtype) else field.dataType)
            for (name, dtype), field in zip(columns, typed, strict=True)
        ]
    )
    return schema, numbered(session.createDataFrame([], schema)).limit(0).toArrow().schema


def _is_wall_clock(dtype: pl.DataType) -> bool:
    return isinstance(dtype, pl.Datetime) and dtype.time_zone is None


def _from_arrow(table: Any, names: Sequence[str]) -> pl.DataFrame:
    """Instants are given in UTC, so that nothing depends on the session's time zone."""
    frame = pl.DataFrame(table.rename_columns(names))
    instants = [
        c for c in frame if isinstance(c.dtype, pl.Datetime) and c.dtype.time_zone not in (None, "UTC")
    ]
    return frame.with_columns(column.dt.convert_time_zone("UTC") for column in instants)


def _to_arrow(frame: pl.DataFrame) -> Any:
    """A native category goes as its code, as Spark's models expect."""
    frame = frame.with_columns(c.to_physical().cast(pl.Float64) for c in frame if c.dtype == pl.Enum)
    return frame.to_arrow(compat_level=pl.CompatLevel.oldest())


def _joined(batches: Iterator[Any], size: int) -> Iterator[Any]:
    """Spark's small batches as tables of `size` rows, which cost less for each row."""
    import pyarrow

    held: list[Any] = []
    for batch in batches:
        held += [batch.slice(start, size) for start in range(0, batch.num_rows, size)]
        if sum(part.num_rows for part in held) >= size or sum(part.nbytes for part in held) > 2**26:
            whole, held = pyarrow.Table.from_batches(held), []
            yield from (whole.slice(start, size) for start in range(0, whole.num_rows, size))
    if held:
        yield pyarrow.Table.from_batches(held)


def apply_on_spark(program: Program, table: Any, on_reject: OnReject) -> Any:
    """An absent column is an error now; a rejected row fails the job that reaches it."""
    (narrow, names), step = needed(program, table), partial(_features, on_reject=on_reject)
    result = step(Applier(program), no_rows(narrow, names))
    return _on_executors(packed(program), narrow, names, step, result)


def screen_on_spark(program: Program, table: Any) -> tuple[Any, Any]:
    """The kept rows, and the reasons for the others. Rows have no numbers, so ids take the place of `row`."""
    saved, (narrow, names) = packed(program), needed(program, table)
    step = partial(_reasons, ids=program.ids)
    reasons = _on_executors(saved, narrow, names, step, step(_applier(saved), no_rows(narrow, names)))
    return apply_on_spark(program, table, "drop"), reasons


def needed(program: Program, table: Any) -> tuple[Any, list[str]]:
    """The columns that the program reads or hands on, and their names."""
    wanted = {*(field.name for field in program.contract), *program.ids, program.target}
    names = [name for name in table.columns if name in wanted] or table.columns[:1]
    # All the names are shown, so that an absent column is told with its near miss.
    require_columns(program.contract, dict.fromkeys(table.columns, 0), table.columns)
    if len(set(names)) < len(names):
        raise PreplineError("The table has several columns of one name. Rename them.")
    return narrowed(table, names), names


def _on_executors(
    saved: bytes,
    table: Any,
    names: Sequence[str],
    step: Callable[[Applier, pl.DataFrame], pl.DataFrame],
    result: pl.DataFrame,
) -> Any:
    return map_pieces(table, names, lambda pieces: map(partial(step, _applier(saved)), pieces), result)


@lru_cache(maxsize=1)  # A worker process serves many tasks.
def _applier(saved: bytes) -> Applier:
    return Applier(unpacked(saved))


def _features(applier: Applier, piece: pl.DataFrame, on_reject: OnReject) -> pl.DataFrame:
    try:
        return applier.table(applier.batch(piece), on_reject)[0]
    except Rejected as first:
        raise Rejected(None, first.step, first.column, first.value, first.reason) from None


def _reasons(applier: Applier, piece: pl.DataFrame, ids: Sequence[str]) -> pl.DataFrame:
    batch = applier.batch(piece)
    rows = np.flatnonzero(applier.failed(batch))
    reasons = applier.reasons(batch, rows).drop("row")
    named = [
        piece[name].gather(rows).alias(f"{name}_id" if name in reasons.columns else name)
        for name in ids
        if name in piece.columns
    ]
    return pl.DataFrame([*named, *reasons])
