"""Settle each input column's contract from the training rows."""

from __future__ import annotations

import dataclasses
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from typing import Any

from msgspec.structs import replace

from prepline.algorithms.values import EXACT, SPELLINGS
from prepline.program import BOOLEAN, BYTES, CATEGORY, DATE, LIST, NUMBER, Expr, Field, Kind, Program, ops
from prepline.program.graph import fields, rewrite, under
from prepline.program.program import Watch
from prepline.steps.choices import Choices
from prepline.steps.levels import with_levels
from prepline.summaries import Extent, Spellings, Summary

_KINDS: dict[str, Kind] = {
    "boolean": BOOLEAN,
    "date": DATE,
    "text": CATEGORY,
    "categorical": CATEGORY,
    "list": LIST,
    "bytes": BYTES,
}


class Inputs:
    """The input columns.

    Args:
        stored: For each column its storage, time zone and category order.
        survey: Fills summaries from all the rows, before any check.

    Attributes:
        named: For each step, the columns that it chose by name.
        watches: The conditions that steps asked to have reported at apply.
    """

    def __init__(
        self,
        stored: Mapping[str, tuple[str, str | None, tuple[str, ...]]],
        optional: Collection[str],
        survey: Callable[[list[Summary]], object],
        choices: Choices | None = None,
    ) -> None:
        self.choices = choices or Choices()
        self.storage = {name: storage for name, (storage, _, _) in stored.items()}
        self._stored, self._optional, self._survey = stored, optional, survey
        self._spellings: dict[str, Spellings] = {}
        self._marked: dict[str, tuple[str, ...]] = {}
        self._others: dict[tuple[Expr, Kind], Expr] = {}
        self.named: dict[int, set[str]] = defaultdict(set)
        self.watches: list[Watch] = []

    def declared(self, name: str) -> Field:
        """A column's contract by its type alone."""
        storage, zone, order = self._stored[name]
        return Field(name, _KINDS.get(storage, NUMBER), (), zone, order, name in self._optional)

    def settle(self, marked: Mapping[str, tuple[str, ...]]) -> dict[str, Expr]:
        """Read these columns, in which these texts mean missing, as the kinds that they turn out to be."""
        looks: dict[str, Summary] = {}
        nodes = {}
        for name, markers in marked.items():
            field = self.declared(name)
            if markers:
                self._marked[name] = tuple(sorted({*self._marked.get(name, ()), *markers}))
                field = replace(field, markers=self._marked[name])
            node = nodes[name] = ops.read(field)
            if field.kind == CATEGORY:
                looks[name] = self._spellings[name] = Spellings(node)
            elif self.storage[name] == "integer":
                looks[name] = Extent(node)
        self._survey(list(looks.values()))
        for name, seen in looks.items():
            field = nodes[name].attrs["field"]
            if isinstance(seen, Extent):
                # Whole numbers too large for a float are identifiers, and keep every digit as categories.
                if max(-seen.min, seen.max) >= EXACT:
                    nodes[name] = ops.read(replace(field, kind=CATEGORY))
            elif isinstance(seen, Spellings):
                # Text that is all numbers was made text on purpose, unless a spelling of missing explains it.
                numbers = not seen.has_words and seen.has_numbers and not seen.codes
                if numbers and self.storage[name] == "text" and (seen.has_blanks or field.markers):
                    field = replace(field, kind=NUMBER)
                else:
                    field = replace(
                        field, markers=(*field.markers, *(s for s in SPELLINGS if s not in seen.held))
                    )
                nodes[name] = ops.read(field)
        return self._as_before(nodes)

    def _as_before(self, nodes: dict[str, Expr]) -> dict[str, Expr]:
        """Under `like=`, each column is read as the kind that it had, however it is stored this time."""
        fresh: dict[str, str] = {name: x.kind for name, x in nodes.items() if x.kind != NUMBER}
        kinds: Any = self.choices.of().quietly("kinds", fresh)
        for name in nodes if kinds is not fresh else ():
            if (kind := kinds.get(name, NUMBER)) != nodes[name].kind:
                markers = (*self._marked.get(name, ()), *(SPELLINGS if kind == CATEGORY else ()))
                nodes[name] = ops.read(replace(self.declared(name), kind=kind, markers=markers))
        return nodes

    def reread(self, node: Expr, kind: Kind) -> Expr | None:
        """An untouched input as another kind, where its training values allow that."""
        if node.op != "input":
            return None
        field: Field = node.attrs["field"]
        empty = self.storage.get(field.name) == "empty"
        if not empty and (field.kind != CATEGORY or (kind == NUMBER and self._has_words(field.name))):
            return None
        if (node, kind) not in self._others:
            markers = SPELLINGS if kind == CATEGORY else self._marked.get(field.name, ())
            self._others[node, kind] = ops.read(replace(field, kind=kind, markers=markers, order=()))
        return self._others[node, kind]

    def frozen(self, program: Program) -> Program:
        """The finished program, with its watches, and with the trained levels in its contract."""
        if self.watches:
            new = rewrite([watch.when for watch in self.watches], as_applied)
            watches = [watch._replace(when=new[watch.when]) for watch in self.watches]
            # A watch goes with the last feature of its step.
            steps = {node.step for node in under(program.roots)}
            live = [w for w in watches if w.step in steps and set(fields([w.when])) <= set(program.contract)]
            program = dataclasses.replace(program, watches=tuple(live))
        has_text = any(storage != "float" for storage in self.storage.values())
        named = {name for step, names in self.named.items() if program.steps[step].encodes for name in names}
        return with_levels(program, self._survey, named) if has_text else program

    def _has_words(self, name: str) -> bool:
        return name in self._spellings and self._spellings[name].has_words


def as_applied(node: Expr, new: Mapping[Expr, Expr]) -> Expr | None:
    """For `rewrite`: a cross-fitted node becomes the argument that applying computes."""
    return new[node.args[1]] if node.op == "cross_fitted" else None
