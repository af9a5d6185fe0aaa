"""Decide whether a column has moved, and how.

A change counts only if it is both large and beyond chance. The first condition keeps a huge batch from raising
an alarm over a trifle, and the second a small batch from raising one over noise.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from prepline.algorithms.shares import cohen_h, log_likelihood_ratio, stability
from prepline.drift.measuring import Counted
from prepline.errors import listed, quote
from prepline.program.baseline import Baseline, ColumnBaseline, Tally

# A bound on the chance that a batch like the training rows raises any alarm at all.
_FALSE_ALARMS = 0.05
# The tests of a column, besides one for each of its slots.
_OTHER_TESTS = 6
# A shift must move this share of the rows, so that the end of a rare category is none.
_LEAST_SHIFT = 0.02
_LEAST_FACTOR = 1.25
# Fewer values say too little of the spread of their logarithms.
_FEWEST_LOGS = 5


class Finding(NamedTuple):
    """One way in which a column moved, and a phrase that gives the evidence."""

    change: str
    detail: str


class Judge:
    """Judges the columns of one baseline.

    Args:
        effect: The least change in a share that counts, as Cohen's h.
    """

    def __init__(self, baseline: Baseline, effect: float) -> None:
        self._effect = effect
        # Bonferroni's correction, as the log-likelihood ratio that one test must reach.
        self._evidence = math.log(sum(len(c.tally.counts) + _OTHER_TESTS for c in baseline) / _FALSE_ALARMS)

    def findings(self, column: ColumnBaseline, new: Counted) -> list[Finding]:
        """How the column moved: at most one change in its values, and those in its gaps."""
        old, now = column.tally, new.tally
        found = self._of_values(column, new) if old.present and now.present else None
        findings = [found] if found else []
        gaps = self._moved(old.missing, old.rows, now.missing, now.rows)
        if gaps > 0 or (gaps < 0 and not (found and found.change == "stuck")):
            shares = _shares(old.missing, old.rows, now.missing, now.rows)
            findings.append(Finding("newly missing" if gaps > 0 else "less missing", f"missing in {shares}"))
        if self._moved(old.unreadable, old.rows, now.unreadable, now.rows) > 0:
            shares = _shares(old.unreadable, old.rows, now.unreadable, now.rows)
            findings.append(Finding("unreadable", f"unreadable in {shares}"))
        return findings

    def _moved(self, old: Any, old_rows: int, new: Any, new_rows: int, least: float = 0.0) -> Any:
        """The effect size of each change in a share that counts, and 0 for any other."""
        if not (old_rows and new_rows):
            return np.zeros_like(old, float)
        before, after = old / old_rows, new / new_rows
        effect = cohen_h(before, after)
        large = (np.abs(effect) >= self._effect) & (np.abs(after - before) >= least)
        if not large.any():
            return effect * 0.0
        return effect * (large & (log_likelihood_ratio(old, old_rows, new, new_rows) > self._evidence))

    def _of_values(self, column: ColumnBaseline, new: Counted) -> Finding | None:
        old, now = column.tally, new.tally
        if column.kind == "date":
            # Time passes, so later dates are no drift, and neither is a batch of one day.
            if self._moved(0, old.present, now.counts[0], now.present) > 0:
                return Finding(
                    "out of range", f"{now.counts[0] / now.present:.1%} of dates are before training's"
                )
            return None
        if stuck := self._stuck(column, now):
            return stuck
        if column.kind == "category":
            return self._of_levels(column, new)
        return (self._resized(old, now) if column.kind == "number" else None) or self._shifted(column, now)

    def _stuck(self, column: ColumnBaseline, now: Tally) -> Finding | None:
        old, slot = column.tally, int(np.argmax(now.counts))
        others, were = now.present - now.counts[slot], old.present - old.counts[slot]
        if others > now.present * min(0.01, were / old.present / 10) or max(old.counts) == old.present:
            return None
        if column.kind == "category":
            value = quote(column.levels[slot], 30) if slot < len(column.levels) else "one value"
        elif slot % 2 or now.low == now.high:
            value = f"{column.edges[slot // 2] if slot % 2 else now.low:.6g}"
        else:
            return None
        if self._moved(were, old.present, others, now.present) < 0:
            return Finding("stuck", f"{1 - others / now.present:.0%} of values are {value}")
        return None

    def _of_levels(self, column: ColumnBaseline, new: Counted) -> Finding | None:
        old, now = column.tally, new.tally
        if self._moved(old.unseen + column.rare, old.present, now.unseen, now.present) > 0:
            examples = ", ".join(quote(level, 30) for level in list(new.unseen)[:3])
            return Finding(
                "new levels", f"{now.unseen / now.present:.1%} of values are new, such as {examples}"
            )
        effects = self._moved(
            np.array(old.counts), old.present, np.array(now.counts), now.present, _LEAST_SHIFT
        )
        if not effects.any():
            return None
        slot = int(np.abs(effects).argmax())
        level = listed(column.levels[slot : slot + 1]) or "a group of other values"
        return Finding(
            "shifted", f"{level} is {_shares(old.counts[slot], old.present, now.counts[slot], now.present)}"
        )

    def _resized(self, old: Tally, now: Tally) -> Finding | None:
        """A change in the size of the values other than 0, which shows even where nearly all are 0."""
        if min(old.nonzero, now.nonzero) < _FEWEST_LOGS:
            return None
        (mean, spread), (new_mean, new_spread) = _logs(old), _logs(now)
        gap, noise = new_mean - mean, 1 / old.nonzero + 1 / now.nonzero
        widest = max(spread, new_spread)
        # The squared t statistic, as the log-likelihood ratio of a test that does not know the variance.
        rows = old.nonzero + now.nonzero - 2
        evidence = rows / 2 * math.log1p(gap**2 / (widest**2 * noise) / rows)
        if abs(gap) < max(math.log(_LEAST_FACTOR), self._effect * spread) or evidence <= self._evidence:
            return None
        same_spread = abs(math.log(new_spread / spread)) <= 0.1 + 4 * math.sqrt(noise)
        signs = np.array([old.negative, old.nonzero]), np.array([now.negative, now.nonzero])
        same_signs = not self._moved(signs[0], old.present, signs[1], now.present).any()
        if same_spread and same_signs:
            return Finding("rescaled", f"values are about {_factor(gap):.3g} times what they were")
        if same_signs and not old.negative:
            return Finding("shifted", f"a typical value is {_factor(gap):.3g} times what it was")
        return None

    def _shifted(self, column: ColumnBaseline, now: Tally) -> Finding | None:
        old, outside = column.tally, now.counts[0] + now.counts[-1]
        # A few values far outside are not a shift of all the others.
        counts = now.counts if 4 * outside > now.present else (0, *now.counts[1:-1], 0)
        before, after = np.cumsum(old.counts), np.cumsum(counts)
        effects = self._moved(before, old.present, after, int(after[-1]), _LEAST_SHIFT)
        if effects.any():
            slot = int(np.argmax(np.abs(after / after[-1] - before / old.present) * (effects != 0)))
            shares = _shares(before[slot], old.present, after[slot], after[-1])
            return Finding(
                "shifted", f"{'up to' if slot % 2 else 'below'} {column.edges[slot // 2]:.6g} in {shares}"
            )
        # A new value is outside the range of n others with a chance of about 2 / n.
        if self._moved(min(2, old.present), old.present, outside, now.present) > 0:
            return Finding(
                "out of range",
                f"{outside / now.present:.1%} of values are outside {column.edges[0]:.6g} to "
                f"{column.edges[-1]:.6g}; they run from {now.low:.6g} to {now.high:.6g}",
            )
        return None


def measures(column: ColumnBaseline, now: Tally) -> dict[str, float | None]:
    """The figures that are shown for a column, whether it moved or not. One that has no meaning is left out."""
    old = column.tally
    found: dict[str, float | None] = {"missing_before": old.missing / old.rows}
    if now.rows:
        found |= {"missing": now.missing / now.rows, "unreadable": now.unreadable / now.rows}
    if not (old.present and now.present) or column.kind == "other":
        return found
    counts = np.array([old.counts, now.counts])
    if column.kind == "category":
        found["unseen"] = now.unseen / now.present
        compared = counts
    else:
        found["outside"] = (now.counts[0] + now.counts[-1]) / now.present
        compared = counts.cumsum(axis=1)
    found["effect"] = float(np.abs(cohen_h(compared[0] / old.present, compared[1] / now.present)).max())
    found["stability"] = stability(counts if column.kind == "category" else _by_decile(counts))
    if column.kind == "number" and old.nonzero and now.nonzero:
        found["scale"] = _factor(_logs(now)[0] - _logs(old)[0])
    return found


def _by_decile(counts: np.ndarray) -> np.ndarray:
    """Join each slot of equal values to the slot below it, so that no bin is nearly empty by construction."""
    return np.add.reduceat(counts, np.arange(0, counts.shape[1], 2), axis=1)


def _logs(tally: Tally) -> tuple[float, float]:
    """The mean and the standard deviation of the logarithms. The latter is never less than rounding explains."""
    mean = tally.log_sum / tally.nonzero
    return mean, math.sqrt(max(tally.log_squares / tally.nonzero - mean**2, 1e-5))


def _factor(log: float) -> float:
    return math.exp(min(log, 700))


def _shares(old: int, old_rows: int, new: int, new_rows: int) -> str:
    return f"{new / new_rows:.1%} of rows, against {old / old_rows:.1%} in training"
