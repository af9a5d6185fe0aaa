import json
import math
import tracemalloc

import duckdb
import numpy as np
import polars as pl
import pytest

import prepline as pp
from prepline.algorithms.hashing import buckets_of, digests, hasher

WORDS = {"w": [f"wörd {at}" for at in range(3000)]}


@pytest.mark.parametrize("buckets", [1, 7, 1000, 2**24, 2**53])
def test_farm_buckets_are_those_of_bigquery(data, buckets):
    pairs = json.loads((data / "reference" / "farm_fingerprint.json").read_text(encoding="utf-8"))["pairs"]
    assert digests([pair["input"] for pair in pairs], "farm").tolist() == [pair["int64"] for pair in pairs]
    wanted = {pair["input"]: abs(pair["int64"]) % buckets for pair in pairs if pair["input"]}
    prep = pp.Recipe([pp.Hash(buckets=buckets, output="index")]).fit({"w": ["any"]})
    assert [prep.apply_row({"w": text})[0] for text in wanted] == list(wanted.values())
    many = prep.apply_matrix({"w": [*wanted, *WORDS["w"], None]}).ravel()
    assert many[: len(wanted)].tolist() == list(wanted.values())
    assert math.isnan(many[-1])


def test_the_least_integer_has_a_bucket():
    assert buckets_of(np.array([-(2**63)]), 1000).tolist() == [2**63 % 1000]


def test_a_database_reproduces_md5():
    words = pl.DataFrame(WORDS)
    wanted = (
        duckdb.from_arrow(words.to_arrow()).select("('0x' || substr(md5(w), 1, 15))::BIGINT % 977").fetchall()
    )
    prep = pp.Recipe([pp.Hash(buckets=977, function="md5", output="index")]).fit(words)
    assert prep.apply(words).rows() == wanted


def test_a_number_hashes_as_its_text():
    prep = pp.Recipe([pp.Hash("w", buckets=10**9, output="index")]).fit({"w": [1, 2]})
    assert {prep.apply_row({"w": value})[0] for value in (20, 20.0, "20")} == {hasher("farm", 10**9)("20")}


def test_describe_reports_collisions_skew_and_empty_buckets():
    table = {"w": [*WORDS["w"][:40], *["common"] * 60, None]}
    prep = pp.Recipe([pp.Hash(buckets=32)]).fit(table)
    loads = prep.apply_matrix(table).sum(axis=0)
    used = np.count_nonzero(loads)
    assert prep.describe().learned["Hash (step 1)"]["w"] == pytest.approx(
        {
            "levels": 41,
            "collisions": 41 - used,
            "empty_buckets": 32 - used,
            "skew": loads.max() / (100 / used),
        }
    )


def test_sparse_output_never_builds_the_dense_matrix():
    recipe = pp.Recipe([pp.Hash(buckets=2**24)])
    recipe.fit(WORDS).apply_matrix(WORDS, sparse=True)  # Imports are not what is measured.
    tracemalloc.start()
    try:
        matrix = recipe.fit(WORDS).apply_matrix(WORDS, sparse=True)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert matrix.shape == (3000, 2**24)
    assert matrix.indices.tolist() == list(map(hasher("farm", 2**24), WORDS["w"]))
    assert peak < 2**24, "less than a byte for each bucket of a single row"


def test_a_dense_request_too_large_for_memory_is_refused():
    prep = pp.Recipe([pp.Hash(buckets=2**24)]).fit(WORDS)
    for apply in (prep.apply_matrix, prep.apply):
        with pytest.raises(pp.PreplineError, match="sparse=True"):
            apply({"w": WORDS["w"] * 100})
    with pytest.raises(pp.PreplineError, match='output="index"'):
        pp.Hash(buckets=2**24 + 1)
