"""Read JSON and JSON Lines: lists and objects as they are, and other values as text."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

import polars as pl

from prepline.algorithms.values import level_text
from prepline.errors import PreplineError
from prepline.tables.files.body import TextTable
from prepline.tables.files.decoding import TextFile
from prepline.tables.files.names import match_names
from prepline.tables.files.options import ReadOptions
from prepline.tables.files.sources import BLOCK

_SPACE = re.compile(r"\s*")


def read_records(file: TextFile, options: ReadOptions, kinds: Mapping[str, str]) -> TextTable:
    """The records of a file. Any but large, clean JSON Lines is first written again as JSON Lines, in memory."""
    as_they_are = options.decimal != "," and not options.typed_levels
    start = next(file.blocks(), b"")
    if as_they_are and len(start) >= BLOCK and re.match(rb"\{.*\n\{", start):
        with suppress(pl.exceptions.PolarsError):
            return _scan(lambda: filter(bytes.strip, file.blocks(8 * BLOCK)), kinds)
    records = _records(b"".join(file.blocks()).decode())
    if kinds and not records:
        schema = dict.fromkeys(kinds, pl.String)
        return TextTable(lambda *_: [pl.DataFrame(schema=schema)], schema)
    if not any(records):
        raise PreplineError("it holds no records.")
    if not as_they_are:
        names = match_names(list({key for row in records for key in row}), kinds)
        records = [
            {k: respelled(v, names.get(k, k), kinds, options) for k, v in row.items()} for row in records
        ]
    lines = "\n".join(json.dumps(row, ensure_ascii=False) for row in records).encode(errors="replace")
    return _scan(lambda: [lines], kinds)


def respelled(cell: Any, name: str, kinds: Mapping[str, str], options: ReadOptions) -> Any:
    """A typed cell as its trained level, or a real number with the decimal mark of the texts beside it."""
    if name in options.typed_levels and not isinstance(cell, str | None):
        return options.typed_levels[name].get(level_text(cell), cell)
    if options.decimal == "," and isinstance(cell, float) and kinds.get(name) not in ("id", "category"):
        return cell if cell.is_integer() else repr(cell).replace(".", ",")
    return cell


def _scan(blocks: Callable[[], Iterable[bytes]], known: Collection[str]) -> TextTable:
    # Inferring a block at a time keeps memory flat, and still meets every key.
    shapes = [pl.scan_ndjson(block, infer_schema_length=None).collect_schema() for block in blocks()]
    found = pl.concat([pl.DataFrame(schema=shape) for shape in shapes], how="diagonal_relaxed").schema
    schema = {name: dtype if dtype.is_nested() else pl.String() for name, dtype in found.items()}
    renaming = match_names(list(schema), known)

    def column(series: pl.Series) -> pl.Series:
        text = series.alias("").replace("", None) if series.dtype == pl.String else series
        if found[series.name].is_float():
            # Polars spells 1e20 in full, which would pass for a long id. An integer that no float holds is one.
            rounded = text.cast(pl.Float64, strict=False).cast(pl.Int128, strict=False)
            exact = rounded.eq_missing(text.cast(pl.Int128, strict=False))
            text = text.str.replace(r"^(-?\d{16,})$", "${1}.0").zip_with(exact, text)
        return text.alias(renaming.get(series.name, series.name))

    def rows(*_: object) -> Iterator[pl.DataFrame]:
        return (pl.DataFrame(list(map(column, pl.read_ndjson(block, schema=schema)))) for block in blocks())

    return TextTable(
        rows,
        {renaming.get(n, n): dtype for n, dtype in schema.items()},
        typed={renaming.get(n, n) for n, dtype in found.items() if dtype != pl.String},
    )


def _values(text: str) -> Iterator[Any]:
    decoder = json.JSONDecoder(parse_constant=lambda name: None if name == "NaN" else name)
    at = 0
    while (space := _SPACE.match(text, at)) and space.end() < len(text):
        try:
            value, at = decoder.raw_decode(text, space.end())
        except json.JSONDecodeError as error:
            raise PreplineError(
                f"line {error.lineno}, character {error.colno} is not JSON ({error.msg}). Mend or delete it."
            ) from None
        except ValueError:
            raise PreplineError("it holds a number of thousands of digits. Put quotes around it.") from None
        except RecursionError:
            raise PreplineError("its values are nested too deeply for a table.") from None
        yield value


def _records(text: str) -> list[dict[str, Any]]:
    records = list(_values(text))
    if len(records) == 1 and isinstance(records[0], list):
        records = records[0]
    elif len(records) == 1 and isinstance(records[0], dict):
        values = list(records[0].values())
        inner = [
            value for value in values if isinstance(value, list) and value and isinstance(value[0], dict)
        ]
        if len(values) == len(inner) == 1:
            records = inner[0]
        elif inner or (values and all(isinstance(value, list | dict) for value in values)):
            raise PreplineError(
                'it is one nested object, not a list of rows. Save it as [{"name": value, …}, …], '
                'which pandas calls orient="records".'
            )
    for position, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise PreplineError(
                f'record {position} is not an object. Write each row as {{"name": value, …}}.'
            )
    return records
