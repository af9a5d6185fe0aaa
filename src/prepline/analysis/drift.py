"""Compare two tables, column by column and as a whole."""

from __future__ import annotations

import math
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl

from prepline.analysis.adversary import FEWEST_ROWS, is_high, tell_apart
from prepline.analysis.columns import (
    RARE,
    Floats,
    Integers,
    is_ordered,
    iso_times,
    levels,
    magnitudes,
    plain,
    quantile_bins,
    ranks,
    unnamed,
)
from prepline.analysis.integration import stack
from prepline.errors import PreplineError, counted, listed, quote
from prepline.program.kinds import BLANKS
from prepline.tables.frame import as_frame

_SCHEMA = {
    "column": pl.String,
    "kind": pl.String,
    "difference": pl.Float64,
    "level": pl.String,
    "test": pl.String,
    "p_value": pl.Float64,
    "stability": pl.Float64,
    "missing_a": pl.Float64,
    "missing_b": pl.Float64,
    "unseen": pl.Float64,
}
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

    def __repr__(self) -> str:
        lines = [f"{counted(self.rows[0], 'row')} against {self.rows[1]:,}.", self._verdict()]
        for side, names in (("first", self.only_a), ("second", self.only_b)):
            if names:
                lines.append(f"Only in the {side} table: {listed(names)}.")
        cells = [["column", "difference", "p", "stability", "missing a", "missing b"]]
        formats = {
            "difference": "+.3f",
            "p_value": ".2g",
            "stability": ".3f",
            "missing_a": ".1%",
            "missing_b": ".1%",
        }
        for row in self.columns.head(_SHOWN).iter_rows(named=True):
            name = quote(row["column"], 30) + (
                "" if row["level"] is None else f" = {quote(row['level'], 20)}"
            )
            cells.append(
                [name, *("-" if row[key] is None else format(row[key], to) for key, to in formats.items())]
            )
        width = max(len(line[0]) for line in cells)
        lines += [
            "",
            *(line[0].ljust(width) + "".join(cell.rjust(12) for cell in line[1:]) for line in cells),
        ]
        if len(self.columns) > _SHOWN:
            lines.append(f"and {counted(len(self.columns) - _SHOWN, 'more column')}")
        return "\n".join(lines)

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

    Example:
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
    columns = {name: _pooled(unnamed(first[name]), unnamed(second[name])) for name in in_a if name in in_b}
    if not columns:
        raise PreplineError(
            f"balance: the tables share no column. The first has {listed(in_a)}, "
            f"and the second {listed(in_b)}. Give the same variables the same names."
        )
    table = pl.DataFrame([_measure(*named, first.height) for named in columns.items()], schema=_SCHEMA)
    auc, giveaways = tell_apart(columns, first.height, seed)
    return Balance(
        table.sort(pl.col("difference").abs(), "column", descending=[True, False], nulls_last=True),
        auc,
        giveaways,
        (first.height, second.height),
        tuple(name for name in in_a if name not in in_b),
        tuple(name for name in in_b if name not in in_a),
    )


def _pooled(a: pl.Series, b: pl.Series) -> pl.Series:
    """Both columns as one, so that a difference in storage type is not taken for drift."""
    a, b = (_read_like(a, b), _read_like(b, a))
    if a.dtype.is_numeric() and b.dtype.is_numeric():
        return plain(pl.concat([a.to_frame(), b.to_frame()], how="vertical_relaxed").to_series())
    return plain(stack([a, b]))


def _read_like(column: pl.Series, other: pl.Series) -> pl.Series:
    """Text as numbers or dates, if the other table holds those and every value reads as one."""
    if is_ordered(column) or column.dtype == pl.Boolean:
        return column
    column = plain(column)
    if not is_ordered(other):
        return column
    text = column.str.strip_chars()
    text = text.set(text.str.to_lowercase().is_in(sorted(BLANKS)).fill_null(True), None)
    if other.dtype.is_numeric():
        numbers = text.cast(pl.Float64, strict=False)
        return numbers if numbers.count() == text.count() else column
    times = iso_times(text) if other.dtype in (pl.Date, pl.Datetime) else None
    if times is None:
        return column
    return times if getattr(other.dtype, "time_zone", None) else times.dt.replace_time_zone(None)


def _measure(name: str, column: pl.Series, rows_a: int) -> dict[str, Any]:
    a, b = column[:rows_a], column[rows_a:]
    measures = _measure_ordered(column, rows_a) if is_ordered(column) else _measure_levels(column, rows_a)
    return {
        "column": name,
        "missing_a": a.is_null().mean(),
        "missing_b": b.is_null().mean(),
        **measures,
    }


