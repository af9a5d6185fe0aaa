"""Every step through every interface, beside the fastest peer. `benchmarks.contests` declares what is timed.

A cell is the fastest peer's time over ours, or our time where there is no peer.
"""

from __future__ import annotations

import json
import os
import sys
import tempfile
import traceback
import warnings
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path

import polars as pl

from benchmarks import grid
from benchmarks.cells import Cells, Inputs
from benchmarks.contests import CONTESTS
from benchmarks.contests.contest import Contest
from benchmarks.grid import Timing
from benchmarks.harness import PARSER, medians, options, rows

# A cell's name is a method of `Cells` and a size.
CELLS = [
    *("fit 10k", "fit 1M", "row 1", "polars 1", "polars 100", "polars 10k", "polars 1M"),
    *(
        f"{interface} {size}"
        for interface in ("pandas", "matrix", "adapter", "cli")
        for size in ("10k", "1M")
    ),
]
_HOPELESS = 10


@lru_cache(maxsize=4)
def _inputs(table: Callable[[int], pl.DataFrame], count: int) -> Inputs:
    return Inputs(table(count))


def _note(contest: Contest) -> str:
    notes = [
        f"At most {contest.cap:,} rows." * (contest.cap < Contest.cap),
        "Fit and adjust." if contest.training_only else "Fit includes apply." * (not contest.learns),
        contest.peers if isinstance(contest.peers, str) else "",
    ]
    return " ".join(filter(None, notes))


def _contenders(cells: Cells, cell: str, done: dict[str, Timing]) -> list[str]:
    """The peers that may be the fastest, by what the earlier cells showed."""
    if cell == "cli 1M" and "polars 1M" in done:
        return [
            done["polars 1M"].fastest
        ]  # Reading and writing take most of the time, and are the same for all.
    if smaller := done.get(cell.replace("1M", "10k")):
        return [
            name for name, time in smaller.peers.items() if time <= _HOPELESS * min(smaller.peers.values())
        ]
    return [peer.name for peer in cells.peers if peer.adapts or not cell.startswith("adapter")]


def timings(contest: Contest, folder: Path) -> Iterator[Timing]:
    """Check that the outputs agree, and time the cells that the command line asks for."""
    # On fewer than 500 rows, a scaled-down trial would not agree with the peers.
    medium, large = (min(max(rows(count), 500), contest.cap) for count in (10_000, 1_000_000))
    sizes = {"1": 1, "100": 100, "10k": medium, "1M": large}
    training = _inputs(contest.table, medium)
    cells, done = Cells(contest, training, folder), {}
    cells.check()
    for cell in CELLS:
        interface, size = cell.split()
        count = sizes[size]
        repeats = count == medium if size == "1M" else count > medium
        if repeats or options().cells.lower() not in cell.lower() or not cells.offers(interface):
            continue
        if interface == "polars" and count < medium:
            ours, theirs = cells.few(count)
        else:
            ours, theirs = getattr(cells, interface)(_inputs(contest.table, max(count, medium)))
        names = _contenders(cells, cell, done)
        peers = {peer.name: theirs(peer) for peer in cells.peers if peer.name in names}
        times = medians({"prepline": ours, **peers}, turns=5)
        done[cell] = Timing(contest.name, cell, count, times.pop("prepline"), times, _note(contest))
        yield done[cell]


def _run(contests: list[Contest], failed: list[str]) -> Iterator[Timing]:
    with tempfile.TemporaryDirectory() as folder:
        for contest in contests:
            print(contest.name, file=sys.stderr, flush=True)
            try:
                yield from timings(contest, Path(folder))
            except Exception:  # One contest must not cost the timings of all the others.
                traceback.print_exc()
                failed.append(contest.name)


def main() -> None:
    PARSER.add_argument(
        "--cells", default="", help=f"only the cells whose name holds this text: {', '.join(CELLS)}"
    )
    PARSER.add_argument("--save", type=Path, help="write each cell's seconds to this file, as JSON lines")
    PARSER.add_argument("--load", type=Path, help="print from a saved file, and time nothing")
    PARSER.add_argument("--worst", type=int, default=0, help="list this many of the worst cells")
    PARSER.set_defaults(seconds=0.1)
    asked, failed = options(), []
    steps = set(filter(None, asked.only.split(",")))
    if unknown := steps - {type(contest.step).__name__ for contest in CONTESTS}:
        PARSER.error(f"no step is named {', '.join(sorted(unknown))}")
    contests = [contest for contest in CONTESTS if not steps or type(contest.step).__name__ in steps]
    if asked.load:
        names = {contest.name for contest in contests}
        saved = [Timing(**json.loads(line)) for line in asked.load.read_text().splitlines()]
        results = [t for t in saved if t.contest in names and asked.cells.lower() in t.cell.lower()]
    else:
        results = []
        with open(asked.save or os.devnull, "w") as file:
            for timing in _run(contests, failed):
                results.append(timing)
                print(json.dumps(timing._asdict()), file=file, flush=True)
    print(grid.grid(results, CELLS), grid.counts(results, CELLS), sep="\n\n")
    if asked.worst:
        print("", grid.worst(results, asked.worst), sep="\n")
    if failed:
        sys.exit(f"These contests failed: {', '.join(failed)}.")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main()
