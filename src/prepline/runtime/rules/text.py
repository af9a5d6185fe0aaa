"""Making and testing text."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from prepline.algorithms.notation.patterns import compiled
from prepline.algorithms.values import number_text
from prepline.deferred import pl
from prepline.program import Expr
from prepline.runtime.rules.registry import for_column, for_value


@for_value("to_text")
def _to_text(_: Expr) -> Callable[[float], str]:
    return number_text


@for_value("concat")
def _concat(_: Expr) -> Callable[..., str]:
    return lambda *parts: "".join(parts)


@for_column("concat")
def _concats(_: Expr) -> Callable[..., pl.Series]:
    def compute(*parts: Any) -> pl.Series:
        return pl.select(pl.concat_str([pl.lit(part, pl.String) for part in parts])).to_series()

    return compute


def _declare_test(op: str, one: Callable[[str, str], bool], many: Callable[[Any, str], pl.Series]) -> None:
    for_value(op)(lambda node: lambda text: float(one(text, node.attrs["part"])))
    for_column(op)(lambda node: lambda texts: many(texts.str, node.attrs["part"]).cast(pl.Float64).to_numpy())


_declare_test("contains", str.__contains__, lambda texts, part: texts.contains(part, literal=True))
_declare_test("starts_with", str.startswith, lambda texts, part: texts.starts_with(part))
_declare_test("ends_with", str.endswith, lambda texts, part: texts.ends_with(part))


@for_value("matches")
def _matches(node: Expr) -> Callable[[str], float]:
    search = compiled(node.attrs["pattern"]).search
    return lambda text: float(search(text) is not None)
