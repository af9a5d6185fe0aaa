"""Time BagOfWords beside scikit-learn, and EmbedText beside sentence-transformers."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
import polars as pl
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, TfidfVectorizer

import prepline as pp
from benchmarks.harness import race, rows, wanted
from prepline.fitting.adjusted import Adjusted
from prepline.fitting.fit import Fit


def invented_words(letters: str, count: int = 30_000) -> list[str]:
    rng = np.random.default_rng(0)
    return ["".join(rng.choice(list(letters), length)) for length in rng.integers(2, 10, count)]


def documents(count: int, words: list[str], accented: float = 0.0) -> list[str]:
    """Texts of about 30 words whose frequencies fall as 1/rank. A share of them hold a word beyond ASCII."""
    rng = np.random.default_rng(1)
    lengths = np.ceil(rng.lognormal(3.1, 0.8, count)).astype(int)
    weights = 1 / np.arange(1, len(words) + 1)
    drawn = np.array(words, object)[rng.choice(len(words), lengths.sum(), p=weights / weights.sum())]
    endings = rng.choice([".", ", café!"], count, p=[1 - accented, accented])
    pieces = np.split(drawn, np.cumsum(lengths)[:-1])
    return [" ".join(piece).capitalize() + ending for piece, ending in zip(pieces, endings, strict=True)]


def same_matrix(ours: Any, theirs: Any) -> None:
    assert abs(ours - theirs).max() < 1e-12


def bag_of_words(label: str, texts: list[str], longest: int) -> None:
    job = f"BagOfWords, {len(texts):,} documents, {label}"
    if not wanted(f"{job}: fit and adjust") and not wanted(f"{job}: apply"):
        return
    table = pl.DataFrame({"text": texts})
    recipe = pp.Recipe([pp.BagOfWords(ngrams=(1, longest), min_count=2, max_terms=None)])
    peer = TfidfVectorizer(ngram_range=(1, longest), min_df=2)
    race(
        f"{job}: fit and adjust",
        lambda: Adjusted(Fit(recipe, table)).matrix(sparse=True),
        {"scikit-learn": partial(peer.fit_transform, texts)},
        2,
        same_matrix,
    )
    ours = partial(recipe.fit(table).apply_matrix, table, sparse=True)
    race(f"{job}: apply", ours, {"scikit-learn": partial(peer.fit(texts).transform, texts)}, 2, same_matrix)


def same_direction(ours: np.ndarray, theirs: np.ndarray) -> None:
    assert (ours * theirs).sum(axis=-1).min() >= 0.999


def embed_text() -> None:
    texts = list(dict.fromkeys(documents(rows(2000), sorted(ENGLISH_STOP_WORDS))))
    job = f"EmbedText, {len(texts):,} distinct texts"
    if not wanted(job):
        return
    from sentence_transformers import SentenceTransformer

    table = pl.DataFrame({"text": texts})
    prep = pp.Recipe([pp.EmbedText()]).fit(table)
    encode = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu").encode
    peer = "sentence-transformers"
    ours = partial(prep.apply_matrix, table, dtype="float32")
    race(job, ours, {peer: partial(encode, texts)}, 1.5, same_direction)
    ours = partial(prep.apply_row, {"text": texts[0]}, "float32")
    race("EmbedText, one row", ours, {peer: partial(encode, texts[0])}, 1.5, same_direction)


def main() -> None:
    latin = documents(rows(200_000), invented_words("abcdefghijklmnopqrstuvwxyz"), accented=0.1)
    bag_of_words("TF-IDF of words", latin, 1)
    bag_of_words("words and pairs", latin, 2)
    bag_of_words(
        "all in Cyrillic", documents(rows(200_000), invented_words("абвгдежзиклмнопрстуфхцчшыэюя")), 1
    )
    embed_text()


if __name__ == "__main__":
    main()
