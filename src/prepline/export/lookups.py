"""Turn every table of constants into one operation, `lookup`, and keep numbers from becoming text.

A lookup has `keys`, their `values`, and a `default` for any other argument. Missing stays missing.
"""

from __future__ import annotations

import contextlib
import itertools
import re
from collections.abc import Iterable, Sequence
from typing import Any

from prepline.algorithms.values import EXACT, number_text
from prepline.export.lowering import Rewrite, operation, with_args
from prepline.program import BOOLEAN, CATEGORY, NUMBER, Expr, Kind, constant, ops
from prepline.program.graph import walk
from prepline.program.kinds import FLOATS

_NUMERALS = re.compile(r"[-+.e0-9]+")
_LONGEST_NUMBER = 24
# Every engine writes a whole number below this as Python does.
WHOLE_LIMIT = 2.0**63


def lookup(x: Expr, keys: Iterable[Any], values: Iterable[Any], default: Any, kind: Kind = NUMBER) -> Expr:
    """The value for a text or a number. None stands for a missing value."""
    entries = tuple(None if value != value else value for value in values)
    return operation("lookup", kind, x, keys=tuple(keys), values=entries, default=default)


def numbers_among(texts: Iterable[str]) -> dict[str, float]:
    """The texts that are exactly how some number is written, with those numbers."""
    found = {}
    for text in texts:
        with contextlib.suppress(ValueError):
            if number_text(number := float(text)) == text and number == number:
                found[text] = number
    return found


def _position(node: Expr) -> Expr:
    x, places = node.args[0], {key: float(place) for place, key in enumerate(node.attrs["keys"])}
    if x.op == "to_text":
        numbers = numbers_among(places)
        return lookup(x.args[0], numbers.values(), map(places.get, numbers), -1.0)
    return lookup(_comparable(x, list(places)), places, places.values(), -1.0)


def _element(node: Expr) -> Expr:
    entries = node.attrs["values"] if node.kind == CATEGORY else node.attrs["values"].tolist()
    place, shift = node.args[0], 0.0
    if place.op == "add" and place.args[0].op == "lookup" and place.args[1].op == "const":
        place, shift = place.args[0], place.args[1].value
    if place.op != "lookup":
        whole = place if _is_whole(place) else ops.floor(place)
        return lookup(whole, map(float, range(len(entries))), entries, None, node.kind)

    def entry(at: float | None) -> Any:
        found = entries[int(at + shift)] if at is not None and 0 <= at + shift < len(entries) else None
        return found if found == found else None

    keys, values, default = (place.attrs[name] for name in ("keys", "values", "default"))
    return lookup(place.args[0], keys, map(entry, values), entry(default), node.kind)


def _is_whole(x: Expr) -> bool:
    """Whether a number is sure to be whole, and no larger than 2^53."""
    for node in walk([x], stop=lambda node: node.kind == BOOLEAN or not node.primitive.chooses):
        if node.op in ("const", "lookup"):
            values = [node.value] if node.op == "const" else [node.attrs["default"], *node.attrs["values"]]
            if any(value and (value % 1 > 0 or abs(value) > EXACT) for value in values):
                return False
        elif node.kind != BOOLEAN and not (node.primitive.code or node.primitive.chooses):
            return False
    return True


def _carries(node: Expr) -> bool:
    """Whether a node passes text along, or joins it, without looking at it."""
    return node.kind == CATEGORY and (node.primitive.chooses or node.primitive.joins)


def _carried(text: Expr) -> list[Expr]:
    """The nodes through which text reaches this one unchanged."""
    return walk([text], stop=lambda node: not _carries(node))


def _comparable(text: Expr, keys: Sequence[str]) -> Expr:
    """Text that equals one of `keys` exactly when `text` does, and that needs no fraction written out.

    Engines write fractions in their own ways. But one that is in no key cannot match however it is
    written, and the others can be looked up.
    """
    nodes = _carried(text)
    if not any(node.op == "to_text" for node in nodes):
        return text
    runs = {run for key in keys for run in _NUMERALS.findall(key) if len(run) > 18 or not run.isdigit()}
    pieces = {
        run[a:b] for run in runs for a in range(len(run)) for b in range(a + 1, a + 1 + _LONGEST_NUMBER)
    }
    known = {
        written: number
        for written, number in numbers_among(sorted(pieces)).items()
        if not (number.is_integer() and abs(number) < WHOLE_LIMIT)
    }
    held = "".join(keys)
    unknown = next(mark for size in itertools.count(1) if (mark := "#" * size) not in held)
    new: dict[Expr, Expr] = {}
    for node in nodes:
        if node.op == "to_text":
            x = node.args[0]
            other = lookup(x, known.values(), known, unknown, CATEGORY)
            new[node] = ops.fill(operation("whole_text", CATEGORY, x), other)
        elif _carries(node):
            new[node] = with_args(node, tuple(new.get(arg, arg) for arg in node.args))
    return new[text]


def _equal(node: Expr) -> Expr | None:
    text, key = sorted(node.args, key=lambda arg: arg.op == "const")
    if text.kind != CATEGORY or not key.value or not any(part.op == "to_text" for part in _carried(text)):
        return None
    return ops.position(text, keys=[key.value]) >= 0


def _is_missing(node: Expr) -> Expr | None:
    text = node.args[0]
    if text.op == "to_text":
        return ops.is_missing(text.args[0])
    other = _comparable(text, []) if text.kind == CATEGORY else text
    return None if other is text else ops.is_missing(other)


REWRITES: dict[str, Rewrite] = {
    "position": _position,
    "element": _element,
    "text_element": _element,
    "equal": _equal,
    "is_missing": _is_missing,
    "is_invalid": lambda node: None if node.args[0].kind in FLOATS else constant(False),
    "to_text": lambda node: (
        operation("whole_text", CATEGORY, *node.args) if _is_whole(node.args[0]) else None
    ),
}
