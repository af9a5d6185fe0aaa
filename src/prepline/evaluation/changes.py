"""Say what changed between two fitted preprocessors."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import msgspec
import polars as pl

from prepline.algorithms.printing import figure
from prepline.errors import counted, listed, quote
from prepline.preprocessor import opened
from prepline.program import Expr, Program
from prepline.program.fingerprint import Fingerprints
from prepline.program.graph import fields, walk

_SCHEMA = dict.fromkeys(["part", "step", "name", "change", "before", "after"], pl.String)
_Change = tuple[str, str | None, str, str, str | None, str | None]


@dataclass(frozen=True, eq=False, repr=False)
class Diff:
    """What changed from one preprocessor to another. It is true if anything did.

    Attributes:
        changes: A row for each change: the `part` that it is in, its `step`, the `name` of what changed, the kind
            of `change`, and the values `before` and `after`. The parts are "feature", "input", "step", "levels",
            "parameter", "check" and "target".
        same_features: Whether the features have the same names, in the same order.
    """

    changes: pl.DataFrame
    same_features: bool

    def __bool__(self) -> bool:
        return not self.changes.is_empty()

    def to_dict(self) -> dict[str, Any]:
        """The result as values that JSON can hold."""
        return {"same_features": self.same_features, "changes": self.changes.to_dicts()}

    def text(self, limit: int | None = 15) -> str:
        """The changes, with at most `limit` for each part."""
        if not self:
            return "Nothing changed: the two give the same results."
        lines = [f"The features {'keep' if self.same_features else 'do not keep'} their names and order."]
        for (part,), own in self.changes.group_by("part", maintain_order=True):
            for _, step, name, change, before, after in own[:limit].iter_rows():
                values = " → ".join(value for value in (before, after) if value is not None)
                lines.append(f"{step or part}: {quote(name)} {change}{': ' * bool(values)}{values}")
            if limit and own.height > limit:
                lines.append(f"and {counted(own.height - limit, 'more change')} of this kind")
        return "\n".join(lines)

    def __repr__(self) -> str:
        return self.text()


def diff(old: Any, new: Any) -> Diff:
    """What changed between two preprocessors: features, inputs, steps, levels, parameters and checks.

    Args:
        old: A preprocessor, or a `.prep` file.
        new: The one to compare with it.

    Examples:
        >>> recipe = pp.Recipe([pp.OneHot()])
        >>> found = pp.diff(recipe.fit({"plan": ["basic"]}), recipe.fit({"plan": ["basic", "plus"]}))
        >>> found.same_features, found.changes.row(0)
        (False, ('feature', None, 'plan_plus', 'added', None, None))
    """
    a, b = (opened(prep).program for prep in (old, new))
    prints = Fingerprints()
    features = list(_features(a, b, prints))
    changes = [
        *(change for change in features if change[3] != "recomputed"),
        *_compared("input", None, _contract(a), _contract(b)),
        *_compared("step", None, *({step.label: None for step in own.steps} for own in (a, b))),
        *_levels(a, b),
        *_parameters(a, b),
        *(change for change in features if change[3] == "recomputed"),
        *_checks(a, b, prints),
        *_target(a, b, prints),
    ]
    return Diff(pl.DataFrame(changes, schema=_SCHEMA, orient="row"), a.names == b.names)


def _compared(
    part: str, step: str | None, old: Mapping[str, str | None], new: Mapping[str, str | None]
) -> Iterator[_Change]:
    for name in {**old, **new}:
        if name not in old or name not in new or old[name] != new[name]:
            change = "added" if name not in old else "removed" if name not in new else "changed"
            yield part, step, name, change, old.get(name), new.get(name)


def _features(a: Program, b: Program, prints: Fingerprints) -> Iterator[_Change]:
    """Those that came, went or moved; and the columns, or blocks of them, that are computed otherwise."""
    old, new = dict.fromkeys(a.names), dict.fromkeys(b.names)
    yield from _compared("feature", None, old, new)
    shared = [name for name in old if name in new], [name for name in new if name in old]
    if moved := next((name for name, other in zip(*shared, strict=True) if name != other), None):
        yield "feature", None, moved, "moved", *(f"place {own.names.index(moved)}" for own in (a, b))  # type: ignore[misc]
    before, after = (
        dict(zip((c.name for c in own.features), prints.of(c.expr for c in own.features), strict=True))
        for own in (a, b)
    )
    for name in before:
        if after.get(name, before[name]) != before[name]:
            yield "feature", None, name, "recomputed", None, None


def _contract(program: Program) -> dict[str, str | None]:
    terms = defaultdict(set)
    for field in program.contract:
        zone, optional = f" in {field.zone}" if field.zone else "", " (optional)" * field.optional
        terms[field.name].add(f"{field.kind}{zone}{optional}")
    terms.update({name: {"id"} for name in program.ids})
    return {name: " and ".join(sorted(own)) for name, own in terms.items()}


def _levels(a: Program, b: Program) -> Iterator[_Change]:
    def looked_up(program: Program) -> dict[tuple[str, str], tuple[str, ...]]:
        return {
            (program.label(node.step), ", ".join(sorted({f.name for f in fields([node])}))): node.attrs[
                "keys"
            ]
            for node in walk(program.roots)
            if "keys" in node.attrs
        }

    old, new = looked_up(a), looked_up(b)
    for step, name in (key for key in old if key in new):
        before, after = old[step, name], new[step, name]
        if gained := sorted(set(after) - set(before)):
            yield "levels", step, name, "gained levels", None, listed(gained, 20)
        if lost := sorted(set(before) - set(after)):
            yield "levels", step, name, "lost levels", listed(lost, 20), None
        if before != after and not gained and not lost:
            yield "levels", step, name, "has its levels in another order", None, None


def _parameters(a: Program, b: Program) -> Iterator[_Change]:
    earlier = {step.label: step.learned for step in a.steps}
    for step in b.steps:
        for column, values in step.learned.items():
            old = earlier.get(step.label, {}).get(column, {})
            for key in (key for key in values if key in old):
                # Compared as a file holds them, so that saving changes nothing.
                before, after = (
                    msgspec.json.decode(msgspec.json.encode(own[key], enc_hook=lambda value: value.tolist()))
                    for own in (old, values)
                )
                if before != after:
                    yield "parameter", step.label, column, key, *_shown(before, after)


def _shown(before: Any, after: Any) -> tuple[str, str]:
    """Two values, with more digits where few would hide the change."""

    def short(value: Any) -> str:
        if isinstance(value, list):
            return f"[{', '.join(map(short, value[:8]))}{', …' * (len(value) > 8)}]"
        return (
            figure(value)
            if isinstance(value, float)
            else str(value)
            if isinstance(value, int)
            else quote(value)
        )

    return (short(before), short(after)) if short(before) != short(after) else (str(before), str(after))


def _checks(a: Program, b: Program, prints: Fingerprints) -> Iterator[_Change]:
    """The checks that the recipe declared. The others follow from the features."""
    old, new = (
        {(own.label(c.step), c.column, c.reason): prints.of([c.when]) for c in own.checks if c.guards is None}
        for own in (a, b)
    )
    for key in {**old, **new}:
        if old.get(key) != new.get(key):
            step, column, reason = key
            yield (
                "check",
                step,
                column,
                "is rejected if it",
                *(reason if key in own else None for own in (old, new)),
            )  # type: ignore[misc]


def _target(a: Program, b: Program, prints: Fingerprints) -> Iterator[_Change]:
    def parts(program: Program) -> Any:
        exprs: list[Expr | None] = [program.truth, program.target_inverse]
        return [None if x is None else prints.of([x]) for x in exprs]

    yield from _compared("target", None, *({own.target: None} if own.target else {} for own in (a, b)))
    if a.target is not None and a.target == b.target and parts(a) != parts(b):
        yield "target", None, a.target, "recomputed", None, None
