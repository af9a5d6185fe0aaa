"""Free text."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from prepline.algorithms.hashing import hash_all, hasher
from prepline.algorithms.terms import Grams
from prepline.algorithms.vocabulary import Vocabulary
from prepline.algorithms.words import MEASURES, beyond_ascii, fold, split_all, splitter
from prepline.deferred import pl
from prepline.program import Expr
from prepline.runtime.rules.registry import for_column, for_value
from prepline.threads import WORKERS, run_all

Words = Sequence[str] | None
_SCALES: dict[str, Callable[[Any], Any]] = {
    "count": lambda counts: counts,
    "presence": np.ones_like,
    "log": lambda counts: 1 + np.log(counts),
}
# Below this many texts, a thread costs more than it saves.
_PIECE = 4096


def _in_pieces(task: Callable[[pl.Series], Any], texts: pl.Series) -> list[Any]:
    size = max(_PIECE, -(-len(texts) // WORKERS))
    return run_all(task, [texts.slice(start, size) for start in range(0, max(len(texts), 1), size)])


@for_value("text_measure")
def _measure(node: Expr) -> Callable[[str], float]:
    measure = MEASURES[node.attrs["measure"]][0]
    return lambda text: float(measure(fold(text)))


@for_column("text_measure", beyond=64)
def _measures(node: Expr) -> Callable[[pl.Series], np.ndarray]:
    name, measure = node.attrs["measure"], _measure(node)

    def compute(texts: pl.Series) -> np.ndarray:
        counts = texts.str.len_bytes() if name == "characters" else texts.str.count_matches(MEASURES[name][1])
        out, others = counts.cast(pl.Float64).to_numpy(writable=True), beyond_ascii(texts)
        out[others.to_numpy()] = [measure(text) for text in texts.gather(others).to_list()]
        return out

    return lambda texts: np.concatenate(_in_pieces(compute, texts))


def _splitting(node: Expr) -> tuple[int, bool, bool]:
    return node.attrs["shortest"], node.attrs["lowercase"], node.attrs["strip_accents"]


@for_value("words")
def _split(node: Expr) -> Callable[[str], tuple[str, ...]]:
    split, stop = splitter(*_splitting(node)), frozenset(node.attrs["stop"])
    return lambda text: tuple(word for word in split(text) if word not in stop)


@for_column("words")
def _splits(node: Expr) -> Callable[[pl.Series], pl.Series]:
    stop = list(node.attrs["stop"])

    def compute(texts: pl.Series) -> pl.Series:
        words = split_all(texts, *_splitting(node))
        return words.list.filter(~pl.element().is_in(stop)) if stop else words

    return lambda texts: pl.concat(_in_pieces(compute, texts))


def _grams(node: Expr) -> Grams:
    return Grams(node.attrs["unit"], node.attrs["low"], node.attrs["high"])


def _bucket(node: Expr) -> Callable[[str], int]:
    """The column of a term that is not a key, or -1."""
    first, buckets = len(node.attrs["keys"]), node.attrs["buckets"]
    if not buckets:
        return lambda _: -1
    bucket = hasher("farm", buckets)
    return lambda term: first + bucket(term)


@for_value("bag_of_terms")
def _bag(node: Expr) -> Callable[[Words], dict[int, float]]:
    grams, bucket, scale = _grams(node), _bucket(node), _SCALES[node.attrs["scale"]]
    known = {key: place for place, key in enumerate(node.attrs["keys"])}
    weights, norm = node.attrs["weights"], node.attrs["norm"]

    def compute(words: Words) -> dict[int, float]:
        counts = Counter([known[term] if term in known else bucket(term) for term in grams.of(words or ())])
        del counts[-1]
        if not counts:
            return {}
        values = scale(np.fromiter(counts.values(), np.float64))
        if len(weights):
            values *= weights.take(list(counts))
        if norm:
            values /= values.sum() if norm == 1 else math.sqrt(values @ values)
        return dict(zip(counts, values.tolist(), strict=True))

    return compute


@for_column("bag_of_terms")
def _bags(node: Expr) -> Callable[[pl.Series], Any]:
    from scipy import sparse

    grams, buckets, scale = _grams(node), node.attrs["buckets"], _SCALES[node.attrs["scale"]]
    known, weights, norm = Vocabulary(node.attrs["keys"]), node.attrs["weights"], node.attrs["norm"]

    def compute(texts: pl.Series) -> Any:
        counts, terms = grams.tally(texts)
        places = known.places(terms)
        if buckets:
            others = np.flatnonzero(places < 0)
            places[others] = node.width - buckets + hash_all(terms.gather(others).to_list(), "farm", buckets)
        # Entries of zero are dropped, which is how terms without a column go.
        columns = places.take(counts.indices)
        entries = counts.data * (columns >= 0), np.maximum(columns, 0), counts.indptr
        bag = sparse.csr_matrix(entries, shape=(len(texts), node.width))
        bag.sum_duplicates()
        bag.eliminate_zeros()
        bag.data = scale(bag.data)
        if len(weights):
            bag.data *= weights.take(bag.indices)
        if norm:
            sizes = np.diff(bag.indptr)
            filled = sizes > 0
            totals = np.add.reduceat(bag.data**norm, bag.indptr[:-1][filled]) ** (1 / norm)
            bag.data /= np.repeat(totals, sizes[filled])
        return bag

    return lambda texts: sparse.vstack(_in_pieces(compute, texts), format="csr")


@for_value("token_ids")
def _ids(node: Expr) -> Callable[[Words], np.ndarray]:
    find = {key: place for place, key in enumerate(node.attrs["keys"], 2)}.get

    def compute(words: Words) -> np.ndarray:
        out, ids = np.zeros(node.width), [find(word, 1) for word in (words or ())[: node.width]]
        out[: len(ids)] = ids
        return out

    return compute


@for_column("token_ids")
def _all_ids(node: Expr) -> Callable[[pl.Series], np.ndarray]:
    known = Vocabulary(node.attrs["keys"])

    def compute(texts: pl.Series) -> np.ndarray:
        first = texts.list.head(node.width)
        out = np.zeros((len(texts), node.width))
        used = np.arange(node.width) < first.list.len().fill_null(0).to_numpy()[:, None]
        out[used] = known.places(first.explode(empty_as_null=False, keep_nulls=False)) + 2
        return out

    return compute
