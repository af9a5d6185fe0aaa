"""Every step's saved program and recipe: damaged, copied, shared between threads, and made again elsewhere."""

import contextlib
import copy
import hashlib
import json
import os
import pickle
import random
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import polars as pl
import pytest

import prepline as pp
from prepline.program import archive, storage
from tests.conformance.cases import CASES
from tests.conformance.test_rules import assert_same, columns_of, each_case, is_numeric, outcome

ROUNDS = int(os.environ.get("PREPLINE_FUZZ_ROUNDS", 3))
ODD = [None, True, -1, 0, 1, 3, 0.5, 2**31, 2**70, 1e308, "nan", "inf", "", "x", "(", "%", "date", "list"]
ODD += [[], [None], [""], [0], ["a", "a"], [2**40, 0], [1, 1], {}, {"offset": 0, "shape": []}]


def damaged(node, rng):
    """A node's attributes with one value changed, which may be inside an array's reference or a field."""
    holder = attrs = copy.deepcopy(node[3])
    key = rng.choice(list(holder))
    while isinstance(holder[key], dict | list) and holder[key] and rng.random() < 0.75:
        holder = holder[key]
        if isinstance(holder, dict) and "kind" in holder:
            holder.setdefault(rng.choice(["zone", "markers", "order"]))
        key = rng.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
    old = holder[key]
    near = [old + 1, old - 1, old + 8, -old] if type(old) in (int, float) else []
    holder[key] = rng.choice(near if near and rng.random() < 0.5 else ODD)
    return [*node[:3], attrs]


@each_case
def test_a_damaged_attribute_raises_only_prepline_errors(case):
    text, arrays = archive.unpack(storage.to_bytes(case.prep.program))
    document, rng, rows = json.loads(text), random.Random(case.name), case.new_rows()[::29]
    nodes = document["nodes"]
    for op in sorted({node[0] for node in nodes if node[3]}) * ROUNDS:
        at = rng.choice([at for at, node in enumerate(nodes) if node[0] == op])
        changed = [*nodes[:at], damaged(nodes[at], rng), *nodes[at + 1 :]]
        data = archive.pack(json.dumps(document | {"nodes": changed}).encode(), arrays)
        try:
            with contextlib.suppress(pp.PreplineError):
                prep = pp.Preprocessor(storage.from_bytes(data))
                with contextlib.suppress(pp.PreplineError):
                    prep.apply_row(rows[0])
                prep.screen(columns_of(rows))
        except Exception as error:
            error.add_note(f"The node was {str(changed[at])[:300]}")
            raise


@each_case
def test_a_recipe_is_copied_and_pickled_as_a_value(case):
    assert copy.deepcopy(case.recipe) == pickle.loads(pickle.dumps(case.recipe)) == case.recipe


@each_case
def test_eight_threads_may_be_the_first_to_use_it(case):
    rows, start = case.new_rows()[:6], Barrier(8)
    table, prep = columns_of(rows), pickle.loads(pickle.dumps(case.prep))

    def use(prep, wait):
        wait()
        with contextlib.suppress(pp.PreplineError):
            return outcome(prep, table), prep.apply_row(rows[0]).tobytes()
        return outcome(prep, table), None

    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(use, [prep] * 8, [start.wait] * 8))
    wanted, row = use(case.prep, int)
    for found in results:
        assert_same(found[0], wanted, case.tolerance)
        assert found[1] == row


@each_case
def test_loading_and_one_row_leave_polars_alone(case, monkeypatch):
    """They must work in a forked child, where any query would hang."""
    data, rows, numeric = pickle.dumps(case.prep), case.new_rows()[::5], is_numeric(case.prep)
    for kind in (pl.Series, pl.DataFrame, pl.LazyFrame):
        monkeypatch.setattr(kind, "__init__", lambda *_, **__: pytest.fail("Polars was called"))
    prep = pickle.loads(data)
    for row in rows * numeric:
        with contextlib.suppress(pp.Rejected):
            prep.apply_row(row)


def digests(numbers):
    return {CASES[at].name: hashlib.sha256(pickle.dumps(CASES[at].prep)).hexdigest() for at in numbers}


@pytest.mark.heavy
def test_another_process_fits_the_same_bytes():
    """It has other seeds for Python's hashes and for ours. Cases that name its own temporary files are left out."""
    documents = [archive.unpack(storage.to_bytes(case.prep.program))[0].decode() for case in CASES]
    numbers = [at for at, text in enumerate(documents) if tempfile.gettempdir() not in text]
    code = f"import json, {__name__} as this; print(json.dumps(this.digests({numbers})))"
    environment = os.environ | {"PYTHONHASHSEED": "random"}
    root = Path(__file__).parents[2]
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=root, env=environment)
    assert json.loads(printed.splitlines()[-1]) == digests(numbers)
