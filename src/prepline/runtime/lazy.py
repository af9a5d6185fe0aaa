"""Apply a program to a Polars lazy frame, when it is collected."""

from __future__ import annotations

import polars as pl

from prepline.runtime.applier import Applier, OnReject
from prepline.runtime.threads import require_polars


def apply_lazily(applier: Applier, table: pl.LazyFrame, on_reject: OnReject) -> pl.LazyFrame:
    """An absent column is an error now; a rejected row is one at `collect`."""
    require_polars()

    def apply(frame: pl.DataFrame) -> pl.DataFrame:
        return applier.table(applier.batch(frame), on_reject)[0]

    schema = apply(table.collect_schema().to_frame()).schema
    return pl.defer(lambda: apply(table.collect()), schema=schema)
