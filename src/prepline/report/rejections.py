"""The rows that a preprocessor rejects, and the categories that it has not seen, over a whole table."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from prepline.program import Program
from prepline.program.graph import fields
from prepline.report.readings import Counts, counts_of
from prepline.runtime.batch.applier import Applier
from prepline.runtime.batch.inputs import Batch
from prepline.runtime.batch.rejections import SCHEMA, rejected
from prepline.runtime.batch.unseen import encoders_lookups
from prepline.tables.measurements import as_text


def rejected_rows(applier: Applier, batch: Batch, failed: np.ndarray, ids: list[pl.Series]) -> pl.DataFrame:
    """Each rejected row's position from 0, its ids, and the step, column, value and reason."""
    rows = np.flatnonzero(failed)
    reasons = applier.reasons(batch, rows)
    named = [own.gather(rows).alias(f"{own.name} (id)" if own.name in SCHEMA else own.name) for own in ids]
    return pl.DataFrame([reasons["row"], *named, *reasons.drop("row")])


def by_reason(rows: pl.DataFrame) -> list[dict[str, Any]]:
    """For each step, column and reason, the number of rows and the first of them; the commonest first."""
    counts = rows.group_by("step", "column", "reason").agg(pl.first("row", "value"), rows=pl.len())
    return counts.sort("rows", "row", descending=[True, False]).to_dicts()


def unseen_levels(program: Program, batch: Batch, columns: Mapping[str, pl.Series]) -> dict[str, Counts]:
    """For each input, or crossing of inputs, the values that no encoder knows and their counts."""
    found = {}
    for name, lookups in encoders_lookups(program).items():
        unseen = rejected([place < 0 for place in lookups], batch)
        inputs = sorted({field.name for field in fields(lookups)} & columns.keys())
        if inputs and unseen.any():
            cells = pl.DataFrame({str(at): as_text(columns[n].filter(unseen)) for at, n in enumerate(inputs)})
            joined = pl.concat_str(pl.all().fill_null("(missing)"), separator=", ")
            found[name] = counts_of(cells.select(joined).to_series())
    return dict(sorted(found.items(), key=lambda item: -sum(rows for _, rows in item[1])))
