"""Expression nodes, and the primitives that they are made from."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from prepline.errors import PreplineError
from prepline.program.kinds import BOOLEAN, CATEGORY, FLOATS, NUMBER, Kind

PRIMITIVES: dict[str, Primitive] = {}
MAX_WIDTH = 2**24
_NO_ATTRS: Mapping[str, Any] = {}


def _operator(name: str, swapped: bool = False) -> Callable[[Expr, Operand], Expr]:
    if swapped:
        return lambda self, other: PRIMITIVES[name](other, self)
    return lambda self, other: PRIMITIVES[name](self, other)


class Expr:
    """One value per row. Nodes are immutable, shared, and hashed by identity.

    `==` builds a comparison, so keep nodes in sets and dicts and do not search lists for them.

    Attributes:
        op: The primitive's name, or "const".
        uses: The arguments that computing it needs. Only adjusting computes a cross-fitted node.
        width: The number of columns in a block; 0 for a single value.
        nullable: False when the value can never be missing.
        step: The step that made it, so that an export can name the step it refuses. It is -1 until that is known.
        value: A constant's value; None for any other node.
    """

    __slots__ = ("args", "attrs", "kind", "nullable", "op", "step", "uses", "value", "width")
    __array_ufunc__ = None  # Makes `numpy_scalar * expr` come to our operators.

    def __init__(
        self,
        op: str,
        args: tuple[Expr, ...],
        attrs: Mapping[str, Any],
        kind: Kind,
        width: int,
        nullable: bool,
    ) -> None:
        self.op = op
        self.args = args
        self.uses = args[:1] if op == "cross_fitted" else args
        self.attrs = attrs
        self.value: Any = attrs["value"] if op == "const" else None
        self.kind = kind
        self.width = width
        self.nullable = nullable
        self.step = -1

    __add__, __radd__ = _operator("add"), _operator("add", True)
    __sub__, __rsub__ = _operator("subtract"), _operator("subtract", True)
    __mul__, __rmul__ = _operator("multiply"), _operator("multiply", True)
    __truediv__, __rtruediv__ = _operator("divide"), _operator("divide", True)
    __pow__, __rpow__ = _operator("power"), _operator("power", True)
    __mod__, __rmod__ = _operator("modulo"), _operator("modulo", True)
    __lt__, __gt__ = _operator("less"), _operator("less", True)
    __le__, __ge__ = _operator("at_most"), _operator("at_most", True)
    __and__, __rand__ = _operator("both"), _operator("both", True)
    __or__, __ror__ = _operator("either"), _operator("either", True)
    __hash__ = object.__hash__

    def __eq__(self, other: Operand) -> Expr:  # type: ignore[override]
        return PRIMITIVES["equal"](self, other)

    def __ne__(self, other: Operand) -> Expr:  # type: ignore[override]
        return ~(self == other)

    def __neg__(self) -> Expr:
        return self * -1.0

    def __abs__(self) -> Expr:
        return PRIMITIVES["absolute"](self)

    def __invert__(self) -> Expr:
        return PRIMITIVES["negate"](self)

    def __bool__(self) -> bool:
        raise TypeError("An expression has no truth value: combine conditions with &, | and ~.")

    def __repr__(self) -> str:
        return f"<{self.op}: {self.kind}{f' x {self.width}' if self.width else ''}>"

    @property
    def primitive(self) -> Primitive:
        """What passes ask about this node. A constant, or an operation of one export, declares nothing."""
        return PRIMITIVES.get(self.op, _UNDECLARED)

    @property
    def sparse(self) -> bool:
        """Whether this is a block that is mostly zeros, and is held so."""
        return bool(self.width) and self.primitive.sparse

    @property
    def lanewise(self) -> bool:
        """Whether this block stands for many alike columns, each of which could be computed by itself."""
        return bool(self.width) and (self.primitive.elementwise or self.primitive.lanes is not None)

    @property
    def fixed(self) -> Any:
        """A constant's value, or a vector's values; None for any other node."""
        return self.attrs["values"] if self.op == "vector" else self.value


Operand = Expr | float | str | np.ndarray | None


def constant(value: float | str | np.ndarray | None, kind: Kind | None = None) -> Expr:
    """The same value in every row. None, NaN and empty text are missing. An array has a number for each lane."""
    if isinstance(value, np.ndarray) and value.ndim:
        return PRIMITIVES["vector"](values=value)
    if kind is None and type(value) is float:
        return Expr("const", (), {"value": value}, NUMBER, 0, value != value)
    if kind is None:
        is_flag = isinstance(value, bool | np.bool_)
        kind = CATEGORY if isinstance(value, str) else BOOLEAN if is_flag else NUMBER
    if kind in FLOATS:
        if isinstance(value, int) and abs(value) > sys.float_info.max:
            raise PreplineError("a whole number is too large to compute with")
        number = math.nan if value is None else float(value)
        return Expr("const", (), {"value": number}, kind, 0, number != number)
    return Expr("const", (), {"value": value or None}, kind, 0, not value)


def floats(values: Any) -> np.ndarray:
    """An attribute that holds a read-only float64 array."""
    array = np.array(values, dtype=np.float64, order="C")
    array.flags.writeable = False
    return array


def texts(values: Any) -> tuple[str | None, ...]:
    """An attribute that holds texts, of which some may be missing."""
    items = tuple(values)
    if not set(map(type, items)) <= {str, type(None)}:
        raise PreplineError("expected a sequence of texts")
    return items


def blob(value: Any) -> bytes:
    """An attribute that holds bytes."""
    return memoryview(value).tobytes()


def always(*_: object) -> bool:
    """For a property that every node of a primitive has."""
    return True


def never(*_: object) -> bool:
    """For a property that no node of a primitive has."""
    return False


@dataclass(frozen=True, eq=False)
class Primitive:
    """An operation that every runtime knows. Calling it makes a node, or refuses an ill-typed one.

    Attributes:
        takes: Each argument's kind. "number" also accepts booleans and dates, "block" is any block, and
            "same" is any kind that the other "same" arguments share. With `variadic` the last repeats.
        gives: The result's kind, or a function of the arguments and attributes.
        attrs: Each constant parameter's converter: int, float, str, bool, `floats`, `texts`, `blob`.
        defaults: For each attribute that older files lack, the value that they mean.
        missing: "passes": missing exactly when an argument is. "adds": that, and for other reasons too.
            "never". Or a function of the arguments that says whether the result can be missing.
            In the last two cases the runtime rules see missing arguments themselves.
        valid: Whether the attributes fit together. It guards against a damaged file too.
        simplify: A simpler node with exactly the same values, or None.
        costly: Whether fitting should keep the result between passes. Its rule gets whole columns.
        training_only: Whether only training rows have it, so that no saved program may hold it.
        code: Whether it gives a whole number that names a category, and measures nothing.
        discrete: Whether its result takes few values, which a rounding error in its argument hardly ever changes.
        inexact: Whether its last digits differ between runtimes. IEEE 754 fixes only those of plain arithmetic.
        chooses: Whether it gives one of its "same" arguments, unchanged.
        joins: Whether it gives its texts one after another, unchanged.
        recognizes: Whether it asks only if a text is missing, or is one of some keys, and reads no other text.
        elementwise: Whether it also takes blocks of one width, and then works on each lane by itself.
        lanes: For a block without arguments, gives the node for each of its lanes.
        reduces: The primitive with which it combines all the lanes of a block.
        outside: Given a node, the condition under which its arguments are out of its domain.
        domain: The reason given for such a row.
        branch: Given a node, an argument's place and a condition, that condition in the rows that use the argument.
        overflows: Whether finite arguments can give an infinity.
        bound: A bound on a node's absolute value, from such bounds on its arguments.
        saturates: Whether a node is finite even where its argument is not.
        keeps_infinity: Whether a node is infinite wherever its first argument is.
        hides_overflow: Whether that many infinite arguments could give NaN, and so pass for missing.
    """

    name: str
    takes: tuple[str, ...]
    gives: Kind | Callable[[Sequence[Expr], Mapping[str, Any]], Kind]
    attrs: Mapping[str, Callable[[Any], Any]] = field(default_factory=dict)
    missing: Literal["passes", "adds", "never"] | Callable[[Sequence[Expr]], bool] = "passes"
    defaults: Mapping[str, Any] = field(default_factory=dict)
    variadic: bool = False
    width: Callable[[Sequence[Expr], Mapping[str, Any]], int] | None = None
    sparse: bool = False
    valid: Callable[[Sequence[Expr], Mapping[str, Any]], bool] | None = None
    simplify: Callable[[Sequence[Expr], Mapping[str, Any]], Expr | None] | None = None
    costly: bool = False
    training_only: bool = False
    code: bool = False
    discrete: bool = False
    inexact: bool = False
    chooses: bool = False
    joins: bool = False
    recognizes: bool = False
    elementwise: bool = False
    lanes: Callable[[Expr], list[Expr]] | None = None
    reduces: Primitive | None = None
    outside: Callable[[Expr], Expr | None] | None = None
    domain: str = "is outside the step's domain"
    branch: Callable[[Expr, int, Expr], Expr] | None = None
    overflows: bool = False
    bound: Callable[[Expr, Sequence[float]], float] | None = None
    saturates: Callable[[Expr], bool] = never
    keeps_infinity: Callable[[Expr], bool] = never
    hides_overflow: Callable[[Expr, int], bool] = never

    def __post_init__(self) -> None:
        if self.name:
            PRIMITIVES[self.name] = self

    def __call__(self, *operands: Operand, **given: Any) -> Expr:
        args, width = self._typed(operands)
        attrs = _NO_ATTRS
        if given or self.attrs:
            given = {**self.defaults, **given}
            if given.keys() != self.attrs.keys():
                raise PreplineError(f"{self.name} takes the attributes {list(self.attrs)}")
            attrs = {key: convert(given[key]) for key, convert in self.attrs.items()}
        if self.valid and not self.valid(args, attrs):
            raise PreplineError(f"the arguments and attributes of {self.name} do not fit together")
        simpler = self.simplify(args, attrs) if self.simplify else None
        if simpler is not None and (not width or simpler.width == width):
            return simpler
        if self.width and not 0 < (width := self.width(args, attrs)) <= MAX_WIDTH:
            raise PreplineError(f"a block has 1 to {MAX_WIDTH:,} columns, and not {width:,}")
        if self.missing == "passes":
            nullable = True in [arg.nullable for arg in args]
        else:
            nullable = self.missing(args) if callable(self.missing) else self.missing == "adds"
        kind = self.gives(args, attrs) if callable(self.gives) else self.gives
        return Expr(self.name, args, attrs, kind, width, nullable)

    def _typed(self, operands: Sequence[Operand]) -> tuple[tuple[Expr, ...], int]:
        """The arguments as nodes, and the width of the blocks among them that it works on lane by lane."""
        takes = self.takes
        if len(operands) != len(takes):
            if not self.variadic or len(operands) < len(takes):
                raise PreplineError(f"{self.name} takes {len(takes)} arguments, and not {len(operands)}")
            takes += takes[-1:] * (len(operands) - len(takes))
        args, width = [], 0
        for operand, wanted in zip(operands, takes, strict=True):
            if wanted == "same":
                wanted = _shared_kind(operands, takes)
            kind: Any = wanted if operand is None else None
            arg = operand if isinstance(operand, Expr) else constant(operand, kind)
            found: str = arg.kind
            if arg.width and self.elementwise and arg.lanewise and width in (0, arg.width):
                width = arg.width
            elif arg.width:
                found = "block"
            if found != wanted and not (wanted == NUMBER and found in FLOATS):
                raise PreplineError(f"{self.name} needs a {wanted}, and was given a {found}")
            args.append(arg)
        return tuple(args), width


_UNDECLARED = Primitive("", (), NUMBER)


def _shared_kind(operands: Sequence[Operand], takes: Sequence[str]) -> Kind:
    if len(operands) == 1 and isinstance(operands[0], Expr):
        return operands[0].kind
    kinds = {
        (operand if isinstance(operand, Expr) else constant(operand)).kind
        for operand, wanted in zip(operands, takes, strict=True)
        if wanted == "same" and operand is not None
    }
    return min(kinds) if len(kinds) == 1 or not kinds <= FLOATS else NUMBER


def common_kind(args: Sequence[Expr]) -> Kind:
    """The kind of a value that is chosen from among `args`. A constant does not demote a date."""
    kinds = {arg.kind for arg in args if arg.op != "const" or (not arg.nullable and arg.kind != NUMBER)}
    if kinds == {BOOLEAN} and any(arg.kind == NUMBER and arg.value not in (0, 1) for arg in args):
        return NUMBER
    return kinds.pop() if len(kinds) == 1 else NUMBER if args[0].kind in FLOATS else args[0].kind
