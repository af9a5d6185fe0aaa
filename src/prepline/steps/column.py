"""The steps that are written for one column, and mapped over many."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from prepline.errors import PreplineError, quote
from prepline.program import NUMBER, Column, Expr, Kind
from prepline.steps.base import Columns, Step
from prepline.steps.blocks import one_lane
from prepline.steps.choices import Chooser
from prepline.steps.selectors import Selector, numeric
from prepline.steps.table import Table
from prepline.summaries import Summary


class Block(NamedTuple):
    """A block of features, with the suffix of each. Without suffixes they are numbered."""

    expr: Expr
    suffixes: Sequence[str] = ()


# One feature that keeps the column's name; several, by suffix ("" keeps the name); or None to drop the column.
Built = Expr | Block | Mapping[str, Expr | Block] | None


class SelectingStep(Step, abstract=True):
    """A step whose first argument chooses columns.

    Attributes:
        columns: A name, a list of names or a selector. Left out, it is the step's natural kind of column.
    """

    columns: Columns = field(default=None, kw_only=False)

    natural: ClassVar[Selector] = numeric()
    # The kind that each chosen column is read as; None takes it as it is.
    takes: ClassVar[Kind | None] = NUMBER
    # Whether its code also holds for an input block, whose summaries are arrays. A subclass does not inherit this.
    blockwise: ClassVar[bool] = False

    @property
    def takes_blocks(self) -> bool:
        """Whether this step, with its parameters, treats the columns of an input block all at once."""
        return vars(type(self)).get("blockwise", False) and not getattr(self, "keep", False)

    def chosen(self, table: Table) -> dict[str, Expr]:
        """The chosen columns, by name."""
        names = table.select(self.columns, self.natural, lanes=self.takes_blocks)
        return {name: table.read(name, self.takes) for name in names}


class ColumnStep(SelectingStep, abstract=True):
    """A step that makes features from each column by itself: say what it `needs`, and what to `build`.

    Each fit calls those methods on its own copy of the step, which knows the `table` and the `column` in hand.

    Attributes:
        keep: Keep the input column, and put the result beside it under a name with a suffix.
    """

    keep: bool = False

    # A step that gives a finite result for every finite input may skip the derived checks.
    total: ClassVar[bool] = False

    def __init_subclass__(cls, abstract: bool = False) -> None:
        super().__init_subclass__(abstract)
        if "invert" in vars(cls) and "on_target" not in vars(cls):
            cls.on_target = "transform"

    @property
    def counts_rows(self) -> bool:
        """Whether the result depends on how often a value occurs. If so, it does not learn from a class's copies."""
        return False

    def needs(self, x: Expr) -> Summary | tuple[Summary, ...] | None:
        """The summaries to learn from."""
        return None

    def build(self, x: Expr, seen: Any) -> Built:
        """The features, given what `needs` returned, filled in."""
        raise NotImplementedError

    def invert(self, y: Any, seen: Any) -> Expr | None:
        """The column, from what `build` returned with each expression standing for its feature's value."""
        return None

    def bound(self, **state: Any) -> Self:
        """A copy for one fit, with these further attributes. The step itself never changes."""
        bound = object.__new__(type(self))
        vars(bound).update(vars(self), **state)
        return bound

    @property
    def table(self) -> Table:
        """The table that is being fitted, for the target, folds and other columns."""
        return vars(self)["_table"]

    @property
    def column(self) -> str:
        """The name of the column in hand."""
        return vars(self)["_column"]

    @property
    def choices(self) -> Chooser:
        """Whatever the rows decide about the names or the meaning of features goes through this, for `like=`."""
        return self.table.training.choices.of(self.column, vars(self)["_step"])

    @property
    def _lanes(self) -> tuple[str, ...]:
        """The names of the columns in hand, if they are an input block."""
        column = self.table.layout.get(self.column)
        return column.labels if column and column.expr.lanewise else ()

    def learned(self, **values: Any) -> None:
        """Record plain values for `describe`. For an input block, an array has one for each column."""
        record = self.table.training.record
        own = record.learned.setdefault(self.column, {})
        if lanes := self._lanes:
            record.lanes[self.column] = lanes
        for key, value in values.items():
            plain = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
            own[key] = [plain] * len(lanes) if lanes and not np.ndim(value) else plain

    def note(self, text: str, where: Any = True) -> None:
        """Record something for `describe`, where a condition holds. The text reads on from the column's name."""
        if where is not False and np.any(where):
            names = self._lanes or [self.column]
            for at in np.flatnonzero(np.broadcast_to(where, len(names))):
                self.table.note(f"{quote(names[at])} {text}")

    def reject(self, when: Expr, reason: str) -> None:
        """Reject rows where a condition holds. The reason reads on from the column's name."""
        self.table.reject(self.column, when, reason)

    def fit(self, table: Table) -> None:
        self.bound(_table=table, _column="", _step=table.training.step)._fit_columns(table)

    def _fit_columns(self, table: Table) -> None:
        inputs, state = self.chosen(table), vars(self)
        inverts = type(self).invert is not ColumnStep.invert and not self.keep
        made: dict[str, list[Column]] = {}
        try:
            seen = {}
            for name, x in inputs.items():
                state["_column"] = name
                seen[name] = self.needs(x)
            summaries = [
                s for own in seen.values() if own for s in (own if isinstance(own, tuple) else (own,))
            ]
            table.learn(*summaries, originals=self.counts_rows)
            built = {}
            for name, x in inputs.items():
                state["_column"] = name
                built[name] = self.build(x, seen[name])
                made[name] = self._columns(table, name, built[name])
            made = table.replace(made, checked=not self.total)
            if inverts:
                table.undoes_cheaply &= all(summary.small for summary in summaries)
                for name in inputs:
                    table.undo(name, made[name], _Undo(self, name, built[name], seen[name]))
        except PreplineError as error:
            if blocks := [x.labels[0] for x in map(table.layout.get, inputs) if x and x.expr.lanewise]:
                table.layout.split(blocks)  # Column by column, the error names the one at fault.
                return self._fit_columns(table)
            about = f"column {quote(self.column)}"
            if about in str(error) or not self.column:
                raise
            raise PreplineError(f"{about}: {error}") from error

    def _columns(self, table: Table, name: str, built: Built) -> list[Column]:
        if isinstance(built, Expr) and not self.keep:
            return [Column(name, built, self._lanes if built.lanewise else ())]
        columns = [Column(name, table[name])] if self.keep else []
        for suffix, part in (
            {} if built is None else built if isinstance(built, Mapping) else {"": built}
        ).items():
            expr, suffixes = (part, ()) if isinstance(part, Expr) else part
            stem = f"{name}_{suffix}" if suffix else name
            own = stem if suffix or not self.keep else f"{name}_{type(self).__name__.lower()}"
            columns.append(Column(own, expr, tuple(f"{stem}_{label}" for label in suffixes)))
        return columns


@dataclass(slots=True)
class _Undo:
    """Calls a step's `invert` with its features in the shape that `build` gave them."""

    step: ColumnStep
    name: str
    built: Any
    seen: Any

    def __call__(self, features: Sequence[Any], lane: int | None = None) -> Expr | None:
        shaped = dict(zip(self.built, features, strict=True)) if isinstance(self.built, Mapping) else None
        step = self.step.bound(_column=self.name)
        seen = self.seen if lane is None else one_lane(self.seen, lane)
        return step.invert(shaped or features[0], seen) if features else None
