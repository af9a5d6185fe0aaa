"""Turn categories into indicators and codes."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any, Literal

from prepline.algorithms.values import level_text, sorted_levels
from prepline.errors import PreplineError, listed, near_miss, quote
from prepline.program import CATEGORY, Expr, ops
from prepline.steps.base import Count, Level, Share
from prepline.steps.column import Block, Built, ColumnStep
from prepline.steps.selectors import categorical
from prepline.steps.table import Table
from prepline.summaries import Counts

# Inverting a wider block would make the program much larger, for a use that hardly comes up.
_MAX_INVERTED = 200


def common_levels(seen: Counts, min_count: int, min_share: float, max_levels: int | None) -> set[str]:
    """The levels that are frequent enough, and of those at most the `max_levels` commonest."""
    # A level whose rows weigh less than 1 is still there, so the default count is no limit.
    least = max(min_count if min_count > 1 else 0, min_share * (seen.count + seen.missing) * (1 - 1e-12))
    levels = seen.counts if max_levels is None else seen.by_frequency[:max_levels]
    return {level for level in levels if seen.counts[level] >= least}


class CategoryStep(ColumnStep, abstract=True):
    """A step for categories. A number or boolean that it is given by name is read as one."""

    natural = categorical()
    takes = CATEGORY

    def needs(self, x: Expr) -> Any:
        return Counts(x)

    def ordered(self, x: Expr, seen: Counts) -> list[str]:
        """The training levels: in the order that the column's type declares, else in their natural order."""
        declared = [level for level in self.table.order(x) if level in seen.counts]
        return list(dict.fromkeys([*declared, *seen.levels])) if declared else seen.levels

    def require_columns(self, option: str, columns: Collection[str]) -> None:
        """Refuse an option that lists levels for a column which the step does not encode."""
        given = getattr(self, option)
        if isinstance(given, Mapping) and (stray := sorted(given.keys() - columns)):
            mend = near_miss(stray[0], columns) or " Name it among the step's columns, or leave it out."
            raise PreplineError(
                f"{option} names column {quote(stray[0])}, which the step does not encode.{mend}"
            )

    def declared(self, option: str) -> list[str] | None:
        """The levels that an option lists for the column in hand, if it lists any."""
        given = getattr(self, option)
        given = given.get(self.column) if isinstance(given, Mapping) else given
        if given is None:
            return None
        levels = list(map(level_text, given))
        if len(set(levels)) < len(levels):
            raise PreplineError(f"{option} lists a level twice.")
        return levels

    def place(self, x: Expr, levels: Sequence[str], rejects_unseen: bool = False) -> Expr:
        """The place of `x` among the levels, or -1 for an unseen one, which the command line counts."""
        self.table.training.record.encodes = True
        place = ops.position(x, keys=levels)
        if rejects_unseen:
            self.reject(place < 0, "is not a category that training had")
        return place


