"""What the text of a formula may hold, and the expression that each part means."""

from __future__ import annotations

import ast
import datetime as dt
import math
import operator
import re
from collections.abc import Callable
from functools import reduce
from itertools import pairwise
from typing import Any

from prepline.algorithms.values import DAY, EXACT, level_text, microseconds
from prepline.errors import PreplineError, near_miss, quote
from prepline.program import BOOLEAN, CATEGORY, DATE, NUMBER, Expr, Kind, constant, ops
from prepline.program.expr import Primitive
from prepline.program.graph import zone_of
from prepline.program.primitives import arithmetic, text as texts
from prepline.steps.formulas import mathematics

# Gives a column by name: as it stands, or as the kind that is asked for.
Columns = Callable[[str, Kind | None], Expr]


def _text_test(test: Primitive) -> Callable[[Expr, Expr], Expr]:
    def apply(x: Expr, sought: Expr) -> Expr:
        if not isinstance(sought.value, str):
            raise PreplineError(f"{test.name} looks for a text in quotes, which cannot be empty.")
        return test(ops.as_category(x), **dict.fromkeys(test.attrs, sought.value))

    return apply


_TEXT_TESTS = (texts.contains, texts.starts_with, texts.ends_with, texts.matches)
# Each function, with its least and greatest number of arguments.
FUNCTIONS: dict[str, tuple[Callable[..., Expr], int, int]] = {
    "abs": (abs, 1, 1),
    "log": (ops.log, 1, 1),
    "log1p": (ops.log1p, 1, 1),
    "exp": (ops.exp, 1, 1),
    "sqrt": (ops.sqrt, 1, 1),
    "sin": (ops.sin, 1, 1),
    "cos": (ops.cos, 1, 1),
    "tan": (lambda x: ops.sin(x) / ops.cos(x), 1, 1),
    "asin": (arithmetic.arcsin, 1, 1),
    "acos": (arithmetic.arccos, 1, 1),
    "atan": (lambda x: arithmetic.arctan2(x, 1), 1, 1),
    "atan2": (arithmetic.arctan2, 2, 2),
    "radians": (lambda x: x * mathematics.RADIAN, 1, 1),
    "degrees": (lambda x: x / mathematics.RADIAN, 1, 1),
    "haversine": (mathematics.haversine, 4, 4),
    "floor": (ops.floor, 1, 1),
    "ceil": (mathematics.ceil, 1, 1),
    "trunc": (mathematics.trunc, 1, 1),
    "round": (mathematics.rounded, 1, 2),
    "sign": (mathematics.sign, 1, 1),
    "min": (lambda *xs: reduce(ops.minimum, xs), 2, 1000),
    "max": (lambda *xs: reduce(ops.maximum, xs), 2, 1000),
    "clip": (lambda x, *bounds: ops.clip(x, *(None if _is_none(b) else b for b in bounds)), 3, 3),
    "fill": (lambda x, value: ops.fill(*_alike(x, value)), 2, 2),
    "is_missing": (ops.is_missing, 1, 1),
    "where": (lambda condition, a, b: ops.where(condition, *_alike(a, b)), 3, 3),
    **{test.name: (_text_test(test), 2, 2) for test in _TEXT_TESTS},
}
_UNTYPED = {"fill", "is_missing", "where"}
_TAKES_TEXT = _UNTYPED | {test.name for test in _TEXT_TESTS}
_ORDERING = {"min", "max", "clip"}
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: lambda a, b: ops.concat(a, b) if a.kind == b.kind == CATEGORY else a + b,
    ast.Sub: lambda a, b: (a - b) / DAY if a.kind == DATE else a - b,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: lambda a, b: ops.floor(a / b),
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.And: operator.and_,
    ast.Or: operator.or_,
    ast.Not: operator.invert,
    ast.Invert: operator.invert,
    ast.USub: lambda a: constant(-a.value) if a.op == "const" and a.kind == NUMBER else -a,
    ast.UAdd: lambda a: a * 1,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}
_NUMERIC = (ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.Pow, ast.USub, ast.UAdd)
_ORDERS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)
_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d")


