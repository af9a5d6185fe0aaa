"""Choose each column's type from all of its rows, and convert to it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import polars as pl

from prepline.errors import PreplineError, quote
from prepline.tables.files import cells
from prepline.tables.files.batches import Batches
from prepline.tables.files.cells import Reading
from prepline.tables.files.formulas import unguard
from prepline.tables.files.options import option

KINDS = ("number", "category", "boolean", "date", "list", "id", "any")
_GLANCE = 64


@dataclass(frozen=True)
class TextTable:
    """A table whose cells are still text.

    Attributes:
        batches: Gives the rows, in at least one frame, each time it is called.
        points: A plain 1.234 is known to hold a decimal point: the format has real numbers, or commas
            separate the cells.
        delimited: It is CSV or TSV, where text may carry the apostrophe that guards a formula.
    """

    batches: Batches
    points: bool
    delimited: bool = False


def typed(table: TextTable, kinds: Mapping[str, str], decimal: str | None) -> Iterator[pl.DataFrame]:
    """The table's batches, all with the types that suit every row."""
    schema = next(iter(table.batches())).schema
    text: Reading = unguard if table.delimited else _unchanged
    columns = {
        name: _Column(name, kinds.get(name, "any"), text)
        for name, dtype in schema.items()
        if dtype == pl.String
    }
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        _settle(table, list(columns.values()), pool)
        _settle(table, _choose_marks(table, list(columns.values()), decimal), pool)

        def convert(series: pl.Series) -> pl.Series:
            return columns[series.name].convert(series.alias("")) if series.name in columns else series

        for batch in table.batches():
            yield pl.DataFrame(list(pool.map(convert, batch.get_columns())))


def _cells(batch: pl.DataFrame, name: str) -> pl.Series:
    """A column without its name, which Polars would take for a pattern if it were like ^a$."""
    return batch.get_column(name).alias("")


def _unchanged(text: pl.Series) -> pl.Series:
    return text


class _Column:
    """The readings that one column has not ruled out yet, best first. The last one always works."""

    def __init__(self, name: str, kind: str, text: Reading) -> None:
        self.name, self.kind, self.text = name, kind, text
        self.integer, self.real = (
            partial(cells.number, dtype=dtype, keep_codes=kind != "number")
            for dtype in (pl.Int64, pl.Float64)
        )
        times: list[Reading] = [
            cells.date,
            *(partial(cells.datetime, zoned=zoned) for zoned in (False, True)),
        ]
        readings: dict[str, list[Reading]] = {
            "any": [self.integer, self.real, cells.boolean, *times, cells.marked_number],
            "number": [self.integer, self.real],
            "boolean": [cells.boolean, self.integer],
            "date": times,
        }
        self.readings = [*readings.get(kind, []), text]
        self.last: tuple[pl.Series, pl.Series] | None = None

    @property
    def needs_mark(self) -> bool:
        first = self.readings[0]
        return first is cells.marked_number or (self.kind == "number" and first is self.text)

    def use_mark(self, point: str) -> None:
        def respelled(reading: Reading) -> Reading:
            return lambda text: reading(cells.respell(text, point))

        rest = respelled(self.text) if self.kind == "number" else self.text
        self.readings = [respelled(self.integer), respelled(self.real), rest]

    def narrow(self, batch: pl.DataFrame) -> bool:
        """Drop the readings that fail on this batch, and say whether there were any."""
        text, before = _cells(batch, self.name), len(self.readings)
        if cells.has_word(text.head(_GLANCE)):
            del self.readings[:-1]
        while True:
            reading = self.readings[0]
            # A glance at the first cells refutes most readings for next to nothing.
            if len(text) <= _GLANCE or reading(text.head(_GLANCE)) is not None:
                values = reading(text)
                if values is not None:
                    self.last = text, values
                    return len(self.readings) < before
            del self.readings[0]

    def convert(self, text: pl.Series) -> pl.Series:
        # A table of one batch was converted while it was checked.
        last, self.last = self.last, None
        values = last[1] if last and last[0].equals(text) else self.readings[0](text)
        if values is None:
            raise PreplineError("it changed while it was read. Try again when it is complete.")
        return values.alias(self.name)


def _settle(table: TextTable, columns: list[_Column], pool: ThreadPoolExecutor) -> None:
    """Narrow the readings until each column's first one has passed on every batch."""
    while columns:
        again: dict[str, _Column] = {}
        for position, batch in enumerate(table.batches()):
            changes = pool.map(partial(_Column.narrow, batch=batch), columns)
            for column, changed in zip(columns, changes, strict=True):
                if changed and position and len(column.readings) > 1:
                    again[column.name] = column
        columns = list(again.values())


def _choose_marks(table: TextTable, columns: list[_Column], decimal: str | None) -> list[_Column]:
    """Give a decimal mark to the columns whose numbers depend on it, and return those."""
    marked = [column for column in columns if column.needs_mark]
    plain = [column for column in columns if column.readings[0] is column.real]
    if decimal:
        marked += plain if decimal == "," and (table.delimited or not table.points) else []
        for column in marked:
            column.use_mark(decimal)
        return marked
    if not marked:
        return []

    proofs, doubts = _evidence(table, [column.name for column in marked + plain])
    shown = {mark for name in proofs for mark in +proofs[name]}
    if not table.points and "," in shown:
        marked += [column for column in plain if not +proofs[column.name]]
    for column in marked:
        proof, doubt = +proofs[column.name], doubts.get(column.name)
        if len(proof) == 2 and column.kind != "number":
            column.readings = [column.text]
            continue
        possible = set(proof) or shown
        # Among a workbook's text with decimal commas, 1.234 may be a real number.
        mixed = not table.delimited and "," in possible and doubt is not None and "." in doubt
        if doubt and (len(possible) != 1 or mixed):
            raise PreplineError(
                f"column {quote(column.name)} holds {quote(doubt)}, whose mark may be a decimal mark or may "
                f"group thousands. Say which: {option('decimal', '.')} or {option('decimal', ',')}."
            )
        column.use_mark(max(".,", key=lambda mark: (proof[mark], mark in possible)))
    return marked


def _evidence(table: TextTable, names: list[str]) -> tuple[dict[str, Counter[str]], dict[str, str]]:
    """For each column, how many cells prove each decimal mark, and one cell that reads two ways."""
    proofs: dict[str, Counter[str]] = {name: Counter() for name in names}
    doubts: dict[str, str] = {}
    for batch in table.batches():
        for name in names:
            text = _cells(batch, name)
            text = cells.trim(text.filter(text.str.contains("[.,]")))
            point, comma = (text.str.contains(cells.SPELLED[mark]) for mark in ".,")
            proofs[name].update({".": int((point & ~comma).sum()), ",": int((comma & ~point).sum())})
            both = text.filter(point & comma)
            if len(dotted := both.filter(both.str.contains(".", literal=True))):
                doubts[name] = dotted[0]
            elif len(both):
                doubts.setdefault(name, both[0])
    return proofs, doubts
