"""Training rows that are all in memory."""

from __future__ import annotations

import copy
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from prepline.fitting import passes
from prepline.fitting.keys import TrainingBatch
from prepline.program import Check, Expr
from prepline.summaries import Summary
from prepline.tables.columns import Stored, stored
from prepline.tables.frame import Frame

_FLOATS = Stored("float")


class MemoryRows:
    """Keeps the surviving rows, and what was computed for them, from pass to pass."""

    in_memory = True

    def __init__(self, frame: Frame, ids: Sequence[str]) -> None:
        frame.require_unique_names()
        frame.expect(len(frame.names))
        self.frame = frame
        self.names, self.height = frame.names, frame.height
        self._base = self._batch = TrainingBatch(frame, ids)
        self._settled: Counter[Check] = Counter()
        self._applied: dict[Check, int] = {}

    def stored(self, name: str) -> Stored:
        """How a column is stored."""
        floats = self.frame.floats
        return _FLOATS if floats and name in floats.places else stored(self.frame.column(name))

    def surviving(self, checks: Sequence[Check]) -> TrainingBatch:
        """The rows that pass the checks. Only the checks that are new are run."""
        wanted = set(checks)
        if any(count and check not in wanted for check, count in self._applied.items()):
            self._batch, self._applied = self._base, {}
        if new := [check for check in checks if check not in self._applied and check not in self._settled]:
            self._batch, counts = passes.survivors(self._batch, new)
            self._applied.update(zip(new, counts, strict=True))
        return self._batch

    def census(self, checks: Sequence[Check]) -> tuple[int, Counter[Check]]:
        """How many rows are left, and how many each check has dropped."""
        return self.surviving(checks).height, self._settled + Counter(
            {c: n for c, n in self._applied.items() if n}
        )

    def learn(self, summaries: Sequence[Summary], checks: Sequence[Check]) -> bool:
        if not summaries:
            return True
        filled = {summary.key: copy.copy(summary) for summary in summaries}
        if not passes.scan(list(filled.values()), self.surviving(checks), lambda summary: summary.finish()):
            return False
        for summary in summaries:
            summary.__dict__.update(filled[summary.key].__dict__)
        return True

    def collect(self, exprs: Sequence[Expr], checks: Sequence[Check]) -> list[Any]:
        return passes.whole_columns(exprs, self.surviving(checks))

    def repeat(self, times: Expr, checks: Sequence[Check]) -> None:
        self._settle(passes.repeated(self.surviving(checks), times))

    def resample(
        self, positions: np.ndarray, synthetic: int, values: Mapping[Expr, Any], checks: Sequence[Check]
    ) -> None:
        batch = self.surviving(checks).copies(positions)
        batch.values.update(values)
        if synthetic:
            made = np.arange(batch.height) >= batch.height - synthetic
            batch.synthetic = made if batch.synthetic is None else made | batch.synthetic
        self._settle(batch)

    def _settle(self, batch: TrainingBatch) -> None:
        """A change of the rows is a barrier: what was dropped before it stays dropped."""
        self._settled.update(self._applied)
        self._base, self._batch, self._applied = batch, batch, {}
