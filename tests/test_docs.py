"""The manual is true: its code runs, its links lead somewhere, and what is generated is current."""

import io
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest

import prepline as pp
from examples import demo
from prepline.cli.main import main
from prepline.steps.registry import built_in
from tests.spark_session import spark  # noqa: F401
from tools import reference

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
# Blocks that are not run in their page's order: Spark's has its own test, the reference's run as docstrings,
# and the architecture's is a drawing.
APART = {("scale.md", "py"), ("steps.md", "pycon"), ("architecture.md", "text")}


def blocks(page):
    """The language and the text of each fenced block."""
    found = re.findall(r"(?ms)^ *(```+|~~~+)([^\n]*)\n(.*?)^ *\1", page.read_text(encoding="utf-8"))
    return [(language, text) for _, language, text in found]


def snippets(page, language):
    return [text for own, text in blocks(page) if own == language]


def command(line):
    """The words of a line of shell, and the exit status that its comment gives."""
    status = re.search(r"# Exit status (\d)", line)
    return shlex.split(line, comments=True), int(status[1]) if status else 0


def run_prepline(words, monkeypatch):
    """The exit status. It runs in this process, since starting Python for each line takes far longer."""
    if "<" in words:
        *words, _, source = words
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path(source).read_bytes())))
    monkeypatch.setattr(sys, "argv", words)
    with pytest.raises(SystemExit) as stopped:
        main()
    return stopped.value.code


def run_shell(text, monkeypatch):
    for line in text.splitlines():
        words, status = command(line)
        match words:
            case ["prepline", *_]:
                assert run_prepline(words, monkeypatch) == status, line
            case ["make", _]:
                assert shlex.join(words) in (ROOT / ".ci/run").read_text().splitlines()
            case ["pip", "install", source]:
                installed = re.search(r"for source in (.*); do", (ROOT / ".ci/install").read_text())
                assert source in shlex.split(installed[1])
            case _:
                pytest.fail(f"nothing runs this command: {line}")


def run_page(page, monkeypatch, capsys):
    """Run the blocks in order, beside the demo's tables. A `text` block is what the one before it prints."""
    demo.write_tables(Path.cwd())
    names = {}
    for language, text in blocks(page):
        printed = "".join(capsys.readouterr())
        match language:
            case _ if (page.name, language) in APART:
                pass
            case "python":
                exec(compile(text, page.name, "exec", dont_inherit=True), names)
            case "sh":
                run_shell(text, monkeypatch)
            case "toml":
                Path("shown.toml").write_text(text, encoding="utf-8")
                assert len(pp.Recipe.load("shown.toml").steps) == text.count("[[steps]]")
            case "text":
                assert printed == text
            case _:
                pytest.fail(f"nothing runs a block of the language {language!r}")


def with_marks(page):
    trains = "EmbedCategory" in "".join(snippets(page, "python"))
    return pytest.param(page, marks=[pytest.mark.heavy] * trains)


@pytest.mark.parametrize(
    "page", [with_marks(page) for page in PAGES if blocks(page)], ids=lambda page: page.name
)
@pytest.mark.filterwarnings("ignore::prepline.PreplineWarning")
def test_snippets_run(page, tmp_path, monkeypatch, capsys, request):
    if page.name == "tutorial.md":
        shutil.copytree(request.getfixturevalue("data") / "ames", tmp_path / "ames")
    monkeypatch.chdir(tmp_path)
    run_page(page, monkeypatch, capsys)


@pytest.mark.parametrize(
    "text",
    [
        "```sql\nSELECT 1\n```",
        "```\nprint(1)\n```",
        "- In a list:\n  ~~~r\n  1\n  ~~~",
        "```sh\nls\n```",
        "```sh\nmake nothing\n```",
        "```sh\npip install prepline\n```",
        "```sh\nprepline describe absent.prep\n```",
        "```python\nprint(1)\n```\n```text\n2\n```",
    ],
)
def test_a_block_that_is_wrong_or_not_run_fails(text, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (page := tmp_path / "page.md").write_text(text)
    with pytest.raises((AssertionError, pytest.fail.Exception)):
        run_page(page, monkeypatch, capsys)


def test_the_spark_snippet_runs(spark, tmp_path):  # noqa: F811
    rows = [(order, float(order % 7), "ab"[order % 2], order % 3 == 0) for order in range(60)]
    names = {"pp": pp, "sales": spark.createDataFrame(rows, ["order", "price", "shop", "sold"])}
    (snippet,) = snippets(ROOT / "docs/scale.md", "py")
    exec(snippet.replace('"train"', repr(str(tmp_path / "train"))), names)
    assert names["kept"].count() == spark.read.parquet(str(tmp_path / "train")).count() == 60


def test_the_demo_runs_the_commands_of_the_readme():
    lines = "".join(snippets(ROOT / "README.md", "sh")).splitlines()
    shown = [command(line) for line in lines if line.startswith("prepline")]
    assert shown == [(shlex.split(line), status) for line, status in demo.COMMANDS.items()]


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    if not anchor or not target.exists():
        return target.exists()
    headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8"))
    return anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@each_page
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not leads_somewhere(page, link)] == []


def test_the_readme_counts_the_steps():
    assert f"Its {len(built_in())} steps" in (ROOT / "README.md").read_text(encoding="utf-8")


def test_the_front_page_lists_every_page():
    front = (ROOT / "docs/index.md").read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"({page.name})" not in front] == ["index.md"]


def test_the_step_reference_is_current():
    assert reference.PAGE.read_text(encoding="utf-8") == reference.render(), "run: make docs"


def test_every_step_is_public_and_has_an_example():
    assert set(built_in()) <= set(pp.__all__)
    assert all(getattr(pp, name) for name in pp.__all__)
    assert [name for name, cls in built_in().items() if ">>>" not in cls.__doc__] == []
