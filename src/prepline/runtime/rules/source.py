"""Write nodes as Python source. Names and constants are bound as values, and never appear in the text."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from types import CodeType
from typing import Any

from prepline.program import Expr
from prepline.program.kinds import FLOATS
from prepline.runtime import rules as rules
from prepline.runtime.rules.registry import NAMES, NAN_SAFE, TEMPLATES, VALUE_RULES


class Source:
    """The body of one function in the making, with a variable for each node."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.bound: dict[str, Any] = dict(NAMES)
        self._names: dict[Expr, str] = {}

    def bind(self, value: Any) -> str:
        """A name under which the function sees `value`."""
        name = f"k{len(self.bound)}"
        self.bound[name] = value
        return name

    def name(self, node: Expr) -> str:
        """The variable that holds a node's value."""
        if node not in self._names:
            self._names[node] = self.bind(node.value) if node.op == "const" else f"v{len(self._names)}"
        return self._names[node]

    def expression(self, node: Expr) -> str:
        """Source that computes a node from the variables of its arguments."""
        args = [self.name(arg) for arg in node.uses]
        if node.op in TEMPLATES:
            template = TEMPLATES[node.op]
            text = (template if isinstance(template, str) else template(node)).format(*args)
        else:
            text = f"{self.bind(VALUE_RULES[node.op](node))}({', '.join(args)})"
        if node.primitive.missing not in ("passes", "adds") or node.op in NAN_SAFE:
            return text
        if node.width and not node.lanewise:
            return text
        tests = [
            f"{name} != {name}" if arg.kind in FLOATS else f"{name} is None"
            for name, arg in zip(args, node.args, strict=True)
            if arg.nullable and (node.width or not arg.width)
        ]
        missing = "nan" if node.kind in FLOATS else "None"
        return f"{missing} if {' or '.join(tests)} else ({text})" if tests else text

    def compute(self, nodes: Iterable[Expr]) -> None:
        """Add a line for each node, in order."""
        self.lines += [f"{self.name(node)} = {self.expression(node)}" for node in nodes if node.args]

    def function(self, parameters: Sequence[str]) -> Callable[..., Any]:
        """Compile the lines."""
        text = "\n    ".join([f"def run({', '.join(parameters)}):", *self.lines])
        exec(_compile(text) if len(text) < 2000 else _compile.__wrapped__(text), self.bound)
        return self.bound["run"]


@lru_cache(maxsize=512)
def _compile(text: str) -> CodeType:
    return compile(text, "<prepline row>", "exec")
