"""Make up training rows between those of the smaller classes."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from prepline.algorithms.neighbors import Index, value_order
from prepline.errors import counted, quote
from prepline.program import BOOLEAN, DATE, NUMBER, Column, Expr, ops
from prepline.program.graph import walk, zone_of
from prepline.program.kinds import FLOATS
from prepline.program.primitives.neighbors import MAX_NEIGHBORS
from prepline.program.primitives.sources import draw
from prepline.steps.coordinates import Coordinate, coordinates, measurable
from prepline.steps.dates.calendar import transitions
from prepline.steps.sampling.resampling import Balancer, apportion
from prepline.steps.table import Table
from prepline.threads import run_all

# A number with no more distinct values than this, each in several rows, takes no value between them.
_FEW_VALUES = 32


@dataclass
class _Space:
    """The training rows as points."""

    columns: list[np.ndarray]
    axes: list[Coordinate]

    def points(self, rows: np.ndarray) -> np.ndarray:
        return np.stack([column.take(rows) for column in self.columns], axis=1)

    def ordered(self, rows: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """These rows and their points, in the order that settles ties."""
        order = value_order(points := self.points(rows), rng)
        return rows[order], points[order]

    def neighbors(self, rows: np.ndarray, points: np.ndarray, asked: np.ndarray, k: int) -> np.ndarray:
        """The `k` nearest other rows to those at the places `asked`. A row stands in for those that it lacks."""
        scales = np.array([axis.scale for axis in self.axes])
        levels = np.array([axis.levels for axis in self.axes])
        found = Index(points, k + 1, scales, levels).nearest(points[asked])[0]
        others_first = np.argsort(found == asked[:, None], axis=1, kind="stable")
        found = np.take_along_axis(found, others_first[:, :k], axis=1)
        return rows[np.where(found < 0, asked[:, None], found)]


class Smote(Balancer):
    """Add rows to the smaller classes, each on the line between a row and one of its nearest in the class.

    Only measured numbers and dates lie between the two. Whole numbers stay whole, dates that are whole days or
    hours apart stay so, and a number with few distinct values takes one of those. All else is copied from the
    nearer of the two rows: categories, indicators, what was made of them, and any value that either row lacks.
    So it is right before and after encoding. Synthetic rows have no ids. A class with `k` rows or fewer uses all
    of them, and a single row is copied.

    Args:
        ratio: The size that each class is brought up to, as a share of the largest, to the nearest row.
        counts: Or the size for each of some classes.
        method: Which rows to start from. "plain": all alike. "borderline": those with other classes in at least
            half, but not all, of their `2 * k` nearest rows. "adasyn": each in proportion to the other classes
            among its `k` nearest. Where no row qualifies, all do.
        k: How many neighbours in its class a row may be paired with.
        scale: Measure each number in standard deviations, so that its unit has no say.

    Examples:
        >>> table = {"x": [0.5, 1.5, 2.5, 3.5, 20.5, 24.5], "y": [0, 0, 0, 0, 1, 1]}
        >>> made = pp.Recipe([pp.Smote()], target="y").fit_adjust(table)[1][6:]
        >>> made["y"].to_list(), made["x"].is_between(20.5, 24.5).all()
        ([1, 1], True)
    """

    method: Literal["plain", "borderline", "adasyn"] = "plain"
    k: Annotated[int, Field(ge=1, le=MAX_NEIGHBORS)] = 5
    scale: bool = True

    def fit(self, table: Table) -> None:
        plan = self.plan(table, grows=True)
        if all(size == wanted for size, wanted in plan.values()):
            return
        names = measurable(table, table.select(None, blocks=True))
        axes = coordinates(table, {name: table[name] for name in names}, self.scale)
        classes, *columns = table.training.collect(
            [ops.position(table.target.category, keys=plan), *(axis.expr for axis in axes)], by_row=True
        )
        if not axes:
            axes, columns = [Coordinate(table.target.expr, 1.0, 0, None)], [np.zeros(len(classes))]
        near, far, shares = self._pairs(table, plan, classes, _Space(columns, axes))

        measured = _measured(table[name] for name in names)
        numbers = {table[name]: columns[at] for at, name in enumerate(names) if table[name] in measured}
        if not numbers:
            table.note("No column is a measured number, so rows are copied.")
        longer = run_all(lambda x: _extended(numbers[x], x, near, far, shares), list(numbers))
        positions = np.concatenate([np.arange(len(classes)), near])
        new = table.training.resample(positions, len(near), dict(zip(numbers, longer, strict=True)))
        made = {name: [Column(name, new[table[name]])] for name in names if table[name] in new}
        for name, features in table.replace(made, checked=False).items():
            table.undo(name, features, lambda features: features[0])

    def _pairs(
        self, table: Table, plan: dict[str, tuple[int, int]], classes: np.ndarray, space: _Space
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each new row: the nearer of its two rows, the farther, and its share of the way between them."""
        rng, starts, ends = table.training.random(), [], []
        weights = self._weights(classes, [wanted > size for size, wanted in plan.values()], space, rng)
        for code, (level, (size, wanted)) in enumerate(plan.items()):
            if wanted == size:
                continue
            about, k = f"Class {quote(level)} has", min(self.k, size - 1)
            if k < self.k:
                table.note(f"{about} {counted(size, 'row')}, so {f'k is {k}' if k else 'it is copied'}.")
            rows, points = space.ordered(np.flatnonzero(classes == code), rng)
            if not (own := weights[rows]).any():
                table.note(f"{about} no row on a border with another, so all of its rows are used.")
            counts = apportion(wanted - size, own if own.any() else np.ones(size), rng)
            asked = np.flatnonzero(counts)
            neighbors = space.neighbors(rows, points, asked, max(k, 1))
            start = np.repeat(np.arange(len(asked)), counts[asked])
            starts.append(rows[asked][start])
            ends.append(neighbors[start, rng.integers(max(k, 1), size=len(start))])
        start, end = np.concatenate(starts), np.concatenate(ends)
        shares = rng.random(len(start))
        past = shares > 0.5
        return np.where(past, end, start), np.where(past, start, end), np.where(past, 1 - shares, shares)

    def _weights(
        self, classes: np.ndarray, grows: Sequence[bool], space: _Space, rng: np.random.Generator
    ) -> np.ndarray:
        """How many new rows, in proportion, start from each row."""
        weights = np.ones(len(classes), np.intp)
        if self.method != "plain":
            k = min(self.k * (2 if self.method == "borderline" else 1), len(classes) - 1) or 1
            rows, points = space.ordered(np.arange(len(classes)), rng)
            asked = np.flatnonzero(np.array(grows)[classes[rows].astype(np.intp)])
            around = classes[space.neighbors(rows, points, asked, k)]
            others = (around != classes[rows[asked], None]).sum(axis=1)
            weights[rows[asked]] = others if self.method == "adasyn" else (2 * others >= k) & (others < k)
        return weights


