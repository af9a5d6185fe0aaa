"""Fixtures and settings shared by the tests and the docstring examples."""

import json
import os
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import HealthCheck, settings

import prepline as pp

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=25,
    suppress_health_check=list(HealthCheck),
)  # fmt: skip
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real tables, which are not part of the repository."""
    folder = Path(os.environ.get("PREPLINE_DATA", Path(__file__).parent.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"the real tables are not in {folder}; set PREPLINE_DATA")
    return folder


@pytest.fixture(autouse=True)
def _docstring_names(doctest_namespace):
    doctest_namespace.update(pp=pp, pl=pl, np=np)


# Words in the name of a test, of its case or of a fixture which show that it needs the heavy libraries.
HEAVY = re.compile(r"spark|catboost|timm|sentence_transformers|neural|Autoencoder|EmbedCategory")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if HEAVY.search(" ".join([item.nodeid, *item.fixturenames])):
            item.add_marker(pytest.mark.heavy)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI") and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"CI allows no skip: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def edge_case(data):
    """Gives a case of the shared edge cases by its id, with its stand-ins made real values."""
    import pandas as pd

    stand_ins = {"NaN": np.nan, "Infinity": np.inf, "-Infinity": -np.inf, "<pd.NA>": pd.NA}
    cases = {case["id"]: case for case in json.loads((data.parent / "edge-cases.json").read_text())["cases"]}

    def tables(name):
        """The training columns, and the columns to apply to, which are the same if the case has none."""
        return tuple(
            {column: [stand_ins.get(value, value) for value in values] for column, values in table.items()}
            for table in (cases[name]["train"], cases[name].get("apply", cases[name]["train"]))
        )

    return tables
