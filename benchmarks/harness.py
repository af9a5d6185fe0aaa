"""Time prepline and its peers side by side, and print the result as a row of a Markdown table."""

from __future__ import annotations

import argparse
import statistics
import time
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

Job = Callable[[], Any]


@cache
def options() -> argparse.Namespace:
    """The options that every benchmark takes."""
    parser = argparse.ArgumentParser()
    parser.add_argument("--scale", type=float, default=1.0, help="multiply row counts, for a quick trial")
    parser.add_argument("--only", default="", help="run the jobs whose name holds this text")
    parser.add_argument("--seconds", type=float, default=1.0, help="time to spend on each contender")
    return parser.parse_args()


def rows(count: int) -> int:
    """A row count, scaled as the command line asks."""
    return max(1, int(count * options().scale))


def wanted(job: str) -> bool:
    """Whether the command line asks for this job."""
    return options().only.lower() in job.lower()


def medians(jobs: Mapping[str, Job]) -> dict[str, float]:
    """Each job's median seconds. They take turns, so that a slow spell of the machine hits all alike."""
    first = {name: _once(job, 1) for name, job in jobs.items()}
    budget = options().seconds
    calls = {
        name: max(1, int(0.005 / _once(job, 1))) if first[name] < 0.1 else 1 for name, job in jobs.items()
    }
    samples: dict[str, list[float]] = {name: [] for name in jobs}
    for turn in range(15):
        for name, job in jobs.items():
            if turn < (1 if first[name] > 5 else 3) or sum(samples[name]) * calls[name] < budget:
                samples[name].append(_once(job, calls[name]))
    return {name: statistics.median(times) for name, times in samples.items()}


def _once(job: Job, calls: int) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        job()
    return (time.perf_counter() - start) / calls


def duration(seconds: float) -> str:
    """Three digits and a unit."""
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{seconds * scale:.3g} {unit}"


@cache
def _header() -> None:
    print("| Job | prepline | Peers | Ratio to the fastest | Goal |\n| --- | --- | --- | --- | --- |")


def race(
    job: str,
    ours: Job,
    peers: Mapping[str, Job],
    goal: float,
    agree: Callable[[Any, Any], None] | None = None,
) -> None:
    """Time a job. `agree` gets our result and each peer's, and raises if they differ."""
    if not wanted(job):
        return
    for peer in peers.values() if agree else ():
        agree(ours(), peer())
    times = medians({"prepline": ours, **peers})
    own = times.pop("prepline")
    ratio = min(times.values()) / own
    others = ", ".join(f"{name} {duration(times[name])}" for name in sorted(times, key=times.__getitem__))
    _header()
    print(
        f"| {job} | {duration(own)} | {others} | {ratio:.1f}x | {goal:g}x{', short' * (ratio < goal)} |",
        flush=True,
    )