def check(tree: ast.expr) -> list[tuple[ast.expr, list[ast.expr]]]:
    """Every part of a formula with its operands, operands first; or the reason that it is not one."""
    parts, stack = [], [tree]
    while stack:
        node = stack.pop()
        parts.append((node, _operands(node)))
        stack += parts[-1][1]
    return parts[::-1]


def column_name(node: ast.expr) -> str | None:
    """The column that this part of a formula names, if it is a column."""
    match node:
        case ast.Name(name) | ast.Call(ast.Name("col"), [ast.Constant(str(name))], []):
            return name
    return None


def _operands(node: ast.expr) -> list[ast.expr]:
    match node:
        case _ if column_name(node) is not None:
            return []
        case ast.Constant(str() | int() | float() | None):
            return []
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            return [left, right]
        case ast.UnaryOp(_, operand):
            return [operand]
        case ast.BoolOp(_, values):
            return values
        case ast.IfExp(test, body, orelse):
            return [test, body, orelse]
        case ast.Compare(left, [ast.In() | ast.NotIn()], [ast.List(items) | ast.Tuple(items)]) if items:
            return [left, *items]
        case ast.Compare(left, tests, rest) if all(type(test) in _OPERATORS for test in tests):
            return [left, *rest]
        case ast.Call(ast.Name(name), args, []):
            if name not in FUNCTIONS:
                raise PreplineError(f"A formula has no function {quote(name)}.{near_miss(name, FUNCTIONS)}")
            if not FUNCTIONS[name][1] <= len(args) <= FUNCTIONS[name][2]:
                raise PreplineError(f"{name} cannot take {len(args)} arguments.")
            return args
    raise PreplineError(
        f"A formula cannot hold {type(node).__name__} (at character {node.col_offset + 1}): use columns, "
        f"numbers, text, arithmetic, comparisons and {', '.join(FUNCTIONS)}. Write an odd name as col('…')."
    )


def build(tree: ast.expr, columns: Columns) -> Expr:
    """The expression that a formula means."""
    made: dict[ast.expr, Expr] = {}
    for node, operands in check(tree):
        if (name := column_name(node)) is not None:
            made[node] = columns(name, None)
            continue
        args = [made[operand] for operand in operands]
        kind = _text_read_as(node, args)
        for at, name in enumerate(map(column_name, operands)):
            if kind and name is not None and args[at].kind == CATEGORY:
                args[at] = columns(name, kind)
        made[node] = _combine(node, _with_dates(node, args))
    return made[tree]


def _text_read_as(node: ast.expr, args: list[Expr]) -> Kind | None:
    """The kind that this part of a formula needs its text columns to be; None if text will do."""
    match node:
        case ast.Call(ast.Name(name)) if name not in _ORDERING:
            return None if name in _TAKES_TEXT else NUMBER
        case ast.Call() | ast.BinOp(op=ast.Sub()):
            return DATE if any(map(_is_date, args)) else NUMBER
        case ast.Compare(ops=tests) if any(isinstance(test, _ORDERS) for test in tests):
            return DATE if any(map(_is_date, args)) else NUMBER
        case ast.BinOp(op=ast.Add()):
            return NUMBER if any(arg.kind != CATEGORY for arg in args) else None
        case ast.BinOp(op=op) | ast.UnaryOp(op=op) if isinstance(op, _NUMERIC):
            return NUMBER
    return None


def _is_date(x: Expr) -> bool:
    return x.kind == DATE or (isinstance(x.value, str) and bool(_ISO_DAY.match(x.value)))


def _with_dates(node: ast.expr, args: list[Expr]) -> list[Expr]:
    """The operands, with the literals beside a date made dates. A date's microseconds never pass for a number."""
    if all(arg.kind != DATE for arg in args):
        return args
    match node:
        case ast.IfExp() | ast.Call(ast.Name("where")):
            return [args[0], *_dates(args[1:])]
        case ast.Compare() | ast.BinOp(op=ast.Sub()):
            return _dates(args)
        case ast.Call(ast.Name(name)) if name in _UNTYPED | _ORDERING:
            return _dates(args)
    raise PreplineError("A date can only be compared, or subtracted from a date, which gives days.")


