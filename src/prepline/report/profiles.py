"""What one column holds, and the shapes that draw it. Charts are 120 units wide and 60 high."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from statistics import NormalDist
from typing import Any

import numpy as np
import polars as pl

from prepline.algorithms.printing import figure
from prepline.report.readings import Counts, Reading
from prepline.tables.measurements import Floats, is_ordered

LEVELS_SHOWN = 6
_EXAMPLES = 4
_QUARTERS = np.linspace(0, 1, 5)
_BINS = 24
_CHANCES = (np.arange(41) + 0.5) / 41
_NORMAL = np.array([NormalDist().inv_cdf(chance) for chance in _CHANCES])


@dataclass
class Shape:
    """The distribution of some finite numbers.

    Attributes:
        figures: The mean, the sample's standard deviation, the ends and the quartiles, by name.
        histogram: An SVG path of bars.
        points: An SVG path of quantiles against the normal's, both standardized, so that normal is the diagonal.
        wild: Whether the rows furthest out leave the middle 98% a tenth of the range or less.
    """

    low: str
    high: str
    figures: dict[str, str]
    skew: float
    wild: bool
    histogram: str
    points: str


@dataclass
class Profile:
    """A column or feature.

    Attributes:
        levels: The commonest values of a category, each with its share of the rows.
        examples: Its first few distinct values.
        doubtful: How many cells hold text that may mean missing. `Reading` describes the last two attributes.
    """

    name: str
    kind: str
    rows: int
    missing: int
    distinct: int
    infinite: int = 0
    shape: Shape | None = None
    levels: list[tuple[str, float]] = field(default_factory=list)
    examples: list[str] = field(default_factory=list)
    doubtful: int = 0
    spellings: Counts = field(default_factory=list)
    unreadable: Counts = field(default_factory=list)

    @property
    def constant(self) -> bool:
        """Whether every row is the same. Missing counts as a value."""
        return self.distinct + bool(self.missing) <= 1


def numbers_of(column: pl.Series) -> Floats:
    """An ordered column as floats, with NaN for missing and infinite."""
    values = column.cast(pl.Float64).to_numpy()
    return np.where(np.isinf(values), np.nan, values)


def scaled(values: Floats) -> tuple[Floats, float]:
    """The values over a power of two that keeps their squares finite, and that power."""
    unit = 2.0 ** (int(np.frexp(np.nanmax(np.abs(values), initial=0.0))[1]) - 1)
    return values / unit, unit


def profile_of_input(name: str, reading: Reading) -> Profile:
    """Profile a column of the table, with the cells that hold no value."""
    made = profile_of(name, reading.values)
    made.missing, made.doubtful = int(reading.gaps.sum()), int(reading.doubtful.sum())
    made.spellings, made.unreadable = reading.spellings, reading.unreadable
    first = (
        reading.cells.filter(reading.values.is_not_null())
        .head(1000)
        .unique(maintain_order=True)
        .head(_EXAMPLES)
    )
    made.examples = [cell(value) for value in first]
    return made


def cell(value: Any) -> str:
    """One value as people would write it."""
    if isinstance(value, float):
        return f"{value:.12g}" if value.is_integer() else f"{value:.7g}"
    return str(value).removesuffix(" 00:00:00") if isinstance(value, datetime) else str(value)


def profile_of(name: str, column: pl.Series) -> Profile:
    """Profile a column that `plain` has made ordered values or text."""
    present = column.drop_nulls()
    kind = "category" if not is_ordered(column) else "number" if column.dtype.is_numeric() else "date"
    made = Profile(name, kind, len(column), column.null_count(), present.n_unique())
    if kind == "category":
        counts = present.rename("level").value_counts().sort("count", "level", descending=[True, False])
        made.levels = [(level, count / len(column)) for level, count in counts.head(LEVELS_SHOWN).rows()]
        return made
    finite = (present.filter(present.is_finite()) if present.dtype.is_float() else present).sort()
    made.infinite = len(present) - len(finite)
    made.shape = _shape(finite) if len(finite) else None
    return made


def _shape(ordered: pl.Series) -> Shape:
    values, unit = scaled(numbers_of(ordered))
    if ordered.dtype.is_numeric():
        spread = float(values.std(ddof=1)) * unit if len(values) > 1 else None
        figures = {"mean": label(float(values.mean()) * unit), "std": label(spread)}
        marks = [label(value * unit) for value in np.quantile(values, _QUARTERS).tolist()]
    else:
        places = np.rint(_QUARTERS * (len(values) - 1)).astype(int).tolist()
        figures, marks = {}, [str(ordered[at])[:16].removesuffix(" 00:00") for at in places]
    figures |= zip(("min", "25%", "median", "75%", "max"), marks, strict=True)
    low, high = marks[0], marks[-1]
    values = values - values[0]
    if not (span := values[-1]):
        return Shape(low, high, figures, 0.0, False, "M57 60V2h6V60z", "")
    if ordered.dtype.is_temporal():  # Dates are counted in their own step, such as days.
        unit /= float(np.gcd.reduce(np.diff(ordered.to_physical().cast(pl.Int64).to_numpy())))
    # Whole numbers get bins that each hold as many of them, or the bars would be ragged.
    steps = float(span) * unit + 1
    if steps <= 10 * _BINS and (ordered.dtype.is_temporal() or not (values * unit % 1).any()):
        counts = np.bincount((np.rint(values * unit) // np.ceil(steps / _BINS)).astype(np.intp))
    else:
        counts = np.histogram(values / span, _BINS, (0, 1))[0]
    width, heights = 120 / len(counts), np.maximum(58 * counts / counts.max(), 1)
    bars = (f"M{at * width:.1f} 60v-{heights[at]:.3g}h{width - 0.8:.1f}V60z" for at in np.flatnonzero(counts))

    scores = (values - values.mean()) / values.std()
    quantiles = np.quantile(scores, _CHANCES).clip(-3.4, 3.4)
    dots = (f"M{60 + 17 * x:.0f} {30 - 8.5 * y:.1f}h0" for x, y in zip(_NORMAL, quantiles, strict=True))
    inner = np.subtract(*np.quantile(values, [0.99, 0.01], method="nearest"))
    skew = float(np.mean(scores * scores * scores))
    return Shape(low, high, figures, skew, bool(0 < inner <= span / 10), "".join(bars), "".join(dots))


def label(value: float | None) -> str:
    """A number to about four digits. Years read badly with a comma, so four digits get none."""
    return f"{value:.0f}" if value and 1000 <= abs(value) < 10_000 else figure(value)
