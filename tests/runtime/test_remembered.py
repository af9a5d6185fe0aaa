"""What earlier calls held has no say in a later one."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl

import prepline as pp
from prepline.algorithms.coded import as_list


def fitted():
    table = {"c": ["a", "b", "b", None], "d": ["1 kg", "2 kg", "3 kg", "4 kg"]}
    steps = [pp.ParseNumber("d"), pp.Impute(), pp.Cross(["c", "d"]), pp.OneHot()]
    return pp.Recipe(steps).fit(table)


def test_calls_from_threads_give_what_a_fresh_preprocessor_does():
    rng = np.random.default_rng(0)
    texts = ["a", "b", "", "NA", None, "\uffff", *map(str, range(70))]
    amounts = [None, "heavy", *(f"{amount} kg" for amount in range(20))]
    tables = [
        pl.DataFrame(
            {
                "c": [texts[at] for at in rng.integers(6 + turn // 2, size=5)],
                "d": rng.choice(amounts, 5).tolist(),
            },
            schema=dict.fromkeys("cd", pl.String),
        )
        for turn in range(140)
    ]
    prep = fitted()
    with ThreadPoolExecutor(8) as pool:
        for table, found in zip(tables, pool.map(prep.screen, tables), strict=True):
            wanted = pp.Preprocessor(prep.program).screen(table)
            assert all(map(pl.DataFrame.equals, found, wanted))


def test_only_few_short_texts_are_remembered_and_none_for_a_costly_step():
    def levels(prep, *calls):
        batches = [prep.applier.batch({"c": texts}) for texts in calls]
        return [as_list(coded.levels) for coded in batches[-1].values.values()]

    def fit(step):
        return pp.Recipe([step]).fit({"c": ["aa", "bb"]})

    assert levels(fit(pp.Ordinal()), ["x"], ["y"]) == [["x", "y"]]
    assert levels(fit(pp.Ordinal()), ["x" * 201], ["y"]) == []
    assert levels(fit(pp.Ordinal()), list(map(str, range(65))), ["y"]) == []
    assert levels(fit(pp.BagOfWords("c", min_count=1)), ["x"], ["y"]) == []
