"""Run every kind of compiled loop on buffers with no byte to spare, for valgrind to watch.

With the argument "overrun" one loop is told of more rows than there are, which shows that valgrind would notice.
"""

import sys

import nanoarrow
import numpy as np
import polars as pl

import prepline as pp
from prepline.algorithms import factorize, forest
from prepline.algorithms.native import kernel, over_rows


def column(values, kind, *buffers):
    """A series on NumPy's memory, which comes from malloc, with every third value null."""
    valid = np.packbits(np.arange(len(values)) % 3 > 0, bitorder="little")
    return pl.Series(nanoarrow.c_array_from_buffers(kind, len(values), [valid, *(buffers or [values])]))


def table(height):
    texts = [["a", "a level of more than twelve bytes", "thirteen byte"][at % 7 % 3] for at in range(height)]
    ends = np.cumsum([0, *map(len, texts)])
    return pl.DataFrame(
        {
            "x": column(np.arange(height) + 0.5, nanoarrow.float64()),
            "n": column(np.arange(height, dtype=np.int16), nanoarrow.int16()),
            "t": column(
                texts, nanoarrow.large_string(), ends, np.frombuffer("".join(texts).encode(), "u1").copy()
            ),
        }
    )


def trees(rng):
    """Both loops for a table and the one for a row, on 67 trees of two splits."""
    columns, zeros = np.tile([0, 1, forest.LEAF, forest.LEAF, forest.LEAF], 67), np.zeros(134)
    x = rng.choice([-1, 1, np.nan], (2, 201))
    for forest._FEW_SPLITS in 0, 100:
        own = forest.Forest(columns, zeros, zeros, zeros, zeros[:0], rng.normal(size=(201, 1)))
        own.totals(x)
    total = own.for_one_row(plain=None)
    for row in x.T[:20].tolist():
        total(*row)


def blocks(rng):
    """Transposing, summing and the loop over lanes."""
    recipe = pp.Recipe([pp.Impute(strategy="mean"), pp.Standardize()])
    for matrix in rng.random((101, 9)), rng.random((9, 67)).T, rng.random((64, 9), np.float32)[::-1]:
        prep = recipe.fit(matrix)
        prep.apply(matrix)
        prep.apply_matrix(matrix, dtype="float32")


def windows(rng):
    log = pl.DataFrame({"key": rng.integers(9, size=1101), "t": rng.random(1101), "v": rng.random(1101)})
    steps = [pp.Window("v", over=[0.2, "all"], stats=["count", "mean", "std", "max"]), pp.Lag("v", n=2)]
    events = {"log": pp.Events(log, by="key", time="t", stale="never")}
    pp.Recipe(steps, time="t").fit_adjust(log.drop("v"), events=events)


if __name__ == "__main__":
    kernel.LONG = kernel.BY_COLUMN = kernel.LOAD_AFTER = kernel.COMPILE_AFTER = factorize.FEW = 0
    if sys.argv[1:]:
        over_rows("x, out", "out[i] = x[i]").run(201, [np.zeros(200), np.zeros(201)], sys.exit)
        sys.exit()
    steps = [
        pp.Impute(),
        pp.Log("x", keep=True),
        pp.Standardize(),
        pp.CountEncode("t", keep=True),
        pp.OneHot(),
    ]
    for height in (1101, 1104):
        whole = table(height)
        prep = pp.Recipe(steps).fit(whole)
        for rows in whole, whole[3:], whole[:0], whole[-1:]:
            prep.apply(rows)
            prep.apply_matrix(rows, dtype="float32")
    blocks(np.random.default_rng(0))
    trees(np.random.default_rng(0))
    windows(np.random.default_rng(0))
    assert "llvmlite" in sys.modules
