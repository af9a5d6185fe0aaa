"""Vectors for texts, from a pretrained model."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from prepline.algorithms.words import fold, splitter
from prepline.errors import PreplineError, quote
from prepline.models import pretrained
from prepline.models.sentences import TextModel, read_files, text_encoder
from prepline.models.vectors import read_vectors
from prepline.program import CATEGORY, Expr, ops
from prepline.program.primitives.models import MAX_TOKENS, embed_text
from prepline.program.primitives.words import word_shares
from prepline.steps.base import Count
from prepline.steps.column import Block, Built, ColumnStep
from prepline.steps.selectors import categorical
from prepline.steps.text_and_images.words import SINGLE_WORDS, every_word
from prepline.summaries.terms import TermCounts

_FOR_MODELS = {"model", "revision", "bundle", "pooling", "normalize", "max_tokens"}


class EmbedText(ColumnStep):
    """A text's meaning as a vector, `<column>_0` onward, from a transformer or from static word vectors.

    A transformer is recorded by name, commit and checksum: if it is later changed or absent, applying is an
    error. It computes in float32, so a row and its batch may differ by 1e-5. Missing text gives zeros, and
    so does text in which static vectors know no word. Needs the extra `embed`, except for static vectors.

    Args:
        model: A name on the Hugging Face Hub, or a folder. It must hold `tokenizer.json`, and
            `onnx/model.onnx` (or, in a folder, `model.onnx`).
        revision: The branch, tag or commit to fit with.
        bundle: Put the model in the `.prep` file, which then needs no network and no folder.
        pooling: The "mean" of the tokens' vectors, or that of the "first", as the model was trained.
        normalize: Scale each vector to length 1.
        max_tokens: Later tokens are cut.
        vectors: A GloVe or Word2Vec file, to use in place of a model. The result is the mean vector of the
            text's known words, without regard to case. The vectors are stored in the `.prep` file.
        max_words: Store this many of the file's first words, which are its commonest, and those of training.

    Examples:
        >>> import pathlib, tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     file = pathlib.Path(folder, "glove.txt")
        ...     _ = file.write_text("good 1 0\\nsound 0 1\\n")
        ...     prep = pp.Recipe([pp.EmbedText("note", vectors=file)]).fit({"note": ["good"]})
        >>> prep.apply_row({"note": "Good sound, overall"})
        array([0.5, 0.5])
    """

    model: str = "Xenova/all-MiniLM-L6-v2"
    revision: str | None = None
    bundle: bool = False
    pooling: Literal["mean", "first"] = "mean"
    normalize: bool = True
    max_tokens: Annotated[int, Field(ge=4, le=MAX_TOKENS)] = 256
    vectors: str | None = None
    max_words: Count = 50_000

    natural = categorical()
    takes = CATEGORY
    total = True

    def check(self) -> None:
        idle = sorted(self.changed().keys() & (_FOR_MODELS if self.vectors else {"max_words"}))
        if idle:
            raise PreplineError(f"{idle[0]} has no effect {'with' if self.vectors else 'without'} vectors.")

    def needs(self, x: Expr) -> TermCounts | None:
        return TermCounts(every_word(x), SINGLE_WORDS) if self.vectors else None

    def build(self, x: Expr, seen: TermCounts | None) -> Built:
        return Block(self._contextual(x) if seen is None else self._static(seen))

    def _contextual(self, x: Expr) -> Expr:
        graph, tokenizer, commit = read_files(
            self.model, pretrained.first_revision(self.model, self.revision)
        )
        checksum = pretrained.checksum(graph, tokenizer)
        files = (graph, tokenizer) if self.bundle else (b"", b"")
        recorded = TextModel(
            self.model, commit, checksum, *files, self.max_tokens, self.pooling, self.normalize
        )
        width = text_encoder(recorded).width()
        self.learned(model=self.model, revision=commit, checksum=checksum, bundled=self.bundle, width=width)
        return embed_text(x, **recorded._asdict(), width=width)

    def _static(self, seen: TermCounts) -> Expr:
        trained, split = set(seen.terms["term"]), splitter(1)

        def rename(word: str, place: int) -> str | None:
            word = fold(word, lowercase=True)
            return word if word in trained or (place < self.max_words and split(word) == [word]) else None

        vectors = read_vectors(Path(str(self.vectors)), rename)
        known = len(trained & vectors.keys())
        if trained and not known:
            raise PreplineError(
                f"{quote(self.vectors, 300)} has none of its words. Use vectors of its language."
            )
        self.learned(words=len(vectors), unknown_in_training=len(trained) - known)
        shares = word_shares(seen.exprs[0], list(vectors), unknown=False)
        return ops.matmul(shares, weights=np.array(list(vectors.values())))
