"""What a comparison with the baseline found."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import polars as pl

from prepline.algorithms.printing import aligned
from prepline.drift.judging import Finding, Judge, measures
from prepline.drift.measuring import Counted
from prepline.errors import PreplineError, counted, quote
from prepline.program.baseline import Baseline

_FIGURES = ["effect", "stability", "scale", "missing_before", "missing", "unreadable", "unseen", "outside"]
_SCHEMA = dict.fromkeys(["column", "kind", "change", "detail"], pl.String) | dict.fromkeys(
    _FIGURES, pl.Float64
)


@dataclass(frozen=True, eq=False, repr=False)
class Drift:
    """How new rows differ from the training rows. It holds counts, so `a + b` and `sum` judge the rows together.

    Attributes:
        baseline: The training rows' counts, for each column.
        counts: The new rows' counts, in the same slots.
        effect: The least change in a share of the rows that counts, as Cohen's h.
    """

    baseline: Baseline
    counts: tuple[Counted, ...]
    effect: float

    @property
    def rows(self) -> int:
        """How many new rows were counted."""
        return self.counts[0].tally.rows

    @property
    def drifted(self) -> list[str]:
        """The names of the columns that moved, in the training table's order."""
        return list(self._findings)

    @property
    def changes(self) -> dict[str, list[str]]:
        """For each column that moved, how it did."""
        return {name: [finding.change for finding in own] for name, own in self._findings.items()}

    @cached_property
    def columns(self) -> pl.DataFrame:
        """The evidence, with a row for each column, and those that moved first.

        `change` and `detail` say how it moved, and are null if it did not. `effect` is Cohen's h for the share
        that moved most, `stability` the population stability index, and `scale` the ratio of the geometric means.
        The rest are shares of the rows: `missing_before` in training, and in the new rows `missing`,
        `unreadable`, of an `unseen` category, and `outside` the baseline's range.
        """
        rows = []
        for column, new in zip(self.baseline, self.counts, strict=True):
            findings = self._findings.get(column.name, [])
            change = ", ".join(finding.change for finding in findings) or None
            detail = "; ".join(finding.detail for finding in findings) or None
            texts = {"column": column.name, "kind": column.kind, "change": change, "detail": detail}
            rows.append(texts | measures(column, new.tally))
        return pl.DataFrame(sorted(rows, key=lambda row: row["change"] is None), schema=_SCHEMA)

    @cached_property
    def _findings(self) -> dict[str, list[Finding]]:
        judge = Judge(self.baseline, self.effect)
        pairs = zip(self.baseline, self.counts, strict=True)
        return {column.name: found for column, new in pairs if (found := judge.findings(column, new))}

    def __add__(self, other: Drift) -> Drift:
        if not isinstance(other, Drift):
            return NotImplemented
        if other.baseline != self.baseline or other.effect != self.effect:
            raise PreplineError("Only results from the same baseline, with the same effect=, can be added.")
        return replace(self, counts=tuple(map(Counted.merged, self.counts, other.counts)))

    def __radd__(self, zero: int) -> Drift:
        return self if zero == 0 else NotImplemented

    def to_dict(self) -> dict[str, Any]:
        """The result as values that JSON can hold."""
        return {"rows": self.rows, "drifted": self.drifted, "columns": self.columns.to_dicts()}

    def text(self, limit: int | None = 30) -> str:
        """The verdict, and a line for each of at most `limit` columns that moved."""
        moved, columns = len(self._findings), counted(len(self.baseline), "column")
        verdict = f"{moved or 'None'} of {columns} drifted in {counted(self.rows, 'row')}."
        if not moved:
            return verdict
        shown = self.columns[: min(moved, limit or moved)].select("column", "change", "detail").rows()
        lines = aligned([[quote(name, 30), *how] for name, *how in shown], left=3)
        more = [f"and {counted(moved - len(shown), 'more column')}"] * (moved > len(shown))
        return "\n".join([verdict, *lines, *more])

    def __repr__(self) -> str:
        return self.text()
