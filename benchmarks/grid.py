"""Print the sweep's timings: the grid of ratios, their counts, and the worst cells."""

from __future__ import annotations

import math
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

from benchmarks.harness import duration


class Timing(NamedTuple):
    """One cell. `note` has what a reader must know of its contest, such as a cap on its rows."""

    contest: str
    cell: str
    rows: int
    seconds: float
    peers: dict[str, float]
    note: str = ""

    @property
    def fastest(self) -> str:
        return min(self.peers, key=self.peers.__getitem__, default="")

    @property
    def ratio(self) -> float:
        """Above 1 where prepline is faster, and infinite where there is no peer."""
        return min(self.peers.values(), default=math.inf) / self.seconds

    @property
    def shown(self) -> str:
        if not self.peers:
            return duration(self.seconds)
        # Rounded down, so that a cell that is short never reads as 1.0x or 2.0x.
        digits = 2 if self.ratio < 1 else 1 if self.ratio < 10 else 0
        return f"{math.floor(self.ratio * 10**digits) / 10**digits:.{digits}f}x"


def _table(titles: Sequence[str], lines: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(line)} |" for line in (titles, ["---"] * len(titles), *lines))


def grid(timings: Sequence[Timing], cells: Sequence[str]) -> str:
    """A line for each contest, the worst first. It names the fastest peer at fit and apply on the most rows."""
    contests: dict[str, dict[str, Timing]] = {}
    for timing in timings:
        contests.setdefault(timing.contest, {})[timing.cell] = timing
    cells = [cell for cell in cells if any(cell in own for own in contests.values())]
    lines = []
    for name, own in sorted(contests.items(), key=lambda item: min(t.ratio for t in item[1].values())):
        most = max(own.values(), key=lambda timing: timing.rows)
        largest = [t for t in own.values() if t.rows == most.rows and t.cell.startswith(("fit", "polars"))]
        peers = " / ".join(dict.fromkeys(t.fastest for t in largest or [most]))
        lines.append([name, *(own[cell].shown if cell in own else "" for cell in cells), peers, most.note])
    return _table(["Contest", *cells, "Fastest peer on the most rows (fit / apply)", "Note"], lines)


def counts(timings: Sequence[Timing], cells: Sequence[str]) -> str:
    """For each cell, for all, and for those that the goal covers, how the contests that have a peer came out."""
    raced = [timing for timing in timings if timing.peers]
    lines = []
    groups = {cell: [t for t in raced if t.cell == cell] for cell in cells}
    for cell, own in (groups | {"All": raced, "Over 2 ms": [t for t in raced if t.seconds > 0.002]}).items():
        if ratios := [timing.ratio for timing in own]:
            ahead, behind = sum(ratio >= 2 for ratio in ratios), sum(ratio < 1 for ratio in ratios)
            middle = duration(median(timing.seconds for timing in own)), f"{median(ratios):.2g}x"
            lines.append([cell, *middle, *map(str, (ahead, len(ratios) - ahead - behind, behind))])
    return _table(["Cell", "Median time", "Median ratio", "2x or more", "1x to 2x", "Under 1x"], lines)


def worst(timings: Sequence[Timing], count: int) -> str:
    chosen = sorted((timing for timing in timings if timing.peers), key=lambda timing: timing.ratio)[:count]
    lines = [
        [
            t.contest,
            t.cell,
            f"{t.rows:,}",
            duration(t.seconds),
            f"{t.fastest} {duration(t.peers[t.fastest])}",
            t.shown,
        ]
        for t in chosen
    ]
    return _table(["Contest", "Cell", "Rows", "prepline", "Fastest peer", "Ratio"], lines)
