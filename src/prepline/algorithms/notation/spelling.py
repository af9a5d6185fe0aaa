"""When two spellings are the same name."""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

_INVISIBLE = re.compile("[\u00ad\u200b\u2060\ufeff]")
# Only on Latin letters: in other scripts a mark makes another letter.
_ACCENTS = re.compile("(?<=[A-Za-z])[\u0300-\u036f]+")
_STROKES = str.maketrans("øØłŁđĐı’‘“”–—", "oOlLdDi''\"\"--")
# What sets names apart however alike the rest is: numbers, grades such as II or B, and signs.
_TELLING = re.compile(r"(?:(?<!\w)-)?\d(?:[-.,/]?\d)*|(?<![\w'])(?:[ivx]{2,4}|\w)(?![\w'])|[<>=+#]|-$")
_FILLER = re.compile(r"[-\s_.,'/]")
_NEGATIONS = ("a", "anti", "dis", "il", "im", "in", "ir", "no", "non", "not", "un")
# A longer text is not a name, and is matched only exactly.
_LONGEST = 200


def tidy(text: str, case: bool, accents: bool, special: bool) -> str | None:
    """A text with single spaces, and without its case, accents or special characters; None if nothing is left."""
    if not text.isascii():
        text = unicodedata.normalize("NFKD", _INVISIBLE.sub("", text))
        text = unicodedata.normalize("NFC", _ACCENTS.sub("", text).translate(_STROKES) if accents else text)
    if case:
        text = text.casefold()
    if special:
        kept = (c if unicodedata.category(c)[0] in "LNM" else "" if c in "'’" else " " for c in text)
        text = "".join(kept)
    return " ".join(text.split()) or None


def letters(name: str) -> str:
    """A name without what only parts its words, so that mid-west is midwest."""
    return _FILLER.sub("", name)


class Matcher:
    """Finds the known name that a spelling is closest to.

    Args:
        similarity: The least share of characters that need no edit. Swapping two neighbours is one edit.
    """

    def __init__(self, names: Iterable[str], similarity: float) -> None:
        from rapidfuzz import process
        from rapidfuzz.distance import OSA

        self._extract, self._edits, self._least = process.extract, OSA, max(similarity - 1e-6, 0.0)
        self.names: list[str] = []
        self._places: dict[str, int] = {}
        self._groups: dict[tuple[str, ...], dict[int, str]] = defaultdict(dict)
        for name in names:
            self.add(name)

    def add(self, name: str) -> None:
        """Know one more name."""
        self._places[name] = len(self.names)
        self._groups[tuple(_TELLING.findall(name.lower()))][len(self.names)] = letters(name)
        self.names.append(name)

    def __call__(self, text: str) -> int:
        """The place of the closest name; -1 if none is close enough, or two are equally close."""
        if text in self._places or len(text) > _LONGEST:
            return self._places.get(text, -1)
        alike = self._groups.get(tuple(_TELLING.findall(text.lower())), {})
        scorer = self._edits.normalized_similarity
        near = self._extract(letters(text), alike, scorer=scorer, limit=5, score_cutoff=self._least)
        best = [
            (score, place)
            for _, score, place in near
            if score == 1 or self._has_same_words(text, self.names[place])
        ]
        return best[0][1] if len(best) == 1 or (best and best[0][0] > best[1][0]) else -1

    def _has_same_words(self, one: str, other: str) -> bool:
        """Shared words must not make "southern plains" the "northern plains", so those that differ decide."""
        few, many = sorted((_FILLER.sub(" ", name).split() for name in (one, other)), key=len)
        if len(few) == len(many):
            return all(map(self._is_slip, few, many))
        for end in (0, -1):
            while few and few[end] == many[end]:
                del few[end], many[end]
        a, b = "".join(few), "".join(many)
        allowed = max(1.0, (1 - self._least) * max(map(len, many)))
        return self._is_slip(a, b) and self._edits.distance(a, b) <= allowed

    def _is_slip(self, one: str, other: str) -> bool:
        short, long = sorted((one, other), key=len)
        if long.endswith(short) and long.removesuffix(short).lower() in _NEGATIONS:
            return False
        # Even in a short word, one letter dropped, added or swapped is a slip. One that is changed may not be.
        if self._edits.distance(short, long) == 1 and (
            len(short) < len(long) or sorted(short) == sorted(long)
        ):
            return True
        return self._edits.normalized_similarity(short, long) >= self._least
