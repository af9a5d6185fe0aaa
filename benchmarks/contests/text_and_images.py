"""Text, images and learned embeddings."""

from __future__ import annotations

import io

import numpy as np
import polars as pl

import prepline as pp
from benchmarks.contests import data, forms
from benchmarks.contests.agreement import correlated
from benchmarks.contests.contest import Contest
from benchmarks.contests.peers import (
    feature_engine,
    gators,
    sklearn,
    skrub,
)
from benchmarks.text import documents, invented_words

_NO_IMAGES = "No peer reads images."
_NO_NETWORK = "No peer trains a network."


def _documents(rows: int, words: int = 30_000) -> pl.DataFrame:
    return pl.DataFrame({"text": documents(rows, invented_words("abcdefghijklmnopqrstuvwxyz", words))})


def _plain(rows: int) -> pl.DataFrame:
    """Few words, so that dense frames stay small, and no full stops, which gators would take as letters."""
    return _documents(rows, 200).select(pl.col("text").str.strip_suffix("."))


def _images(rows: int) -> pl.DataFrame:
    """Smooth JPEG images of 128 x 96 pixels."""
    from PIL import Image

    def image(colours: np.ndarray) -> bytes:
        Image.fromarray(colours).resize((128, 96)).save(buffer := io.BytesIO(), "JPEG")
        return buffer.getvalue()

    drawn = np.random.default_rng(0).integers(256, size=(rows, 6, 8, 3), dtype=np.uint8)
    return pl.DataFrame({"photo": [image(colours) for colours in drawn]})


CONTESTS = [
    Contest(
        pp.TextStats(stats=["digits", "capitals"]),
        _documents,
        [
            gators(
                "feature_generation_str.CharacterStatistics",
                features=["n_digits", "n_uppercase"],
                drop_columns=True,
            ),
            feature_engine(
                "text.TextFeatures", "text", ["digit_count", "uppercase_count"], drop_original=True
            ),
        ],
        learns=False,
        cap=50_000,
    ),
    # `benchmarks.text` has a full vocabulary.
    Contest(
        pp.BagOfWords(min_count=1, max_terms=None),
        _plain,
        [
            sklearn("feature_extraction.text.TfidfVectorizer").but(takes=forms.LIST),
            gators("feature_generation_str.TfidfFeatures", max_features=200, drop_columns=True).but(
                agree="It weighs terms by another formula."
            ),
        ],
        sparse=True,
        cap=10_000,
    ),
    Contest(pp.TokenSequence(length=16), _documents, "No peer gives sequences of ids.", cap=50_000),
    Contest(
        pp.EmbedText(),
        _plain,
        [
            skrub(
                "TextEncoder", "sentence-transformers/all-MiniLM-L6-v2", n_components=None, device="cpu"
            ).but(takes=forms.SERIES)
        ],
        correlated(),  # skrub scales the vectors.
        learns=False,
        cap=20,
    ),
    Contest(pp.EmbedCategory(epochs=2), data.texts_and_amount, _NO_NETWORK, cap=10_000),
    Contest(pp.Autoencoder(epochs=2), data.gappy, _NO_NETWORK, cap=10_000),
    Contest(pp.Pixels(size=8), _images, _NO_IMAGES, cap=200),
    Contest(pp.Tiles(), _images, _NO_IMAGES, cap=200),
    Contest(pp.EmbedImage(), _images, _NO_IMAGES, cap=10),
]
