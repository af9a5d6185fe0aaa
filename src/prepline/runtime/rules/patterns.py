"""Taking a part out of a text."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable

from prepline.algorithms.notation.patterns import compiled
from prepline.deferred import pl
from prepline.program import Expr
from prepline.runtime.rules.registry import for_column, for_value

# Syntax that Polars' engine may read otherwise than RE2: set operations, nested classes, flags, rare
# escapes, repeated groups and loose braces. Without it the two agree on printable ASCII.
_DIFFERS = re.compile(
    r"[^ -~]|&&|--|~~|\[[^\]]*\[|\(\?[^P:]|\\(?![dDwWsSb])[\w<>]|\)[*+{]|\{(?!\d+(,\d*)?\})"
)


def _trimmed(texts: pl.Series) -> pl.Series:
    return texts.str.strip_chars(" ").replace("", None)


@for_value("match_group")
def _group(node: Expr) -> Callable[[str], str | None]:
    search, group = compiled(node.attrs["pattern"]).search, node.attrs["group"]
    return lambda text: ((found := search(text)) and (found[group] or "").strip(" ")) or None


@for_column("match_group", beyond=64)
def _groups(node: Expr) -> Callable[[pl.Series], pl.Series]:
    one, pattern = _group(node), node.attrs["pattern"]

    def compute(texts: pl.Series) -> pl.Series:
        found, others = texts.clear(len(texts)), texts.is_not_null()
        if not _DIFFERS.search(pattern):
            with contextlib.suppress(pl.exceptions.ComputeError):
                found = _trimmed(texts.str.extract(pattern, node.attrs["group"]))
                others = texts.str.contains("[^ -~]")
        rows = others.arg_true()
        return found.scatter(rows, pl.Series([one(text) for text in texts.gather(rows)], dtype=pl.String))

    return compute


@for_value("split_part")
def _part(node: Expr) -> Callable[[str], str | None]:
    separator, parts, index = (node.attrs[name] for name in ("separator", "parts", "index"))

    def compute(text: str) -> str | None:
        found = text.strip(" ").split(separator, parts - 1)
        return found[index].strip(" ") or None if index < len(found) else None

    return compute


@for_column("split_part")
def _parts(node: Expr) -> Callable[[pl.Series], pl.Series]:
    separator, parts, index = (node.attrs[name] for name in ("separator", "parts", "index"))
    return lambda texts: _trimmed(texts.str.strip_chars(" ").str.splitn(separator, parts).struct[index])
