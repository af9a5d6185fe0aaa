"""Find the trained level that another spelling, or a typed value, stands for."""

from __future__ import annotations

import contextlib
import datetime as dt
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from prepline.algorithms.values import ISO_DATE, PLAIN_NUMBER, number_text

if TYPE_CHECKING:
    import polars as pl

    from prepline.algorithms.vocabulary import Vocabulary

# The characters that `str.strip` removes.
SPACES = (
    "\t\n\x0b\x0c\r\x1c\x1d\x1e\x1f \x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000"
)


def normalized(text: str) -> str:
    """A text without outer spaces, in Unicode's composed form."""
    return unicodedata.normalize("NFC", text.strip())


def typed_texts(level: str) -> list[str]:
    """How `level_text` writes the boolean, number or date that a reader could make of this text."""
    text = level.strip()
    if text.lower() in ("true", "false"):
        return [text.lower()]
    if PLAIN_NUMBER.fullmatch(text):
        if not (digits := text.lstrip("+-")).isdigit():
            return [number_text(float(text))]
        return ["-" * (text[0] == "-") + whole if (whole := digits.lstrip("0")) else "0"]
    if ISO_DATE.match(text):
        with contextlib.suppress(ValueError):
            moment = dt.datetime.fromisoformat(text)
            return [str(moment), *([str(moment.date())] if str(moment).endswith(" 00:00:00") else [])]
    return []


class Levels:
    """The texts that a program knows in one column. Each index is built when it is first needed.

    Args:
        trained: Groups of texts that training held. They are shared with the program, and not copied.
        named: Groups of texts that the recipe names, which training need not have held.
    """

    def __init__(self, trained: Sequence[Sequence[str]], named: Sequence[Sequence[str]]) -> None:
        self._trained, self._groups = trained, [*trained, *named]

    def __eq__(self, other: object) -> bool:
        return other is self or (isinstance(other, Levels) and other.known == self.known)

    def __hash__(self) -> int:
        return 0  # A field is hashed often, and its name tells it apart.

    def __reduce__(self) -> tuple[type[Levels], tuple[Sequence[Sequence[str]], ...]]:
        return Levels, (self._trained, self._groups[len(self._trained) :])

    @cached_property
    def known(self) -> frozenset[str]:
        """All the levels."""
        return frozenset(chain.from_iterable(self._groups))

    @cached_property
    def irregular(self) -> dict[str, list[str]]:
        """For each normalized text that is not simply its own level, all the levels that normalize to it."""
        found: dict[str, list[str]] = defaultdict(list)
        for level in chain.from_iterable(self._groups):
            if (form := normalized(level)) != level and level not in found[form]:
                found[form].append(level)
        return {form: [*own, form] if form in self.known else own for form, own in found.items()}

    def of_text(self, text: str) -> str:
        """The text if it is a level; else the one level that normalizes as it does; else the text."""
        if text in self.known or not (form := normalized(text)):
            return text
        if (fits := self.irregular.get(form)) is not None:
            return fits[0] if len(fits) == 1 else text
        return form if form in self.known else text

    @cached_property
    def of_typed(self) -> dict[str, str | None]:
        """The level for a typed value, by its `level_text`, where those two differ. None if several levels fit.

        A recipe may name many spellings of one value, as "1" and "1.0" for true. Those do not compete.
        """
        found = defaultdict(set)
        for level in chain.from_iterable(self._groups):
            if not level.isdigit() or level[0] == "0":
                for text in typed_texts(level):
                    if text != level:
                        found[text].add(level)
        trained = frozenset(chain.from_iterable(self._trained) if found else ())
        levels: dict[str, str | None] = {}
        for text, fits in found.items():
            if text not in self.known:
                levels[text] = min(fits) if len(fits) == 1 else None
            elif len((fits | {text}) & trained) > 1:
                levels[text] = None
        return levels

    def near(self, texts: pl.Series) -> np.ndarray:
        """The places of the texts that are no level, but normalize as one does."""
        unseen = np.flatnonzero((self._exact.places(texts) < 0) & texts.is_not_null().to_numpy())
        return unseen[self._loose.places(_all_normalized(texts[unseen])) >= 0] if len(unseen) else unseen

    @cached_property
    def _series(self) -> pl.Series:
        import polars as pl  # Loading a program and applying it to a row do without Polars.

        return pl.concat([pl.Series(group, dtype=pl.String) for group in self._groups])

    @cached_property
    def _exact(self) -> Vocabulary:
        return _vocabulary(self._series)

    @cached_property
    def _loose(self) -> Vocabulary:
        forms = _all_normalized(self._series)
        return self._exact if forms.equals(self._series) else _vocabulary(forms)


def _vocabulary(texts: pl.Series) -> Vocabulary:
    from prepline.algorithms.vocabulary import Vocabulary

    return Vocabulary(texts.unique())


def _all_normalized(texts: pl.Series) -> pl.Series:
    bare = texts.str.strip_chars(SPACES)
    return bare.str.normalize("NFC") if bare.str.contains(r"[^\x00-\x7f]").any() else bare
