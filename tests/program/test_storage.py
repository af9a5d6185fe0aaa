import contextlib
import io
import json
import os
import zipfile

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings, strategies as st
from sklearn.tree import DecisionTreeClassifier

import prepline as pp
from prepline.program import archive

TABLE = {"x": [1.0, None, 5.0], "c": ["a", "b", "b"], "y": [1.0, 2.0, 4.0]}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    steps = [
        pp.CheckRange("x", high=9),
        pp.Impute(),
        pp.TargetEncode(keep=True),
        pp.OneHot(),
        pp.Standardize(),
    ]
    path = tmp_path_factory.mktemp("prep") / "a.prep"
    pp.Recipe(steps, target="y", target_steps=[pp.Center()]).fit(TABLE).save(path)
    return path


def load(data, folder):
    (folder / "changed.prep").write_bytes(data)
    return pp.load(folder / "changed.prep")


def rewritten(saved, change):
    document, arrays = archive.unpack(saved.read_bytes())
    return archive.pack(change(document), arrays)


def test_every_truncation_is_refused(saved, tmp_path):
    data = saved.read_bytes()
    for size in range(0, len(data), 13):
        with pytest.raises(pp.PreplineError, match="truncated or damaged"):
            load(data[:size], tmp_path)


def test_a_flipped_byte_is_refused_or_harmless(saved, tmp_path):
    data, wanted = saved.read_bytes(), pp.load(saved).apply_matrix(TABLE)
    for at in range(len(data)):
        with contextlib.suppress(pp.PreplineError):
            found = load(data[:at] + bytes([data[at] ^ 0x5A]) + data[at + 1 :], tmp_path)
            np.testing.assert_array_equal(found.apply_matrix(TABLE), wanted)


def test_an_edit_inside_the_zip_is_refused(saved, tmp_path):
    edited = io.BytesIO()
    with zipfile.ZipFile(saved) as old, zipfile.ZipFile(edited, "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"9.0", b"8.0"))
    with pytest.raises(pp.PreplineError, match="altered"):
        load(edited.getvalue(), tmp_path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text.replace(b'"format":2', b'"format":3,"new":1'), "format 3.*Upgrade prepline"),
        (
            lambda text: text.replace(b'"facts":{', b'"facts":{"a":' + b"[" * 10**5 + b"]" * 10**5 + b","),
            "too deeply",
        ),
        (lambda text: text.replace(b'"subtract"', b'"system"'), 'operation "system"'),
        (lambda text: text.replace(b'"width":2', b'"width":99999999999'), "a block has 1 to"),
    ],
)
def test_a_hostile_or_newer_program_is_refused(saved, tmp_path, change, message):
    with pytest.raises(pp.PreplineError, match=message):
        load(rewritten(saved, change), tmp_path)


def test_an_oversized_file_is_refused_before_it_is_read(saved, tmp_path):
    with open(tmp_path / "huge.prep", "wb") as file:
        file.truncate(archive.MAX_BYTES + 1)
    with pytest.raises(pp.PreplineError, match="too large"):
        pp.load(tmp_path / "huge.prep")
    bomb = io.BytesIO()
    with zipfile.ZipFile(bomb, "w") as packed:
        for name in (archive.DOCUMENT, archive.ARRAYS, archive.CHECKSUM):
            packed.writestr(name, b"")
        packed.getinfo(archive.DOCUMENT).file_size = 2**30
    with pytest.raises(pp.PreplineError, match="too large"):
        load(bomb.getvalue(), tmp_path)


def places(value, path=()):
    yield path
    for key in range(len(value)) if isinstance(value, list) else value if isinstance(value, dict) else ():
        yield from places(value[key], (*path, key))


JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 40) | st.integers() | st.floats(allow_nan=False, allow_infinity=False)
    | st.sampled_from(["", "x", "nan", "date", "category", "list", "boolean", "add", "input", "const", "stack"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["value", "kind", "a"]), inner),
    max_leaves=3,
)  # fmt: skip


def fuzzed(saved, draw, part=None):
    """The file with one value of its program replaced, anywhere or in one part."""

    def change(text):
        document = json.loads(text)
        paths = [path for path in places(document) if path and part in (None, path[0])]
        *path, last = draw(st.sampled_from(paths))
        holder = document
        for key in path:
            holder = holder[key]
        holder[last] = draw(JSON)
        return json.dumps(document).encode()

    return rewritten(saved, change)


@settings(max_examples=300)
@given(st.data())
def test_a_fuzzed_program_raises_only_prepline_errors(saved, data):
    with contextlib.suppress(pp.PreplineError):
        prep = load(fuzzed(saved, data.draw), saved.parent)
        assert str(prep.describe()) and repr(prep)
        assert len(prep.apply(TABLE, on_reject="null")) == 3
        assert prep.apply_row({"x": 1, "c": "a"}).shape == (len(prep.features),)


