"""Features that a small network learns at fit, and that are plain arrays or an ONNX graph afterwards."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
import polars as pl
from pydantic import Field

from prepline.algorithms.coded import Coded, as_series
from prepline.errors import PreplineError, quote
from prepline.models.autoencoders import PIXEL_MEAN, PIXEL_STD, SHRINKAGE, learn_convolutional, learn_dense
from prepline.models.embeddings import learn_embeddings
from prepline.models.images import View
from prepline.models.learning import Outcome, Split, Trainer
from prepline.program import BYTES, CATEGORY, LIST, NUMBER, Column, Expr, ops
from prepline.program.primitives.words import word_shares
from prepline.steps.base import Count
from prepline.steps.column import SelectingStep
from prepline.steps.folding import forward_splits
from prepline.steps.selectors import categorical
from prepline.steps.table import Table
from prepline.steps.text_and_images.images import read_images, seen_as
from prepline.steps.text_and_images.words import SINGLE_WORDS, every_word
from prepline.summaries import Moments

_Width = Annotated[int, Field(ge=1, le=1024)]
# A sample holds at most this many values of a table, or bytes of images.
_SAMPLE_VALUES, _SAMPLE_BYTES = 2**26, 2**29
_FARTHEST = 1000.0


class _NeuralStep(SelectingStep):
    """A step that trains a network on a sample, and holds a fifth of it out to know when to stop."""

    width: _Width | None = None
    epochs: Count = 50
    max_rows: Count = 200_000
    keep: bool = False

    def sample(self, table: Table, exprs: Sequence[Expr], most: int) -> list[Any]:
        """A number that a row shares with its group and its copies, and then the columns."""
        key = table.training.key(int(table.training.random().integers(2**31)))
        return table.training.sample([key, *exprs], min(self.max_rows, most))

    def trainer(self, table: Table, keys: np.ndarray, split: Split | None = None) -> Trainer:
        return Trainer(keys, self.epochs, table.training.random(), split)

    def beside(self, table: Table, name: str, block: Expr) -> list[Column]:
        """What takes the place of a column."""
        if self.keep:
            return [Column(name, table[name]), Column(f"{name}_{type(self).__name__.lower()}", block)]
        return [Column(name, block)]

    def record(self, table: Table, name: str, outcome: Outcome, **values: int) -> None:
        losses = {"loss_before": float(outcome.before.mean()), "loss_after": float(outcome.after.mean())}
        table.learned(name, **values, epochs=outcome.epoch, **losses)


class EmbedCategory(_NeuralStep):
    """A vector for each category, `<column>_0` onward, learned by predicting the target from all the columns.

    Unseen categories share one vector with those too rare to learn from. Missing is a category like any
    other. A column that does not clearly help on held-out rows gets zeros, since its vectors would hold
    only the noise of the target, and `describe` says so.
    Fitting needs the extra `neural`; the result is a table of numbers.

    Args:
        width: The size of a vector. By default twice the fourth root of the number of levels, up to 32.
        min_count: A level in fewer rows shares the common vector. A group counts once, as do copies of a row.
        tokens: The columns are free text: learn a vector for each word, and give a text their mean. Missing
            text gives zeros.
        epochs: The most passes. Training stops once the held-out fifth of the rows gains nothing for five.
        max_rows: Learn from a seeded sample of at most this many rows.
        keep: Keep the input column too.

    Examples:
        >>> table = {"shop": ["a", "b"] * 50, "price": [10, 30] * 50}
        >>> pp.Recipe([pp.EmbedCategory(width=2, epochs=2)], target="price").fit(table).features
        ['shop_0', 'shop_1']
    """

    min_count: Count = 20
    tokens: bool = False

    natural = categorical()
    takes = CATEGORY

    def fit(self, table: Table) -> None:
        if not (chosen := dict(sorted(self.chosen(table).items()))):
            return
        inputs = [every_word(x) if self.tokens else x for x in chosen.values()]
        folding = table.training.folding
        times, gap = ([], 0.0) if folding.time is None else ([(line := folding.timeline()).time], line.gap)
        keys, *columns = self.sample(table, [*inputs, *self._targets(table), *times], self.max_rows)
        # Under a time, the latest fifth is held out.
        split = None if folding.time is None else forward_splits(columns.pop(), gap, 4, folding.time)[-1]
        levels, shares = zip(*(self._shares(column, keys) for column in columns[: len(inputs)]), strict=True)
        widths = [
            self.width or table.choices(name).value("width", min(32, math.ceil(2 * (len(own) + 1) ** 0.25)))
            for name, own in zip(chosen, levels, strict=True)
        ]
        targets = np.column_stack(columns[len(inputs) :])
        vectors, outcome = learn_embeddings(
            self.trainer(table, keys, split), shares, widths, targets, table.target.task
        )
        made = {}
        for name, x, own, weights in zip(chosen, inputs, levels, vectors, strict=True):
            self.record(table, name, outcome, levels=len(own), width=weights.shape[1])
            if not weights.any():
                table.note(f"{quote(name)} did not clearly help on held-out rows, so its vectors are zero.")
            made[name] = self.beside(table, name, ops.matmul(self._block(x, own), weights=weights))
        table.training.record.encodes = not self.tokens
        table.replace(made, checked=False)

    def _targets(self, table: Table) -> list[Expr]:
        if table.target.task != "regression":
            return list(table.target.numbers.values())
        table.learn(seen := Moments(table.target.expr))
        return [(table.target.expr - seen.mean) / seen.scale]

    def _shares(self, column: Coded, keys: np.ndarray) -> tuple[list[str], Any]:
        """The levels with a vector of their own, and a matrix of rows by those and then by all the others."""
        from scipy import sparse

        column = column.compact()
        # No category is empty, so that stands for the missing one.
        cells = column.levels if self.tokens else [(level or "",) for level in column.levels]
        counts, terms = SINGLE_WORDS.tally(as_series(cells, LIST))
        counts, rows = counts[column.codes], np.arange(len(keys))
        same_key = sparse.csr_matrix((np.ones(len(keys)), (np.unique(keys, return_inverse=True)[1], rows)))
        common = pl.Series((same_key @ counts).getnnz(axis=0) >= self.min_count)
        levels = sorted(terms.filter(common))
        find = {level: place for place, level in enumerate(levels)}.get
        places = np.array([find(term, len(levels)) for term in terms], np.int32)
        sizes = np.diff(counts.indptr)
        entries = 1 / np.repeat(sizes, sizes), places[counts.indices], counts.indptr
        return levels, sparse.csr_matrix(entries, shape=(len(keys), len(levels) + 1))

    def _block(self, x: Expr, levels: list[str]) -> Expr:
        if self.tokens:
            return word_shares(x, levels, unknown=True)
        others = len(levels)
        place = ops.position(x, keys=levels)
        code = ops.fill(ops.where(place < 0, others, place), 0 if "" in levels[:1] else others)
        return ops.indicators(code, width=others + 1)


class Autoencoder(_NeuralStep):
    """A short code from which a network can rebuild the input: dense for numbers, convolutional for images.

    Numbers are standardized, and replaced by `<prefix>_0` onward. A missing one counts as its mean, and one
    beyond 1,000 standard deviations as that far. Each column of images is replaced by its own code, which is
    computed in float32; images are read as `Pixels` reads them. Fitting needs the extra `neural`.

    Args:
        width: The size of the code. By default half the number of columns, up to 16; for images, 32.
        hidden: For numbers, the size of the layer on either side of the code.
        prefix: For numbers, the start of the code's names.
        images: The columns are paths of images. A column of bytes is always read as images.
        size: The side to which images are cropped, a multiple of 8.
        folder: Paths are relative to this folder, and one that leads out of it rejects its row.
        epochs: The most passes. Training stops once the held-out fifth of the rows gains nothing for five.
        max_rows: Learn from a seeded sample of at most this many rows.
        keep: Keep the input columns too.

    Examples:
        >>> table = {"a": np.arange(50.0), "b": np.arange(50.0) ** 2}
        >>> pp.Recipe([pp.Autoencoder(epochs=2)]).fit(table).features
        ['code_0']
    """

    hidden: _Width = 64
    prefix: Annotated[str, Field(min_length=1)] = "code"
    images: bool = False
    size: Annotated[int, Field(ge=SHRINKAGE, le=256, multiple_of=SHRINKAGE)] = 32
    folder: str | None = None

    def check(self) -> None:
        if self.folder and not self.images:
            raise PreplineError("folder goes only with images=True.")
        if self.images and self.columns is None:
            raise PreplineError("name the columns that hold images.")

    def fit(self, table: Table) -> None:
        names = sorted(table.select(self.columns, self.natural))
        if self.images or any(table[name].kind == BYTES for name in names):
            table.replace({name: self.beside(table, name, self._of_images(table, name)) for name in names})
        elif names:
            code = Column(self.prefix, self._of_numbers(table, [table.read(name, NUMBER) for name in names]))
            table.replace({} if self.keep else dict.fromkeys(names, ()), [code], checked=False)

    def _of_numbers(self, table: Table, columns: list[Expr]) -> Expr:
        table.learn(*(moments := [Moments(x) for x in columns]))
        # Training says nothing of the weights of a constant column.
        standard = [
            ops.fill(ops.clip((x - seen.mean) / seen.scale, -_FARTHEST, _FARTHEST), 0.0)
            for x, seen in zip(columns, moments, strict=True)
            if not seen.constant
        ]
        if not standard:
            raise PreplineError("its columns are constant in training, so there is no code. Leave it out.")
        keys, values = self.sample(table, [ops.stack(*standard)], _SAMPLE_VALUES // len(standard))
        width = self.width or table.choices().value("width", min(16, -(-len(standard) // 2)))
        (first, second), outcome = learn_dense(self.trainer(table, keys), values, self.hidden, width)
        self.record(table, self.prefix, outcome, inputs=len(standard), width=width)
        sums = ops.matmul(ops.stack(*standard, 1.0), weights=first)
        hidden = [ops.maximum(ops.pick(sums, index=unit), 0.0) for unit in range(self.hidden)]
        return ops.matmul(ops.stack(*hidden, 1.0), weights=second)

    def _of_images(self, table: Table, name: str) -> Expr:
        x, view = read_images(table, name), View(self.folder or "", self.size, False, "crop", 1.0)
        keys, column = self.sample(table, [x], _SAMPLE_BYTES // math.prod(view.shape))
        sources = dict(zip(column.to_list(), keys, strict=True))
        read = [(key, view.pixels(source)) for source, key in sources.items() if source is not None]
        images = [(key, pixels) for key, pixels in read if pixels is not None]
        if not images:
            raise PreplineError(f"column {quote(name)} holds no readable image.")
        keys, pixels = map(np.array, zip(*images, strict=True))
        width = self.width or 32
        graph, outcome = learn_convolutional(self.trainer(table, keys), pixels, width)
        self.record(table, name, outcome, images=len(images), width=width)
        return seen_as(x, view, graph, [PIXEL_MEAN] * 3, [PIXEL_STD] * 3)
