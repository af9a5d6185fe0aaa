"""Tidy the rows below a header: empty rows and columns go, and totals and notes are pointed out."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from functools import reduce
from operator import or_

import polars as pl

from prepline.errors import PreplineError, listed, quote
from prepline.tables.files.batches import Batches
from prepline.tables.files.header import HEAD_ROWS, Header, is_value
from prepline.tables.files.names import column_names
from prepline.tables.files.options import ReadOptions, option

_TOTAL = re.compile(
    r"((grand|overall|sub)[ -]?)?(totals?|totale|totaal|sum|summe|gesamt|suma|итого|合计|合計)( ?\(.*\))?:?",
    re.IGNORECASE,
)
_NOTE = re.compile(r"(sources?|notes?):|(generated|exported|printed) |[*©]|```", re.IGNORECASE)


def tidy_body(raw: Batches, header: Header, options: ReadOptions, known: Collection[str]) -> Batches:
    """Named batches of data rows, from batches of text with a column for each cell of the header."""
    names = column_names(header.names, options.rename_duplicates, known)
    footer = options.skip_footer or 0

    def rows() -> Iterator[pl.DataFrame]:
        held = None
        for batch in raw():
            batch = pl.DataFrame(dict(zip(names, batch.get_columns(), strict=True)))
            # In a table of one column, an empty line is a missing value.
            if batch.width > 1 and all(column.has_nulls() for column in batch):
                filled = reduce(or_, (column.is_not_null() for column in batch))
                batch = batch if filled.all() else batch.filter(filled)
            if footer:
                batch = batch if held is None else pl.concat([held, batch])
                batch, held = batch.head(max(batch.height - footer, 0)), batch.tail(footer)
            yield batch

    empty = {name for name, given in zip(names, header.names, strict=True) if not given and name not in known}
    tail = pl.DataFrame(schema=dict.fromkeys(names, pl.String))
    for batch in rows():
        empty = {name for name in empty if batch[name].null_count() == batch.height}
        tail = pl.concat([tail, batch.tail(HEAD_ROWS).cast(pl.String)]).tail(HEAD_ROWS)
        _refuse_repeated_header(batch, header.cells)
    if options.skip_footer is None:
        _refuse_footer([[(cell or "").strip() for cell in row] for row in tail.rows()])
    kept = [name for name in names if name not in empty]
    return lambda: (pl.DataFrame([batch.get_column(name) for name in kept]) for batch in rows())


def _refuse_repeated_header(batch: pl.DataFrame, cells: list[str]) -> None:
    named = [(at, cell) for at, cell in enumerate(cells) if cell]
    if len(named) < 2 or pl.Float64 in batch.dtypes or all(is_value(cell) for _, cell in named):
        return
    for at, cell in named:
        batch = batch.filter(batch.to_series(at).alias("") == cell)
        if batch.is_empty():
            return
    raise PreplineError(
        f"its header ({listed(cells, 4)}) comes again among the rows, as when files are glued together. "
        "Delete the later header lines."
    )


def _refuse_footer(rows: list[list[str]]) -> None:
    for count in range(min(5, len(rows) - 1), 0, -1):
        row, above = rows[-count], rows[:-count]
        filled = [at for at, cell in enumerate(row) if cell]
        if not filled or len(row) == 1:
            continue
        label, column = row[filled[0]], [other[filled[0]] for other in above]
        if label in column or any(sum(map(bool, later)) > 1 for later in rows[len(rows) - count + 1 :]):
            continue
        if _TOTAL.fullmatch(label) and any(re.search(r"\d", cell) for cell in row):
            what = "a totals row"
        elif len(filled) == 1 and (_NOTE.match(label) or (" " in label and _among_values(label, column))):
            what = "a note"
        else:
            continue
        raise PreplineError(
            f"it ends with what looks like {what} ({quote(label)}). Pass {option('skip_footer', count)} to "
            f"leave it out, or {option('skip_footer', 0)} if it is data."
        )


def _among_values(label: str, column: list[str]) -> bool:
    return not is_value(label) and all(map(is_value, column))
