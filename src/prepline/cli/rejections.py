"""The file in which `prepline apply` gives the reason for each rejected row."""

from __future__ import annotations

import os
from contextlib import suppress

from prepline.errors import PreplineError

_COLUMNS = ["row", "step", "column", "value", "reason"]


def default_path(output: str) -> str:
    """`a.rejected.csv` for `a.parquet`, or `a.parquet.rejected.csv` if that name belongs to something else."""
    short = os.path.splitext(output.removesuffix(".gz"))[0] + ".rejected.csv"
    long = output + ".rejected.csv"
    taken = os.path.lexists(os.path.expanduser(short)) and not explains(short, output)
    return long if taken or explains(long, output) else short


def output_label(path: str, output: str) -> str:
    """How the reasons at `path` name their output: by its name alone if the two are in one folder."""
    here, there = (os.path.abspath(os.path.expanduser(name)) for name in (path, output))
    beside = output == "-" or os.path.dirname(here) == os.path.dirname(there)
    return os.path.basename(there) if beside else there


def explains(path: str, output: str) -> bool:
    """Whether a file holds the reasons of this output. Reasons that name no output are taken to be its own."""
    from prepline.tables.files import read_pieces

    if path != "-" and os.path.isfile(os.path.expanduser(path)):
        with suppress(PreplineError):
            first = next(read_pieces(path, rows=1000, kinds={"output": "id"}))
            if first.columns == [*_COLUMNS, "output"]:
                return output_label(path, output) in first["output"].to_list()
            return first.columns == _COLUMNS
    return False
