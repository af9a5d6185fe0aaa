"""Derive the moments of an imputed column from those of the column itself.

They would otherwise wait for the fill value, and cost a further pass over the table.
"""

from __future__ import annotations

import numpy as np

from prepline.summaries import Moments, Summary
from prepline.summaries.moments import Extent


def unfilled(summary: Summary) -> Summary:
    """The summary to gather in place of this one: that of the column before its gaps were filled, or itself."""
    if type(summary) not in (Moments, Extent):
        return summary
    x, *weight = summary.exprs
    if x.op != "fill" or x.args[1].value is None or not np.isfinite(x.args[1].value):
        return summary
    before = type(summary)(x.args[0])
    before.by_row = summary.by_row
    if summary.weighted:
        before.weigh(weight[0], summary.unit)
    return before


def refilled(answer: Summary, summary: Summary) -> Summary:
    """The results for `summary`, from the answer to what `unfilled` gave for it."""
    found = answer.copy()
    if isinstance(found, Moments) and found.missing and unfilled(summary) is not summary:
        fills = Moments(*summary.exprs[:1])
        fills.count, found.missing = found.missing, 0
        fills.min = fills.max = fills.mean = summary.exprs[0].args[1].value
        found.merge(fills)
    return found
