"""The report as a reader sees it: on a desktop, on a phone and in print, with its figures checked against pandas."""

import json
import shutil
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pypdfium2
import pytest
from playwright.sync_api import sync_playwright

import prepline as pp

VIEWS = {"desktop": (1280, "screen"), "phone": (390, "screen"), "print": (718, "print")}
FLAGS = "disable-gpu disable-quic no-first-run disable-background-networking disable-component-update disable-sync"
LONG = "the_average_monthly_spending_of_the_customer_over_the_last_"
MARKUP = '"><img src=x onerror=alert(1)></script>{{7*7}}'
LAYOUT = Path(__file__).with_name("layout.js").read_text()


class Page:
    """An open report. It gives only the text that is shown."""

    def __init__(self, tab):
        self.tab = tab

    def texts(self, selector):
        script = "all => all.filter(e => e.checkVisibility()).map(e => e.innerText)"
        return [" ".join(text.split()) for text in self.tab.eval_on_selector_all(selector, script)]

    def text(self, selector):
        (only,) = self.texts(selector)
        return only

    def rows(self, selector):
        script = "all => all.filter(e => e.checkVisibility()).map(e => [...e.children].map(c => c.innerText.trim()))"
        return self.tab.eval_on_selector_all(selector, script)


def of(name):
    return f"[data-find={json.dumps(name)}]"


def number(text):
    return float(text.replace(",", "").removesuffix("%")) / (100 if text.endswith("%") else 1)


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("google-chrome") or pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        flags = [f"--{flag}" for flag in FLAGS.split()]
        with playwright.chromium.launch(executable_path=path, args=flags) as launched:
            yield launched


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("pages")


@pytest.fixture(scope="module")
def opened(browser, folder):
    """Opens each page once, and sets it to a view."""
    tabs = {}

    def open_page(name, view, scheme="light"):
        if name not in tabs:
            tabs[name] = browser.new_page()
            tabs[name].goto((folder / f"{name}.html").as_uri())
            # Cards are otherwise laid out only as they are scrolled to.
            tabs[name].add_style_tag(content=".card { content-visibility: visible }")
        tabs[name].set_viewport_size({"width": VIEWS[view][0], "height": 900})
        tabs[name].emulate_media(media=VIEWS[view][1], color_scheme=scheme)
        return Page(tabs[name])

    return open_page


@pytest.fixture(scope="module", params=VIEWS)
def view(request):
    return request.param


@pytest.fixture(scope="module")
def houses(data, folder):
    pp.profile(data / "ames/train.csv", folder / "houses.html", target="SalePrice")
    return pd.read_csv(data / "ames/train.csv")


@pytest.fixture(scope="module")
def moved(data, houses, folder):
    """The same houses with three faults, under a recipe that reads "NA" as missing."""
    kept = ["Id", "LotArea", "GrLivArea", "YearBuilt", "GarageArea", "PoolQC", "MasVnrType", "SalePrice"]
    train = pd.read_csv(data / "ames/train.csv", keep_default_na=False)[kept]
    steps = [pp.MarkMissing(values="NA"), pp.Impute(), pp.Standardize(), pp.OneHot()]
    pp.Recipe(steps, target="SalePrice", ids="Id").fit(train).save(folder / "houses.prep")
    new = train.assign(LotArea=train.LotArea * 10, GrLivArea=train.GrLivArea[::2], GarageArea=np.nan)
    prep = pp.load(folder / "houses.prep")
    prep.report(new, folder / "moved.html", name="March")
    prep.report(train, folder / "clean.html")
    return train, new


