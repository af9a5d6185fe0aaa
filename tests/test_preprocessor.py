import multiprocessing
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import prepline as pp

TRAIN = {"id": [7, 8, 9], "age": [20, 40, None], "town": ["Ely", "Rye", "Ely"], "y": ["a", "b", "a"]}
NEW = {"town": ["Rye", "Ely", "Diss"], "extra": [0, 0, 0], "age": [30, 5, 60], "id": [1, 2, 3]}


@pytest.fixture(scope="module")
def prep():
    steps = [pp.CheckRange("age", low=18), pp.Impute(), pp.Center(), pp.OneHot()]
    return pp.Recipe(steps, target="y", ids=["id"]).fit(TRAIN)


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table])
def test_a_table_comes_out_as_the_kind_that_went_in(prep, kind):
    out = prep.apply(kind(NEW), on_reject="drop")
    assert type(out) is type(kind(NEW))
    frame = out.collect() if kind is pl.LazyFrame else pl.DataFrame(out)
    assert frame.to_dict(as_series=False) == {
        "id": [1, 3],
        "age": [0, 30],
        "town_Ely": [0, 0],
        "town_Rye": [1, 0],
    }


def test_a_pandas_index_is_kept(prep):
    table = pd.DataFrame(NEW, index=["p", "p", "q"])
    assert prep.apply(table, on_reject="null").index.tolist() == ["p", "p", "q"]
    assert prep.screen(table)[0].index.tolist() == ["p", "q"]


def test_a_rejected_row_is_never_silent(prep):
    message = r'CheckRange \(step 1\): column "age" is below 18 \("5" in row 1\). 1 row rejected'
    for apply in (prep.apply, prep.apply_matrix, lambda table: prep.apply(pl.LazyFrame(table)).collect()):
        with pytest.raises(pp.Rejected, match=message):
            apply(NEW)
    assert prep.apply(NEW, on_reject="null").row(1) == (2, None, None, None)
    assert np.isnan(prep.apply_matrix(NEW, on_reject="null")).tolist() == [
        [False] * 3,
        [True] * 3,
        [False] * 3,
    ]
    assert np.isnan(prep.apply_matrix(NEW, on_reject="null", sparse=True).toarray()).sum(axis=1).tolist() == [
        0,
        3,
        0,
    ]
    with pytest.raises(pp.PreplineError, match="on_reject must be"):
        prep.apply(TRAIN, on_reject="ignore")


def test_the_reason_is_the_first_by_contract_then_step_then_column():
    steps = [pp.CheckRange(["z", "b"], low=0), pp.CheckRange("a", low=0)]
    prep = pp.Recipe(steps).fit({"z": [1], "b": [1], "a": [1]})
    table = {"z": ["?", -1, -1, 1], "b": [-1, -1, 1, 1], "a": [-1, -1, -1, -1]}
    assert prep.screen(table)[1].select("step", "column").rows() == [
        ("contract", "z"), ("CheckRange (step 1)", "b"), ("CheckRange (step 1)", "z"), ("CheckRange (step 2)", "a"),
    ]  # fmt: skip


def test_the_target_passes_through_and_never_rejects(prep):
    out = prep.apply({**TRAIN, "y": [None, float("inf"), 1.5]})
    assert out.columns == ["id", *prep.features, "y"]
    assert out["y"].to_list() == [None, float("inf"), 1.5]


def test_only_a_declared_check_outlives_its_feature():
    table = {"a": [1.0], "b": [1.0], "c": [1.0]}
    steps = [pp.CheckRange("a", low=0), pp.Derive(d="log(b)"), pp.Keep("c")]
    prep = pp.Recipe(steps).fit(table)
    assert prep.inputs == ["a", "c"]
    assert prep.screen({"a": [1, -1], "b": [-1, -1], "c": [0, 0]})[1]["row"].to_list() == [1]


def test_matrices_are_column_major_and_cast_last(prep):
    out = prep.apply_matrix(TRAIN, dtype="float32")
    assert out.dtype == np.float32 and out.flags.f_contiguous
    far = pp.Recipe([pp.Center()]).fit({"x": [1e9, 1e9 + 1]})
    assert (
        far.apply_row({"x": 1e9}, dtype="float32") == far.apply_matrix({"x": [1e9]}, dtype="float32") == -0.5
    )
    for apply, data in [(far.apply_row, {"x": 1e300}), (far.apply_matrix, {"x": [1e300]})]:
        with pytest.raises(pp.PreplineError, match="too large for float32"):
            apply(data, dtype="float32")


