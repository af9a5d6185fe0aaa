"""Open the files of one table: each by its format, and then one below the other."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import polars as pl

from prepline.errors import PreplineError, listed, quote
from prepline.tables.columns import stored_as
from prepline.tables.files.body import Body, Rows, TextTable
from prepline.tables.files.decoding import as_utf8
from prepline.tables.files.delimited import read_delimited
from prepline.tables.files.kinds import KINDS, Typed
from prepline.tables.files.names import match_names
from prepline.tables.files.options import Dialect, ReadOptions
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
        scratch: A folder for unpacked and decoded copies, which must outlast the reading.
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
        self._bodies: list[Body] = []
        self._encoding: str | None = None
        files = files_of(source) if is_path(source) else [source]
        # One file that is named by itself is only that file, wherever it lies.
        given = source if isinstance(source, list | tuple) else [source]
        alone = not is_path(source) or files == [os.path.expanduser(given[0])]
        folders = pl.DataFrame() if alone else _partitions(files, kinds)
        tables: list[tuple[str, TextTable | pl.LazyFrame]] = []
        for at, file in enumerate(files):
            with _reading(name := name_of(file)):
                table = self._open(file, name, Path(mkdtemp(dir=scratch)), folders.slice(at, 1))
            last = tables[-1][1] if tables else None
            if isinstance(table, TextTable) and isinstance(last, TextTable) and last.continues_in(table):
                last.parts += table.parts
            else:
                tables.append((name, table))
        self.parts: list[tuple[str, Typed | pl.LazyFrame]] = []
        for name, table in tables:
            with _reading(name):
                self.parts.append(
                    (name, Typed(table, kinds, options) if isinstance(table, TextTable) else table)
                )
        self._types = self._common_types() if len(self.parts) > 1 else None
        scans = [self._aligned(part) for _, part in self.parts if isinstance(part, pl.LazyFrame)]
        self.scan = pl.concat(scans) if len(scans) == len(self.parts) else None

    @property
    def dialect(self) -> Dialect:
        """How the files were saved."""
        found = (part.dialect for _, part in self.parts if isinstance(part, Typed))
        return replace(next(found, Dialect()), encoding=self._encoding)

    @property
    def empty_records(self) -> int:
        """How many were dropped, once the table is read."""
        return sum(body.empty for body in self._bodies)

    def pieces(self, rows: int | None = None) -> Iterator[pl.DataFrame]:
        """The table, in at least one frame. Typed files are read `rows` at a time."""
        for name, part in self.parts:
            with _reading(name):
                if isinstance(part, Typed):
                    yield from (
                        self._aligned(p.lazy()).collect() if self._types else p for p in part.pieces()
                    )
                    continue
                scan = self._aligned(part)
                batches = iter(scan.collect_batches(chunk_size=rows) if rows else [scan.collect()])
                yield next(batches, pl.DataFrame(schema=scan.collect_schema()))
                yield from batches

    def _open(self, file: Any, name: str, scratch: Path, folder: pl.DataFrame) -> TextTable | pl.LazyFrame:
        path, shown = localize(file, scratch)
        options, kinds = replace(self._options, format=self._options.format or shown), self._kinds
        if options.format == "excel":
            from prepline.tables.files.excel import read_excel

            table = read_excel(path, options, kinds, self._drop_empty)
        elif options.format in ("csv", "tsv", "json", "jsonl"):
            path, encoding = as_utf8(path, name, scratch, options)
            self._encoding = self._encoding or encoding
            if options.format.startswith("json"):
                table = read_records(path, scratch, options, kinds)
            else:
                table = read_delimited(path, options, kinds, self._drop_empty)
        else:
            from prepline.tables.files.columnar import scan_columnar

            scan = scan_columnar(path, options.format or shown, kinds, self._fitting)
            own = scan.collect_schema()
            return scan.with_columns(pl.lit(c[0], c.dtype).alias(c.name) for c in folder if c.name not in own)
        (rows,) = table.parts
        self._bodies += [rows] if isinstance(rows, Body) else []
        self._room -= path.stat().st_size
        # For a trained contract, text is mostly gone through once, and quickest when its floats are parsed at once.
        held = list(rows(None, ())) if self._room > 0 and options.trained is None else None
        added = [column for column in folder if column.name not in table.schema]
        table.schema |= {column.name: column.dtype for column in added}
        table.parts = [partial(_rows, name, rows if held is None else lambda *_: held, added)]
        return table

    def _common_types(self) -> dict[str, Any]:
        """For each column, the type that holds it in every part; None where the parts can stay as they are."""
        schemas = {}
        for name, part in self.parts:
            with _reading(name):
                schemas[name] = (
                    next(part.pieces()).schema if isinstance(part, Typed) else part.collect_schema()
                )
        (first, names), *_ = schemas.items()
        for name, schema in schemas.items():
            if odd := set(names).symmetric_difference(schema):
                raise PreplineError(
                    f"{first} and {name} differ in their columns: {listed(sorted(odd))}. "
                    "Stack them with pp.integrate first."
                )
        is_trained = self._options.trained is not None
        common: dict[str, Any] = dict.fromkeys(names)
        for column in (c for c in names if not is_trained or self._kinds.get(c) in ("id", "any")):
            types = {
                stored_as(schema[column])[:2]: (name, schema[column]) for name, schema in schemas.items()
            }
            types.pop(("empty", None), None)
            if len(types) > 1 and not {storage for storage, _ in types} <= _MIXABLE:
                held = " and ".join(f"{dtype} in {name}" for name, dtype in types.values())
                raise PreplineError(f"Column {quote(column)} is {held}. Give it one type in all the files.")
            empty = [
                pl.DataFrame(schema={"": dtype}) for dtype in {schema[column] for schema in schemas.values()}
            ]
            common[column] = pl.concat(empty, how="vertical_relaxed").dtypes[0]
        return common

    def _aligned(self, scan: pl.LazyFrame) -> pl.LazyFrame:
        if self._types is None:
            return scan
        return only(scan, self._types).cast({name: to for name, to in self._types.items() if to is not None})


def _rows(
    name: str, rows: Rows, added: list[pl.Series], only: Collection[str] | None, floats: Collection[str]
) -> Iterator[pl.DataFrame]:
    """A text file's rows, with the columns that its folders give it."""
    with _reading(name):
        for batch in rows(only, floats):
            yield batch.hstack([column.new_from_index(0, batch.height) for column in added])


def _partitions(files: list[str], kinds: Mapping[str, str]) -> pl.DataFrame:
    """The hive partition columns, with a row for each file."""
    found = [partitions_of(file) for file in files]
    names = list(dict.fromkeys(name for one in found for name in one))
    text = pl.DataFrame(
        {name: pl.Series([one.get(name) for one in found], dtype=pl.String) for name in names}
    )
    text = text.rename(match_names(names, kinds))
    return next(Typed(TextTable([lambda *_: [text]], text.schema), kinds, ReadOptions(decimal=".")).pieces())
