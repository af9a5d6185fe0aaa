"""The typed expression graph that a fitted recipe is, and its file format."""

from prepline.program import primitives as primitives
from prepline.program.expr import Expr, constant
from prepline.program.kinds import BOOLEAN, BYTES, CATEGORY, DATE, LIST, NUMBER, Field, Kind
from prepline.program.program import Check, Column, Program, StepRecord

__all__ = [
    "BOOLEAN",
    "BYTES",
    "CATEGORY",
    "DATE",
    "LIST",
    "NUMBER",
    "Check",
    "Column",
    "Expr",
    "Field",
    "Kind",
    "Program",
    "StepRecord",
    "constant",
]
