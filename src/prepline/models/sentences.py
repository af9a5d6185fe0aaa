"""Embed texts with a transformer."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from prepline.errors import PreplineError, listed, quote, require
from prepline.models import pretrained
from prepline.models.network import Network

_INPUTS = {"input_ids", "attention_mask", "token_type_ids"}
# Tokens in one batch: enough for efficient matrix products, and few enough to stay in cache.
_BATCH = 512
# Texts that are tokenized and sorted together, which bounds the memory that tokens take.
_SORTED = 16_384


def read_files(model: str, revision: str) -> tuple[bytes, bytes, str]:
    """A model's graph and tokenizer, and the commit that they are from."""
    graph = "model.onnx" if not revision and Path(model, "model.onnx").is_file() else "onnx/model.onnx"
    folder, commit = pretrained.locate(model, revision, ["tokenizer.json", graph])
    return pretrained.read(folder / graph), pretrained.read(folder / "tokenizer.json"), commit


class TextModel(NamedTuple):
    """A model as a program records it. `graph` and `tokenizer` are empty unless it is bundled."""

    model: str
    revision: str
    checksum: str
    graph: bytes
    tokenizer: bytes
    max_tokens: int
    pooling: str
    normalize: bool


class TextEncoder:
    """A model that is ready to run."""

    def __init__(self, recorded: TextModel) -> None:
        self._recorded = recorded
        graph, tokenizer = recorded.graph, recorded.tokenizer
        if not graph:
            graph, tokenizer, _ = read_files(recorded.model, recorded.revision)
        if pretrained.checksum(graph, tokenizer) != recorded.checksum:
            raise PreplineError(
                f"the model {quote(recorded.model, 300)} has changed since the fit, and would give other "
                "features. Restore it, or fit again."
            )
        tokenizers = require("tokenizers", "embed")
        try:
            self._tokenizer = tokenizers.Tokenizer.from_buffer(tokenizer)
        except Exception as error:  # It raises the base class itself.
            raise PreplineError(f"the model's tokenizer.json cannot be read: {quote(error)}.") from error
        self._pad = (self._tokenizer.padding or {}).get("pad_id", 0)
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(recorded.max_tokens)
        self._network = Network(graph)
        if not {"input_ids", "attention_mask"} <= self._network.inputs.keys() <= _INPUTS:
            raise PreplineError(
                f"the model takes {listed(self._network.inputs)}, and a text encoder takes {listed(sorted(_INPUTS))}."
            )

    def width(self) -> int:
        """The size of a vector, from the longest input, so that a model which cannot take it fails now."""
        self._run([[self._pad]])
        # Padding would not do: MPNet and RoBERTa give it no position, and so take any amount of it.
        longest = self._tokenizer.encode("a " * self._recorded.max_tokens).ids
        try:
            return self._run([longest]).shape[1]
        except PreplineError as error:
            raise PreplineError(
                f"the model cannot take {self._recorded.max_tokens:,} tokens. Lower max_tokens."
            ) from error

    def one(self, text: str) -> np.ndarray:
        """One text's vector."""
        return self._run([self._tokenizer.encode(text).ids])[0]

    def many(self, texts: Sequence[str], each: Callable[..., Any]) -> Iterator[tuple[list[int], np.ndarray]]:
        """Positions and vectors, in batches of like length, which waste little on padding.

        Args:
            each: Does what `map` does, perhaps on several threads.
        """
        for start in range(0, len(texts), _SORTED):
            ids = [found.ids for found in self._tokenizer.encode_batch_fast(texts[start : start + _SORTED])]
            order = sorted(range(len(ids)), key=lambda at: -len(ids[at]))
            batches, done = [], 0
            while done < len(order):
                batches.append(order[done : done + max(1, _BATCH // max(1, len(ids[order[done]])))])
                done += len(batches[-1])
            vectors = each(self._run, [[ids[at] for at in batch] for batch in batches])
            yield from zip(([start + at for at in batch] for batch in batches), vectors, strict=True)

    def _run(self, texts: list[list[int]]) -> np.ndarray:
        lengths = np.array([len(ids) for ids in texts])[:, None]
        mask = np.arange(max(1, lengths.max())) < lengths
        ids = np.full(mask.shape, self._pad, np.int64)
        ids[mask] = [token for text in texts for token in text]
        feeds = {"input_ids": ids, "attention_mask": mask.astype(np.int64), "token_type_ids": ids * 0}
        states = self._network({name: feeds[name] for name in self._network.inputs})
        if states.ndim != 3 or states.shape[:2] != mask.shape:
            raise PreplineError("the model's first output is not one vector for each token.")
        mask[:, 1:] &= self._recorded.pooling == "mean"
        vectors = np.sum(states, axis=1, dtype=np.float64, where=mask[:, :, None])
        if self._recorded.normalize:
            return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
        return vectors / np.maximum(mask.sum(axis=1, keepdims=True), 1)


# Every plan of a fit, and both runtimes, share one loaded model.
text_encoder = lru_cache(maxsize=4)(TextEncoder)
