"""The mean, median or mode of a column within each category of another."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
import polars as pl

from prepline.algorithms.coded import Coded, as_series
from prepline.algorithms.values import sorted_levels
from prepline.program import Expr
from prepline.summaries.base import Summary


class Typical(Summary):
    """Each group's "mean", "median" or "mode". Of tied modes, it is the first in their natural order.

    Attributes:
        values: By group, in sorted order. A group in which every value is missing is left out.
    """

    def __init__(self, by: Expr, x: Expr, statistic: str) -> None:
        super().__init__(by, x, options=statistic)
        self.statistic = statistic

    def scan(self, *columns: Any) -> None:
        by, x = columns
        if self.statistic == "mean":
            has = x == x
            counts = np.bincount(by.codes, has, len(by.levels))
            means = np.bincount(
                by.codes, np.where(has, x, 0.0) / np.maximum(counts, 1)[by.codes], len(counts)
            )
            piece = pl.DataFrame({"by": np.arange(len(counts)), "x": means, "len": counts}).filter(counts > 0)
        elif isinstance(x, Coded):
            piece = pl.DataFrame({"by": by.codes, "x": x.codes}).group_by("by", "x").len()
            piece = piece.with_columns(x=as_series(x.levels, "category").gather(piece["x"]))
        else:
            rows = pl.DataFrame({"by": by.codes, "x": x}).filter(x == x)
            piece = (
                rows.group_by("by", "x").len() if self.statistic == "mode" else rows.group_by("by").agg("x")
            )
        self._pieces = [
            piece.with_columns(by=as_series(by.levels, "category").gather(piece["by"])).drop_nulls()
        ]

    def merge(self, other: Self) -> None:
        self._pieces = self._pieces + other._pieces

    def finish(self) -> None:
        table, self._pieces = pl.concat(self._pieces), []
        x, count = pl.col("x"), pl.col("len")
        if self.statistic == "mean":
            table = table.group_by("by").agg((x * (count / count.sum())).sort().sum())
        elif self.statistic == "median":
            table = table.group_by("by").agg(x.explode().median())
        else:
            table = table.group_by("by", "x").agg(count.sum())
            if table["x"].dtype == pl.String:
                table = table.with_columns(x.cast(pl.Enum(sorted_levels(table["x"].unique().to_list()))))
            table = table.sort(count, x, descending=[True, False]).unique("by", keep="first")
        self.values: dict[str, Any] = dict(table.sort("by").select("by", "x").iter_rows())
