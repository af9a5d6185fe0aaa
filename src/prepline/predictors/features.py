"""The features that a model takes, by their place in its matrix."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from prepline.errors import PreplineError, counted, listed
from prepline.program import Column, Expr, ops


class Features:
    """Some features of a program, in a model's order. A block stays whole for as long as it can.

    Args:
        places: For each of the model's columns, its place among the features.
    """

    def __init__(self, columns: Sequence[Column], places: Sequence[int]) -> None:
        self.columns, self.places = columns, places
        self._starts = [0, *accumulate(column.expr.width or 1 for column in columns)]
        self._picked: dict[int, Expr] = {}

    def __getitem__(self, place: int) -> Expr:
        if place not in self._picked:
            at, lane = self._find(place)
            x = self.columns[at].expr
            self._picked[place] = ops.pick(x, index=lane) if x.width else x
        return self._picked[place]

    def besides(self, places: Sequence[int]) -> list[Expr]:
        """One value of each feature or block that has none of these places.

        A model takes them too, and ignores them. So the program keeps every level that its contract knows.
        """
        used = {self._find(place)[0] for place in places}
        unused = [column.expr for at, column in enumerate(self.columns) if at not in used]
        return [ops.pick(x, index=0) if x.width else x for x in unused]

    def times(self, weights: np.ndarray) -> list[Expr]:
        """The product with a matrix that has a row for each of the model's columns."""
        whole = np.zeros((self._starts[-1], weights.shape[1]))
        whole[self.places] = weights
        starts = {start: column.expr for start, column in zip(self._starts, self.columns, strict=False)}
        blocks = [ops.matmul(x, weights=whole[at : at + x.width]) for at, x in starts.items() if x.width]
        if singles := {at: x for at, x in starts.items() if not x.width}:
            blocks.append(ops.matmul(ops.stack(*singles.values()), weights=whole[list(singles)]))
        return [ops.total(ops.pick(x, index=lane) for x in blocks) for lane in range(weights.shape[1])]

    def _find(self, place: int) -> tuple[int, int]:
        at = bisect_right(self._starts, self.places[place]) - 1
        return at, self.places[place] - self._starts[at]


def matched(features: Sequence[str], width: int, names: Sequence[str] | None) -> list[int]:
    """The place among the features of each column that a model was trained on: by name if it has names."""
    if names is None or list(map(_plain, names)) == list(map(_plain, features)):
        if width != len(features):
            raise PreplineError(
                f"it was trained on {counted(width, 'column')}, and there are {counted(len(features), 'feature')}. "
                "Train it on the features alone, without ids or the target"
            )
        return list(range(width))
    exact = {name: place for place, name in enumerate(features)}
    alike = {_plain(name): place for name, place in exact.items()}
    places = [exact.get(name, alike.get(_plain(name), -1)) for name in names]
    if unknown := [name for name, place in zip(names, places, strict=True) if place < 0]:
        raise PreplineError(
            f"it was trained on {listed(unknown)}, which the features lack. "
            "Train it on the features alone, under their own names or under none"
        )
    if len(set(places)) < len(places):
        raise PreplineError("its columns' names fit the features in more than one way. Train it on a matrix")
    return places


def _plain(name: str) -> str:
    """Boosting libraries refuse some characters in names, and an underscore usually takes their place."""
    return re.sub(r'[\[\]{}<":,\s]', "_", name).rstrip("_")
