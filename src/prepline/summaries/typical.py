"""The mean, median or mode of a column within each category of another."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
import polars as pl

from prepline.algorithms.coded import Coded, as_series
from prepline.algorithms.values import sorted_levels
from prepline.program import Expr
from prepline.summaries.base import Summary
from prepline.summaries.weights import divisor, group_medians


class Typical(Summary):
    """Each group's "mean", "median" or "mode". Of tied modes, it is the first in their natural order.

    Attributes:
        values: By group, in sorted order. A group in which every value is missing is left out.
    """

    def __init__(self, by: Expr, x: Expr, statistic: str) -> None:
        super().__init__(by, x, options=statistic)
        self.statistic = statistic

    def scan(self, *columns: Any, weights: np.ndarray | None = None) -> None:
        by, x = columns
        if self.statistic == "mean":
            has = x == x
            counts = np.bincount(by.codes, has if weights is None else has * weights, len(by.levels))
            parts = np.where(has, x, 0.0) / divisor(counts)[by.codes]
            means = np.bincount(by.codes, parts if weights is None else parts * weights, len(counts))
            piece = pl.DataFrame({"by": np.arange(len(counts)), "x": means, "len": counts}).filter(counts > 0)
        else:
            rows = pl.DataFrame({"by": by.codes, "x": x.codes if isinstance(x, Coded) else x})
            rows = rows if weights is None else rows.with_columns(len=pl.Series(weights))
            rows = rows if isinstance(x, Coded) else rows.filter(x == x)
            if self.statistic == "mode":
                piece = rows.group_by("by", "x").agg(pl.len() if weights is None else pl.col("len").sum())
            else:
                piece = rows.group_by("by").agg("x") if weights is None else rows
            if isinstance(x, Coded):
                piece = piece.with_columns(x=as_series(x.levels, "category").gather(piece["x"]))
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
        elif self.statistic == "median" and self.weighted:
            levels, groups = (
                table["by"].unique().sort(),
                table["by"].rank("dense").to_numpy().astype(np.intp) - 1,
            )
            medians = group_medians(groups, table["x"].to_numpy(), table["len"].to_numpy(), len(levels))
            table = pl.DataFrame({"by": levels, "x": medians})
        elif self.statistic == "median":
            table = table.group_by("by").agg(x.explode().median())
        else:
            table = table.group_by("by", "x").agg(count.sum())
            if table["x"].dtype == pl.String:
                table = table.with_columns(x.cast(pl.Enum(sorted_levels(table["x"].unique().to_list()))))
            table = table.sort(count, x, descending=[True, False]).unique("by", keep="first")
        self.values: dict[str, Any] = dict(table.sort("by").select("by", "x").iter_rows())
