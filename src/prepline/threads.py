"""The thread pool that batch work shares, and its behaviour across a fork."""

from __future__ import annotations

import os
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import numpy as np

from prepline.errors import PreplineError

T = TypeVar("T")
R = TypeVar("R")

WORKERS = int(os.environ.get("PREPLINE_THREADS", 0)) or (
    len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
)
_inside = threading.local()
_pool = ThreadPoolExecutor(max(WORKERS - 1, 1), "prepline")
_polars_started = False
_polars_lost = False


def run_all(task: Callable[[T], R], items: Sequence[T], parallel: bool = True) -> list[R]:
    """Map `task` over `items`, with NumPy's warnings off. A task that calls this runs its items itself.

    The caller works too, which spares a wait for a thread to wake. Of several errors, the first item's is raised.
    """
    if not parallel or len(items) < 2 or WORKERS < 2 or getattr(_inside, "busy", False):
        with np.errstate(all="ignore"):
            return [task(item) for item in items]
    waiting = deque(enumerate(items))
    results: dict[int, R] = {}
    errors: dict[int, BaseException] = {}

    def work() -> None:
        _inside.busy = True
        with np.errstate(all="ignore"), suppress(IndexError):
            while not errors:
                at, item = waiting.popleft()
                try:
                    results[at] = task(item)
                except BaseException as error:
                    errors[at] = error

    helpers = [_pool.submit(work) for _ in range(min(WORKERS, len(items)) - 1)]
    try:
        work()
    finally:
        _inside.busy = False
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    if errors:
        raise errors[min(errors)]
    return [results.pop(at) for at in range(len(items))]


def require_polars() -> None:
    """Refuse work on tables in a process where Polars would hang."""
    if _polars_lost:
        raise PreplineError(
            "This process was forked after Polars started its threads, so work on tables would hang. "
            'Start workers with "spawn" (multiprocessing.get_context("spawn")), or use apply_row.'
        )


def _before_fork() -> None:
    global _polars_started
    tasks = Path("/proc/self/task")
    try:
        names = [(task / "comm").read_text() for task in tasks.iterdir()]
    except OSError:
        names = ["polars-0"]  # Without a list of threads, the safe guess is that they started.
    _polars_started = any(name.startswith(("polars-0", "async-executor", "tokio")) for name in names)


def _in_child() -> None:
    global _pool, _polars_lost
    _pool = ThreadPoolExecutor(max(WORKERS - 1, 1), "prepline")
    _polars_lost = _polars_lost or _polars_started


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_in_child)
