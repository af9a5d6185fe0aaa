"""A table as the report sees it, and what a preprocessor makes of it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from prepline.errors import PreplineError, near_miss, quote
from prepline.program import BOOLEAN, DATE, NUMBER, Column, Program
from prepline.report.attribution import made_from
from prepline.report.profiles import LEVELS_SHOWN, Profile, numbers_of, profile_of
from prepline.runtime.batch.applier import Applier
from prepline.runtime.batch.inputs import Batch
from prepline.runtime.batch.inversion import column_values, truth
from prepline.runtime.batch.outputs import Outputs
from prepline.runtime.batch.unseen import Unseen
from prepline.tables.frame import Frame, as_frame
from prepline.tables.measurements import Floats, is_ordered, plain

MOST_COLUMNS = 5000
_MOST_SAMPLED = 50_000
_SAMPLED_CELLS = 5_000_000
_MOST_EXPLAINED = 100_000
_CHARTED = 2
# A feature with more inputs than this is shown once, and not beside each of them.
_FEW_INPUTS = 3


@dataclass
class Card:
    """An input column and its features.

    Attributes:
        role: "target", "id", "dropped", "checked" (read, but in no feature), or "".
        after: Profiles of its first few features.
        flags: Its commonest indicators, each with the share of rows in which it is on.
    """

    before: Profile | None
    anchor: str
    role: str = ""
    width: int = 0
    after: list[Profile] = field(default_factory=list)
    flags: list[tuple[str, float]] = field(default_factory=list)

    @property
    def name(self) -> str:
        """Its title."""
        return self.before.name if self.before else "Features made from many columns"


class Survey:
    """Counts and input profiles cover every row. Features and relations are measured on `sample`.

    Attributes:
        numbers: The sampled rows of each column of numbers.
        truth: The target of every row, after its defining steps; None if there is none.
        rejected: A row for each step, column and reason, with a count and the first example.
        faults: For each kind of fault, the features that have it.
    """

    def __init__(self, program: Program | None, table: Any, target: str | None = None) -> None:
        view = as_frame(table)
        if not view.height or not 0 < len(view.names) <= MOST_COLUMNS:
            raise PreplineError(
                f"A report needs rows, and from 1 to {MOST_COLUMNS:,} columns. "
                f"This table is {view.height:,} by {len(view.names):,}."
            )
        self.program = program
        self.target = self._target(target, view.names)
        self.columns = {column.name: _readable(column) for column in view.to_polars()}
        self.rows = view.height
        dense = sum(c.expr.width for c in self.program.features if not c.expr.sparse) if self.program else 0
        size = min(_MOST_SAMPLED, _SAMPLED_CELLS // (len(self.columns) + dense) + 1)
        self.sample = np.sort(np.random.default_rng(0).permutation(self.rows)[:size])
        self.cards = {
            name: Card(profile_of(name, column), f"c{place}", "target" if name == self.target else "")
            for place, (name, column) in enumerate(self.columns.items())
        }
        self.numbers: dict[str, Floats] = {
            name: numbers_of(column.gather(self.sample))
            for name, column in self.columns.items()
            if column.dtype.is_numeric()
        }
        self.truth = None if self.target is None else self.columns[self.target]
        self.combined = Card(None, "combined")
        self.failed = np.zeros(self.rows, bool)
        self.rejected: list[dict[str, Any]] = []
        self.unseen: dict[str, int] = {}
        self.faults: dict[str, list[str]] = {}
        if program:
            self._apply(program, view)

    def _target(self, given: str | None, names: list[str]) -> str | None:
        own = self.program.target if self.program else None
        if given is not None and own not in (None, given):
            raise PreplineError(f"The preprocessor's target is {quote(own)}. Leave out {quote(given)}.")
        if given is not None and given not in names:
            raise PreplineError(f"The table has no column {quote(given)}.{near_miss(str(given), names)}")
        return own if own in names else given

    @property
    def profiles(self) -> list[Profile]:
        """Every input column's profile."""
        return [card.before for card in self.cards.values() if card.before]

    @property
    def inputs(self) -> list[str]:
        """The columns that are neither the target nor ids."""
        return [name for name, card in self.cards.items() if card.role not in ("target", "id")]

    @property
    def classifies(self) -> bool:
        """Whether the target is classes."""
        return self.truth is not None and (
            not is_ordered(self.truth) or self.truth.drop_nulls().n_unique() <= 2
        )

    def _apply(self, program: Program, view: Frame) -> None:
        applier = Applier(program)
        batch = applier.batch(view)
        if self.target is not None and program.truth is not None:
            self.truth = plain(pl.Series(truth(program, batch.frame).tolist()))
        self.failed = applier.failed(batch)
        if self.failed.any():
            reasons = applier.reasons(batch, np.flatnonzero(self.failed)[:_MOST_EXPLAINED])
            counts = reasons.group_by("step", "column", "reason").agg(pl.first("row", "value"), rows=pl.len())
            self.rejected = counts.sort("rows", "row", descending=[True, False]).to_dicts()
        kept = self.sample[~self.failed[self.sample]]
        sources = made_from(program, fillers=False)
        homes = {
            name: [self.cards[n] for n in own if n in self.cards] if len(own) <= _FEW_INPUTS else []
            for name, own in sources.items()
        }
        for column in program.features:
            homes[column.name] = homes[column.name] or [self.combined]
            for card in homes[column.name]:
                card.width += column.expr.width or 1
        used, read = (
            {name for own in sources.values() for name in own},
            {field.name for field in program.contract},
        )
        for name, card in self.cards.items():
            if not card.role and name not in used:
                card.role = "id" if name in program.ids else "checked" if name in read else "dropped"
        if len(kept):
            batch, unseen = batch.take(kept), Unseen(program)
            unseen.add(batch, np.ones(len(kept), bool))
            self.unseen = dict(unseen.counts.most_common())
            self._profile_numbers(
                [c for c in program.features if c.expr.kind in (NUMBER, BOOLEAN)], batch, homes
            )
            others = [c for c in program.features if c.expr.kind not in (NUMBER, BOOLEAN)]
            self._profile_others(others, batch, homes)

    def _profile_numbers(self, features: list[Column], batch: Batch, homes: dict[str, list[Card]]) -> None:
        if not features:
            return
        matrix = Outputs(features, []).sparse(batch, np.float64)[0].tocsc()
        matrix.eliminate_zeros()
        height, start = matrix.shape[0], 0
        for column in features:
            width, names = column.expr.width or 1, column.names
            ends = matrix.indptr[start : start + width + 1]
            start += width
            if (gaps := np.isnan(matrix.data[ends[0] : ends[-1]])).any():
                self.faults.setdefault("missing", []).append(column.name)
            if column.expr.sparse or column.expr.kind == BOOLEAN:
                on = np.diff(np.append(0, np.cumsum(~gaps))[ends - ends[0]])
                flags = [(names[at], on[at] / height) for at in np.argsort(-on, kind="stable")[:LEVELS_SHOWN]]
                for card in homes[column.name]:
                    card.flags = sorted([*card.flags, *flags], key=lambda flag: -flag[1])[:LEVELS_SHOWN]
                continue
            for at in range(min(width, _CHARTED)):
                values, held = np.zeros(height), slice(ends[at], ends[at + 1])
                values[matrix.indices[held]] = matrix.data[held]
                self._add(profile_of(names[at], plain(pl.Series(values))), homes[column.name])

    def _profile_others(self, features: list[Column], batch: Batch, homes: dict[str, list[Card]]) -> None:
        for column in features:
            self.faults.setdefault("text", []).append(column.name)
            values = column_values(column.expr, batch)
            if column.expr.kind == DATE:
                series = pl.Series(values).fill_nan(None).cast(pl.Int64).cast(pl.Datetime("us"))
            else:
                series = pl.Series([v if v is None else str(v)[:200] for v in values], dtype=pl.String)
            self._add(profile_of(column.name, series), homes[column.name])

    def _add(self, profile: Profile, cards: list[Card]) -> None:
        for fault, has in (("constant", profile.constant), ("wild", profile.shape and profile.shape.wild)):
            if has and profile.rows > 1:
                self.faults.setdefault(fault, []).append(profile.name)
        for card in cards:
            # A feature that keeps the column's name is the one to set beside it.
            card.after = sorted([*card.after, profile], key=lambda p: p.name != card.name)[:_CHARTED]


def _readable(column: pl.Series) -> pl.Series:
    """Ordered values or text. Of an image or other bytes, only the size is shown."""
    return plain(column.bin.size() if column.dtype == pl.Binary else column)
