"""Draw the results of `balance`, `compare` and `ablate`."""

from __future__ import annotations

import os
from typing import Any, Protocol

import polars as pl

from prepline.report.rendering import render, save

_COLUMNS = 40
# The usual rule of thumb for a standardized difference that matters.
_NOTABLE = 0.1


class Gains(Protocol):
    """What a page needs of a comparison: its sentences, and a table of gains for each metric."""

    def headline(self) -> str: ...
    def remarks(self) -> list[str]: ...
    def header(self) -> list[str]: ...
    def tables(self) -> dict[str, list[tuple[list[str], dict[str, Any]]]]: ...


class Differences(Protocol):
    """What a page needs of a balance check: its sentences, and each column's difference."""

    @property
    def columns(self) -> pl.DataFrame: ...
    def remarks(self) -> list[str]: ...
    def cells(self, limit: int | None) -> list[list[str]]: ...


def comparison_html(result: Gains) -> str:
    """Each gain with its interval, on an axis that a metric's rows share."""
    tables = []
    for title, rows in result.tables().items():
        ends = [
            [row["gain"] if row[key] is None else row[key] for key in ("low", "gain", "high")]
            for _, row in rows
        ]
        low, high = min(0, *map(min, ends)), max(0, *map(max, ends))
        zero, *places = (
            [round(6 + 188 * (value - low) / ((high - low) or 1), 1) for value in own] for own in [[0], *ends]
        )
        tables.append((title, zero[0], [(cells, own) for (cells, _), own in zip(rows, places, strict=True)]))
    return render("comparison.html", result=result, tables=tables)


def balance_html(result: Differences) -> str:
    """The largest standardized differences, beside the band in which they hardly matter."""
    header, *cells = result.cells(_COLUMNS)
    gaps = [gap or 0.0 for gap in result.columns["difference"][:_COLUMNS]]
    reach = max([1.5 * _NOTABLE, *(abs(gap) for gap in gaps if abs(gap) < float("inf"))])
    rows: list[Any] = [
        (own, round(100 + 94 * max(-1, min(1, gap / reach)), 1), abs(gap) > _NOTABLE)
        for own, gap in zip(cells, gaps, strict=True)
    ]
    return render(
        "balance.html", result=result, header=header, rows=rows, band=round(94 * _NOTABLE / reach, 1)
    )


def write_result(result: Any, path: str | os.PathLike[str]) -> None:
    """Save a result that a notebook can show as a page of its own."""
    save(render("result.html", title=type(result).__name__, body=result._repr_html_()), path)
