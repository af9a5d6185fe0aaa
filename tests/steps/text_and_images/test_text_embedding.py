import gzip
import shutil

import numpy as np
import pytest

import prepline as pp
from prepline.models import sentences
from tests import tiny_models


def fitted(step, texts=("good",)):
    return pp.Recipe([step]).fit({"t": list(texts)})


def test_the_default_model_agrees_with_sentence_transformers(data):
    from sentence_transformers import SentenceTransformer

    reviews = pp.read_table(data / "amazon_alexa.tsv")["verified_reviews"].drop_nulls().to_list()
    texts = [*reviews[:30], max(reviews, key=len), "Café 👍🏽 音質が良い"]
    wanted = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu").encode(
        texts, batch_size=4
    )
    prep = fitted(pp.EmbedText())
    found = prep.apply_matrix({"t": texts})
    assert (found * wanted).sum(axis=1).min() > 0.9999
    assert np.abs([prep.apply_row({"t": text}) for text in texts[:10]] - found[:10]).max() < 1e-5
    assert len(prep.program.steps[0].learned["t"]["revision"]) == 40
    with pytest.raises(pp.PreplineError, match="Lower max_tokens"):
        fitted(pp.EmbedText(max_tokens=513))


def test_more_tokens_than_the_model_has_positions_are_refused(tmp_path):
    tiny_models.text_model(tmp_path, positions=16)
    assert fitted(pp.EmbedText(model=tmp_path, max_tokens=16)).apply_row({"t": "good " * 99}).any()
    with pytest.raises(pp.PreplineError, match="Lower max_tokens"):
        fitted(pp.EmbedText(model=tmp_path, max_tokens=17))


def test_padding_and_cut_tokens_do_not_count(tmp_path):
    table = tiny_models.text_model(tmp_path)
    prep = fitted(pp.EmbedText(model=tmp_path, normalize=False, max_tokens=4))
    found = prep.apply_matrix({"t": ["Good", None, "the sound is bad"]})
    np.testing.assert_allclose(
        found, [table[[2, 6]].mean(0), [0] * 4, table[[2, 3, 4, 5]].mean(0)], atol=1e-6
    )


def test_each_distinct_text_is_embedded_once(tmp_path, monkeypatch):
    tiny_models.text_model(tmp_path)
    recipe = pp.Recipe([pp.EmbedText(model=tmp_path), pp.Standardize()])
    lengths, run = [], sentences.TextEncoder._run
    monkeypatch.setattr(
        sentences.TextEncoder,
        "_run",
        lambda self, texts: lengths.append(list(map(len, texts))) or run(self, texts),
    )
    recipe.fit_adjust({"t": ["good", "it is bad", "the sound"] * 2000})
    assert lengths == [[1], [256], [4, 3, 2]]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: tiny_models.text_model(folder, seed=1), "has changed since the fit"),
        (shutil.rmtree, "has no"),
    ],
)
def test_a_changed_or_absent_model_is_an_error_unless_bundled(tmp_path, damage, message):
    tiny_models.text_model(folder := tmp_path / "model")
    for name, bundle in {"named": False, "bundled": True}.items():
        (prep := fitted(pp.EmbedText(model=folder, bundle=bundle))).save(tmp_path / name)
    wanted = prep.apply_row({"t": "bad"})
    damage(folder)
    sentences.text_encoder.cache_clear()
    named = pp.load(tmp_path / "named")
    for apply in (lambda: named.apply_row({"t": "bad"}), lambda: named.apply({"t": ["bad"]})):
        with pytest.raises(pp.PreplineError, match=rf"EmbedText \(step 1\).*{message}"):
            apply()
    assert pp.load(tmp_path / "bundled").apply_row({"t": "bad"}).tolist() == wanted.tolist()


VECTORS = {"The": [1, 2], "the": [9, 9], ". . .": [5, 5], "café": [3, 0], "rare": [7, 7], "trained": [0, 4]}
LINES = "".join(f"{word} {x} {y}\n" for word, (x, y) in VECTORS.items()).encode()
BINARY = b"6 2\n" + b"".join(
    word.replace(" ", "_").encode() + b" " + np.array(values, "<f4").tobytes() + b"\n"
    for word, values in VECTORS.items()
)


@pytest.mark.parametrize(
    ("name", "content"),
    {
        "glove.txt": LINES,
        "w.vec": b"6 2\n" + LINES,
        "w.bin": BINARY,
        "w.bin.gz": gzip.compress(BINARY),
    }.items(),
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_static_vectors_are_averaged(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    prep = fitted(pp.EmbedText(vectors=tmp_path / name, max_words=4), ["trained"])
    found = prep.apply_matrix({"t": ["the CAFÉ, unknown", "rare", "trained", None]})
    assert found.tolist() == [[2, 1], [0, 0], [0, 4], [0, 0]]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", b""),
        ("a.txt", b"good 1 2\nbad 1\n"),
        ("a.txt", b"good 1 nan\n"),
        ("a.bin", BINARY[:-5]),
        ("a.gz", b"x"),
    ],
)
def test_a_damaged_file_of_vectors_is_an_error(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(pp.PreplineError, match="cannot read word vectors"):
        fitted(pp.EmbedText(vectors=tmp_path / name))
