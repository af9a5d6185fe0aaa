"""A clean CSV file to Parquet features by `prepline apply`, beside Polars' reader, polars-ds and Polars' writer.

Each contender is a whole process: it starts, loads what was fitted, reads, applies, writes with Polars' default
compression and syncs the file. The table is the standard workload, with six decimals.
"""

from __future__ import annotations

import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks import workload
from benchmarks.harness import compile_bytecode, race, rows
from benchmarks.standard import fit_polars_ds
from benchmarks.workload import NUMBERS, TEXTS

# The peer is told the schema, as prepline has its contract, so that it spends nothing on inferring one.
_PEER = f"""
import os, sys, polars as pl
from polars_ds.pipeline import Pipeline
fitted, source, destination, how = sys.argv[1:]
pipeline = Pipeline.from_json(open(fitted).read())
schema = dict.fromkeys({NUMBERS}, pl.Float64) | dict.fromkeys({TEXTS}, pl.String)
if how == "streamed":
    pipeline.transform(pl.scan_csv(source, schema=schema), return_lazy=True).sink_parquet(destination)
else:
    pipeline.transform(pl.read_csv(source, schema=schema)).write_parquet(destination)
os.fsync(os.open(destination, os.O_RDWR))
"""


def written(destination: Path, *arguments: object) -> Path:
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)
    return destination


def same_files(ours: Path, theirs: Path) -> None:
    """Every row of every feature agrees. polars-ds may divide the variance by n - 1."""
    names = list(pl.read_parquet_schema(ours))
    assert sorted(names) == sorted(pl.read_parquet_schema(theirs))
    for name in names:
        a, b = (pl.read_parquet(path, columns=[name]).to_series().to_numpy() for path in (ours, theirs))
        np.testing.assert_allclose(a, b, rtol=1e-4, atol=1e-9, equal_nan=False)


def csv_to_parquet(folder: Path) -> None:
    source, prep, fitted = (folder / name for name in ("new.csv", "model.prep", "pipeline.json"))
    train = workload.table(100_000, seed=1)
    workload.recipe().fit(train).save(prep)
    fitted.write_text(fit_polars_ds(train).to_json())
    count = rows(3_000_000)
    workload.table(count).write_csv(source, float_precision=6)
    compile_bytecode()
    os.sync()  # Otherwise the first contender would wait for the input to reach the disk.

    ours, theirs = folder / "ours.parquet", folder / "theirs.parquet"
    command = partial(written, ours, "-m", "prepline", "apply", prep, source, "-o", ours)
    peers = {
        f"polars-ds, {how}": partial(written, theirs, "-c", _PEER, fitted, source, theirs, how)
        for how in ("streamed", "in memory")
    }
    race(f"CSV to Parquet features, {count:,} rows", command, peers, 1.5, same_files)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        csv_to_parquet(Path(scratch))
