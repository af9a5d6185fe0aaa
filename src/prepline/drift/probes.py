"""Find, for each input of a program, the value in which drift shows best."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from prepline.program import CATEGORY, NUMBER, Expr, Field, Program, ops
from prepline.program.baseline import BaselineKind
from prepline.program.graph import dictionary_sources, walk
from prepline.program.kinds import FLOATS
from prepline.program.levels import carried_inputs


class Probe(NamedTuple):
    """What is counted for one column.

    Attributes:
        known: The categories that the program holds for it.
        encoded: Whether an encoder takes any other category as unseen.
    """

    kind: BaselineKind
    expr: Expr
    known: Collection[str] = ()
    encoded: bool = False

    @property
    def derived(self) -> bool:
        """Whether it is computed, and not simply an input."""
        return self.expr.op != "input"


def probes(program: Program) -> dict[str, Probe]:
    """A probe for each input, in the training table's order, and for each monitored output.

    An input is looked at as the program understands it: text that is parsed as the number or date that it gives,
    and whatever is encoded as the category that the encoder sees.
    """
    order = walk(program.roots)
    sources = dictionary_sources(order, lambda node: node.op == "input")
    plain: dict[str, Probe] = {}
    understood: dict[str, Probe] = {}
    for node in order:
        if node.op == "input_block":
            plain.update({name: Probe(NUMBER, ops.read(Field(name, NUMBER))) for name in node.attrs["names"]})
        elif node.op == "input":
            plain.setdefault(node.attrs["field"].name, _as_it_is(node))
        elif node in sources and (probe := _understood(program, node, sources[node])):
            understood.setdefault(sources[node].attrs["field"].name, probe)
    found = (
        {name: plain[name] for name in program.facts.get("columns", ()) if name in plain} | plain | understood
    )
    return found | {column.name: _output(column.expr) for column in program.monitored}


def _as_it_is(x: Expr) -> Probe:
    if x.kind == CATEGORY:
        levels = x.attrs["field"].levels
        return Probe(CATEGORY, x, () if levels is None else levels.known)
    if x.kind in FLOATS:
        return Probe(x.kind, x)  # type: ignore[arg-type]
    return Probe("other", ops.where(ops.is_missing(x), None, 0.0))


def _understood(program: Program, node: Expr, x: Expr) -> Probe | None:
    """The probe that a node suggests for the one input that it is computed from."""
    if x.kind == CATEGORY and node.op in ("written_number", "written_date"):
        return Probe(node.kind, node)  # type: ignore[arg-type]
    if x.kind == NUMBER and node.op == "where" and node.args[2] is x and _marks_codes(node):
        return Probe(NUMBER, node)
    if node.op != "position" or node.step < 0 or not program.steps[node.step].encodes:
        return None
    text = node.args[0]
    if carried_inputs(text):
        return _as_it_is(x)._replace(encoded=True)
    if x.kind == CATEGORY or (x.kind == NUMBER and text.op == "to_text" and text.args[0] is x):
        return Probe(CATEGORY, ops.where(ops.is_missing(x), None, text), frozenset(node.attrs["keys"]), True)
    return None


def _marks_codes(where: Expr) -> bool:
    """Whether it makes gaps of certain values, such as -999. Those beyond a limit must still show as they are."""
    condition, gap = where.args[:2]
    return gap.op == "const" and gap.nullable and any(node.op == "equal" for node in walk([condition]))


def _output(x: Expr) -> Probe:
    return Probe(x.kind, x, frozenset(x.attrs["values"]) if x.op == "text_element" else ())  # type: ignore[arg-type]
