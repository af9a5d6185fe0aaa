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
_TELLING = re.compile(r"\d+|(?<![\w'])(?:[ivx]{2,4}|\w)(?![\w'])|[<>=+#]|-$")
_FILLER = re.compile(r"[-\s_.,'/]")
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


class Matcher:
    """Finds the known name that a spelling is closest to.

    Args:
        similarity: The least share of characters that need no edit. Swapping two neighbours is one edit.
    """

    def __init__(self, names: Iterable[str], similarity: float) -> None:
        from rapidfuzz import process
        from rapidfuzz.distance import OSA

        self._extract, self._score, self._similarity = process.extract, OSA.normalized_similarity, similarity
        self._places: dict[str, int] = {}
        self._groups: dict[tuple[str, ...], tuple[list[str], list[int]]] = defaultdict(lambda: ([], []))
        for name in names:
            self.add(name)

    def add(self, name: str) -> None:
        """Know one more name."""
        place = self._places.setdefault(name, len(self._places))
        bodies, places = self._groups[tuple(_TELLING.findall(name.lower()))]
        bodies.append(_FILLER.sub("", name))
        places.append(place)

    def __call__(self, text: str) -> int:
        """The place of the closest name; -1 if none is close enough, or two are equally close."""
        if text in self._places or len(text) > _LONGEST:
            return self._places.get(text, -1)
        bodies, places = self._groups.get(tuple(_TELLING.findall(text.lower())), ([], []))
        cutoff = max(self._similarity - 1e-6, 0.0)
        best = self._extract(_FILLER.sub("", text), bodies, scorer=self._score, limit=2, score_cutoff=cutoff)
        return places[best[0][2]] if len(best) == 1 or (best and best[0][1] > best[1][1]) else -1
