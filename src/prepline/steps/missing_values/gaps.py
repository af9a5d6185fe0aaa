"""Act on where the gaps are: mark them, or drop the columns that have too many."""

from __future__ import annotations

from collections import Counter, defaultdict
from typing import Literal

from prepline.errors import listed, quote
from prepline.program import BOOLEAN, NUMBER, Column, Expr, ops
from prepline.steps.base import Share
from prepline.steps.column import SelectingStep
from prepline.steps.missing_values.imputation import gappy_columns
from prepline.steps.selectors import everything
from prepline.steps.table import Table
from prepline.summaries import Total
from prepline.summaries.counts import Gaps

# The indicators of a wider block are not compared with new ones.
_MAX_COMPARED = 256
# Among many equal indicators, comparing each with the first few is enough.
_MAX_ALIKE = 4


class _GapStep(SelectingStep):
    """Looks at the gaps of any kind of column."""

    natural = everything()

    def gaps(self, table: Table) -> dict[str, Gaps]:
        """The gaps of each chosen column that can have some."""
        names = gappy_columns(table, self.columns, self.natural)
        gaps = {name: Gaps(table[name]) for name in names if table[name].nullable}
        table.learn(*gaps.values())
        return gaps


class DropMissingColumns(_GapStep):
    """Drop the columns that have too many gaps in training. Applying then does not need them.

    Args:
        how: A share: a column goes when more than that share of it is missing. Or "any", or "all".

    Examples:
        >>> table = {"a": [1, None, None], "b": [1, 2, None]}
        >>> pp.Recipe([pp.DropMissingColumns()]).fit(table).inputs
        ['b']
    """

    how: Literal["any", "all"] | Share = 0.5

    def fit(self, table: Table) -> None:
        shares = {name: seen.total and seen.total / seen.rows for name, seen in self.gaps(table).items()}
        most = 0.0 if isinstance(self.how, str) else self.how
        enough = [
            name for name, share in shares.items() if (share < 1 if self.how == "all" else share <= most)
        ]
        kept = table.choices().names(enough, "column")
        dropped = [name for name in shares if name not in kept]
        for name in dropped:
            table.learned(name, missing_share=shares[name])
        if dropped:
            table.note(f"Dropped {listed(dropped)}.")
        table.drop(dropped)


class MissingIndicator(_GapStep):
    """Add `<column>_missing` for each column that had gaps in training, and keep the column.

    It adds none that, on the training rows, repeats another column or is its opposite. Of columns that are
    always missing together, the first by name gets the indicator.

    Args:
        always: Add one for every column that can be missing, whatever training holds.

    Examples:
        >>> table = {"height": [1.7, None, 1.8], "weight": [60, None, 80], "age": [20, 30, 40]}
        >>> pp.Recipe([pp.MissingIndicator()]).fit(table).features
        ['height', 'height_missing', 'weight', 'age']
    """

    always: bool = False

    def fit(self, table: Table) -> None:
        gaps = self.gaps(table)
        flags = {
            name: ops.is_missing(table[name]) for name in sorted(gaps) if self.always or gaps[name].total
        }
        repeats = _repeats(table, *_suspects(table, flags, gaps)) if flags and not self.always else {}
        for name, other in repeats.items():
            table.note(f"{quote(name)} gets no indicator, since {quote(other)} says the same.")
        marked = sorted(table.choices().names(flags.keys() - repeats.keys(), "indicator").intersection(gaps))
        table.replace(
            {
                name: [Column(name, table[name]), Column(f"{name}_missing", ops.is_missing(table[name]))]
                for name in marked
            }
        )


def _suspects(
    table: Table, flags: dict[str, Expr], gaps: dict[str, Gaps]
) -> tuple[dict[str, Expr], dict[str, Expr]]:
    """The new indicators, and the features without gaps, that split the rows into parts of the same sizes."""
    existing = {name: x for name, x in _existing(table).items() if name not in flags}
    ones = {name: Total(x == 1) for name, x in existing.items()}
    table.learn(*ones.values())
    # Sums of weights differ by their rounding.
    sizes = {name: f"{min(s.total, s.rows - s.total):.9g}" for name, s in (gaps | ones).items()}
    shared = Counter(sizes[name] for name in (*flags, *existing))
    flags = {name: flag for name, flag in flags.items() if shared[sizes[name]] > 1}
    wanted = {sizes[name] for name in flags}
    return flags, {name: x for name, x in existing.items() if sizes[name] in wanted}


def _repeats(table: Table, flags: dict[str, Expr], existing: dict[str, Expr]) -> dict[str, str]:
    """For each indicator that adds nothing, the column that it repeats."""
    if not flags:
        return {}
    # Equal columns have equal sums of random whole weights. Only those with equal sums are then compared.
    weight = ops.floor(table.training.draw() * 2**20) + 1
    sums = {
        x: Total(ops.where(x == 1, weight, 0)).unweighted() for x in [*existing.values(), *flags.values()]
    }
    table.learn(whole := Total(weight).unweighted(), *sums.values())
    alike: dict[float, list[tuple[str, Expr]]] = defaultdict(list)
    for name, x in existing.items():
        alike[sums[x].total].append((name, x))
    differences = []
    for name, flag in flags.items():
        total = sums[flag].total
        for others, wanted in ((alike[total], flag), (alike[whole.total - total], ~flag)):
            for other, x in others[:_MAX_ALIKE]:
                differences.append((name, other, Total(ops.fill(x != wanted, True))))
        alike[total].append((f"{name}_missing", flag))
    table.learn(*(seen for _, _, seen in differences))
    return {name: other for name, other, seen in reversed(differences) if not seen.total}


def _existing(table: Table) -> dict[str, Expr]:
    """The features that could hold nothing but zeros and ones, by name."""
    found = {}
    for column in table.layout.columns.values():
        x = column.expr
        if not x.width and x.kind in (NUMBER, BOOLEAN):
            found[column.name] = x
        elif x.kind == BOOLEAN and x.width <= _MAX_COMPARED:
            found.update({name: ops.pick(x, index=at) for at, name in enumerate(column.names)})
    return dict(sorted(found.items(), key=lambda item: item[0]))
