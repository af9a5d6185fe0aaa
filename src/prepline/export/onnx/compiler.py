"""A whole program as one ONNX model."""

from __future__ import annotations

import json

from onnx import ModelProto, TensorProto, ValueInfoProto, helper

from prepline.errors import PreplineError
from prepline.export.levels import matching
from prepline.export.limits import with_limits
from prepline.export.lowering import lower
from prepline.export.names import distinct
from prepline.export.onnx.graph import Graph
from prepline.export.onnx.rules import RULES, read
from prepline.export.refusal import require_rules
from prepline.export.rewrites import SHARED
from prepline.program import BYTES, CATEGORY, LIST, Expr, Program
from prepline.program.graph import walk

OPSETS = {"": 21, "ai.onnx.ml": 4}
_IR_VERSION = 10


def compile_model(program: Program) -> ModelProto:
    """The model. Its metadata names the column and kind of each input, and the columns of each output."""
    lowered = with_limits(
        program, lower(program, SHARED | {"input": matching(program, trims=False, typed=False)})
    )
    nodes = walk(lowered.roots)
    require_rules(program, nodes, _has_rule, "ONNX")
    inputs = _inputs(program)
    g = Graph([_tensor(name, kind == CATEGORY) for (_, kind), name in inputs.items()])
    values: dict[Expr, str] = {}
    for node in nodes:
        if node.op == "input":
            field = node.attrs["field"]
            values[node] = read(g, field, inputs[field.name, field.kind])
        else:
            values[node] = RULES[node.op](g, node, *(values[arg] for arg in node.args))
    none = g("Expand", g.constant(False, bool), g.rows)
    rejected = g.any([none, *(g.truth(values[when]) for when, _ in lowered.checks)])
    numbers, flag, texts = distinct(["features", "rejected", "categories"], inputs.values())
    outputs = []
    labels: dict[str, list[str]] = {}
    for name, textual in (numbers, False), (texts, True):
        own = [at for at, expr in enumerate(lowered.features) if (expr.kind == CATEGORY) == textual]
        if own:
            exprs = [lowered.features[at] for at in own]
            matrix = g("Concat", *(values[x] if x.width else g.column(values[x]) for x in exprs), axis=1)
            labels[name] = [label for at in own for label in program.features[at].names]
            blanked = g("Where", g.column(rejected), g.missing(textual), matrix)
            outputs.append((blanked, _tensor(name, textual, len(labels[name]))))
    outputs.insert(1, (rejected, helper.make_tensor_value_info(flag, TensorProto.BOOL, ["rows"])))
    model = helper.make_model(
        g.finish(outputs),
        producer_name="prepline",
        ir_version=_IR_VERSION,
        opset_imports=[helper.make_opsetid(domain, version) for domain, version in OPSETS.items()],
    )
    sources = {name: {"column": column, "kind": kind} for (column, kind), name in inputs.items()}
    helper.set_model_props(model, {"inputs": json.dumps(sources), "outputs": json.dumps(labels)})
    return model


def _has_rule(node: Expr) -> bool:
    return node.kind not in (LIST, BYTES) and (node.op == "input" or node.op in RULES)


def _inputs(program: Program) -> dict[tuple[str, str], str]:
    """The name of the input for each column and kind, in the training table's order."""
    order = {name: place for place, name in enumerate(program.facts.get("columns", ()))}
    fields = sorted(program.contract, key=lambda field: (order.get(field.name, 0), field.kind != CATEGORY))
    keys = list(dict.fromkeys((field.name, field.kind) for field in fields))
    if not keys:
        raise PreplineError(
            "No feature depends on an input, so an ONNX model could not tell how many rows to give."
        )
    return dict(zip(keys, distinct([name for name, _ in keys]), strict=True))


def _tensor(name: str, textual: bool, *width: int) -> ValueInfoProto:
    return helper.make_tensor_value_info(
        name, TensorProto.STRING if textual else TensorProto.DOUBLE, ["rows", *width]
    )
