"""Time drift against Evidently, and find the baseline's share of a fit.

The goals: 1,000,000 x 28 at 10x Evidently, and a baseline that adds at most 10% to a fit. A fit only sets a sample
aside, which is counted on the first save or comparison, so the time to fit and save is given too.
Evidently 0.7 does not import with pandas 3.1, so the group `bench` holds pandas below that.
"""

import io
from functools import partial

import numpy as np
import polars as pl

import prepline as pp
from benchmarks import workload
from benchmarks.harness import duration, medians, race, rows, wanted

# Evidently is given as many reference rows as the baseline's sample has, so that it does no more work than needed.
REFERENCE = 4096


def against_evidently() -> None:
    from evidently import DataDefinition, Dataset, Report
    from evidently.presets import DataDriftPreset

    train = workload.table(rows(1_000_000))
    new = workload.table(train.height, seed=1).with_columns(pl.col("n12") * 10).to_pandas()
    prep = workload.recipe().fit(train)
    kinds = DataDefinition(numerical_columns=workload.NUMBERS, categorical_columns=workload.TEXTS)
    reference = Dataset.from_pandas(train.head(REFERENCE).to_pandas(), data_definition=kinds)

    def theirs() -> object:
        return Report([DataDriftPreset()]).run(Dataset.from_pandas(new, data_definition=kinds), reference)

    assert prep.drift(new).changes == {"n12": ["rescaled"]}
    race(f"Drift of {len(new):,} x 28", lambda: prep.drift(new).drifted, {"Evidently": theirs}, 10)


def share_of_a_fit() -> None:
    rng, scale = np.random.default_rng(0), pp.Recipe([pp.Impute(), pp.Standardize()])
    fits = {
        f"{height:,} x 28 mixed, {library}": (workload.recipe(), convert(workload.table(height)))
        for height in (rows(1000), rows(100_000), rows(1_000_000))
        for library, convert in (("Polars", pl.DataFrame.clone), ("pandas", pl.DataFrame.to_pandas))
    }
    for height, width in ((1000, 8), (10_000, 8), (800_000, 8), (1000, 1000), (10_000, 1000)):
        array = rng.normal(size=(rows(height), width))
        fits[f"{len(array):,} x {width:,} numbers, NumPy"] = scale, array
        fits[f"{len(array):,} x {width:,} numbers, Polars"] = scale, pl.DataFrame(array, orient="row")
    print(
        "\n| Fit | Without a baseline | With | Added | Fit and save, without | With |"
        + "\n"
        + "| --- " * 6
        + "|"
    )
    for name, (recipe, table) in fits.items():
        jobs = {f"fit {kept}": partial(recipe.fit, table, baseline=kept) for kept in (False, None)}
        jobs |= {f"save {job}": lambda fit=fit: fit().save(io.BytesIO()) for job, fit in jobs.items()}
        bare, full, *saved = medians(jobs).values()
        added = f"{full / bare - 1:+.1%}{', over' * (full > 1.1 * bare)}"
        print(
            "|",
            " | ".join([name, duration(bare), duration(full), added, *map(duration, saved)]),
            "|",
            flush=True,
        )


if __name__ == "__main__":
    if wanted("drift of"):
        against_evidently()
    if wanted("baseline"):
        share_of_a_fit()
