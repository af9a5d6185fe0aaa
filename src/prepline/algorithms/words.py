"""Split text into words, and measure it, in every script.

Python and Polars disagree on what a letter is, and on the Unicode version. So Polars is given only text of
long-settled characters, with Python's list of their letters, and any other text is decided here.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from itertools import chain, groupby
from typing import Literal

from prepline.deferred import pl

MAX_SHORTEST = 20
_PICTURE = (
    "[\u231a\u231b\u23e9-\u23fa\u2600-\u27bf\u2b05-\u2b07\u2b1b\u2b1c\u2b50\u2b55\U0001f000-\U0001faff]"
)
# A picture takes skin tones and tags; pictures join into one by U+200D; a flag is two letters.
_TONED = f"{_PICTURE}[\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f]*"
_EMOJI = re.compile(f"[\U0001f1e6-\U0001f1ff]{{2}}|{_TONED}(?:\u200d{_TONED})*")
# Chinese and Japanese put no space between words, so each character counts as one.
_UNSPACED = "\u3041-\u3096\u30a1-\u30fa\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
# Latin, Greek, Cyrillic, Hebrew, Arabic, Korean and common signs. They hold no mark, emoji or unspaced script,
# and no character that normalizing changes, or whose lower case is long or depends on its place.
_SETTLED = (
    (0x0000, 0x012F), (0x0131, 0x02FF), (0x0388, 0x03A1), (0x03A4, 0x03FC), (0x0400, 0x0482),
    (0x048A, 0x052F), (0x05D0, 0x05EA), (0x060C, 0x060C), (0x061F, 0x064A), (0x0660, 0x066F),
    (0x0671, 0x06D3), (0x2010, 0x205E), (0x20AC, 0x20AC), (0x2C65, 0x2C66), (0xAC00, 0xD7A3),
)  # fmt: skip
_UNUSUAL = re.compile("[^" + "".join(f"\\u{low:04x}-\\u{high:04x}" for low, high in _SETTLED) + "]")
_STYLES = re.compile("[\ufe0e\ufe0f]")
_ACCENTS = re.compile("[\u0300-\u036f]")
_ASCII_WORD = "0-9A-Za-z_"


def _class_of(spans: Iterable[tuple[int, int]], belongs: Callable[[str], object]) -> str:
    """The characters of these spans that pass a test, as ranges for a regular expression."""
    runs = (groupby(map(chr, range(low, high + 1)), lambda c: bool(belongs(c))) for low, high in spans)
    kept = (list(run) for inside, run in chain.from_iterable(runs) if inside)
    return "".join(f"{run[0]}-{run[-1]}" for run in kept)


@cache
def _marks() -> str:
    """Combining marks, such as the vowel signs of Hindi, which Python's word class lacks."""
    return _class_of([(0x300, 0x1FFFF), (0xE0100, 0xE01EF)], lambda c: unicodedata.category(c)[0] == "M")


@cache
def _settled_letters() -> str:
    return _class_of(_SETTLED, re.compile(r"\w").match)


@cache
def _piled_marks() -> re.Pattern[str]:
    """Normalizing a run of marks takes quadratic time, and no language puts over 30 on a letter."""
    mark = f"[{_marks()}\uff9e\uff9f]"
    return re.compile(f"({mark}{{30}}){mark}+")


def fold(text: str, lowercase: bool = False, strip_accents: bool = False) -> str:
    """The one spelling of a text that can be encoded in several ways."""
    if not text.isascii():
        if _UNUSUAL.search(text):
            text = _piled_marks().sub(r"\1", _STYLES.sub("", text))
        if strip_accents:
            text = _ACCENTS.sub("", unicodedata.normalize("NFKD", text))
    return unicodedata.normalize("NFC", text.lower() if lowercase else text)


@lru_cache(maxsize=MAX_SHORTEST)
def _word_in_any_script(shortest: int) -> re.Pattern[str]:
    letter = f"[^\\W{_UNSPACED}]"
    # Persian and Indic words hold joiners, which are invisible.
    rest = f"(?:{letter}|[{_marks()}]|[\u200c\u200d](?={letter}))"
    return re.compile(f"{_EMOJI.pattern}|[{_UNSPACED}]|{letter}{rest}{{{shortest - 1},}}+")


