"""Add columns from a lookup table."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import field
from typing import Annotated, Any, Literal

import numpy as np
import polars as pl
from pydantic import PlainValidator

from prepline.algorithms.values import EXACT, level_text
from prepline.errors import PreplineError, counted, listed, near_miss, quote
from prepline.program import CATEGORY, DATE, NUMBER, Column, Expr, ops
from prepline.program.graph import zone_of
from prepline.program.primitives.parsing import to_date
from prepline.steps.base import Step
from prepline.steps.keys import id_columns
from prepline.steps.table import Table
from prepline.summaries import Total
from prepline.tables.frame import as_frame

_MAX_CELLS = 50_000_000


class Snapshot:
    """A copy of a frame. Steps are compared by their text, so its own has a digest of the values."""

    def __init__(self, table: Any) -> None:
        self.frame = as_frame(table).to_polars().select(pl.all().gather(pl.int_range(pl.len())))
        hashes = self.frame.hash_rows().to_numpy().tobytes() if self.frame.width else b""
        self._digest = hashlib.sha256(repr(self.frame.schema).encode() + hashes).hexdigest()[:16]

    def __repr__(self) -> str:
        return f"<table of {counted(self.frame.height, 'row')}, {self._digest}>"


def _source(value: Any) -> Any:
    if isinstance(value, str | Snapshot):
        return value
    snapshot = Snapshot(value)
    # Plain lists can be written in a recipe file.
    return value if isinstance(value, dict) and all(isinstance(v, list) for v in value.values()) else snapshot


def _as_text(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_float():
        return pl.Series([v if v is None else level_text(v) for v in cells.fill_nan(None)], dtype=pl.String)
    if isinstance(cells.dtype, pl.Decimal) and cells.dtype.scale:
        return cells.cast(pl.String).str.strip_chars_end("0").str.strip_chars_end(".")
    return cells.cast(pl.String).replace("", None)


def _as_floats(cells: pl.Series) -> np.ndarray:
    if cells.dtype in (pl.Date, pl.Datetime):
        cells = cells.dt.epoch("us")
    elif cells.dtype == pl.Duration:
        cells = cells.dt.total_microseconds() / 1e6
    values = cells.cast(pl.Float64).to_numpy()
    if np.isinf(values).any():
        raise PreplineError(
            f"the lookup table's column {quote(cells.name)} holds an infinity. Make it missing."
        )
    return values


def _is_number(cells: pl.Series) -> bool:
    """Whole numbers too large for a float are identifiers."""
    if cells.dtype.is_integer() or (isinstance(cells.dtype, pl.Decimal) and not cells.dtype.scale):
        return not (cells.cast(pl.Float64).abs() >= EXACT).any()
    return cells.dtype.is_numeric() or cells.dtype in (pl.Duration, pl.Null)


def _search(x: Expr, values: np.ndarray) -> tuple[Expr, np.ndarray]:
    """The place of `x`, and of each of the values, among the distinct values. One that is not there has -1."""
    known, codes = np.unique(values, return_inverse=True)
    place = ops.bucket(x, edges=known[1:])
    return ops.where(ops.element(place, values=known) == x, place, -1.0), codes


def _column(place: Expr, cells: pl.Series) -> Expr:
    """A column of the lookup table, at each row's place in it."""
    if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Object):
        raise PreplineError(
            f"the lookup table's column {quote(cells.name)} is nested. Leave it out with take=[…]."
        )
    if cells.dtype in (pl.Date, pl.Datetime):
        zone = getattr(cells.dtype, "time_zone", None) or ""
        return to_date(ops.element(place, values=_as_floats(cells)), zone=zone)
    if cells.dtype == pl.Boolean:
        return ops.element(place, values=_as_floats(cells)) == 1
    if _is_number(cells):
        return ops.element(place, values=_as_floats(cells))
    return ops.text_element(place, values=_as_text(cells).to_list())


