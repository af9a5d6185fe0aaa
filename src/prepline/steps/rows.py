"""What a step may know of the training rows, and do to them. Fitting provides it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from prepline.program import Check, Expr
from prepline.summaries import Summary


class Rows(Protocol):
    """The training rows. Each call is given the checks that decide which of them are still there."""

    @property
    def in_memory(self) -> bool:
        """Whether `collect` and `resample` are possible."""

    def stored(self, name: str) -> Any:
        """How a column is stored: its storage, time zone and category order."""

    def learn(self, summaries: Sequence[Summary], checks: Sequence[Check]) -> bool:
        """Fill the summaries in one pass. False, with nothing filled, if one of them met an infinity."""

    def collect(self, exprs: Sequence[Expr], checks: Sequence[Check]) -> list[Any]:
        """Whole columns, in the forms that summaries scan."""

    def repeat(self, times: Expr, checks: Sequence[Check]) -> None:
        """Hold each row this many times from now on."""

    def resample(
        self, positions: np.ndarray, synthetic: int, values: Mapping[Expr, Any], checks: Sequence[Check]
    ) -> None:
        """Hold the rows at these positions from now on, with `values` for these stored nodes."""
