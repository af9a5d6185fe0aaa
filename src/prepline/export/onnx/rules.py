"""The ONNX for each operation. Numbers and booleans are doubles with NaN for missing, as in Python."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np
from onnx import TensorProto, numpy_helper

from prepline.algorithms.levels import SPACES
from prepline.export.lookups import WHOLE_LIMIT, numbers_among
from prepline.export.onnx.forest import trees
from prepline.export.onnx.graph import Graph
from prepline.program import BOOLEAN, CATEGORY, Expr, Field
from prepline.program.primitives.blocks import shrunk

Rule = Callable[..., str]
_NAN = math.nan


def read(g: Graph, field: Field, x: str) -> str:
    """An input as its contract says. A value that breaks the contract is read as infinity."""
    textual = field.kind == CATEGORY
    markers: list[Any] = list(field.markers if textual else numbers_among(field.markers).values())
    if field.kind == BOOLEAN:
        markers += [value for text, value in (("true", 1.0), ("false", 0.0)) if text in field.markers]
    if markers:
        marked = g("Cast", _place(g, x, list(dict.fromkeys(markers))), to=TensorProto.BOOL)
        x = g("Where", marked, g.missing(textual), x)
    if field.kind == BOOLEAN:
        return g("Where", g.any([g("Equal", x, 0.0), g("Equal", x, 1.0), g("IsNaN", x)]), x, math.inf)
    return x


def _place(g: Graph, x: str, keys: Sequence[str] | Sequence[float]) -> str:
    """The place of a text or number among one or more keys, from 1; or 0."""
    if isinstance(keys[0], str):
        table: dict[str, Any] = {"keys_strings": keys}
    else:
        table = {"keys_tensor": numpy_helper.from_array(np.array(keys, np.float64))}
    places = list(range(1, len(keys) + 1))
    return g("LabelEncoder", x, domain="ai.onnx.ml", values_int64s=places, default_int64=0, **table)


def _passing(g: Graph, node: Expr, args: Sequence[str], result: str) -> str:
    """The result, but missing where one of the node's first arguments, `args`, is."""
    gaps = [
        g.is_missing(x, arg.kind == CATEGORY) for x, arg in zip(args, node.args, strict=False) if arg.nullable
    ]
    return g("Where", g.any(gaps), g.missing(node.kind == CATEGORY), result) if gaps else result


def _plain(op: str, **attrs: int) -> Rule:
    return lambda g, _, *args: g(op, *args, **attrs)


def _strict(op: str) -> Rule:
    """An operator that does not itself pass a missing value on."""
    return lambda g, node, *args: _passing(g, node, args, g(op, *args))


def _comparison(op: str) -> Rule:
    return lambda g, node, *args: _passing(g, node, args, g.number(g(op, *args)))


def _constant(g: Graph, node: Expr) -> str:
    return g.constant(node.value or "", object) if node.kind == CATEGORY else g.constant(node.value)


def _divide(g: Graph, node: Expr, a: str, b: str) -> str:
    return g("Div", a, b if node.args[1].value else g("Where", g("Equal", b, 0.0), _NAN, b))


def _power(g: Graph, node: Expr, a: str, b: str) -> str:
    pole = g("And", g("Equal", a, 0.0), g("Less", b, 0.0))
    unreal = g("And", g("Less", a, 0.0), g("Less", g("Floor", b), b))
    return _passing(g, node, (a, b), g("Where", g("Or", pole, unreal), _NAN, g("Pow", a, b)))


def _cos(g: Graph, x: str) -> str:
    """From sines, since ONNX Runtime has no `Cos` of doubles before 1.29. The quotient is accurate near a root."""
    sine, half = g("Sin", x), g("Sin", g("Mul", x, 0.5))
    plain = g("Sub", 1.0, g("Mul", g("Mul", half, half), 2.0))
    quotient = g("Div", g("Sin", g("Mul", x, 2.0)), g("Mul", sine, 2.0))
    return g(
        "Where", g("And", g("Less", g("Abs", plain), 0.5), g("Less", g("Abs", x), 1e300)), quotient, plain
    )


