"""How the target differs between the levels of each category, and between the ranges of each number."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from prepline.algorithms.evidence import gives_away
from prepline.algorithms.significance import LEVEL, holm
from prepline.report.profiles import cell, label, numbers_of, scaled
from prepline.report.survey import Survey
from prepline.tables.measurements import Floats, Integers, as_text, is_ordered, levels, quantile_bins, ranks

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
        strength: The share of the target's variance that all its levels or ranges explain, less what chance would.
        ordered: Whether the levels are values or ranges in rising order.
    """

    name: str
    measured: str
    shares: bool
    levels: list[Level]
    overall: float
    strength: float
    ordered: bool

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
        ranking: Every column that varies, with its strength, the strongest first.
        panels: The strongest, with corrected p-values.
        tests: How many tests the correction allows for.
        giveaways: The columns that all but determine the target.
    """

    def __init__(self, survey: Survey) -> None:
        self.panels: list[Panel] = []
        self.ranking: list[tuple[str, float]] = []
        self.tests = 0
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
            codes, names = _pooled(truth, MOST_CLASSES)
            present = np.unique(codes)
            self._classes = [names[code] for code in present]
            self._columns = self._scored = (codes[:, None] == present) * 1.0
        else:
            self._y = numbers_of(truth)
            self._columns, self._scored = scaled(self._y)[0][:, None], ranks(truth)[:, None]
        found = [self._relate(name, survey.columns[name].gather(rows)) for name in survey.inputs]
        panels = sorted((panel for panel in found if panel), key=lambda panel: -panel.strength)
        self.tests = _correct_for_multiplicity(panels)
        self.ranking, self.panels = [(panel.name, panel.strength) for panel in panels], panels[:_DRAWN]

    def _relate(self, name: str, column: pl.Series) -> Panel | None:
        if self._gives_away(column):
            self.giveaways.append(name)
        ordered = is_ordered(column)
        codes, names = _ranges(column) if ordered else _pooled(column, _LEVELS)
        scored = codes if ordered else _repeated(column)
        groups, total = np.count_nonzero(np.bincount(scored)), len(codes)
        if not 2 <= groups < total:
            return None
        between, spread = _sums_of_squares(self._scored, scored)
        strength = max(0.0, 1 - (1 - between.sum() / spread.sum()) * (total - 1) / (total - groups))
        if not self._classifies:
            made, overall = _boxes(self._y, self._scored[:, 0], codes, names)
            measured = self._target
        else:
            # Of two classes the rarer is drawn, and of more the one that this column says most about.
            many = len(self._classes) > 2
            drawn = int((between / spread).argmax() if many else self._scored.sum(axis=0).argmin())
            made, overall = _shares(self._scored[:, drawn], codes, names, len(self._classes) if many else 1)
            measured = f"the share with {self._target} = {self._classes[drawn]}"
        made = made if ordered else sorted(made, key=lambda level: -level.centre)
        return Panel(name, measured, self._classifies, made, overall, float(strength), ordered)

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


def _pooled(column: pl.Series, most: int) -> tuple[Integers, list[str]]:
    """Codes for the commonest levels, then for all others, then for missing; and a name for each code."""
    codes, names = levels(as_text(column))
    kept = names[:most]
    codes = np.where(codes > len(names), len(kept) + 1, np.minimum(codes, len(kept)))
    return codes, [*kept, "(other)", "(missing)"]


def _repeated(column: pl.Series) -> Integers:
    """A code for every level that is repeated, one for missing, and one for all the levels that occur once."""
    codes = column.rank("dense").fill_null(0).cast(pl.Int64).to_numpy() + 1
    return np.where(np.bincount(codes)[codes] > 1, codes, 0)


def _ranges(column: pl.Series) -> tuple[Integers, list[str]]:
    """Rising codes for about ten equally full ranges, then for missing; and a name for each code."""
    bins = quantile_bins(column, _LEVELS)
    ends = pl.DataFrame({"bin": bins, "x": column}).drop_nulls().group_by("bin")
    rows = ends.agg(low=pl.min("x"), high=pl.max("x")).sort("bin").rows()
    places = np.full(bins.max() + 1, len(rows))
    places[[code for code, _, _ in rows]] = np.arange(len(rows))
    short = (
        (lambda value: label(float(value))) if column.dtype.is_numeric() else lambda value: cell(value)[:10]
    )
    for write in (short, cell, str):  # The shortest way that tells the ranges apart.
        names = [write(low) if low == high else f"{write(low)} to {write(high)}" for _, low, high in rows]
        if len(set(names)) == len(names):
            break
    return places[bins], [*names, "(missing)"]


def _sums_of_squares(target: Floats, codes: Integers) -> tuple[Floats, Floats]:
    """For each column of the target, the sum of squares between the levels, and in all."""
    centred, sizes = target - target.mean(axis=0), np.maximum(np.bincount(codes), 1)
    between = [(np.square(np.bincount(codes, own)) / sizes).sum() for own in centred.T]
    return np.array(between), np.square(centred).sum(axis=0)


def _boxes(values: Floats, ranked: Floats, codes: Integers, names: list[str]) -> tuple[list[Level], float]:
    """A box for each level with its rank-sum test, and the median of all rows."""
    (small, unit), total, variance, made = scaled(values), len(values), ranked.var(), []
    for code in np.unique(codes):
        inside = codes == code
        rows, gap, chance = int(inside.sum()), ranked[inside].mean() - (total + 1) / 2, None
        if min(rows, total - rows) >= _FEWEST_ROWS:
            chance = _normal(gap / np.sqrt(variance / rows * (total - rows) / (total - 1)))
        made.append(Level(names[code], rows, [m * unit for m in _box(small[inside])], bool(gap > 0), chance))
    return made, float(np.median(small)) * unit


def _shares(hits: Floats, codes: Integers, names: list[str], choices: int) -> tuple[list[Level], float]:
    """One class's share in each level with Fisher's test, and in all rows. The class was the best of `choices`."""
    total, overall, made = len(hits), float(hits.mean()), []
    for code in np.unique(codes):
        own, chance = hits[codes == code], None
        if min(len(own), total - len(own)) >= _FEWEST_ROWS:
            chance = min(1.0, choices * _exact(int(own.sum()), len(own), int(hits.sum()), total))
        made.append(Level(names[code], len(own), _share(own), bool(own.mean() > overall), chance))
    return made, overall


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
