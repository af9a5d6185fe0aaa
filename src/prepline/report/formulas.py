"""Write an expression as a formula that people can read."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from prepline.algorithms.history.reads import KNOWN, Read
from prepline.algorithms.values import DAY
from prepline.program import DATE, Expr
from prepline.program.graph import fields, walk
from prepline.report.wording import moment, shown

# Each operator's sign, and how tightly it binds.
_OPERATORS = {
    "either": ("or", 1), "both": ("and", 2), "less": ("<", 3), "at_most": ("≤", 3), "equal": ("=", 3),
    "add": ("+", 4), "subtract": ("-", 4), "multiply": ("*", 5), "divide": ("/", 5), "modulo": ("mod", 5),
    "power": ("^", 6),
}  # fmt: skip
_ATOM = 7
_FUNCTIONS = {"minimum": "min", "maximum": "max", "absolute": "abs", "negate": "not", "where": "if"}
_LONGEST = 400
_ITEMS = 6
_WORTH_A_LETTER = 30
_LETTERS = "αβγδελμπ"  # Greek, so that they are not taken for columns.


def formula(root: Expr, names: Mapping[Expr, str]) -> str:
    """A node's formula. Other named nodes are written by name, and a long part that recurs by a letter."""
    order = walk([root], stop=lambda node: node is not root and node in names)
    uses = Counter(arg for node in order if node is root or node not in names for arg in node.args)
    written: dict[Expr, tuple[str, int]] = {}
    parts: list[str] = []
    for node in order:
        if node is not root and node in names:
            written[node] = as_name(names[node]), _ATOM
            continue
        text, binding = _written(node, [written[arg] for arg in node.args])
        text = text if len(text) <= _LONGEST else text[:_LONGEST] + "…"
        if node.args and uses[node] > 1 and len(text) > _WORTH_A_LETTER and len(parts) < len(_LETTERS):
            letter = _LETTERS[len(parts)]
            parts.append(f"{letter} = {text}")
            text, binding = letter, _ATOM
        written[node] = text, binding
    return written[root][0] + (f", where {'; '.join(parts)}" if parts else "")


def as_name(name: str) -> str:
    """A column's name in a formula, in backticks if it could be taken for anything else."""
    return name if re.fullmatch(r"[^\W\d]\w*", name) else f"`{name}`"


def _written(node: Expr, args: list[tuple[str, int]]) -> tuple[str, int]:
    if node.op == "input":
        return as_name(node.attrs["field"].name), _ATOM
    if node.op == "const":
        text = _constant(node)
        return text, 0 if text.startswith("-") else _ATOM
    if node.op == "pick" and (block := node.args[0]).op == "event_reads":
        return _history(block, block.attrs["reads"][node.attrs["index"]]), _ATOM
    if node.op in _OPERATORS:
        sign, binding = _OPERATORS[node.op]
        # Only a chain of arithmetic may go without brackets on its left, and none on its right.
        loose = node.op in ("add", "subtract", "multiply", "divide", "both", "either")
        left, right = (
            text if own > binding or (own == binding and loose and not place) else f"({text})"
            for place, (text, own) in enumerate(args)
        )
        return f"{left} {sign} {right}", binding
    settings = [f"{key}={text}" for key, value in node.attrs.items() if (text := _setting(value))]
    return f"{_FUNCTIONS.get(node.op, node.op)}({', '.join([*(text for text, _ in args), *settings])})", _ATOM


def _history(block: Expr, read: Read) -> str:
    """One statistic of an event table. The name of a column there starts with its kind, which is left out."""
    table = block.attrs["events"]
    dates = any(field.kind == DATE for field in fields([block.args[1]])) or block.args[1].kind == DATE

    def length(value: float) -> str:
        return f"{value / DAY:.6g} days" if dates else shown(value)

    parts = [table.name if read.column == KNOWN else f"{table.name}.{read.column.partition(' ')[2]}"]
    if read.among and read.among != f"boolean has {read.column}":
        parts.append("where " + read.among.removeprefix("boolean "))
    parts += [f"{read.back} back"] * (read.statistic == "lag")
    parts += [f"half-life {length(read.half_life)}"] * read.statistic.startswith("decayed")
    parts += [f"at least {length(read.gap)} earlier"] * bool(read.gap)
    parts.append("all earlier events" if read.span is None else f"the {length(read.span)} before")
    return f"{read.statistic}({', '.join(parts)})"


def _constant(node: Expr) -> str:
    if node.nullable:
        return "missing"
    return moment(node.value) if node.kind == DATE else shown(node.value)


def _setting(value: Any) -> str:
    """An attribute in brief. A matrix or a model is left out, since it may hold training rows."""
    if isinstance(value, tuple) or (isinstance(value, np.ndarray) and value.ndim == 1):
        items = [shown(item) for item in value[:_ITEMS]]
        more = [f"… {len(value) - _ITEMS:,} more"] if len(value) > _ITEMS else []
        return f"[{', '.join(items + more)}]" if items else ""
    return shown(value) if isinstance(value, str | int | float) and value != "" else ""
