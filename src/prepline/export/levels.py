"""Match a category input to its trained levels, as the contract does in Python.

An engine's own Unicode tables are never used. A lookup holds each level in its composed and decomposed forms, and
a text that could be a level in some third form rejects its row.
"""

from __future__ import annotations

import unicodedata
from functools import cache

from prepline.algorithms.levels import SPACES, Levels, normalized
from prepline.export.limits import limited
from prepline.export.lookups import lookup
from prepline.export.lowering import Rewrite, operation
from prepline.program import BOOLEAN, CATEGORY, Expr, Field, Program, ops
from prepline.program.graph import under
from prepline.program.levels import carried_inputs

UNWRITTEN = "has a type or size that is hard to write as a category"
# No character above this has a canonical decomposition.
_LAST_DECOMPOSABLE = 0x2FA1D


def matching(program: Program, trims: bool, typed: bool) -> Rewrite:
    """The rewrite of an input node, for an engine that can or cannot trim text, and be given other types.

    It makes input nodes with the attribute `part`: the cell's "text"; whether it is "typed", and not text; and
    whether it is "unwritten", a typed value that the engine may write differently from Python.
    """
    exposed = _exposed(program) if trims else set()

    def rewrite(node: Expr) -> Expr | None:
        if node.kind != CATEGORY or "part" in node.attrs:
            return None
        field: Field = node.attrs["field"]
        text = cell = operation("input", CATEGORY, field=field, part="text")
        if field.levels is not None:
            text = _by_spelling(cell, field, field.levels, trims, node in exposed)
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
        return limited(text, beyond, UNWRITTEN)

    return rewrite


def _among(text: Expr, keys: list[str]) -> Expr:
    return ops.fill(ops.is_in(text, keys), False)


def _exposed(program: Program) -> set[Expr]:
    """The inputs for which the spelling of an unseen text matters, since it is output, parsed or measured."""
    texts = [column.expr for column in program.features]
    for node in under(program.roots):
        compared = node.op == "equal" and any(arg.op == "const" for arg in node.args)
        texts += [] if node.primitive.recognizes or node.primitive.chooses or compared else node.args
    return {x for text in set(texts) if text.kind == CATEGORY for x in carried_inputs(text)}


def _by_spelling(cell: Expr, field: Field, levels: Levels, trims: bool, exposed: bool) -> Expr:
    """The level for a text. Unless it is `exposed`, an unseen text may be trimmed too.

    Trimming then finds most levels by itself, and the lookup holds only the others.
    """
    unstable = _unstable(levels)
    table, shared = dict[str, str](), []
    for level in sorted(levels.known - {""}):
        form = normalized(level)
        if len(levels.irregular.get(form, ())) > 1 or not form:
            shared.append(level)
        else:
            table |= dict.fromkeys([form, unicodedata.normalize("NFD", form)], level)
        if not trims:
            table[level] = level
    if not exposed:
        doubtful = frozenset(unstable if trims else unstable + SPACES)
        table = {
            text: level for text, level in table.items() if text != level or not doubtful.isdisjoint(text)
        }
    key = other = operation("outer_trim", CATEGORY, cell) if trims else cell
    if trims:
        ambiguous = sorted({"", *(level.strip() for level in shared)})
        other = cell if exposed else ops.where(_among(key, ambiguous), cell, key)
    found = lookup(key, table, table.values(), None, CATEGORY) if table else None
    text = other if found is None else ops.fill(found, other)
    doubts = [] if trims else [operation("has_outer_space", BOOLEAN, cell)]
    doubts += [operation("has_any", BOOLEAN, cell, characters=unstable)] if unstable else []
    if doubts:
        beyond = ops.fill(ops.combine(ops.either, doubts), False)
        beyond = beyond if found is None else beyond & ops.is_missing(found)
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
