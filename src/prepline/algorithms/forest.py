"""Decision trees as flat arrays, and the sum of their leaves for many rows at once."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from prepline.algorithms.native import Kernel
from prepline.threads import run_all

LEAF = -1
# The most cells in the table that says which way each category goes at each split.
MAX_CELLS = 2**28
# Rows go through a kernel in tiles. A piece is an odd number of them, so that its columns share no cache set.
_TILE = 32
_PIECE = 65 * _TILE
# Up to this many splits in an average tree, testing them all with vector instructions beats following one path.
_FEW_SPLITS = 100
# How many trees NumPy walks together.
_GROUP = 64

# `leaf` is the leftmost leaf that a row can still reach. In preorder, a row is at a split exactly when that is the
# split's own leftmost leaf.
_SCAN = Kernel("""
def scan(
    count, rows, trees, width, x, out, at, places, thresholds, offsets, table, values, before, roots, splits, rights
):
    for i in range(0, rows, 32):
        for tree in range(trees):
            leaf = (at[0:0 + 32] & 0) + before[roots[tree]]
            stop = roots[tree + 1] - before[roots[tree + 1]]
            for split in range(roots[tree] - before[roots[tree]], stop):
                node = splits[split]
                j = places[node] * rows + i
                right = x[j:j + 32] > thresholds[node]
                if offsets[node]:
                    right = table[offsets[node] + int(x[j:j + 32])] != 0
                leaf = rights[split] if right and leaf == node - split else leaf
            for lane in range(width):
                j = lane * rows + i
                out[j:j + 32] += values[leaf * width + lane]
""")
# A leaf leads to itself, so a tile's rows step together until none moves, and no branch depends on a threshold.
_WALK = Kernel("""
def walk(count, rows, trees, width, x, out, at, places, thresholds, offsets, table, values, before, roots, children):
    for tree in range(trees):
        for i in range(0, rows, 32):
            at[0:0 + 32] = roots[tree]
            moved = 1
            while moved:
                moved = 0
                for row in range(32):
                    node = at[row]
                    value = x[places[node] * rows + i + row]
                    right = value > thresholds[node]
                    if offsets[node]:
                        right = table[offsets[node] + int(value)] != 0
                    child = children[2 * node + right]
                    at[row] = child
                    moved |= child ^ node
            for lane in range(width):
                j = lane * rows + i
                out[j:j + 32] += values[before[at[0:0 + 32]] * width + lane]
""")
# One row, whose total replaces its first value. Each node has four links: its column, and where a low, a high and a
# missing value go. A leaf leads to itself, so that eight trees step together until none moves.
_ONE_ROW = Kernel("""
def one_row(count, x, roots, links, numbers, leaves):
    total = 0.0
    tree = 0
    while roots[tree] >= 0:
        leaves[0:0 + 8] = roots[tree:tree + 8]
        moved = 1
        while moved:
            moved = 0
            for lane in range(8):
                node = leaves[lane]
                value = x[links[4 * node]]
                child = links[4 * node + 1 + (value > numbers[node]) + 2 * (value != value)]
                leaves[lane] = child
                moved |= child ^ node
        for lane in range(8):
            total += numbers[leaves[lane]]
        tree += 8
    x[0] = total
