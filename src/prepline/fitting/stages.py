"""The table as each step of a fit left it, from which a program that stops there is made on demand."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

from prepline.errors import PreplineError, listed, near_miss, quote
from prepline.fitting.specification import Specification
from prepline.program import Check, Column, Expr, Program, ops
from prepline.program.graph import rewrite
from prepline.program.levels import Lookups
from prepline.program.program import live_checks
from prepline.steps.inputs import as_applied


class Stages:
    """What a fit leaves behind for `apply(until=…)`. It holds expressions that the fit made anyway, and no rows.

    Attributes:
        columns: For each step, the table after it.
        checks: All that reject rows at apply, with those that a later step made needless.
    """

    def __init__(self, recipe: Specification) -> None:
        self._recipe = recipe
        self.columns: list[Sequence[Column]] = []
        self.checks: Sequence[Check] = ()

    def until(self, program: Program, step: Any) -> Program:
        """The fitted program, cut short after a step: its name, its number from 1, or the step itself."""
        place = self._place(step)
        last = len(self._recipe.target_steps) + place
        features, checks = rewritten(self.columns[place], [c for c in self.checks if c.step <= last], _apart)
        if not features:
            raise PreplineError(f"No column is left after {program.label(last)}.")
        live = tuple(live_checks(checks, (column.expr for column in features)))
        return Lookups(replace(program, features=features, checks=live, truth=None, watches=())).completed()

    def _place(self, step: Any) -> int:
        steps = self._recipe.steps
        names = list(self._recipe.named_steps)[: len(steps)]
        if isinstance(step, Integral) and 1 <= int(step) <= len(steps):
            return int(step) - 1
        if isinstance(step, str) and step in names:
            return names.index(step)
        found = [at for at, own in enumerate(steps) if own is step] or [
            at for at, own in enumerate(steps) if own == step
        ]
        if len(found) == 1:
            return found[0]
        hint = (
            near_miss(str(step), names)
            or f" Give a step's number from 1, or its name: {listed(names) or 'none'}."
        )
        raise PreplineError(
            f"until={quote(step)} is {'more than one' if found else 'no'} step of the recipe.{hint}"
        )


def rewritten(
    features: Sequence[Column], checks: Sequence[Check], rule: Any
) -> tuple[tuple[Column, ...], list[Check]]:
    """Features and checks, with their nodes swapped by a rule for `rewrite`."""
    parts = [x for c in checks for x in (c.value, c.when, c.guards) if x is not None]
    new = rewrite([*(column.expr for column in features), *parts], rule)
    return tuple(column._replace(expr=new[column.expr]) for column in features), [
        replace(c, value=new[c.value], when=new[c.when], guards=None if c.guards is None else new[c.guards])
        for c in checks
    ]


def _apart(node: Expr, new: Mapping[Expr, Expr]) -> Expr | None:
    """Completing a contract changes its inputs in place, so the shorter program gets its own."""
    return ops.read(node.attrs["field"]) if node.op == "input" else as_applied(node, new)
