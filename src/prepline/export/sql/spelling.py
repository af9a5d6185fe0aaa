"""Tidy text by a table of what Python does to each character, so that no engine's own Unicode tables count."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache

from prepline.algorithms.notation.spelling import tidy
from prepline.export.limits import limited
from prepline.export.lowering import operation
from prepline.export.sql.texts import matches, replaced, stripped
from prepline.program import CATEGORY, Expr, constant, ops

# Latin, Greek, Cyrillic, Vietnamese, punctuation and currencies. None combines with the character before it.
_TABLED = (
    (0x09, 0x0D), (0x20, 0x7E), (0xA0, 0x24F), (0x386, 0x3CE), (0x400, 0x45F), (0x490, 0x491), (0x1EA0, 0x1EF9),
    (0x2000, 0x200B), (0x2010, 0x2026), (0x202F, 0x202F), (0x20A0, 0x20BF), (0x2122, 0x2122), (0xFEFF, 0xFEFF),
)  # fmt: skip
# The letters of Hebrew, Arabic, Japanese, Chinese and Korean, which tidying leaves alone.
_UNCHANGED = (
    "\u05d0-\u05ea\u0621-\u063a\u0641-\u064a\u3041-\u3096\u30a1-\u30fa\u30fc\u4e00-\u9fff\uac00-\ud7a3"
)
# The few that are worth a replacement of their own, though they may become several characters.
_SEVERAL = "ß…™"


@cache
def _table(case: bool, accents: bool, special: bool) -> dict[str, str]:
    """What each character becomes inside a word."""
    characters = (chr(code) for first, last in _TABLED for code in range(first, last + 1))
    made = {each: (tidy(f"0{each}0", case, accents, special) or "")[1:-1] for each in characters}
    return {each: new for each, new in made.items() if len(new) <= 1 or each in _SEVERAL}


def tidy_text(node: Expr) -> Expr:
    """A text with a character that is in no table rejects its row."""
    text, table = node.args[0], _table(**node.attrs)
    is_ascii = matches(text, "[ -~]+")
    # The long table is slow, so ASCII has its own.
    usual = _translated(ops.where(is_ascii, text, None), {a: b for a, b in table.items() if " " <= a <= "~"})
    other = ops.where(is_ascii, None, text)
    known = "".join(each for each in table if not each.isascii())
    beyond = ~ops.is_missing(other) & ~matches(other, rf"[\t\n\x0b\f\r -~{known}{_UNCHANGED}]+")
    result = stripped(replaced(ops.fill(usual, _translated(other, table)), "  +", " "))
    return limited(result, beyond, "has a rare character")


def _translated(text: Expr, table: Mapping[str, str]) -> Expr:
    # TRANSLATE deletes the characters that come after the last one with a counterpart.
    changed = sorted((a for a, b in table.items() if a != b and len(b) <= 1), key=lambda a: not table[a])
    if changed:
        old, new = constant("".join(changed)), constant("".join(table[each] for each in changed))
        text = operation("translate", CATEGORY, text, old, new)
    for each in table:
        text = replaced(text, each, table[each]) if len(table[each]) > 1 else text
    return text
