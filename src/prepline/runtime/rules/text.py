"""Making text."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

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
