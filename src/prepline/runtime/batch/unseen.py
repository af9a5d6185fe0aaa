"""Count the categories that training did not have, and warn of conditions that became far commoner."""

from __future__ import annotations

import math
import warnings
from collections import Counter

import numpy as np

from prepline.errors import PreplineWarning, counted, quote
from prepline.program import Expr, Program, ops
from prepline.program.graph import fields, walk
from prepline.runtime.batch.inputs import Batch
from prepline.runtime.batch.rejections import rejected


class Unseen:
    """Counts the categories that training did not have, over any number of batches.

    Attributes:
        counts: Rows with an unseen category, by the inputs that it came from.
    """

    def __init__(self, program: Program) -> None:
        self._conditions: dict[str, Expr] = {}
        for node in walk(column.expr for column in program.features):
            if node.op == "position" and node.step >= 0 and program.steps[node.step].encodes:
                name = ", ".join(sorted({field.name for field in fields([node])}))
                earlier = self._conditions.get(name)
                self._conditions[name] = node < 0 if earlier is None else ops.either(earlier, node < 0)
        self.counts: Counter[str] = Counter()

    def add(self, batch: Batch, kept: np.ndarray) -> None:
        """Count those in the kept rows of a batch."""
        for name, when in self._conditions.items():
            if count := int(np.count_nonzero(rejected([when], batch) & kept)):
                self.counts[name] += count

    def message(self) -> str:
        """A sentence that gives the counts so far; empty if there are none."""
        worst = ", ".join(f"{count:,} in {quote(name)}" for name, count in self.counts.most_common(5))
        return (
            worst
            and f"{counted(self.counts.total(), 'value')} of categories that training did not have: {worst}."
        )


def warn_of_watches(program: Program, batch: Batch, failed: np.ndarray) -> None:
    """Warn where a watched condition holds in far more of the kept rows than it did in training.

    Far more is a tenth of the rows more, and four standard deviations more than chance would give.
    """
    rows = len(failed) - int(np.count_nonzero(failed))
    for watch in program.watches:
        count, usual = int(np.count_nonzero(rejected([watch.when], batch) & ~failed)), watch.share * rows
        if count - usual > max(rows / 10, 4 * math.sqrt(usual * (1 - watch.share) + 1)):
            warnings.warn(
                f"{program.label(watch.step)}: column {quote(watch.column)} {watch.reason} in {count:,} of "
                f"{counted(rows, 'row')}, against {watch.share:.0%} in training.",
                PreplineWarning,
                stacklevel=5,
            )
