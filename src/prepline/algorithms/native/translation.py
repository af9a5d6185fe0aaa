"""Translate a small subset of Python to LLVM's intermediate representation.

- A value is a 64-bit integer that wraps, a float64, a boolean, or a vector of one of those. Mixed operands are
  promoted, and a single value is broadcast to a vector. A variable keeps its type through a loop or a branch.
- `a[i]` is one element of an array or of `Bits`. `a[i:i + 8]` is a vector, and for `Bits` `i` is then a multiple
  of 8. A vector of places gathers. Elements are widened when read, and narrowed when written.
- The statements are assignment, `if`, `while`, `for` over a `range` with a positive step, `break` and `return`.
- Both sides of `and`, `or` and `x if c else y` are always computed. `>>` brings in zeros, and `/` by zero gives
  what IEEE 754 says. For floats `//` floors the rounded quotient, which is Python's result for a divisor of 1.
- The functions are `abs`, `math.sqrt`, `float`, `int`, and `word_at`, which reads 8 bytes at any address. `sum`, `min`
  and `max` go through a vector of floats in order.
"""

from __future__ import annotations

import ast
import math
from collections.abc import Callable, Sequence
from functools import partial, reduce
from itertools import pairwise
from typing import Any

import numpy as np
from llvmlite import ir

from prepline.algorithms.native.bits import Bits

_BOOL, _BYTE, _INT, _FLOAT = ir.IntType(1), ir.IntType(8), ir.IntType(64), ir.DoubleType()
# How many bytes ahead a vector is prefetched. Some processors do not foresee a load that is masked by validity
# bits, and then take four times as long.
_AHEAD = 2048
_NUMBERS: dict[Any, Any] = {int: _INT, float: _FLOAT}
_OBJECT = _BYTE.as_pointer()
_PROMOTION = [_BOOL, _INT, _FLOAT]
# The builder's method for integers, and for floats.
_OPERATORS = {
    ast.Add: ("add", "fadd"), ast.Sub: ("sub", "fsub"), ast.Mult: ("mul", "fmul"), ast.Div: ("", "fdiv"),
    ast.FloorDiv: ("", "fdiv"), ast.BitAnd: ("and_", ""), ast.BitOr: ("or_", ""), ast.BitXor: ("xor", ""),
    ast.LShift: ("shl", ""), ast.RShift: ("lshr", ""),
}  # fmt: skip
_COMPARISONS = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="}


def translated(source: str, types: Sequence[Any]) -> str:
    """A module with the function `kernel`. Each of `types` is `int`, `float`, `Bits` or an array's dtype."""
    definition: Any = ast.parse(source).body[0]
    module = ir.Module()
    function = ir.Function(module, ir.FunctionType(_INT, [_NUMBERS.get(t, _OBJECT) for t in types]), "kernel")
    body = _Translator(function)
    for parameter, value, given in zip(definition.args.args, function.args, types, strict=True):
        if given is int or given is float:
            body.assign(parameter.arg, value)
        else:
            body.receive(parameter.arg, value, given)
    body.statements([*definition.body, ast.Return(ast.Constant(0))])
    return str(module)


def _element(dtype: np.dtype[Any]) -> Any:
    return (
        {4: ir.FloatType(), 8: _FLOAT}[dtype.itemsize]
        if dtype.kind == "f"
        else ir.IntType(8 * dtype.itemsize)
    )


def _scalar(value: Any) -> Any:
    return value.type.element if _width(value) else value.type


def _width(value: Any) -> int:
    return value.type.count if isinstance(value.type, ir.VectorType) else 0


def _shaped(scalar: Any, width: int) -> Any:
    return ir.VectorType(scalar, width) if width else scalar


