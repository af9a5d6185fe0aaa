"""Formulas over columns: as Python objects, and as text."""
