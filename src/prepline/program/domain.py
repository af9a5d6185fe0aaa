"""Derive the checks that an expression needs, so that no step has to write its own."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import reduce

from prepline.program import ops
from prepline.program.expr import PRIMITIVES, Expr, constant
from prepline.program.graph import walk
from prepline.program.reach import is_clipped, reach

OVERFLOW = "gives a result too large for a number"
_AFFINE = frozenset({"add", "subtract", "multiply", "divide"})
# These leave an infinite first argument infinite, as do the former with a finite constant that is not 0.
_SPARING = frozenset({"fill", "absolute"})


class Failures:
    """Finds where the nodes that one step made have no value. A node that columns share is looked at once."""

    def __init__(self, step: int) -> None:
        self.step = step
        self._found: dict[Expr, dict[str, Expr]] = {}
        self._unbounded: set[Expr] = set()
        self._reaches: dict[Expr, float] = {}

    def of(self, root: Expr) -> dict[str, Expr]:
        """The conditions, by reason. A branch that a row does not take cannot reject it."""
        step, reaches = self.step, self._reaches
        if _only_shifts_and_scales(root, step):
            # As most columns are. The check takes the place of the contract's when rows are run, so it is free.
            return {OVERFLOW: ops.is_invalid(root)}
        for node in walk([root], stop=lambda node: node.step != step or node in reaches):
            if node.step == step and node.args and node not in reaches:
                self._look_at(node)
        result = dict(self._found.get(root, {}))
        if root in self._unbounded:
            infinite = ops.block_is_invalid(root) if root.width else ops.is_invalid(root)
            result[OVERFLOW] = result[OVERFLOW] | infinite if OVERFLOW in result else infinite
        return result

    def _look_at(self, node: Expr) -> None:
        primitive = PRIMITIVES[node.op]
        self._reaches[node] = most = reach(node, self._reaches)
        conditions = _inherited(node, self._found) if self._found else []
        if primitive.outside and (outside := primitive.outside(node)) is not None:
            conditions.append((primitive.domain, outside))
        risky = [arg for arg in node.args if arg in self._unbounded]
        if risky and _could_hide(node, len(risky)):
            conditions += [(OVERFLOW, ops.is_invalid(arg)) for arg in risky if not arg.width]
        if (primitive.overflows and most == math.inf) or (
            risky and node.kind == "number" and not is_clipped(node)
        ):
            self._unbounded.add(node)
        if conditions:
            self._found[node] = {
                reason: reduce(ops.either, [when for why, when in conditions if why == reason])
                for reason in dict(conditions)
            }


def _only_shifts_and_scales(root: Expr, step: int) -> bool:
    node = root
    while node.step == step and node.op in _AFFINE and node.args[1].value:
        node = node.args[0]
    return node.step != step and node is not root


def _inherited(node: Expr, found: dict[Expr, dict[str, Expr]]) -> list[tuple[str, Expr]]:
    conditions = []
    for place, arg in enumerate(node.args):
        for reason, when in found.get(arg, {}).items():
            if node.op == "where" and place:
                when = when & (node.args[0] if place == 1 else ~node.args[0])
            elif node.op == "fill" and place:
                when = when & ops.is_missing(node.args[0])
            elif node.op == "cross_fitted":
                when = ops.cross_fitted(*([constant(False), when] if place else [when, constant(False)]))
            conditions.append((reason, when))
    return conditions


def _could_hide(node: Expr, infinite_args: int) -> bool:
    """Whether an overflow in an argument could come out as NaN, and so pass for missing."""
    if node.op in ("add", "subtract"):
        return infinite_args == 2
    if node.op in ("multiply", "divide"):
        return not any(arg.value for arg in node.args)
    return node.op in ("sin", "cos", "modulo", "stack", "to_text")


def sufficient(conditions: Sequence[Expr]) -> list[Expr]:
    """Leave out the conditions that imply another, when it only matters whether any holds.

    An infinite input that is only shifted and scaled is still infinite at the end, so one test serves.
    """
    implied: set[Expr] = set()
    for condition in conditions:
        if condition.op != "is_invalid":
            continue
        node = condition.args[0]
        while node.op in _SPARING or (node.op in _AFFINE and 0 < abs(node.args[1].value or 0) < math.inf):
            node = node.args[0]
            if node in implied:
                break
            implied.add(node)
    return [c for c in conditions if c.op != "is_invalid" or c.args[0] not in implied]
