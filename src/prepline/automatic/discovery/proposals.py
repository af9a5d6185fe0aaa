"""Generate each family of candidates, and pass on those that say most about a model's errors."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import combinations
from typing import TypeVar

import numpy as np

from prepline.automatic.discovery.candidates import Arithmetic, Candidate, weighted_sums
from prepline.automatic.discovery.cells import (
    MOST_COMBINATIONS,
    CellCount,
    Cells,
    CellTarget,
    Factor,
    GroupMean,
    TargetScore,
    recurring,
)
from prepline.automatic.discovery.columns import Columns
from prepline.automatic.discovery.places import find_places, geometry
from prepline.automatic.discovery.residuals import Residuals

T = TypeVar("T", bound=Candidate | Cells)

# Numbers are crossed in a few ranges, and by their exact values.
_COARSE, _EXACT = 6, 1000
_GRIDS = (12, 17, 24, 34, 48, 68, 96)
_BEAM, _MOST_FACTORS = 4, 60


class Proposals:
    """The candidates for one round of the search.

    Args:
        ranked: The columns, with those that the model gains most from first.
        kept: The candidates that have won so far. They are extended by one more column.
        breadth: Scales how many columns are combined, and how many candidates each family passes on.
    """

    def __init__(
        self,
        columns: Columns,
        ranked: list[str],
        residuals: Residuals,
        kept: Sequence[Candidate],
        breadth: float,
        seed: int,
    ) -> None:
        self._columns, self._ranked, self._residuals, self._kept = columns, ranked, residuals, kept
        self._breadth, self._seed = breadth, seed
        self._numbers = [columns.numbers[name] for name in ranked if name in columns.numbers][
            : self._some(16) + 1
        ]
        self._factors = [columns.factors[name] for name in ranked if name in columns.factors][
            : self._some(24) + 1
        ]
        self._places = find_places(list(columns.numbers.values()))
        self._grids = [
            [Cells([columns.factors[own.name] for own in (latitude, longitude)], bins) for bins in _GRIDS]
            for _, latitude, longitude in self._places
            if latitude.name in columns.factors and longitude.name in columns.factors
        ]

    def _some(self, count: int) -> int:
        return math.ceil(count * self._breadth)

    def without_target(self) -> list[Candidate]:
        """The best of each family that does not read the target."""
        columns, split = self._columns, self._residuals.errors[0].split
        crosses = self._all_crosses() if columns.learns and not self._kept else []
        return self._field(
            list(geometry(self._places, split.rows, self._seed)),
            (self._arithmetic(product=True), 28),
            (self._arithmetic(product=False), 20),
            (self._best(map(CellCount, crosses[: self._some(60)])), 6),
            (self._best(self._group_means(crosses) if columns.learns else ()), 14),
            (self._best(columns.date_differences(self._ranked)), 8),
        )

    def weighted_sums(self) -> list[Candidate]:
        """Sums of a few numbers, with weights that follow the target."""
        return list(weighted_sums(self._numbers, self._residuals.errors[0].split))

    def with_target(self) -> list[Candidate]:
        """The best mean targets of cells, and averages of them."""
        if not self._columns.averages:
            return []
        crosses = self._all_crosses()
        return self._field(self._scores(crosses), (list(map(CellTarget, crosses)), 28))

    def _field(self, found: list[Candidate], *families: tuple[Sequence[Candidate], int]) -> list[Candidate]:
        """Adds the first few of each family. Families are not ranked together, since the score favours some."""
        known = [*(self._columns.plain[name] for name in self._ranked), *self._kept]
        for family, count in families:
            found += self._residuals.distinct(family, known, self._some(count))
        return [candidate for candidate in found if self._columns.taken.isdisjoint(candidate.reserves)]

    def _all_crosses(self) -> list[Cells]:
        grids = [own[::-1] for own in self._grids]
        return _alternated([self._entities(), self._crosses(_COARSE), self._crosses(_EXACT), *grids])

    def _entities(self) -> list[Cells]:
        """Columns that together name something that recurs, such as a customer, and those with one more column."""
        split, factors = self._residuals.errors[0].split, list(self._columns.factors.values())[:_MOST_FACTORS]
        starts = sorted(self._factors, key=lambda own: -own.levels)[: self._some(4)]
        found = {cells.name: cells for start in starts for cells in recurring(start, factors, _EXACT, split)}
        ranked = sorted(found.values(), key=self._residuals.of_cells, reverse=True)[:2]
        longer = [
            Cells([*cells.factors, own], _EXACT)
            for cells in ranked[:1]
            for own in self._factors
            if own not in cells.factors
        ]
        longer = [cells for cells in longer if cells.size < MOST_COMBINATIONS]
        return ranked + sorted(longer, key=self._residuals.of_cells, reverse=True)[:_BEAM]

    def _best(self, candidates: Iterable[Candidate]) -> list[Candidate]:
        return sorted(candidates, key=self._residuals.of_values, reverse=True)

    def _arithmetic(self, product: bool) -> list[Arithmetic]:
        def longer(short: Arithmetic) -> list[Arithmetic]:
            unused = [own for own in self._numbers if all(own is not number for number, _ in short.terms)]
            return [
                Arithmetic([*short.terms, (number, sign)], product) for number in unused for sign in (1, -1)
            ]

        winners = [own for own in self._kept if isinstance(own, Arithmetic) and own.product == product]
        pairs = [
            Arithmetic([(a, 1), (b, sign)], product)
            for a, b in combinations(self._numbers, 2)
            for sign in (1, -1)
        ]
        grown = _grown(pairs, longer, self._residuals.of_values, 2)
        return _alternated(
            [grown, *(_grown(longer(own), longer, self._residuals.of_values, 0) for own in winners[:_BEAM])]
        )

    def _crosses(self, bins: int) -> list[Cells]:
        """Categories and numbers in a few ranges, or else crosses that hold a number's exact value."""

        def usable(sets: Iterable[Sequence[Factor]]) -> list[Cells]:
            every = (
                Cells(list(own), bins)
                for own in sets
                if bins == _COARSE or any(factor.is_cut(_COARSE) for factor in own)
            )
            return [cells for cells in every if cells.size < MOST_COMBINATIONS]

        def longer(short: Cells) -> list[Cells]:
            return usable([*short.factors, own] for own in self._factors if own not in short.factors)

        first = usable(combinations(self._factors, 2) if bins == _COARSE else combinations(self._factors, 1))
        return _grown(first, longer, self._residuals.of_cells, 6)

    def _group_means(self, crosses: list[Cells]) -> list[Candidate]:
        singles = [Cells([own], 40) for own in self._factors if own.levels > 2][: self._some(10)]
        means = [
            GroupMean(number, cells, centred=False)
            for cells in [*singles, *crosses[:2], *(own for grids in self._grids for own in grids[2::3])]
            for number in self._numbers[: self._some(8)]
            if all(own.name != number.name for own in cells.factors)
        ]
        # Where the cells say little about the number, its mean is noise and its distance from that is itself.
        split = self._residuals.errors[0].split
        telling = [
            own
            for own in means
            if np.nanstd(own.number.x[split.rows] - own.values(split)) < 0.97 * own.number.spread
        ]
        return [*telling, *(GroupMean(own.number, own.cells, centred=True) for own in telling)]

    def _scores(self, crosses: list[Cells]) -> list[Candidate]:
        """Averages of mean targets: over grids of several sizes, over single columns, and over crosses."""
        if not self._columns.adds_targets:
            return []
        singles = [Cells([own], _COARSE) for own in self._factors]
        sets = {f"target_near_{grids[0].title}": grids for grids in self._grids}
        sets["target_score_of_columns"] = self._complementary(singles)
        sets["target_score_of_crosses"] = self._complementary(crosses[: self._some(80)])
        return [TargetScore(name, parts) for name, parts in sets.items() if len(parts) > 1]

    def _complementary(self, pool: list[Cells]) -> list[Cells]:
        """The cells whose mean targets, added one after another, come to follow the target most closely."""
        split = self._residuals.errors[0].split
        root, centre = np.sqrt(split.weights), np.average(split.target, weights=split.weights)
        means = np.nan_to_num([(CellTarget(cells).values(split) - centre) * root for cells in pool]).reshape(
            len(pool), len(root)
        )
        products, fits = means @ means.T, means @ ((split.target - centre) * root)
        chosen, best = list[int](), 0.0
        while len(chosen) < min(len(pool), 12):
            sizes = (
                products[np.ix_(chosen, chosen)].sum()
                + 2 * products[chosen].sum(axis=0)
                + products.diagonal()
            )
            closeness = np.nan_to_num((fits[chosen].sum() + fits) / np.sqrt(sizes))
            closeness[chosen] = 0
            if closeness.max() <= 1.002 * best:
                break
            best = closeness.max()
            chosen.append(int(closeness.argmax()))
        return [pool[at] for at in chosen]


def _grown(
    first: list[T], longer: Callable[[T], list[T]], score: Callable[[T], float], steps: int
) -> list[T]:
    """A beam search: the best are made longer for as long as that raises the score. Each length takes turns."""
    lengths, level, best = [], first, -np.inf
    for _ in range(steps + 1):
        scored = sorted(
            ((score(own), own) for own in {own.name: own for own in level}.values()),
            key=lambda pair: -pair[0],
        )
        if not scored or scored[0][0] <= best:
            break
        lengths.append([own for _, own in scored])
        best, level = scored[0][0], [new for own in lengths[-1][:_BEAM] for new in longer(own)]
    return _alternated(lengths[::-1])


def _alternated(lists: Sequence[Sequence[T]]) -> list[T]:
    """The first of each list, then the second of each, and so on, without repeats."""
    turns = sorted(((at, own) for items in lists for at, own in enumerate(items)), key=lambda pair: pair[0])
    return list({own.name: own for _, own in turns}.values())
