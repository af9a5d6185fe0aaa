"""Read one sheet of a workbook as text."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path

import fastexcel
import polars as pl

from prepline.errors import PreplineError, listed, near_miss, quote
from prepline.tables.files.body import tidy_body
from prepline.tables.files.header import HEAD_ROWS, Row, find_header
from prepline.tables.files.kinds import TextTable
from prepline.tables.files.options import ReadOptions, option


def read_excel(path: Path, options: ReadOptions, known: Collection[str]) -> TextTable:
    """The cells of the stated sheet, or of the only one that holds a table."""
    try:
        book = fastexcel.read_excel(path.read_bytes())
        name, grid = _choose_sheet(book, options.sheet)
        numbers = _load(book, name, "float")
    except fastexcel.FastExcelError as error:
        cause = str(error).splitlines()[0]
        raise PreplineError(f"it is not a readable workbook ({cause}). Save it again as .xlsx.") from None
    grid = pl.DataFrame([_restore(text, exact) for text, exact in zip(grid, numbers, strict=True)])
    used = [at for at, column in enumerate(grid) if column.null_count() < grid.height]
    grid = grid[:, used[0] : used[-1] + 1] if used else grid

    skip = options.skip_rows or 0
    head = enumerate(grid.slice(skip, 5 * HEAD_ROWS).fill_null("").rows(), skip + 1)
    header = find_header([Row(line, line, list(cells)) for line, cells in head], options, known)
    body = grid.slice(header.lines)
    return TextTable(tidy_body(lambda: [body], header, options, known), points=True)


def _load(book: fastexcel.ExcelReader, name: str, dtype: fastexcel.DType) -> pl.DataFrame:
    return pl.DataFrame(book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype))


def _choose_sheet(book: fastexcel.ExcelReader, wanted: str | int | None) -> tuple[str, pl.DataFrame]:
    names = book.sheet_names
    if wanted is not None:
        by_position = {str(position): name for position, name in enumerate(names, 1)}
        name = wanted if isinstance(wanted, str) and wanted in names else by_position.get(str(wanted))
        if name is None:
            raise PreplineError(
                f"it has no sheet {quote(wanted)}, only {listed(names)}.{near_miss(str(wanted), names)}"
            )
        return name, _load(book, name, "string")
    grids = {name: _load(book, name, "string") for name in names}
    filled = [name for name, grid in grids.items() if grid.width]
    # A sheet of one short column beside a real table is taken for notes.
    tables = [name for name in filled if grids[name].width > 1 or grids[name].height > 20] or filled
    if len(tables) > 1:
        raise PreplineError(
            f"it has several sheets ({listed(tables)}). Choose one, as in {option('sheet', tables[0])}."
        )
    if not tables:
        raise PreplineError("its sheets are empty.")
    return tables[0], grids[tables[0]]


def _restore(text: pl.Series, exact: pl.Series) -> pl.Series:
    """Undo what fastexcel's text does to cells: rounding to nine places, and a day or time for every date."""
    rounded = (text.cast(pl.Float64, strict=False) != exact) & exact.is_not_nan()
    text = exact.cast(pl.String).zip_with(rounded.fill_null(False), text).alias(text.name)
    text = text.str.replace(r"^1899-12-31 (\d\d:)", "$1").str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "$1")
    return text.replace("", None)