@pytest.fixture(scope="module")
def prices(folder):
    """A generated table, in which the price follows the size and one size was mistyped."""
    rng = np.random.default_rng(0)
    size = rng.uniform(20, 200, 500).round(1)
    table = pd.DataFrame({"colour": rng.choice(["red", "blue"], 500), "size": size.astype(str)})
    table["price"] = 3 * size + rng.normal(0, 20, 500)
    table.loc[7, "size"] = "12o"
    for days in (30, 60, 90):
        table[f"{LONG}{days}_days"] = np.where(rng.random(500) < 0.2, np.nan, rng.normal(size=500) * 1e6)
    table[MARKUP] = rng.choice([MARKUP, f"{LONG}a", f"{LONG}b"], 500)
    pp.profile(table, folder / "prices.html", target="price")
    return table


@pytest.fixture(scope="module")
def loans(folder):
    """Generated loans with every role and a log of payments. The new rows are more than the report samples."""
    rng = np.random.default_rng(0)

    def made(rows):
        day = np.datetime64("2024-03-01") + rng.integers(60, size=rows)
        table = pd.DataFrame(
            {"loan": [f"L{at}" for at in range(rows)], "client": rng.integers(50, size=rows)}
        )
        table = table.assign(
            day=day, exposure=1.0, age=rng.integers(18, 80, rows), debt=rng.gamma(2, 900, rows)
        )
        table = table.assign(
            income=rng.lognormal(10, 0.5, rows), plan=rng.choice(["basic", "plus", "?"], rows)
        )
        return table.assign(default=(rng.random(rows) < 0.7 - table.age / 130).astype(int))

    paid = pd.DataFrame({"client": rng.integers(50, size=900), "amount": rng.gamma(2, 50, 900)})
    paid["paid"] = np.datetime64("2024-01-01") + rng.integers(125, size=900)
    steps = [
        pp.MarkMissing(values={"plan": "?", "income": -1}),
        pp.CheckRange("age", low=18),
        pp.Rename({"debt": "owed"}),
        pp.Derive(burden="owed / income", why="Debt matters in proportion to income."),
        pp.Window("amount", over="30d", stats="sum"),
        pp.Log("income", why="Incomes are skewed."),
        pp.Standardize("income"),
        pp.Bin("age", edges=[30, 50]),
        pp.WeightOfEvidence("age"),
        pp.OneHot("plan"),
        pp.Drop("day", why="The date itself will not recur."),
    ]
    recipe = pp.Recipe(steps, target="default", ids="loan", groups="client", time="day", weights="exposure")
    train, new = made(600), made(52_000)
    prep = recipe.fit(train, events={"payments": pp.Events(paid, by="client", time="paid")})
    new.loc[new.index[5::400], "age"] = 12
    new.loc[new.index[3::10], "income"] = -1
    new.loc[new.index[1::700], "plan"] = "gold"
    new.loc[[*range(51_980, 52_000)], "plan"] = [f"promo {at % 10}" for at in range(20)]
    new["debt"] = new.debt.astype(object).where(new.index != 2, "=1+1")
    with warnings.catch_warnings(action="error"):
        prep.report(new, folder / "loans.html", rejected=folder / "rejected.csv")
    return train, new, paid


def explained(target, levels):
    """Adjusted R² of the target's ranks on some levels."""
    ranks = target.rank()
    left = (ranks - ranks.groupby(levels, dropna=False).transform("mean")) ** 2
    return 1 - left.sum() / (len(ranks) - levels.nunique(dropna=False)) / ranks.var()


def test_all_columns_are_ranked_on_one_scale(opened, view, houses):
    page = opened("houses", view)
    ranking = {name: number(share) for name, _, share in page.rows(".ranking .bars")}
    assert set(ranking) == set(houses) - {"SalePrice"}
    assert list(ranking)[:3] == ["OverallQual", "Neighborhood", "GrLivArea"]
    for name in ("Neighborhood", "OverallQual", "HalfBath", "GrLivArea", "YearBuilt"):
        levels = pd.qcut(houses[name], 10) if houses[name].nunique() > 30 else houses[name]
        assert ranking[name] == pytest.approx(explained(houses.SalePrice, levels), abs=0.011)
    assert page.texts(f".panel{of('GrLivArea')}")
    assert not page.texts(f".panel{of('Id')}")