class _Translator:
    """Emits one function. Variables live on the stack, from where LLVM moves them to registers."""

    def __init__(self, function: Any) -> None:
        self._function = function
        self._entry = ir.IRBuilder(function.append_basic_block())
        self._b = ir.IRBuilder(function.append_basic_block())
        self._entry.position_before(self._entry.branch(self._b.block))
        self._arrays: dict[str, tuple[Any, Any]] = {}
        self._variables: dict[str, Any] = {}
        self._loop_ends: list[Any] = []

    def assign(self, name: str, value: Any) -> None:
        if name not in self._variables or self._variables[name][1] != value.type:
            self._variables[name] = self._entry.alloca(value.type), value.type
        self._b.store(value, self._variables[name][0])

    def receive(self, name: str, array: Any, given: Any) -> None:
        """Find a NumPy array's data as `PyArray_DATA` does: its address follows Python's object header."""
        pointer = (_BYTE if given is Bits else _element(given)).as_pointer()
        field = self._b.bitcast(self._b.gep(array, [_INT(object.__basicsize__)]), pointer.as_pointer())
        self._arrays[name] = self._b.load(field), given

    def statements(self, body: Sequence[ast.stmt]) -> None:
        for statement in body:
            if not self._b.block.is_terminated:
                self._statement(statement)

    def _statement(self, statement: ast.stmt) -> None:
        match statement:
            case ast.Assign([ast.Name(name)], value):
                self.assign(name, self._value(value))
            case ast.Assign([ast.Subscript(ast.Name(name), index)], value):
                self._store(name, index, self._value(value))
            case ast.AugAssign(target, op, value):
                self._statement(ast.Assign([target], ast.BinOp(target, op, value)))
            case ast.If(test, body, otherwise):
                with self._b.if_else(self._truth(test)) as branches:
                    for branch, own in zip(branches, (body, otherwise), strict=True):
                        with branch:
                            self.statements(own)
            case ast.While(test, body):
                self._loop(test, body)
            case ast.For(ast.Name(name) as counter, ast.Call(ast.Name("range"), bounds), body):
                start, stop, step = [*[ast.Constant(0)][len(bounds) - 1 :], *bounds, ast.Constant(1)][:3]
                self.assign(name, self._value(start))
                self._loop(
                    ast.Compare(counter, [ast.Lt()], [stop]), [*body, ast.AugAssign(counter, ast.Add(), step)]
                )
            case ast.Break():
                self._b.branch(self._loop_ends[-1])
            case ast.Return(ast.expr() as value):
                self._b.ret(self._as(self._value(value), _INT))
            case _:
                raise NotImplementedError(ast.unparse(statement))

    def _loop(self, test: ast.expr, body: Sequence[ast.stmt]) -> None:
        head, inside, end = (self._function.append_basic_block() for _ in range(3))
        self._b.branch(head)
        self._b.position_at_end(head)
        self._b.cbranch(self._truth(test), inside, end)
        self._b.position_at_end(inside)
        self._loop_ends.append(end)
        self.statements(body)
        if not self._b.block.is_terminated:
            self._b.branch(head)
        self._b.position_at_end(self._loop_ends.pop())

    def _value(self, node: ast.expr) -> Any:
        b = self._b
        match node:
            case ast.Constant(value):
                return {bool: _BOOL, int: _INT, float: _FLOAT}[type(value)](value)
            case ast.Name("nan" | "inf" as name):
                return _FLOAT(getattr(math, name))
            case ast.Name(name):
                return b.load(self._variables[name][0])
            case ast.Subscript(ast.Name(name), index):
                return self._load(name, index)
            case ast.UnaryOp(ast.Not(), operand):
                return self._compare("==", self._truth(operand), _BOOL(False))
            case ast.UnaryOp(ast.USub(), operand):
                return self._value(ast.BinOp(operand, ast.Mult(), ast.Constant(-1)))
            case ast.BinOp(left, op, right):
                for_integers, for_floats = _OPERATORS[type(op)]
                x, y = self._alike(
                    self._value(left), self._value(right), least=_INT if for_integers else _FLOAT
                )
                result = getattr(b, for_floats if _scalar(x) == _FLOAT else for_integers)(x, y)
                return self._intrinsic("floor", result) if isinstance(op, ast.FloorDiv) else result
            case ast.BoolOp(op, operands):
                join: Callable[[Any, Any], Any] = b.and_ if isinstance(op, ast.And) else b.or_
                return reduce(join, self._alike(*map(self._truth, operands)))
            case ast.Compare(first, ops, others):
                pairs = zip(ops, pairwise(map(self._value, [first, *others])), strict=True)
                return reduce(
                    b.and_, self._alike(*[self._compare(_COMPARISONS[type(op)], *pair) for op, pair in pairs])
                )
            case ast.IfExp(test, chosen, other):
                condition = self._truth(test)
                sides = self._alike(self._value(chosen), self._value(other), width=_width(condition))
                return b.select(condition, *sides)
            case ast.Call(function, [argument]):
                return self._call(ast.unparse(function), self._value(argument))
        raise NotImplementedError(ast.unparse(node))

    def _call(self, name: str, x: Any) -> Any:
        if name == "word_at":
            return self._b.load(self._b.inttoptr(x, _INT.as_pointer()), align=1)
        if name in ("sum", "min", "max"):
            return reduce(partial(self._joined, name), self._elements(x))
        if name in ("int", "float"):
            return self._as(x, _INT if name == "int" else _FLOAT)
        return self._intrinsic({"abs": "fabs", "math.sqrt": "sqrt"}[name], self._as(x, _FLOAT))

    def _joined(self, name: str, x: Any, y: Any) -> Any:
        if name == "sum":
            return self._b.fadd(x, y)
        return self._b.select(self._compare("<" if name == "min" else ">", y, x), y, x)

    def _elements(self, vector: Any) -> list[Any]:
        return [self._b.extract_element(vector, _INT(at)) for at in range(_width(vector))]

    def _intrinsic(self, name: str, x: Any) -> Any:
        name = f"llvm.{name}.{f'v{_width(x)}' if _width(x) else ''}f64"
        return self._b.call(self._declared(name, x.type, [x]), [x])

    def _declared(self, name: str, gives: Any, args: Sequence[Any]) -> Any:
        module, signature = self._function.module, ir.FunctionType(gives, [arg.type for arg in args])
        return module.globals.get(name) or ir.Function(module, signature, name)

    def _truth(self, node: ast.expr) -> Any:
        return self._as(self._value(node), _BOOL)

    def _compare(self, symbol: str, left: Any, right: Any) -> Any:
        x, y = self._alike(left, right, least=_BOOL if symbol in ("==", "!=") else _INT)
        if _scalar(x) != _FLOAT:
            return self._b.icmp_signed(symbol, x, y)
        # As in Python, NaN is unequal to everything, and no other comparison with it holds.
        return (self._b.fcmp_unordered if symbol == "!=" else self._b.fcmp_ordered)(symbol, x, y)

    def _alike(self, *values: Any, least: Any = _BOOL, width: int = 0) -> list[Any]:
        scalar = max([least, *map(_scalar, values)], key=_PROMOTION.index)
        width = max([width, *map(_width, values)])
        return [self._broadcast(self._as(value, scalar), width) for value in values]

    def _broadcast(self, value: Any, width: int) -> Any:
        return value if _width(value) == width else self._vector([value] * width)

    def _vector(self, values: Sequence[Any]) -> Any:
        vector = ir.VectorType(values[0].type, len(values))(ir.Undefined)
        for place, value in enumerate(values):
            vector = self._b.insert_element(vector, value, _INT(place))
        return vector

    def _as(self, value: Any, scalar: Any, signed: bool = True) -> Any:
        """A value, or each value of a vector, as another type."""
        b, old, wanted = self._b, _scalar(value), _shaped(scalar, _width(value))
        if old == scalar:
            return value
        if scalar == _BOOL:
            return self._compare("!=", value, _BOOL(False))
        signed &= old != _BOOL
        if not isinstance(old, ir.IntType):
            convert = (
                b.fptosi if isinstance(scalar, ir.IntType) else b.fpext if scalar == _FLOAT else b.fptrunc
            )
        elif not isinstance(scalar, ir.IntType):
            convert = b.sitofp if signed else b.uitofp
        else:
            convert = b.trunc if scalar.width < old.width else b.sext if signed else b.zext
        return convert(value, wanted)

    def _place(self, index: ast.expr) -> tuple[Any, int]:
        """Where a subscript starts, and how many elements it takes; 0 for a single one."""
        match index:
            case ast.Slice(ast.expr() as start, ast.BinOp(_, ast.Add(), ast.Constant(int(width)))):
                return self._value(start), width
        return self._value(index), 0

    def _pointer(self, name: str, place: Any, width: int) -> Any:
        start, given = self._arrays[name]
        if given is Bits:
            return self._b.gep(start, [self._b.lshr(place, _INT(3))])
        return self._b.bitcast(self._b.gep(start, [place]), _shaped(_element(given), width).as_pointer())

    def _bit(self, place: Any) -> Any:
        return self._b.shl(_BYTE(1), self._b.trunc(self._b.and_(place, _INT(7)), _BYTE))

    def _load(self, name: str, index: ast.expr) -> Any:
        b, (place, width), given = self._b, self._place(index), self._arrays[name][1]
        places = self._elements(place)
        loaded = [b.load(self._pointer(name, at, width), align=1) for at in places or [place]]
        value = self._vector(loaded) if places else loaded[0]
        if given is not Bits:
            if width:
                self._prefetch(self._pointer(name, place, 0))
            return self._as(value, _FLOAT if given.kind == "f" else _INT, signed=given.kind == "i")
        if width:
            return b.bitcast(value, _shaped(_BOOL, width))
        return b.icmp_unsigned("!=", b.and_(value, self._bit(place)), _BYTE(0))

    def _prefetch(self, pointer: Any) -> None:
        """Ask for the memory that a loop will soon read. An address past the array's end does no harm."""
        ahead = self._b.gep(self._b.bitcast(pointer, _BYTE.as_pointer()), [_INT(_AHEAD)])
        args = [ahead, *map(ir.IntType(32), (0, 3, 1))]  # For reading, into every cache, as data.
        self._b.call(self._declared("llvm.prefetch.p0i8", ir.VoidType(), args), args)

    def _store(self, name: str, index: ast.expr, value: Any) -> None:
        b, (place, width), given = self._b, self._place(index), self._arrays[name][1]
        pointer = self._pointer(name, place, width)
        value = self._broadcast(self._as(value, _BOOL if given is Bits else _element(given)), width)
        if given is Bits and width:
            value = b.bitcast(value, _BYTE)
        elif given is Bits:
            byte, bit = b.load(pointer), self._bit(place)
            value = b.select(value, b.or_(byte, bit), b.and_(byte, b.not_(bit)))
        b.store(value, pointer, align=1)
