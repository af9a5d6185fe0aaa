"""Read JSON and JSON Lines: lists and objects as they are, and other values as text."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import polars as pl

from prepline.errors import PreplineError
from prepline.tables.files.batches import batches_of
from prepline.tables.files.decoding import decode
from prepline.tables.files.kinds import TextTable
from prepline.tables.files.names import match_names
from prepline.tables.files.sources import BLOCK, start_of

_SPACE = re.compile(r"\s*")


def read_records(
    path: Path, scratch: Path, encoding: str | None, known: Collection[str], rows: int | None
) -> TextTable:
    """The records of a file. Any but clean JSON Lines is first written again as that."""
    if encoding is None and start_of(path).startswith(b"{") and path.stat().st_size > BLOCK:
        with suppress(pl.exceptions.PolarsError):
            return _scan(path, known, rows)
    records = _records(decode(path, encoding))
    if known and not records:
        return TextTable(lambda: iter([pl.DataFrame(schema=dict.fromkeys(known, pl.String))]), points=True)
    if not any(records):
        raise PreplineError("it holds no records.")
    clean = scratch / "records"
    with clean.open("w", encoding="utf-8", errors="replace") as file:
        file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in records)
    return _scan(clean, known, rows)


def _scan(path: Path, known: Collection[str], rows: int | None) -> TextTable:
    with path.open("rb") as file:
        # Inferring a block at a time keeps memory flat, and still meets every key.
        blocks = iter(lambda: b"".join(file.readlines(8 * BLOCK)), b"")
        shapes = [pl.scan_ndjson(block, infer_schema_length=None).collect_schema() for block in blocks]
        found = pl.concat([pl.DataFrame(schema=shape) for shape in shapes], how="diagonal_relaxed").schema
    schema = {name: dtype if dtype.is_nested() else pl.String() for name, dtype in found.items()}
    with path.open("rb") as file:
        scan = pl.scan_ndjson(file, schema=schema).with_columns(pl.col(pl.String).replace("", None))
    # Polars spells the number 1e20 in full, which would pass for a long id.
    reals = pl.selectors.by_name([name for name, dtype in found.items() if dtype.is_float()])
    scan = scan.with_columns(reals.as_expr().str.replace(r"^(-?\d{16,})$", "${1}.0"))
    batches = batches_of(scan.rename(match_names(list(schema), known)), rows)
    for _ in batches():
        pass
    return TextTable(batches, points=True)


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
