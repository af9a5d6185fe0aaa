"""Memory for results. A large result that was just let go of is used again, as allocators such as jemalloc do.

Fresh pages cost as much as computing the features does, since the kernel zeroes each one.
"""

from __future__ import annotations

import _thread
import contextlib
import os
import time
import weakref
from typing import Any

import numpy as np

from prepline.errors import PreplineError

_WORTH_KEEPING = 1 << 23
_SECONDS_KEPT = 1.0
# By the time of its release. Single operations on a dict are atomic, so a finalizer needs no lock.
_spare: dict[float, np.ndarray] = {}


def allocate(width: int, height: int, dtype: Any) -> tuple[np.ndarray, bool]:
    """An array with one row for each feature, and whether it is all zeros; unless the machine cannot hold it."""
    size = width * height * np.dtype(dtype).itemsize
    if size < _WORTH_KEEPING:
        return np.empty((width, height), dtype), False
    if size > 2**30 and hasattr(os, "sysconf") and size > 0.8 * _machine():
        raise PreplineError(
            f"{height:,} rows of {width:,} dense features need {size / 2**30:,.0f} GiB, more than this machine "
            "has. Use apply_matrix(sparse=True), or fewer rows at a time."
        )
    fitting = [key for key, spare in list(_spare.items()) if size <= len(spare) <= 1.1 * size]
    used = _spare.pop(fitting[0], None) if fitting else None
    block = np.zeros(size, np.uint8) if used is None else used
    # Every view of the result, in any library, keeps this array alive, and none refers to the block itself.
    flat = np.frombuffer(block.data, dtype, width * height)
    weakref.finalize(flat, _release, block).atexit = False
    return flat.reshape(width, height), used is None


def _machine() -> int:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def _release(block: np.ndarray) -> None:
    key = time.perf_counter()
    for older in sorted(_spare.copy())[:-1]:
        _spare.pop(older, None)
    # A finalizer can run inside `threading`'s own locks, and while Python shuts down.
    with contextlib.suppress(RuntimeError):
        _thread.start_new_thread(_expire, (key,))
        _spare[key] = block


def _expire(key: float) -> None:
    time.sleep(_SECONDS_KEPT)
    _spare.pop(key, None)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_spare.clear)
