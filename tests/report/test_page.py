import html
import io
import re
from urllib.parse import unquote

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn.linear_model import LinearRegression

import prepline as pp
from prepline.algorithms.significance import holm
from prepline.report.attention import findings
from prepline.report.correlations import Correlations, pearson
from prepline.report.gaps import patterns
from prepline.report.lineage import Lineage
from prepline.report.page import write_report
from prepline.report.relations import Relations
from prepline.report.survey import Survey

MARKUP = '"><img src=x onerror=alert(1)></script>{{7*7}}'
RNG = np.random.default_rng(0)


def attention(prep, table, target=None):
    survey = Survey(prep and prep.program, table, target)
    return {f.title: f.columns for f in findings(survey, Relations(survey), Correlations(survey))}


@pytest.fixture
def page(tmp_path):
    def write(prep, table, **options):
        write_report(prep and prep.program, table, tmp_path / "report.html", **options)
        return (tmp_path / "report.html").read_text()

    return write


@pytest.fixture
def marked():
    """A table and recipe with markup in every place that takes a user's text."""
    x = np.arange(60.0)
    table = pl.DataFrame(
        {
            MARKUP: [MARKUP, "b", None] * 20,
            f"={MARKUP}": x,
            f"2{MARKUP}": 2 * x,
            f"y{MARKUP}": [MARKUP, "n", "n"] * 20,
        }
    )
    steps = [pp.CheckRange(f"2{MARKUP}", high=100, name=MARKUP), pp.OneHot(why=MARKUP), pp.Oversample()]
    recipe = pp.Recipe(steps, target=f"y{MARKUP}")
    with pytest.warns(pp.PreplineWarning):
        return table, recipe, recipe.fit(table)


def test_planted_faults_are_named():
    y = RNG.normal(size=300)
    table = {
        "id": range(300), "same": [1] * 300, "price": ["$1,200", "$5", "?"] * 100, "leak": np.exp(y / 9),
        "wild": [*RNG.normal(size=299), 9999], "rare": [1.5, None, None] * 100, "fine": RNG.normal(size=300), "y": y,
    }  # fmt: skip
    assert attention(None, table, "y") == {
        "May give the target away": ["leak"], "Numbers held as text": ["price"],
        "Text that may mean missing": ["price"], "More than half missing": ["rare"], "Wild values": ["wild"],
        "Constant or empty": ["same"], "Different in every row": ["id"], "Strongly skewed": ["wild"],
    }  # fmt: skip
    assert attention(None, {"fine": table["fine"], "y": y}, "y") == {}
    prep = pp.Recipe([pp.Drop("leak")], target="y", ids="id").fit(table)
    assert attention(prep, table) == {
        "Features that still have gaps": ["rare"], "Features that are not numbers": ["price"],
        "Features with wild values": ["wild"], "Constant features": ["same"], "Columns that no feature uses": ["leak"],
        "Text that may mean missing is read as a category": ["price"],
    }  # fmt: skip


def test_real_tables(data, page):
    bank = pp.read_table(data / "bank/DataTraining.csv")
    # The file is sorted by its target, so the id gives it away too.
    assert attention(None, bank, "responded")["May give the target away"] == ["profit", "id"]
    houses = pp.read_table(data / "ames/train.csv")
    assert "May give the target away" not in attention(None, houses, "SalePrice")
    prep = pp.Recipe([pp.Impute(), pp.Standardize(), pp.OneHot()], target="SalePrice", ids="Id").fit(houses)
    assert page(prep, houses).count("<article") == 81
    new = pp.read_table(data / "ames/test.csv")
    assert 'id="target"' not in page(prep, new)


@pytest.mark.parametrize("classes", [False, True])
def test_levels_are_tested_against_the_rest_and_corrected(classes):
    rng = np.random.default_rng(0)
    level, side = rng.choice(list("abc"), 400), rng.choice(list("pq"), 400)
    y = (rng.normal(size=400) + 0.8 * (level == "a")).round(1)
    y = (y > 1) * 1 if classes else y
    relations = Relations(Survey(None, {"level": level, "side": side, "y": y}, "y"))

    def oracle(inside):
        if not classes:
            return stats.mannwhitneyu(y[inside], y[~inside], use_continuity=False).pvalue
        counts = [np.bincount(y[inside]), np.bincount(y[~inside])]
        return min(
            1, 2 * min(stats.fisher_exact(counts, alternative=way).pvalue for way in ("less", "greater"))
        )

    *own, both = holm([*(oracle(level == name) for name in "abc"), oracle(side == "p")])
    found = {each.name: each for panel in relations.panels for each in panel.levels}
    assert [found[name].p_value for name in "abcpq"] == pytest.approx([*own, both, both])
    assert found["a"].centre == pytest.approx((np.mean if classes else np.median)(y[level == "a"]))
    assert found["a"].differs


