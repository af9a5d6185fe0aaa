"""The candidates that are learned from other rows: the counts and means of cells that columns part the rows into."""

from __future__ import annotations

import math
import operator
from dataclasses import dataclass, field
from functools import reduce

import numpy as np

from prepline.algorithms.evidence import bins_of, codes_of
from prepline.automatic.discovery.candidates import Candidate, Number
from prepline.automatic.discovery.splits import Split
from prepline.automatic.draft import Draft
from prepline.automatic.numbers import short
from prepline.fitting.folds import row_weights
from prepline.steps.categories.aggregation import Aggregate
from prepline.steps.categories.crosses import Cross
from prepline.steps.categories.frequency import CountEncode
from prepline.steps.categories.target_encoding import TargetEncode
from prepline.steps.cleaning.shaping import Derive, Drop, Rename
from prepline.steps.formulas.formula import col
from prepline.steps.numbers.binning import Bin
from prepline.tables.frame import as_frame

# Rows at the overall mean that are added to each cell's mean target.
SMOOTH = 5.0
# On a long table, a cross that could have more cells than this is hashed, which bounds what it stores.
_MOST_CELLS = 1 << 17
# With more combinations than this, a cross could outgrow its codes on a table with more levels.
MOST_COMBINATIONS = 1e12
_LONGEST = 12


@dataclass(eq=False)
class Factor:
    """A column that can part the rows into cells: a category by its codes, or a number by its ranges."""

    name: str
    x: np.ndarray
    is_number: bool
    levels: int
    _codes: dict[int, np.ndarray] = field(default_factory=dict)

    def is_cut(self, bins: int) -> bool:
        """Whether this many bins put different values together."""
        return self.is_number and self.levels > bins

    def codes(self, bins: int) -> np.ndarray:
        """A code from 0 for each row."""
        if bins not in self._codes:
            self._codes[bins] = codes_of(bins_of(self.x, bins) if self.is_cut(bins) else self.x)
        return self._codes[bins]


class Cells:
    """The rows that agree in some columns, after numbers are cut into at most `bins` ranges."""

    def __init__(self, factors: list[Factor], bins: int) -> None:
        self.factors, self.bins = sorted(factors, key=lambda factor: factor.name), bins
        self.size = math.prod((bins if own.is_cut(bins) else own.levels) + 2 for own in factors)
        self._cut = any(own.is_cut(bins) for own in factors)
        self.title = "_x_".join(own.name for own in self.factors)
        self.reserves = (self.title,) if len(factors) > 1 else ()
        self.name = self.title + (f"_{bins}_bins" if self._cut else "")
        self.meaning = " and ".join(own.name for own in self.factors) + (
            f", with numbers in {bins} ranges" if self._cut else ""
        )

    def codes(self, split: Split) -> np.ndarray:
        """A code for the cell of each of the split's rows."""
        joint = np.zeros(len(split.rows), np.int64)
        for factor in self.factors:
            own = factor.codes(self.bins)
            joint = joint * (own.max() + 1) + own[split.rows]
        return joint if self.size < 2 * len(joint) else codes_of(joint)

    def write(self, draft: Draft, wanted: str) -> str:
        """Add a column that names each row's cell, and give its name."""
        names, why, name = (
            [own.name for own in self.factors],
            f"The cells of {self.meaning}.",
            draft.name(wanted),
        )
        numbers = any(own.is_number for own in self.factors)
        if len(names) == 1:
            draft.add(Derive, {name: col(names[0])}, why)
            draft.add(Bin, name if numbers else None, why, bins=self.bins)
        else:
            settings = {"bins": self.bins} if numbers else {}
            if min(draft.rows, self.size) > _MOST_CELLS and not draft.portable:
                settings["buckets"] = _MOST_CELLS
            draft.add(Cross, names, why, output="category", **settings)
            draft.add(Rename, {self.title: name}, "Named for what it becomes.")
        return name


