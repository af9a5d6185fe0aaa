"""How the target differs between the levels of each category, and numbers between its classes."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from prepline.algorithms.evidence import gives_away
from prepline.algorithms.printing import figure
from prepline.algorithms.significance import LEVEL, holm
from prepline.report.profiles import numbers_of, scaled
from prepline.report.survey import Survey
from prepline.tables.measurements import Floats, Integers, as_text, is_ordered, levels, ranks

MOST_CLASSES = 50
_LEVELS = 10
_FEWEST_ROWS = 5
_DRAWN = 24
_Z = 1.96


@dataclass
class Level:
    """One level's marks, from left to right, and its test against all the other levels.

    Attributes:
        marks: For a box: whisker, quartile, notch, median, notch, quartile, whisker. For a share: its
            interval's start, itself, and the interval's end.
        p_value: Corrected for every test in the report; None if there are too few rows to test.
    """

    name: str
    rows: int
    marks: list[float]
    higher: bool
    p_value: float | None

    @property
    def centre(self) -> float:
        """The median or share."""
        return self.marks[len(self.marks) // 2]

    @property
    def differs(self) -> bool:
        """Whether it stands apart from the other levels."""
        return self.p_value is not None and self.p_value < LEVEL


@dataclass
class Panel:
    """One column against the target.

    Attributes:
        measured: What the axis shows.
        strength: The share of the variance in its ranks that the levels explain, less what chance would.
    """

    name: str
    measured: str
    shares: bool
    levels: list[Level]
    overall: float
    strength: float

    @property
    def span(self) -> tuple[float, float]:
        """The ends of the axis."""
        marks = [self.overall, *(mark for level in self.levels for mark in level.marks)]
        return min(marks), max(marks)

    def places(self, values: list[float]) -> list[float]:
        """Where values lie on an axis from 0 to 200."""
        low, high = self.span
        return [round(4 + 192 * ((value / 2 - low / 2) / ((high / 2 - low / 2) or 1)), 1) for value in values]


class Relations:
    """Every input against the target.

    Attributes:
        panels: The strongest, with corrected p-values.
        tests: How many tests the correction allows for.
        giveaways: The columns that all but determine the target.
    """

    def __init__(self, survey: Survey) -> None:
        self.panels: list[Panel] = []
        self.tests, self.total = 0, 0
        self.giveaways: list[str] = []
        if survey.truth is None:
            return
        truth = survey.truth.gather(survey.sample)
        if truth.dtype.is_temporal() or (survey.classifies and truth.n_unique() > MOST_CLASSES):
            return
        known = (truth.is_finite() if truth.dtype.is_float() else truth.is_not_null()).fill_null(False)
        truth, rows = truth.filter(known), survey.sample[known.to_numpy()]
        if truth.n_unique() < 2:
            return
        self._target, self._classifies = str(survey.target), survey.classifies
        if survey.classifies:
            self._codes, self._classes = _coded(truth, MOST_CLASSES)
            # Shares are those of the rarest class that has a name of its own.
            rarest = np.bincount(self._codes)[: max(len(self._classes) - 2, 1)].argmin()
            self._y = (self._codes == rarest) * 1.0
            self._columns = (self._codes[:, None] == np.unique(self._codes)) * 1.0
        else:
            self._y = numbers_of(truth)
            self._columns = scaled(self._y)[0][:, None]
        self._ranks = ranks(pl.Series(self._y))
        found = [self._relate(name, survey.columns[name].gather(rows)) for name in survey.inputs]
        panels = [panel for panel in found if panel]
        self.tests, self.total = _correct_for_multiplicity(panels), len(panels)
        self.panels = sorted(panels, key=lambda panel: -panel.strength)[:_DRAWN]

    def _relate(self, name: str, column: pl.Series) -> Panel | None:
        continuous = is_ordered(column) and column.n_unique() > _LEVELS
        if self._gives_away(column):
            self.giveaways.append(name)
        # Where one value fills the middle half, a box would be a line. That value against the rest says more.
        if (
            continuous
            and column.dtype.is_numeric()
            and (usual := column.quantile(0.25)) == column.quantile(0.75)
        ):
            sides = (numbers_of(column) == usual).astype(int)
            column = pl.Series(["any other", figure(usual)]).gather(sides).set(column.is_null(), None)
            continuous = False
        if not continuous:
            codes, names = _coded(column, _LEVELS)
            measured = self._target
            if self._classifies:
                measured = f"share with {measured} = {self._classes[self._codes[self._y.argmax()]]}"
            return _panel(name, measured, self._y, self._ranks, codes, names, self._classifies)
        if not self._classifies or not column.dtype.is_numeric():
            return None
        values = numbers_of(column)
        there = ~np.isnan(values)
        values, measured = values[there], f"by class of {self._target}"
        return _panel(
            name, measured, values, ranks(pl.Series(values)), self._codes[there], self._classes, False
        )

    def _gives_away(self, column: pl.Series) -> bool:
        values = ranks(column) if is_ordered(column) else column
        return gives_away(values, self._columns, self._columns.shape[1] * self._classifies, surely=False)


def _correct_for_multiplicity(panels: list[Panel]) -> int:
    """Correct every level's p-value in place. Returns the number of tests."""
    # Of two levels, each against the other is one test.
    tests = [
        [panel.levels] if len(panel.levels) == 2 else [[level] for level in panel.levels] for panel in panels
    ]
    tested = [test for own in tests for test in own if test[-1].p_value is not None]
    for test, corrected in zip(tested, holm([test[-1].p_value or 0.0 for test in tested]), strict=True):
        for level in test:
            level.p_value = float(corrected)
    return len(tested)


