"""Loops over arrays that are compiled to machine code once that pays."""

from prepline.algorithms.native.kernel import Bits, Kernel, over_rows, validity

__all__ = ["Bits", "Kernel", "over_rows", "validity"]