class Join(Step):
    """Add the columns of a lookup table, by key: a left join. The table is stored in the fitted program.

    Duplicate keys in the table are refused, so rows are never added; so is a table that matches no training
    row. A missing key matches nothing. Keys match exactly, though 20, 20.0 and "20" are one. The table's key
    is not added, nor a column that repeats another of its columns, or one of the same name that is there
    already. Any other name that is taken gets a number. The stored table can go out of date, so applying
    to a table warns when far more of its rows are unmatched than in training.

    Args:
        table: A frame, a mapping of names to lists, or a file's path, which is read at fit. A recipe file can
            hold the last two.
        on: The key's name or names, or a mapping from our names to the table's. Ids may be keys.
        take: The columns to add. By default, all that are not redundant.
        prefix: What to put before their names.
        unmatched: For a key that the table lacks: make the new columns "missing", or "reject" the row.

    Examples:
        >>> airports = {"faa": ["JFK", "DEN"], "alt": [13, 5431]}
        >>> recipe = pp.Recipe([pp.Join(airports, on={"dest": "faa"}, prefix="dest_")])
        >>> recipe.fit_adjust({"dest": ["DEN", "SJU"]})[1].to_dict(as_series=False)
        {'dest': ['DEN', 'SJU'], 'dest_alt': [5431.0, None]}
    """

    table: Annotated[Any, PlainValidator(_source)] = field(kw_only=False)
    on: str | Sequence[str] | Mapping[str, str]
    take: Sequence[str] | str | None = None
    prefix: str = ""
    unmatched: Literal["missing", "reject"] = "missing"

    @property
    def _keys(self) -> Mapping[str, str]:
        if isinstance(self.on, Mapping):
            return self.on
        return {name: name for name in ([self.on] if isinstance(self.on, str) else self.on)}

    def check(self) -> None:
        if not self._keys:
            raise PreplineError("on must name a key.")

    def fit(self, table: Table) -> None:
        ids = id_columns(table)
        keys = {name: ids[name] if name in ids else table.read(name) for name in self._keys}
        table.training.guard(keys[name] for name in keys if name in ids)
        lookup = self._lookup(keys)
        place, lookup = self._place(keys, lookup)
        first = next(iter(keys))
        lost = ops.fill(place, -1.0) < 0
        table.learn(seen := Total(lost))
        if seen.total == seen.rows:
            raise PreplineError(
                f"no training row's {listed(keys)} is in the lookup table, whose keys are such as "
                f"{listed(lookup.select(self._keys.values()).row(0))}. Write them alike, with Cast or CleanCategories."
            )
        table.learned(first, table_rows=lookup.height, unmatched_rows=int(seen.total))
        if self.unmatched == "reject":
            table.reject(first, lost, "is not in the lookup table", keys[first])
        else:
            table.watch(first, lost, "is not in the lookup table", seen.total / seen.rows)
        table.replace({}, added=self._columns(table, lookup, place, lost), checked=False)

    def _lookup(self, keys: Mapping[str, Expr]) -> pl.DataFrame:
        if isinstance(self.table, str):
            from prepline.tables.files import read_table

            lookup = read_table(self.table, kinds={self._keys[n]: x.kind for n, x in keys.items()})
        else:
            lookup = (
                self.table.frame if isinstance(self.table, Snapshot) else as_frame(self.table).to_polars()
            )
        take = [self.take] if isinstance(self.take, str) else self.take
        names = list(dict.fromkeys([*self._keys.values(), *(lookup.columns if take is None else take)]))
        for name in names:
            if name not in lookup.columns:
                raise PreplineError(
                    f"the lookup table has no column {quote(name)}.{near_miss(name, lookup.columns)}"
                )
        if lookup.height * len(names) > _MAX_CELLS:
            raise PreplineError(
                f"a lookup table has at most {_MAX_CELLS:,} cells. Take fewer columns or rows."
            )
        return pl.DataFrame([lookup[name] for name in names])

    def _place(self, keys: Mapping[str, Expr], lookup: pl.DataFrame) -> tuple[Expr, pl.DataFrame]:
        """Each row's place in the lookup table, and that table without its keyless rows, in the order of its keys."""
        pairs = [self._alike(name, x, lookup[self._keys[name]]) for name, x in keys.items()]
        present = np.logical_and.reduce([cells.is_not_null().to_numpy() for _, cells in pairs])
        if not present.any():
            raise PreplineError("the lookup table has no row with a key.")
        parts = []
        for x, cells in ((x, cells.filter(present)) for x, cells in pairs):
            if x.kind == CATEGORY:
                known = cells.unique().sort()
                parts.append((ops.position(x, keys=known.to_list()), known.search_sorted(cells).to_numpy()))
            else:
                parts.append(_search(x, cells.to_numpy()))
        place, codes = parts[0]
        for other, more in parts[1:]:
            # One spare code keeps the -1 of an unknown key from passing for a neighbour's.
            size = float(more.max()) + 2
            place, codes = _search(place * size + other, codes * size + more)
        lookup, rows = lookup.filter(present), np.bincount(codes)
        if rows.max() > 1:
            key = [lookup[name][int(np.argmax(codes == rows.argmax()))] for name in self._keys.values()]
            raise PreplineError(
                f"the lookup table has the key {listed(key)} in {rows.max():,} rows, so a row would have several "
                "matches. Keep one row for each key, or add to on the columns that tell them apart."
            )
        return place, lookup[np.argsort(codes)]

    def _alike(self, name: str, x: Expr, cells: pl.Series) -> tuple[Expr, pl.Series]:
        """Our key and the table's, both as text or both as floats."""
        is_date = cells.dtype in (pl.Date, pl.Datetime)
        if (x.kind == DATE) != is_date or cells.dtype.is_nested() or x.kind in ("list", "bytes"):
            raise PreplineError(
                f"column {quote(name)} is a {x.kind}, and the lookup table's key is {cells.dtype}. Make them alike."
            )
        if is_date and (zone_of(x) is None) != (getattr(cells.dtype, "time_zone", None) is None):
            raise PreplineError(f"of {quote(name)} and the lookup table's key, only one has a time zone.")
        if is_date or (x.kind == NUMBER and _is_number(cells)):
            return x, pl.Series(_as_floats(cells), nan_to_null=True)
        return ops.as_category(x), _as_text(cells)

    def _columns(self, table: Table, lookup: pl.DataFrame, place: Expr, lost: Expr) -> list[Column]:
        added: dict[str, Expr] = {}
        redundant: list[str] = []
        # Only columns with equal hashes are compared, so a wide table does not cost every pair.
        alike: dict[int, list[pl.Series]] = defaultdict(list)
        for key in self._keys.values():
            alike[_fingerprint(lookup[key])].append(lookup[key])
        for cells in lookup.get_columns():
            name = self.prefix + cells.name
            if cells.name in self._keys.values():
                continue
            if name in table.layout.reserved:
                raise PreplineError(
                    f"the lookup table has a column {quote(name)}, which is {table.layout.reserved[name]}. "
                    "Leave it out with take=[…], or give a prefix."
                )
            y = _column(place, cells)
            others = alike[_fingerprint(cells)]
            if self.take is None and (
                any(cells.equals(other, check_dtypes=True) for other in others)
                or _repeats(table, name, y, lost)
            ):
                redundant.append(cells.name)
            else:
                added[cells.name] = y
                others.append(cells)
        if redundant:
            table.note(f"Left out, as they repeat other columns: {listed(redundant)}.")
        return [Column(self.prefix + name, y) for name, y in added.items()]


def _fingerprint(cells: pl.Series) -> int:
    return hash(cells.hash().to_numpy().tobytes())


def _repeats(table: Table, name: str, y: Expr, lost: Expr) -> bool:
    """Whether the column of this name has the same values in every matched training row."""
    if name not in table or table[name].kind != y.kind or table[name].width:
        return False
    x = table[name]
    same = ops.fill(x == y, ops.is_missing(y))
    table.learn(differing := Total(~same & ~lost))
    return not differing.total
