"""Give a table of text its types: from all of its rows, or as a trained contract asks."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import polars as pl

from prepline.errors import PreplineError
from prepline.program.dialect import Dialect
from prepline.tables.files import cells, marks
from prepline.tables.files.body import TextTable
from prepline.tables.files.cells import Reading
from prepline.tables.files.formulas import unguard
from prepline.tables.files.options import ReadOptions
from prepline.tables.files.syntax import NO_SEPARATOR

# The readings that are tried for each kind, best first. The last one always works.
KINDS: dict[str, list[Reading]] = {
    "number": [cells.any_integer, cells.any_real, cells.awaiting_mark],
    "numeral": [cells.awaiting_mark],
    "category": [cells.written],
    "boolean": [cells.boolean, cells.integer, cells.written],
    "date": [*cells.TIMES, cells.written],
    "list": [cells.written],
    "id": [cells.written],
    "any": [cells.integer, cells.real, cells.boolean, *cells.TIMES, cells.marked, cells.written],
}
# A column that is left with one of these is read anew once its decimal mark is known.
_MARKED = (cells.awaiting_mark, cells.marked, cells.marked_with_gaps)
_REAL = (cells.real, cells.any_real)
_GLANCE = 64
# With these separators, or with none, a plain 1.234 most likely has a decimal point.
_POINTS = ("", ",", NO_SEPARATOR)


class Typed:
    """A table of text whose types and decimal marks are settled.

    For a trained contract, number columns are only freed of the file's dialect, and other columns stay text
    unless their kind is "any". So a file with training's separator is parsed once.

    Attributes:
        dialect: What a fit on this table should remember of it.
    """

    def __init__(self, table: TextTable, kinds: Mapping[str, str], options: ReadOptions):
        self.table, self._kinds, self._options = table, kinds, options
        self._trained = None if options.trained is None else Dialect(**options.trained)
        self._readings = {
            name: self._tried(name) for name, dtype in table.schema.items() if dtype == pl.String
        }
        # The last batch on which each column's reading passed, with the values, so that they are made only once.
        self._passed: dict[str, tuple[Reading, pl.DataFrame, pl.Series]] = {}
        given = {
            name: mark for name in self._read_as(cells.awaiting_mark) if (mark := self._given_mark(name))
        }
        self._floats = frozenset(name for name in given if (kinds[name], given[name]) == ("number", "."))
        # Training's marks are held against the whole file only if a cell does not fit them.
        self._unproven = {} if options.decimal else given
        self._settle(self._readings)
        chosen = self._choose_marks()
        marked = self._read_as(*_MARKED) + [name for name in self._read_as(*_REAL) if chosen.get(name) == ","]
        self._readings |= {name: self._tried_with(chosen.get(name, "."), name) for name in marked}
        self._settle(marked)
        self.dialect = Dialect()
        if chosen or options.decimal:
            usual = options.decimal or Counter(chosen.values()).most_common(1)[0][0]
            respelled = set(marked).difference(self._read_as(cells.written))
            own = {name: mark for name, mark in chosen.items() if mark != usual or name in respelled}
            self.dialect = Dialect(table.separator, usual, marks=own)

    def _tried(self, name: str) -> list[Reading]:
        """The readings that a column starts with."""
        trained, kind = self._trained, self._kinds.get(name)
        if trained and (kind == "number" or (kind == "category" and name in trained.marks)):
            return [cells.awaiting_mark]
        if trained and kind in (None, "date", "boolean") and not self._options.type_all:
            return [cells.written]
        if kind == "id" and name in self.table.typed:
            return [cells.exact_integer, cells.written]
        readings = list(KINDS[kind or "any"])
        if kind in (None, "any") and (self._options.decimal == "," or self.table.separator not in _POINTS):
            readings.insert(-1, cells.marked_with_gaps)
        return [cells.empty, *readings] if kind is None and name in self.table.unnamed else readings

    def _tried_with(self, mark: str, name: str) -> list[Reading]:
        """The readings of a column whose numbers have this decimal mark."""
        kind, has_gaps = self._kinds.get(name), self._readings[name][0] is cells.marked_with_gaps
        plain = partial(marks.respell, mark=mark, strict=bool(self.table.separator))
        if mark == "," and (has_gaps or kind == "category"):
            return [marks.ungrouped]
        if has_gaps or kind in ("category", "numeral"):
            return [cells.written if has_gaps else plain]
        if kind != "number":
            return [
                lambda text: cells.integer(plain(text)),
                lambda text: cells.real(plain(text)),
                cells.written,
            ]
        if self._trained:
            return [partial(cells.floats_or_text, plain, mark)]
        return [lambda text: cells.any_integer(plain(text)), lambda text: cells.any_real(plain(text)), plain]

    def _read_as(self, *readings: Reading) -> list[str]:
        return [name for name, left in self._readings.items() if left[0] in readings]

    def keep_written(self, names: Collection[str]) -> None:
        """Give up the types of these columns, unless their numbers were spelled anew."""
        for name in set(self._read_as(*KINDS["any"], cells.marked_with_gaps)).intersection(names):
            self._readings[name] = [cells.written]

    def _settle(self, names: Collection[str]) -> None:
        """Narrow the readings until each column's first one has passed on every batch."""
        with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
            while unsettled := [name for name in names if len(self._readings[name]) > 1]:
                # A fit checks every row first, so that a footer is not mistaken for a doubt about numbers.
                only, names = set(unsettled) if self._trained else None, set()
                for position, batch in enumerate(self.table.rows(only, self._floats)):
                    changes = zip(unsettled, pool.map(partial(self._narrow, batch), unsettled), strict=True)
                    names |= {name for name, changed in changes if changed and position}

    def _narrow(self, batch: pl.DataFrame, name: str) -> bool:
        """Drop a column's readings that fail on this batch, and say whether there were any."""
        readings, text = self._readings[name], _cells(batch, name)
        before, start = len(readings), text.head(_GLANCE)
        if cells.has_word(start):
            readings[:-1] = [reading for reading in readings if reading is cells.marked_with_gaps]
        while len(readings) > 1:
            # A glance at the first cells refutes most readings for next to nothing.
            if readings[0](start) is not None and (values := readings[0](text)) is not None:
                self._passed[name] = readings[0], batch, values
                break
            del readings[0]
        return len(readings) < before

    def _given_mark(self, name: str) -> str | None:
        """The stated mark, or training's in a file with training's separator."""
        trained, separator = self._trained, self.table.separator
        if trained and separator and separator in (trained.separator, NO_SEPARATOR):
            return self._options.decimal or trained.marks.get(name, trained.decimal)
        return self._options.decimal

    def _choose_marks(self) -> dict[str, str]:
        separator, trained = self.table.separator, self._trained
        # Such a column stays text, and as written unless a step that makes numbers could take 1.250 for 1.25.
        gapped = marks.gather(self.table, self._read_as(cells.marked_with_gaps))
        self.keep_written(
            [name for name, seen in gapped.items() if seen.proofs["."] or "." not in seen.examples]
        )
        names = self._read_as(*_MARKED) + self._read_as(*_REAL)
        if given := {name: mark for name in names if (mark := self._given_mark(name))}:
            return given
        if separator in _POINTS and not trained and not self._read_as(*_MARKED):
            return {}
        found = marks.gather(self.table, names, choices=separator == "," and not trained)
        # A column that proves both marks is text, unless it is expected to hold numbers.
        mixed = [name for name in self._read_as(cells.marked) if len(found[name].proofs) == 2]
        self.keep_written(mixed)
        found = {name: seen for name, seen in found.items() if name not in mixed}
        return marks.choose(found, points=not separator or (separator in _POINTS and not trained))

    def pieces(self) -> Iterator[pl.DataFrame]:
        """The table's batches, converted."""
        empty = set(self._read_as(cells.empty))
        names = [name for name in self.table.schema if name not in empty]
        with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
            for batch in self.table.rows(None, self._floats):
                yield pl.DataFrame(list(pool.map(partial(self._convert, batch), names)))

    def _convert(self, batch: pl.DataFrame, name: str) -> pl.Series:
        if (text := _cells(batch, name)).dtype != pl.String or name not in self._readings:
            return text.alias(name)
        reading, passed = self._readings[name][0], self._passed.pop(name, None)
        values = passed[2] if passed and passed[0] is reading and passed[1] is batch else reading(text)
        if values is None:
            raise PreplineError("it changed while it was read. Try again when it is complete.")
        if values.dtype != pl.String:
            return values.alias(name)
        unproven = self._unproven if reading is not marks.ungrouped else {}
        if name in unproven and marks.has_other_mark(text, unproven[name]):
            marks.require_fit(marks.gather(self.table, unproven), unproven)
            self._unproven = {}
        return (unguard(values) if self.table.separator else values).alias(name)


def _cells(batch: pl.DataFrame, name: str) -> pl.Series:
    # Polars would take a name such as ^a$ for a pattern, even in a method of the series itself.
    return batch.get_column(name).alias("")