def _coded(column: pl.Series, most: int) -> tuple[Integers, list[str]]:
    """Codes for the commonest levels, then for all others, then for missing; and a name for each code."""
    codes, names = levels(as_text(column))
    kept = names[:most]
    codes = np.where(codes > len(names), len(kept) + 1, np.minimum(codes, len(kept)))
    return codes, [*kept, "(other)", "(missing)"]


def _panel(
    name: str, measured: str, values: Floats, ranked: Floats, codes: Integers, names: list[str], shares: bool
) -> Panel | None:
    sizes, total = np.bincount(codes), len(values)
    present = np.flatnonzero(sizes)
    if len(present) < 2 or total <= len(present) or not (variance := ranked.var()):
        return None
    small, unit = scaled(values)
    made, between = [], 0.0
    for code in present:
        inside, rows = codes == code, int(sizes[code])
        gap = ranked[inside].mean() - (total + 1) / 2
        between += rows * gap**2 / variance / total
        marks = _share(values[inside]) if shares else [mark * unit for mark in _box(small[inside])]
        if min(rows, total - rows) < _FEWEST_ROWS:
            chance = None
        elif shares:
            chance = _exact(int(values[inside].sum()), rows, int(values.sum()), total)
        else:
            chance = _normal(gap / np.sqrt(variance / rows * (total - rows) / (total - 1)))
        made.append(Level(names[code], rows, marks, bool(gap > 0), chance))
    strength = max(0.0, 1 - (1 - between) * (total - 1) / (total - len(present)))
    overall = float(values.mean() if shares else np.median(small) * unit)
    return Panel(name, measured, shares, sorted(made, key=lambda level: -level.centre), overall, strength)


def _normal(z: float) -> float:
    return math.erfc(abs(z) / math.sqrt(2))


def _exact(hits: int, rows: int, all_hits: int, total: int) -> float:
    """Fisher's exact test, as twice the smaller tail. A rare class leaves too few hits for the normal."""
    from scipy.special import gammaln

    k = np.arange(max(0, rows + all_hits - total), min(rows, all_hits) + 1)
    cells: Any = np.array([k, rows - k, all_hits - k, total - rows - all_hits + k])
    logs = -gammaln(cells + 1).sum(axis=0)
    chances = np.exp(logs - logs.max())
    return float(min(1.0, 2 * min(chances[k <= hits].sum(), chances[k >= hits].sum()) / chances.sum()))


def _box(values: Floats) -> list[float]:
    """Tukey's whiskers, and McGill's notch, which is about a 95% interval for comparing medians."""
    first, median, third = np.quantile(values, [0.25, 0.5, 0.75]).tolist()
    reach, notch = 1.5 * (third - first), 1.57 * (third - first) / math.sqrt(len(values))
    low, high = float(values[values >= first - reach].min()), float(values[values <= third + reach].max())
    return [min(low, first), first, median - notch, median, median + notch, third, max(high, third)]


def _share(hits: Floats) -> list[float]:
    """A share inside its Wilson interval."""
    share, pull = float(hits.mean()), _Z**2 / len(hits)
    reach = math.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return [max(0.0, (share + pull / 2 - reach) / (1 + pull)), share, (share + pull / 2 + reach) / (1 + pull)]