def _arctan2(g: Graph, y: str, x: str) -> str:
    """ONNX Runtime has `Atan` only in single precision. One step of Newton's method triples its digits."""
    rise, run = g("Abs", y), g("Abs", x)
    steep = g("Less", run, rise)
    slope = g("Where", steep, g("Div", run, rise), g("Div", rise, run))
    # Two zeros, and two infinities, have no quotient.
    slope = g("Where", g("Equal", rise, run), g.number(g("Less", 0.0, rise)), slope)
    rough = g("Cast", g("Atan", g("Cast", slope, to=TensorProto.FLOAT)), to=TensorProto.DOUBLE)
    tangent = g("Div", g("Sin", rough), _cos(g, rough))
    angle = g("Add", rough, g("Div", g("Sub", slope, tangent), g("Add", 1.0, g("Mul", slope, tangent))))
    angle = g("Where", steep, g("Sub", math.pi / 2, angle), angle)
    angle = g("Where", g("Less", x, 0.0), g("Sub", math.pi, angle), angle)
    return g("Where", g("Less", y, 0.0), g("Neg", angle), angle)


def _other_leg(g: Graph, x: str) -> str:
    """The cosine from the sine, or the reverse."""
    return g("Sqrt", g("Mul", g("Sub", 1.0, x), g("Add", 1.0, x)))


def _logic(decisive: float, otherwise: str) -> Rule:
    """Either argument can decide the result alone, though the other is missing."""

    def rule(g: Graph, node: Expr, a: str, b: str) -> str:
        if not node.nullable:
            return g.number(g("Or" if decisive else "And", g.truth(a), g.truth(b)))
        decided = g("Or", g("Equal", a, decisive), g("Equal", b, decisive))
        return g("Where", decided, decisive, g(otherwise, a, b))

    return rule


def _lookup(g: Graph, node: Expr, x: str) -> str:
    keys, values = node.attrs["keys"], [node.attrs["default"], *node.attrs["values"]]
    table = (
        g.constant([value or "" for value in values], object) if node.kind == CATEGORY else g.constant(values)
    )
    return _passing(g, node, [x], g("Gather", table, _place(g, x, keys) if keys else g.constant(0, np.int64)))


def _count(g: Graph, x: str, edges: np.ndarray) -> str:
    """How many edges are at or below `x`, by a binary search that is written out."""
    steps = len(edges).bit_length()
    padded = np.full(2**steps, _NAN)
    padded[1 : len(edges) + 1] = edges
    count = g.constant(0, np.int64)
    for step in reversed(range(steps)):
        further = g("Add", count, g.constant(2**step, np.int64))
        count = g("Where", g("LessOrEqual", g("Gather", g.constant(padded), further), x), further, count)
    return count


def _bucket(g: Graph, node: Expr, x: str) -> str:
    return _passing(g, node, [x], g("Cast", _count(g, x, node.attrs["edges"]), to=TensorProto.DOUBLE))


def _interpolate(g: Graph, node: Expr, x: str) -> str:
    xs, ys = node.attrs["xs"], node.attrs["ys"]
    inside = g("Min", g("Max", x, xs[0]), xs[-1])
    at = _count(g, inside, xs[1:])
    tables = xs, ys, np.append(np.diff(xs), 1.0), np.append(np.diff(ys), 0.0)
    x0, y0, run, rise = (g("Gather", g.constant(table), at) for table in tables)
    return _passing(g, node, [x], g("Add", y0, g("Mul", g("Div", g("Sub", inside, x0), run), rise)))


def _whole_text(g: Graph, _: Expr, x: str) -> str:
    whole = g("And", g("Equal", g("Floor", x), x), g("Less", g("Abs", x), WHOLE_LIMIT))
    digits = g("Cast", g("Cast", g("Where", whole, x, 0.0), to=TensorProto.INT64), to=TensorProto.STRING)
    return g("Where", whole, digits, g.missing(True))