def recurring(start: Factor, factors: list[Factor], bins: int, split: Split) -> list[Cells]:
    """Ever finer cells, each made by adding the column in which the rows of a cell agree most beyond chance."""

    def pairs(codes: np.ndarray) -> float:
        counts = np.bincount(codes)
        return float(counts @ (counts - 1))

    rows, cells, path = len(split.rows), Cells([start], bins), []
    chance = {own: pairs(own.codes(bins)[split.rows]) / rows**2 for own in factors}
    while len(cells.factors) < _LONGEST and (within := pairs(cells.codes(split))) > rows / 20:
        path.append(cells)
        finer = {
            own: Cells([*cells.factors, own], bins)
            for own in factors
            if own not in cells.factors and chance[own] < 0.9
        }
        agreement = {
            new: (pairs(new.codes(split)) / within - chance[own]) / (1 - chance[own])
            for own, new in finer.items()
            if new.size < MOST_COMBINATIONS
        }
        # A column that the cells already settle adds nothing.
        useful = [new for new, share in agreement.items() if 0.01 < share < 0.995]
        if not useful:
            break
        cells = max(useful, key=agreement.__getitem__)
    return path


class CellCount(Candidate):
    """How many training rows are in the row's cell."""

    def __init__(self, cells: Cells) -> None:
        self.cells, self.name, self.reserves = cells, f"count_by_{cells.name}", cells.reserves

    def values(self, split: Split) -> np.ndarray:
        codes = self.cells.codes(split)
        return np.bincount(codes[: split.train], split.weights[: split.train], codes.max() + 1)[codes]

    def write(self, draft: Draft, evidence: str) -> None:
        draft.add(CountEncode, self.cells.write(draft, self.name), f"How common the cell is. {evidence}")


class CellTarget(Candidate):
    """The cross-fitted mean target of the row's cell."""

    def __init__(self, cells: Cells) -> None:
        self.cells, self.name, self.reserves = cells, f"target_by_{cells.name}", cells.reserves

    def values(self, split: Split) -> np.ndarray:
        return split.means(self.cells.codes(split), split.target, SMOOTH)

    def write(self, draft: Draft, evidence: str) -> None:
        why = f"The cell's mean target, cross-fitted. {evidence}"
        draft.add(TargetEncode, self.cells.write(draft, self.name), why, smooth=_smoothing(draft))


class TargetScore(Candidate):
    """The average of several cross-fitted mean targets, which adds up effects too weak for a split each."""

    def __init__(self, name: str, parts: list[Cells]) -> None:
        self.name, self.parts = name, parts
        self.reserves = tuple(title for cells in parts for title in cells.reserves)

    def values(self, split: Split) -> np.ndarray:
        return np.asarray(np.mean([CellTarget(cells).values(split) for cells in self.parts], axis=0))

    def write(self, draft: Draft, evidence: str) -> None:
        names = [cells.write(draft, f"part_by_{cells.name}") for cells in self.parts]
        draft.add(TargetEncode, names, "Each cell's mean target, cross-fitted.", smooth=_smoothing(draft))
        average = reduce(operator.add, map(col, names)) / len(names)
        why = f"Their average, which adds up effects too weak for a split each. {evidence}"
        draft.add(Derive, {draft.name(self.name): average}, why)
        _drop(draft, names)


class GroupMean(Candidate):
    """A number's mean in the row's cell, or the number's distance above that mean."""

    def __init__(self, number: Number, cells: Cells, centred: bool) -> None:
        self.number, self.cells, self.centred = number, cells, centred
        self._key = f"cell_of_{cells.name}"
        self._mean = f"{number.name}_mean_by_{self._key}"
        self.name = f"{number.name}_{'above_' * centred}mean_by_{cells.name}"
        self.reserves = (*cells.reserves, self._key, self._mean)

    def values(self, split: Split) -> np.ndarray:
        x = self.number.x[split.rows]
        means = split.means(self.cells.codes(split), np.nan_to_num(x), 1e-9, split.weights * ~np.isnan(x))
        return x - means if self.centred else means

    def write(self, draft: Draft, evidence: str) -> None:
        key, number = self.cells.write(draft, self._key), self.number.name
        draft.add(Aggregate, number, f"The mean of {number} in each cell, cross-fitted.", by=key)
        formula = col(number) - col(self._mean) if self.centred else col(self._mean)
        why = f"How far {number} lies above that mean." if self.centred else "That mean."
        draft.add(Derive, {draft.name(self.name): formula}, f"{why} {evidence}")
        _drop(draft, [key, self._mean])


def _smoothing(draft: Draft) -> float:
    """`SMOOTH` rows of average weight, since the step counts in weights."""
    weights = row_weights(as_frame(draft.table), draft.recipe.roles)
    return SMOOTH if weights is None else short(SMOOTH * float(weights.mean()))


def _drop(draft: Draft, names: list[str]) -> None:
    draft.add(Drop, names, "They were needed only for that.")
    draft.made -= set(names)