def test_text_features_are_refused_in_a_matrix():
    with pytest.raises(pp.PreplineError, match=r'"town"\. Encode with OneHot'):
        pp.Recipe(target="y").fit(TRAIN).apply_matrix(TRAIN)


def test_arrays_match_by_position_and_width():
    array = np.random.default_rng(0).normal(size=(40, 300))
    prep = pp.Recipe([pp.Standardize()]).fit(array)
    np.testing.assert_allclose(prep.apply_matrix(array), (array - array.mean(0)) / array.std(0))
    np.testing.assert_allclose(prep.invert(prep.apply_matrix(array)).to_numpy(), array)
    with pytest.raises(pp.PreplineError, match="301 columns, and training had 300"):
        prep.apply_matrix(np.zeros((1, 301)))


@pytest.mark.parametrize("rows", [3, 20_000])
@pytest.mark.parametrize("kind", [pl.DataFrame, pd.DataFrame])
def test_names_and_categories_that_look_like_code_stay_text(kind, rows, tmp_path):
    odd = ["'); import os; os._exit(1) #", "{0}", "^a.*$", "*", "a\nb", "v0", "", "row"]
    values = [odd[at % 3] for at in range(rows)]
    table = {
        name: values if at % 2 == 0 else [1.0, None, 4.0] * (rows // 3) + [1.0] * (rows % 3)
        for at, name in enumerate(odd)
    }
    table |= {"^id$": list(range(rows)), "^n$": [None, *range(rows - 1)]}
    recipe = pp.Recipe([pp.Impute(indicator=True), pp.Standardize(), pp.OneHot()], ids="^id$")
    recipe.fit(kind(table)).save(tmp_path / "odd.prep")
    prep = pp.load(tmp_path / "odd.prep")
    assert f"{odd[0]}_{odd[1]}" in prep.features
    assert list(prep.apply(kind(table)).columns) == ["^id$", *prep.features]
    np.testing.assert_allclose(
        prep.apply_row({n: v[1] for n, v in table.items()}), prep.apply_matrix(kind(table))[1]
    )


def test_eight_threads_share_one_preprocessor(prep):
    fresh = pickle.loads(pickle.dumps(prep))
    table = pl.concat([pl.DataFrame(NEW)] * 30_000)
    wanted = prep.apply_matrix(table, on_reject="null")

    def work(turn):
        size = [3, 300, 90_000][turn % 3]
        np.testing.assert_array_equal(fresh.apply_matrix(table.head(size), on_reject="null"), wanted[:size])
        return fresh.apply_row({"age": 30 + turn, "town": "Rye"}).tolist()

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(24))) == [[turn, 0, 1] for turn in range(24)]


SERVER = """
import multiprocessing, sys
import prepline as pp

def serve(prep, answers):
    answers.put(prep.apply_row({"age": 31, "town": "Rye"}).tolist())
    try:
        answers.put(float(prep.apply_matrix({"age": [31] * 200_000, "town": ["Rye"] * 200_000}).sum()))
    except pp.PreplineError as error:
        answers.put("spawn" in str(error))

if __name__ == "__main__":
    prep = pp.load(sys.argv[1])
    prep.apply_row({"age": 31, "town": "Ely"})
    print([name for name in ("sklearn", "pandas", "scipy", "pydantic", "prepline.fitting") if name in sys.modules])
    for method in ("fork", "spawn", "fork"):
        context = multiprocessing.get_context(method)
        answers = context.Queue()
        context.Process(target=serve, args=(prep, answers), daemon=True).start()
        print(answers.get(timeout=60), answers.get(timeout=60))
        prep.apply_matrix({"age": [31] * 200_000, "town": ["Rye"] * 200_000})
"""


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="there is no fork here")
def test_serving_is_light_and_never_hangs_in_a_child(prep, tmp_path):
    prep.save(tmp_path / "a.prep")
    (tmp_path / "server.py").write_text(SERVER)
    done = subprocess.run(
        [sys.executable, "server.py", "a.prep"], cwd=tmp_path, capture_output=True, text=True
    )
    row = "[1.0, 0.0, 1.0]"
    assert done.stdout.splitlines() == ["[]", f"{row} 400000.0", f"{row} 400000.0", f"{row} True"], (
        done.stderr
    )


def test_a_path_is_read_by_the_trained_contract(tmp_path):
    prep = pp.Recipe([pp.Ordinal()]).fit({"size": ["1.50", "2.0", "XL"], "n": [1, 2, 3]})
    (tmp_path / "new.csv").write_text("Size,n\n2.0,5\n1.50,6\n")
    assert prep.apply_matrix(tmp_path / "new.csv").tolist() == [[1, 5], [0, 6]]
