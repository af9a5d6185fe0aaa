"""The main job, on a small messy table that is generated here: `python examples/demo.py FOLDER`."""

from __future__ import annotations

import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl

import prepline as pp

# Each with its exit status.
COMMANDS = {
    "prepline suggest train.csv --target churn --id customer -o recipe.toml": 0,
    "prepline fit train.csv --recipe recipe.toml -o churn.prep --adjusted train.parquet": 0,
    "prepline apply churn.prep new.csv -o features.parquet": 3,
}


def generated_customers(rows: int, seed: int) -> pl.DataFrame:
    """Made-up customers, with the faults of a real export."""
    rng = np.random.default_rng(seed)
    spend, idle = rng.lognormal(6.5, 0.9, rows), rng.integers(0, 60, rows)
    plan = rng.choice(
        ["Basic", "basic ", "Plus", "PLUS", "Family", ""], rows, p=[0.4, 0.05, 0.25, 0.05, 0.2, 0.05]
    )
    never = rng.random(rows) < 0.3
    risk = 1.2 * never + idle / 25 - np.log(spend / 600) - (plan == "Family") + rng.logistic(size=rows)
    return pl.DataFrame(
        {
            "customer": [f"C{seed}{row:05}" for row in range(rows)],
            "age": np.where(rng.random(rows) < 0.1, "NA", rng.integers(18, 80, rows).astype(str)),
            "spend": [f"${value:,.2f}" for value in spend],
            "days_since_call": np.where(never, 999, idle),
            "plan": plan,
            "joined": (np.datetime64("2019-01-01") + rng.integers(0, 2000, rows)).astype(str),
            "churn": np.where(risk > 2.5, "yes", "no"),
        }
    )


def write_tables(folder: Path) -> pl.DataFrame:
    """Write train.csv and new.csv, and give the new rows."""
    generated_customers(2000, seed=1).write_csv(folder / "train.csv")
    new = generated_customers(200, seed=2).drop("churn")
    new[3, "age"], new[5, "plan"] = "forty", "Student"
    new.write_csv(folder / "new.csv")
    return new


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    new = write_tables(folder)
    print(f"Generated train.csv and new.csv in {folder}. One new row has the age 'forty'.\n{new.head(6)}")
    for command, status in COMMANDS.items():
        print(f"\n$ {command}", flush=True)
        done = subprocess.run([sys.executable, "-m", *shlex.split(command)], cwd=folder)
        if done.returncode != status:
            sys.exit(f"Expected exit status {status}, and got {done.returncode}.")
    print(f"\nThe recipe that was suggested:\n\n{(folder / 'recipe.toml').read_text(encoding='utf-8')}")
    prep = pp.load(folder / "churn.prep")
    row = new.row(0, named=True)
    print(f"\nOne row, as a service would apply it: {row}")
    print(dict(zip(prep.features, prep.apply_row(row).round(3).tolist(), strict=True)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