def test_numbers_are_drawn_against_the_target(opened, view, prices):
    page = opened("prices", view)
    assert page.texts(".panel h3")[0].startswith("size against price · explains 9")
    *ranges, _missing = page.rows(f".panel{of('size')} tr")[1:]
    assert len(ranges) == 10
    sizes = pd.to_numeric(prices["size"], errors="coerce")
    for span, rows, _, median, _ in ranges:
        inside = prices.price[sizes.between(*map(number, span.split(" to ")))]
        assert (number(rows), number(median)) == pytest.approx((len(inside), inside.median()), rel=1e-3)


def test_text_that_may_mean_missing_is_counted_beside_gaps(opened, view, houses):
    page, gaps = opened("houses", view), houses.isna().sum().sort_values(ascending=False)
    assert (
        page.text("#gaps") == f"{houses.isna().mean(axis=None):.1%} of cells may be missing; 0.3% surely are"
    )
    names, counts = page.texts("#missing .bars > span:not(.track)"), page.texts("#missing .bars > small")
    found = {
        n.split()[0]: sum(map(number, c.split(" · ")[0].split(" + ")))
        for n, c in zip(names, counts, strict=True)
    }
    assert names[0] == "PoolQC “NA”"
    assert {name: found[name] for name in gaps[gaps > 0].index} == gaps[gaps > 0].to_dict()
    header, *rows = page.rows(".patterns tr")
    patterns = houses[[row[0] for row in rows]].isna().value_counts()
    assert list(map(number, header[1:])) == patterns[:10].tolist()


def test_gaps_follow_the_preprocessors_reading(opened, view, moved, loans):
    train, page = moved[0], opened("clean", view)
    # The recipe takes "NA" for missing, and "None" for a kind of veneer.
    assert page.text("#gaps") == f"{(train == 'NA').mean(axis=None):.1%} of cells missing"
    assert page.texts("#missing .bars > small") == ["1,453 · 99.5%", "8 · 0.5%"]
    share = (loans[1].income == -1).mean()
    assert f"{share:.0%} missing" in opened("loans", view).text(f".card{of('income')} header")


def test_new_rows_lead_with_what_moved(opened, view, moved):
    (train, new), page = moved, opened("moved", view)
    first = page.texts(".findings li")[0]
    assert "3 columns moved since training" in first
    assert "LotArea rescaled: values are about 10 times" in first
    assert "GrLivArea newly missing" in first
    assert "DropConstant" not in page.text("#attention")
    gone = page.rows(f".move{of('GrLivArea')} tr")[-1]
    assert (gone[0], number(gone[1]), number(gone[3])) == ("(missing)", 0, new.GrLivArea.isna().mean())
    for name, before, _, after, _ in page.rows(f".move{of('LotArea')} tr")[2:-1]:
        ends = list(map(number, name.removeprefix("over ").split(" to ")))
        shares = [own.LotArea.between(*ends, inclusive="right").mean() for own in (train, new)]
        assert [number(before.lstrip("<")), number(after.lstrip("<"))] == pytest.approx(shares, abs=1e-3)
    assert "moved" not in opened("clean", view).text("#attention")


def test_unseen_levels_are_counted_over_all_rows(opened, view, loans):
    (train, new, _), page = loans, opened("loans", view)
    names, counts = page.texts("#unseen .bars > span:not(.track)"), page.texts("#unseen .bars > small")
    found = {name: number(count.split()[0]) for name, count in zip(names, counts, strict=True)}
    assert found == new.plan[~new.plan.isin(train.plan)].value_counts().to_dict()
    assert f'"gold" in {found["gold"]:.0f} rows' in page.text("#attention")


