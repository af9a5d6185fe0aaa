"""Give a table of text its types: from all of its rows, or as a trained contract asks."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import polars as pl

from prepline.errors import PreplineError
from prepline.tables.files import cells, marks
from prepline.tables.files.body import TextTable
from prepline.tables.files.cells import Reading
from prepline.tables.files.formulas import unguard
from prepline.tables.files.options import Dialect, ReadOptions
from prepline.tables.files.syntax import NO_SEPARATOR

KINDS = ("number", "numeral", "category", "boolean", "date", "list", "id", "any")
_GLANCE = 64
# With these separators, or with none, a plain 1.234 most likely has a decimal point.
_POINTS = ("", ",", NO_SEPARATOR)
_TIMES: list[Reading] = [cells.date, *(partial(cells.datetime, zoned=zoned) for zoned in (False, True))]


class _Column:
    """The readings that one column has not ruled out yet, best first. The last one always works."""

    def __init__(self, name: str, kind: str, text: Reading) -> None:
        self.name, self.kind, self.text = name, kind, text
        self.integer, self.real = (
            partial(cells.number, dtype=dtype, keep_codes=kind != "number")
            for dtype in (pl.Int64, pl.Float64)
        )
        readings: dict[str, list[Reading]] = {
            "any": [self.integer, self.real, cells.boolean, *_TIMES, cells.marked_number],
            "number": [self.integer, self.real],
            "boolean": [cells.boolean, self.integer],
            "date": _TIMES,
            "typed id": [cells.exact_integer],
        }
        self.readings = [*readings.get(kind, []), text]
        self.last: tuple[Reading, pl.Series, pl.Series] | None = None

    @property
    def needs_mark(self) -> bool:
        first = self.readings[0]
        return first in (cells.marked_number, cells.marked_with_gaps) or (
            self.kind in ("number", "numeral") and first is self.text
        )

    def use_mark(self, mark: str, strict: bool) -> None:
        def respelled(reading: Reading) -> Reading:
            return lambda text: reading(marks.respell(text, mark, strict))

        if self.readings[0] is cells.marked_with_gaps:
            self.kind = "numeral" if mark == "," else "category"
            self.readings = [(lambda text: self.text(marks.ungrouped(text))) if mark == "," else self.text]
            return
        numbers = [] if self.kind == "numeral" else [respelled(self.integer), respelled(self.real)]
        self.readings = [*numbers, self.text if self.kind == "any" else respelled(self.text)]

    def narrow(self, batch: pl.DataFrame) -> bool:
        """Drop the readings that fail on this batch, and say whether there were any."""
        text, before = batch.get_column(self.name).alias(""), len(self.readings)
        if cells.has_word(text.head(_GLANCE)):
            self.readings = [r for r in self.readings[:-1] if r is cells.marked_with_gaps] + self.readings[
                -1:
            ]
        while len(self.readings) > 1:
            reading = self.readings[0]
            # A glance at the first cells refutes most readings for next to nothing.
            if reading(text.head(_GLANCE)) is not None and (values := reading(text)) is not None:
                self.last = reading, text, values
                break
            del self.readings[0]
        return len(self.readings) < before

    def convert(self, text: pl.Series) -> pl.Series:
        # A table of one batch was converted while it was checked.
        last, self.last = self.last, None
        reading = self.readings[0]
        values = last[2] if last and last[0] is reading and last[1].equals(text) else reading(text)
        if values is None:
            raise PreplineError("it changed while it was read. Try again when it is complete.")
        return values


class Typed:
    """A table of text whose types and decimal marks are settled.

    For a trained contract, number columns are only freed of the file's dialect, and other columns stay text
    unless their kind is "any". So a file with training's separator is parsed once.

    Attributes:
        dialect: What a fit on this table should remember of it.
    """

    def __init__(self, table: TextTable, kinds: Mapping[str, str], options: ReadOptions):
        self.table, self._trained = table, None if options.trained is None else Dialect(**options.trained)
        self._numbers: dict[str, str] = {}
        self._gapped: set[str] = set()
        self._columns: dict[str, _Column] = {}
        sparing = self._trained and not options.type_all
        for name in (name for name, dtype in table.schema.items() if dtype == pl.String):
            kind = kinds.get(name, "category" if sparing else "any")
            if self._trained and kind == "category" and name in kinds and name in self._trained.marks:
                kind = "numeral"
                self._gapped.add(name)
            if self._trained and kind in ("number", "numeral"):
                self._numbers[name] = kind
            kind = "typed id" if kind == "id" and name in table.typed else kind
            kind = "category" if name in self._numbers or (sparing and kind in ("date", "boolean")) else kind
            self._columns[name] = _Column(name, kind, unguard if table.separator else pl.Series.clone)
            if kind == "any" and (options.decimal == "," or table.separator not in _POINTS):
                self._columns[name].readings.insert(-1, cells.marked_with_gaps)
        self._empty = set() if sparing else {name for name in table.unnamed if name not in kinds}
        self._settle([column for column in self._columns.values() if len(column.readings) > 1], first=True)
        self._choose_marks(options.decimal)

    def _settle(self, columns: list[_Column], first: bool = False) -> None:
        """Narrow the readings until each column's first one has passed on every batch."""
        with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
            while columns or (first and self._empty):
                again: dict[str, _Column] = {}
                only = {column.name for column in columns} if self._trained and not self._empty else None
                for position, batch in enumerate(self.table.batches(only)):
                    self._empty = {name for name in self._empty if not batch.get_column(name).count()}
                    changes = pool.map(partial(_Column.narrow, batch=batch), columns)
                    for column, changed in zip(columns, changes, strict=True):
                        if changed and position and len(column.readings) > 1:
                            again[column.name] = column
                columns, first = list(again.values()), False

    def _choose_marks(self, stated: str | None) -> None:
        separator, trained = self.table.separator, self._trained
        gapped = [column for column in self._columns.values() if column.readings[0] is cells.marked_with_gaps]
        # Such a column stays text, and as written unless a step that makes numbers could take 1.250 for 1.25.
        for name, seen in marks.gather(self.table, [column.name for column in gapped]).items():
            if seen.proofs["."] or "." not in seen.examples:
                del self._columns[name].readings[0]
        marked = [column for column in self._columns.values() if column.needs_mark]
        plain = [column for column in self._columns.values() if column.readings[0] is column.real]
        names = [*self._numbers, *(column.name for column in marked + plain)]
        points = separator in _POINTS
        self._unchecked = False
        if stated:
            chosen = dict.fromkeys(names, stated)
        elif trained and separator in (trained.separator, NO_SEPARATOR) and separator:
            chosen, self._unchecked = {name: trained.marks.get(name, trained.decimal) for name in names}, True
        elif points and not marked and not trained:
            chosen = {}
        else:
            found = marks.gather(self.table, names, choices=separator == "," and not trained)
            mixed = {c.name for c in marked if c.kind == "any" and len(found[c.name].proofs) == 2}
            for name in mixed:
                self._columns[name].readings = [self._columns[name].text]
            marked = [column for column in marked if column.name not in mixed]
            found = {name: seen for name, seen in found.items() if name not in mixed}
            chosen = marks.choose(found, not separator or (points and not trained))
            if not separator and not trained:
                # Real numbers keep their points, whatever the texts beside them have.
                chosen |= {name: "," for name, seen in found.items() if seen.proofs[","] and not seen.doubts}
        marked += [column for column in plain if chosen.get(column.name) == ","]
        for column in marked:
            column.use_mark(chosen.get(column.name, "."), strict=bool(separator))
        self._settle(marked)
        self._marks = {name: chosen.get(name, ".") for name in self._numbers}
        self.dialect = Dialect()
        if chosen or stated:
            usual = stated or Counter(chosen.values()).most_common(1)[0][0]
            numeric = {
                column.name for column in marked if len(column.readings) > 1 or column.kind == "numeral"
            }
            own = {name: mark for name, mark in chosen.items() if mark != usual or name in numeric}
            self.dialect = Dialect(separator, usual, marks=own)

    def pieces(self) -> Iterator[pl.DataFrame]:
        """The table's batches, converted."""
        floats = {
            name for name, kind in self._numbers.items() if (kind, self._marks[name]) == ("number", ".")
        }
        with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
            for batch in self.table.batches(None, floats):
                kept = [batch.get_column(name) for name in self.table.schema if name not in self._empty]
                yield pl.DataFrame(list(pool.map(self._convert, kept)))

    def _convert(self, series: pl.Series) -> pl.Series:
        # Polars would take a name such as ^a$ for a pattern, even in a method of the series itself.
        name, text = series.name, series.alias("")
        if name not in self._columns or series.dtype != pl.String:
            return series
        text = self._columns[name].convert(text)
        return (self._plain(name, text) if name in self._numbers else text).alias(name)

    def _plain(self, name: str, text: pl.Series) -> pl.Series:
        """Floats if every cell is a number or missing. Otherwise plain text, in which the contract finds the fault."""
        mark, is_number = self._marks[name], self._numbers[name] == "number"
        if name in self._gapped and mark == ",":
            return marks.ungrouped(text)
        if is_number and mark == "." and (values := cells.number(text, pl.Float64, False)) is not None:
            return values
        if self._unchecked and marks.has_other_mark(text, mark):
            marks.require_fit(marks.gather(self.table, self._marks), self._marks)
            self._unchecked = False
        text = marks.respell(text, mark, strict=bool(self.table.separator))
        if not is_number:
            return text
        values = cells.number(text, pl.Float64, False)
        return (
            text.set(text.cast(pl.Float64, strict=False).is_nan().fill_null(False), None)
            if values is None
            else values
        )
