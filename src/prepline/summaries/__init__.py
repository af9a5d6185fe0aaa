"""Statistics of the training rows, computed piece by piece and merged."""

from prepline.summaries.base import Summary
from prepline.summaries.counts import Counts, Spellings, Total
from prepline.summaries.groups import GroupSums
from prepline.summaries.moments import Extent, Moments
from prepline.summaries.quantiles import Distribution, Quantiles
from prepline.summaries.sample import RowSample

__all__ = [
    "Counts",
    "Distribution",
    "Extent",
    "GroupSums",
    "Moments",
    "Quantiles",
    "RowSample",
    "Spellings",
    "Summary",
    "Total",
]