def _dates(args: list[Expr]) -> list[Expr]:
    dates = [arg for arg in args if arg.kind == DATE]
    if not dates:
        return args
    if len({zone_of(date) is None for date in dates if date.op != "const"}) > 1:
        raise PreplineError(
            "Only one of its dates has a time zone. Give both one with ParseDate, or neither."
        )
    for arg in args:
        if arg.kind != DATE and arg.op != "const":
            raise PreplineError(
                f"A date cannot stand beside a {arg.kind}. Make it a date with ParseDate, or the date a number "
                "with Elapsed."
            )
    return [arg if arg.kind == DATE else _literal_like(arg, dates[0]) for arg in args]


def _combine(node: ast.expr, args: list[Expr]) -> Expr:
    match node:
        case ast.Constant(value):
            if isinstance(value, int) and abs(value) > EXACT:
                raise PreplineError(
                    "A formula cannot hold so large a whole number exactly. Write it as text."
                )
            if value == math.inf:
                # As an overflow it can still be a bound, and a row whose result it becomes is rejected.
                return constant(math.inf) * 2
            return constant(value)  # type: ignore[arg-type]
        case ast.BinOp(op=op) | ast.UnaryOp(op=op):
            return _OPERATORS[type(op)](*args)
        case ast.BoolOp(op):
            return reduce(_OPERATORS[type(op)], args)
        case ast.IfExp():
            return FUNCTIONS["where"][0](*args)
        case ast.Compare() if any(map(_is_none, args)):
            raise PreplineError("A comparison with None is always missing. Use is_missing(…).")
        case ast.Compare(ops=[ast.In() | ast.NotIn() as test]):
            found = ops.combine(ops.either, [operator.eq(*_alike(args[0], item)) for item in args[1:]])
            return found if isinstance(test, ast.In) else ~found
        case ast.Compare(ops=tests):
            pairs = zip(tests, pairwise(args), strict=True)
            return reduce(ops.both, [_OPERATORS[type(test)](*_alike(*pair)) for test, pair in pairs])
    return FUNCTIONS[node.func.id][0](*args)  # type: ignore[attr-defined]


def _is_none(x: Expr) -> bool:
    return x.op == "const" and x.nullable


def _alike(a: Expr, b: Expr) -> tuple[Expr, Expr]:
    """Give a literal the kind of what it meets."""
    if a.kind == b.kind:
        return a, b
    if b.op == "const" and (a.op != "const" or _is_none(b)):
        return a, _literal_like(b, a)
    if a.op == "const" and (b.op != "const" or _is_none(a)):
        return _literal_like(a, b), b
    return a, b


def _literal_like(literal: Expr, x: Expr) -> Expr:
    value = bool(literal.value) if literal.kind == BOOLEAN else literal.value
    return literal_like(None if _is_none(literal) else value, x)


def literal_like(value: Any, x: Expr) -> Expr:
    """A user's value as a constant that can stand beside `x`: 20 for a category, or ISO text for a date."""
    if value is None:
        return constant(None, x.kind)
    if x.kind == CATEGORY:
        return constant(level_text(value))
    if x.kind == DATE:
        return _date_like(str(value), zone_of(x))
    try:
        number = float(value)
    except ValueError:
        raise PreplineError(f"{quote(value)} is not a {x.kind}.") from None
    except OverflowError:
        number = math.inf
    if math.isinf(number):
        raise PreplineError(f"{quote(value)} is not a finite number.")
    return constant(number)


def _date_like(text: str, zone: str | None) -> Expr:
    try:
        moment = dt.datetime.fromisoformat(text)
    except ValueError:
        raise PreplineError(f"{quote(text)} is not a date.") from None
    if moment.tzinfo and not zone:
        raise PreplineError(f"only one of it and {quote(text)} has a time zone. Give both one, or neither.")
    return constant(microseconds(moment, zone), DATE)