def test_correlations_and_patterns_match_pandas():
    x = RNG.normal(size=(200, 4)).cumsum(axis=1) + 1e6
    assert pearson(list(x.T * 1e200)) == pytest.approx(np.corrcoef(x.T))
    x[RNG.random(x.shape) < 0.2] = np.nan
    frame = pl.DataFrame(x).to_pandas()
    assert pearson(list(x.T)) == pytest.approx(frame.corr().to_numpy(), abs=1e-7)
    found = patterns(Survey(None, frame))
    counts = frame[found.columns].isna().value_counts()
    assert found.total == len(counts)
    assert all(counts[tuple(gaps)] == rows for gaps, rows in found.rows)


def test_the_dictionary_saves_as_csv_with_no_formula(marked, page, tmp_path):
    table, _, prep = marked
    link = re.search(
        r'href="data:text/csv[^,]*,(position[^"]*)"', page(prep, table, dictionary=tmp_path / "d.csv")
    )[1]
    assert unquote(html.unescape(link)) == (tmp_path / "d.csv").read_text()
    assert not pl.read_csv(io.StringIO(unquote(link)))["feature"].str.starts_with("=").any()
    saved = pp.read_table(tmp_path / "d.csv")
    assert saved["feature"].to_list() == prep.features
    assert saved["inputs", "steps"].row(0) == (MARKUP, "OneHot (step 2)")


def test_notebook_displays_keep_text_as_text(marked):
    table, recipe, prep = marked
    rows = table.drop(MARKUP, f"y{MARKUP}")
    simple = pp.Recipe([pp.Center(name=MARKUP)], target=f"2{MARKUP}")
    results = [
        recipe, prep, prep.describe(), pp.balance(table[:9], table[9:]),
        pp.compare({MARKUP: simple, f"{MARKUP}2": simple}, rows, {MARKUP: LinearRegression()}, test="rank-sum"),
        pp.ablate(simple, rows, LinearRegression()),
    ]  # fmt: skip
    for result in results:
        shown = result._repr_html_()
        assert "<img" not in shown
        assert "<img src=x" in html.unescape(shown)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("rows", [1, 2, 60])
@pytest.mark.parametrize("target", [None, "huge", "flag", "empty", "day", "^a$"])
def test_odd_columns_draw_no_nan(page, rows, target):
    table = pl.DataFrame(
        {
            "huge": [1.7e308, -1.7e308, 0.0] * 20, "tiny": [5e-324, 0.0, 1e-323] * 20, "empty": [None] * 60,
            "infinite": [np.inf, 1.0, np.nan] * 20, "flag": [True, False, None] * 20, "^a$": ["x" * 5000, "", "b"] * 20,
            "big": [2**62 + i for i in range(60)], "list": [["a"], [], None] * 20, "bytes": [b"\xff", b"", None] * 20,
            "day": pl.Series(range(60)).cast(pl.Date), "long": pl.Series(range(60)).cast(pl.Duration),
            "exact": pl.Series(range(60)).cast(pl.Decimal(9, 2)), "gone": pl.Series([None] * 60, dtype=pl.Float64),
        }
    )  # fmt: skip
    text = page(None, table[:rows], target=target)
    assert text.count("<article") == table.width
    assert not re.search(r'\bd="[^"]*(nan|inf)', text)


def test_wide_blocks_many_inputs_and_all_rows_rejected(page):
    table = pl.DataFrame(RNG.normal(size=(40, 6))).with_columns(word=pl.row_index().cast(pl.String) + "w")
    prep = pp.Recipe([pp.CheckRange("column_0", high=9), pp.Pca(components=3), pp.Hash(buckets=2**16)]).fit(
        table
    )
    text = page(prep, table)
    assert "Features made from many columns" in text
    assert "65,536 features" in text
    assert len(text) < 100_000
    assert "40 rows rejected (100%)" in page(prep, table.with_columns(column_0=10))


