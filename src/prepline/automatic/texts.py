"""Choose features for categories, lists and free text."""

from __future__ import annotations

import re
from collections import Counter
from typing import Any, Literal

import numpy as np
import polars as pl

from prepline.algorithms.evidence import codes_of, is_thin
from prepline.algorithms.values import sorted_levels
from prepline.automatic import lists
from prepline.automatic.cells import level_counts
from prepline.automatic.draft import Draft, View, named
from prepline.automatic.numbers import short
from prepline.automatic.scales import scale_order
from prepline.errors import listed
from prepline.program import CATEGORY, LIST
from prepline.steps.base import Step
from prepline.steps.categories.encoding import OneHot, Ordinal
from prepline.steps.categories.frequency import CountEncode
from prepline.steps.categories.lists import ListStats, MultiHot
from prepline.steps.categories.native import NativeCategories
from prepline.steps.categories.target_encoding import TargetEncode
from prepline.steps.cleaning.shaping import Derive, Drop
from prepline.steps.cleaning.spelling import CleanCategories
from prepline.steps.formulas.formula import col
from prepline.steps.selection.extraction import Svd
from prepline.steps.text_and_images.words import BagOfWords, TextStats

# Up to this many levels, one indicator for each says all there is to say.
_FEW = 30
# A column gets at most this many formulas that each look for a word.
_TESTS = 200


