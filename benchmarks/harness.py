"""Time prepline and its peers side by side, and print the result as a row of a Markdown table."""

from __future__ import annotations

import argparse
import compileall
import itertools
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any

import prepline

Job = Callable[[], Any]
# The seconds of one turn of a quick job; and how many times its budget a job must take to be timed only once.
_TURN, _SLOW = 0.005, 5
# The share of its budget for which each job runs before it is timed. prepline compiles its loops meanwhile.
_WARM_UP = 0.5

# A script may add options of its own before it first asks for them.
PARSER = argparse.ArgumentParser()
PARSER.add_argument("--scale", type=float, default=1.0, help="multiply row counts, for a quick trial")
PARSER.add_argument("--only", default="", help="run the jobs whose name holds this text (sweep: STEP,STEP)")
PARSER.add_argument("--seconds", type=float, default=1.0, help="time to spend on each contender")


@cache
def options() -> argparse.Namespace:
    """The command line's options."""
    return PARSER.parse_args()


def rows(count: int) -> int:
    """A row count, scaled as the command line asks."""
    return max(1, int(count * options().scale))


def wanted(job: str) -> bool:
    """Whether the command line asks for this job."""
    return options().only.lower() in job.lower()


def in_turn(jobs: Iterable[Job]) -> Job:
    """One of these jobs at each call, so that nothing gains from seeing the same few rows again."""
    turns = itertools.cycle(list(jobs))
    return lambda: next(turns)()


def on_slices(function: Callable[[Any], Any], table: Any, count: int) -> Job:
    """A function of `count` rows of a pandas or Polars table, which are others at each call."""
    starts = range(0, min(100 * count, len(table) - count + 1), count)
    return in_turn(partial(function, table[start : start + count]) for start in starts)


def medians(jobs: Mapping[str, Job], turns: int = 15) -> dict[str, float]:
    """Each job's median seconds. They take turns, so that a slow spell of the machine hits all alike.

    These are repeated calls. The first pays for imports, compiling and fresh memory, and counts only if the job is
    too slow for that to matter. `first_call` times it apart.
    """
    first = {name: _once(job, 1) for name, job in jobs.items()}
    budget = options().seconds
    for name, job in jobs.items():
        spent = first[name]
        while spent < _WARM_UP * budget:
            spent += _once(job, 1)
    samples = {name: [took] if took > _SLOW * max(budget, 0.1) else [] for name, took in first.items()}
    least = {name: 1 if own else 3 for name, own in samples.items()}
    calls = {
        name: max(1, int(_TURN / _once(job, 1))) if first[name] < 0.02 else 1 for name, job in jobs.items()
    }
    for _ in range(turns):
        for name, job in jobs.items():
            if len(samples[name]) < least[name] or sum(samples[name]) * calls[name] < budget:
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
    report(job, medians({"prepline": ours, **peers}), goal)


def compile_bytecode() -> None:
    """pip does this for every package but an editable one, whose new processes might otherwise compile its source."""
    compileall.compile_dir(Path(prepline.__file__).parent, quiet=1)


def first_call(job: str, module: str, function: str, names: Iterable[str], goal: float) -> None:
    """Time one call in a new process, five times for each contender. `function` makes a contender's job."""
    if not wanted(job):
        return
    compile_bytecode()
    script = f"from {module} import {function} as make; from {__name__} import _once; import os; "
    script += "print(_once(make(os.environ['CONTENDER']), 1))"
    command = [sys.executable, "-c", script, "--scale", str(options().scale)]
    samples: dict[str, list[float]] = {name: [] for name in ("prepline", *names)}
    for _ in range(5 if options().scale >= 1 else 1):
        for name, times in samples.items():
            times.append(float(subprocess.check_output(command, env={**os.environ, "CONTENDER": name})))
    report(job, {name: statistics.median(times) for name, times in samples.items()}, goal)


def report(job: str, times: dict[str, float], goal: float) -> None:
    """Print the row for these seconds, of which those of "prepline" are ours."""
    own = times.pop("prepline")
    ratio = min(times.values()) / own
    others = ", ".join(f"{name} {duration(times[name])}" for name in sorted(times, key=times.__getitem__))
    _header()
    shown, missed = f"{ratio:.{1 + (ratio < 2)}f}x", ", short" * (ratio < goal)
    print(f"| {job} | {duration(own)} | {others} | {shown} | {goal:g}x{missed} |", flush=True)
