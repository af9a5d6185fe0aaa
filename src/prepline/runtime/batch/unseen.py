"""Count the categories that training did not have."""

from __future__ import annotations

from collections import Counter

import numpy as np

from prepline.program import Program
from prepline.program.graph import fields, walk
from prepline.runtime.batch.inputs import Batch
from prepline.runtime.batch.inversion import column_values


class Unseen:
    """Counts them over any number of batches.

    Attributes:
        counts: Rows with an unseen category, by the inputs that it came from.
    """

    def __init__(self, program: Program) -> None:
        self._lookups = {
            ", ".join(sorted({field.name for field in fields([node])})): node
            for node in walk(column.expr for column in program.features)
            if node.op == "position" and node.step >= 0 and program.steps[node.step].encodes
        }
        self.counts: Counter[str] = Counter()

    def add(self, batch: Batch, kept: np.ndarray) -> None:
        """Count those in the kept rows of a batch."""
        for name, node in self._lookups.items():
            if count := int(np.count_nonzero((column_values(node, batch) < 0) & kept)):
                self.counts[name] += count
