"""How the columns of numbers move together."""

from __future__ import annotations

import numpy as np

from prepline.report.profiles import scaled
from prepline.report.survey import Survey
from prepline.tables.measurements import Floats

STRONG = 0.95
_DRAWN = 30
_PAIRS = 12
_FEWEST_SHARED = 10


def pearson(columns: list[Floats]) -> Floats:
    """The correlation of each pair on the rows that hold both; NaN where few do, or one does not vary."""
    x = np.column_stack([scaled(column)[0] for column in columns])
    gaps = np.isnan(x)
    there = (~gaps).astype(np.float64)
    with np.errstate(all="ignore"):
        x = np.nan_to_num(x - np.nansum(x, axis=0) / there.sum(axis=0))
        if gaps.any():
            rows, sums, squares = there.T @ there, x.T @ there, np.square(x).T @ there
        else:
            rows, sums, squares = (
                np.full((1, 1), float(len(x))),
                x.sum(axis=0)[:, None],
                np.square(x).sum(axis=0)[:, None],
            )
        spread = squares - np.square(sums) / rows
        spread = np.sqrt(np.where(spread > 1e-12 * squares, spread, np.nan))
        r = (x.T @ x - sums * sums.T / rows) / spread / spread.T
    return np.where(rows >= min(_FEWEST_SHARED, len(x)), r.clip(-1, 1), np.nan)


class Correlations:
    """The matrix of the input columns and the target.

    Attributes:
        names: The columns that are drawn: those with the strongest partners, with like ones side by side.
        rows: The lower triangle, with None where a pair has no correlation.
        pairs: The strongest pairs of inputs, each with its correlation.
        doubled: The inputs that have a partner beyond `STRONG`, where neither was dropped.
    """

    def __init__(self, survey: Survey) -> None:
        from scipy.cluster.hierarchy import leaves_list, linkage

        cards = survey.cards
        names = [p.name for p in survey.profiles if p.name in survey.numbers and p.distinct > 1]
        names = [name for name in names if cards[name].role not in ("id", "group", "weight")]
        self.total = len(names)
        self.names: list[str] = []
        self.rows: list[list[float | None]] = []
        self.pairs: list[tuple[str, str, float]] = []
        self.doubled: list[str] = []
        if len(names) < 2:
            return
        r = pearson([survey.numbers[name] for name in names])
        strength = np.nan_to_num(np.abs(r))
        np.fill_diagonal(strength, 0)
        drawn = np.argsort(-strength.max(axis=1), kind="stable")[:_DRAWN]
        apart = 1 - strength[np.ix_(drawn, drawn)][np.triu_indices(len(drawn), 1)]
        drawn = drawn[leaves_list(linkage(apart, "average"))]
        self.names = [names[at] for at in drawn]
        self.rows = [
            [None if np.isnan(r[i, j]) else float(r[i, j]) for j in drawn[:row]]
            for row, i in enumerate(drawn)
        ]

        is_input = np.array([name != survey.target for name in names])
        flat = np.triu(strength * is_input * is_input[:, None]).ravel()
        best = np.argpartition(-flat, min(_PAIRS, len(flat) - 1))[:_PAIRS]
        for i, j in (divmod(int(at), len(names)) for at in sorted(best, key=lambda at: (-flat[at], at))):
            if flat[i * len(names) + j]:
                self.pairs.append((names[i], names[j], float(r[i, j])))
        kept = np.array([cards[name].role != "target" and not cards[name].fate for name in names])
        self.doubled = [names[at] for at in np.flatnonzero(kept & (strength * kept > STRONG).any(axis=1))]
