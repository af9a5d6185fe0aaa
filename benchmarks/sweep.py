"""Every step through every interface, from the conformance cases, which the registry feeds.

It has no peers: it shows which interface of which step costs more than the same step's fastest one.
Each cell is the time of one call.
"""

from __future__ import annotations

import contextlib
import io
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import prepline as pp
from benchmarks.harness import duration, rows, wanted
from prepline.cli.apply import apply
from prepline.cli.main import app
from prepline.sklearn import RecipeTransformer
from prepline.steps.registry import built_in
from tests.conformance.cases import CASES

# A step that takes longer than this on 10,000 rows is not run on more, nor is a search for neighbours.
_PATIENCE = 0.2


def best(job: Callable[[], Any]) -> float:
    """The least of a few timings."""
    times: list[float] = []
    while len(times) < 2 or (len(times) < 20 and sum(times) < 0.02):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
        if times[0] > 1:
            break
    return min(times)


def drawn(table: pl.DataFrame, count: int) -> pl.DataFrame:
    """Rows drawn from a table, with the fractional numbers made all different."""
    rng = np.random.default_rng(0)
    table = table[rng.integers(table.height, size=count)]
    fractional = [s for s in table if s.dtype == pl.Float64 and s.n_unique() > 20]
    return table.with_columns(s * (1 + rng.random(count) / 1000) for s in fractional)


def command_line(prep: pp.Preprocessor, table: pl.DataFrame, folder: Path) -> Callable[[], Any]:
    prep.save(folder / "a.prep")
    table.write_parquet(folder / "in.parquet")
    args = [
        apply.__name__,
        str(folder / "a.prep"),
        str(folder / "in.parquet"),
        "-o",
        str(folder / "out.parquet"),
    ]

    def run() -> None:
        with contextlib.redirect_stderr(io.StringIO()):
            app(args, standalone_mode=False)

    return run


def timings(case: Any, folder: Path) -> list[float | None]:
    training = pl.DataFrame(case.training(), strict=False)
    training = training.filter(~case.prep.applier.failed(case.prep.applier.batch(training)))
    medium = drawn(training, 10_000)
    fit, prep = best(lambda: case.recipe.fit(medium)), case.recipe.fit(medium)
    inputs = medium.drop(case.target or [])
    small = [best(partial(prep.apply, inputs.head(count), on_reject="null")) for count in (1, 100, 10_000)]
    numeric = all(column.expr.kind in ("number", "boolean") for column in prep.program.features)
    records = inputs.head(200).to_dicts()
    row = best(lambda: [prep.apply_row(record) for record in records]) / 200 if numeric else None
    searches = any(step.holds_rows or step.label.startswith("Smote") for step in prep.program.steps)
    if searches or max(fit, small[-1]) > _PATIENCE or prep.program.width > 200:
        return [fit, None, row, *small, *[None] * 5]
    large = drawn(training, rows(1_000_000))
    table = large.drop(case.target or [])
    frame, adapter = table.to_pandas(), RecipeTransformer(case.recipe)
    adapter.preprocessor_ = prep
    return [
        fit,
        best(lambda: case.recipe.fit(large)),
        row,
        *small,
        best(lambda: prep.apply(table, on_reject="null")),
        best(lambda: prep.apply(frame, on_reject="null")),
        best(lambda: prep.apply_matrix(table, on_reject="null")) if numeric else None,
        best(lambda: adapter.transform(frame)) if numeric and not prep.screen(table)[1].height else None,
        best(command_line(prep, table, folder)),
    ]


def main() -> None:
    titles = [
        "Fit 10,000",
        "Fit 1M",
        "Row",
        "Polars 1",
        "100",
        "10,000",
        "1M",
        "pandas",
        "Matrix",
        "sklearn",
        "CLI",
    ]
    print(f"| Step | {' | '.join(titles)} |\n|{' --- |' * (len(titles) + 1)}")
    with tempfile.TemporaryDirectory() as folder:
        for name in filter(wanted, sorted(built_in())):
            own = [case for case in CASES if name in (type(step).__name__ for step in case.steps)]
            times = timings(min(own, key=lambda case: len(case.steps)), Path(folder))
            print(f"| {name} | {' | '.join('' if t is None else duration(t) for t in times)} |", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main()
