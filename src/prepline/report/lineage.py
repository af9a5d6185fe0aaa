"""Follow each input through the steps to its features, and each feature back to its steps."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import Any

from prepline.errors import listed, quote
from prepline.program import Column, Expr, Program
from prepline.program.events import event_tables
from prepline.program.graph import walk
from prepline.report.attribution import events_name, sources_of
from prepline.report.formulas import as_name, formula

FEW_INPUTS = 3
"""A value with more inputs than this is shown once, and not beside each of them."""

_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_READABLE = 120
_QUOTED = re.compile(r'"([^"]*)"')


@dataclass
class Chapter:
    """What one step does to one column or feature.

    Attributes:
        formulas: The name and the formula of each value that it makes.
        learned: Its learned values, by the name that the column or a feature had at that step.
        remarks: Sentences on what it rejects, renames, drops or noticed.
    """

    label: str
    why: str
    formulas: list[tuple[str, str]] = field(default_factory=list)
    learned: dict[str, dict[str, Any]] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)


class Lineage:
    """The graph tells of the steps that compute. The steps' records tell of those that rename, drop or reread."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._order = walk(column.expr for column in program.features)
        self._sources = sources_of(self._order, fillers=False)

    def steps(self) -> dict[str, list[int]]:
        """For each feature or block, every step that had a part in it."""
        # For each name that a column has had, the steps that replaced it one for one, and so kept all its history.
        history: dict[str, list[int]] = defaultdict(list)
        origins: dict[str, str] = {}
        of_input: dict[str, list[int]] = defaultdict(list)
        for step, record in enumerate(self._program.steps):
            single = [(old, new[0]) for old, new in record.became.items() if len(new) == 1]
            for new, before, origin in [(new, history[old], origins.get(old, old)) for old, new in single]:
                history[new], origins[new] = [*before, step], origin
                of_input[origin].append(step)
            history.update({name: [step] for name in record.added})
        found = {}
        for column in self._program.features:
            steps = {*self._computed[column.expr], *history[column.name]}
            last = max(steps, default=-1)
            early = (step for name in self._sources[column.expr] for step in of_input[name] if step < last)
            found[column.name] = sorted(steps.union(early))
        return found

    def of_input(self, name: str) -> list[Chapter]:
        """The story of one column of the table, step by step."""
        names, chapters = {name: None}, []
        for step, record in enumerate(self._program.steps):
            if (name == self._program.target) != ("(target step " in record.label):
                continue
            results, touched = self._results_by_input.get((name, step), []), list(names)
            remarks = [text for own in touched for text in self._remarks.get((own, step), ())]
            for old in touched:
                if old in record.became:
                    del names[old]
            for old in touched:
                if (new := record.became.get(old)) is not None:
                    names.update(dict.fromkeys(new))
                    remarks += self._change(name, old, new)
            # An added column, or one picked from a block, is known by the name that it ends with.
            final = self._finished.get((name, step), ())
            chapter = self._chapter(step, results, [*touched, *names, *final], remarks)
            if results or chapter.learned or remarks or name == self._program.target:
                chapters.append(chapter)
        return chapters

    def constructed(self) -> list[tuple[Column, list[Chapter]]]:
        """The features that a step added or that combine inputs, each with its steps from there on.

        Those that are only the history of one event table are in that table's story.
        """
        found = []
        for column in self._program.features:
            start = self._added_by.get(column.name)
            sources = self._sources[column.expr]
            if len(sources) == 1 and (start is None or sources <= self._histories):
                continue
            nodes = walk([column.expr], stop=lambda node, start=start: self._is_before(node, start))  # type: ignore[misc]
            by_step = defaultdict(list)
            for node in nodes:
                if node in self._names and not self._is_before(node, start):
                    by_step[node.step].append(node)
            if by_step:
                found.append(
                    (column, [self._chapter(s, by_step[s], [column.name], []) for s in sorted(by_step)])
                )
        return found

    def _is_before(self, node: Expr, start: int | None) -> bool:
        """Whether a node belongs to the story of one input, and not to that of a feature added at `start`."""
        return len(self._sources[node]) == 1 and (start is None or node.step < start)

    def _chapter(self, step: int, results: list[Expr], names: list[str], remarks: list[str]) -> Chapter:
        record = self._program.steps[step]
        formulas = [(as_name(self._names[node]), self._formulas[node]) for node in results]
        learned = {name: dict(record.learned[name]) for name in names if name in record.learned}
        # A formula as the recipe wrote it is shown only where the program's own is too long to read.
        own = self._written[step]
        if len(own) == len(formulas) == 1 and len(formulas[0][1]) > _READABLE:
            formulas = [(formulas[0][0], own[0])]
        if len(own) == 1 or all(len(text) <= _READABLE for _, text in formulas):
            for values in learned.values() if formulas else ():
                values.pop("formula", None)
        learned = {name: values for name, values in learned.items() if values}
        return Chapter(record.label, record.why, formulas, learned, list(dict.fromkeys(remarks)))

    def _change(self, name: str, old: str, new: list[str]) -> list[str]:
        if new == [old]:
            markers = self._markers.get(name)
            return [f"These texts are read as missing: {listed(markers)}." if markers else "It is read anew."]
        if not new:
            return [f"{quote(old)} goes no further."]
        return [f"{quote(old)} is now {quote(new[0])}."] if len(new) == 1 else []

    @cached_property
    def _written(self) -> list[list[str]]:
        """The formulas that each step was given."""
        return [
            [own["formula"] for own in s.learned.values() if "formula" in own] for s in self._program.steps
        ]

    @cached_property
    def _histories(self) -> set[str]:
        return set(map(events_name, event_tables(self._program.roots)))

    @cached_property
    def _markers(self) -> dict[str, tuple[str, ...]]:
        return {field.name: field.markers for field in self._program.contract}

    @cached_property
    def _names(self) -> dict[Expr, str]:
        """A name for each value that a step hands on: its feature's, or else its input's with a number."""
        final = {column.expr: column.name for column in reversed(self._program.features)}
        handed = {arg for node in self._order for arg in node.args if arg.step != node.step}
        names, seen = {}, Counter[str]()
        for node in sorted(self._order, key=lambda node: node.step):
            if node.args and node.step >= 0 and (node in final or node in handed):
                sources = self._sources[node]
                stem = min(sources) if len(sources) == 1 and not sources <= self._histories else "x"
                seen[stem] += node not in final
                names[node] = final.get(node) or stem + str(seen[stem]).translate(_SUBSCRIPTS)
        return names

    @cached_property
    def _formulas(self) -> dict[Expr, str]:
        return {node: formula(node, self._names) for node in self._names}

    @cached_property
    def _results_by_input(self) -> dict[tuple[str, int], list[Expr]]:
        found = defaultdict(list)
        for node in self._names:
            for name in self._sources[node] if len(self._sources[node]) <= FEW_INPUTS else ():
                found[name, node.step].append(node)
        return found

    @cached_property
    def _added_by(self) -> dict[str, int]:
        return {name: step for step, record in enumerate(self._program.steps) for name in record.added}

    @cached_property
    def _finished(self) -> dict[tuple[str, int], list[str]]:
        """The features of each input, by each step that computed a part of them."""
        found = defaultdict(list)
        for column in self._program.features:
            if len(sources := self._sources[column.expr]) <= FEW_INPUTS:
                for name, step in product(sources, self._computed[column.expr]):
                    found[name, step].append(column.name)
        return found

    @cached_property
    def _computed(self) -> dict[Expr, frozenset[int]]:
        """The steps that made each node, or any node under it."""
        found: dict[Expr, frozenset[int]] = {}
        for node in self._order:
            own = [node.step] if node.args and node.step >= 0 else []
            found[node] = frozenset(own).union(*(found[arg] for arg in node.args))
        return found

    @cached_property
    def _remarks(self) -> dict[tuple[str, int], list[str]]:
        """The declared checks and the notes of each step, by the columns that they name."""
        found = defaultdict(list)
        for check in self._program.checks:
            if check.guards is None:
                found[check.column, check.step].append(f"A row is rejected if it {check.reason}.")
        for step, record in enumerate(self._program.steps):
            for note in record.notes:
                for name in _QUOTED.findall(note):
                    found[name, step].append(note)
        return found