def splitter(
    shortest: int, lowercase: bool = False, strip_accents: bool = False
) -> Callable[[str], list[str]]:
    """The function from a text to its words. An emoji or a Chinese character is a word, however short."""
    usual = re.compile(f"\\w{{{shortest},}}").findall

    def split(text: str) -> list[str]:
        text = fold(text, lowercase, strip_accents)
        if text.isascii() or not _UNUSUAL.search(text):
            return usual(text)
        return _word_in_any_script(shortest).findall(text)

    return split


def beyond_ascii(texts: pl.Series) -> pl.Series:
    """The positions of the texts that are not plain ASCII."""
    return (texts.str.len_bytes() != texts.str.len_chars()).arg_true()


def split_all(texts: pl.Series, shortest: int, lowercase: bool, strip_accents: bool) -> pl.Series:
    """Each text's words, exactly as `splitter` gives them."""
    others = beyond_ascii(texts)
    if not strip_accents:
        others = others.filter(texts.gather(others).str.contains(_UNUSUAL.pattern))
    lowered = texts.str.to_lowercase() if lowercase else texts
    words = lowered.str.extract_all(f"[{_settled_letters()}]{{{shortest},}}")
    if others.is_empty():
        return words
    split = splitter(shortest, lowercase, strip_accents)
    # Polars takes texts from Python far faster than it takes lists.
    spaced = pl.Series([" ".join(split(text)) for text in texts.gather(others).to_list()], dtype=pl.String)
    places = pl.int_range(len(texts), eager=True).scatter(others, range(len(texts), len(texts) + len(others)))
    return words.append(spaced.str.extract_all("[^ ]+")).gather(places)


Measure = Literal[
    "characters",
    "words",
    "sentences",
    "digits",
    "capitals",
    "punctuation",
    "emoji",
    "question",
    "exclamation",
]


def _of_category(*prefixes: str) -> Callable[[str], int]:
    def count(text: str) -> int:
        return sum(unicodedata.category(character).startswith(prefixes) for character in text)

    others = bytes(code for code in range(128) if not count(chr(code)))
    return lambda text: len(text.encode().translate(None, others)) if text.isascii() else count(text)


def _ending(marks: str) -> Callable[[str], bool]:
    def ends(text: str) -> bool:
        tail = _EMOJI.sub("", text).rstrip(" \t\r\n\u00a0\u3000\"')]”’»」")
        return any(mark in tail[len(tail.rstrip("?!？！؟")) :] for mark in marks)

    return ends


_SENTENCE = re.compile(r"\w(?:[^.!?。！？؟।]|\.(?=\w))*+")
_INVISIBLE = _of_category("M", "Cf")
# For each measure: how to take it from any folded text, and the pattern to count in an ASCII one.
MEASURES: dict[str, tuple[Callable[[str], int], str]] = {
    "characters": (lambda text: len(shown := _EMOJI.sub("x", text)) - _INVISIBLE(shown), r"(?s)."),
    "words": (lambda text: len(splitter(1)(text)), f"[{_ASCII_WORD}]+"),
    "sentences": (
        lambda text: len(_SENTENCE.findall(text)),
        rf"[{_ASCII_WORD}](?:[^.!?]|\.[{_ASCII_WORD}])*",
    ),
    "digits": (_of_category("Nd"), "[0-9]"),
    "capitals": (_of_category("Lu", "Lt"), "[A-Z]"),
    "punctuation": (_of_category("P"), r"""[!"#%&'()*,\-./:;?@\[\\\]_{}]"""),
    "emoji": (lambda text: len(_EMOJI.findall(text)), r"[^\x00-\x7f]"),
    "question": (_ending("?？؟"), r"""\?[?!]*[ \t\r\n"')\]]*\z"""),
    "exclamation": (_ending("!！"), r"""![?!]*[ \t\r\n"')\]]*\z"""),
}
