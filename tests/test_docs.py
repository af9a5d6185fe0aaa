"""The manual is true: its code runs, its links lead somewhere, and what is generated is current."""

import re
from pathlib import Path

import pytest

import prepline as pp
from prepline.steps.registry import built_in
from tests.spark_session import spark  # noqa: F401
from tools import reference

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def snippets(page, language="python"):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"))


@pytest.mark.parametrize("page", [page for page in PAGES if snippets(page)], ids=lambda page: page.name)
@pytest.mark.filterwarnings("ignore::prepline.PreplineWarning")
def test_snippets_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for snippet in snippets(page):
        exec(compile(snippet, page.name, "exec", dont_inherit=True), names)


def test_the_spark_snippet_runs(spark, tmp_path):  # noqa: F811
    rows = [(order, float(order % 7), "ab"[order % 2], order % 3 == 0) for order in range(60)]
    names = {"pp": pp, "sales": spark.createDataFrame(rows, ["order", "price", "shop", "sold"])}
    (snippet,) = snippets(ROOT / "docs/scale.md", "py")
    exec(snippet.replace('"train"', repr(str(tmp_path / "train"))), names)
    assert names["kept"].count() == spark.read.parquet(str(tmp_path / "train")).count() == 60


@each_page
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []


def test_the_step_reference_is_current():
    assert reference.PAGE.read_text(encoding="utf-8") == reference.render(), "run: make docs"


def test_every_step_is_public_and_has_an_example():
    assert set(built_in()) <= set(pp.__all__)
    assert all(getattr(pp, name) for name in pp.__all__)
    assert [name for name, cls in built_in().items() if ">>>" not in cls.__doc__] == []
