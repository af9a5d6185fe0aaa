"""A cleaned table's columns, in the forms that candidates are made from."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import combinations

import numpy as np

from prepline.algorithms.evidence import codes_of
from prepline.algorithms.values import DAY
from prepline.automatic.discovery.candidates import Candidate, Computed, Number
from prepline.automatic.discovery.cells import Cells, CellTarget, Factor
from prepline.automatic.draft import Draft, View
from prepline.program import BOOLEAN, CATEGORY, DATE, NUMBER
from prepline.steps.formulas.formula import col

# A number beyond this could overflow in a product, or in a matrix of float32.
LARGEST = 1e30
_MOST_DATES = 6


class Columns:
    """The columns that vary, without free text and names that seldom recur.

    Attributes:
        plain: For each column, the feature that stands for what the model gets from it without any search.
        numbers: Those that arithmetic can use.
        factors: Those that can be crossed.
        taken: The names that no step may give to a new column.
    """

    def __init__(self, draft: Draft, view: View) -> None:
        self.plain: dict[str, Candidate] = {}
        self.numbers: dict[str, Number] = {}
        self.factors: dict[str, Factor] = {}
        self.taken = {*view.kinds, *draft.table.columns, *draft.made}
        self.learns, self.averages = draft.cross_fits, draft.can_average(view)
        self.adds_targets = self.averages and view.classes < 3
        self._view = view
        for name in sorted(view.of(NUMBER, BOOLEAN, DATE, CATEGORY)):
            kind = view.kinds[name]
            x = view[name].rank("dense").cast(float).to_numpy() if kind == CATEGORY else view.numbers(name)
            levels = int((codes := codes_of(x)).max()) + 1
            if levels < 2 or (kind == CATEGORY and levels > view.height / 2):
                continue
            factor = Factor(name, x, kind == NUMBER, levels)
            averaged = kind == CATEGORY and levels > 6 and self.averages
            # Gaps rank last, since the model will have an indicator for them.
            ranks = Computed(name, "", col(name), (codes * 1.0).view)
            self.plain[name] = CellTarget(Cells([factor], 2)) if averaged else ranks
            if kind != DATE and not view.is_period(codes):
                self.factors[name] = factor
            if kind == NUMBER and np.nanmax(np.abs(x)) < LARGEST and (spread := float(np.nanstd(x))):
                self.numbers[name] = Number(name, x, spread)

    def date_differences(self, ranked: list[str]) -> Iterator[Candidate]:
        """The days between each two of the first dates among these columns."""
        view = self._view
        for a, b in combinations([name for name in ranked if view.kinds[name] == DATE][:_MOST_DATES], 2):
            if len({getattr(view[name].dtype, "time_zone", None) is None for name in (a, b)}) == 1:
                days = partial(np.subtract, self._days(b), self._days(a))
                yield Computed(f"days_from_{a}_to_{b}", "The days between two dates", col(b) - col(a), days)

    def _days(self, name: str) -> np.ndarray:
        return np.asarray(self._view[name].dt.epoch("us").to_numpy() / DAY)
