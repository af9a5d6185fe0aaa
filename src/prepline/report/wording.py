"""What a step learned and noticed, as short text."""

from __future__ import annotations

from typing import Any

import numpy as np

from prepline.errors import quote

SHOWN = 12


def notes_of(step: Any) -> list[str]:
    """What one step noticed."""
    return [*step.notes, *(["The .prep file holds training rows for this step."] if step.holds_rows else [])]


def moment(microseconds: float) -> str:
    """A date, with its clock unless that is midnight."""
    return str(np.datetime64(int(np.clip(microseconds / 1e6, -1e13, 1e13)), "s")).removesuffix("T00:00:00")


def is_tabular(value: Any) -> bool:
    """Whether a learned value is the rows of a table."""
    return isinstance(value, list) and bool(value) and all(isinstance(row, dict) for row in value)


def shown(value: Any, nested: bool = False) -> str:
    """A learned value as short text."""
    if isinstance(value, dict):
        text = ", ".join(f"{key} {shown(item, True)}" for key, item in value.items())
        return f"({text})" if nested else text
    if isinstance(value, list | tuple):
        items = ", ".join(shown(item, True) for item in value[:SHOWN])
        return f"[{items}, …]" if len(value) > SHOWN else f"[{items}]"
    if isinstance(value, float):
        return f"{value:.6g}"
    return quote(value) if isinstance(value, str) else str(value)
