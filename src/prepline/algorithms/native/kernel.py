"""Decide when a loop is worth compiling, and call it."""

from __future__ import annotations

import re
import threading
import time
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, ClassVar

import numpy as np

from prepline.algorithms.native.bits import Bits

# The seconds that plain code must have taken before the compiler is loaded, and before one more loop is compiled.
# Both are about what that costs, so a short job never waits, and none takes over twice as long as it had to.
LOAD_AFTER, COMPILE_AFTER = 0.05, 0.008
# A loop with more characters of source than this takes longer to compile, in proportion.
_USUAL_LENGTH = 1500
# Fewer values than this always run plain code, since calling compiled code costs more than it saves on them.
LONG = 1 << 11
# From this many rows on, a fused loop for each column is quicker than NumPy's calls for a node or a block of columns.
BY_COLUMN = 1 << 14


class Kernel:
    """A loop with a plain NumPy twin. The twin runs until it has taken longer than compiling would.

    The two must give exactly the same result, since nothing tells the caller which one ran. Compiled code checks no
    bounds and runs without the GIL. Threads may share a kernel.

    Args:
        source: One function, in the subset of Python that `translation` describes. Its first parameter is the
            number of rows. It must hold no user's text.
    """

    _lock: ClassVar = threading.Lock()
    _all_plain_seconds: ClassVar = 0.0

    def __init__(self, source: str) -> None:
        self.source = source
        self._plain_seconds = 0.0
        self._compiled: dict[tuple[Any, ...], Callable[..., int] | None] = {}

    def run(self, count: int, args: Sequence[Any], plain: Callable[[], Any], work: int = 0) -> Any:
        """The integer that the compiled loop returns for `args`, or else whatever `plain` returns.

        Args:
            args: Integers, floats, `Bits` and contiguous arrays of numbers. Each mix of types is compiled apart.
            work: How many values the loop goes through, where that is more than `count`.
        """
        if count < LONG > work:
            return plain()
        types = tuple([arg.dtype if isinstance(arg, np.ndarray) else type(arg) for arg in args])
        if function := self._compiled.get(types) or self._compile_if_due(types):
            return function(count, *map(_passed, args))
        start = time.perf_counter()
        result = plain()
        self._plain_seconds += (took := time.perf_counter() - start)
        Kernel._all_plain_seconds += took
        return result

    def ready(self, types: tuple[Any, ...]) -> Callable[..., int] | None:
        """The loop, if `run` has compiled it for these dtypes. Called directly, it checks none of its arguments."""
        return self._compiled.get(types)

    def _compile_if_due(self, types: tuple[Any, ...]) -> Callable[..., int] | None:
        cost = COMPILE_AFTER * max(1, len(self.source) / _USUAL_LENGTH)
        due = self._plain_seconds >= cost and Kernel._all_plain_seconds >= LOAD_AFTER
        # While one thread compiles, the others carry on with plain code.
        if not due or types in self._compiled or not self._lock.acquire(blocking=False):
            return None
        try:
            from prepline.algorithms.native.machine import compiled

            function = compiled(self.source, (int, *types))
        except (ImportError, OSError):
            function = None  # LLVM does not load here, or memory may not be made executable.
        finally:
            self._lock.release()
        return self._compiled.setdefault(types, function)


@lru_cache(maxsize=1024)
def over_rows(parameters: str, *lines: str, lanes: str = "1") -> Kernel:
    """The kernel that runs some lines for each row `i`, eight rows at a time for as long as there are that many.

    A subscript that is `i`, or ends in `+ i`, then stands for eight elements.

    Args:
        lanes: How many times to go through the rows, with `lane` counting from 0.
    """
    single = "".join(f"\n            {line}" for line in lines)
    eight = re.sub(r"\[((?:[^][]* \+ )?i)\]", r"[\1:\1 + 8]", single)
    return Kernel(
        f"def loop(count, {parameters}):\n    for lane in range({lanes}):"
        f"\n        for i in range(0, count & -8, 8):{eight}"
        f"\n        for i in range(count & -8, count):{single}"
    )


def _passed(arg: Any) -> Any:
    array = arg.packed if type(arg) is Bits else arg
    if isinstance(array, np.ndarray) and not array.flags.c_contiguous:
        raise ValueError("A compiled loop takes contiguous arrays only.")
    return array
