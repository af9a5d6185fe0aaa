"""Walk and rewrite expression graphs, without recursion."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from prepline.program.expr import Expr, always
from prepline.program.kinds import NUMBER, Field


def walk(
    roots: Iterable[Expr], stop: Callable[[Expr], bool] | None = None, adjusting: bool = False
) -> list[Expr]:
    """Every node under `roots` once, arguments first. A node where `stop` holds is listed as a leaf.

    With `adjusting`, what a cross-fitted node has only for applying is left out.
    """
    done: dict[Expr, None] = {}
    stack: list[Expr] = []
    for root in roots:
        stack.append(root)
        while stack:
            node, waits = stack[-1], False
            if node not in done and not (stop and node.args and stop(node)):
                for arg in reversed(node.uses if adjusting else node.args):
                    if arg.op == "const":
                        done[arg] = None
                    elif arg not in done:
                        stack.append(arg)
                        waits = True
            if not waits:
                done[stack.pop()] = None
    return list(done)


def under(roots: Iterable[Expr]) -> set[Expr]:
    """The nodes that `walk` gives, in no order and several times as fast."""
    seen: set[Expr] = set()
    level = set(roots)
    while level:
        seen |= level
        level = {arg for node in level for arg in node.args} - seen
    return seen


def assign_step(roots: Iterable[Expr], step: int) -> None:
    """Record that this step made whichever nodes under `roots` belong to no step yet."""
    waiting = list(roots) if step >= 0 else []
    while waiting:
        if (node := waiting.pop()).step < 0 and node.args:
            node.step = step
            waiting += node.args


def rewrite(
    roots: Iterable[Expr],
    replace: Callable[[Expr, dict[Expr, Expr]], Expr | None],
    new: dict[Expr, Expr] | None = None,
) -> dict[Expr, Expr]:
    """Map each node to its counterpart in a graph where `replace` has swapped some nodes for others.

    Args:
        replace: Gets a node and the mapping so far, and returns None to keep the node. What it makes belongs to the
            node's step.
        new: A mapping to add to.
    """
    new = {} if new is None else new
    for node in walk(roots, new.__contains__ if new else None):
        if node in new:
            continue
        other = replace(node, new)
        if other is None and any(new[arg] is not arg for arg in node.args):
            other = node.primitive(*(new[arg] for arg in node.args), **node.attrs)
        if other is not None:
            assign_step([other], node.step)
        new[node] = node if other is None else other
    return new


def fields(roots: Iterable[Expr]) -> list[Field]:
    """The contracts of the input columns that `roots` read."""
    found = []
    for node in walk(roots):
        if node.op == "input":
            found.append(node.attrs["field"])
        elif node.op == "input_block":
            found += [Field(name, "number") for name in node.attrs["names"]]
    return found


def dictionary_sources(
    order: Iterable[Expr], starts: Callable[[Expr], bool], follows: Callable[[Expr], bool] = always
) -> dict[Expr, Expr]:
    """For each node that depends on one category alone, the node that gives that category.

    Such a node can be computed once for each distinct value, and not once for each row.

    Args:
        order: Nodes, arguments first.
        starts: Whether a node that depends on no single category is one itself.
        follows: Whether a node may be computed for the distinct values of another.
    """
    sources: dict[Expr, Expr] = {}
    for node in order:
        own = {sources.get(arg) for arg in node.uses if arg.op != "const"} if sources else set()
        if len(own) == 1 and (only := own.pop()) is not None and follows(node):
            sources[node] = only
        elif node.op != "const" and starts(node):
            sources[node] = node
    return sources


def zone_of(date: Expr) -> str | None:
    """The time zone that a date was read or parsed in; None for wall-clock time."""
    for node in reversed(walk([date], stop=lambda node: "zone" in node.attrs)):
        if node.kind == "date" and (node.op == "input" or "zone" in node.attrs):
            return (node.attrs["field"].zone if node.op == "input" else node.attrs["zone"]) or None
    return None


def inexact_source(x: Expr) -> Expr | None:
    """A node whose rounding differs between runtimes, and reaches the value of `x`."""
    nodes = walk([x], stop=lambda node: node.kind != NUMBER or node.primitive.code or node.primitive.discrete)
    return next((node for node in nodes if node.primitive.inexact), None)
