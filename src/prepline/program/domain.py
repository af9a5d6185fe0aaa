"""Derive the checks that an expression needs, so that no step has to write its own."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import reduce

from prepline.program import ops
from prepline.program.expr import Expr
from prepline.program.graph import assign_step, walk
from prepline.program.ranges import bound

OVERFLOW = "gives a result too large for a number"


class Failures:
    """Finds where the nodes that one step made have no value. A node that columns share is looked at once."""

    def __init__(self, step: int) -> None:
        self.step = step
        self._found: dict[Expr, dict[str, Expr]] = {}
        self._unbounded: set[Expr] = set()
        self._bounds: dict[Expr, float] = {}

    def of(self, root: Expr) -> dict[str, Expr]:
        """The conditions, by reason. A branch that a row does not take cannot reject it."""
        step, bounds = self.step, self._bounds
        assign_step([root], step)
        if _only_shifts_and_scales(root, step):
            # As most columns are. The check takes the place of the contract's when rows are run, so it is free.
            return {OVERFLOW: ops.is_invalid(root)}
        for node in walk([root], stop=lambda node: node.step != step or node in bounds):
            if node.step == step and node.args and node not in bounds:
                self._look_at(node)
        result = dict(self._found.get(root, {}))
        if root in self._unbounded:
            infinite = _is_infinite(root)
            result[OVERFLOW] = result[OVERFLOW] | infinite if OVERFLOW in result else infinite
        return result

    def _look_at(self, node: Expr) -> None:
        primitive = node.primitive
        self._bounds[node] = most = bound(node, self._bounds)
        conditions = _inherited(node, self._found) if self._found else []
        if primitive.outside and (outside := primitive.outside(node)) is not None:
            conditions.append((primitive.domain, outside))
        risky = [arg for arg in node.args if arg in self._unbounded]
        if risky and primitive.hides_overflow(node, len(risky)):
            conditions += [(OVERFLOW, _is_infinite(arg)) for arg in risky]
        if (primitive.overflows and most == math.inf) or (
            risky and node.kind == "number" and not primitive.saturates(node)
        ):
            self._unbounded.add(node)
        if conditions:
            self._found[node] = {
                reason: reduce(ops.either, [when for why, when in conditions if why == reason])
                for reason in dict(conditions)
            }


def _is_infinite(node: Expr) -> Expr:
    return ops.block_is_invalid(node) if node.width and not node.lanewise else ops.is_invalid(node)


def _only_shifts_and_scales(root: Expr, step: int) -> bool:
    node = root
    while node.step == step and node.primitive.overflows and node.primitive.keeps_infinity(node):
        node = node.args[0]
    return node.step != step and node is not root


def _inherited(node: Expr, found: dict[Expr, dict[str, Expr]]) -> list[tuple[str, Expr]]:
    branch = node.primitive.branch
    return [
        (reason, branch(node, place, when) if branch else when)
        for place, arg in enumerate(node.args)
        for reason, when in found.get(arg, {}).items()
    ]


def sufficient(conditions: Sequence[Expr]) -> list[Expr]:
    """Leave out the conditions that imply another, when it only matters whether any holds.

    An infinite input that is only shifted and scaled is still infinite at the end, so one test serves.
    """
    implied: set[Expr] = set()
    for condition in conditions:
        if condition.op != "is_invalid":
            continue
        node = condition.args[0]
        while node.primitive.keeps_infinity(node):
            node = node.args[0]
            if node in implied:
                break
            implied.add(node)
    return [c for c in conditions if c.op != "is_invalid" or c.args[0] not in implied]
