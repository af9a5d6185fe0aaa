"""Split text into words, and measure it, in every script.

Python and Polars disagree on what a letter is, and on the Unicode version. So Polars is given only ASCII
to decide, where they agree, and any other text is decided here.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache
from itertools import chain, groupby
from typing import Literal

import polars as pl

MAX_SHORTEST = 20
_PICTURE = (
    "[\u231a\u231b\u23e9-\u23fa\u2600-\u27bf\u2b05-\u2b07\u2b1b\u2b1c\u2b50\u2b55\U0001f000-\U0001faff]"
)
# A picture takes skin tones and tags; pictures join into one by U+200D; a flag is two letters.
_TONED = f"{_PICTURE}[\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f]*"
_EMOJI = re.compile(f"[\U0001f1e6-\U0001f1ff]{{2}}|{_TONED}(?:\u200d{_TONED})*")
# Chinese and Japanese put no space between words, so each character counts as one.
_UNSPACED = "\u3041-\u3096\u30a1-\u30fa\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
# Below this, and among common punctuation, there is no mark, emoji or unspaced script.
_UNUSUAL = re.compile("[^\x00-\u02ff\u0370-\u0482\u2010-\u206f\u20ac\u2122]")
_STYLES = re.compile("[\ufe0e\ufe0f]")
_ACCENTS = re.compile("[\u0300-\u036f]")
_ASCII_WORD = "0-9A-Za-z_"


@cache
def _marks() -> str:
    """The ranges of combining marks, such as the vowel signs of Hindi, which Python's word class lacks."""
    points = chain(range(0x300, 0x20000), range(0xE0100, 0xE01F0))
    runs = groupby(points, lambda point: unicodedata.category(chr(point))[0] == "M")
    return "".join(f"{chr(run[0])}-{chr(run[-1])}" for run in (list(run) for is_mark, run in runs if is_mark))


def fold(text: str, lowercase: bool = False, strip_accents: bool = False) -> str:
    """The one spelling of a text that can be encoded in several ways."""
    if not text.isascii():
        text = _STYLES.sub("", text)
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
    """The positions of the texts that Polars must not decide."""
    return (texts.str.len_bytes() != texts.str.len_chars()).arg_true()


def split_all(texts: pl.Series, shortest: int, lowercase: bool, strip_accents: bool) -> pl.Series:
    """Each text's words, exactly as `splitter` gives them."""
    split, others = splitter(shortest, lowercase, strip_accents), beyond_ascii(texts)
    spaced = pl.Series([" ".join(split(text)) for text in texts.gather(others).to_list()], dtype=pl.String)
    plain = texts.clone().scatter(others, None)
    plain = (plain.str.to_lowercase() if lowercase else plain).scatter(others, spaced)
    # Whatever is not ASCII is now part of a word.
    inside = f"[{_ASCII_WORD}[^\\x00-\\x7f]]"
    return plain.str.extract_all(f"{inside}{{{shortest},}}|[^\\x00-\\x7f]{inside}*")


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
    return lambda text: sum(unicodedata.category(character).startswith(prefixes) for character in text)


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
