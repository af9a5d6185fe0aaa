"""The rule that no output replaces an input or another output."""

from __future__ import annotations

import os
from collections.abc import Sequence

from prepline.errors import PreplineError


def refuse_overwrite(outputs: Sequence[str | None], inputs: Sequence[str | None]) -> None:
    """Refuse an output that is an input or another output, under whatever name."""
    if outputs.count("-") > 1:
        raise PreplineError("Only one output can go to standard output. Name a file for the other.")
    taken = [(path, "an input") for path in inputs if path and path != "-"]
    for output in [path for path in outputs if path and path != "-"]:
        for path, role in taken:
            if _same_file(path, output):
                raise PreplineError(f"{output} is {role} too. Choose another name for the output.")
        taken.append((output, "another output"))


def _same_file(one: str, other: str) -> bool:
    # A shell leaves the ~ in --output=~/a.csv, and reading and writing expand it.
    one, other = (os.path.realpath(os.path.expanduser(path)) for path in (one, other))
    return one == other or (os.path.exists(one) and os.path.exists(other) and os.path.samefile(one, other))