class Texts:
    """The text columns, by what they hold. `encode` adds the steps that make numbers, and `expand` the rest.

    Args:
        complete: All the levels of each column that has few, if all the rows were seen.
        native: Whether categories stay so, in place of their indicators and codes.
    """

    def __init__(self, draft: Draft, view: View, complete: dict[str, list[str]], native: bool) -> None:
        self._draft, self._view, self._native = draft, view, native
        self.lists = dict.fromkeys(view.of(LIST), ",")
        self.levels: dict[str, int] = {}
        self.prose: list[str] = []
        self.spaced: list[str] = []  # Free text, for engines that can only split it at spaces.
        self.phrases: list[str] = []
        self.scales: dict[str, list[str]] = {}
        bare = [step for step in draft.recipe.steps if step.why == lists.BRACKETS]
        self._bracketed = [name for step in bare for name in named(step)]
        for name in view.of(CATEGORY):
            distinct = view[name].drop_nulls().unique().sort()
            some = distinct.gather_every(len(distinct) // 2000 + 1).to_list()
            words = np.mean([len(text.split()) for text in some] or [0])
            unique = len(distinct) > max(_FEW, view[name].count() / 2)
            mark = None if name in draft.declared else lists.separator(some, name in self._bracketed)
            is_prose = unique and words >= 7 and _share_words(some)
            if mark and draft.runs(view, name, [MultiHot(name, separator=mark)], "lists"):
                self.lists[name] = mark
            elif is_prose and draft.runs(view, name, [BagOfWords(name)]):
                self.prose.append(name)
            elif is_prose and draft.runs(view, name, _plain_words(name), "free text"):
                self.spaced.append(name)
            else:
                self.levels[name] = len(distinct)
                if len(distinct) > _FEW and words >= 1.5:
                    self.phrases.append(name)
                declared = list(view.orders.get(name, ()))
                if len(declared) > _FEW:  # A slice of a larger table still declares all of its levels.
                    held = set(distinct.to_list())
                    declared = [level for level in declared if level in held]
                if declared != sorted_levels(declared):
                    self.scales[name] = declared
                elif order := scale_order(complete.get(name, [])):
                    self.scales[name] = order
        self._singular = {name for name, count in self.levels.items() if count > max(_FEW, 0.9 * view.height)}
        if len(self._singular) == len(view.kinds):
            self._singular = set()  # They are all there is.
        periods = [
            name
            for name in self.levels
            if name not in self._singular and view.is_period(codes_of(view[name]))
        ]
        self._periods = periods if len(periods) + len(self._singular) < len(view.kinds) else []
        for name in self._periods:
            del self.levels[name]
            self.scales.pop(name, None)
        supervised = draft.can_average(view) and view.height >= 30
        least = {"tree": 6, "neighbors": 1}.get(draft.model, _FEW)
        self.averaged = [
            name
            for name, count in self.levels.items()
            if supervised and count > least and name not in self._singular and self._may_help(name)
        ]

    def _may_help(self, name: str) -> bool:
        codes = codes_of(self._view[name])
        # A mean of pure noise would be scaled up to look like a feature.
        return self._draft.model != "linear" or self._view.evidence.explained(codes, 10) > 0

    def _is_thin(self, name: str) -> bool:
        return is_thin(codes_of(self._view[name]), self._view.groups)

    def _common(self, rows: int) -> dict[str, Any]:
        """The limit for levels of fewer rows. With weights it is a share, so that their unit does not matter."""
        if self._view.weights is None or rows == 1:
            return {"min_count": rows}
        return {"min_share": short(min(1, (rows - 0.5) / self._draft.rows))}

    def encode(self) -> None:
        """Add the features that are single numbers, and are then scaled like any other."""
        draft = self._draft
        for name, order in sorted(self.scales.items(), key=lambda item: item[1]):
            why = f"An ordered scale: {' < '.join(order)}."
            draft.add(Ordinal, name, why, order=order, unseen=len(order) // 2, keep=True)
        many = [name for name, count in self.levels.items() if count > _FEW and name not in self._singular]
        if draft.model == "tree" or self._view.target is None or not draft.cross_fits:
            draft.add(CountEncode, many, "How common a level is.", keep=True)
        if draft.model == "tree" and not self._native:
            unranked = [name for name in many if name not in self.scales and not self._is_thin(name)]
            draft.add(Ordinal, unranked, "A code, so that one split can part many levels.", keep=True)
        draft.add(TargetEncode, self.averaged, "Each level's mean target, cross-fitted.", keep=True)
        for name, separator in self.lists.items():
            amounts = ["sum", "mean", "min", "max"] * lists.are_amounts(self._view[name], separator)
            draft.add(ListStats, name, "Lists.", separator=separator, stats=["length", *amounts], keep=True)
        lengths = {
            length: col(length).fill(0)
            for length in (f"{name}_length" for name in self.lists if name in self._bracketed)
        }
        draft.add(Derive, lengths, "Empty brackets hold no items.")
        stats: list[Literal["words", "question", "exclamation"]] = ["words", "question", "exclamation"]
        draft.add(TextStats, self.prose, "Free text.", stats=stats, keep=True)

    def expand(self) -> None:
        """Add the indicators and the wide features, which are left unscaled, and drop the text."""
        draft, model = self._draft, self._draft.model
        narrow = model in ("tree", "neighbors")
        # A dense matrix of this many features for each column stays well within memory.
        most = int(np.clip(2e7 / draft.rows, 40, 100 if narrow else 500))
        weigh = self._view.weight_of
        least = 1 if draft.rows < 100 else 2 if draft.rows < 5000 else 5
        for name, separator in self.lists.items():
            why = "An indicator for each common item."
            draft.add(
                MultiHot, name, why, separator=separator, **self._common(max(least, 3)), max_levels=most
            )
        for name in self.prose:
            terms: dict[str, Any] = {
                "ngrams": (1, 2),
                "min_count": weigh(2),
                "sublinear": True,
                "max_terms": 10_000,
            }
            draft.add(BagOfWords, name, "The words of free text.", **terms)
            why = "Their main directions."
            draft.add(Svd, name, why, components=50 if narrow else 300, prefix=draft.name(f"{name}_topic"))
        for name in self.phrases if model != "neighbors" else ():
            why = "The words that many levels share."
            terms = {
                "min_count": weigh(5),
                "min_length": 1,
                "max_terms": most,
                "weighting": "presence" if narrow else "tfidf",
            }
            split = MultiHot(name, separator=" ", max_levels=most, keep=True, why=why, **self._common(5))
            options = BagOfWords(name, keep=True, why=why, **terms), split
            step = next((step for step in options if draft.runs(self._view, name, [step])), None)
            draft.extend([step] if step else self._word_tests(name, min(most, _TESTS), why))
        for name in self.spaced:
            draft.extend(_plain_words(name, max_levels=most, **self._common(max(least, 3))))
        done = {*self._singular, *(name for name in self.averaged if model == "neighbors")}
        done |= {name for name in self.averaged if model == "tree" and self.levels[name] > _FEW}
        # Among many thin levels a tree would split on noise, so their mean targets still stand for them.
        done -= {name for name in done - self._singular if self._native and not self._is_thin(name)}
        rest = [name for name in self.levels if name not in done]
        draft.add(NativeCategories, rest if self._native else [], "The model splits on these levels itself.")
        few = [name for name in rest if not self._native and self.levels[name] <= _FEW]
        many = [name for name in rest if not self._native and self.levels[name] > _FEW]
        why = "An indicator for each level, and for missing. Levels too rare to learn from are pooled."
        draft.add(OneHot, few, why, **self._common(5 if draft.rows >= 1000 else 1))
        why = "An indicator for each common level."
        draft.add(OneHot, many, why, **self._common(least), max_levels=most, unseen="other")
        averaged = [name for name in self.levels if name in done - self._singular]
        draft.add(Drop, averaged, f"No indicators for {listed(averaged)}: their mean targets stand for them.")
        singular = [name for name in self.levels if name in self._singular]
        draft.add(
            Drop, singular, f"No indicators for {listed(singular)}: nearly every row has its own level."
        )
        why = f"Dropped, as their levels follow one another in time and will not recur: {listed(self._periods)}."
        draft.add(Drop, self._periods, why)

    def _word_tests(self, name: str, most: int, why: str) -> list[Step]:
        """A formula for each shared word, for engines that cannot split a text."""
        rows, levels = Counter[str](), Counter[str]()
        for level, count in level_counts(self._view[name]).items():
            words = sorted({word for word in level.split(" ") if word})
            rows.update(dict.fromkeys(words, count))
            levels.update(words)
        shared = [word for word, count in rows.most_common() if count >= 5 and levels[word] > 1][:most]
        padded = " " + col(name) + " "
        tests = {
            self._draft.name(f"{name}_has_{word}"): padded.contains(f" {word} ").fill(False)
            for word in shared
        }
        return [Derive(tests, why=why)] if tests else []


def _plain_words(name: str, **limits: Any) -> list[Step]:
    return [
        CleanCategories(
            name, accents=False, special=True, why="Free text, in lower case and without punctuation."
        ),
        MultiHot(name, separator=" ", why="An indicator for each common word.", **limits),
    ]


def _share_words(texts: list[str]) -> bool:
    """Whether some word is in enough texts for every fold to learn it."""
    counts = Counter(word for text in texts for word in set(re.findall(r"\w\w+", text.lower())))
    return max(counts.values(), default=0) >= 5


def all_levels(texts: pl.Series) -> list[str]:
    """A column's levels, if it has few enough to be a scale."""
    levels = texts.drop_nulls().unique()
    return sorted(levels.to_list()) if len(levels) <= _FEW else []
