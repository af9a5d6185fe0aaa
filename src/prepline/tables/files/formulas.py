"""Keep text from starting a spreadsheet formula, with an apostrophe that reading takes off again."""

from __future__ import annotations

import polars as pl

# Text that already has such apostrophes gets one more, so that the round trip is exact.
_RISKY = r"(?s)^('*(?:[\t\r]| *[=+\-@].))"
# A plain token, such as the id -NxK3, or a signed number with any marks. Neither can call a function.
_HARMLESS = r"^(?:[-+@][\w.-]*| *[+-][.,]?[0-9][0-9.,]*(?:[eE][+-]?[0-9]+|%)?)$"


def needs_guard(text: pl.Series) -> pl.Series:
    """Whether each text would start a formula. Signed numbers and plain tokens do not count."""
    return (text.str.contains(_RISKY) & ~text.str.contains(_HARMLESS)).fill_null(False)


def guard(text: pl.Series) -> pl.Series:
    """Put an apostrophe before each text that needs one."""
    return ("'" + text).zip_with(needs_guard(text), text).alias(text.name)


def unguard(text: pl.Series) -> pl.Series:
    """Undo `guard`."""
    if not text.str.starts_with("'").any():
        return text
    return text.str.replace(_RISKY.replace("^", "^'"), "$1")