def test_bad_input(page, tmp_path):
    with pytest.raises(pp.PreplineError, match="needs rows"):
        page(None, {"a": []})
    with pytest.raises(pp.PreplineError, match='Did you mean "age"'):
        page(None, {"age": [1]}, target="Age")
    (tmp_path / "a.csv").write_text("a\n1\n")
    with pytest.raises(pp.PreplineError, match="is the table too"):
        write_report(None, tmp_path / "a.csv", tmp_path / "a.csv")


def test_no_output_is_written_over_another_file_of_the_report(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (table := tmp_path / "a.csv").write_text("a\n1\n")
    with pytest.raises(pp.PreplineError, match="is the table too"):
        write_report(None, table, "~/a.csv")
    with pytest.raises(pp.PreplineError, match="is the page too"):
        pp.Recipe().fit(table).report(table, tmp_path / "b.csv", dictionary=tmp_path / "b.csv")
    assert table.read_text() == "a\n1\n"


def test_a_thousand_columns_need_no_network(marked, page):
    table, _, prep = marked
    text = page(prep, table.hstack(pl.DataFrame(RNG.normal(size=(60, 1000)))))
    assert text.count("<article") == 1004
    assert not re.search(r"https?:|url\(|@import|<img", text)


def test_a_column_is_shown_as_the_preprocessor_parses_it():
    table = {"pay": ["$1,200", "$5", "$40", "?"], "x": [1.0, 2.0, 30.0, 4.0], "y": ["$1", "$2", "$6", "$3"]}
    steps = [pp.MarkMissing("pay"), pp.ParseNumber("pay"), pp.Derive(small="where(x > 9, None, x)")]
    prep = pp.Recipe(steps, target="y", target_steps=[pp.ParseNumber()]).fit(table)
    pay, x, y = Survey(prep.program, table).profiles
    assert (pay.shape.figures["mean"], pay.missing, pay.examples) == ("415", 1, ["$1,200", "$5", "$40"])
    assert y.shape.figures["mean"] == "3"
    assert x.missing == 0


@pytest.mark.parametrize(
    ("cells", "kind", "doubtful", "unreadable"),
    [
        (["1", "2", "x"], "number", 0, [("x", 1)]),
        (["1", "2", "?", None], "number", 1, []),
        (["1", "2", "3"], "category", 0, []),
        (["01067", "80331", "?"], "category", 1, []),
        (["1", "2", "3", "4+", "4+"], "category", 0, []),
    ],
)
def test_text_is_read_as_numbers_only_where_few_cells_explain_it(cells, kind, doubtful, unreadable):
    (profile,) = Survey(None, {"x": cells}).profiles
    assert (profile.kind, profile.doubtful, profile.unreadable) == (kind, doubtful, unreadable)


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ("a - (b - a) / (a * b)", "a - (b - a) / (a * b)"),
        ("(a ** b) ** 2.5 * -3", "(a ^ b) ^ 2.5 * (-3)"),
        ("col('c d') + 1", "`c d` + 1"),
        ("haversine(a, b, 10, 20)", "haversine(a, b, 10, 20)"),
    ],
)
def test_formulas_keep_their_meaning(given, shown):
    prep = pp.Recipe([pp.Derive(new=given)]).fit({"a": [1.0, 2.0], "b": [2.0, 3.0], "c d": [1.0, 2.0]})
    ((_, [chapter]),) = Lineage(prep.program).constructed()
    assert (chapter.formulas, chapter.learned) == ([("new", shown)], {})


def test_an_empty_column_is_a_fault_of_the_rows_and_not_of_the_recipe(page):
    prep = pp.Recipe([pp.Impute()]).fit({"a": [1.0, 2.0, 4.0], "b": [1.0, 3.0, 2.0]}, baseline=False)
    new = {"a": [None] * 3, "b": [1.0, 3.0, 2.0]}
    assert attention(prep, new) == {"Columns with no value": ["a"]}
    assert "has no baseline" in page(prep, new)


def test_many_classes_are_ranked_by_all_of_them():
    grade = RNG.choice(["a", "b", "rare"], 600, p=[0.48, 0.48, 0.04])
    table = {"noise": RNG.normal(size=600), "x": (grade == "a") * 9 + RNG.normal(size=600), "grade": grade}
    x, noise = Relations(Survey(None, table, "grade")).panels
    assert (x.name, x.measured) == ("x", "the share with grade = a")
    assert x.strength > 0.7 > 0.03 > noise.strength