def _measure_ordered(column: pl.Series, rows_a: int) -> dict[str, Any]:
    from scipy.stats import mannwhitneyu

    def present(values: Floats) -> list[Floats]:
        return [side[~np.isnan(side)] for side in np.split(values, [rows_a])]

    difference = p_value = None
    a, b = present(magnitudes(column))
    if len(a) and len(b):
        a, b = a - a[0], b - a[0]
        # Taken from a member, so that a constant column has a variance of exactly zero.
        variances = [np.var(side - side[0], ddof=min(1, len(side) - 1)) for side in (a, b)]
        difference = _standardized(b.mean() - a.mean(), sum(variances) / 2)
    a, b = present(ranks(column))
    if len(a) and len(b):
        varies = column.min() != column.max()
        p_value = float(mannwhitneyu(a, b).pvalue) if varies else 1.0
    return {
        "kind": "number" if column.dtype.is_numeric() else "date",
        "difference": difference,
        "test": "rank-sum",
        "p_value": p_value,
        "stability": _stability(_counts(quantile_bins(column, 10), rows_a)),
    }


def _measure_levels(column: pl.Series, rows_a: int) -> dict[str, Any]:
    codes, names = levels(column)
    counts = _counts(codes, rows_a, len(names) + 2)
    rows = counts.sum(axis=1, keepdims=True)

    def is_common(held: Integers) -> Any:
        # A small new batch can be full of a level that is rare in the whole.
        locally = held >= np.maximum(5 * RARE * rows, 5)
        return (held.sum(axis=0) >= RARE * len(column)) | locally.any(axis=0)

    common = is_common(counts)
    # A level that nearly every row has says only what the rare ones say.
    telling = common & is_common(rows - counts)
    differences = [
        _standardized(b - a, (a * (1 - a) + b * (1 - b)) / 2) if judged else 0.0
        for (a, b), judged in zip((counts / rows).T, telling, strict=True)
    ]
    worst = int(np.argmax(np.round(np.abs(differences), 12)))
    return {
        "kind": "category",
        "difference": differences[worst],
        "level": [*names, "(other)", "(missing)"][worst] if differences[worst] else None,
        "test": "chi-square",
        "p_value": _chi_square(counts),
        "stability": _stability(_pool(counts, ~common)),
        "unseen": (~column[rows_a:].is_in(column[:rows_a].unique().implode())).fill_null(False).mean(),
    }


def _standardized(gap: float, variance: float) -> float:
    """A gap in standard deviations; infinite between two different constants."""
    if variance > 0:
        return float(gap / math.sqrt(variance))
    return math.copysign(math.inf, gap) if gap else 0.0


def _counts(codes: Integers, rows_a: int, width: int = 0) -> Integers:
    """The rows of each table (down) that hold each code (across)."""
    width = max(width, int(codes.max()) + 1)
    return np.array([np.bincount(side, minlength=width) for side in np.split(codes, [rows_a])])


def _pool(counts: Integers, chosen: Any) -> Integers:
    """The counts with the chosen levels merged into one, and no empty level."""
    pooled = np.column_stack([counts[:, ~chosen], counts[:, chosen].sum(axis=1)])
    return pooled[:, pooled.any(axis=0)]


def _chi_square(counts: Integers) -> float:
    """The p-value, after merging the rarest levels until the smaller table expects five rows of each."""
    from scipy.stats import chi2_contingency

    enough = 5 * counts.sum() / counts.sum(axis=1).min()
    counts = _pool(counts, counts.sum(axis=0) < enough)
    totals = counts.sum(axis=0)
    if len(totals) > 2 and totals.min() < enough:
        counts = _pool(counts, np.isin(np.arange(len(totals)), np.argsort(totals, kind="stable")[:2]))
    return float(chi2_contingency(counts).pvalue) if counts.shape[1] > 1 else 1.0


def _stability(counts: Integers) -> float:
    """The population stability index. A bin that one table leaves empty counts there as half a row."""
    counts = counts[:, counts.any(axis=0)]
    rows = counts.sum(axis=1, keepdims=True)
    shares = counts / rows
    # Half a row of a small table must not outweigh what the other table really holds.
    a, b = np.where(counts > 0, shares, np.minimum(0.5 / rows, shares[::-1]))
    return float(((b - a) * np.log(b / a)).sum())
