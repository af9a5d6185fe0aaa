"""The table that a step is fitted on. It holds expressions, and never values."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import product
from typing import Any

from prepline.errors import PreplineError, quote
from prepline.program import BOOLEAN, CATEGORY, DATE, NUMBER, Check, Column, Expr, Kind, constant, ops
from prepline.program.domain import OVERFLOW, Failures
from prepline.program.graph import assign_step, inexact_source
from prepline.program.program import Watch
from prepline.steps.blocks import learn_blocks
from prepline.steps.choices import Chooser
from prepline.steps.formulas import functions
from prepline.steps.formulas.formula import Formula
from prepline.steps.formulas.syntax import parse
from prepline.steps.layout import Layout
from prepline.steps.selectors import Selector, everything
from prepline.steps.target import Target
from prepline.steps.training import Training
from prepline.summaries import Extent, Summary

# Gives the old column from the new features: an expression for each, or a list of them for a block.
Undo = Callable[[Sequence[Any]], Expr | None]
_MENDS = {
    NUMBER: "Add MarkMissing or ParseNumber before it.",
    DATE: "Add ParseDate before it.",
    BOOLEAN: "Add Binarize or Derive before it.",
}


class Table:
    """The columns as the steps so far have left them, and what the next step may do.

    Attributes:
        training: The rows, for folds, samples and the steps that change them.
        undone: For each step, how to get old columns back from new features.
        undoes_cheaply: Whether those ways back hold on to nothing large.
        bin_labels: For each column of bin numbers, the range that each number stands for, both as text.
    """

    def __init__(self, layout: Layout, training: Training, target: Target | None = None) -> None:
        self.layout, self.training, self._target = layout, training, target
        self.undone: dict[int, dict[str, tuple[Sequence[Column], Undo | None]]] = {}
        self.undoes_cheaply = True
        self.bin_labels: dict[Expr, dict[str, str]] = {}
        self._domain = Failures(training.step)
        self._converted: dict[Expr, Expr] = {}
        training.outputs, layout.on_split = layout.exprs, self._split

    def _split(self, blocks: list[Column]) -> None:
        """Give the columns of these input blocks checks and inverses of their own."""
        self.training.split_checks(blocks, self.layout.lanes)
        for undone, block in product(self.undone.values(), blocks):
            if block.name in undone:
                undo: Any = undone.pop(block.name)[1]
                for at, name in enumerate(block.labels):
                    undone[name] = [Column(name, constant(0.0))], undo and partial(undo, lane=at)

    @property
    def target(self) -> Target:
        """The target, after its own steps."""
        if self.training.on_target:
            raise PreplineError("it cannot be a target step. Move it to the recipe's other steps.")
        if self._target is None:
            raise PreplineError("it needs a target. Give one with Recipe(target=…).")
        return self._target

    @property
    def has_target(self) -> bool:
        """Whether `target` may be used."""
        return self._target is not None

    def __getitem__(self, name: str) -> Expr:
        if (column := self.layout.get(name)) is None:
            raise KeyError(name)
        return column.expr

    def __contains__(self, name: str) -> bool:
        return self.layout.get(name) is not None

    def select(
        self,
        columns: str | Sequence[str] | Selector | None,
        natural: Selector | None = None,
        blocks: bool = False,
        lanes: bool = False,
    ) -> list[str]:
        """The names of the chosen columns. With `blocks`, one that is wholly chosen stays one block.

        With `lanes`, so does an input block, whose columns the step then treats all at once.
        """
        if columns is None:
            columns = everything() if natural is None or self.training.on_target else natural
        elif not isinstance(columns, Selector):
            names = [columns] if isinstance(columns, str) else columns
            self.training.inputs.named[self.training.step].update(names)
        return self.layout.select(columns, blocks, lanes)

    def read(self, name: str, kind: Kind | None = None) -> Expr:
        """One column as a kind, or the error that says how to make it one."""
        if name not in self or (self[name].width and not self[name].lanewise):
            found = self.select(name)
            if found != [name]:
                raise PreplineError(
                    f"column {quote(name)} has become several. Name one, such as {quote(found[0])}."
                )
        x = self[name]
        if kind in (None, x.kind) or (kind, x.kind) == (NUMBER, BOOLEAN):
            return x
        assert kind is not None
        if (other := self.training.reread(x, kind)) is not None:
            return other
        if kind == CATEGORY and x.kind in (NUMBER, BOOLEAN):
            if (inexact := inexact_source(x)) is not None:
                raise PreplineError(
                    f"column {quote(name)} was computed by {self.training.records[inexact.step].label}, and its last "
                    "digits differ between runtimes, so it cannot be a category. Bin it, or encode it before that step."
                )
            return self._converted.setdefault(x, ops.as_category(x))
        held = (
            f"text{self.training.example(x, kind)}" if x.kind == CATEGORY else f"{x.kind}s".replace("ss", "s")
        )
        mend = _MENDS.get(kind, "") if x.kind == CATEGORY or kind == BOOLEAN else ""
        raise PreplineError(f"column {quote(name)} holds {held}. {mend or f'This step needs a {kind}.'}")

    def formula(self, formula: Formula | str) -> Expr:
        """A user's formula over these columns."""
        return functions.build(parse(str(formula)), self.read)

    def order(self, x: Expr) -> tuple[str, ...]:
        """The category order that the input behind `x` declared by its type."""
        while x.args and x.kind == CATEGORY:
            x = next((arg for arg in x.args if arg.kind == CATEGORY and arg.op != "const"), x.args[0])
        return x.attrs["field"].order if x.op == "input" else ()

    def learn(self, *summaries: Summary, originals: bool = False) -> None:
        """Fill these summaries from the rows that have survived so far, in one pass.

        Args:
            originals: Pass over the rows that `Oversample` or `Smote` added. A step whose result depends on how
                often a value occurs must, since only one class's values were made commoner.
        """
        training = self.training
        lanes = None if training.summarizes_blocks else self.layout.lanes
        learn_blocks(summaries, lanes, partial(training.learn, originals=originals))

    def height(self) -> int:
        """How many training rows there now are."""
        self.learn(seen := Extent(constant(0.0)).unweighted())
        return seen.count

    def replace(
        self, made: Mapping[str, Sequence[Column]], added: Sequence[Column] = (), checked: bool = True
    ) -> dict[str, list[Column]]:
        """Put new columns in the place of old ones (none drops one), and `added` at the end.

        Rows for which a new column would have no finite value are rejected from here on, unless not `checked`.
        Returns what replaced each old column, with its final name.
        """
        step = self.training.step
        assign_step([column.expr for own in (*made.values(), added) for column in own], step)
        if checked:
            for name, columns in [*made.items(), *((column.name, [column]) for column in added)]:
                for column in columns:
                    self._check(name, column.expr, step)
        changed = [name for name, new in made.items() if not _holds(new, self.layout.get(name))]
        hidden = self.layout.withheld()
        final = self.layout.replace(made, added)
        if step >= 0:
            self._record(final, added, set(changed), hidden)
        self.undone.setdefault(step, {}).update(dict.fromkeys(changed, ((), None)))
        return final

    def _record(
        self, made: Mapping[str, list[Column]], added: Sequence[Column], changed: set[str], hidden: list[str]
    ) -> None:
        """Keep what lineage needs besides the graph. A withheld column goes by its role, and by no step."""
        record = self.training.record
        record.added += [column.name for column in added]
        for name, new in made.items():
            renamed = len(new) != 1 or new[0].name != name
            if (renamed or (name in changed and not new[0].expr.args)) and (new or name not in hidden):
                record.became[name] = [column.name for column in new]

    def _failures(self, root: Expr) -> dict[str, Expr]:
        if self._domain.step != self.training.step:
            self._domain = Failures(self.training.step)
        return self._domain.of(root)

    def _check(self, name: str, made: Expr, step: int) -> None:
        expr = made.args[0] if made.op == "indicators" else made
        for reason, when in self._failures(expr).items():
            old = self.layout.get(name)
            shown = (
                old.expr
                if old and (old.expr.lanewise or not old.expr.width)
                else constant(None)
                if expr.width
                else expr
            )
            self.training.add_check(Check(step, name, shown, when, reason, expr), reason == OVERFLOW)

    def drop(self, names: Iterable[str]) -> None:
        """Remove columns. What only they needed is no longer computed."""
        self.replace(dict.fromkeys(names, ()))

    def undo(self, name: str, features: Sequence[Column], undo: Undo) -> None:
        """Say how a column that this step replaced comes back from new features."""
        self.undone[self.training.step][name] = features, undo

    def reject(self, column: str, when: Expr, reason: str, value: Expr | None = None) -> None:
        """Declare a check, which always runs. The reason reads on from the column's name: "is below 18"."""
        value = self[column] if value is None else value
        for why, outside in self._failures(when).items():
            self.training.add_check(Check(self.training.step, column, value, outside, why))
        self.training.add_check(Check(self.training.step, column, value, when, reason))

    def watch(self, column: str, when: Expr, reason: str, share: float) -> None:
        """Have applying warn where a condition holds in far more than this share of the rows."""
        assign_step([when], self.training.step)
        self.training.inputs.watches.append(Watch(self.training.step, column, when, reason, float(share)))

    def choices(self, column: str = "") -> Chooser:
        """Whatever the rows decide about the names or the meaning of features goes through this, for `like=`."""
        return self.training.choices.of(column)

    def learned(self, column: str, /, **values: Any) -> None:
        """Record plain values about a column for `describe`."""
        self.training.record.learned.setdefault(column, {}).update(values)

    def note(self, text: str) -> None:
        """Record a sentence for `describe`."""
        self.training.record.notes.append(text)


def _holds(columns: Sequence[Column], old: Column | None) -> bool:
    """Whether the old column is among the new ones, unchanged."""
    for column in columns:  # noqa: SIM110
        if old and column.expr is old.expr and column.name == old.name:
            return True
    return False
