"""A fitted recipe: feature expressions, the checks that reject rows, and what each step learned."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import attrgetter
from typing import Any, NamedTuple

import msgspec

from prepline.program.baseline import Baseline
from prepline.program.expr import Expr
from prepline.program.graph import fields, under
from prepline.program.kinds import Field
from prepline.program.lanes import Lanes, lane_names

CONTRACT = -1
MAX_FEATURES = 2**26


class Column(NamedTuple):
    """One feature, or a block of them. A block without `labels` numbers its features after its name."""

    name: str
    expr: Expr
    labels: tuple[str, ...] = ()

    @property
    def names(self) -> Sequence[str]:
        """The names of its features."""
        if not self.expr.width:
            return (self.name,)
        return self.labels or [f"{self.name}_{index}" for index in range(self.expr.width)]


@dataclass(slots=True, eq=False)
class Check:
    """Rejects the rows where `when` is true; one that cannot be decided passes.

    Attributes:
        step: The index of its step, or `CONTRACT`.
        value: What to show as the column's value.
        reason: Reads on from the column's name, as in "is below 18".
        guards: The node that it exists for, and goes with. None for a check that the user declared.
    """

    step: int
    column: str
    value: Expr
    when: Expr
    reason: str
    guards: Expr | None = None


class Watch(NamedTuple):
    """A condition that rejects no row, but is reported where it is far commoner than in training.

    Attributes:
        reason: Reads on from the column's name, as in "has no match".
        share: The share of the training rows in which it held.
    """

    step: int
    column: str
    when: Expr
    reason: str
    share: float


class StepRecord(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    """What one step learned and noticed, as plain data.

    Attributes:
        label: How messages name it, as in "Standardize (step 3)".
        learned: Values by column, then by parameter.
        holds_rows: Whether the program stores training rows for it.
        encodes: Whether a text that its lookups lack is an unseen category.
        why: The reason that the recipe gave for the step.
        became: What it left in a column's place, where the graph does not tell: other names, none, or the
            same input read in another way.
        added: The columns that it put beside the others.
        lanes: For each input block in `learned`, the names of its columns. Its values are lists, with one for each.
    """

    label: str
    learned: dict[str, dict[str, Any]] = {}
    notes: list[str] = []
    holds_rows: bool = False
    encodes: bool = False
    why: str = ""
    became: dict[str, list[str]] = {}
    added: list[str] = []
    lanes: dict[str, tuple[str, ...]] = {}

    def __post_init__(self) -> None:
        for block, names in self.lanes.items():
            if any(
                type(own) is not list or len(own) != len(names)
                for own in self.learned.get(block, {}).values()
            ):
                raise ValueError("a block's learned values do not match its columns")

    def by_column(self) -> StepRecord:
        """The same record, with what was learned of a block listed under each of its columns."""
        learned: dict[str, dict[str, Any]] = {}
        for name, own in self.learned.items():
            if name not in self.lanes:
                learned[name] = own
            for at, lane in enumerate(self.lanes.get(name, ())):
                learned[lane] = {key: values[at] for key, values in own.items()}
        return msgspec.structs.replace(self, learned=learned, lanes={})


@dataclass(frozen=True, eq=False)
class Program:
    """Everything that applying needs.

    Attributes:
        checks: In the order in which they give a rejected row its reason.
        truth: The target after its defining steps, from the raw target; None if it has none.
        target_inverse: The target's own units, from a prediction read as the target column.
        recover: Makes `inverse`, when that is first asked for.
        facts: Plain data about the fit, such as how many rows it saw.
        measure: Makes `baseline`, when that is first asked for.
        monitored: The outputs that the baseline describes besides the inputs, such as a prediction.
        choices: What settled the features' names and meaning, for a later fit to keep. None in format 1.
    """

    features: tuple[Column, ...]
    checks: tuple[Check, ...] = ()
    steps: tuple[StepRecord, ...] = ()
    ids: tuple[str, ...] = ()
    target: str | None = None
    truth: Expr | None = None
    target_inverse: Expr | None = None
    recover: Callable[[], tuple[Column, ...]] = tuple
    facts: Mapping[str, Any] = field(default_factory=dict)
    watches: tuple[Watch, ...] = ()
    measure: Callable[[], Baseline] = tuple
    monitored: tuple[Column, ...] = ()
    choices: Mapping[str, Any] | None = None

    @cached_property
    def roots(self) -> list[Expr]:
        """The expressions that applying computes."""
        checked = [expr for check in self.checks for expr in (check.when, check.value)]
        return [column.expr for column in self.features] + checked

    @cached_property
    def inverse(self) -> tuple[Column, ...]:
        """The inputs that can be recovered, from the features read as inputs."""
        return self.recover()

    @cached_property
    def baseline(self) -> Baseline:
        """What the training rows looked like; empty if the fit kept no record of that."""
        return self.measure()

    @cached_property
    def contract(self) -> tuple[Field, ...]:
        """The input columns that are read. One that is read in two ways is listed twice."""
        return tuple(dict.fromkeys(fields(self.roots)))

    @cached_property
    def names(self) -> list[str]:
        """Every feature's name, in order."""
        return [name for column in self.features for name in column.names]

    @cached_property
    def width(self) -> int:
        """The number of features."""
        return sum(column.expr.width or 1 for column in self.features)

    @cached_property
    def by_column(self) -> Program:
        """The same program with each input block, and all that is computed from it, split into single columns."""
        if not any(step.lanes for step in self.steps) and not any(x.lanewise for x in under(self.roots)):
            return self
        lanes = Lanes()
        return replace(
            self,
            features=tuple(split_columns(self.features, lanes)),
            checks=tuple(sorted(split_checks(self.checks, lanes), key=attrgetter("step", "column"))),
            steps=tuple([step.by_column() for step in self.steps]),
            recover=lambda: tuple(split_columns(self.inverse, Lanes())),
        )

    def label(self, step: int) -> str:
        """How messages name a step."""
        return "contract" if step == CONTRACT else self.steps[step].label


def split_columns(columns: Iterable[Column], lanes: Lanes) -> list[Column]:
    """The same features, with a column for each lane."""
    split: list[Column] = []
    for column in columns:
        own = lanes.of(column.expr)
        split += map(Column, column.names, own) if column.expr.lanewise else [column._replace(expr=own[0])]
    return split


def split_checks(checks: Iterable[Check], lanes: Lanes) -> list[Check]:
    """The same checks, with one for each lane that names its column."""
    split = []
    for check in checks:
        values, conditions = lanes.of(check.value), lanes.of(check.when)
        guarded = [None] if check.guards is None else lanes.of(check.guards)
        names = lane_names(check.when) or [check.column]
        for at, when in enumerate(conditions):
            name, value, guards = (own[at % len(own)] for own in (names, values, guarded))
            split.append(Check(check.step, name, value, when, check.reason, guards))  # type: ignore[arg-type]
    return split


def live_checks(checks: Sequence[Check], outputs: Iterable[Expr]) -> list[Check]:
    """The checks that `outputs` and the declared checks still need, in the order of their reasons."""
    declared = [expr for check in checks if check.guards is None for expr in (check.when, check.value)]
    needed = under([*outputs, *declared])
    live = [check for check in checks if check.guards is None or check.guards in needed]
    return sorted(live, key=attrgetter("step", "column"))
