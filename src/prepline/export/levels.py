"""Match a category input to its trained levels, as the contract does in Python.

An engine's own Unicode tables are never used. A lookup holds each level in its composed and decomposed forms, and
a text that could be a level in some third form rejects its row.
"""

from __future__ import annotations

import unicodedata
from functools import cache

from prepline.algorithms.levels import Levels, normalized
from prepline.export.limits import limited
from prepline.export.lookups import lookup
from prepline.export.lowering import Rewrite, operation
from prepline.program import BOOLEAN, CATEGORY, Expr, Field, ops

# No character above this has a canonical decomposition.
_LAST_DECOMPOSABLE = 0x2FA1D


def matching(trims: bool, typed: bool) -> Rewrite:
    """The rewrite of an input node, for an engine that can or cannot trim text, and be given other types.

    It makes input nodes with the attribute `part`: the cell's "text"; whether it is "typed", and not text; and
    whether it is "unwritten", a typed value that the engine may write differently from Python.
    """

    def rewrite(node: Expr) -> Expr | None:
        if node.kind != CATEGORY or "part" in node.attrs:
            return None
        field: Field = node.attrs["field"]
        text = cell = operation("input", CATEGORY, field=field, part="text")
        if field.levels is not None:
            text = _by_spelling(cell, field, field.levels, trims)
        if not typed:
            return text
        beyond = operation("input", BOOLEAN, field=field, part="unwritten")
        if field.levels is not None and not field.exponent and (table := field.levels.of_typed):
            given = ops.where(operation("input", BOOLEAN, field=field, part="typed"), cell, None)
            texts = sorted(table)
            levels = [None if table[each] in field.markers else table[each] for each in texts]
            text = ops.where(_among(given, texts), lookup(given, texts, levels, None, CATEGORY), text)
            if doubtful := [each for each in texts if table[each] is None]:
                why = "is not text, and fits several categories of training"
                text = operation(
                    "limited", CATEGORY, text, _among(given, doubtful), fault=why, everywhere=True
                )
        return limited(text, beyond, "has a type or size that is hard to write as a category")

    return rewrite


def _among(text: Expr, keys: list[str]) -> Expr:
    return ops.fill(ops.is_in(text, keys), False)


def _by_spelling(cell: Expr, field: Field, levels: Levels, trims: bool) -> Expr:
    table, shared = dict[str, str](), []
    for level in sorted(levels.known - {""}):
        form = normalized(level)
        if len(levels.irregular.get(form, ())) > 1 or not form:
            shared.append(level)
        else:
            table |= dict.fromkeys([form, unicodedata.normalize("NFD", form)], level)
        if not trims:
            table[level] = level
    key = operation("outer_trim", CATEGORY, cell) if trims else cell
    found = lookup(key, table, table.values(), None, CATEGORY) if table else ops.where(True, None, cell)
    text = ops.fill(found, cell)
    doubts = [] if trims else [operation("has_outer_space", BOOLEAN, cell)]
    if unstable := _unstable(levels):
        doubts.append(operation("has_any", BOOLEAN, cell, characters=unstable))
    if doubts:
        beyond = ops.is_missing(found) & ops.fill(ops.combine(ops.either, doubts), False)
        beyond = beyond & ~_among(cell, shared) if shared and trims else beyond
        text = limited(text, beyond, "may be a trained category in another spelling")
    return ops.where(_among(text, list(field.markers)), None, text) if field.markers else text


def _unstable(levels: Levels) -> str:
    """Characters of which a text holds one, if it normalizes to a level's form without being in that form."""
    held = set(unicodedata.normalize("NFD", "".join(levels.known)))
    joining, replaced = _composition()
    found = {each for each in held if each in joining or unicodedata.combining(each)}
    return "".join(sorted(found | {each for each, parts in replaced.items() if held.issuperset(parts)}))


@cache
def _composition() -> tuple[set[str], dict[str, str]]:
    """The characters that can join the one before them; and the parts of those that composing replaces."""
    joining, replaced = set[str](), {}
    for each in map(chr, range(0x80, _LAST_DECOMPOSABLE + 1)):
        if (parts := unicodedata.normalize("NFD", each)) != each:
            joining.update(parts[1:])
            if unicodedata.normalize("NFC", each) != each and not each.isspace():
                replaced[each] = parts
    return joining, replaced
