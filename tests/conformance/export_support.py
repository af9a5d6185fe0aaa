"""What exports where, from every conformance case. `python -m tests.conformance.export_support` writes the page."""

import re
import warnings
from collections import defaultdict
from functools import cache
from pathlib import Path

import prepline as pp
from prepline.export.sql.dialects import DIALECTS
from tests.conformance.cases import CASES

PAGE = Path(__file__).parents[2] / "docs" / "export-support.md"
TITLES = {"onnx": "ONNX"} | {name: dialect.title for name, dialect in DIALECTS.items()}
_HEAD = """\
# What exports where

This page is written from the conformance cases by `python -m tests.conformance.export_support`, and a test fails when
it is out of date. [Export](export.md) explains the two exports and their limits.

- **yes**: every case of the step exports. The tests run each on ONNX Runtime, DuckDB, SQLite and PostgreSQL, and
  at least one on Spark SQL, and compare it with Python. Queries for BigQuery and Snowflake are parsed, and not run.
- **partly**: it depends on the step's options or on its columns. The rest is refused.
- **no**: every case is refused, with an error that names the step.

"""


@cache
def exported(number, target):
    """What a case's export gives: the query or model, or the refusal."""
    prep = CASES[number].prep
    try:
        with warnings.catch_warnings(action="ignore", category=pp.PreplineWarning):
            return prep.to_onnx() if target == "onnx" else prep.to_sql("new rows", target)
    except pp.PreplineError as refusal:
        return refusal


@cache
def support():
    """For each step and target, whether its cases export. A refusal counts against the step that it names."""
    results = defaultdict(lambda: defaultdict(set))
    for number, case in enumerate(CASES):
        for target in TITLES:
            result = exported(number, target)
            refused = isinstance(result, pp.PreplineError)
            names = [type(step).__name__ for step in case.steps]
            blamed = re.match(r"(\w+) \(", str(result)) if refused else None
            for name in names:
                seen = results[name][target]
                if not refused or (name == blamed[1] if blamed else len(names) == 1):
                    seen.add(not refused)
    return {
        name: {
            target: "partly" if len(seen) == 2 else "yes" if True in seen else "no"
            for target, seen in row.items()
        }
        for name, row in sorted(results.items())
    }


def page():
    rows = [["Step", *TITLES.values()], ["---"] * (len(TITLES) + 1)]
    rows += [[f"`{name}`", *row.values()] for name, row in support().items()]
    return _HEAD + "".join(f"| {' | '.join(row)} |\n" for row in rows)


if __name__ == "__main__":
    PAGE.write_text(page())
