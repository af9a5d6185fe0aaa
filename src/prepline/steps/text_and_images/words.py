"""Features of free text that need no model: its measures, its terms and its words in order."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, Literal, get_args

import numpy as np
from pydantic import Field

from prepline.algorithms.terms import MAX_GRAM, Grams
from prepline.algorithms.words import MAX_SHORTEST, Measure, fold
from prepline.errors import PreplineError
from prepline.program import CATEGORY, Expr
from prepline.program.expr import MAX_WIDTH
from prepline.program.primitives.words import MAX_SEQUENCE, bag_of_terms, text_measure, token_ids, words
from prepline.steps.base import Count, Share
from prepline.steps.column import Block, Built, ColumnStep
from prepline.steps.selectors import categorical
from prepline.summaries.terms import Occupancy, TermCounts

SINGLE_WORDS = Grams("words", 1, 1)
_Gram = Annotated[int, Field(ge=1, le=MAX_GRAM)]
_LONGEST_DEFAULT = 256


def every_word(x: Expr) -> Expr:
    """A text's words in lower case, however short or common."""
    return words(x, shortest=1, lowercase=True, strip_accents=False, stop=())


class TextStats(ColumnStep):
    """Counts that describe a text, named `<column>_<stat>`. Missing text gives missing counts.

    Args:
        stats: Any of "characters" (an accented letter or an emoji is one), "words", "sentences", "digits",
            "capitals", "punctuation", "emoji", and the indicators "question" and "exclamation", which say
            how the text ends. By default, all.

    Examples:
        >>> step = pp.TextStats("note", stats=["characters", "words", "question"])
        >>> pp.Recipe([step]).fit({"note": ["Fine."]}).apply_row({"note": "Is the café open?"})
        array([17.,  4.,  1.])
    """

    stats: Annotated[Sequence[Measure], Field(min_length=1)] = get_args(Measure)

    natural = categorical()
    takes = CATEGORY
    total = True

    def build(self, x: Expr, seen: None) -> Built:
        return {stat: text_measure(x, measure=stat) for stat in self.stats}


class _WordStep(ColumnStep):
    """A step that splits text into words."""

    lowercase: bool = True
    strip_accents: bool = False
    stop_words: Literal["english"] | Sequence[str] = ()

    natural = categorical()
    takes = CATEGORY
    total = True
    counts_rows = True

    def check(self) -> None:
        if isinstance(self.stop_words, str) and self.stop_words != "english":
            raise PreplineError('stop_words is "english" or a list of words.')

    def split(self, x: Expr, shortest: int) -> Expr:
        stop = self.stop_words
        if stop == "english":
            from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

            stop = ENGLISH_STOP_WORDS
        folded = sorted({fold(word, self.lowercase, self.strip_accents) for word in stop})
        return words(
            x, shortest=shortest, lowercase=self.lowercase, strip_accents=self.strip_accents, stop=folded
        )


