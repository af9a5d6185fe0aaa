"""Keep text from starting a spreadsheet formula, with an apostrophe that reading takes off again."""

from __future__ import annotations

import polars as pl

# Text that already has such apostrophes gets one more, so that the round trip is exact.
_RISKY = r"(?s)^('*(?:[\t\r]| *[=+\-@].))"
_NUMBER = r"^ *[+-]([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?$"


def guard(text: pl.Series) -> pl.Series:
    """Put an apostrophe before text that a spreadsheet would compute. Signed numbers stay as they are."""
    return text.zip_with(text.str.contains(_NUMBER).fill_null(True), text.str.replace(_RISKY, "'$1"))


def unguard(text: pl.Series) -> pl.Series:
    """Undo `guard`."""
    if not text.str.starts_with("'").any():
        return text
    return text.str.replace(_RISKY.replace("^", "^'"), "$1")
