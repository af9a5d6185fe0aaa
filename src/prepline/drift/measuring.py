"""Count a batch of rows: to make a baseline, or in the slots of one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from prepline.algorithms.coded import Coded, as_list, gather
from prepline.algorithms.hashing import hash_all
from prepline.drift.probes import Probe, probes
from prepline.errors import PreplineError
from prepline.program import CATEGORY, Column, Expr, Program
from prepline.program.baseline import BUCKETS, MAX_EDGES, MAX_LEVELS, Baseline, ColumnBaseline, Tally
from prepline.runtime.batch.applier import Applier
from prepline.runtime.batch.inputs import Batch
from prepline.runtime.batch.plan import Plan
from prepline.runtime.contract.values import UNREADABLE
from prepline.threads import run_all

SAMPLE_ROWS = 4096
# Columns of numbers are sorted together, about this many cells at a time.
_CELLS = 1 << 17
# How many of a column's unseen categories are remembered, to show as examples.
EXAMPLES = 100
# Where in each stretch of the table its sampled row is. Evenly spaced rows would fall in step with a periodic table.
_OFFSETS = np.random.Generator(np.random.PCG64(0)).random(SAMPLE_ROWS)
_DECILES = np.linspace(0, 1, MAX_EDGES)


class Counted(NamedTuple):
    """One column of some new rows: their tally, and the commonest of their unseen categories."""

    tally: Tally
    unseen: Counter[str]

    def merged(self, other: Counted) -> Counted:
        """The counts of both sets of rows."""
        return Counted(self.tally + other.tally, _commonest(self.unseen + other.unseen, EXAMPLES))


def sample_rows(height: int, size: int = SAMPLE_ROWS) -> np.ndarray:
    """The rising positions of at most `size` rows, one from each of as many equal stretches of a table."""
    if height <= size:
        return np.arange(height)
    bounds = np.arange(size + 1) * height // size
    return bounds[:-1] + (_OFFSETS[:size] * (bounds[1:] - bounds[:-1])).astype(np.intp)


def measure(program: Program, wanted: Mapping[str, Probe], sample: Batch, height: int) -> Baseline:
    """The baseline of some columns, from a sample of a table of this height."""

    def of_numbers(names: Sequence[str], values: np.ndarray) -> list[ColumnBaseline]:
        first = np.count_nonzero(values == -np.inf, axis=1)[:, None]
        size = np.count_nonzero(np.isfinite(values), axis=1)[:, None]
        places = np.clip(first + np.rint(_DECILES * (size - 1)).astype(np.intp), 0, sample.height - 1)
        deciles = (np.take_along_axis(values, places, axis=1) + 0.0).tolist()  # Adding makes 0 of -0.
        edges = [
            tuple(dict.fromkeys(own)) if some else () for own, some in zip(deciles, size.flat, strict=True)
        ]
        tallies = _number_tallies(values, edges)
        return [
            ColumnBaseline(name, wanted[name].kind, tally, own, derived=wanted[name].derived)
            for name, tally, own in zip(names, tallies, edges, strict=True)
        ]

    def of_category(name: str, counts: Counter[Any]) -> ColumnBaseline:
        probe = wanted[name]
        known = Counter({level: count for level, count in counts.items() if level and level in probe.known})
        levels = tuple(_commonest(known, MAX_LEVELS))
        # The sample overstates how many categories the whole table holds only once, which cannot be more than all.
        once = min(
            sum(count == 1 for count in known.values()), -(-len(probe.known) * sample.height // height)
        )
        tally = _category_counts(counts, levels, probe).tally
        return ColumnBaseline(
            name, CATEGORY, tally, levels=levels, rare=once * probe.encoded, derived=probe.derived
        )

    return tuple(_each_column(program, wanted, sample, of_numbers, of_category))


def count(program: Program, wanted: Mapping[str, Probe], batch: Batch) -> list[Counted]:
    """Count a batch in the slots of the program's baseline, for the columns that have probes in `wanted`."""
    columns = {column.name: column for column in program.baseline}

    def of_numbers(names: Sequence[str], values: np.ndarray) -> list[Counted]:
        return [Counted(own, Counter()) for own in _number_tallies(values, [columns[n].edges for n in names])]

    def of_category(name: str, counts: Counter[Any]) -> Counted:
        return _category_counts(counts, columns[name].levels, wanted[name])

    return _each_column(program, wanted, batch, of_numbers, of_category)


def with_monitored(program: Program, outputs: Mapping[str, Expr], rows: Any) -> Program:
    """The program with a baseline of these outputs too, such as a model's predictions, taken from some rows."""
    batch = Applier(program).batch(rows)
    if not batch.height:
        raise PreplineError("rows= has no rows to take a baseline from.")
    inputs = {field.name for field in program.contract}
    # An input may have the name that an output has.
    columns = tuple(Column(f"{name} (output)" if name in inputs else name, x) for name, x in outputs.items())
    of_inputs = tuple(column for column in program.baseline if column.name in inputs)
    program = replace(program, monitored=columns)
    wanted = {name: probe for name, probe in probes(program).items() if name not in inputs}
    added = measure(program, wanted, batch.take(sample_rows(batch.height)), batch.height)
    return replace(program, measure=partial(tuple, of_inputs + added))


def watched(program: Program) -> tuple[Baseline, dict[str, Probe]]:
    """The columns of the baseline that can be counted as they were in training, and their probes.

    That is all of them, unless a model ignores a column, and so lacks the steps that prepared it.
    """
    found = probes(program)
    columns = tuple(
        column
        for column in program.baseline
        if (probe := found.get(column.name)) and (probe.kind, probe.derived) == (column.kind, column.derived)
    )
    return columns, {column.name: found[column.name] for column in columns}


