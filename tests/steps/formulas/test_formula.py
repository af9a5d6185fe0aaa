import contextlib
import datetime as dt
import math
import warnings

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import prepline as pp

a, b, c = pp.col("a"), pp.col("b"), pp.col("the c")
TABLE = {
    "a": [7.0],
    "b": [2],
    "the c": ["p"],
    "gap": [None],
    "d": [dt.date(2024, 3, 1)],
    "e": [dt.date(2024, 2, 1)],
}


def derived(formula):
    return pp.Recipe([pp.Derive(out=formula)]).fit_adjust(TABLE)[1]["out"][0]


@pytest.mark.parametrize(
    ("formula", "wanted"),
    [
        (a - (b - 1), 6), (10 - a - b, 1), (a / (b * 2), 1.75), ((-b) ** 2, 4), (-(b**2), -4), ((-2) ** b, 4),
        ((b**b) ** 3, 64), (b ** (b**3), 256), (a // b + a % b, 4), ((a > 5) + (b > 1), 2), (~(a > 5) | (c == "p"), 1),
        ((a > 5) == (b > 5), 0), (c.is_in(["q", "p"]), 1), (a.between(7, 8), 1), (a.clip(None, 3), 3),
        (pp.where(a > 9, "big", c + "!"), "p!"), (pp.col("gap") > 1, None), (pp.col("gap").fill(a), 7),
        (pp.col("d") - pp.col("e"), 29), (pp.col("d") > dt.date(2024, 2, 15), 1), ("1 < b < a", 1),
        ("a if b == '2' else None", 7), ("max(a, b, 3) + ceil(0.5)", 8), ("log(-a) if a < 0 else 0", 0),
        (sum([a] * 500), 3500), (round(a / 3, 2), 2.33), ("round(a * 50, -2)", 400), ((-a / 2).trunc(), -3),
        ((b - a).sign(), -1), (a.atan2(a).degrees(), 45), (c.starts_with("p"), 1), ("ends_with(b * 10, '0')", 1),
        ("contains(gap, 'p')", None), (c.matches("^[A-Z]"), 0),
    ],
    ids=lambda value: str(value)[:40],
)  # fmt: skip
def test_formulas_mean_what_python_would(formula, wanted):
    assert derived(formula) == wanted


@pytest.mark.parametrize(
    ("formula", "reason"),
    [
        ("1 / (a - 7)", "division by zero"),
        ("log(b - a)", "no logarithm"),
        ("fill(sqrt(-a), 0)", "no square root"),
        ("exp(a * 999)", "too large"),
        ("exp(a * 999) - exp(a * 999)", "too large"),
        ("(-a) ** 0.5", "no real power"),
        ("asin(a)", "no inverse sine"),
        ("haversine(0, 0, a * 20, b)", "latitude from -90 to 90"),
        ("atan(exp(a * 999))", "too large"),
    ],
)
def test_a_formula_without_a_value_rejects_the_row(formula, reason):
    prep = pp.Recipe([pp.Derive(out=formula)]).fit({"a": [None, 0.0][:1], "b": [2.0]})
    with pytest.raises(pp.Rejected, match=reason):
        prep.apply_row({"a": 7, "b": 2})


@pytest.mark.parametrize(
    "text",
    [
        "__import__('os').system('x')",
        "a.real",
        "[x for x in a]",
        "lambda: 1",
        "a[0]",
        "f'{a}'",
        "(" * 500,
        "-" * 10**5,
    ],
)
def test_python_is_not_evaluated(text):
    with pytest.raises(pp.PreplineError):
        pp.Derive(out=text)


ATOMS = st.sampled_from(
    ["a", "b", "gap", "d", "col('the c')", "0", "-1.5", "1e999", "'p'", "''", "None", "True", "'2024-01-01'"]
)
FORMS = [
    *(f"({{}} {op} {{}})" for op in ["+", "-", "*", "/", "//", "%", "**", "<", ">=", "==", "!=", "and", "or", "|"]),
    *(f"{name}({{}})" for name in ["log", "exp", "sqrt", "abs", "floor", "ceil", "is_missing", "not", "-", "~"]),
    "round({}, {})", "asin({})", "atan2({}, {})", "sign({})", "contains({}, {})", "matches({}, {})",
    "fill({}, {})", "min({}, {})", "where({}, {}, {})", "clip({}, {}, {})", "({} in [{}, {}])",
]  # fmt: skip
FORMULAS = st.recursive(
    ATOMS, lambda inner: st.builds(str.format, st.sampled_from(FORMS), inner, inner, inner), max_leaves=9
)


@settings(max_examples=700)
@given(FORMULAS | st.text("ab0.e-+*/()<=, '\\\0\n", max_size=10))
def test_fuzzed_formulas_raise_only_prepline_errors(text):
    with contextlib.suppress(pp.PreplineError), warnings.catch_warnings(action="ignore"):
        prep, adjusted = pp.Recipe([pp.Derive(out=text), pp.Keep("out")]).fit_adjust(TABLE)
        assert adjusted.height == 1
        row = prep.apply_row({name: values[0] for name, values in TABLE.items()})
        assert row.tolist() == pytest.approx(prep.apply_matrix(TABLE)[0].tolist(), nan_ok=True)


DATED = {
    "a": [7.0],
    "d": [dt.date(2024, 3, 1)],
    "text": ["2024-02-01"],
    "zoned": [dt.datetime(2024, 3, 1, tzinfo=dt.UTC)],
}


@pytest.mark.parametrize(
    ("formula", "wanted"),
    [
        ("d - text", 29),
        ("d - '2024-01-01'", 60),
        ("text < d", 1),
        ("text >= '2024-02-02'", 0),
        ("min(d, '2024-01-01')", dt.datetime(2024, 1, 1)),
        ("clip(text, '2024-02-10', None)", dt.datetime(2024, 2, 10)),
        ("zoned == '2024-03-01T05:00+05:00'", 1),
        (pp.col("d") > np.datetime64("2024-02-29", "ns"), 1),
    ],
    ids=str,
)
def test_iso_text_beside_a_date_is_a_date(formula, wanted):
    assert pp.Recipe([pp.Derive(out=formula)]).fit_adjust(DATED)[1]["out"][0] == wanted


@pytest.mark.parametrize(
    ("formula", "reason"),
    [
        *((each, "only be compared") for each in ["d * 2", "d / a", "log(d)", "-d", "d + 1"]),
        *((each, "beside a number") for each in ["d > a", "d - a", "fill(d, a)", "d if a > 0 else a"]),
        *((each, "time zone") for each in ["d - zoned", "d < zoned", "d < '2024-03-01T00:00+05:00'"]),
        ("a not in [1, None]", "is_missing"),
        *((each, "whole number") for each in ["round(a, a)", "round(a, 0.5)", "round(a, 400)"]),
        *((each, "text in quotes") for each in ["contains(text, text)", "ends_with(text, '')"]),
        ("matches(text, '(')", "not a regular expression"),
    ],
)
def test_a_formula_without_a_meaning_is_refused(formula, reason):
    with pytest.raises(pp.PreplineError, match=reason):
        pp.Recipe([pp.Derive(out=formula)]).fit(DATED)


def test_an_infinity_may_be_a_bound_and_is_never_a_result():
    assert (derived(a.clip(high=math.inf)), derived(a.between(-math.inf, 8))) == (7, 1)
    prep = pp.Recipe([pp.Derive(out=pp.where(a > 5, math.inf, a))]).fit({"a": [1.0]})
    with pytest.raises(pp.Rejected, match="too large"):
        prep.apply_row({"a": 7})
    with pytest.raises(pp.PreplineError, match="not a finite number"):
        pp.Recipe([pp.Impute(value=math.inf)]).fit({"a": [1.0, None]})


@pytest.mark.parametrize(
    "misuse",
    [
        lambda: pp.col(3),
        lambda: c.is_in("pq"),
        lambda: pp.Derive(name="a + b"),
        lambda: pp.Rename(name="who"),
    ],
)
def test_calls_that_cannot_mean_what_they_say_are_refused(misuse):
    with pytest.raises(pp.PreplineError):
        misuse()
