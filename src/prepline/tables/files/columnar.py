"""Read the formats that keep their types: Parquet, Arrow, and those of Stata, SPSS and SAS."""

from __future__ import annotations

import base64
import json
import re
import warnings
from collections.abc import Collection
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import Any

import nanoarrow
import polars as pl

from prepline.errors import PreplineError, PreplineWarning, listed, require
from prepline.tables.columns import from_arrow, to_series
from prepline.tables.files.names import match_names
from prepline.tables.files.sources import start_of
from prepline.tables.pieces import only

_STATISTICAL = {"stata": "read_dta", "spss": "read_sav", "sas": "read_sas7bdat", "xport": "read_xport"}
# In the notation of Arrow's C interface: an offset with minutes, a 256-bit decimal, an interval, run ends, list views.
_BEYOND_POLARS = re.compile(r"ts.:[+-]\d\d:(?!00)..|d:.*,.*,256|ti.|\+r|\+v.")
_ORDERED = 1


def scan_columnar(path: Path, format: str, known: Collection[str], fitting: bool) -> pl.LazyFrame:
    """A query that reads the file, with names spelled as the expected ones are."""
    scan, index = (_statistical(path, format), []) if format in _STATISTICAL else _scan(path, format)
    scan = scan.rename(match_names(scan.collect_schema().names(), known))
    names = scan.collect_schema().names()
    # pandas' row labels are no feature. Those that have a name may be worth reading all the same.
    index = [name for name in index if name in names and name not in known]
    named = [name for name in index if not name.startswith("__index_level_")]
    if fitting and named:
        warnings.warn(
            f"{listed(named)} is the index that pandas stored in {path.name}, so it is left out. "
            "To use it, declare it an id, or fit on pp.read_table(path).",
            PreplineWarning,
            stacklevel=2,
        )
    return only(scan, [name for name in names if name not in index or (name in named and not fitting)])


def _statistical(path: Path, format: str) -> pl.LazyFrame:
    try:
        pyreadstat = require("pyreadstat", "stats")
    except PreplineError as error:
        raise PreplineError(f"it is a file of Stata, SPSS or SAS. {error}") from None
    try:
        return getattr(pyreadstat, _STATISTICAL[format])(str(path), output_format="polars")[0].lazy()
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise PreplineError(f"it is not a readable file of Stata, SPSS or SAS ({error}).") from None


def _scan(path: Path, format: str) -> tuple[pl.LazyFrame, list[str]]:
    """The table, and the columns of its pandas index. Polars reads it unless it has a type that Polars lacks."""
    is_file = start_of(path).startswith(b"ARROW1")
    fields, metadata = _stored_schema(path, format, is_file)
    scan = None
    if fields is not None and not any(map(_is_beyond_polars, fields)):
        if format == "parquet":
            scan = _scan_parquet(path)
        else:
            scan = pl.scan_ipc(path, glob=False) if is_file else pl.read_ipc_stream(path).lazy()
    # Polars forgets that a dictionary is ordered, and the order of its values.
    schema = {} if scan is None else scan.collect_schema()
    ordered = [f.name for f in fields or () if f.flags & _ORDERED and schema.get(f.name) == pl.Categorical]
    if scan is None:
        table = _with_pyarrow(path, format, is_file, None)
        metadata = table.schema.metadata or {}
        scan = pl.LazyFrame([_series(table[at]).alias(name) for at, name in enumerate(table.column_names)])
    elif ordered:
        table = _with_pyarrow(path, format, is_file, ordered)
        scan = scan.cast({name: _series(table[name]).dtype for name in ordered})
    index = json.loads(metadata.get(b"pandas", "{}")).get("index_columns", [])
    return scan, [name for name in index if isinstance(name, str)]


def _stored_schema(path: Path, format: str, is_file: bool) -> tuple[list[Any] | None, dict[bytes, bytes]]:
    """The fields and metadata of the file's Arrow schema. The fields are None if their types are too new."""
    with path.open("rb") as file:
        source: Any = file
        file.seek(8 * is_file)
        if format == "parquet":
            stored = pl.read_parquet_metadata(path)
            if "ARROW:schema" not in stored:
                return [], {b"pandas": stored.get("pandas", "{}").encode()}
            source = BytesIO(base64.b64decode(stored["ARROW:schema"]))
        try:
            schema = nanoarrow.c_schema(nanoarrow.ArrayStream.from_readable(source).schema)
        except RuntimeError as error:
            return None if "not yet supported" in str(error) else [], {}
    return list(schema.children), dict(schema.metadata.items()) if schema.metadata else {}


def _is_beyond_polars(field: Any) -> bool:
    return bool(_BEYOND_POLARS.fullmatch(field.format)) or any(map(_is_beyond_polars, field.children))


def _scan_parquet(path: Path) -> pl.LazyFrame | None:
    def scan(schema: Any = None) -> pl.LazyFrame:
        return pl.scan_parquet(path, glob=False, hive_partitioning=False, schema=schema)

    schema = scan().collect_schema()
    for name, dtype in list(schema.items()):
        if isinstance(dtype, pl.Decimal) and (dtype.precision or 0) > 38:
            return None
        # As nanoseconds, INT96 times end in 1677 and 2262. They are the only ones that Polars reads in another unit.
        if isinstance(dtype, pl.Datetime) and dtype.time_unit == "ns":
            with suppress(pl.exceptions.PolarsError):
                wider = pl.Schema(schema | {name: pl.Datetime("us", dtype.time_zone)})
                only(scan(wider), [name]).head(1).collect()
                schema = wider
    return scan(schema)


def _with_pyarrow(path: Path, format: str, is_file: bool, names: list[str] | None) -> Any:
    pyarrow = require("pyarrow", "arrow")
    try:
        if format == "parquet":
            file = require("pyarrow.parquet", "arrow").ParquetFile(path, coerce_int96_timestamp_unit="us")
            return file.read(names)
        return (pyarrow.ipc.open_file if is_file else pyarrow.ipc.open_stream)(str(path)).read_all()
    except pyarrow.ArrowException as error:
        raise PreplineError(f"{error}. Check that it is a complete table file.") from None


def _series(column: Any) -> pl.Series:
    return to_series(from_arrow(column))
