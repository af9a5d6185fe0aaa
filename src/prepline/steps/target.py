"""The target, as steps see it."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Literal

from prepline.errors import PreplineError, listed, quote
from prepline.program import CATEGORY, NUMBER, Expr, ops
from prepline.steps.choices import Chooser
from prepline.summaries import Counts, Extent, Summary, Total

Task = Literal["classification", "regression"]
MAX_CLASSES = 1000


class Target:
    """The target after its own steps. It is never missing.

    Attributes:
        expr: Its value: a number, a boolean or a category.
        category: Its value as a category.
    """

    def __init__(
        self, name: str, expr: Expr, declared: Task | None, learn: Callable[..., object], choices: Chooser
    ) -> None:
        self._choices = choices
        self.name, self.expr, self._declared = name, expr, declared
        self._learn: Callable[[Summary], object] = learn
        self.category = ops.as_category(expr)

    @cached_property
    def task(self) -> Literal["regression", "binary", "multiclass"]:
        """Numbers are classes only if there are just two, or the recipe says so."""
        return self._choices.value("task", self._task())  # type: ignore[return-value]

    def _task(self) -> str:
        if self._declared == "regression":
            return "regression"
        if self._declared is None and self.expr.kind == NUMBER:
            self._learn(seen := Extent(self.expr).unweighted())
            self._learn(between := Total((self.expr > seen.min) & (self.expr < seen.max)).unweighted())
            if between.total or seen.constant:
                return "regression"
        return "binary" if len(self.classes()) <= 2 else "multiclass"

    def classes(self) -> dict[str, int]:
        """How many rows each class now has, unweighted, in natural order. Of two, the last is the positive."""
        self._learn(seen := Counts(self.category).unweighted())
        if len(seen.counts) > MAX_CLASSES:
            mend = "Parse it in target_steps" if self.expr.kind == CATEGORY else "Bin it in target_steps"
            raise PreplineError(
                f"the target {quote(self.name)} has {len(seen.counts):,} distinct values, and classes "
                f"number at most {MAX_CLASSES:,}. {mend}."
            )
        return {level: seen.counts[level] for level in seen.levels}

    @cached_property
    def numbers(self) -> dict[str, Expr]:
        """The target as numbers to average: itself or the positive class under "", else one for each class."""
        if self.task == "regression":
            return {"": self.expr}
        levels = self._choices.quietly("classes", found := list(self.classes()))
        if new := sorted(set(found).difference(levels)):
            raise PreplineError(
                f"the target {quote(self.name)} has classes that like= lacks: {listed(new)}. Fit without like=."
            )
        return (
            {"": self.category == levels[-1]}
            if self.task == "binary"
            else {c: self.category == c for c in levels}
        )
