"""Find texts among known ones. Polars' own lookup reads all the known texts again at each call."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from prepline.algorithms.factorize import SEED
from prepline.deferred import pl


class Vocabulary:
    """Some distinct texts. They are looked up by 64-bit hash, and each match is then compared in full."""

    def __init__(self, keys: Sequence[str] | pl.Series) -> None:
        self._keys, self._seed = pl.Series(keys, dtype=pl.String), SEED
        while len(np.unique(hashes := self._hashes(self._keys))) < self._keys.n_unique():
            self._seed += 1
        order = np.argsort(hashes)
        self._places = np.append(order, -1).astype(np.int32)
        self._rising = np.append(hashes.take(order), ~np.uint64(0))
        # For each value of a hash's first bits, the first of the keys that are not below it.
        bits = (4 * len(order) + 1).bit_length()
        self._shift = np.uint64(64 - bits)
        counts = np.bincount((hashes >> self._shift).view(np.int64), minlength=1 << bits)
        self._first = (np.cumsum(counts) - counts).astype(np.int32)

    def _hashes(self, texts: pl.Series) -> np.ndarray:
        return texts.hash(self._seed).to_numpy()

    def places(self, texts: pl.Series) -> np.ndarray:
        """The place of each text among the keys; -1 for any other, or a missing one."""
        hashes = self._hashes(texts)
        at = self._first.take((hashes >> self._shift).view(np.int64), mode="clip").astype(np.intp)
        at += self._rising.take(at, mode="clip") < hashes
        found = self._rising.take(at, mode="clip")
        behind = np.flatnonzero(found < hashes)
        at[behind] = self._rising.searchsorted(hashes[behind])
        found[behind] = self._rising.take(at[behind])
        places = self._places.take(at, mode="clip")
        if not len(self._keys):
            return places
        same = (self._keys[np.maximum(places, 0)] == texts.cast(pl.String)).fill_null(False).to_numpy()
        return np.where(same, places, -1)
