"""Every step gives the same features from a streamed table as from one in memory, or refuses it."""

import pickle
from importlib.util import find_spec

import pytest
from polars.testing import assert_frame_equal

import prepline as pp
from prepline.fitting.sources import jobs, streamed
from prepline.fitting.sources.parcel import Courier
from prepline.tables.frame import as_frame
from tests.conformance.cases import CASES
from tests.streaming import stream  # noqa: F401

IN_MEMORY_ONLY = {"Smote", "DropDuplicates"}


@pytest.fixture(autouse=True)
def _travel_as_to_spark(monkeypatch):
    def scanned(asked, piece):
        here = Courier([])
        parcel = here.dumps(asked)
        there = pickle.loads(pickle.dumps(here))
        return here.loads(there.dumps(jobs.scanned(there.loads(parcel), piece)))

    if find_spec("pyspark"):
        monkeypatch.setattr(streamed, "scanned", scanned)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_a_stream_gives_the_fit_that_memory_gives(case, stream):  # noqa: F811
    table = as_frame(case.training()).to_polars()
    prep, adjusted = case.fit(table)
    passes = stream(case.rows // 2 - 1)
    try:
        found, lazy = case.fit(table.lazy())
    except pp.PreplineError as error:
        if "needs all the training rows in memory" not in str(error):
            raise
        assert any(type(step).__name__ in IN_MEMORY_ONLY for step in case.steps)
        return
    assert passes
    # A search for an optimum magnifies the rounding of sums taken in another order.
    close = dict.fromkeys(["rel_tol", "abs_tol"], max(case.tolerance, 1e-7))
    assert_frame_equal(lazy.collect(), adjusted, **close)
    assert_frame_equal(found.apply(table, on_reject="null"), prep.apply(table, on_reject="null"), **close)
    assert found.program.facts == prep.program.facts
