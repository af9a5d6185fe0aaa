"""Choose columns by kind or name. A selector is resolved at fit, against the table as it then stands."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from prepline.errors import PreplineError, quote
from prepline.steps.formulas.syntax import parse

_KINDS = {
    "numeric": "number",
    "categorical": "category",
    "indicators": "boolean",
    "temporal": "date",
    "lists": "list",
    "binary": "bytes",
}
_SYMBOLS: dict[type, str] = {ast.BitOr: "|", ast.BitAnd: "&", ast.Sub: "-"}


@dataclass(frozen=True, repr=False)
class Selector:
    """A rule that picks columns. Combine it with another, a name or a list of names by `|`, `&` and `-`."""

    op: str
    args: tuple[Any, ...] = ()

    def __or__(self, other: Selector | str | Sequence[str]) -> Selector:
        return Selector("|", (self, as_selector(other)))

    def __and__(self, other: Selector | str | Sequence[str]) -> Selector:
        return Selector("&", (self, as_selector(other)))

    def __sub__(self, other: Selector | str | Sequence[str]) -> Selector:
        return Selector("-", (self, as_selector(other)))

    def __ror__(self, other: str | Sequence[str]) -> Selector:
        return as_selector(other) | self

    def __repr__(self) -> str:
        if self.op == "names":
            return repr(list(self.args))
        if self.op in _SYMBOLS.values():
            sides = [f"({side!r})" if side.op in _SYMBOLS.values() else repr(side) for side in self.args]
            return f" {self.op} ".join(sides)
        return f"{self.op}({', '.join(map(repr, self.args))})"

    def picks(self, names: Sequence[str], kind: str) -> bool:
        """Whether it picks a column of this kind, which goes by these names: its own, and its block's."""
        match self.op:
            case "|":
                return any(side.picks(names, kind) for side in self.args)
            case "&":
                return all(side.picks(names, kind) for side in self.args)
            case "-":
                return self.args[0].picks(names, kind) and not self.args[1].picks(names, kind)
            case "names":
                return any(name in self.args for name in names)
            case "matches":
                return re.search(self.args[0], names[0]) is not None
        return self.op == "everything" or _KINDS[self.op] == kind

    def leaves(self) -> list[Selector]:
        """The simple selectors that it is made of."""
        return [leaf for side in self.args for leaf in side.leaves()] if self.op in "|&-" else [self]


def as_selector(columns: Selector | str | Sequence[str]) -> Selector:
    """A name or a list of names as a selector."""
    if isinstance(columns, Selector):
        return columns
    return Selector("names", (columns,) if isinstance(columns, str) else tuple(columns))


def numeric() -> Selector:
    """The numbers. Indicators are not among them."""
    return Selector("numeric")


def categorical() -> Selector:
    """The categories and other text."""
    return Selector("categorical")


def indicators() -> Selector:
    """Boolean inputs, and what steps made as indicators. Nothing is inferred from values."""
    return Selector("indicators")


def temporal() -> Selector:
    """The dates and times."""
    return Selector("temporal")


def lists() -> Selector:
    """The columns that hold a list in each cell."""
    return Selector("lists")


def everything() -> Selector:
    """All columns but the target and the ids."""
    return Selector("everything")


def matches(pattern: str) -> Selector:
    """The columns in whose name a regular expression is found."""
    try:
        re.compile(pattern)
    except (re.error, TypeError, OverflowError, RecursionError) as error:
        raise PreplineError(f"{quote(pattern)} is not a regular expression: {error}.") from error
    return Selector("matches", (pattern,))


def parse_selector(text: str) -> Selector:
    """Read a selector from the text that `repr` gives, such as `numeric() - ['age']`."""

    def build(node: ast.expr, depth: int) -> Selector:
        match node:
            case ast.BinOp(left, op, right) if type(op) in _SYMBOLS and depth < 100:
                return Selector(_SYMBOLS[type(op)], (build(left, depth + 1), build(right, depth + 1)))
            case ast.Call(ast.Name("matches"), [ast.Constant(str(pattern))], []):
                return matches(pattern)
            case ast.Call(ast.Name(name), [], []) if name in _KINDS or name == "everything":
                return Selector(name)
            case ast.Constant(str(name)):
                return as_selector(name)
            case ast.List(items) if all(isinstance(getattr(item, "value", None), str) for item in items):
                return as_selector([ast.literal_eval(item) for item in items])
        raise PreplineError(f"{quote(text)} is not a selector, such as numeric() - ['age'].")

    return build(parse(text), 0)
