"""Features from cells that hold lists: real ones, or text with a separator."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Annotated, Any, get_args

from pydantic import Field

from prepline.algorithms.values import BLANKS, PLAIN_NUMBER
from prepline.errors import PreplineError
from prepline.program import CATEGORY, LIST, Expr
from prepline.program.primitives import lists as primitives
from prepline.program.primitives.lists import OF_TEXT, ListStatistic, Weighting
from prepline.steps.base import Count, Share
from prepline.steps.categories.encoding import common_levels
from prepline.steps.column import Block, Built, ColumnStep
from prepline.steps.selectors import lists
from prepline.steps.table import Table
from prepline.summaries import Counts
from prepline.summaries.items import ItemCounts

MAX_POSITIONS = 1000


def _are_numbers(items: Iterable[str]) -> bool:
    """Whether there are some, and all are plain numbers. Leading zeros and many digits mark a code."""
    texts = [text for text in map(str.strip, items) if text.lower() not in BLANKS]
    whole = [digits for text in texts if (digits := text.lstrip("+-")).isdigit()]
    codes = any(len(digits) > 15 or (digits[0] == "0" and digits[1:]) for digits in whole)
    return bool(texts) and not codes and all(map(PLAIN_NUMBER.fullmatch, texts))


class _ListStep(ColumnStep):
    """A step for lists. A text column that it is given by name is split."""

    separator: Annotated[str, Field(min_length=1)] = ","

    natural = lists()

    def chosen(self, table: Table) -> dict[str, Expr]:
        return {
            name: table[name]
            if table[name].kind == LIST
            else primitives.split_list(table.read(name, CATEGORY), separator=self.separator)
            for name in table.select(self.columns, self.natural)
        }

    def needs(self, x: Expr) -> Any:
        return ItemCounts(x)


class MultiHot(_ListStep):
    """One feature for each item of the training lists, named `<column>_<item>`.

    Unseen, rare and missing items are ignored. An empty or missing list gives zeros.

    Args:
        separator: What a text column is split at. Space around an item is dropped.
        weighting: "presence" gives indicators, "count" how often the item is in the list, and "share"
            that count over the list's length.
        min_count: Items in fewer rows are left out.
        min_share: So are items in a smaller share of the rows.
        max_levels: And all but this many of the commonest.

    Examples:
        >>> prep = pp.Recipe([pp.MultiHot("genre")]).fit({"genre": ["Drama, War", "Comedy"]})
        >>> prep.features, prep.apply_row({"genre": "War,Comedy"})
        (['genre_Comedy', 'genre_Drama', 'genre_War'], array([1., 0., 1.]))
    """

    weighting: Weighting = "presence"
    min_count: Count = 1
    min_share: Share = 0.0
    max_levels: Count | None = None

    total = True
    counts_rows = True

    def build(self, x: Expr, seen: ItemCounts) -> Built:
        common = common_levels(seen, self.min_count, self.min_share, self.max_levels)
        keys = self.choices.levels((item for item in seen.levels if item in common), "item")
        self.learned(items=len(seen.counts), left_out=len(seen.counts.keys() - keys))
        if not keys:
            self.note("has no item to encode, and gives no feature.")
            return None
        return Block(primitives.count_items(x, keys=keys, weighting=self.weighting), keys)


class ListStats(_ListStep):
    """Statistics of each list, named `<column>_<statistic>`.

    Missing items are passed over. An empty list has a length and a sum of 0, and a missing mean, least
    and greatest. A missing list gives missing. Where numbers are needed, any other item rejects the row.

    Args:
        separator: What a text column is split at.
        stats: Any of "length", "distinct", "sum", "mean", "min" and "max". By default the first two, or
            all if the training items are numbers.

    Examples:
        >>> prep = pp.Recipe([pp.ListStats(stats=["length", "mean"])]).fit({"prices": [[1, 2], [5]]})
        >>> prep.apply_row({"prices": [2, 4, 9]})
        array([3., 5.])
    """

    stats: ListStatistic | Annotated[Sequence[ListStatistic], Field(min_length=1)] | None = None

    def needs(self, x: Expr) -> ItemCounts | None:
        return None if self.stats else ItemCounts(x)

    def build(self, x: Expr, seen: ItemCounts) -> Built:
        stats: Any = self.stats or (
            get_args(ListStatistic) if self.choices.value("numbers", _are_numbers(seen.counts)) else OF_TEXT
        )
        names = [stats] if isinstance(stats, str) else stats
        return {stat: primitives.list_statistic(x, stat=stat) for stat in names}


class Unpack(_ListStep):
    """One column for each position in the lists, named `<column>_0`, `<column>_1` and so on.

    A shorter list gives missing, and items beyond the last position are ignored. A position whose training
    items are all numbers becomes a number, and any other item there rejects the row. The rest are categories.

    Args:
        separator: What a text column is split at.
        positions: How many. By default, as many as the longest training list has.

    Examples:
        >>> prep = pp.Recipe([pp.Unpack("seat", separator="/")]).fit({"seat": ["B/12", "C/7"]})
        >>> prep.apply({"seat": ["A/3"]}).row(0, named=True)
        {'seat_0': 'A', 'seat_1': 3.0}
    """

    positions: Annotated[int, Field(ge=1, le=MAX_POSITIONS)] | None = None

    def needs(self, x: Expr) -> ItemCounts | None:
        return None if self.positions else ItemCounts(x)

    def build(self, x: Expr, seen: ItemCounts) -> Built:
        size = self.positions or self.choices.value("positions", int(seen.longest))
        if size > MAX_POSITIONS:
            raise PreplineError(
                f"a list has {size:,} items, and at most {MAX_POSITIONS:,} are unpacked. Give positions."
            )
        self.learned(positions=size)
        items = [primitives.list_item(x, index=at) for at in range(size)]
        self.table.learn(*(held := [Counts(item) for item in items]))
        return {
            str(at): primitives.item_number(item)
            if self.choices.value(f"numbers at {at}", _are_numbers(own.counts))
            else item
            for at, (item, own) in enumerate(zip(items, held, strict=True))
        }