def test_rejected_rows_are_listed_with_their_ids(opened, view, loans, folder):
    new, page = loans[1], opened("loans", view)
    bad = new[(new.age < 18) | (new.debt == "=1+1")]
    header, *rows = page.rows("#rows tr")
    assert header == ["row", "loan", "step", "column", "value", "reason"]
    assert [row[:2] for row in rows] == [[str(at), loan] for at, loan in bad.loan[:50].items()]
    if view != "print":
        with page.tab.expect_download() as download:
            page.tab.get_by_text(f"Save all {len(bad)} as CSV").click()
        saved = pd.read_csv(download.value.path())
        assert saved.loan.tolist() == bad.loan.tolist()
        assert saved.value[0] == "'=1+1"
        pd.testing.assert_frame_equal(saved, pd.read_csv(folder / "rejected.csv"))


def test_one_bad_cell_leaves_a_number_a_number(opened, view, prices, loans):
    cases = [("prices", "size", "12o", prices["size"]), ("loans", "debt", "=1+1", loans[1].debt)]
    for name, column, cell, values in cases:
        page, card = opened(name, view), f".card{of(column)}"
        assert page.text(f"{card} header small").startswith("number")
        assert page.text(f"{card} .unreadable") == f"Not a number: {cell} in 1 row"
        mean = number(dict(page.rows(f"{card} .figures div"))["mean"])
        assert mean == pytest.approx(pd.to_numeric(values, errors="coerce").mean(), rel=1e-3)


def test_a_card_tells_a_columns_whole_story(opened, view, loans):
    (train, new, _), page, card = loans, opened("loans", view), f".card{of('income')}"
    income = new.income[new.income != -1]
    figures = {name.replace("median", "50%"): number(x) for name, x in page.rows(f"{card} .figures div")}
    assert figures == pytest.approx(income.describe().drop("count").to_dict(), rel=1e-3)
    assert list(map(number, page.texts(f"{card} .examples code"))) == pytest.approx(income[:4].tolist())
    mean, std = np.log(train.income).mean(), np.log(train.income).std(ddof=0)
    assert page.texts(f"{card} .story li") == [
        "MarkMissing (step 1) income₁ = if(income = (-1), missing, income)",
        "Derive (step 4) Debt matters in proportion to income. burden = debt / income₁",
        "Log (step 6) Incomes are skewed. income₂ = log(income₁)",
        f"Standardize (step 7) income = (income₂ - {mean:.6g}) / {std:.6g} Learned: center {mean:.6g}, scale {std:.6g}",
    ]
    assert page.texts(f"{card} .after b") == ["income", "burden"]
    assert "The date itself will not recur." in page.text(f".card{of('day')}")
    assert "A row is rejected if it is below 18" in page.text(f".card{of('age')}")


def test_lineage_omits_no_step(opened, view, loans):
    steps = {row[0].split()[0]: row[3] for row in opened("loans", view).rows("#dictionary tbody tr")}
    assert steps["plan"] == "MarkMissing (step 1) → OneHot (step 10)"
    assert steps["owed"] == "Rename (step 3)"
    assert steps["burden"] == "MarkMissing (step 1) → Rename (step 3) → Derive (step 4)"


def test_rows_names_and_roles(opened, view, houses, moved, loans):
    page = opened("houses", view)
    assert page.text("h1") == "Table profile: train.csv"
    assert page.texts(".sample th") == list(houses)
    first = page.rows(".sample table:first-child tr")[1:]
    assert [number(row[4]) for row in first] == houses.LotArea[:5].tolist()
    page = opened("moved", view)
    assert page.text("h1") == "Preprocessing report: March"
    assert "Preprocessor houses.prep, fitted on 1,460 rows" in page.texts(".about span")
    roles = opened("loans", view).texts(".about span")[1:]
    assert roles == ["Group client", "Id loan", "Target default", "Time day", "Weight exposure"]


