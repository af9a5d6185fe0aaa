"""Refuse a program that a target cannot compute as Python does, and say what to use instead."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from prepline.errors import PreplineError, listed
from prepline.program import BYTES, LIST, Expr, Program
from prepline.program.graph import fields

_ELSEWHERE = "Do this step before the export, or leave it out: pp.auto(portable=True) keeps to what exports."


def require_rules(
    program: Program, nodes: Sequence[Expr], has_rule: Callable[[Expr], bool], target: str
) -> None:
    """Refuse, in the name of the earliest step at fault, unless the target has a rule for every node."""
    lacking = [node for node in nodes if node.kind in (LIST, BYTES) or not has_rule(node)]
    if not lacking:
        return
    held = set(lacking)
    # An input belongs to no step, so the step that first uses it answers for it.
    users = [node for node in nodes if node.step >= 0 and node.args and held & {node, *node.args}]
    node = min(users, key=lambda node: node.step, default=lacking[0])
    columns = listed(dict.fromkeys(field.name for field in fields([node])), 3)
    if node.op == "input":
        raise PreplineError(
            f"Column {columns} holds {node.kind.rstrip('s')}s, which {target} cannot give as a feature. "
            "Encode it or drop it."
        )
    raise PreplineError(
        f"{program.label(node.step)}: column {columns} cannot be exported to {target}, which {_lack(node)}"
    )


def _lack(node: Expr) -> str:
    if node.op == "hash" and node.attrs["function"] == "farm":
        return (
            'lacks FarmHash. Only BigQuery has it: use function="md5" for DuckDB, PostgreSQL, Spark SQL '
            "and Snowflake, or OneHot(max_levels=…), which exports everywhere."
        )
    if node.op == "hash":
        return "lacks md5. Use OneHot(max_levels=…) or TargetEncode, which export everywhere."
    if node.op == "to_text":
        return "writes numbers as text differently from Python. Add an encoder, such as OneHot, after it."
    return f"has no faithful form of {node.op.replace('_', ' ')}. {_ELSEWHERE}"
