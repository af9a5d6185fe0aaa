"""Compare two tables, column by column and as a whole."""

from __future__ import annotations

import math
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import polars as pl

from prepline.algorithms.printing import aligned
from prepline.errors import PreplineError, counted, listed, quote
from prepline.evaluation.adversary import FEWEST_ROWS, is_high, tell_apart
from prepline.evaluation.differences import measure, pool
from prepline.tables.frame import as_frame

_SHOWN = 15


@dataclass(frozen=True, eq=False, repr=False)
class Balance:
    """How two tables differ.

    Attributes:
        columns: One row for each shared column, largest difference first: `column`, `kind`, the standardized
            `difference` of b from a, the `level` where a category differs most, `test`, `p_value`, the
            `stability` index, the shares `missing_a` and `missing_b`, and the share of b's rows with a
            level `unseen` in a.
        auc: How well a model tells the tables apart; None if either has under 10 rows.
        giveaways: The columns behind a high AUC.
        rows: The row counts of a and b.
        only_a: The columns that b lacks.
        only_b: The columns that a lacks.
    """

    columns: pl.DataFrame
    auc: float | None
    giveaways: tuple[str, ...]
    rows: tuple[int, int]
    only_a: tuple[str, ...]
    only_b: tuple[str, ...]

    @property
    def distinguishable(self) -> bool:
        """Whether the AUC is higher than chance explains. A low AUC is no fault."""
        return self.auc is not None and is_high(self.auc, *self.rows)

    def to_dict(self) -> dict[str, Any]:
        """The result as values that JSON can hold. An infinite difference becomes "inf" or "-inf"."""
        return {
            "rows": list(self.rows),
            "auc": self.auc,
            "distinguishable": self.distinguishable,
            "giveaways": list(self.giveaways),
            "only_a": list(self.only_a),
            "only_b": list(self.only_b),
            "columns": [
                {key: str(value) if value in (math.inf, -math.inf) else value for key, value in row.items()}
                for row in self.columns.iter_rows(named=True)
            ],
        }

    def remarks(self) -> list[str]:
        """The findings about the tables as a whole."""
        lines = [f"{counted(self.rows[0], 'row')} against {self.rows[1]:,}.", self._verdict()]
        for side, names in (("first", self.only_a), ("second", self.only_b)):
            if names:
                lines.append(f"Only in the {side} table: {listed(names)}.")
        return lines

    def cells(self, limit: int | None) -> list[list[str]]:
        """Headings, and then the first `limit` columns, as text."""
        cells = [["column", "difference", "p", "stability", "missing a", "missing b"]]
        formats = {
            "difference": "+.3f",
            "p_value": ".2g",
            "stability": ".3f",
            "missing_a": ".1%",
            "missing_b": ".1%",
        }
        for row in self.columns[:limit].iter_rows(named=True):
            name = quote(row["column"], 30) + (
                "" if row["level"] is None else f" = {quote(row['level'], 20)}"
            )
            cells.append(
                [name, *("-" if row[key] is None else format(row[key], to) for key, to in formats.items())]
            )
        return cells

    def text(self, limit: int | None = _SHOWN) -> str:
        """The summary, with at most `limit` columns."""
        lines = [*self.remarks(), "", *aligned(self.cells(limit))]
        if limit and len(self.columns) > limit:
            lines.append(f"and {counted(len(self.columns) - limit, 'more column')}")
        return "\n".join(lines)

    def __repr__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        from prepline.report.results import balance_html

        return balance_html(self)

    def _verdict(self) -> str:
        if self.auc is None:
            return f"Adversarial validation needs {FEWEST_ROWS} rows in each table."
        if not self.distinguishable:
            return f"Adversarial AUC {self.auc:.3f}: no sign that a model can tell the tables apart."
        cause = f", by {listed(self.giveaways)}" if self.giveaways else ""
        return f"Adversarial AUC {self.auc:.3f}: a model tells the tables apart{cause}."


def balance(a: Any, b: Any, seed: int = 0) -> Balance:
    """Compare two tables: the parts of a split, or training data and new data.

    Columns match by name. Each gets a standardized difference, a rank-sum or chi-square test and the
    population stability index. Then a model tries to tell the rows of one table from those of the other.

    Args:
        a: The reference table.
        b: The table to compare with it.
        seed: Fixes the model's sample and folds.

    Examples:
        >>> old = pl.DataFrame({"age": range(20, 70), "plan": ["basic", "plus"] * 25})
        >>> result = pp.balance(old, old.with_columns(pl.col("age") + 40))
        >>> result.giveaways, round(result.columns["difference"][0], 2)
        (('age',), 2.74)
    """
    if not isinstance(seed, Integral) or seed < 0:
        raise PreplineError(f"balance: seed must be a whole number from 0 up, not {quote(seed)}.")
    first, second = as_frame(a).to_polars(), as_frame(b).to_polars()
    if first.is_empty() or second.is_empty():
        side = "first" if first.is_empty() else "second"
        raise PreplineError(f"balance: the {side} table has no rows. Give two tables with rows to compare.")
    in_a, in_b = first.schema, second.schema
    columns = pool(first, second)
    if not columns:
        raise PreplineError(
            f"balance: the tables share no column. The first has {listed(in_a)}, "
            f"and the second {listed(in_b)}. Give the same variables the same names."
        )
    auc, giveaways = tell_apart(columns, first.height, seed)
    return Balance(
        measure(columns, first.height),
        auc,
        giveaways,
        (first.height, second.height),
        tuple(name for name in in_a if name not in in_b),
        tuple(name for name in in_b if name not in in_a),
    )
