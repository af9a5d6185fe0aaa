"""Give a linear model curves and interactions."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import combinations, combinations_with_replacement, pairwise, product
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from prepline.errors import PreplineError
from prepline.program import NUMBER, Column, Expr, ops
from prepline.steps.base import Columns
from prepline.steps.column import Built, ColumnStep, SelectingStep
from prepline.steps.numbers.ranks import require_finite_range
from prepline.steps.table import Table
from prepline.summaries import Extent, Quantiles
from prepline.summaries.quantiles import between

MAX_PRODUCTS = 20_000
Degree = Annotated[int, Field(ge=2, le=10)]


def _add_products(
    table: Table, inputs: Mapping[str, Expr], terms: Iterable[tuple[str, ...]], count: int
) -> None:
    """Add a feature for each tuple of names, of which there are `count`."""
    if count > MAX_PRODUCTS:
        raise PreplineError(
            f"it would make {count:,} features, and makes at most {MAX_PRODUCTS:,}. "
            "Choose fewer columns, or a lower degree."
        )
    made: dict[tuple[str, ...], Expr] = {(name,): x for name, x in inputs.items()}
    added = []
    for term in terms:
        for size in range(2, len(term) + 1):
            if term[:size] not in made:
                made[term[:size]] = made[term[: size - 1]] * inputs[term[size - 1]]
        factors = [name if times == 1 else f"{name}_pow{times}" for name, times in Counter(term).items()]
        added.append(Column("_x_".join(factors), made[term]))
    table.replace({}, added)


class Polynomial(SelectingStep):
    """Add the powers and products of columns, named as in `a_pow2` and `a_x_b`. The columns stay.

    A product is missing where a factor is, and one that overflows rejects its row.

    Args:
        degree: The most factors in a product.
        interactions: False adds only each column's own powers.

    Examples:
        >>> prep = pp.Recipe([pp.Polynomial()]).fit({"a": [1], "b": [1]})
        >>> prep.features, prep.apply_row({"a": 2, "b": 3})
        (['a', 'b', 'a_pow2', 'a_x_b', 'b_pow2'], array([2., 3., 4., 6., 9.]))
    """

    degree: Degree = 2
    interactions: bool = True

    def fit(self, table: Table) -> None:
        inputs = self.chosen(table)
        groups = [sorted(inputs)] if self.interactions else [[name] for name in sorted(inputs)]
        sizes = range(2, self.degree + 1)
        terms = (term for names in groups for n in sizes for term in combinations_with_replacement(names, n))
        count = sum(math.comb(len(names) + n - 1, n) for names in groups for n in sizes)
        _add_products(table, inputs, terms, count)


class Interact(SelectingStep):
    """Add the products of different columns, named as in `a_x_b`. The columns stay.

    A product is missing where a factor is, and one that overflows rejects its row. For two categories, use
    `Cross`.

    Args:
        by: Multiply each column by each of these, such as the indicators of a category, and not by each other.
        degree: The most factors in a product, without `by`.

    Examples:
        >>> steps = [pp.OneHot("zone"), pp.Interact("area", by="zone")]
        >>> pp.Recipe(steps).fit({"area": [50, 80], "zone": ["n", "s"]}).features
        ['area', 'zone_n', 'zone_s', 'area_x_zone_n', 'area_x_zone_s']
    """

    by: Columns = None
    degree: Degree = 2

    def check(self) -> None:
        if self.by is not None and self.degree != 2:
            raise PreplineError("give by or degree, and not both.")

    def fit(self, table: Table) -> None:
        inputs = self.chosen(table)
        names, sizes = sorted(inputs), range(2, self.degree + 1)
        if self.by is None:
            terms = (term for size in sizes for term in combinations(names, size))
            _add_products(table, inputs, terms, sum(math.comb(len(names), size) for size in sizes))
            return
        others = {name: table.read(name, NUMBER) for name in sorted(table.select(self.by))}
        # Two columns that are on both sides are multiplied once.
        pairs = ((a, b) for a, b in product(names, others) if a < b or a not in others or b not in inputs)
        _add_products(table, inputs | others, pairs, len(names) * len(others))


class Spline(ColumnStep):
    """Replace a number with its B-spline basis: `knots + degree - 1` features that sum to 1.

    Beyond the outer knots the features stay as they are there. Tied knots count once, and a constant or
    empty column is dropped.

    Args:
        knots: How many, counting those at the ends of the training range.
        degree: 1 for straight pieces, and 3 for cubic ones.
        by: Space the knots by "frequency" or by "width".

    Examples:
        >>> pp.Recipe([pp.Spline(knots=3, degree=1)]).fit({"x": [0, 4, 8]}).apply_row({"x": 1})
        array([0.75, 0.25, 0.  ])
    """

    knots: Annotated[int, Field(ge=2, le=200)] = 5
    degree: Annotated[int, Field(ge=1, le=5)] = 3
    by: Literal["frequency", "width"] = "frequency"

    total = True

    def needs(self, x: Expr) -> Extent | Quantiles:
        return Extent(x) if self.by == "width" else Quantiles(x, np.linspace(0, 1, self.knots).tolist())

    def build(self, x: Expr, seen: Extent | Quantiles) -> Built:
        if isinstance(seen, Extent):
            knots = np.unique(between(seen.min, seen.max, np.linspace(0, 1, self.knots)))
        else:
            knots = np.unique(seen.values)
        knots = self.choices.cuts(knots, "knots")
        self.learned(knots=knots.tolist())
        if len(knots) < 2:
            self.note("has no spread, and is dropped.")
            return None
        require_finite_range(knots[0], knots[-1])
        # From 0 to 1, where the knots added beyond the ends cannot overflow.
        span = knots[-1] - knots[0]
        share = (ops.clip(x, knots[0], knots[-1]) - knots[0]) / span
        basis = _basis(share, np.unique(((knots - knots[0]) / span).round(12)), self.degree)
        return {f"spline{index}": feature for index, feature in enumerate(basis)}


def _basis(x: Expr, knots: np.ndarray, degree: int) -> list[Expr]:
    """The Cox-de Boor recursion, for `x` inside the knots, which go on beyond both ends at the same spacing."""
    beyond = np.arange(1, degree + 1)
    before, after = knots[0] - (knots[1] - knots[0]) * beyond, knots[-1] + (knots[-1] - knots[-2]) * beyond
    t = np.concatenate([before[::-1], knots, after]).tolist()
    offsets = [x - knot for knot in t]
    ramps = [ops.clip(offsets[i] / (t[i + 1] - t[i]), 0.0, 1.0) for i in range(degree, len(t) - degree - 1)]
    basis = [1 - ramps[0], *(up - down for up, down in pairwise(ramps)), ramps[-1]]
    for order in range(2, degree + 1):
        # Each function hands a growing share of itself to the next, and keeps the rest.
        handed = [b * (offsets[i] / (t[i + order] - t[i])) for i, b in enumerate(basis, degree - order + 1)]
        kept = [b - share for b, share in zip(basis, handed, strict=True)]
        basis = [kept[0], *(a + b for a, b in zip(handed[:-1], kept[1:], strict=True)), handed[-1]]
    return basis
