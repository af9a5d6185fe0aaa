"""The rows below a header, in batches of text: empty records keep their place, and a footer is pointed out."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from prepline.errors import PreplineError, listed, quote
from prepline.tables.files.options import option
from prepline.tables.files.strays import HEAD_ROWS, count_strays, is_value, rows_to_compare

# A column that a batch may have beside its cells. It says what is wrong with a row's number of cells, and is
# an empty text for an empty row that must stay.
FAULT = "fault"


@dataclass
class TextTable:
    """A table whose cells are still text.

    Attributes:
        rows: Gives the rows anew, in at least one frame. It takes the only columns that are needed, or None for
            all, and those that may come as floats where that is quicker.
        unnamed: The columns that the header does not name. They go if they are empty too.
        separator: Empty for a workbook or JSON, which have real numbers.
        typed: The columns in which such a format holds something other than text.
    """

    rows: Callable[[Collection[str] | None, frozenset[str]], Iterable[pl.DataFrame]]
    schema: dict[str, Any]
    unnamed: set[str] = field(default_factory=set)
    separator: str = ""
    typed: set[str] = field(default_factory=set)


def filled(frame: pl.DataFrame) -> pl.Series:
    """Whether each row holds anything."""
    if not all(column.has_nulls() for column in frame):
        return pl.Series([True]).new_from_index(0, frame.height)
    return frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series()


def named(frame: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    """Cells under their names, and no longer under their places."""
    return pl.DataFrame([column.alias(names[int(column.name)]) for column in frame])


def data_rows(
    batches: Iterable[pl.DataFrame], names: Sequence[str], header: Sequence[str], footer: int | None
) -> Iterator[pl.DataFrame]:
    """The data among the rows below a header, whose last row has the cells `header`."""
    held = pl.DataFrame(schema={str(at): pl.String for at in range(len(names))})
    for batch in batches:
        _refuse_repeated_header(batch, header)
        # Rows wait until enough follow them, since the end of the table may be no part of it.
        if held.height and filled(batch).sum() < HEAD_ROWS + (footer or 0):
            batch = pl.concat([held, batch], how="diagonal_relaxed")
        elif held.height:
            yield named(_faultless(held), names)
        held = batch
    places = filled(held).arg_true()
    if footer is None:
        _refuse_footer(held.drop(FAULT, strict=False)[places.reverse().head(rows_to_compare(len(names)))])
    kept = len(places) - (footer or 0)
    yield named(_faultless(held.head(places[kept - 1] + 1 if kept > 0 else 0), footer or 0), names)


def _faultless(batch: pl.DataFrame, skipped: int | None = None) -> pl.DataFrame:
    """The cells of rows that have no fault. For the last batch, `skipped` is the length of the footer."""
    for at in (batch[FAULT] != "").arg_true().head(1) if FAULT in batch else ():
        count = int(filled(batch[at:]).sum()) + (skipped or 0)
        advice = f" If the table ends above this line, pass {option('skip_footer', count)}."
        raise PreplineError(batch[FAULT][at] + (advice if skipped is not None and count <= 10 else ""))
    return batch.drop(FAULT, strict=False)


def _refuse_footer(upwards: pl.DataFrame) -> None:
    rows = [[(cell or "").strip() for cell in row] for row in upwards.cast(pl.String).rows()]
    if count := count_strays(rows):
        raise PreplineError(
            f"it ends with what looks like a total or a note ({quote(next(filter(None, rows[count - 1])))}). "
            f"Pass {option('skip_footer', count)} to leave it out, or {option('skip_footer', 0)} if it is data."
        )


def _refuse_repeated_header(batch: pl.DataFrame, header: Sequence[str]) -> None:
    cells = [(at, cell) for at, cell in enumerate(header) if cell]
    if len(cells) < 2 or pl.Float64 in batch.dtypes or all(is_value(cell) for _, cell in cells):
        return
    for at, cell in reversed(cells):
        batch = batch.filter(batch.to_series(at).str.strip_chars(' \t\xa0\ufeff"') == cell.strip('"'))
        if batch.is_empty():
            return
    raise PreplineError(
        f"its header ({listed(header, 4)}) comes again among the rows, as when files are glued together. "
        "Delete the later header lines, or give the files as a list."
    )
