"""The texts of one column, and trials of steps on them."""

from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Callable, Mapping, Sequence

import polars as pl

from prepline.automatic.draft import View
from prepline.errors import PreplineError, PreplineWarning, listed, quote
from prepline.fitting.recipe import Recipe
from prepline.steps.base import Step
from prepline.steps.cleaning.patterns import Extract

_SURVEYED = 600
# Up to this share of the rows may be written otherwise than the rest, and are then taken as missing.
FEW = 0.05


def level_counts(texts: pl.Series) -> dict[str, int]:
    """How many rows hold each text, commonest first."""
    counts = texts.drop_nulls().alias("text").value_counts().sort("count", "text", descending=[True, False])
    return dict(zip(counts["text"].to_list(), counts["count"].to_list(), strict=True))


class Cells:
    """A column's distinct texts, commonest first.

    Attributes:
        some: Texts from across the range of frequencies and spellings, with their counts.
    """

    def __init__(self, name: str, counts: Mapping[str, int]) -> None:
        self.name, self.counts, self.rows = name, counts, sum(counts.values())
        self.some = {text: counts[text] for text in list(counts)[:: -(-len(counts) // _SURVEYED)]}

    def unread(self, steps: Sequence[Step], texts: Mapping[str, int]) -> list[str] | None:
        """Those of these texts that the steps reject; None if the steps cannot be fitted on them."""
        try:
            view = View(Recipe(steps), pl.DataFrame({self.name: list(texts)}))
        except PreplineError:
            return None
        read = set(view.positions.tolist())
        return [text for at, text in enumerate(texts) if at not in read]

    def after(self, step: Extract, reader: Callable[[Cells], list[Step]]) -> list[Step]:
        """A step that takes one part of each text, and the steps that a reader finds for the parts, if any."""
        parts = View(Recipe([step]), pl.DataFrame({self.name: list(self.counts)}))[self.name]
        counts = Counter[str]()
        for (text, count), part in zip(self.counts.items(), parts, strict=True):
            counts[part or text] += count
        steps = reader(Cells(self.name, counts))
        return steps and [step, *steps]

    def best_reader(self, steps: Sequence[Step], most: float = FEW) -> list[Step]:
        """The step that reads the most rows, unless it leaves more than this share, which it makes missing."""
        tried = []
        for step in steps:
            if (left := self.unread([step], self.some)) is None:
                continue
            if len(self.some) < len(self.counts) and (left := self.unread([step], self.counts)) is None:
                continue
            if not left:
                return [step]
            tried.append((sum(self.counts[text] for text in left), left, step))
        if not tried:
            return []
        rows, left, step = min(tried, key=lambda found: found[0])
        if rows > max(most * self.rows, self.rows >= 10):
            return []
        why = f"{step.why} Other values, such as {listed(left[:3])}, are taken as missing."
        if len(left) > 3 or rows <= 3 or any(character.isdigit() for text in left for character in text):
            warnings.warn(f"Column {quote(self.name)}: {why}", PreplineWarning, stacklevel=2)
        return [step.replace(unreadable="missing", why=why)]
