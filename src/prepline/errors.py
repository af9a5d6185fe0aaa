"""The errors and warnings that prepline raises, and the wording they share."""

from __future__ import annotations

import difflib
import importlib
import json
from collections.abc import Iterable
from types import ModuleType
from typing import Any


class PreplineError(ValueError):
    """Something prepline cannot do. The message names the step, column and row, and the mend."""


class Rejected(PreplineError):
    """A row that cannot become features.

    Attributes:
        row: Its position in the table; None for `apply_row`.
        step: The step that rejected it, or "contract".
        column: The column at fault.
        value: That column's value, as text.
        reason: What is wrong with the value.
        count: How many rows of the table were rejected; the other attributes describe the first.
    """

    def __init__(
        self, row: int | None, step: str, column: str, value: str | None, reason: str, count: int = 1
    ) -> None:
        super().__init__(row, step, column, value, reason, count)
        self.row, self.step, self.column = row, step, column
        self.value, self.reason, self.count = value, reason, count

    def __str__(self) -> str:
        shown = "missing" if self.value is None else quote(self.value)
        if self.row is None:
            return f"{self.step}: column {quote(self.column)} {self.reason} ({shown})."
        return (
            f"{self.step}: column {quote(self.column)} {self.reason} ({shown} in row {self.row}). "
            f"{counted(self.count, 'row')} rejected in all: screen() lists the reasons, "
            'and on_reject="null" or "drop" carries on.'
        )


class PreplineWarning(UserWarning):
    """Something happened that the caller must know of, such as dropped training rows."""


def quote(value: Any, limit: int = 80) -> str:
    """Show a user's name or value in a message: quoted, on one line, and cut when long."""
    text = str(value)
    shown = json.dumps(text if len(text) <= limit else text[:limit] + "…", ensure_ascii=False)
    return shown.encode(errors="backslashreplace").decode()


def listed(values: Iterable[Any], limit: int = 8) -> str:
    """Quote the first few values, and count the rest."""
    items = list(values)
    rest = f" and {len(items) - limit:,} more" if len(items) > limit else ""
    return ", ".join(map(quote, items[:limit])) + rest


def counted(count: int, noun: str) -> str:
    """A count with its noun, as in "1 row" and "1,200 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def near_miss(name: str, known: Iterable[Any]) -> str:
    """A sentence that suggests the closest known name, with a leading space; empty if none is close."""
    folded = {str(other).strip().casefold(): other for other in known}
    close = difflib.get_close_matches(name.strip().casefold()[:200], folded, n=1, cutoff=0.7)
    return f" Did you mean {quote(folded[close[0]])}?" if close else ""


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise PreplineError(
            f'This needs {module}. Install it from a checkout of prepline with: pip install ".[{extra}]"'
        ) from error
