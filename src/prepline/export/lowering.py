"""Restate a program in the few operations that every target has."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from prepline.errors import quote
from prepline.program import BOOLEAN, DATE, NUMBER, Expr, Kind, Program
from prepline.program.graph import assign_step, rewrite
from prepline.program.program import CONTRACT

# Given a node whose arguments are lowered, gives one that has the same values, or None to keep it.
Rewrite = Callable[[Expr], Expr | None]
_BROKEN = {NUMBER: "is not a finite number", BOOLEAN: "is not true or false", DATE: "is not a date"}


class Lowered(NamedTuple):
    """An expression for each column of features, and each check's condition and message, in order."""

    features: list[Expr]
    checks: list[tuple[Expr, str]]

    @property
    def roots(self) -> list[Expr]:
        """What the target must compute."""
        return [*self.features, *(when for when, _ in self.checks)]


def operation(op: str, kind: Kind, *args: Expr, **attrs: Any) -> Expr:
    """A node for an operation that only exports know, so that no saved program can name it."""
    return Expr(op, args, attrs, kind, 0, True)


def with_args(node: Expr, args: tuple[Expr, ...]) -> Expr:
    """The same operation on other arguments."""
    if all(new is old for new, old in zip(args, node.args, strict=True)):
        return node
    return Expr(node.op, args, node.attrs, node.kind, node.width, node.nullable)


def lower(program: Program, rewrites: Mapping[str, Rewrite]) -> Lowered:
    """The program's features and checks, with these rewrites made."""
    checks = [
        (check.when, f"{program.label(check.step)}: column {quote(check.column)} {reason}")
        for check in program.checks
        # An engine's texts and arrays are always sound.
        if not (check.step == CONTRACT and check.value.kind not in _BROKEN)
        for reason in [_BROKEN.get(check.value.kind) if check.step == CONTRACT else check.reason]
    ]
    return rewritten(Lowered([column.expr for column in program.features], checks), rewrites)


def rewritten(source: Lowered, rewrites: Mapping[str, Rewrite]) -> Lowered:
    """Rewrite every node, and every node that a rewrite makes. New nodes belong to the old one's step."""

    def restate(node: Expr, new: dict[Expr, Expr]) -> Expr:
        result = with_args(node, tuple(new[arg] for arg in node.args))
        result.step = node.step
        if node.op in rewrites and (other := rewrites[node.op](result)) is not None:
            assign_step([other], node.step)
            result = rewrite([other], restate, new)[other]
        return new.setdefault(result, result)

    new = rewrite(source.roots, restate)
    return Lowered([new[expr] for expr in source.features], [(new[when], why) for when, why in source.checks])