def _indicators(g: Graph, node: Expr, code: str) -> str:
    return g.number(g("Equal", g.column(g("Floor", code)), g("Range", 0.0, node.width, 1.0)))


def _matmul(g: Graph, node: Expr, block: str) -> str:
    weights, gain = shrunk(node.attrs["weights"])
    return g("Mul", g("MatMul", block, g.constant(weights)), gain)


def _block_is_invalid(g: Graph, _: Expr, block: str) -> str:
    return g.number(g("ReduceMax", g("IsInf", block), g.constant([1], np.int64), keepdims=0))


def _escaped(characters: str) -> str:
    return "".join(f"\\x{{{ord(each):x}}}" for each in characters)


def _matches(g: Graph, x: str, pattern: str, characters: str) -> str:
    """Whether a text matches a pattern, in which `{0}` stands for some characters."""
    return g.number(g("RegexFullMatch", x, pattern="(?s)" + pattern.format(_escaped(characters))))


def _text_test(pattern: str) -> Rule:
    return lambda g, node, x: _passing(g, node, [x], _matches(g, x, pattern, node.attrs["part"]))


RULES: dict[str, Rule] = {
    "limited": lambda _g, _node, value, _beyond: value,
    "has_outer_space": lambda g, _, x: _matches(g, x, "[{0}].*|.*[{0}]", SPACES),
    "has_any": lambda g, node, x: _matches(g, x, ".*[{0}].*", node.attrs["characters"]),
    "contains": _text_test(".*{0}.*"),
    "starts_with": _text_test("{0}.*"),
    "ends_with": _text_test(".*{0}"),
    "const": _constant,
    "add": _plain("Add"),
    "subtract": _plain("Sub"),
    "multiply": _plain("Mul"),
    "divide": _divide,
    "remainder": _plain("Mod", fmod=1),
    "power": _power,
    "sqrt": _plain("Sqrt"),
    "log": lambda g, _, x: g("Where", g("Less", 0.0, x), g("Log", x), _NAN),
    "exp": _plain("Exp"),
    "sin": _plain("Sin"),
    "cos": lambda g, _, x: _cos(g, x),
    "arcsin": lambda g, _, x: _arctan2(g, x, _other_leg(g, x)),
    "arccos": lambda g, _, x: _arctan2(g, _other_leg(g, x), x),
    "arctan2": lambda g, _, y, x: _arctan2(g, y, x),
    "latitude": lambda g, _, x: g("Where", g("LessOrEqual", g("Abs", x), 90.0), x, _NAN),
    "floor": _plain("Floor"),
    "absolute": _plain("Abs"),
    "minimum": _strict("Min"),
    "maximum": _strict("Max"),
    "less": _comparison("Less"),
    "at_most": _comparison("LessOrEqual"),
    "equal": _comparison("Equal"),
    "negate": lambda g, _, x: g("Sub", 1.0, x),
    "both": _logic(0.0, "Mul"),
    "either": _logic(1.0, "Add"),
    "is_missing": lambda g, node, x: g.number(g.is_missing(x, node.args[0].kind == CATEGORY)),
    "is_invalid": lambda g, _, x: g.number(g("IsInf", x)),
    "where": lambda g, node, when, a, b: _passing(g, node, [when], g("Where", g.truth(when), a, b)),
    "fill": lambda g, node, a, b: g("Where", g.is_missing(a, node.kind == CATEGORY), b, a),
    "lookup": _lookup,
    "bucket": _bucket,
    "interpolate": _interpolate,
    "whole_text": _whole_text,
    "concat": lambda g, node, *parts: _passing(
        g, node, parts, reduce(lambda a, b: g("StringConcat", a, b), parts)
    ),
    "indicators": _indicators,
    "stack": lambda g, _, *columns: g("Concat", *map(g.column, columns), axis=1),
    "pick": lambda g, node, block: g("Gather", block, g.constant(node.attrs["index"], np.int64), axis=1),
    "matmul": _matmul,
    "trees": lambda g, node, *args: trees(g, node, args, _place),
    "block_is_invalid": _block_is_invalid,
}
