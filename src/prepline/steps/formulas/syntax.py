"""Parse the text of a formula or selector. It has Python's syntax, and is never run."""

from __future__ import annotations

import ast
import warnings

from prepline.errors import PreplineError, quote

MAX_LENGTH = 100_000


def parse(text: str) -> ast.expr:
    """The syntax tree of one expression."""
    if len(text) > MAX_LENGTH:
        raise PreplineError(f"{quote(text)} is longer than {MAX_LENGTH:,} characters.")
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text.strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        why = getattr(error, "msg", None) or "it is nested too deeply, or is not plain text"
        raise PreplineError(f"Cannot read {quote(text)}: {why}.") from error
