"""Open the files of one table: each by its format, and then one below the other."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from typing import Any

import polars as pl
from msgspec import structs

from prepline.errors import PreplineError, listed, quote
from prepline.program.dialect import Dialect
from prepline.tables.columns import stored_as
from prepline.tables.files.body import TextTable, filled
from prepline.tables.files.decoding import TextFile
from prepline.tables.files.delimited import read_delimited
from prepline.tables.files.kinds import KINDS, Typed
from prepline.tables.files.names import match_names
from prepline.tables.files.options import ReadOptions
from prepline.tables.files.paths import files_of, is_path, partitions_of
from prepline.tables.files.records import read_records
from prepline.tables.files.sources import DAMAGED, localize, name_of
from prepline.tables.pieces import only

# What one column may be stored as in several files, which are then stacked as one file would be read.
_MIXABLE = {"integer", "float", "text", "categorical"}
# Files that are smaller than this together are parsed once and held.
_HELD_BYTES = 1 << 24


@contextmanager
def _reading(name: str) -> Iterator[None]:
    """Name the file in whatever goes wrong."""
    try:
        yield
    except PreplineError as error:
        if str(error).startswith("Cannot read "):
            raise
        # `fit` and `apply` take a path, but no reading options.
        where = " In Python, these options go to pp.read_table." if "(--" in str(error) else ""
        raise PreplineError(f"Cannot read {name}: {error}{where}") from None
    except (*DAMAGED, pl.exceptions.PolarsError) as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0].rstrip(".")
        raise PreplineError(
            f"Cannot read {name}: {cause}. Check that it is a complete table file."
        ) from error


class Opened:
    """A table in files, ready to be read.

    Args:
        scratch: A folder for piped and unpacked copies, which must outlast the reading.
        whole: Whether the table may be held in memory.
        fitting: Whether it is training's, and so loses its pandas index.
        drop_empty: Whether records with only empty cells go.

    Attributes:
        parts: Neighbouring text files of one separator are one part, and so get the same types.
        scan: The table as a query, if no file is text.
    """

    def __init__(
        self,
        source: Any,
        scratch: Path,
        options: ReadOptions,
        kinds: Mapping[str, str],
        whole: bool = False,
        fitting: bool = False,
        drop_empty: bool = False,
    ) -> None:
        if unknown := set(kinds.values()) - set(KINDS):
            raise PreplineError(f"kinds holds {listed(unknown)}. Use {listed(KINDS)}.")
        self._options, self._kinds, self._fitting, self._drop_empty = options, kinds, fitting, drop_empty
        self._room = float("inf") if whole else _HELD_BYTES
        self._texts: list[TextFile] = []
        self._dropped: dict[object, int] = {}
        files = files_of(source) if is_path(source) else [source]
        # One file that is named by itself is only that file, wherever it lies.
        given = source if isinstance(source, list | tuple) else [source]
        alone = not is_path(source) or files == [os.path.expanduser(given[0])]
        folders = pl.DataFrame() if alone else _partitions(files, kinds)
        tables = [self._open(file, scratch, folders.slice(at, 1)) for at, file in enumerate(files)]
        self.parts: list[tuple[str, Typed | pl.LazyFrame]] = []
        for _, alike in groupby(tables, key=lambda pair: _likeness(pair[1])):
            (name, first), *others = alike
            with _reading(name):
                is_text = isinstance(first, TextTable)
                self.parts.append((name, self._typed(first, *(t for _, t in others)) if is_text else first))
        self._order, self._types = self._common_types() if len(self.parts) > 1 else ([], pl.Schema())
        scans = [self._aligned(part) for _, part in self.parts if isinstance(part, pl.LazyFrame)]
        self.scan = pl.concat(scans) if len(scans) == len(self.parts) else None

    @property
    def dialect(self) -> Dialect:
        """How the files were saved, once the table is read."""
        found = (part.dialect for _, part in self.parts if isinstance(part, Typed))
        others = (text.encoding for text in self._texts if not (text.encoding or "utf").startswith("utf"))
        return structs.replace(next(found, Dialect()), encoding=next(others, None))

    @property
    def empty_records(self) -> int:
        """How many were dropped, once the table is read."""
        return sum(self._dropped.values())

    def pieces(self, rows: int | None = None) -> Iterator[pl.DataFrame]:
        """The table, in at least one frame. Typed files are read `rows` at a time."""
        for name, part in self.parts:
            with _reading(name):
                if isinstance(part, Typed):
                    yield from (self._aligned(piece.lazy()).collect() for piece in part.pieces())
                    continue
                scan = self._aligned(part)
                batches = iter(scan.collect_batches(chunk_size=rows) if rows else [scan.collect()])
                yield next(batches, pl.DataFrame(schema=scan.collect_schema()))
                yield from batches

    def _open(self, file: Any, scratch: Path, folder: pl.DataFrame) -> tuple[str, Any]:
        """A file's name, and its `TextTable` or its query, with the columns that its folders give it."""
        with _reading(name := name_of(file)):
            path, shown = localize(file, scratch)
            format, kinds = self._options.format or shown, self._kinds
            options, is_json = replace(self._options, format=format), format.startswith("json")
            if format == "excel":
                from prepline.tables.files.excel import read_excel

                table = read_excel(path, options, kinds)
            elif is_json or format in ("csv", "tsv"):
                self._texts.append(text := TextFile(path, name, options))
                table = (read_records if is_json else read_delimited)(text, options, kinds)
            else:
                from prepline.tables.files.columnar import scan_columnar

                scan = scan_columnar(path, format, kinds, self._fitting)
                added = [column for column in folder if column.name not in scan.collect_schema()]
                return name, scan.with_columns(pl.lit(c[0], c.dtype).alias(c.name) for c in added)
        self._room -= path.stat().st_size
        added = [column for column in folder if column.name not in table.schema]
        # In a table of one column, an empty line is a missing value.
        drops = self._drop_empty and not is_json and len(table.schema) > 1

        def rows(only: Collection[str] | None, floats: frozenset[str]) -> Iterator[pl.DataFrame]:
            dropped = 0
            with _reading(name):
                for batch in table.rows(only, floats):
                    if drops and only is None:
                        kept = batch.filter(filled(batch))
                        self._dropped[rows] = dropped = dropped + batch.height - kept.height
                        batch = kept
                    yield batch.hstack([column.new_from_index(0, batch.height) for column in added])

        return name, replace(table, rows=rows, schema=table.schema | {c.name: c.dtype for c in added})

    def _typed(self, *tables: TextTable) -> Typed:
        """Text files as one table. Where there is room, they are parsed once and held."""

        def rows(only: Collection[str] | None, floats: frozenset[str]) -> Iterator[pl.DataFrame]:
            return (batch for table in tables for batch in table.rows(only, floats))

        held = lru_cache(maxsize=1)(lambda floats: list(rows(None, floats)))
        stacked = replace(
            tables[0],
            rows=(lambda _, floats: held(floats)) if self._room > 0 else rows,
            typed={name for table in tables for name in table.typed},
        )
        return Typed(stacked, self._kinds, self._options)

    def _common_types(self) -> tuple[list[str], pl.Schema]:
        """The order of the columns, and the types that hold them in every part. A contract converts its own."""
        schemas = {}
        for name, part in self.parts:
            with _reading(name):
                schemas[name] = (next(part.pieces()) if isinstance(part, Typed) else part).collect_schema()
        (first, names), *_ = schemas.items()
        is_trained = self._options.trained is not None
        columns = [column for column in names if not is_trained or self._kinds.get(column) in ("id", "any")]
        for name, schema in schemas.items():
            if odd := set(names).symmetric_difference(schema):
                raise PreplineError(
                    f"{first} and {name} differ in their columns: {listed(sorted(odd))}. "
                    "Stack them with pp.integrate first."
                )
        for column in columns:
            types = {stored_as(own[column])[:2]: f"{own[column]} in {name}" for name, own in schemas.items()}
            types.pop(("empty", None), None)
            if len(types) > 1 and not {storage for storage, _ in types} <= _MIXABLE:
                held = " and ".join(types.values())
                raise PreplineError(f"Column {quote(column)} is {held}. Give it one type in all the files.")
        empty = [pl.DataFrame(schema={column: own[column] for column in columns}) for own in schemas.values()]
        common = pl.concat(empty, how="vertical_relaxed").schema
        # Text that passed for a number in one part would come back in another spelling.
        for part in (part for _, part in self.parts if isinstance(part, Typed)):
            part.keep_written([column for column in columns if common[column] == pl.String])
        return list(names), common

    def _aligned(self, scan: pl.LazyFrame) -> pl.LazyFrame:
        return only(scan, self._order).cast(self._types) if self._order else scan


def _likeness(table: TextTable | pl.LazyFrame) -> object:
    """What neighbouring files must share to be typed as one."""
    return (table.schema, table.unnamed, table.separator) if isinstance(table, TextTable) else object()


def _partitions(files: list[str], kinds: Mapping[str, str]) -> pl.DataFrame:
    """The hive partition columns, with a row for each file."""
    found = [partitions_of(file) for file in files]
    names = list(dict.fromkeys(name for one in found for name in one))
    text = pl.DataFrame(
        {name: pl.Series([one.get(name) for one in found], dtype=pl.String) for name in names}
    )
    text = text.rename(match_names(names, kinds))
    return next(Typed(TextTable(lambda *_: [text], text.schema), kinds, ReadOptions(decimal=".")).pieces())
