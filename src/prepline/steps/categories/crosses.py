"""Combine several columns into one category."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import field
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field

from prepline.algorithms.values import EXACT
from prepline.errors import PreplineError, listed
from prepline.program import CATEGORY, NUMBER, Column, Expr, ops
from prepline.program.primitives.hashing import HashFunction, hash_bucket
from prepline.program.primitives.subsets import renumber
from prepline.steps.base import Columns, Count, Step
from prepline.steps.categories.hashing import Buckets, bucket_use, check_width
from prepline.steps.numbers.edges import frequency_edges
from prepline.steps.table import Table
from prepline.summaries import Counts, Distribution
from prepline.summaries.digests import DigestCounts

# A hashed cross knows a category by this many buckets: digits hold no separator, and databases print these whole.
_DIGITS = 10**15


class Factor(NamedTuple):
    """A column as a code: the place of its label, -1 if it is unseen, or missing."""

    code: Expr
    labels: Sequence[str]


def category_factors(table: Table, columns: Sequence[Expr], names: Sequence[str] = ()) -> list[Factor]:
    """Categories as codes of their training levels. Given the columns' `names`, those levels are a choice."""
    table.learn(*(summaries := [Counts(x) for x in columns]))
    table.training.record.encodes = True
    levels: list[Sequence[str]] = [seen.levels for seen in summaries]
    levels[: len(names)] = [table.choices(name).levels(own) for name, own in zip(names, levels, strict=False)]
    return [Factor(ops.position(x, keys=own), own) for x, own in zip(columns, levels, strict=True)]


def joint_code(factors: Sequence[Factor]) -> Expr:
    """One whole number for each combination of codes, unseen and missing among them."""
    if (size := math.prod(len(factor.labels) + 2 for factor in factors)) > EXACT:
        raise PreplineError(
            f"its columns can be combined in {size:.1e} ways, too many to number. "
            "Add PoolRare before it, or use Cross(buckets=…)."
        )
    terms, stride = [], 1
    for code, labels in reversed(factors):
        terms.append((ops.fill(code, len(labels)) + 1) * stride)
        stride *= len(labels) + 2
    return ops.total(terms)


def _label(text: str) -> str:
    """A level as part of a combination's name, such that no two combinations read alike."""
    return "\\missing" if text == "missing" else text.replace("\\", "\\\\").replace("|", "\\|")


class Cross(Step):
    """Add `<a>_x_<b>`: the combination of two or more columns, which stay in the table.

    Numbers are first cut into bins of equal frequency. Missing is a level of its own. Without `buckets`,
    each training combination is its own feature, such as `size_x_tree_S|oak`, and any other gives all
    zeros, index -1, or the category "other". Levels are never pasted together, so ("a_b", "c") and
    ("a", "b_c") differ.

    Args:
        columns: Two or more.
        bins: The most bins for a number.
        min_count: A combination in fewer training rows is treated as unseen.
        buckets: Hash the combination into this many, so that an unseen one has a bucket too.
        function: The hash function, as in `Hash`.
        output: "indicators", an "index", or a "category" for a later encoder.

    Examples:
        >>> prep = pp.Recipe([pp.Cross(["size", "tree"])]).fit({"size": ["S", "L"], "tree": ["oak", "elm"]})
        >>> prep.features
        ['size', 'tree', 'size_x_tree_L|elm', 'size_x_tree_S|oak']
    """

    columns: Columns = field(kw_only=False)
    bins: Annotated[int, Field(ge=2, le=10_000)] = 10
    min_count: Count = 1
    buckets: Buckets | None = None
    function: HashFunction = "farm"
    output: Literal["indicators", "index", "category"] = "indicators"

    def check(self) -> None:
        check_width(self.buckets or 1, self.output)
        if self.buckets and self.min_count > 1:
            raise PreplineError("a hashed cross keeps no counts. Give min_count or buckets, and not both.")

    def fit(self, table: Table) -> None:
        names = table.select(self.columns)
        names = names if isinstance(self.columns, tuple) else sorted(names)
        if len(names) < 2:
            raise PreplineError(f"it needs two or more columns, and was given {listed(names) or 'none'}.")
        numbers = {name: Distribution(table[name]) for name in names if table[name].kind == NUMBER}
        texts = {name: table.read(name, CATEGORY) for name in names if name not in numbers}
        table.learn(*numbers.values())
        factors = {name: self._binned(table, name, seen) for name, seen in numbers.items()}
        title = "_x_".join(names)
        if self.buckets:
            codes = {
                name: hash_bucket(x, buckets=_DIGITS, function=self.function) for name, x in texts.items()
            }
            codes |= {name: factor.code for name, factor in factors.items()}
            made = self._hashed(table, title, [codes[name] for name in names], self.buckets)
        else:
            factors.update(
                zip(texts, category_factors(table, list(texts.values()), list(texts)), strict=True)
            )
            made = self._listed(table, title, [factors[name] for name in names])
        table.replace({}, added=made, checked=False)

    def _binned(self, table: Table, name: str, seen: Distribution) -> Factor:
        edges = table.choices(name).cuts(frequency_edges(seen, self.bins))
        table.learned(name, edges=list(map(float, edges)))
        return Factor(ops.bucket(table[name], edges=edges), [f"bin{at}" for at in range(len(edges) + 1)])

    def _hashed(self, table: Table, title: str, codes: Sequence[Expr], buckets: int) -> list[Column]:
        parts = [ops.to_text(ops.fill(code, -1)) for code in codes]
        key = ops.concat(parts[0], *(piece for part in parts[1:] for piece in ("_", part)))
        table.learn(seen := DigestCounts(key, self.function))
        table.learned(title, **bucket_use(seen, buckets))
        index = hash_bucket(key, buckets=buckets, function=self.function)
        if self.output == "indicators":
            return [Column(title, ops.indicators(index, width=buckets))]
        return [Column(title, index if self.output == "index" else ops.to_text(index))]

    def _listed(self, table: Table, title: str, factors: Sequence[Factor]) -> list[Column]:
        joint = joint_code(factors)
        table.learn(seen := Counts(ops.to_text(joint)), originals=self.min_count > 1)
        least = self.min_count if self.min_count > 1 else 0  # A row may weigh less than 1.
        fresh = sorted(int(code) for code, count in seen.counts.items() if count >= least)
        kept = np.array(table.choices(title).quietly("codes", fresh))
        table.choices(title).value("combinations", len(fresh))
        table.learned(title, combinations=len(kept), rare=len(seen.counts) - len(fresh))
        if not len(kept):
            table.note(f"No combination is in {self.min_count:,} rows, so nothing is added.")
            return []
        index = renumber(joint, kept)
        if self.output == "index":
            return [Column(title, index)]
        spelled = [["", *map(_label, factor.labels), "missing"] for factor in factors]
        places = np.unravel_index(kept, [len(own) for own in spelled])
        parts = [[own[at] for at in place.tolist()] for own, place in zip(spelled, places, strict=True)]
        labels = list(map("|".join, zip(*parts, strict=True)))
        if self.output == "category":
            return [Column(title, ops.text_element(index + 1, values=["other", *labels]))]
        names = tuple(f"{title}_{label}" for label in labels)
        return [Column(title, ops.indicators(index, width=len(kept)), names)]
