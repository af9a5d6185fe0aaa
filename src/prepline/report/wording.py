"""What a step learned and noticed, as short text."""

from __future__ import annotations

from typing import Any

from prepline.errors import quote

SHOWN = 12


def notes_of(step: Any) -> list[str]:
    """What one step noticed."""
    return [*step.notes, *(["The .prep file holds training rows for this step."] if step.holds_rows else [])]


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
