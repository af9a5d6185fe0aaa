"""Lay results out as text."""

from __future__ import annotations

from collections.abc import Sequence


def aligned(rows: Sequence[Sequence[str]], left: int = 1) -> list[str]:
    """A line for each row of cells. The first `left` columns are set left, and the rest right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "   ".join(
            cell.ljust(width) if place < left else cell.rjust(width)
            for place, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    ]


def figure(value: float | None, sign: str = "") -> str:
    """A number to about four digits, with an exponent only where it is huge or tiny."""
    if value is None or value != value:
        return "-"
    return format(value + 0.0, sign + (",.0f" if 1000 <= abs(value) < 1e12 else ".4g"))


def four_digits(value: float) -> str:
    """A format that shows this number to four digits, and others to as many decimal places."""
    power = int(f"{value:e}".partition("e")[2] or 0)
    return f",.{max(0, 3 - power)}f" if -5 < power < 12 else ".3e"


def p_value(value: float | None) -> str:
    """A p-value to three places."""
    return "-" if value is None else "<0.001" if value < 0.001 else f"{value:.3f}"
