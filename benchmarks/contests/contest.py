"""What a contest declares."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass

import polars as pl

import prepline as pp
from benchmarks.contests.agreement import Agree, same
from benchmarks.contests.peers import Peer

TARGET = "y"


@dataclass(frozen=True)
class Contest:
    """One configured step beside its peers.

    Args:
        table: From a row count to the table. A column named `y` is the target.
        peers: The peers, or a sentence that says why there is none.
        agree: The check of each peer's output, or the reason why there can be none.
        variant: What tells this contest from the step's others.
        cap: The most rows.
        learns: If not, the peers' fit only stores parameters, so the fit cells time fit and apply.
        sparse: The matrix is sparse.
        drops: Applying drops the rejected rows, which the scikit-learn adapter cannot do.
        training_only: The step acts on training rows alone, so fit and adjust is all there is to time.
        time: The column that says when each row is.
        events: Makes the event tables that the step reads.
    """

    step: pp.Step
    table: Callable[[int], pl.DataFrame]
    peers: Sequence[Peer] | str
    agree: Agree | str = same()  # noqa: RUF009
    _: KW_ONLY
    variant: str = ""
    cap: int = 1_000_000
    learns: bool = True
    sparse: bool = False
    drops: bool = False
    training_only: bool = False
    time: str | None = None
    events: Callable[[], dict[str, pp.Events]] = dict

    @property
    def name(self) -> str:
        return f"{type(self.step).__name__} {self.variant}".strip()

    def recipe(self, table: pl.DataFrame) -> pp.Recipe:
        target = TARGET if TARGET in table.columns else None
        return pp.Recipe([self.step], target=target, time=self.time, events=self.events())
