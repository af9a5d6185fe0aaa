"""What a step is: an immutable value whose parameters are declared, and checked when it is made."""

from __future__ import annotations

import dataclasses
import os
import typing
from collections.abc import Mapping, Sequence
from functools import cache
from numbers import Integral
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self, dataclass_transform

import numpy as np
from pydantic import ConfigDict, Field, PlainValidator, TypeAdapter, ValidationError

from prepline.errors import PreplineError, near_miss, quote
from prepline.steps.formulas.formula import Formula, as_formula
from prepline.steps.selectors import Selector

if TYPE_CHECKING:
    from prepline.steps.table import Table

STEPS: dict[str, type[Step]] = {}


def _is_name(value: Any) -> bool:
    """A pandas frame may number its columns, which are then named "0", "1" and so on."""
    return isinstance(value, str | Integral) and not isinstance(value, bool)


def _columns(value: Any) -> Any:
    if value is None or isinstance(value, str | Selector):
        return value
    if _is_name(value):
        return str(value)
    names = tuple(value) if isinstance(value, list | tuple) or hasattr(value, "tolist") else (None,)
    if not all(map(_is_name, names)):
        raise ValueError("give a name, a list of names or a selector")
    return tuple(map(str, names))


Columns = Annotated[str | Sequence[str] | Selector | None, PlainValidator(_columns)]
FormulaLike = Annotated[Formula | str, PlainValidator(as_formula)]
Finite = Annotated[float, Field(allow_inf_nan=False)]
Share = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=1)]
# A category as users write it: 20, 20.0 and "20" are one.
Level = str | bool | int | float


@dataclass_transform(
    frozen_default=True, kw_only_default=True, eq_default=False, field_specifiers=(dataclasses.field,)
)
class _Declared:
    """Makes each subclass a frozen dataclass whose annotations are checked."""

    def __init_subclass__(cls, abstract: bool = False) -> None:
        dataclasses.dataclass(frozen=True, kw_only=True, eq=False, repr=False)(cls)
        generated = cls.__init__

        def __init__(self: Any, *args: Any, **given: Any) -> None:
            args, given = self.arguments(args, given)
            try:
                generated(self, *args, **given)
            except TypeError as error:
                raise PreplineError(_misuse(type(self), given, error)) from None
            _validate(self)

        __init__.__wrapped__ = generated  # type: ignore[attr-defined]
        cls.__init__ = __init__  # type: ignore[method-assign]
        if not abstract and not cls.__name__.startswith("_"):
            STEPS[cls.__name__] = cls  # type: ignore[assignment]


class Step(_Declared, abstract=True):
    """One step of a recipe. Its annotated attributes are its parameters.

    Attributes:
        name: What `set_params` and messages call it. By default, its class name in lower case.
        why: The reason for it, which a recipe file shows as a comment. It has no effect on the result.
    """

    name: str | None = None
    why: str | None = None

    # Among target steps: whether it defines the target, is inverted on predictions, or only touches training.
    on_target: ClassVar[Literal["define", "transform", "training"]] = "define"

    def fit(self, table: Table) -> None:
        """Learn from the table, and change it."""
        raise NotImplementedError

    def check(self) -> None:
        """Raise `PreplineError` if the parameters do not fit together."""

    @classmethod
    def arguments(
        cls, args: tuple[Any, ...], given: dict[str, Any]
    ) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """Rearrange what the constructor was given, for a step that has a shorthand."""
        return args, given

    def params(self) -> dict[str, Any]:
        """Every parameter's value."""
        return {field.name: getattr(self, field.name) for field in _fields(type(self))}

    def changed(self) -> dict[str, Any]:
        """The parameters that are not at their defaults."""
        defaults = {field.name: repr(field.default) for field in _fields(type(self))}
        return {n: value for n, value in self.params().items() if repr(value) != defaults[n] and n != "why"}

    def replace(self, **changes: Any) -> Self:
        """A copy with some parameters changed."""
        return type(self)(**{**self.params(), **changes})

    def __repr__(self) -> str:
        first = _fields(type(self))[0]
        shown = [
            ("" if name == first.name and not first.kw_only else f"{name}=")
            + repr(list(value) if isinstance(value, tuple) else value)
            for name, value in self.changed().items()
        ]
        return f"{type(self).__name__}({', '.join(shown)})"

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and repr(other) == repr(self)

    def __hash__(self) -> int:
        return hash(repr(self))


def _fields(cls: Any) -> list[dataclasses.Field[Any]]:
    """Positional parameters first, and those that all steps share last."""
    return sorted(dataclasses.fields(cls), key=lambda f: (f.kw_only, f.name in ("keep", "name", "why")))


@cache
def _adapter(cls: type, name: str) -> TypeAdapter[Any]:
    hint = typing.get_type_hints(cls, include_extras=True)[name]
    return TypeAdapter(hint, config=ConfigDict(arbitrary_types_allowed=True))


def _validate(step: Step) -> None:
    cls: Any = type(step)
    title = cls.__name__
    for field in _fields(type(step)):
        value = getattr(step, field.name)
        if value is field.default:
            continue
        try:
            checked = _adapter(cls, field.name).validate_python(_plain(value))
        except ValidationError as error:
            why = error.errors()[0]["msg"].removeprefix("Value error, ").rstrip(".")
            raise PreplineError(f"{title}: {field.name}={quote(value)} will not do. {why}.") from None
        object.__setattr__(step, field.name, tuple(checked) if isinstance(checked, list) else checked)
    try:
        step.check()
    except PreplineError as error:
        raise PreplineError(f"{title}: {error}") from None


def _plain(value: Any) -> Any:
    """Python's own types for NumPy's, and a copy of anything that the caller could go on to change."""
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, Mapping):
        return {_plain(key): _plain(item) for key, item in value.items()}
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return [_plain(item) for item in value] if isinstance(value, list | tuple | range) else value


def _misuse(cls: type, given: Mapping[str, Any], error: TypeError) -> str:
    names = [field.name for field in _fields(cls)]
    unknown = next((name for name in given if name not in names), None)
    if unknown is None:
        return f"{cls.__name__} {str(error).partition('() ')[2]}. Its parameters: {', '.join(names)}."
    hint = near_miss(unknown, names) or f" Its parameters: {', '.join(names)}."
    return f"{cls.__name__} has no parameter {quote(unknown)}.{hint}"
