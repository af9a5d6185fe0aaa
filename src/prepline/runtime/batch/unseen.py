"""Count the categories that training did not have, and warn of conditions that became far commoner."""

from __future__ import annotations

import math
import warnings
from collections import Counter, defaultdict
from collections.abc import Mapping

import numpy as np

from prepline.errors import PreplineWarning, counted, quote
from prepline.program import Expr, Program
from prepline.program.graph import fields, walk
from prepline.runtime.batch.inputs import Batch
from prepline.runtime.batch.rejections import rejected


def encoders_lookups(program: Program) -> dict[str, list[Expr]]:
    """The lookups in which a text that is not found is an unseen category, by the inputs that they read."""
    lookups: dict[str, list[Expr]] = defaultdict(list)
    for node in walk(column.expr for column in program.features):
        if node.op == "position" and node.step >= 0 and program.steps[node.step].encodes:
            lookups[", ".join(sorted({field.name for field in fields([node])}))].append(node)
    return lookups


class Unseen:
    """Counts the categories that training did not have, over any number of batches.

    Attributes:
        counts: Rows with an unseen category, by the inputs that it came from.
    """

    def __init__(self, program: Program, lookups: Mapping[str, list[Expr]] | None = None) -> None:
        self._lookups = encoders_lookups(program) if lookups is None else lookups
        self.counts: Counter[str] = Counter()

    def add(self, batch: Batch, kept: np.ndarray) -> None:
        """Count those in the kept rows of a batch."""
        for name, nodes in self._lookups.items():
            # Once the features are computed, the distinct values show that most columns have none.
            suspects = [
                x for x in nodes if x not in batch.values or np.count_nonzero(batch.values[x].levels < 0)
            ]
            if suspects and (
                count := int(np.count_nonzero(rejected([x < 0 for x in suspects], batch) & kept))
            ):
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