class OneHot(CategoryStep):
    """One indicator for each category, named `<column>_<category>`.

    Args:
        levels: The levels, in order, in place of those of training; or a mapping from column to them. Any other
            level is unseen. With `missing` other than "level", the features then never depend on the rows.
        min_count: Levels in fewer rows are pooled into `<column>_other`.
        min_share: So are levels in a smaller share of the rows.
        max_levels: And all but this many of the commonest.
        drop: Leave out the "first" level, the "commonest", or the first only "if_binary". All zeros then
            mean that level, so unseen and missing values get indicators of their own.
        unseen: "zeros"; "other" to join the pool; or "reject" the row.
        missing: "level" gives `<column>_missing` if training had gaps, and zeros if not; "always" gives it
            in any case; "zeros"; or "reject" the row.

    Examples:
        >>> prep = pp.Recipe([pp.OneHot()]).fit({"tree": ["oak", "elm", None]})
        >>> prep.features, prep.apply_row({"tree": "oak"})
        (['tree_elm', 'tree_oak', 'tree_missing'], array([0., 1., 0.]))
    """

    levels: Sequence[Level] | Mapping[str, Sequence[Level]] | None = None
    min_count: Count = 1
    min_share: Share = 0.0
    max_levels: Count | None = None
    drop: Literal["first", "commonest", "if_binary"] | None = None
    unseen: Literal["zeros", "other", "reject"] = "zeros"
    missing: Literal["level", "always", "zeros", "reject"] = "level"

    @property
    def counts_rows(self) -> bool:
        return self.min_count > 1 or self.min_share > 0 or self.max_levels is not None

    def check(self) -> None:
        if self.levels is not None and not isinstance(self.levels, Mapping) and self.counts_rows:
            raise PreplineError("min_count, min_share and max_levels go only with learned levels.")

    def chosen(self, table: Table) -> dict[str, Expr]:
        self.require_columns("levels", columns := super().chosen(table))
        return columns

    def _plan(self, x: Expr, seen: Counts) -> tuple[Sequence[str], Sequence[str], str | None]:
        """All levels, those with an indicator of their own, and the one that is dropped."""
        declared = self.declared("levels")
        own = levels = self.choices.levels(self.ordered(x, seen) if declared is None else declared)
        if self.counts_rows and declared is None:
            common = common_levels(seen, self.min_count, self.min_share, self.max_levels)
            own = self.choices.levels((level for level in levels if level in common), "common level")
        if not own or self.drop is None or (self.drop == "if_binary" and len(levels) != 2):
            return levels, own, None
        dropped = own[0]
        if self.drop == "commonest":
            commonest = max(sorted_levels(list(own)), key=lambda level: seen.counts.get(level, 0))
            (dropped,) = self.choices.levels([commonest], "dropped level")
        return levels, [level for level in own if level != dropped], dropped

    def build(self, x: Expr, seen: Counts) -> Built:
        levels, own, dropped = self._plan(x, seen)
        if self.declared("levels") is not None and (others := sorted(seen.counts.keys() - levels)):
            self.note(f"has levels that are not declared, and so are unseen: {listed(others)}.")
        rare = len(levels) - len(own) - (dropped is not None)
        self.learned(levels=len(levels), pooled=rare, **({} if dropped is None else {"dropped": dropped}))
        suffixes = list(own)

        def slot(suffix: str, wanted: object) -> int:
            suffixes.extend([suffix] if wanted else [])
            return len(suffixes) - 1 if wanted else -1

        other = slot("other", rare or self.unseen == "other")
        unseen = other if self.unseen == "other" else slot("unseen", dropped and self.unseen == "zeros")
        had_gaps = bool(seen.missing or (dropped and x.nullable))
        marks_gaps = self.missing == "level" and self.choices.value("indicator of gaps", had_gaps)
        missing = slot("missing", self.missing == "always" or marks_gaps)
        if self.missing == "reject":
            self.reject(ops.is_missing(x), "is missing")
        if len(own) == len(levels) and unseen < 0:
            code = self.place(x, own, self.unseen == "reject")
        else:
            codes = dict.fromkeys(levels, other) | {dropped: -1} | {level: at for at, level in enumerate(own)}
            place = self.place(x, levels, self.unseen == "reject")
            code = ops.element(place + 1, values=[unseen, *(codes[level] for level in levels)])
        if not suffixes:
            self.note("has no level to encode, and is dropped.")
            return None
        return Block(ops.indicators(ops.fill(code, missing), width=len(suffixes)), suffixes)

    def invert(self, y: Sequence[Expr], seen: Counts) -> Expr | None:
        if len(y) > _MAX_INVERTED:
            return None
        _, own, dropped = self._plan(seen.exprs[0], seen)
        code = ops.total((flag > 0.5) * (at + 1) for at, flag in enumerate(y))
        return ops.text_element(code, values=[dropped, *own])


class Ordinal(CategoryStep):
    """Number the categories from 0. Missing stays missing.

    Args:
        order: The levels from lowest to highest, or a mapping from column to them. By default, the order
            that the column's type declares, else sorted order (by value, if all are numbers).
        unseen: The code for any other level, or "reject" the row.

    Examples:
        >>> prep = pp.Recipe([pp.Ordinal(order=["S", "M", "L"])]).fit({"size": ["L", "S"]})
        >>> prep.apply_matrix({"size": ["M", "XL", None]}).ravel()
        array([ 1., -1., nan])
    """

    order: Sequence[Level] | Mapping[str, Sequence[Level]] | None = None
    unseen: int | Literal["reject"] = -1

    on_target = "define"

    def chosen(self, table: Table) -> dict[str, Expr]:
        self.require_columns("order", columns := super().chosen(table))
        return columns

    def _levels(self, x: Expr, seen: Counts) -> Sequence[str]:
        if (levels := self.declared("order")) is None:
            return self.choices.levels(dict.fromkeys([*self.table.order(x), *seen.levels]))
        if absent := sorted(set(seen.counts) - set(levels)):
            raise PreplineError(f"order lacks {listed(absent)}. Add them, or mark them with MarkMissing.")
        return levels

    def build(self, x: Expr, seen: Counts) -> Expr:
        levels = self._levels(x, seen)
        self.learned(order=list(levels[:50]), levels=len(levels))
        place = self.place(x, levels, self.unseen == "reject")
        return place if self.unseen in (-1, "reject") else ops.where(place < 0, self.unseen, place)

    def invert(self, y: Expr, seen: Counts) -> Expr:
        return ops.text_element(y + 0.5, values=self._levels(seen.exprs[0], seen))
