"""The standard workload, beside scikit-learn, gators, polars-ds and ONNX Runtime."""

from __future__ import annotations

import itertools
import json
import subprocess
import sys
from functools import partial
from typing import Any

import numpy as np
import onnxruntime
import polars as pl
from gators import encoders, imputers, pipeline, scalers
from polars_ds.pipeline import Blueprint
from skl2onnx import to_onnx
from skl2onnx.common.data_types import FloatTensorType, StringTensorType
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks import workload
from benchmarks.harness import first_call, on_slices, race, rows, wanted
from benchmarks.workload import NUMBERS, TEXTS

_MEMORY = """
import re, sys, ctypes, polars as pl
from benchmarks import workload
def kilobytes(key): return int(re.search(key + r":\\s+(\\d+)", open("/proc/self/status").read())[1])
table = workload.table(int(sys.argv[1]))
prep = workload.recipe().fit(table.head(50_000))
ctypes.CDLL(None).malloc_trim(0)
open("/proc/self/clear_refs", "w").write("5")
before = kilobytes("VmRSS")
out = prep.apply_matrix(table, dtype="float32")
print((kilobytes("VmHWM") - before) * 1024 / out.nbytes)
"""


def fit_sklearn(frame: Any, missing: Any = np.nan) -> Any:
    mode = SimpleImputer(strategy="most_frequent", missing_values=missing)
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    texts = make_pipeline(mode, OneHotEncoder(handle_unknown="ignore", sparse_output=False, dtype=np.float32))
    return ColumnTransformer([("numbers", numbers, NUMBERS), ("texts", texts, TEXTS)]).fit(frame)


def fit_gators(table: pl.DataFrame) -> Any:
    steps = [
        imputers.NumericImputer(strategy="median", subset=NUMBERS),
        scalers.StandardScaler(subset=NUMBERS),
        imputers.StringImputer(strategy="most_frequent", subset=TEXTS),
        encoders.OneHotEncoder(subset=TEXTS),
    ]
    return pipeline.Pipeline(steps=[(str(index), step) for index, step in enumerate(steps)]).fit(table)


def fit_polars_ds(table: pl.DataFrame) -> Any:
    # It cannot impute a mode on Polars 2, so the modes are found here, inside the timing.
    modes = table.select(pl.col(TEXTS).drop_nulls().mode().first()).row(0, named=True)
    plan = Blueprint(table).impute(NUMBERS, method="median").scale(NUMBERS, method="standard")
    plan = plan.with_columns(*(pl.col(name).fill_null(mode) for name, mode in modes.items()))
    return plan.one_hot_encode(TEXTS).materialize()


def matrix(frame: pl.DataFrame) -> np.ndarray:
    return frame.cast(pl.Float32).to_numpy()


def same_features(ours: Any, theirs: Any) -> None:
    """The peers order the indicators differently, and some divide the variance by n - 1."""
    a, b = (np.atleast_2d(np.asarray(x[:2000] if len(x.shape) == 2 else x, float)) for x in (ours, theirs))
    np.testing.assert_allclose(a[:, :20], b[:, :20], rtol=1e-3, atol=1e-4)
    assert sorted(map(bytes, a[:, 20:].T.copy())) == sorted(map(bytes, b[:, 20:].T.copy()))


def to_matrix(name: str) -> Any:
    """One contender's job. It is fitted on few rows, so that fitting warms nothing up."""
    table = workload.table(rows(1_000_000))
    if name == "prepline":
        return partial(workload.recipe().fit(table.head(5000)).apply_matrix, table, dtype="float32")
    fitted = {"gators": fit_gators, "polars-ds": fit_polars_ds}[name](table.head(5000))
    return lambda: matrix(fitted.transform(table))


def standard() -> None:
    table = workload.table(rows(1_000_000))
    frame, recipe = table.to_pandas(), workload.recipe()
    fits = {
        "scikit-learn": lambda: fit_sklearn(frame),
        "gators": lambda: fit_gators(table),
        "polars-ds": lambda: fit_polars_ds(table),
    }
    race("Fit", lambda: recipe.fit(table), fits, 3)
    prep = recipe.fit(table)
    sklearn, gators, polars_ds = (fit() for fit in fits.values())
    ours = partial(prep.apply_matrix, dtype="float32")
    applies = {
        "scikit-learn": (lambda part: sklearn.transform(part).astype(np.float32), frame),
        "gators": (lambda part: matrix(gators.transform(part)), table),
        "polars-ds": (lambda part: matrix(polars_ds.transform(part)), table),
    }
    peers = {name: partial(*peer) for name, peer in applies.items()}
    race("Apply, to a float32 matrix", partial(ours, table), peers, 5, same_features)
    first_call(
        "The same, as a new process's first call", __spec__.name, "to_matrix", ["gators", "polars-ds"], 1.5
    )
    peers = {name: on_slices(*peer, 100) for name, peer in applies.items()}
    race("100 rows, to a matrix", on_slices(ours, table, 100), peers, 7.5)
    peers = {"gators": lambda: gators.transform(table), "polars-ds": lambda: polars_ds.transform(table)}
    race("Apply, to a frame", lambda: prep.apply(table), peers, 3, same_features)
    one_row(table)
    if wanted("Memory") and sys.platform == "linux":
        command = [sys.executable, "-c", _MEMORY, str(table.height)]
        ratio = float(subprocess.run(command, capture_output=True, check=True).stdout)
        print(f"| Peak memory of apply, above its input | {ratio:.2f}x the output | | | at most 1.3x |")


def one_row(table: pl.DataFrame) -> None:
    """Both start from a dict, as a service has it, and go through 1,000 different rows."""
    train = table.head(50_000)
    prep = workload.recipe().fit(train)
    fitted = fit_sklearn(train.with_columns(pl.col(TEXTS).fill_null("")).to_pandas(), missing="")
    # One tensor for the numbers and one for the text is ONNX Runtime's fastest form.
    fitted.transformers_ = [
        (name, steps, list(range(20)) if name == "numbers" else list(range(20, 28)))
        for name, steps, _ in fitted.transformers_
    ]
    types = [("numbers", FloatTensorType([None, 20])), ("texts", StringTensorType([None, 8]))]
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(to_onnx(fitted, initial_types=types).SerializeToString(), settings)
    records = json.loads(table.tail(1000).write_json())
    ours, theirs = itertools.cycle(records), itertools.cycle(records)

    def run(row: dict[str, Any]) -> np.ndarray:
        numbers = np.array([[row[name] for name in NUMBERS]], np.float32)
        texts = np.array([[row[name] or "" for name in TEXTS]], object)
        return session.run(None, {"numbers": numbers, "texts": texts})[0]

    same_features(
        np.array([prep.apply_row(row) for row in records]), np.vstack([run(row) for row in records])
    )
    race(
        "One row, from a dict",
        lambda: prep.apply_row(next(ours)),
        {"ONNX Runtime": lambda: run(next(theirs))},
        10,
    )


if __name__ == "__main__":
    standard()