def test_history_new_features_and_the_scorecard(opened, view, loans):
    (train, _, paid), page = loans, opened("loans", view)
    assert page.rows("#history tr")[1][::2] == ["payments", str(paid.paid.max().date())]
    assert "payments_amount_sum_30d = sum(payments.amount, the 30 days before)" in page.texts("#history code")
    assert page.text(f"#constructed {of('burden')} li").endswith("to income. burden = debt / income₁")
    header, *rows = page.rows(f".card{of('age')} .learned tr")
    table = pd.DataFrame(rows, columns=header)[:3]
    bins = train.default.groupby(pd.cut(train.age, [0, 30, 50, 99], right=False))
    assert table["count"].map(number).tolist() == bins.size().tolist()
    assert table["rate"].map(number).tolist() == pytest.approx(bins.mean().tolist(), abs=1e-3)


def test_the_matrix_has_a_scale_and_shows_its_figures(opened, view, houses):
    page = opened("houses", view)
    assert page.texts(".scale span") == ["-1", "-0.5", "0", "0.5", "1"]
    rows = page.rows(".matrix tr")
    expected = houses[[row[0] for row in rows]].corr().to_numpy()
    for at, row in enumerate(rows):
        assert list(map(number, row[1 : at + 1])) == pytest.approx(expected[at, :at], abs=0.0051)


@pytest.mark.parametrize("name", ["houses", "moved", "prices", "loans"])
def test_all_text_can_be_read(opened, view, name, request):
    request.getfixturevalue(name)
    page = opened(name, view, "dark" if name == "prices" else "light")
    found = page.tab.evaluate(LAYOUT, view == "print")
    assert found.pop("texts") > 300
    assert found == {"overprinted": [], "cut": [], "faint": [], "tooltips": 0, "spills": False}


def test_the_measure_of_text_finds_faults(opened, prices):
    page = opened("prices", "phone")
    faults = "h1 { color: #999 } .tiles b { margin-bottom: -20px } .card h3 { white-space: nowrap }"
    style = page.tab.add_style_tag(content=faults + " .card { overflow: hidden }")
    found = page.tab.evaluate(LAYOUT, False)
    style.evaluate("style => style.remove()")
    assert found["faint"] == ["Table profile"]
    assert ["500", "rows"] in map(sorted, found["overprinted"])
    assert f"{LONG}30_days" in found["cut"]


def test_long_names_stay_distinct_and_markup_stays_text(opened, view, prices):
    page = opened("prices", view)
    assert page.texts(".card h3") == list(prices)
    for part in (
        ".patterns th[scope]",
        ".matrix th[scope]",
        ".ranking a",
        "#missing .bars > span:not(.track)",
    ):
        assert len({name for name in page.texts(part) if name.startswith(LONG[:30])}) == 3
    script = (
        "[document.images.length, document.scripts.length, performance.getEntriesByType('resource').length]"
    )
    assert page.tab.evaluate(script) == [0, 1, 0]


def test_the_box_finds_a_column(opened, houses):
    page = opened("houses", "desktop")
    page.tab.fill("#find", "POOL")
    assert page.texts(".card h3") == ["PoolArea", "PoolQC"]
    page.tab.click(".ranking a >> nth=0")
    assert len(page.texts(".card h3")) == 81


def test_paper_has_the_bars_the_patterns_and_the_steps(opened, moved):
    """A browser leaves out backgrounds and closed sections unless the page asks for them."""
    pages = pypdfium2.PdfDocument(opened("moved", "print").tab.pdf(format="A4", print_background=False))
    texts = [" ".join(page.get_textpage().get_text_range().split()) for page in pages]
    median = moved[0].LotArea.median()
    assert f"LotArea value {median}, missing 0" in " ".join(texts).rpartition(" Steps MarkMissing")[2]
    for heading in ("By column", "Missing together"):
        page = next(page for page, text in zip(pages, texts, strict=True) if heading in text)
        letters = page.get_textpage()
        _, _, _, top = letters.get_charbox(letters.search(heading).get_next()[0])
        pixels = page.render(rev_byteorder=True).to_numpy()[int(page.get_height() - top) :][:100]
        assert (pixels[..., :3] == (0x93, 0x5B, 0x00)).all(axis=-1).sum() > 300
