"""Drop the features that say nothing, or nothing new. Neither step reads the target."""

from __future__ import annotations

from typing import Annotated

import numpy as np
from pydantic import Field

from prepline.errors import listed
from prepline.program import BOOLEAN, DATE, NUMBER
from prepline.steps.column import SelectingStep
from prepline.steps.selection.feature_set import NUMBERS_AND_INDICATORS, FeatureSet
from prepline.steps.selectors import everything
from prepline.steps.table import Table
from prepline.summaries import Counts, Distribution
from prepline.summaries.covariance import Covariance

MAX_CORRELATED = 10_000
# Figures that differ by less than this are ties, whatever order the rows were added up in.
_ROUNDING = 1e-9


class DropConstant(SelectingStep):
    """Drop the columns of any kind that hold one value in all the training rows, or in nearly all.

    Missing counts as a value: an empty column is dropped, and one that is either 1 or missing is kept.

    Args:
        share: Drop a column whose commonest value is in at least this share of the rows.

    Examples:
        >>> pp.Recipe([pp.DropConstant()]).fit({"age": [30, 41], "country": ["NZ", "NZ"]}).inputs
        ['age']
    """

    share: Annotated[float, Field(gt=0.5, le=1)] = 1.0

    natural = everything()

    def fit(self, table: Table) -> None:
        names = table.select(self.columns, self.natural, blocks=True)
        features = FeatureSet(table, [name for name in names if table[name].kind in (NUMBER, BOOLEAN)])
        kept = features.varies
        if self.share < 1:
            kept &= features.rows - features.stored < self._enough(features.rows)
            doubtful = np.flatnonzero(kept & (features.stored >= self._enough(features.rows))).tolist()
            table.learn(*(spreads := [Distribution(features.expr(at)) for at in doubtful]))
            kept[doubtful] = [not self._is_constant(seen) for seen in spreads]
        others = {
            name: (Distribution if table[name].kind == DATE else Counts)(table[name])
            for name in names
            if table[name].kind not in (NUMBER, BOOLEAN)
        }
        table.learn(*others.values())
        features.keep(kept)
        varying = (name for name, seen in others.items() if not self._is_constant(seen))
        if constant := sorted(others.keys() - table.choices().names(varying, "column")):
            table.drop(constant)
            table.note(f"Dropped {listed(constant)}.")

    def _enough(self, rows: int) -> float:
        return self.share * rows * (1 - 1e-12)

    def _is_constant(self, seen: Counts | Distribution) -> bool:
        most = (
            max(seen.counts.values(), default=0) if isinstance(seen, Counts) else seen.counts.max(initial=0)
        )
        return max(most, seen.missing) >= self._enough(seen.count + seen.missing)


class DropCorrelated(SelectingStep):
    """Drop numbers and indicators until no two are strongly correlated. Duplicates and constants go too.

    Of correlated features it keeps the one with the fewest gaps, then the one least correlated with all the
    others, then the first by name, so column order has no say. A pair is compared on the rows that hold
    both, and only if those are at least half of the rows that the one to be dropped has.

    Args:
        threshold: The absolute Pearson correlation above which one of a pair is dropped.
        dependent: Also drop features that are exact linear combinations of others, such as one level of
            a full one-hot set. It covers features without gaps, when there are more rows than features.

    Examples:
        >>> table = {"m": [1, 2, 4], "cm": [100, 200, 400], "kg": [5, 9, 6]}
        >>> pp.Recipe([pp.DropCorrelated()]).fit(table).features
        ['cm', 'kg']
    """

    threshold: Annotated[float, Field(gt=0, le=1)] = 0.9
    dependent: bool = True

    natural = NUMBERS_AND_INDICATORS

    def fit(self, table: Table) -> None:
        features = FeatureSet(table, table.select(self.columns, self.natural, blocks=True))
        features.require_at_most(MAX_CORRELATED, "Add SelectByScore or DropConstant(share=…) before it.")
        kept = features.varies
        if kept.any():
            table.learn(seen := Covariance(features.side()))
            correlations, unit = seen.correlations(), table.training.unit
            order = self._drop_pairs(features, np.abs(correlations), seen.count, kept, 3 * unit)
            complete = order[kept[order] & (features.missing[order] == 0)]
            if self.dependent and 2 < len(complete) < features.rows / unit:
                dependent = complete[_dependent(correlations[np.ix_(complete, complete)])]
                features.record(dependent, dependent=[True] * len(dependent))
                kept[dependent] = False
        features.keep(kept)

    def _drop_pairs(
        self, features: FeatureSet, strength: np.ndarray, shared: np.ndarray, kept: np.ndarray, enough: float
    ) -> np.ndarray:
        """Unmark the features that a preferred one stands for. Returns the order of preference."""
        # Row i, column j is now how well i can stand for j.
        strength *= (2 * shared >= features.rows - features.missing) & (
            shared >= min(enough, features.rows) * (1 - 1e-12)
        )
        np.fill_diagonal(strength, 0)
        order = np.lexsort([np.round(strength.sum(axis=1) / _ROUNDING), features.missing])
        limit = min(self.threshold + 1e-12, 1 - 1e-12)
        settled = ~kept
        dropped: dict[int, int] = {}
        for feature in order.tolist():
            if not settled[feature]:
                close = np.flatnonzero((strength[feature] > limit) & ~settled)
                dropped.update(dict.fromkeys(close.tolist(), feature))
                settled[feature] = settled[close] = True
        kept[list(dropped)] = False
        features.record(
            list(dropped),
            dropped_for=[features.name(other) for other in dropped.values()],
            correlation=[strength[other, feature] for feature, other in dropped.items()],
        )
        return order


def _dependent(correlations: np.ndarray) -> np.ndarray:
    """The features that the others determine. Where there is a choice, the earlier is kept."""
    from scipy.linalg.lapack import dpstrf

    lean = 1 - 1e-3 * np.arange(len(correlations)) / len(correlations)
    _, pivots, rank, _ = dpstrf(correlations * lean * lean[:, None], tol=_ROUNDING)
    return np.sort(pivots[rank:] - 1)
