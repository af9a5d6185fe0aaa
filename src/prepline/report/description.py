"""What a fitted program learned and noticed, as text and as tables."""

from __future__ import annotations

from copy import deepcopy
from functools import cached_property
from typing import Any

import polars as pl

from prepline.errors import counted, quote
from prepline.program import Program
from prepline.report.attribution import made_from
from prepline.report.wording import SHOWN, notes_of, shown


class Description:
    """Print it for a summary. Its attributes hold everything."""

    def __init__(self, program: Program) -> None:
        self._program = program

    @cached_property
    def lineage(self) -> dict[str, list[str]]:
        """For each feature or block of features, the inputs that it is made from."""
        return made_from(self._program)

    @property
    def features(self) -> pl.DataFrame:
        """A table of feature, kind and inputs."""
        rows = [(n, c.expr.kind, self.lineage[c.name]) for c in self._program.features for n in c.names]
        schema = {"feature": pl.String(), "kind": pl.String(), "inputs": pl.List(pl.String)}
        return pl.DataFrame(rows, schema, orient="row")

    @property
    def learned(self) -> dict[str, dict[str, dict[str, Any]]]:
        """What was learned, by step, column and parameter."""
        return {s.label: deepcopy(dict(s.learned)) for s in self._program.steps}

    @property
    def scorecard(self) -> pl.DataFrame:
        """What `WeightOfEvidence` found in each bin or level of each column. The bin of missing values is null."""
        rows = [
            {"column": name, **row}
            for step in self._program.steps
            for name, own in step.learned.items()
            if "information_value" in own
            for row in own.get("table", ())
        ]
        figures = dict.fromkeys(["count", "rate", "weight_of_evidence", "information_value"], pl.Float64())
        return pl.DataFrame(rows, {"column": pl.String(), "bin": pl.String(), **figures})

    @property
    def notes(self) -> list[str]:
        """What the steps noticed."""
        return [f"{step.label}: {note}" for step in self._program.steps for note in notes_of(step)]

    @property
    def dropped(self) -> list[dict[str, Any]]:
        """The training rows that were dropped: step, column, reason and how many."""
        return [dict(entry) for entry in self._program.facts.get("dropped", [])]

    def to_dict(self) -> dict[str, Any]:
        """Everything, as plain data."""
        program = self._program
        return {
            "target": program.target,
            "ids": list(program.ids),
            "roles": deepcopy(program.facts.get("roles", {})),
            "rows": program.facts.get("rows"),
            "adjusted_rows": program.facts.get("adjusted_rows"),
            "inputs": {field.name: field.kind for field in program.contract},
            "features": self.lineage,
            "learned": self.learned,
            "notes": self.notes,
            "dropped": self.dropped,
        }

    def text(self, limit: int | None = SHOWN) -> str:
        """The summary, with at most `limit` lines in each list."""

        def some(lines: list[str]) -> list[str]:
            more = [f"… and {len(lines) - limit:,} more"] if limit and len(lines) > limit else []
            return [f"  {line}" for line in [*lines[:limit], *more]]

        program = self._program
        kinds = {field.name: field.kind for field in program.contract}
        lines = [
            f"{counted(len(kinds), 'input')} → {counted(program.width, 'feature')}, "
            f"fitted on {counted(program.facts.get('rows', 0), 'row')}"
            + (f", target {quote(program.target)}" if program.target else "")
        ]
        if roles := program.facts.get("roles"):
            lines.append(f"Roles: {shown(roles)}")
        if self.dropped:
            lines += ["", "Dropped from training"]
            lines += some(
                [f"{d['rows']:,}: {quote(d['column'])} {d['reason']} ({d['step']})" for d in self.dropped]
            )
        for step in program.steps:
            learned = [f"{name}: {shown(own)}" for name, own in step.learned.items()]
            title = f"{step.label}: {step.why}" if step.why and step.why not in step.notes else step.label
            lines += ["", title, *some(learned), *some([f"Note: {note}" for note in notes_of(step)])]
        made = [
            f"{c.name}{f' ({c.expr.width:,} features)' if c.expr.width else ''} ← "
            + ", ".join(f"{name} ({kinds[name]})" for name in self.lineage[c.name])
            for c in program.features
        ]
        return "\n".join([*lines, "", "Features", *some(made)])

    def __repr__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        from prepline.report.notebook import program_html  # Text alone need not wait for Jinja.

        return program_html(self._program)
