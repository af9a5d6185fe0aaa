"""Say what is missing, and reject rows that lack too much."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import field
from typing import Literal

import numpy as np

from prepline.algorithms.values import EXACT, PLAIN_NUMBER, level_text
from prepline.errors import PreplineError
from prepline.program import BOOLEAN, CATEGORY, DATE, NUMBER, Column, Expr, ops
from prepline.steps.base import Level, Share
from prepline.steps.column import SelectingStep
from prepline.steps.formulas.functions import literal_like
from prepline.steps.selectors import everything
from prepline.steps.table import Table

_USUAL = ("NA", "N/A", "n/a", "NaN", "nan", "null", "NULL", "Null", "#N/A", "?")


class MarkMissing(SelectingStep):
    """Treat some spellings and sentinel codes as missing.

    On an input it acts before the contract: a column of numbers and "?" becomes a number.

    Args:
        values: The texts and numbers that mean missing, or a mapping from column to them. A date is
            written as ISO text. By default: NA, N/A, NaN, null, #N/A and ?.

    Examples:
        >>> prep = pp.Recipe([pp.MarkMissing("days", values=[999, "?"])]).fit({"days": ["3", "?", "999"]})
        >>> prep.apply_matrix({"days": [999, "?", 5]}).ravel()
        array([nan, nan,  5.])
    """

    values: Level | Sequence[Level] | Mapping[str, Level | Sequence[Level]] = field(
        default=_USUAL, kw_only=False
    )

    natural = everything()

    def check(self) -> None:
        if self.columns is not None and isinstance(self.values, Mapping):
            raise PreplineError("the mapping in values names the columns, so leave columns out.")

    def fit(self, table: Table) -> None:
        if isinstance(self.values, Mapping):
            given = {name: own for key, own in self.values.items() for name in table.select(key)}
        else:
            names = table.select(self.columns, self.natural, blocks=self.columns is None)
            given = {name: self.values for name in names if not table[name].width}
        marked = {
            name: tuple(level_text(v) for v in (own if isinstance(own, list | tuple) else [own]))
            for name, own in given.items()
        }
        raw = {name: table[name].attrs["field"].name for name in marked if table[name].op == "input"}
        early = {name: _beyond_numbers(marked[name], table[name]) for name in raw}
        reread = table.training.inputs.settle({raw[name]: texts for name, texts in early.items() if texts})
        table.training.guard(reread.values())
        made = {}
        for name, texts in marked.items():
            x = reread.get(raw[name], table[name]) if name in raw else table[name]
            made[name] = [Column(name, x if x.op == "input" and x.kind == CATEGORY else _without(x, texts))]
        for name, columns in table.replace(made).items():
            table.undo(name, columns, lambda features: features[0])


def _beyond_numbers(texts: Sequence[str], x: Expr) -> tuple[str, ...]:
    """The markers that an input's contract must know. A number's finite sentinels are compared as numbers."""
    return tuple(text for text in texts if x.kind != NUMBER or not PLAIN_NUMBER.fullmatch(text))


def _without(x: Expr, texts: Sequence[str]) -> Expr:
    if x.kind == CATEGORY:
        return ops.recode(x, dict.fromkeys(texts))
    codes = _codes(x, texts)
    return ops.where(ops.is_in(x, codes), None, x) if codes else x


def _codes(x: Expr, texts: Sequence[str]) -> list[float]:
    """The values that these texts stand for, where `x` can hold them."""
    if x.kind == BOOLEAN:
        return [float(text == "true") for text in texts if text in ("true", "false")]
    codes = []
    if x.kind == DATE:
        for text in texts:
            with contextlib.suppress(PreplineError):
                codes.append(literal_like(text, x).value)
    elif x.kind == NUMBER:
        codes = [float(text) for text in texts if PLAIN_NUMBER.fullmatch(text)]
        # A column stored as float32 holds -999.9 as its nearest value. The neighbour of a whole code is a
        # whole number in its own right.
        near = [float(np.float32(code)) for code in codes if 1e-37 < abs(code) < 1e38]
        codes += [code for code in near if not code.is_integer() or abs(code) > EXACT]
    return list(dict.fromkeys(codes))


class DropMissingRows(SelectingStep):
    """Reject the rows that lack too many of these columns.

    Args:
        how: "any", "all", or a share: a row goes when more than that share of the columns is missing.

    Examples:
        >>> prep = pp.Recipe([pp.DropMissingRows()]).fit({"a": [1.0], "b": [2.0]})
        >>> prep.screen({"a": [1, None], "b": [2, 3]})[1].row(0)
        (1, 'DropMissingRows (step 1)', 'a', None, 'is missing')
    """

    how: Literal["any", "all"] | Share = "any"

    natural = everything()
    takes = None

    def fit(self, table: Table) -> None:
        whole = table.select(self.columns, blocks=True)
        count = sum(table[name].width or 1 for name in whole)
        names = table.select([name for name in whole if table[name].nullable])
        gaps = {name: ops.is_missing(table[name]) for name in names}
        if self.how == "any":
            for name, gap in gaps.items():
                table.reject(name, gap, "is missing")
        elif self.how == "all":
            if gaps and len(gaps) == count:
                table.reject(
                    min(gaps), ops.combine(ops.both, gaps.values()), "is missing, with all the others"
                )
        elif gaps:
            too_many = ops.total(gaps.values()) > math.floor(self.how * count + 1e-9)
            for name, gap in gaps.items():
                table.reject(name, gap & too_many, f"is missing, with over {self.how:.0%} of the row")
