"""Take columns out of a text."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from prepline.algorithms.notation.patterns import compiled
from prepline.errors import PreplineError, counted
from prepline.program import CATEGORY, Expr, ops
from prepline.program.primitives.patterns import MAX_PARTS, match_group, split_part
from prepline.steps.cleaning.reading import ReadingStep
from prepline.summaries import Counts


class Extract(ReadingStep):
    """Take parts out of a text, by a regular expression or at a separator. Each part is text.

    A single unnamed part keeps the column's name. Others add their name or number to it. Spaces around a
    part are dropped, and one that is absent is missing. Text in which the pattern finds no part is unreadable.

    Args:
        pattern: Each group of its first match is a part; without groups, the match is. The syntax is RE2's.
        split: The separator. The last part holds all the rest, so nothing is lost.
        into: The names of the parts. By default, those of the groups; for `split`, as many numbers as the
            longest training text has parts.
        unreadable: "reject" the row of a text that does not match, or make its parts "missing".

    Examples:
        >>> recipe = pp.Recipe([pp.Extract("cabin", pattern="(?P<deck>[A-G])(?P<room>[0-9]*)")])
        >>> recipe.fit_adjust({"cabin": ["C85", "E"]})[1].to_dict(as_series=False)
        {'cabin_deck': ['C', 'E'], 'cabin_room': ['85', None]}
    """

    pattern: str | None = None
    split: Annotated[str, Field(min_length=1)] | None = None
    into: Annotated[Sequence[str], Field(min_length=1, max_length=MAX_PARTS)] | None = None

    takes = CATEGORY

    def check(self) -> None:
        if (self.pattern is None) == (self.split is None):
            raise PreplineError("give either pattern or split.")
        if self.into and len(set(self.into)) < len(self.into):
            raise PreplineError("the names in into must differ.")
        if self.pattern is not None:
            parts = compiled(self.pattern).groups or 1
            if parts > MAX_PARTS:
                raise PreplineError(f"a pattern has at most {MAX_PARTS} groups.")
            if self.into and len(self.into) != parts:
                raise PreplineError(
                    f"the pattern gives {counted(parts, 'part')}, so into needs as many names."
                )

    def needs(self, x: Expr) -> Counts | None:
        return Counts(x) if self.split and not self.into else None

    def build(self, x: Expr, seen: Counts | None) -> dict[str, Expr]:
        if self.pattern is None:
            names = self.into or self._numbers(seen)
            return {
                n: split_part(x, separator=self.split, parts=len(names), index=i) for i, n in enumerate(names)
            }
        regex = compiled(self.pattern)
        groups = range(1, regex.groups + 1) or range(1)
        own = {group: name for name, group in regex.groupindex.items()}
        names = self.into or [own.get(group, str(group) if len(groups) > 1 else "") for group in groups]
        parts = [match_group(x, pattern=self.pattern, group=group) for group in groups]
        if self.unreadable == "reject":
            fault = ops.combine(ops.both, [~ops.is_missing(x), *map(ops.is_missing, parts)])
            for part in parts:
                self.guard(part, x, {"does not match the pattern": fault})
        return dict(zip(names, parts, strict=True))

    def _numbers(self, seen: Counts | None) -> list[str]:
        assert seen is not None
        parts = 1 + max((text.strip(" ").count(self.split or "") for text in seen.counts), default=0)
        if parts > MAX_PARTS:
            raise PreplineError(
                f"a text has {parts:,} parts, and the most is {MAX_PARTS}. Name the first with into=[…]."
            )
        self.learned(parts=(parts := self.choices.value("parts", parts)))
        return [str(number) for number in range(1, parts + 1)]
