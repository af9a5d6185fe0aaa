"""The functions of a formula give what independent libraries give, in a batch, in a row and in each engine."""

import re

import numpy as np
import polars as pl
import pytest

import prepline as pp
from tests.export.engines import assert_faithful, engine, postgres  # noqa: F401
from tests.spark_session import spark  # noqa: F401

rng = np.random.default_rng(0)
HALVES = [0.5, 1.5, 2.5, -0.5, -2.5, 0.125, 2.675, -0.49999999999999994, 250, 2.0**52 + 1, 1e-20, 0, np.nan]
X = np.concatenate([HALVES, rng.normal(size=60) * 10.0 ** rng.integers(-3, 6, 60)])
Y = rng.uniform(-1, 1, len(X))
Y[:5] = 1, -1, 0, 1 - 1e-15, 1e-200
NUMBERS = {
    **{f"round(x, {digits})": np.round(X, digits) for digits in (0, -2)},
    "round(x, 2)": np.where(X > 1e15, X, np.round(X, 2)),
    "trunc(x)": np.trunc(X),
    "sign(x)": np.sign(X),
    "tan(y)": np.tan(Y),
    "cos(x)": np.cos(X),
    "asin(y)": np.arcsin(Y),
    "acos(y)": np.arccos(Y),
    "atan(x)": np.arctan(X),
    "degrees(atan2(x, y))": np.degrees(np.arctan2(X, Y)),
}
TEXTS = ["a%b_", "A.b", "ab", "b", "b\nab", "it's {0}", "x\\", "żółć 😀", None]
PARTS = ["a", "b", "%", "_", ".", "'s {0}", "\\", "ć 😀", "much longer than any text"]


def fitted(formulas, frame):
    names = {f"f{at}": formula for at, formula in enumerate(formulas)}
    return pp.Recipe([pp.Derive(names), pp.Keep(list(names))]).fit(frame)


def assert_gives(prep, frame, wanted, tolerance):
    rows = [prep.apply_row(row) for row in frame.rows(named=True)]
    for found in prep.apply_matrix(frame), rows:
        np.testing.assert_allclose(found, np.array(wanted, float).T, tolerance, tolerance)


def test_rounding_and_trigonometry(engine):  # noqa: F811
    frame = pl.DataFrame({"x": X, "y": Y})
    prep = fitted(NUMBERS, frame)
    assert_gives(prep, frame, list(NUMBERS.values()), 1e-15)
    assert_faithful(engine, prep, pl.concat([frame, pl.DataFrame({"x": 1.0, "y": 1.01})]), 1e-13)


def test_great_circle_distances(engine):  # noqa: F811
    ends = [
        [0, 0, 0, 0],
        [90, 0, -90, 0],
        [10, 179.5, 10, -179.5],
        [33, 20, -33 + 1e-7, -160],
        [5, 5, 5, 5 + 1e-9],
    ]
    places = np.vstack([ends, rng.uniform(-1, 1, (40, 4)) * [90, 180, 90, 180]])
    frame = pl.DataFrame(places, list("abcd"))
    prep = fitted(["haversine(a, b, c, d)"], frame)
    north, east = np.radians(places[:, ::2]).T, np.radians(places[:, 1::2]).T
    p, q = np.stack([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)], axis=-1)
    angles = 2 * np.arctan2(np.linalg.norm(p - q, axis=1), np.linalg.norm(p + q, axis=1))
    assert_gives(prep, frame, [6371.0088 * angles], 1e-10)
    odd = pl.DataFrame({"a": [120.0, None], "b": 40.0, "c": 0.0, "d": 0.0})
    assert prep.screen(odd)[1].height == 1
    assert_faithful(engine, prep, pl.concat([frame, odd]), 1e-11)


def test_tests_on_text(engine):  # noqa: F811
    tests = {"contains": str.__contains__, "starts_with": str.startswith, "ends_with": str.endswith}
    wanted = {
        f"{name}(t, {part!r})": [text and test(text, part) for text in TEXTS]
        for name, test in tests.items()
        for part in PARTS
    }
    frame = pl.DataFrame({"t": TEXTS})
    prep = fitted(wanted, frame)
    assert_gives(prep, frame, list(wanted.values()), 0)
    assert_faithful(engine, prep, frame)


def test_many_distinct_texts():
    frame = pl.DataFrame({"t": [None, *(f"{at}." for at in range(30_000))]})
    found = fitted(["contains(t, '7.')", "starts_with(t, '7')", "ends_with(t, '7.')"], frame).apply_matrix(
        frame
    )
    wanted = [["7." in text, text[0] == "7", text[-2] == "7"] for text in frame["t"][1:]]
    np.testing.assert_array_equal(found, [[np.nan] * 3, *wanted])


def test_patterns_export_only_to_engines_that_use_re2(engine):  # noqa: F811
    patterns = [r"^a", r"(?i)a\.B", r"^\w+ ", r"b\nab|'"]
    frame = pl.DataFrame({"t": TEXTS})
    prep = fitted([f"matches(t, {pattern!r})" for pattern in patterns], frame)
    assert_gives(prep, frame, [[text and bool(re.search(p, text)) for text in TEXTS] for p in patterns], 0)
    if engine.name == "duckdb":
        assert_faithful(engine, prep, frame)
    else:
        with pytest.raises(pp.PreplineError, match="cannot match a pattern"):
            engine.run(prep.program, frame)