def _is_arbitrary(node: Expr) -> bool:
    """Whether a node is a constant or a random draw, which says nothing of its row."""
    return node.value is not None or node.primitive is draw


def _measured(exprs: Iterable[Expr]) -> set[Expr]:
    """The nodes that vary with some measured number, and not only with categories and indicators."""
    measured: set[Expr] = set()
    for node in walk(exprs):
        if node.kind in (NUMBER, DATE) and not node.primitive.code and not _is_arbitrary(node):
            sources = node.args[-1:] if node.op == "cross_fitted" else node.args
            numbers = [arg for arg in sources if arg.kind in FLOATS and arg.op != "const"]
            dense = node.width and not node.sparse and any(arg.kind != BOOLEAN for arg in sources)
            if not numbers or dense or any(arg in measured for arg in numbers):
                measured.add(node)
    return measured


def _extended(
    column: np.ndarray, x: Expr, near: np.ndarray, far: np.ndarray, shares: np.ndarray
) -> np.ndarray:
    """A column with its synthetic values after its own."""
    longer = np.empty(len(column) + len(near))
    longer[: len(column)] = column
    start, made = column.take(near), longer[len(column) :]
    np.subtract(column.take(far), start, out=made)
    made[np.isnan(made)] = 0.0
    made *= shares
    if x.kind == DATE:
        made[:] = _on_grid(column, start, made, zone_of(x))
    made += start
    if (values := _few_values(column)) is not None:
        nearest = values[(values[:-1] / 2 + values[1:] / 2).searchsorted(made)]
        np.copyto(made, nearest, where=made == made)
    elif not any((part > np.floor(part)).any() for part in (column[:256], column)):
        np.rint(made, out=made)
    return longer


def _on_grid(dates: np.ndarray, start: np.ndarray, moves: np.ndarray, zone: str | None) -> np.ndarray:
    """Moves from some dates, rounded to the spacing of all. A time of day among days would give its class away."""
    moments, offsets = transitions(zone) if zone else ([], [0.0])

    def offset(at: np.ndarray) -> np.ndarray:
        return np.take(offsets, np.searchsorted(moments, at, side="right"))

    tick, on_clock = _tick(dates), _tick(dates + offset(dates))
    moves = np.rint(moves / max(tick, on_clock)) * max(tick, on_clock)
    # Local midnights are whole days apart only on the wall clock.
    return moves + offset(start) - offset(start + moves) if on_clock > tick else moves


def _tick(dates: np.ndarray) -> int:
    """The longest time that all the dates are a whole number of apart."""
    return int(np.gcd.reduce(np.diff(dates[dates == dates].astype(np.int64)))) or 1


def _few_values(column: np.ndarray) -> np.ndarray | None:
    """The distinct values of a number that has few, such as a count that was standardized."""
    for part in (column[:256], column):
        if len(values := np.unique(part[part == part])) > _FEW_VALUES:
            return None
    return values if 0 < 4 * len(values) <= np.count_nonzero(column == column) else None
