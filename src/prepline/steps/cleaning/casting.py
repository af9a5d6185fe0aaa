"""Change the kind of a column."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Literal

from prepline.algorithms.values import BLANKS, level_text
from prepline.errors import PreplineError, listed
from prepline.program import BOOLEAN, CATEGORY, NUMBER, Expr, ops
from prepline.steps.base import Level
from prepline.steps.cleaning.reading import ReadingStep, number_reading
from prepline.steps.selectors import numeric
from prepline.steps.table import Table

_TRUE = ("true", "yes", "y", "t", "on", "1", "1.0")
_FALSE = ("false", "no", "n", "f", "off", "0", "0.0")


def _cases(words: Sequence[str]) -> list[str]:
    return [form for word in words for form in (word, word.upper(), word.title())]


class Cast(ReadingStep):
    """Make a column a category, a number or an indicator. Nothing is rounded, and missing stays missing.

    Args:
        to: "category" (20, 20.0 and "20" are one), "number", "integer" (a number that must be whole) or
            "boolean". Left without columns, it takes the numbers to categories, and the text to the others.
        true: For "boolean", the values that are true. By default: true, yes, y, t, on and 1.
        false: Those that are false. By default: false, no, n, f, off and 0.
        unreadable: "reject" the row of a value that cannot be converted, or make the value "missing".

    Examples:
        >>> recipe = pp.Recipe([pp.Cast("class", to="category"), pp.Cast("lift", to="boolean")])
        >>> recipe.fit_adjust({"class": [20, 60], "lift": ["Yes", "N"]})[1].rows()
        [('20', 1), ('60', 0)]
    """

    to: Literal["category", "number", "integer", "boolean"]
    true: Sequence[Level] | Level | None = None
    false: Sequence[Level] | Level | None = None

    def check(self) -> None:
        if self.to != BOOLEAN and (self.true, self.false) != (None, None):
            raise PreplineError('true and false need to="boolean".')
        if both := set(self._words(self.true)) & set(self._words(self.false)):
            raise PreplineError(f"{listed(sorted(both))} cannot be both true and false.")

    def chosen(self, table: Table) -> dict[str, Expr]:
        natural = numeric() if self.to == CATEGORY else self.natural
        return {name: table.read(name) for name in table.select(self.columns, natural)}

    def build(self, x: Expr, seen: None) -> Expr:
        if self.to == CATEGORY:
            return self.table.read(self.column, CATEGORY)
        if self.to == BOOLEAN:
            return self._truth(x)
        # Plain numbers in an input need no parser, so the program can still be exported.
        plain = self.table.training.reread(x, NUMBER) if self.unreadable == "reject" else None
        if x.kind == CATEGORY and plain is None:
            y = self.amount(number_reading(x, "plain"), x, "has a unit, which needs ParseNumber")
        else:
            y = self.number()
        return y if self.to == NUMBER else self.sound(y, x, {"is not a whole number": ops.floor(y) != y})

    def _truth(self, x: Expr) -> Expr:
        fault = "is not true or false"
        if x.kind != CATEGORY and self.true is None and self.false is None:
            y = x if x.kind == BOOLEAN else self.number()
            return y if y.kind == BOOLEAN else self.sound(y == 1, x, {fault: (y != 0) & (y != 1)})
        text = self.table.read(self.column, CATEGORY)
        meanings = dict.fromkeys(_cases([" ", "NaN", *sorted(BLANKS - {""})]), math.nan)
        for declared, usual, value in [(self.true, _TRUE, 1.0), (self.false, _FALSE, 0.0)]:
            meanings |= dict.fromkeys(_cases(usual), value) if declared is None else {}
        meanings |= dict.fromkeys(self._words(self.true), 1.0) | dict.fromkeys(self._words(self.false), 0.0)
        y = ops.lookup(text, meanings, default=-1.0)
        return self.sound(y == 1, text, {fault: y < 0})

    @staticmethod
    def _words(declared: Sequence[Level] | Level | None) -> list[str]:
        values = declared if isinstance(declared, tuple) else () if declared is None else (declared,)
        return [level_text(value) for value in values]