SALES = pl.DataFrame(
    {
        "a": np.arange(40) / 4,
        "b": np.arange(40) % 7 + 0.5,
        "c": [*"pqrs"] * 10,
        "at": np.arange(40),
        "y": ["no", "no", "yes", "no", "yes"] * 8,
    }
)
EVENTS = {"log": pp.Events(SALES.select("c", "at", v="a"), by="c", time="at", stale="never")}


@pytest.fixture(scope="module")
def scorer(tmp_path_factory):
    """A file with each part that format 2 added: levels, a dialect, history, choices, a baseline and a model."""
    folder = tmp_path_factory.mktemp("scorer")
    SALES.write_csv(folder / "sales.csv", separator=";")
    steps = [pp.Impute(), pp.Standardize(["a", "b"]), pp.Window("v", over=9, stats="sum"), pp.OneHot()]
    prep, adjusted = pp.Recipe(steps, target="y", time="at").fit_adjust(folder / "sales.csv", events=EVENTS)
    table = adjusted.collect()
    model = DecisionTreeClassifier(max_depth=2).fit(table[prep.features].to_numpy(), table["y"])
    prep.with_model(model, fallback="no").save(folder / "a.prep")
    return folder / "a.prep"


@settings(max_examples=int(os.environ.get("PREPLINE_FUZZ_ROUNDS", 3)) * 100)
@given(st.data())
@pytest.mark.filterwarnings("ignore::prepline.PreplineWarning")
def test_a_fuzzed_scorer_raises_only_prepline_errors(scorer, data):
    parts = sorted(json.loads(archive.unpack(scorer.read_bytes())[0]))
    try:
        loaded = load(fuzzed(scorer, data.draw, data.draw(st.sampled_from(parts))), scorer.parent)
    except pp.PreplineError:
        return
    for call in (
        lambda: str(loaded.describe()),
        loaded.schema,
        lambda: str(pp.diff(loaded, pp.load(scorer))),
        lambda: loaded.bind({"log": EVENTS["log"].table}).apply(
            scorer.with_name("sales.csv"), on_reject="null"
        ),
        lambda: loaded.bind({"log": EVENTS["log"].table}).apply_row(SALES.row(9, named=True)),
        lambda: str(loaded.bind({"log": EVENTS["log"].table}).drift(SALES)),
    ):
        with contextlib.suppress(pp.PreplineError):
            assert call() is not None


def test_a_long_chain_needs_no_recursion(tmp_path):
    pp.Recipe([pp.Derive(x="x + 1")] * 3000).fit({"x": [0]}).save(tmp_path / "deep.prep")
    prep = pp.load(tmp_path / "deep.prep")
    assert prep.apply_row({"x": 1}) == prep.apply_matrix({"x": [1]}) == 3001


def test_a_failed_save_leaves_the_old_file(saved, tmp_path, monkeypatch):
    prep, path = pp.load(saved), tmp_path / "a.prep"
    path.write_text("old")

    def full_disk(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(pp.PreplineError, match="No space left"):
        prep.save(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def with_nodes(saved, more):
    """The file with more nodes, which are given the place of the first of them."""

    def change(text):
        document = json.loads(text)
        document["nodes"] += more(len(document["nodes"]))
        return json.dumps(document).encode()

    return rewritten(saved, change)


def test_a_small_file_cannot_ask_for_much_memory(saved, tmp_path):
    def doubling(at):
        return [["const", 0, [], {"kind": "category", "value": "a"}]] + [
            ["concat", 0, [at + k, at + k], {}] for k in range(60)
        ]

    def one_array_many_times(at):
        values = {"offset": 0, "shape": [2]}
        return [["const", 0, [], {"kind": "number", "value": 1}]] + [
            ["element", 0, [at], {"values": values}]
        ] * 99

    with pytest.raises(pp.PreplineError, match="joins texts"):
        load(with_nodes(saved, doubling), tmp_path)
    with pytest.raises(pp.PreplineError, match="arrays overlap"):
        load(with_nodes(saved, one_array_many_times), tmp_path)


@pytest.mark.parametrize("op", ["surely_less", "cross_fitted"])
def test_an_operation_that_is_never_saved_is_not_loaded(saved, tmp_path, op):
    with pytest.raises(pp.PreplineError, match=op):
        load(with_nodes(saved, lambda _: [[op, 0, [0, 0], {}]]), tmp_path)


@pytest.mark.parametrize(
    ("old", "new"),
    [(b'"name":"x",', b'"name":"x","zone":"Nowhere",'), (b'[-1,"x",', b'[-1,"absent",')],
)
def test_a_contract_that_cannot_be_applied_is_not_loaded(saved, tmp_path, old, new):
    def change(text):
        assert old in text
        return text.replace(old, new, 1)

    with pytest.raises(pp.PreplineError, match=r"of input do not fit|does not test its column"):
        load(rewritten(saved, change), tmp_path)