class BagOfWords(_WordStep):
    """A sparse block with a feature for each term of a text, named `<column>_<term>`.

    A word is a run of letters, marks, digits and underscores in any script. Each emoji is a word, and so is
    each Chinese or Japanese character. Unseen terms are left out, and missing text gives zeros. A column in
    which no term is found is dropped.

    Args:
        weighting: "tfidf" (smoothed, with rows of unit length), "count" or "presence".
        unit: Terms are runs of "words", or of the "characters" in each word and the spaces around it.
        ngrams: The shortest and longest run. By default (1, 1) for words and (3, 5) for characters.
        min_count: Leave out terms that are in fewer training rows.
        max_share: And terms that are in a larger share of them.
        max_terms: And all but this many of the commonest.
        vocabulary: The terms to use, in this order, in place of learned ones.
        buckets: Hash terms into this many numbered features, and keep no vocabulary.
        sublinear: With "tfidf", use 1 + log(count).
        min_length: The shortest word. By default 2, or 1 if the unit is characters.
        lowercase: Ignore case.
        strip_accents: Read "café" as "cafe".
        stop_words: Words to remove before runs are formed: "english", or a list.

    Examples:
        >>> prep = pp.Recipe([pp.BagOfWords("note", weighting="count")]).fit({"note": ["Good, good 👍", "bad"]})
        >>> prep.features, prep.apply_row({"note": "GOOD or bad? Good."})
        (['note_bad', 'note_good', 'note_👍'], array([1., 2., 0.]))
    """

    weighting: Literal["tfidf", "count", "presence"] = "tfidf"
    unit: Literal["words", "characters"] = "words"
    ngrams: tuple[_Gram, _Gram] | None = None
    min_count: Count = 1
    max_share: Share = 1.0
    max_terms: Count | None = 20_000
    vocabulary: Annotated[Sequence[str], Field(min_length=1)] | None = None
    buckets: Annotated[int, Field(ge=1, le=MAX_WIDTH)] | None = None
    sublinear: bool = False
    min_length: Annotated[int, Field(ge=1, le=MAX_SHORTEST)] | None = None

    def check(self) -> None:
        super().check()
        if self.ngrams and self.ngrams[0] > self.ngrams[1]:
            raise PreplineError("ngrams is the shortest run and then the longest, such as (1, 2).")
        if self.sublinear and self.weighting != "tfidf":
            raise PreplineError('sublinear goes only with weighting="tfidf".')
        if self.vocabulary and self.buckets:
            raise PreplineError("give a vocabulary or buckets, and not both.")
        limits = self.changed().keys() & {"min_count", "max_share", "max_terms"}
        if limits and (self.vocabulary or self.buckets):
            raise PreplineError("min_count, max_share and max_terms go only with a learned vocabulary.")

    @property
    def _grams(self) -> Grams:
        return Grams(self.unit, *(self.ngrams or ((1, 1) if self.unit == "words" else (3, 5))))

    def _words(self, x: Expr) -> Expr:
        return self.split(x, self.min_length or (2 if self.unit == "words" else 1))

    def _bag(self, split: Expr, keys: Sequence[str], rows: int = 0, used: np.ndarray | None = None) -> Expr:
        """The block, which is TF-IDF when told how many of the `rows` have `used` each column."""
        return bag_of_terms(
            split,
            **self._grams._asdict(),
            keys=keys,
            buckets=self.buckets or 0,
            scale="presence" if self.weighting == "presence" else "log" if self.sublinear else "count",
            weights=() if used is None else np.log((1 + rows) / (1 + used)) + 1,
            norm=0 if used is None else 2,
        )

    def _given(self) -> list[str]:
        return list(dict.fromkeys(fold(t, self.lowercase, self.strip_accents) for t in self.vocabulary or ()))

    def needs(self, x: Expr) -> TermCounts | Occupancy | None:
        if not self.buckets and not self.vocabulary:
            return TermCounts(self._words(x), self._grams)
        return Occupancy(self._bag(self._words(x), self._given())) if self.weighting == "tfidf" else None

    def build(self, x: Expr, seen: TermCounts | Occupancy | None) -> Built:
        keys = self._given()
        if seen is None:
            return Block(self._bag(self._words(x), keys), keys)
        # The words that were learned from are used again, so that adjusting splits no text twice.
        if isinstance(seen, Occupancy):
            return Block(self._bag(seen.exprs[0].args[0], keys, seen.rows, seen.used), keys)
        kept = seen.commonest(self.max_terms, self.min_count, self.max_share).sort("term")
        keys = list(self.choices.levels(fresh := kept["term"].to_list(), "term"))
        self.learned(terms=len(keys), left_out=seen.terms.height - kept.height)
        if not keys:
            self.note("has no term to count, and is dropped.")
            return None
        used = kept["rows"].to_numpy() if self.weighting == "tfidf" else None
        if used is not None and keys != fresh:
            rows = dict(seen.terms.select("term", "rows").iter_rows())
            used = np.array([rows.get(term, 0) for term in keys])
        return Block(self._bag(seen.exprs[0], keys, seen.rows, used), keys)


class TokenSequence(_WordStep):
    """A text's words in order, as a fixed number of integer ids for a network's embedding layer.

    Padding at the end is 0, an unknown word is 1, and known words count up from 2, commonest first. Missing
    text is all padding. `describe` gives the number of `ids`, which is the size of the embedding layer.

    Args:
        length: How many ids. Later words are cut. By default that of the longest training text, up to 256.
        min_count: Words in fewer training rows are unknown, so that training meets the unknown id too.
        max_words: So are all but this many of the commonest.
        lowercase: Ignore case.
        strip_accents: Read "café" as "cafe".
        stop_words: Words to remove: "english", or a list.

    Examples:
        >>> prep = pp.Recipe([pp.TokenSequence("note", length=4)]).fit({"note": ["so so good", "so good"]})
        >>> prep.apply_row({"note": "Not so good"})
        array([1., 2., 3., 0.])
    """

    length: Annotated[int, Field(ge=1, le=MAX_SEQUENCE)] | None = None
    min_count: Count = 2
    max_words: Count | None = 20_000

    def needs(self, x: Expr) -> TermCounts:
        return TermCounts(self.split(x, 1), SINGLE_WORDS)

    def build(self, x: Expr, seen: TermCounts) -> Built:
        keys = self.choices.levels(seen.commonest(self.max_words, self.min_count)["term"].to_list(), "word")
        length = self.length or self.choices.value("length", max(1, min(int(seen.longest), _LONGEST_DEFAULT)))
        self.learned(ids=len(keys) + 2, length=length)
        if seen.longest > length:
            self.note(f"has up to {seen.longest:,} words, and is cut to {length:,}.")
        return Block(token_ids(seen.exprs[0], keys=keys, length=length))
