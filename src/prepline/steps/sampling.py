"""Change how many training rows there are. Applying ignores these steps."""

from __future__ import annotations

from typing import Annotated

import numpy as np
from pydantic import Field

from prepline.steps.base import Step
from prepline.steps.table import Table


class Oversample(Step):
    """Copy rows of the smaller classes.

    Args:
        ratio: The size that each class is brought up to, as a share of the largest.

    Example:
        >>> table = {"x": [1, 2, 3, 4], "y": ["a", "a", "a", "b"]}
        >>> pp.Recipe([pp.Oversample()], target="y").fit_adjust(table)[1]["y"].to_list()
        ['a', 'a', 'a', 'b', 'b', 'b']
    """

    ratio: Annotated[float, Field(gt=0, le=1)] = 1.0

    def fit(self, table: Table) -> None:
        sizes = table.target.classes()
        wanted = round(self.ratio * max(sizes.values()))
        classes, draws = table.training.collect([table.target.category, table.training.draw()])
        classes, times = classes.compact(), np.ones(len(draws), np.intp)
        for code, level in enumerate(classes.levels):
            rows = np.flatnonzero(classes.codes == code)
            each, extra = divmod(max(wanted, sizes[level]), sizes[level])
            times[rows] = each
            times[rows[np.argsort(draws[rows])[:extra]]] += 1
        table.training.resample(np.repeat(np.arange(len(times)), times))
