"""A table as the report sees it, and what a preprocessor makes of it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from prepline.errors import PreplineError, near_miss, quote
from prepline.program import BOOLEAN, DATE, NUMBER, Column, Program
from prepline.program.events import event_tables
from prepline.report.attribution import events_name, made_from
from prepline.report.lineage import FEW_INPUTS
from prepline.report.profiles import LEVELS_SHOWN, Profile, numbers_of, profile_of, profile_of_input
from prepline.report.readings import Counts, Reading, as_found, as_read, readers
from prepline.report.rejections import by_reason, rejected_rows, unseen_levels
from prepline.runtime.batch.applier import Applier
from prepline.runtime.batch.inputs import Batch
from prepline.runtime.batch.inversion import column_values, truth
from prepline.runtime.batch.outputs import Outputs
from prepline.tables.frame import as_frame
from prepline.tables.measurements import Floats, is_ordered, plain

MOST_COLUMNS = 5000
_MOST_SAMPLED = 50_000
_SAMPLED_CELLS = 5_000_000
_CHARTED = 2
_ROLES = {"groups": "group", "time": "time", "weights": "weight"}


@dataclass
class Card:
    """An input column and its features.

    Attributes:
        role: "target", "id", "group", "time", "weight" or "".
        fate: "dropped" or "checked" (read, but measured by no feature) if it has neither a role nor features; else "".
        after: Profiles of its first few features.
        flags: Its commonest indicators, each with the share of rows in which it is on.
    """

    name: str
    before: Profile | None
    anchor: str
    role: str = ""
    fate: str = ""
    width: int = 0
    after: list[Profile] = field(default_factory=list)
    flags: list[tuple[str, float]] = field(default_factory=list)


class Survey:
    """Counts and input profiles cover every row. Features and relations are measured on `sample`.

    Attributes:
        table: The table as it was given, and `columns` its values as they are read.
        numbers: The sampled rows of each column of numbers.
        truth: The target of every row, after its defining steps; None if there is none.
        rejected: Every rejected row, and `reasons` their counts by step, column and reason.
        unseen: The categories that training did not have, with their counts, by column.
        histories: A card for each of the event tables in `events`.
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
        self.table = view.to_polars()
        applier = Applier(program) if program else None
        batch, read = (applier.batch(view), readers(program)) if applier and program else (None, {})
        self.readings: dict[str, Reading] = {
            own.name: as_read(own, read[own.name], batch) if batch and own.name in read else as_found(own)
            for own in self.table
        }
        self.columns = {name: reading.values for name, reading in self.readings.items()}
        self.rows = view.height
        dense = sum(c.expr.width for c in self.program.features if not c.expr.sparse) if self.program else 0
        size = min(_MOST_SAMPLED, _SAMPLED_CELLS // (len(self.columns) + dense) + 1)
        self.sample = np.sort(np.random.default_rng(0).permutation(self.rows)[:size])
        self.roles = roles = self._roles()
        self.cards = {
            name: Card(name, profile_of_input(name, reading), f"c{place}", roles.get(name, ""))
            for place, (name, reading) in enumerate(self.readings.items())
        }
        self.numbers: dict[str, Floats] = {
            name: numbers_of(column.gather(self.sample))
            for name, column in self.columns.items()
            if column.dtype.is_numeric()
        }
        self.truth = None if self.target is None else self.columns[self.target]
        self.combined = Card("Features made from many columns", None, "combined")
        self.events = event_tables(program.roots) if program else {}
        self.histories = {
            events_name(name): Card(events_name(name), None, f"e{place}")
            for place, name in enumerate(self.events)
        }
        self.rejected = pl.DataFrame()
        self.reasons: list[dict[str, Any]] = []
        self.unseen: dict[str, Counts] = {}
        self.faults: dict[str, list[str]] = {}
        if program and applier and batch:
            self._apply(program, applier, batch)

    def _roles(self) -> dict[str, str]:
        roles = dict.fromkeys(self.program.ids if self.program else (), "id")
        given = self.program.facts.get("roles", {}) if self.program else {}
        for key, role in _ROLES.items():
            names = given.get(key, [])
            roles |= dict.fromkeys([names] if isinstance(names, str) else names, role)
        return roles if self.target is None else roles | {self.target: "target"}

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
        """The columns that are features or could be: all but the target, ids, weights and unused groups."""
        return [name for name, card in self.cards.items() if card.role in ("", "time") or card.width]

    @property
    def classifies(self) -> bool:
        """Whether the target is classes."""
        return self.truth is not None and (
            not is_ordered(self.truth) or self.truth.drop_nulls().n_unique() <= 2
        )

    def _apply(self, program: Program, applier: Applier, batch: Batch) -> None:
        if self.target is not None and program.truth is not None:
            self.truth = plain(pl.Series(truth(program, batch.frame).tolist()))
        failed, given = applier.failed(batch), {column.name: column for column in self.table}
        self.rejected = rejected_rows(applier, batch, failed, [given[n] for n in program.ids if n in given])
        self.reasons = by_reason(self.rejected)
        self.unseen = unseen_levels(program, batch, self.columns)
        kept = self.sample[~failed[self.sample]]
        sources = made_from(program, fillers=False)
        cards = self.cards | self.histories
        homes = {
            name: [cards[n] for n in own if n in cards] if len(own) <= FEW_INPUTS else []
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
                card.fate = "checked" if name in read else "dropped"
        if len(kept):
            batch = batch.take(kept)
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
