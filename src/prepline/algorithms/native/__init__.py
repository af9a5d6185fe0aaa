"""Loops over arrays that are compiled to machine code once that pays."""

from prepline.algorithms.native.bits import Bits, validity
from prepline.algorithms.native.kernel import Kernel, over_rows

__all__ = ["Bits", "Kernel", "over_rows", "validity"]
