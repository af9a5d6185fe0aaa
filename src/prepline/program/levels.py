"""Complete the contract of each category input from the program that reads it.

A column's levels are the keys that the program looks its text up in. Fitting and loading both find them here,
so a file holds them once.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

from msgspec import structs

from prepline.algorithms.levels import Levels
from prepline.program.expr import Expr
from prepline.program.graph import rewrite, under, walk
from prepline.program.kinds import CATEGORY
from prepline.program.primitives.sources import read
from prepline.program.program import Program

_LOOKING = frozenset({"position", "equal", "written_number", "hash"})


class Keys(NamedTuple):
    """What one input is looked up in: the levels that encoders learned, and the texts that other steps name."""

    encoded: list[tuple[str, ...]]
    named: list[tuple[str, ...]]


class Lookups:
    """How a program uses its category inputs.

    Attributes:
        keys: For each input that is looked up or compared with a text, those texts.
    """

    def __init__(self, program: Program) -> None:
        self._program = program
        self._roots = [*program.roots, *(watch.when for watch in program.watches)]
        self._roots += [] if program.truth is None else [program.truth]
        nodes = [node for node in under(self._roots) if node.op in _LOOKING]
        self._hashes = [node for node in nodes if node.op == "hash"]
        if self._hashes:
            nodes = [node for node in walk(self._roots, stop=_is_hash) if node.op in _LOOKING]
        self.keys: dict[Expr, Keys] = defaultdict(lambda: Keys([], []))
        self._parsed: set[Expr] = set()
        for node in nodes:
            self._note(node)

    def _note(self, node: Expr) -> None:
        if node.op == "position":
            encodes = node.step >= 0 and self._program.steps[node.step].encodes
            for x in carried_inputs(node.args[0]):
                (self.keys[x].encoded if encodes else self.keys[x].named).append(node.attrs["keys"])
        elif node.op == "equal" and node.args[0].kind == CATEGORY:
            text, key = sorted(node.args, key=lambda arg: arg.op == "const")
            for x in carried_inputs(text) if key.value else ():
                self.keys[x].named.append((key.value,))
        elif node.op == "written_number" and node.attrs["decimal"] in (",", ""):
            self._parsed.update(x for x in carried_inputs(node.args[0]) if not x.attrs["field"].exponent)

    def completed(self, variants: Mapping[Expr, tuple[str, ...]] = {}) -> Program:
        """The program, with the levels in its contract. `variants` are the `Field.variants` that a fit found.

        The input nodes are changed in place, since making a wide program again would take as long as fitting it.
        """
        program = self._hashing_apart(self.keys.keys() | self._parsed)
        for x in self._parsed:
            x.attrs = {"field": structs.replace(x.attrs["field"], exponent=True)}
        for x, keys in self.keys.items():
            field = x.attrs["field"]
            own = variants.get(x, field.variants)
            levels = Levels([*keys.encoded, own], [*keys.named, field.markers])
            x.attrs = {"field": structs.replace(field, variants=own, levels=levels)}
        return replace(program)  # Without what it had cached from the earlier fields.

    def _hashing_apart(self, changing: Iterable[Expr]) -> Program:
        """A bucket depends on the text alone, so a hash gets its own input where that also meets levels."""
        program = self._program
        raw = {x: read(x.attrs["field"]) for x in under(self._hashes).intersection(changing)}
        if not raw:
            return program
        apart = rewrite(self._hashes, lambda node, _: raw.get(node))
        new = rewrite(self._roots, lambda node, _: apart[node] if _is_hash(node) else None)
        return replace(
            program,
            features=tuple(column._replace(expr=new[column.expr]) for column in program.features),
            checks=tuple(replace(c, value=new[c.value], when=new[c.when]) for c in program.checks),
        )


def _is_hash(node: Expr) -> bool:
    return node.op == "hash"


def carried_inputs(text: Expr) -> list[Expr]:
    """The inputs whose text reaches this node unchanged."""
    if text.op == "input":
        return [text]
    found, level, seen = [], {text}, {text}
    while level:
        found += [node for node in level if node.op == "input"]
        level = {
            a for node in level if node.primitive.chooses for a in node.args if a.kind == CATEGORY
        } - seen
        seen |= level
    return found