""")


def is_forest(
    arguments: int,
    columns: np.ndarray,
    thresholds: np.ndarray,
    missing_right: np.ndarray,
    sizes: np.ndarray,
    members: np.ndarray,
    values: np.ndarray,
) -> bool:
    """Whether arrays are what `Forest` takes. Its compiled loops check no bounds, and rely on this alone."""

    def whole(array: np.ndarray, low: int, high: int) -> bool:
        return bool(((array >= low) & (array <= high) & (array == np.floor(array))).all())

    if columns.ndim != 1 or not columns.size or not whole(columns, LEAF, arguments - 1):
        return False
    # Each whole tree has one more leaf than it has splits, so the last ends at a new low.
    balance = np.cumsum(np.where(columns == LEAF, -1, 1))
    splits = int((columns != LEAF).sum())
    return bool(
        balance[-1] < balance[:-1].min(initial=0)
        and thresholds.shape == missing_right.shape == sizes.shape == (splits,)
        and values.ndim == 2
        and len(values) == len(columns) - splits
        and whole(missing_right, 0, 1)
        and whole(sizes, 0, members.size)
        and members.shape == (sizes.sum(),)
        and all(np.isfinite(array).all() for array in (thresholds, members, values))
        and np.abs(values).max(initial=0) < np.finfo(np.float64).max / len(values)
        and np.count_nonzero(sizes) * (len(np.unique(members)) + 2) <= MAX_CELLS
    )


class Forest:
    """Binary trees, one after another, each in preorder: a split, its left subtree, and then its right one.

    That order alone gives the shape. No link is stored, so none can point backwards or out of its tree.

    Args:
        columns: For each node, the column that it tests, or `LEAF`.
        thresholds: For each split. A value above it goes right.
        missing_right: For each split, whether a missing value goes right.
        sizes: For each split, how many of `members` are its own. If it has any, they go right in place of the
            values above the threshold.
        values: A row for each leaf.

    Attributes:
        before: For each node, the number of leaves before it, which is a leaf's row in `values`.
        roots: The first node of each tree, and then the number of nodes.
        children: For each node, its left and right child. Those of a leaf are the leaf itself.
        thresholds: Like `missing_right` and `members`, this is held for each node.
    """

    def __init__(
        self,
        columns: np.ndarray,
        thresholds: np.ndarray,
        missing_right: np.ndarray,
        sizes: np.ndarray,
        members: np.ndarray,
        values: np.ndarray,
    ) -> None:
        self.columns, self.values = columns.astype(np.int64), np.ascontiguousarray(values)
        nodes, self.splits = np.arange(len(columns)), np.flatnonzero(columns != LEAF)
        self.before = np.append(0, np.cumsum(columns == LEAF))
        balance = np.arange(len(columns) + 1) - 2 * self.before
        self.roots = np.flatnonzero(np.diff(np.minimum.accumulate(balance), prepend=1))
        # A left subtree ends where the balance of splits and leaves is next what it was at the split.
        order, following = np.argsort(balance, kind="stable"), np.zeros_like(balance)
        following[order[:-1]] = order[1:]
        self.children = np.column_stack([nodes, nodes])
        self.children[self.splits] = np.column_stack([self.splits + 1, following[self.splits]])
        self.thresholds, self.missing_right = np.zeros(len(nodes)), np.zeros(len(nodes), bool)
        self.thresholds[self.splits], self.missing_right[self.splits] = thresholds, missing_right
        own = np.split(members, np.cumsum(sizes[sizes > 0]).astype(np.intp))
        self.members = dict(zip(self.splits[sizes > 0].tolist(), own, strict=False))
        self.trees = len(self.roots) - 1

    def totals(self, columns: Sequence[Any]) -> np.ndarray:
        """For each row, the sum of the leaves that it reaches, added in the order of the trees."""
        height = max(len(column) for column in columns if np.ndim(column))
        columns, tests = [np.broadcast_to(column, height) for column in columns], self._tests
        out = np.empty((self.values.shape[1], height))

        def run(start: int) -> None:
            rows = slice(start, min(start + _PIECE, height))
            out[:, rows] = self._piece(tests.inputs(columns, rows))[:, : rows.stop - start]

        run_all(run, range(0, height, _PIECE))
        return out.T

    def for_one_row(self, plain: Callable[..., np.ndarray]) -> Callable[..., np.ndarray]:
        """What `plain` gives for a row's values, by a compiled loop once that has been called often enough."""
        if self.members or self.values.shape[1] > 1 or not self.splits.size:
            return plain
        # A last leaf of zero fills up the last group of eight trees.
        last, is_leaf = len(self.columns), self.columns == LEAF
        missing = np.where(self.missing_right, self.children[:, 1], self.children[:, 0])
        links = np.append(np.column_stack([self.columns.clip(0), self.children, missing]), [0, *[last] * 3])
        numbers = np.append(np.where(is_leaf, self.values[self.before[:-1], 0], self.thresholds), 0.0)
        tables = np.append(self.roots[:-1], [*[last] * (-self.trees % 8), -1]), links, numbers
        types = (numbers.dtype, *(table.dtype for table in tables), links.dtype)

        def total(*row: float) -> np.ndarray:
            args = [x := np.array(row, np.float64), *tables, np.empty(8, np.int64)]
            if function := _ONE_ROW.ready(types):
                function(last, *args)
            else:
                _ONE_ROW.run(last, args, lambda: x.__setitem__(0, plain(*row)[0]))
            return x[:1]

        return total

    @cached_property
    def _tests(self) -> _Tests:
        return _Tests(self)

    @cached_property
    def _kernel(self) -> tuple[Kernel, list[np.ndarray]]:
        tests = self._tests
        shared: list[Any] = [
            tests.places,
            self.thresholds,
            tests.offsets,
            tests.table,
            self.values,
            self.before,
            self.roots,
        ]
        if len(self.splits) > _FEW_SPLITS * self.trees:
            return _WALK, [*shared, self.children]
        return _SCAN, [*shared, self.splits, self.before[self.children[self.splits, 1]]]

    def _piece(self, x: np.ndarray) -> np.ndarray:
        (kernel, arrays), rows, width = self._kernel, x.shape[1], self.values.shape[1]
        out = np.zeros((width, rows))
        args = [rows, self.trees, width, x, out, np.zeros(_TILE, np.int64), *arrays]
        # The work grows with the forest too, so even a few rows are worth a compiled call.
        kernel.run(rows * len(self.columns), args, lambda: self._add_leaves(x, out))
        return out

    def _add_leaves(self, x: np.ndarray, out: np.ndarray) -> None:
        tests, rows = self._tests, x.shape[1]
        for start in range(0, self.trees, _GROUP):
            at = self.roots[:-1][start : start + _GROUP].repeat(rows)
            paths = np.arange(len(at))
            while len(paths := paths[self.columns.take(at.take(paths)) != LEAF]):
                nodes = at.take(paths)
                values = x.take(tests.places.take(nodes) * rows + paths % rows)
                right = values > self.thresholds.take(nodes)
                if self.members:
                    listed = np.flatnonzero(offsets := tests.offsets.take(nodes))
                    right[listed] = tests.table.take(offsets[listed] + values[listed].astype(np.intp))
                at[paths] = self.children.take(2 * nodes + right)
            for leaves in self.before.take(at).reshape(-1, rows):
                out += self.values.take(leaves, axis=0).T


