"""Decision trees as CASE expressions."""

from __future__ import annotations

from itertools import pairwise

from prepline.algorithms.forest import LEAF, Forest
from prepline.export.sql.query import Query, Value
from prepline.program import Expr

# How many trees one layer adds up. Engines limit how deeply a sum may nest.
_TERMS = 50


def trees(query: Query, node: Expr, *args: Value) -> Value:
    """The sum of the trees, in their order."""
    forest: Forest = node.attrs["forest"]
    leaves, literal = node.attrs["leaves"].tolist(), query.dialect.literal

    def goes(at: int, right: bool) -> str:
        x = f"{{{forest.columns[at] + 1}}}"
        if at in forest.members:
            test = (
                f"{x} {'IN' if right else 'NOT IN'} ({', '.join(map(literal, forest.members[at].tolist()))})"
            )
        else:
            test = f"{x} {'>' if right else '<='} {literal(forest.thresholds.item(at))}"
        takes_missing = forest.missing_right[at] == right and node.args[forest.columns[at]].nullable
        return f"{test} OR {x} IS NULL" if takes_missing else test

    def subtree(at: int, stop: int) -> str:
        """Only the smaller side of a split nests, so a tree of any depth needs few levels."""
        cases = []
        while forest.columns[at] != LEAF:
            left, right = forest.children[at].tolist()
            if stop - right < right - left:
                cases.append(f"WHEN {goes(at, True)} THEN {subtree(right, stop)}")
                at, stop = left, right
            else:
                cases.append(f"WHEN {goes(at, False)} THEN {subtree(left, right)}")
                at = right
        leaf = literal(leaves[forest.before[at]])
        return f"CASE {' '.join(cases)} ELSE {leaf} END" if cases else leaf

    terms = [subtree(*ends) for ends in pairwise(forest.roots.tolist())]
    total, columns = query.constant(0.0), list(map(query.name, args))
    for start in range(0, len(terms), _TERMS):
        template = "\n      + ".join(["{0}", *terms[start : start + _TERMS]])
        total = query.name(query.write(f"({template})", total, *columns))
    return total
