"""The columns of a table in the making: their order, their names, and choosing among them."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

from prepline.errors import PreplineError, near_miss, quote
from prepline.program import Column, Expr, ops
from prepline.program.graph import assign_step
from prepline.program.lanes import Lanes
from prepline.program.primitives.categories import levels_of
from prepline.program.program import split_columns
from prepline.steps.selectors import Selector

# A wider block is only ever handled whole.
MAX_OPENED = 20_000


class Layout:
    """Single columns and blocks, by name. Every feature's name is unique.

    An input block stands for its columns until a step wants one of them by itself. Then it is split for good.

    Args:
        reserved: The names of the target and the ids, with what each is.

    Attributes:
        on_split: Is told of the input blocks that were split.
    """

    def __init__(self, columns: Iterable[Column], reserved: Mapping[str, str]) -> None:
        self._columns = {column.name: column for column in columns}
        self.reserved = reserved
        # For each column picked from a block, the block's name, which goes on standing for all of them.
        self._family: dict[str, str] = {}
        self._withheld: dict[str, Expr] = {}
        self.lanes = Lanes()
        self.on_split: Callable[[list[Column]], None] = lambda _: None
        # For each column that is still a lane of an input block, that block's name.
        self._inside: dict[str, str] = {}
        for block in self._columns.values():
            if block.expr.lanewise:
                self._inside.update(dict.fromkeys(block.labels, block.name))

    @property
    def columns(self) -> dict[str, Column]:
        """Every column, with the input blocks split."""
        self.split()
        return self._columns

    def get(self, name: str) -> Column | None:
        """The column or block of this name."""
        if name in self._inside:
            self.split([name])
        return self._columns.get(name)

    def split(self, names: Iterable[str] | None = None) -> None:
        """Make single columns of the input blocks that hold these columns; by default, of all."""
        names = self._inside if names is None else names
        wanted = {self._inside[name] for name in names if name in self._inside} if self._inside else ()
        if not wanted:
            return
        old = self._columns.values()
        blocks = [column for column in old if column.name in wanted]
        new = [split_columns([c], self.lanes) if c.name in wanted else [c] for c in old]
        self._columns = {column.name: column for own in new for column in own}
        self._inside = {name: block for name, block in self._inside.items() if block not in wanted}
        self.on_split(blocks)

    def withhold(self, names: Iterable[str]) -> None:
        """Hide columns from all but the steps that name them. A column that a step replaces is no longer hidden."""
        self._withheld.update({name: self._columns[name].expr for name in names})

    def release(self, names: Collection[str]) -> None:
        """Make features of withheld columns."""
        self._withheld = {name: x for name, x in self._withheld.items() if name not in names}

    def withheld(self) -> list[str]:
        """The columns that are still hidden, and so are no features."""
        return [
            name
            for name, x in self._withheld.items()
            if name in self._columns and self._columns[name].expr is x
        ]

    def select(
        self, columns: str | Sequence[str] | Selector, blocks: bool = False, lanes: bool = False
    ) -> list[str]:
        """The names of the chosen columns.

        A block is opened into columns unless it is wholly chosen, and is allowed: one that a step made by `blocks`,
        and an input block by `lanes`.
        """
        if not isinstance(columns, Selector):
            names = [columns] if isinstance(columns, str) else columns
            if self._inside:
                chosen = set(names)
                self._split_unless_whole(lambda block: [name in chosen for name in block.labels], lanes)
                names = list(dict.fromkeys(self._inside.get(name, name) for name in names))
            return list(dict.fromkeys(found for name in names for found in self._named(name, blocks)))
        named = [name for leaf in columns.leaves() if leaf.op == "names" for name in leaf.args]
        found, hidden = self._matching(columns, named, blocks, lanes), set(self.withheld()).difference(named)
        return [name for name in found if name not in hidden] if hidden else found

    def _split_unless_whole(self, picks: Callable[[Column], list[bool]], lanes: bool) -> None:
        picked = {
            block.labels[0]: picks(block) for block in self._columns.values() if self._is_input_block(block)
        }
        self.split([name for name, own in picked.items() if any(own) and not (lanes and all(own))])

    def _is_input_block(self, column: Column) -> bool:
        return bool(column.labels) and column.labels[0] in self._inside

    def _matching(self, columns: Selector, named: Sequence[str], blocks: bool, lanes: bool) -> list[str]:
        for name in named:
            if name not in self.reserved and name not in self._inside:
                self._named(name, blocks=True)
        by_name = any(leaf.op in ("names", "matches") for leaf in columns.leaves())

        def picks(block: Column) -> list[bool]:
            listed = by_name and (block.expr.width <= MAX_OPENED or self._is_input_block(block))
            return [
                columns.picks((x, block.name), block.expr.kind)
                for x in (block.names if listed else [block.name])
            ]

        if self._inside:
            self._split_unless_whole(picks, lanes)
        for block in [c for c in self._columns.values() if c.expr.width and not self._is_input_block(c)]:
            if any(picked := picks(block)) and not (blocks and all(picked)):
                self._open(block)
        if not by_name:
            kinds = set(map(_kind, self._columns.values()))
            kinds = {kind for kind in kinds if columns.picks((), kind)}
            return [name for name, column in self._columns.items() if _kind(column) in kinds]
        return [
            name
            for name, column in self._columns.items()
            if columns.picks((self._first(column), self._family.get(name, name)), _kind(column))
        ]

    def _first(self, column: Column) -> str:
        return (
            column.names[0]
            if column.expr.width <= MAX_OPENED or self._is_input_block(column)
            else column.name
        )

    def _named(self, name: str, blocks: bool) -> list[str]:
        if name in self._columns:
            column = self._columns[name]
            return (
                self._open(column)
                if column.expr.width and not (blocks or self._is_input_block(column))
                else [name]
            )
        if members := [
            own for own, family in self._family.items() if family == name and own in self._columns
        ]:
            return members
        if (block := self._block_of(name)) is not None:
            self._open(block)
            return [name]
        if name in self.reserved:
            mend = " Use Recipe(target_steps=[…])." if self.reserved[name] == "the target" else ""
            raise PreplineError(
                f"column {quote(name)} is {self.reserved[name]}, which steps cannot use.{mend}"
            )
        known = [label for c in self._columns.values() for label in (c.name, *c.labels[:1000])]
        raise PreplineError(f"there is no column {quote(name)} at this step.{near_miss(name, known)}")

    def _block_of(self, name: str) -> Column | None:
        stem, number = _split(name)
        block = self._columns.get(stem)
        if block and not block.labels and number < block.expr.width:
            return block
        return next((column for column in self._columns.values() if name in column.labels), None)

    def _open(self, block: Column) -> list[str]:
        if block.expr.width > MAX_OPENED:
            raise PreplineError(
                f"column {quote(block.name)} is a block of {block.expr.width:,} features, and a step can work on "
                f"at most {MAX_OPENED:,} of one block. Leave it out of this step, or reduce it with Svd."
            )
        picks = [Column(name, ops.pick(block.expr, index=at)) for at, name in enumerate(block.names)]
        assign_step([column.expr for column in picks], block.expr.step)
        self._family.update(dict.fromkeys(block.names, block.name))
        return [column.name for column in self.replace({block.name: picks})[block.name]]

    def replace(
        self, made: Mapping[str, Sequence[Column]], added: Sequence[Column] = ()
    ) -> dict[str, list[Column]]:
        """Put new columns in the place of old ones, and others at the end. Returns the former, finally named.

        A name that is taken gets a number. Names are settled in sorted order, so column order has no say.
        """
        self.split(made)
        old = self._columns
        if not added and all(
            len(new) == 1 and new[0].name == n and (not new[0].expr.width or self._is_input_block(new[0]))
            for n, new in made.items()
        ):
            old.update({name: new[0] for name, new in made.items()})
            return made  # type: ignore[return-value]
        kept = [column for name, column in old.items() if name not in made]
        stays = {name for name, new in made.items() if any(column.name == name for column in new)}
        taken = _Names([*self.reserved, *stays], kept)
        final = {name: [taken.claim(c, c.name == name) for c in made[name]] for name in sorted(made)}
        columns = [new for name, column in old.items() for new in final.get(name, (column,))]
        columns += [taken.claim(column, False) for column in added]
        self._columns = {column.name: column for column in columns}
        return final

    def features(self) -> list[Column]:
        """Every column but the withheld."""
        if hidden := self.withheld():
            return [column for name, column in self._columns.items() if name not in hidden]
        return list(self._columns.values())

    def exprs(self) -> list[Expr]:
        """The expression of each of the `features`."""
        return [column.expr for column in self.features()]


class _Names:
    """The names in use. A numbered block stands for all of its names without listing them."""

    def __init__(self, names: Collection[str], columns: Sequence[Column]) -> None:
        self._used: set[str] = set()
        # For each stem, the least number that a name in use puts after it.
        self._least: dict[str, float] = {}
        for name in (*names, *(name for column in columns for name in (column.name, *column.labels))):
            self._use(name)
        self._numbered = {c.name: c.expr.width for c in columns if c.expr.width and not c.labels}

    def claim(self, column: Column, owns_name: bool) -> Column:
        name = column.name if owns_name else self._free(column.name)
        if column.expr.width and not column.labels:
            while self._least.get(name, math.inf) < column.expr.width:
                name = self._free(name + "_")
            self._numbered[name] = column.expr.width
        return Column(name, column.expr, tuple(map(self._free, column.labels)))

    def _use(self, name: str) -> None:
        self._used.add(name)
        stem, number = _split(name)
        if number < self._least.get(stem, math.inf):
            self._least[stem] = number

    def _free(self, wanted: str) -> str:
        name, copy = wanted, 1
        while name in self._used or (self._numbered and self._in_block(name)):
            copy += 1
            name = f"{wanted}_{copy}"
        self._use(name)
        return name

    def _in_block(self, name: str) -> bool:
        stem, number = _split(name)
        return number < self._numbered.get(stem, 0)


def _kind(column: Column) -> str:
    """The kind by which selectors know a column. A native category is finished, so that none picks it by kind."""
    return "native" if levels_of(column.expr) else column.expr.kind


def _split(name: str) -> tuple[str, float]:
    """A name's stem, and the number after its last underscore; infinity if that is no number."""
    stem, _, number = name.rpartition("_")
    return stem, int(number[:20]) if number.isdecimal() else math.inf
