"""The rows below a header, in batches of text: empty records keep their place, and a footer is pointed out."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from prepline.errors import PreplineError, listed, quote
from prepline.tables.files.options import option
from prepline.tables.files.strays import HEAD_ROWS, count_strays, is_value

# Gives a table's rows in at least one frame. Its first argument names the only columns that are needed,
# and its second those that may come as floats where that is quicker.
Rows = Callable[[Collection[str] | None, Collection[str]], Iterable[pl.DataFrame]]


@dataclass
class TextTable:
    """A table whose cells are still text, from one file or several.

    Attributes:
        parts: The rows of each file.
        unnamed: The columns that the header does not name. They go if they are empty too.
        separator: Empty for a workbook or JSON, which have real numbers.
        typed: The columns in which such a format holds something other than text.
    """

    parts: list[Rows]
    schema: dict[str, Any]
    unnamed: set[str] = field(default_factory=set)
    separator: str = ""
    typed: set[str] = field(default_factory=set)

    def continues_in(self, other: TextTable) -> bool:
        """Whether another file is saved alike, so that the two can be typed as one."""
        return all(getattr(self, name) == getattr(other, name) for name in ("schema", "unnamed", "separator"))

    def batches(
        self, only: Collection[str] | None = None, floats: Collection[str] = ()
    ) -> Iterator[pl.DataFrame]:
        """The rows of all the files, anew at each call."""
        return (batch for part in self.parts for batch in part(only, floats))


class Batch(NamedTuple):
    """Some rows, whether each holds anything, and what is wrong with its number of cells, or None."""

    frame: pl.DataFrame
    filled: np.ndarray
    faults: np.ndarray

    @classmethod
    def of(cls, frame: pl.DataFrame) -> Batch:
        """Rows with no fault."""
        filled = np.ones(frame.height, bool)
        if all(column.has_nulls() for column in frame):
            filled &= frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series().to_numpy()
        return cls(frame, filled, np.full(frame.height, None))

    def take(self, rows: np.ndarray | slice) -> Batch:
        """The rows of a slice or a mask."""
        frame = self.frame[rows] if isinstance(rows, slice) else self.frame.filter(rows)
        return Batch(frame, self.filled[rows], self.faults[rows])


@dataclass
class Body:
    """The data rows of a sheet or a delimited file, as `Rows`.

    Attributes:
        raw: Gives all that is below the header. It is told the places of the columns that may be floats.
        header: The cells of the header's last row.
        drop_empty: Whether empty records go, as they do in fitting. `empty` then counts them.
        some: Gives the columns at some places, unchecked, more quickly than `raw` gives all.
    """

    raw: Callable[[Sequence[int]], Iterable[Batch]]
    names: list[str]
    header: list[str]
    footer: int | None
    drop_empty: bool
    some: Callable[[Sequence[int]], Iterable[pl.DataFrame]] | None = None
    empty: int = 0

    def __call__(self, only: Collection[str] | None, floats: Collection[str]) -> Iterator[pl.DataFrame]:
        if only is not None and self.some and not self.footer:
            places = [at for at, name in enumerate(self.names) if name in only] or [0]
            yield from map(self._named, self.some(places))
            return
        self.empty, held = 0, None
        for batch in self.raw([at for at, name in enumerate(self.names) if name in floats]):
            self._refuse_repeated_header(batch.frame)
            # Rows wait until enough follow them, since the end of the table may be no part of it.
            if held is not None and batch.filled.sum() < HEAD_ROWS + (self.footer or 0):
                frame = pl.concat([held.frame, batch.frame], how="vertical_relaxed")
                batch = Batch(frame, np.r_[held.filled, batch.filled], np.r_[held.faults, batch.faults])
            elif held is not None:
                yield self._released(held)
            held = batch
        if held is None:
            yield pl.DataFrame(schema=dict.fromkeys(self.names, pl.String))
        else:
            yield self._released(self._without_footer(held), last=True)

    def _named(self, frame: pl.DataFrame) -> pl.DataFrame:
        return pl.DataFrame([column.alias(self.names[int(column.name)]) for column in frame])

    def _released(self, batch: Batch, last: bool = False) -> pl.DataFrame:
        for at in np.flatnonzero(batch.faults)[:1]:
            count = int(batch.filled[at:].sum()) + (self.footer or 0)
            advice = f" If the table ends above this line, pass {option('skip_footer', count)}."
            raise PreplineError(batch.faults[at] + (advice if last and count <= 10 else ""))
        # In a table of one column, an empty line is a missing value.
        if self.drop_empty and batch.frame.width > 1 and not (filled := Batch.of(batch.frame).filled).all():
            self.empty += int((~filled).sum())
            batch = batch.take(filled)
        return self._named(batch.frame)

    def _without_footer(self, batch: Batch) -> Batch:
        filled = np.flatnonzero(batch.filled)
        filled = filled[: max(len(filled) - (self.footer or 0), 0)]
        if self.footer is None:
            end = batch.frame[filled[::-1][: max(10, min(HEAD_ROWS, 20_000 // batch.frame.width))]]
            rows = [[(cell or "").strip() for cell in row] for row in end.cast(pl.String).rows()]
            if count := count_strays(rows):
                raise PreplineError(
                    f"it ends with what looks like a total or a note ({quote(next(filter(None, rows[count - 1])))}). "
                    f"Pass {option('skip_footer', count)} to leave it out, or {option('skip_footer', 0)} if it is data."
                )
        return batch.take(slice(int(filled.max(initial=-1)) + 1))

    def _refuse_repeated_header(self, frame: pl.DataFrame) -> None:
        named = [(at, cell) for at, cell in enumerate(self.header) if cell]
        if len(named) < 2 or pl.Float64 in frame.dtypes or all(is_value(cell) for _, cell in named):
            return
        for at, cell in reversed(named):
            frame = frame.filter(frame.to_series(at).str.strip_chars(' \t\xa0\ufeff"') == cell.strip('"'))
            if frame.is_empty():
                return
        raise PreplineError(
            f"its header ({listed(self.header, 4)}) comes again among the rows, as when files are glued together. "
            "Delete the later header lines, or give the files as a list."
        )
