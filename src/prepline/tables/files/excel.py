"""Read one sheet of a workbook as text."""

from __future__ import annotations

import datetime as dt
import re
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl
from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from prepline.algorithms.values import EXACT, level_text
from prepline.errors import PreplineError, listed, near_miss, quote
from prepline.tables.files.body import TextTable, data_rows
from prepline.tables.files.header import Row, find_header
from prepline.tables.files.names import column_names
from prepline.tables.files.options import ReadOptions, option
from prepline.tables.files.records import respelled
from prepline.tables.files.strays import HEAD_ROWS

_UNCOMPUTED = re.compile(rb'<c r="\w+"(?: s="\d+")?><f[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>')
_MERGED_ROWS = re.compile(rb'number-rows-spanned="(?!1")')


def read_excel(path: Path, options: ReadOptions, kinds: Mapping[str, str]) -> TextTable:
    """The cells of the stated sheet, or of the only visible one that holds a table."""
    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        name = _choose_sheet(book, options.sheet)
        try:
            sheet = book.get_sheet_by_name(name, load_merged_cells=True)
            merged = sheet.merged_cell_ranges
        except MergedCellsNotSupported:
            sheet, merged = book.get_sheet_by_name(name, load_merged_cells=False), []
            _refuse_merged_rows(path)
        grid: list[list[Any]] = sheet.to_python(skip_empty_area=False)
    except CalamineError as error:
        raise PreplineError(f"it is not a readable workbook ({error}). Save it again as .xlsx.") from None

    skip = options.skip_rows or 0
    used = [at for at, column in enumerate(zip(*grid, strict=True)) if column.count("") < len(column)]
    places = range(used[0], used[-1] + 1) if used else range(0)
    head = enumerate(grid[skip : skip + 5 * HEAD_ROWS], skip + 1)
    rows = [Row(line, line, [_text(row[at]) or "" for at in places]) for line, row in head]
    header = find_header(rows, options, kinds)
    # A cell that is merged downwards stands for each of its rows.
    for (top, at), (bottom, _) in merged:
        for row in grid[top : bottom + 1] if top >= header.lines and at in places else ():
            row[at] = grid[top][at]

    names, unnamed = column_names(header.names, options.rename_duplicates, kinds)
    cells = {name: [row[at] for row in grid[header.lines :]] for name, at in zip(names, places, strict=True)}
    texts = ([_text(respelled(cell, name, kinds, options)) for cell in cells[name]] for name in names)
    frame = pl.DataFrame([pl.Series(str(at), column, pl.String) for at, column in enumerate(texts)])
    typed = {name for name in names if set(map(type, cells[name])) - {str}}
    if any(given and not column.count() for given, column in zip(header.names, frame, strict=True)):
        _refuse_uncomputed(path)
    data = list(data_rows([frame], names, header.cells, options.skip_footer))
    return TextTable(lambda *_: data, dict.fromkeys(names, pl.String), unnamed, typed=typed)


def _choose_sheet(book: CalamineWorkbook, wanted: str | int | None) -> str:
    names = book.sheet_names
    if wanted is not None:
        by_position = {str(position): name for position, name in enumerate(names, 1)}
        name = wanted if isinstance(wanted, str) and wanted in names else by_position.get(str(wanted))
        if name is None:
            raise PreplineError(
                f"it has no sheet {quote(wanted)}, only {listed(names)}.{near_miss(str(wanted), names)}"
            )
        return name
    usual = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
    tables = [about.name for about in book.sheets_metadata if (about.typ, about.visible) == usual]
    if len(tables) > 1:
        sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in tables)
        filled = [sheet for sheet in sheets if sheet.width]
        # A sheet of one short column beside a real table is taken for notes.
        tables = [sheet.name for sheet in [s for s in filled if s.width > 1 or s.height > 20] or filled]
    if len(tables) > 1:
        raise PreplineError(
            f"it has several sheets ({listed(tables)}). Choose one, as in {option('sheet', tables[0])}."
        )
    if not tables:
        raise PreplineError("its sheets are empty.")
    return tables[0]


def _text(cell: Any) -> str | None:
    """A cell with every digit, and a duration as its seconds. An error cell arrives empty."""
    if isinstance(cell, float) and abs(cell) > EXACT:
        return repr(cell)
    return level_text(cell.total_seconds() if isinstance(cell, dt.timedelta) else cell) or None


def _holds(path: Path, prefix: str, pattern: re.Pattern[bytes]) -> bool:
    """Whether the workbook is a zip file in which a member whose name starts so holds the pattern."""
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as book:
        return any(pattern.search(book.read(name)) for name in book.namelist() if name.startswith(prefix))


def _refuse_merged_rows(path: Path) -> None:
    """The library cannot say where an OpenDocument file merges cells, and the rows below would pass for missing."""
    if _holds(path, "content.xml", _MERGED_ROWS):
        raise PreplineError("it has cells that are merged across rows. Save it as .xlsx, or unmerge them.")


def _refuse_uncomputed(path: Path) -> None:
    """Libraries that write workbooks leave formulas without a result, which would pass for missing values."""
    if _holds(path, "xl/worksheets/sheet", _UNCOMPUTED):
        raise PreplineError("its formulas have no saved results. Open it in a spreadsheet and save it.")
