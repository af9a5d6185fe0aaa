"""Evenly spaced quantiles."""

from __future__ import annotations

import numpy as np

from prepline.program import Expr
from prepline.summaries.quantiles import Distribution


class EvenQuantiles(Distribution):
    """Quantiles at evenly spaced probabilities from 0 to 1: `size` of them, or one a value if that is fewer.

    Attributes:
        points: They never fall, and a tied value repeats.
    """

    def __init__(self, x: Expr, size: int) -> None:
        super().__init__(x)
        self.key = (self.key, size)
        self._wanted = size

    def finish(self) -> None:
        super().finish()
        if self.count <= self._wanted:
            self.points = np.repeat(self.values, self.counts)
        else:
            self.points = np.maximum.accumulate(self.quantiles(np.linspace(0, 1, self._wanted)))
        del self.values, self.counts  # A wide table would otherwise be held a second time.
