"""Compute features as the columns of a table. A column of floats that no step changed is passed on uncopied."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate, groupby
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from prepline.algorithms.coded import Coded, as_series
from prepline.algorithms.native import kernel
from prepline.program import BOOLEAN, DATE, NUMBER, Column, Expr
from prepline.program.graph import zone_of
from prepline.program.kinds import FLOATS
from prepline.program.primitives.categories import levels_of
from prepline.runtime.batch.chunk import Target
from prepline.runtime.batch.inputs import Batch
from prepline.runtime.batch.memory import allocate
from prepline.runtime.batch.plan import BLOCK, Plan
from prepline.tables.assembly import Run, from_codes
from prepline.tables.frame import is_instance
from prepline.threads import run_all

# Where a column's values come from: one of two matrices, a series that is made, or the input itself.
_NUMBERS, _FLAGS, _MADE, _SHARED = range(4)
_KEPT_LAYOUTS = 8


def places_of(exprs: Sequence[Expr]) -> tuple[list[int | slice], int]:
    """Where each expression's features are when all stand side by side, and how many there are."""
    starts = [0, *accumulate([expr.width or 1 for expr in exprs])]
    return [slice(at, at + x.width) if x.width else at for x, at in zip(exprs, starts, strict=False)], starts[
        -1
    ]


class _Part(NamedTuple):
    """Neighbouring features of one form, and their rows in its matrix."""

    source: int
    nullable: bool
    flags: bool
    names: tuple[str, ...]
    exprs: list[Expr]
    lanes: slice


class Columns:
    """Computes some features, and says which rows `conditions` reject."""

    def __init__(self, features: Sequence[Column], conditions: Sequence[Expr]) -> None:
        self._features, self._conditions = features, conditions
        bare = [c.expr for c in features if c.expr.op == "input" and c.expr.kind == NUMBER]
        self._bare = {x: x.attrs["field"].name for x in bare if not x.attrs["field"].markers}
        self._layouts: dict[frozenset[Expr], _Layout] = {}

    def run(self, batch: Batch) -> tuple[list[Run], np.ndarray]:
        """The columns, and whether each row is rejected."""
        shared = self._shared(batch) if self._bare else frozenset()
        if (layout := self._layouts.get(shared)) is None:
            if len(self._layouts) >= _KEPT_LAYOUTS:
                self._layouts.clear()
            layout = self._layouts[shared] = _Layout(self._features, self._conditions, shared)
        return layout.run(batch)

    def _shared(self, batch: Batch) -> frozenset[Expr]:
        """The inputs that are features as they stand. An array is not shared, since its owner may refill it."""
        frame = batch.frame
        if frame.floats:
            return frozenset()
        present = [name for name in self._bare.values() if name in frame.places]
        plain = batch.plain([name for name in present if type(frame.column(name).dtype) is pl.Float64])
        return frozenset(x for x, name in self._bare.items() if name in plain)


class _Layout:
    """How to make the columns when these inputs are shared, and known to keep their contracts."""

    def __init__(
        self, features: Sequence[Column], conditions: Sequence[Expr], shared: frozenset[Expr]
    ) -> None:
        exprs: list[list[Expr]] = [[], [], [], []]
        self._parts, ends = [], [0] * len(exprs)
        for (source, nullable, flags), members in groupby(features, lambda c: _form(c.expr, shared)):
            columns = list(members)
            names = tuple([name for column in columns for name in column.names])
            lanes = slice(ends[source], ends[source] + len(names))
            self._parts.append(_Part(source, nullable, flags, names, [c.expr for c in columns], lanes))
            exprs[source] += self._parts[-1].exprs
            ends[source] = lanes.stop
        open_ = [when for when in conditions if when.op != "is_invalid" or when.args[0] not in shared]
        self._numbers, self._flags = exprs[:_MADE]
        self._places = places_of(self._numbers), places_of(self._flags)
        self._plan = Plan([*self._numbers, *self._flags], open_)
        self._made = Plan(exprs[_MADE])
        self._has_gaps = any(part.nullable for part in self._parts if part.source == _NUMBERS)

    def run(self, batch: Batch) -> tuple[list[Run], np.ndarray]:
        height, ((number_places, numbers), (flag_places, flags)) = batch.height, self._places
        # A long Polars or Arrow column gets its validity bits while its values are still in cache.
        marks = (
            self._has_gaps
            and height >= kernel.BY_COLUMN
            and not is_instance(batch.frame.native, "pandas", "DataFrame")
        )
        present = np.zeros((numbers, (height + 7) // 8), np.uint8) if marks else None
        zeroed = any(expr.width for expr in self._numbers)
        matrices = allocate(numbers, height, np.float64, zeroed), allocate(flags, height, np.int8, True)
        targets = [
            Target(matrices[_NUMBERS][at], present[at] if present is not None and expr.nullable else None)
            for expr, at in zip(self._numbers, number_places, strict=True)
        ]
        failed = self._plan.run(batch, [*targets, *(Target(matrices[_FLAGS][at]) for at in flag_places)])
        made = []
        if self._made.roots:
            pairs = list(zip(self._made.roots, self._made.columns(batch), strict=True))
            made = run_all(lambda pair: _series(*pair), pairs, batch.height > BLOCK)
        runs = []
        for source, nullable, are_flags, names, exprs, lanes in self._parts:
            if source == _MADE:
                declared = [x.attrs["field"].order if x.op == "input" else () for x in exprs]
                runs += [
                    Run((name,), series, declared=levels)
                    for name, series, levels in zip(names, made[lanes], declared, strict=True)
                ]
            elif source == _SHARED:
                given = [batch.frame.column(x.attrs["field"].name) for x in exprs]
                runs += [Run((name,), series) for name, series in zip(names, given, strict=True)]
            else:
                bits = present[lanes] if present is not None and nullable else None
                runs.append(Run(names, matrices[source][lanes], nullable, are_flags, bits))
        return runs, failed


def _form(expr: Expr, shared: frozenset[Expr]) -> tuple[int, bool, bool]:
    """Where a feature comes from, whether it may be missing, and whether it is an indicator."""
    if expr.kind not in FLOATS or expr.kind == DATE or levels_of(expr):
        return _MADE, True, False
    if expr.kind == BOOLEAN:
        return _NUMBERS if expr.nullable else _FLAGS, expr.nullable, True
    return _SHARED if expr in shared else _NUMBERS, expr.nullable, False


def _series(expr: Expr, value: Any) -> pl.Series:
    if expr.kind not in FLOATS:
        return as_series(value.levels, expr.kind)[value.codes]
    counts = pl.Series(value.expand() if isinstance(value, Coded) else value).cast(pl.Int64, strict=False)
    if levels := levels_of(expr):
        return from_codes(counts, levels)
    return counts.cast(pl.Datetime("us", zone_of(expr)))