def _each_column(
    program: Program,
    wanted: Mapping[str, Probe],
    batch: Batch,
    of_numbers: Callable[[Sequence[str], np.ndarray], list[Any]],
    of_category: Callable[[str, Counter[Any]], Any],
) -> list[Any]:
    """A result for each probe, from its categories' counts, or from a matrix with its sorted numbers as a row."""
    derived = {name: probe.expr for name, probe in wanted.items() if probe.derived}
    ready = dict(zip(derived, Plan(list(derived.values())).columns(batch), strict=True)) if derived else {}
    if outputs := [column.name for column in program.monitored if column.name in wanted]:
        failed = Applier(program).failed(batch)
        ready.update({name: _unreadable_where(failed, ready[name], wanted[name]) for name in outputs})

    def column(name: str) -> Any:
        return ready[name] if name in ready else batch.source(wanted[name].expr)

    def run(names: Sequence[str]) -> list[Any]:
        if wanted[names[0]].kind == CATEGORY:
            return [of_category(names[0], _occurrences(column(names[0])))]
        values = np.array([_expanded(column(name)) for name in names], np.float64)
        values.sort()
        return of_numbers(names, values)

    numbers = [name for name, probe in wanted.items() if probe.kind != CATEGORY]
    size = max(1, _CELLS // batch.height)
    groups = [numbers[at : at + size] for at in range(0, len(numbers), size)]
    groups += [[name] for name, probe in wanted.items() if probe.kind == CATEGORY]
    results = run_all(run, groups, parallel=batch.height * len(wanted) > 4 * _CELLS)
    found = {name: own for pair in zip(groups, results, strict=True) for name, own in zip(*pair, strict=True)}
    return [found[name] for name in wanted]


def _expanded(values: Any) -> np.ndarray:
    return values.expand() if isinstance(values, Coded) else values


def _unreadable_where(failed: np.ndarray, values: Any, probe: Probe) -> Any:
    """A rejected row has no output."""
    if probe.kind != CATEGORY:
        return np.where(failed, np.inf, _expanded(values))
    levels = [*as_list(values.levels), UNREADABLE[CATEGORY]]
    return Coded(np.where(failed, len(levels) - 1, values.codes.astype(np.intp)), levels)


def _number_tallies(values: np.ndarray, edges: Sequence[Sequence[float]]) -> list[Tally]:
    """A tally for each sorted row of a matrix, in which NaN is missing and an infinity is unreadable."""
    # A value this small beside the usual ones is a zero with a rounding error, and its logarithm would swamp theirs.
    floors = [1e-12 * max(map(abs, own[1:-1] or own), default=0.0) for own in edges]
    logs = np.abs(values)
    logs[~((logs > np.array(floors)[:, None]) & (logs < np.inf))] = 1.0
    np.log(logs, out=logs)
    # Rounded, since the last digits of a logarithm differ between processors.
    sums, squares = logs.sum(axis=1).round(6).tolist(), np.einsum("ij,ij->i", logs, logs).round(6).tolist()
    tallies = []
    for row, own, floor, log_sum, log_squares in zip(values, edges, floors, sums, squares, strict=True):
        *below, negative = row.searchsorted([-np.inf, *own, np.inf, -floor]).tolist()
        *through, not_positive = row.searchsorted([-np.inf, *own, np.inf, floor], "right").tolist()
        start, stop = through[0], below[-1]
        bounds = [bound for pair in zip(below, through, strict=True) for bound in pair][1:-1]
        tallies.append(
            Tally(
                tuple(map(int.__sub__, bounds[1:], bounds)),
                missing=len(row) - through[-1],
                unreadable=through[-1] - stop + start,
                negative=negative - start,
                nonzero=stop - start - not_positive + negative,
                log_sum=log_sum,
                log_squares=log_squares,
                low=float(row[start]) + 0.0 if stop > start else None,
                high=float(row[stop - 1]) + 0.0 if stop > start else None,
            )
        )
    return tallies


def _occurrences(column: Coded) -> Counter[Any]:
    counts = column.tally()
    used = np.flatnonzero(counts)
    levels, rows = gather(column.levels, used), counts[used]
    if isinstance(levels, pl.Series):
        summed = pl.DataFrame({"level": levels, "rows": rows}).group_by("level").sum()
        return Counter(dict(zip(summed["level"].to_list(), summed["rows"].to_list(), strict=True)))
    found: Counter[Any] = Counter()
    for level, own in zip(levels, rows.tolist(), strict=True):
        found[level] += own
    return found


def _category_counts(counts: Counter[Any], levels: Sequence[str], probe: Probe) -> Counted:
    """The tally of some categories, which it takes out of `counts`."""
    missing, unreadable = counts.pop(None, 0), counts.pop(UNREADABLE[CATEGORY], 0)
    own = [counts.pop(level, 0) for level in levels]
    rows = np.fromiter(counts.values(), np.float64, len(counts))
    buckets = hash_all(list(counts), "farm", BUCKETS) if counts else np.zeros(0, np.intp)
    others = np.bincount(buckets, rows, BUCKETS).astype(np.int64).tolist()
    unseen = Counter({level: counts[level] for level in counts.keys() - probe.known} if probe.encoded else {})
    return Counted(Tally((*own, *others), missing, unreadable, unseen.total()), _commonest(unseen, EXAMPLES))


def _commonest(counts: Counter[str], most: int) -> Counter[str]:
    """Ties break by text."""
    return Counter(
        {
            level: counts[level]
            for level in sorted(sorted(counts), key=counts.__getitem__, reverse=True)[:most]
        }
    )
