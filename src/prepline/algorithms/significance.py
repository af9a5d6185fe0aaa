"""Whether a gain in score is more than chance."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

LEVEL = 0.05
# Two recipes that differ only in rounding must not differ significantly.
_ROUNDING = 1e-9


class Gain(NamedTuple):
    """A gain, its two-sided 95% interval, and one-sided p-values for its being above and below zero."""

    gain: float
    low: float | None
    high: float | None
    p_value: float
    p_worse: float


def _t_test(gain: float, variance: float, freedom: int, scale: float) -> Gain:
    from scipy.stats import t

    error = float(np.sqrt(variance))
    if max(abs(gain), error) <= _ROUNDING * scale:
        return Gain(0.0, 0.0, 0.0, 1.0, 1.0)
    reach, ratio = float(t.isf(LEVEL / 2, freedom)) * error, gain / max(error, abs(gain) * _ROUNDING)
    return Gain(gain, gain - reach, gain + reach, float(t.sf(ratio, freedom)), float(t.cdf(ratio, freedom)))


def corrected_t(new: np.ndarray, old: np.ndarray, held_share: float) -> Gain:
    """Nadeau and Bengio's test of fold scores, which allows for the training rows that folds share.

    Args:
        held_share: The number of held-out rows for each training row.
    """
    gains = new - old
    variance = (1 / len(gains) + held_share) * gains.var(ddof=1)
    return _t_test(float(gains.mean()), variance, len(gains) - 1, np.abs(old).max())


def paired_by_unit(new: float, old: float, influence: np.ndarray) -> Gain:
    """Test two scores on the same rows, from the influence on the gain of each independent row or group."""
    return _t_test(new - old, influence.var(ddof=1) / len(influence), len(influence) - 1, abs(old))


def pooled_t(new: np.ndarray, old: np.ndarray) -> Gain:
    """Student's test of two samples of one size, as if they were independent."""
    variance = (new.var(ddof=1) + old.var(ddof=1)) / len(new)
    return _t_test(float(new.mean() - old.mean()), variance, 2 * len(new) - 2, abs(old.mean()))


def rank_sum(gain: float, new: np.ndarray, old: np.ndarray) -> Gain:
    """The rank-sum test of two samples, as if they were independent. It gives no interval."""
    from scipy.stats import mannwhitneyu

    if np.array_equal(new, old):
        return Gain(gain, None, None, 1.0, 1.0)
    better, worse = (float(mannwhitneyu(new, old, alternative=side).pvalue) for side in ("greater", "less"))
    return Gain(gain, None, None, better, worse)


def holm(p_values: Sequence[float]) -> np.ndarray:
    """P-values corrected for how many there are, by Holm's method."""
    order = np.argsort(p_values)
    stepped = np.maximum.accumulate(np.asarray(p_values, float)[order] * np.arange(len(order), 0, -1))
    return np.minimum(stepped, 1.0)[np.argsort(order)]
