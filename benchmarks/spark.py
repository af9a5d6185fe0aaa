"""The standard workload on Spark, beside Spark ML's own pipeline, on a cluster of two executors on loopback."""

from __future__ import annotations

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from pyspark.ml import Pipeline
from pyspark.ml.feature import Imputer, OneHotEncoder, StandardScaler, StringIndexer, VectorAssembler
from pyspark.sql import functions

from benchmarks import workload
from benchmarks.harness import PARSER, race, rows
from benchmarks.workload import NUMBERS, TEXTS
from tests.spark_session import start_cluster


def fit_spark_ml(table: Any) -> tuple[dict[str, str], Any]:
    # Its Imputer takes no text, so the modes are found here, inside the timing.
    modes = table.select(*(functions.mode(name).alias(name) for name in TEXTS)).first().asDict()
    codes, flags = ([f"{name}_{suffix}" for name in TEXTS] for suffix in ("code", "flags"))
    stages = [
        Imputer(strategy="median", inputCols=NUMBERS, outputCols=NUMBERS),
        VectorAssembler(inputCols=NUMBERS, outputCol="numbers"),
        StandardScaler(withMean=True, inputCol="numbers", outputCol="scaled"),
        StringIndexer(inputCols=TEXTS, outputCols=codes, stringOrderType="alphabetAsc"),
        OneHotEncoder(inputCols=codes, outputCols=flags, dropLast=False),
        VectorAssembler(inputCols=["scaled", *flags], outputCol="features"),
    ]
    return modes, Pipeline(stages=stages).fit(table.fillna(modes))


def apply_spark_ml(fitted: tuple[dict[str, str], Any], table: Any) -> Any:
    modes, model = fitted
    return model.transform(table.fillna(modes)).select("features")


def compute(table: Any) -> None:
    """Compute every value, and keep none."""
    table.write.format("noop").mode("overwrite").save()


def main() -> None:
    PARSER.set_defaults(seconds=4)  # The JVM takes several runs to warm up, so no first one may count.
    spark = start_cluster(quick_start=False)
    with tempfile.TemporaryDirectory() as folder:
        data = workload.table(rows(1_000_000))
        for part, piece in enumerate(data.iter_slices(-(-data.height // 2))):
            piece.write_parquet(Path(folder, f"{part}.parquet"))
        table = spark.read.parquet(folder)
        some = spark.createDataFrame(data.head(500).to_arrow()).coalesce(1)

        def agree(prep: Any, fitted: Any) -> None:
            theirs = [row.features.toArray() for row in apply_spark_ml(fitted, some).collect()]
            # Spark ML's median is approximate, and it divides by the sample standard deviation.
            np.testing.assert_allclose(prep.apply(some).collect(), theirs, atol=0.02, rtol=0.001)

        recipe = workload.recipe()
        race("Fit on Spark", lambda: recipe.fit(table), {"Spark ML": lambda: fit_spark_ml(table)}, 2, agree)
        prep, fitted = recipe.fit(table), fit_spark_ml(table)
        peers = {"Spark ML": lambda: compute(apply_spark_ml(fitted, table))}
        race("Apply on Spark", lambda: compute(prep.apply(table)), peers, 2)


if __name__ == "__main__":
    main()
