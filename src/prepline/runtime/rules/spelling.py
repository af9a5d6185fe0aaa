"""Tidying names, and matching them to known ones."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from prepline.algorithms.notation.spelling import Matcher, tidy
from prepline.deferred import pl
from prepline.program import Expr
from prepline.runtime.rules.registry import for_column, for_value


@for_value("tidy_text")
def _tidy(node: Expr) -> Callable[[str], str | None]:
    return partial(tidy, **node.attrs)


@for_column("tidy_text")
def _tidy_all(node: Expr) -> Callable[[pl.Series], pl.Series]:
    one = _tidy(node)

    def compute(texts: pl.Series) -> pl.Series:
        # Polars and Python know different versions of Unicode, so Polars gets only printable ASCII.
        others = texts.str.contains("[^ -~]").arg_true()
        tidied = texts.str.to_lowercase() if node.attrs["case"] else texts
        if node.attrs["special"]:
            tidied = tidied.str.replace_all("'", "", literal=True).str.replace_all("[^A-Za-z0-9 ]", " ")
        tidied = tidied.str.replace_all("  +", " ").str.strip_chars(" ").replace("", None)
        return tidied.scatter(
            others, pl.Series([one(text) for text in texts.gather(others)], dtype=pl.String)
        )

    return compute


@for_value("closest_name")
def _closest(node: Expr) -> Callable[[str], float]:
    find = Matcher(**node.attrs)
    return lambda text: float(find(text))
