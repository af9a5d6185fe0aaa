"""A whole program as one ONNX model."""

from __future__ import annotations

import json
from typing import Any, NamedTuple

from onnx import ModelProto, TensorProto, ValueInfoProto, helper

from prepline.errors import PreplineError
from prepline.export.levels import matching
from prepline.export.limits import with_limits
from prepline.export.lowering import lower
from prepline.export.names import distinct
from prepline.export.onnx.forest import TREES_OPSET
from prepline.export.onnx.graph import Graph
from prepline.export.onnx.rules import RULES, read
from prepline.export.refusal import require_rules
from prepline.export.rewrites import SHARED
from prepline.program import BYTES, CATEGORY, LIST, Expr, Program
from prepline.program.graph import walk
from prepline.program.predictions import ADJUSTED_TARGET, PREDICTION, fallbacks, predicts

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
    gather = _predictions if predicts(program) else _features
    found = gather(g, program, [(x, values[x]) for x in lowered.features], rejected)
    *names, flag = distinct([*found, "rejected"], inputs.values())
    outputs = [(x, _tensor(name, *shape)) for name, (x, _, shape) in zip(names, found.values(), strict=True)]
    outputs.insert(1, (rejected, helper.make_tensor_value_info(flag, TensorProto.BOOL, ["rows"])))
    labels = {name: output.columns for name, output in zip(names, found.values(), strict=True)}
    opsets = OPSETS | ({"ai.onnx.ml": TREES_OPSET} if any(node.op == "trees" for node in nodes) else {})
    model = helper.make_model(
        g.finish(outputs),
        producer_name="prepline",
        ir_version=_IR_VERSION,
        opset_imports=[helper.make_opsetid(domain, version) for domain, version in opsets.items()],
    )
    sources = {name: {"column": column, "kind": kind} for (column, kind), name in inputs.items()}
    about: dict[str, Any] = {"inputs": sources, "outputs": labels}
    if program.target_inverse is not None:
        about["target_inverse"] = ADJUSTED_TARGET
    helper.set_model_props(model, {key: json.dumps(value) for key, value in about.items()})
    return model


class _Output(NamedTuple):
    """A tensor, the names of its columns, and whether it holds text followed by its width if it is a matrix."""

    value: str
    columns: list[str]
    shape: tuple[Any, ...]


def _features(
    g: Graph, program: Program, values: list[tuple[Expr, str]], rejected: str
) -> dict[str, _Output]:
    """A matrix of the features that are numbers, and one of those that are text."""
    outputs = {}
    for name, textual in ("features", False), ("categories", True):
        if own := [at for at, (expr, _) in enumerate(values) if (expr.kind == CATEGORY) == textual]:
            matrix = g(
                "Concat",
                *(x if expr.width else g.column(x) for expr, x in (values[at] for at in own)),
                axis=1,
            )
            labels = [label for at in own for label in program.features[at].names]
            blanked = g("Where", g.column(rejected), g.missing(textual), matrix)
            outputs[name] = _Output(blanked, labels, (textual, len(labels)))
    return outputs


def _predictions(
    g: Graph, program: Program, values: list[tuple[Expr, str]], rejected: str
) -> dict[str, _Output]:
    """A vector of predictions, and a matrix of any probabilities. A rejected row has the fallback."""
    columns = []
    for (expr, x), spare in zip(values, fallbacks(program), strict=True):
        textual = expr.kind == CATEGORY
        other = g.missing(textual) if spare is None else g.constant(spare, object if textual else float)
        columns.append(g("Where", rejected, other, x))
    outputs = {PREDICTION: _Output(columns[0], program.names[:1], (values[0][0].kind == CATEGORY,))}
    if columns[1:]:
        matrix = g("Concat", *map(g.column, columns[1:]), axis=1)
        outputs["probabilities"] = _Output(matrix, program.names[1:], (False, len(columns) - 1))
    return outputs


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
