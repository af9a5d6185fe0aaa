"""Calls to neural networks."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import numpy as np

from prepline.deferred import pl
from prepline.errors import PreplineError
from prepline.models.network import network
from prepline.models.sentences import TextModel, text_encoder
from prepline.program import Expr
from prepline.program.primitives.models import view_of
from prepline.runtime.rules.registry import for_column, for_value
from prepline.threads import WORKERS


def _on_threads(task: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
    """The shared pool would give one thread to a column's whole chain, and a model needs them all."""
    with ThreadPoolExecutor(WORKERS, "prepline-model") as pool:
        yield from pool.map(task, items)


@contextmanager
def _naming(node: Expr) -> Iterator[None]:
    try:
        yield
    except PreplineError as error:
        what = "EmbedText" if node.op == "embed_text" else "The image model"
        raise PreplineError(f"{what} (step {node.step + 1}): {error}") from error


def _fitting(node: Expr, values: np.ndarray) -> np.ndarray:
    if values.shape[-1] != node.width:
        raise PreplineError(f"the model gives {values.shape[-1]:,} values, and not {node.width:,}.")
    return values


def _recorded(node: Expr) -> TextModel:
    return TextModel(*(node.attrs[name] for name in TextModel._fields))


@for_value("embed_text")
def _embedding(node: Expr) -> Callable[[str | None], np.ndarray]:
    with _naming(node):
        encoder = text_encoder(_recorded(node))

    def compute(text: str | None) -> np.ndarray:
        with _naming(node):
            return np.zeros(node.width) if text is None else _fitting(node, encoder.one(text))

    return compute


@for_column("embed_text")
def _embeddings(node: Expr) -> Callable[[pl.Series], np.ndarray]:
    with _naming(node):
        encoder = text_encoder(_recorded(node))

    def compute(texts: pl.Series) -> np.ndarray:
        out, present = np.zeros((len(texts), node.width)), texts.is_not_null().arg_true().to_numpy()
        with _naming(node):
            for rows, vectors in encoder.many(texts.drop_nulls().to_list(), _on_threads):
                out[present[rows]] = _fitting(node, vectors)
        return out

    return compute


@for_value("image_features")
def _image(node: Expr) -> Callable[[str | bytes | None], np.ndarray]:
    view, mean, std = view_of(node.attrs), node.attrs["mean"], node.attrs["std"]
    with _naming(node):
        model = network(node.attrs["graph"]) if node.attrs["graph"] else None

    def compute(source: str | bytes | None) -> np.ndarray:
        if source is None or (pixels := view.pixels(source, mean)) is None:
            return np.full(node.width, np.nan)
        scaled = (pixels / 255 - mean) / std
        with _naming(node):
            return scaled.ravel() if model is None else _fitting(node, model.of_image(scaled))

    return compute


@for_column("image_features")
def _images(node: Expr) -> Callable[[pl.Series], np.ndarray]:
    one = _image(node)
    # On a CPU, one image a thread is as fast as a batch, and makes a row independent of the others.
    return lambda sources: np.fromiter(
        _on_threads(one, sources.to_list()), np.dtype((np.float64, (node.width,))), len(sources)
    )
