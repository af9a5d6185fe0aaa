"""Read a table from a file, whole or in pieces."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import fields, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import polars as pl
from msgspec import structs

from prepline.errors import PreplineError, near_miss, quote
from prepline.program.dialect import Dialect
from prepline.tables.files.kinds import Typed
from prepline.tables.files.opened import Opened
from prepline.tables.files.options import ReadOptions
from prepline.tables.files.sources import Source
from prepline.tables.files.syntax import NO_SEPARATOR


def read_table(
    source: Source,
    options: ReadOptions | None = None,
    *,
    kinds: Mapping[str, str] | None = None,
    **settings: Any,
) -> pl.DataFrame:
    """Read CSV, TSV, Excel, Parquet, Arrow, JSON, JSON Lines, Stata, SPSS or SAS, compressed or not.

    Types come from all rows. Where a file can be read in two ways, the error names the option that
    settles it.

    Args:
        source: A path, a folder, a glob, a list of those, "-" for standard input, or a binary file.
        options: A `ReadOptions`.
        kinds: Expected column names, each with "number", "category", "boolean", "date", "list", "id" or
            "any". Names match in any case, and categories and ids stay the text in the file.
        **settings: Any field of `ReadOptions`, such as `sheet="2024"` or `header=False`.

    Examples:
        >>> import io
        >>> read_table(io.BytesIO(b"Prices\\n\\nzip;price\\n01067;1,5\\n80331;NA\\n")).rows()
        [('01067', 1.5), ('80331', None)]
    """
    with TemporaryDirectory(prefix="prepline-") as scratch:
        return _whole(Opened(source, Path(scratch), _merged(options, settings), kinds or {}, whole=True))


def read_pieces(
    source: Source,
    options: ReadOptions | None = None,
    *,
    kinds: Mapping[str, str] | None = None,
    rows: int = 100_000,
    **settings: Any,
) -> Iterator[pl.DataFrame]:
    """Read the table of `read_table` in pieces that share one schema. There is always at least one.

    With `trained`, the pieces are made in one pass, and a number column is text in those where it has a bad cell.

    Args:
        source: A path, a folder, a glob, a list of those, "-" for standard input, or a binary file.
        options: A `ReadOptions`.
        kinds: As for `read_table`.
        rows: The most rows in a piece.
        **settings: Any field of `ReadOptions`.

    Examples:
        >>> import io
        >>> [piece["x"].to_list() for piece in read_pieces(io.BytesIO(b"x\\n1\\n2\\n3.5\\n"), rows=2)]
        [[1.0, 2.0], [3.5]]
    """
    if rows < 1:
        raise PreplineError(f"rows must be 1 or more, not {rows}.")
    with TemporaryDirectory(prefix="prepline-") as scratch:
        for piece in Opened(source, Path(scratch), _merged(options, settings), kinds or {}).pieces(rows):
            yield from piece.iter_slices(rows) if piece.height else [piece]


class Verbatim(NamedTuple):
    """A table as `read_table` gives it, the same rows with each cell as the file has it, and the dialect."""

    table: pl.DataFrame
    cells: pl.DataFrame
    dialect: Dialect


def read_verbatim(source: Source, options: ReadOptions | None = None) -> Verbatim:
    """Read a table both typed and as it was written, so that its rows can be copied unchanged.

    Where the files are not delimited, `cells` is `table`: a column that is all text there stays text.
    """
    with TemporaryDirectory(prefix="prepline-") as scratch:
        opened = Opened(source, Path(scratch), options or ReadOptions(), {}, whole=True)
        table, texts = _whole(opened), [part.table for _, part in opened.parts if isinstance(part, Typed)]
        if len(texts) < len(opened.parts):
            return Verbatim(table, table, Dialect())
        written = pl.concat(
            [rows for text in texts for rows in text.rows(None, frozenset())], how="diagonal_relaxed"
        )
    typed = {name for text in texts for name in text.typed}
    cells = pl.DataFrame([(table if name in typed else written).get_column(name) for name in table.columns])
    if not all(text.separator for text in texts):
        return Verbatim(cells, cells, Dialect())
    return Verbatim(
        table, cells, structs.replace(opened.dialect, separator=texts[0].separator.replace(NO_SEPARATOR, ","))
    )


def _whole(opened: Opened) -> pl.DataFrame:
    return pl.concat(opened.pieces(), how="vertical_relaxed")


def _merged(options: ReadOptions | None, settings: dict[str, Any]) -> ReadOptions:
    names = [field.name for field in fields(ReadOptions)]
    for name in settings.keys() - names:
        raise PreplineError(f"There is no reading option {quote(name)}.{near_miss(name, names)}")
    return replace(options or ReadOptions(), **settings)