class _Tests:
    """The splits, restated so that none has a case for missing values.

    A column is read in up to three ways: as it is, where a missing value is above no threshold; with infinity
    for a missing value; or as a code for each category.

    Attributes:
        places: For each node, the row of `inputs` that it tests.
        offsets: For each split by category, where its part of `table` starts; else 0.
        table: Whether each code goes right. The last two codes are for other values and for missing ones.
    """

    _PLAIN, _FILLED, _CODED = range(3)

    def __init__(self, forest: Forest) -> None:
        self._known = np.unique(np.concatenate([[], *forest.members.values()]))
        self.table = np.zeros((len(forest.members) + 1, len(self._known) + 2), np.uint8)
        self.offsets = np.zeros(len(forest.columns), np.int64)
        ways = np.where(forest.missing_right, self._FILLED, self._PLAIN)
        for row, (node, members) in enumerate(forest.members.items(), 1):
            self.table[row, self._known.searchsorted(members)] = 1
            self.table[row, -1] = forest.missing_right[node]
            self.offsets[node], ways[node] = row * self.table.shape[1], self._CODED
        readings, places = np.unique((3 * forest.columns + ways)[forest.splits], return_inverse=True)
        self._readings = [divmod(reading, 3) for reading in readings.tolist()]
        self.places = np.zeros(len(forest.columns), np.int64)
        self.places[forest.splits] = places

    def inputs(self, columns: Sequence[np.ndarray], rows: slice) -> np.ndarray:
        """Each reading of each column for some rows, padded to whole tiles."""
        count = rows.stop - rows.start
        x = np.zeros((len(self._readings) or 1, count + -count % _TILE))
        for own, (column, way) in zip(x[:, :count], self._readings, strict=False):
            values = columns[column][rows]
            if way == self._PLAIN:
                own[:] = values
            elif way == self._FILLED:
                np.fmin(values, np.inf, out=own)
            else:
                codes = self._known.searchsorted(values)
                found = self._known.take(codes, mode="clip") == values
                own[:] = np.where(found, codes, len(self._known) + (values != values))
        return x
