"""Refuse a program that a target cannot compute as Python does, and say what to use instead."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from prepline.errors import PreplineError, listed, quote
from prepline.program import LIST, Expr, Program
from prepline.program.graph import fields

_ELSEWHERE = (
    "Do this step before the export, or leave it out: pp.auto(portable=True) and prepline fit --portable "
    "keep to what exports everywhere, and portable=ENGINE and --portable-to ENGINE to what one engine runs."
)
_DEEDS = {
    "written_number": "read numbers with marks and units",
    "written_date": "read dates in these formats and this zone",
    "tidy_text": "fold case and accents",
    **dict.fromkeys(["match_group", "matches", "re2_group", "re2_search"], "match a pattern"),
    "split_part": "split text",
    "text_measure": "measure text",
    "neighbor_values": "search for neighbours",
    "neighbor_distance": "search for neighbours",
    "path_length": "walk an isolation forest",
    "embed_text": "run a text model",
    **dict.fromkeys(["event_key", "event_rows", "event_fault", "is_stale"], "read event tables"),
    "image_features": "read images",
}


def require_rules(
    program: Program, nodes: Sequence[Expr], has_rule: Callable[[Expr], bool], target: str
) -> None:
    """Refuse, in the name of the earliest step at fault, unless the target has a rule for every node."""
    lacking = [node for node in nodes if not has_rule(node)]
    if not lacking:
        return
    held = set(lacking)
    # An input belongs to no step, so the step that first uses it answers for it.
    users = [node for node in nodes if node.step >= 0 and node.args and held & {node, *node.args}]
    node = min(users, key=lambda node: (node.step, node.op == "to_text"), default=lacking[0])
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
    if node.op == "closest_name":
        return (
            "cannot match near spellings as Python does. Give fuzzy=False, with the misspellings in mapping=…: "
            "that exports to DuckDB, PostgreSQL and Spark SQL."
        )
    if node.op == "to_text":
        return (
            "writes numbers as text differently from Python. Encode the column with OneHot or Bin, "
            "or hold it as text in the training table."
        )
    if LIST in (node.kind, *(arg.kind for arg in node.args)):
        return f"cannot take lists or words apart as Python does. {_ELSEWHERE}"
    return f"cannot {_DEEDS.get(node.op, 'compute ' + quote(node.op))} as Python does. {_ELSEWHERE}"
