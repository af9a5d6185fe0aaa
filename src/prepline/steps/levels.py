"""End a fit by freezing each category input's levels in the contract."""

from __future__ import annotations

import re
import warnings
from collections.abc import Callable, Collection, Sequence
from typing import Any, Self

import polars as pl

from prepline.algorithms.factorize import FEW
from prepline.algorithms.levels import Levels, typed_texts
from prepline.algorithms.values import PLAIN_NUMBER
from prepline.errors import PreplineWarning, listed, quote
from prepline.program import Expr, Field, Program
from prepline.program.levels import Lookups
from prepline.summaries import Summary

# Categories look like measurements where at least this many are numbers, and at most this many are not.
_MANY_NUMBERS, _FEW_WORDS = 20, 3
_NUMERAL = re.compile(rf"{PLAIN_NUMBER.pattern}|[+-]?[0-9][0-9.,]*")


class Variants(Summary):
    """The texts of a column that are none of some keys, but could be taken for one.

    Attributes:
        texts: Those texts.
    """

    def __init__(self, x: Expr, keys: tuple[tuple[str, ...], ...]) -> None:
        super().__init__(x, options=keys)
        self._keys = keys

    def scan(self, *columns: Any) -> None:
        levels, texts = Levels([], self._keys), columns[0].levels
        few = sum(map(len, self._keys)) <= FEW
        typed = {text for key in levels.known for text in typed_texts(key)} if few else set()
        texts = pl.Series(texts, dtype=pl.String)
        self.texts = set(texts[levels.near(texts)])
        if typed:
            numbers = [float(text) for text in typed if PLAIN_NUMBER.fullmatch(text)]
            close = texts.str.strip_chars().cast(pl.Float64, strict=False).is_in(numbers)
            close |= texts.str.contains(r"(?i)^\s*(true|false)\s*$")
            self.texts |= {text for text in texts.filter(close) if typed.intersection(typed_texts(text))}

    def merge(self, other: Self) -> None:
        self.texts = self.texts | other.texts

    def finish(self) -> None:
        # A key stays only where it competes with another text of training for a typed value, as 1.10 with 1.1.
        keys = Levels([], self._keys).known
        contested = {typed for text in self.texts - keys for typed in typed_texts(text)}
        self.texts = {t for t in self.texts if t not in keys or contested.intersection(typed_texts(t))}


def with_levels(
    program: Program, survey: Callable[[list[Summary]], object], named: Collection[str]
) -> Program:
    """The program with its contract complete.

    An encoder knows every text of training. Another step, such as a formula, knows only those that it names, so
    the training texts that resemble one are kept too: at apply, they must stay what they were in training.

    Args:
        survey: Fills summaries from all the training rows.
        named: The columns that an encoder chose by name.
    """
    lookups = Lookups(program)
    inputs = sorted(lookups.keys, key=lambda x: (x.attrs["field"].name, x.step))
    seen = {}
    for x in inputs:
        field, keys = x.attrs["field"], lookups.keys[x]
        if keys.named:
            seen[x] = Variants(x, (*sorted(keys.named), field.markers))
        if keys.encoded and field.name not in named and field.name != program.target:
            _warn_of_numbers(field, max(keys.encoded, key=len))
    if seen:
        survey(list(seen.values()))
    return lookups.completed({x: tuple(sorted(found.texts)) for x, found in seen.items()})


def _warn_of_numbers(field: Field, levels: Sequence[str]) -> None:
    """Warn where a selector took a column for categories only because it was stored as text."""
    if len(levels) < _MANY_NUMBERS or field.order:
        return
    # Sorted, the words among numbers are at either end.
    texts = [level.strip() for level in (levels if len(levels) <= 200 else [*levels[:100], *levels[-100:]])]
    words, numbers = list[str](), list[str]()
    for text in texts:
        (numbers if _NUMERAL.fullmatch(text) else words).append(text)
        if len(words) > _FEW_WORDS or (text[:1] == "0" and text[1:2].isdigit()):
            return
    if len(numbers) < _MANY_NUMBERS or not (words or any("." in text for text in numbers)):
        return
    name = quote(field.name)
    held, mend = (
        (f"numbers besides {listed(words)}", f"MarkMissing({name}, values=[{listed(words)}])")
        if words
        else ("numbers as text", f'Cast({name}, to="number")')
    )
    if not all(map(PLAIN_NUMBER.fullmatch, numbers)):
        if not any("," in text for text in numbers):
            return  # They are versions or addresses, such as 1.2.3.
        mend = f"{mend} and " * bool(words) + f"ParseNumber({name})"
    warnings.warn(
        f"Column {name} holds {held}, and was encoded as {len(levels):,} categories. To use it as a number, "
        f"start the recipe with {mend}. If they are categories, name the column in the step that encodes it.",
        PreplineWarning,
        stacklevel=7,
    )
