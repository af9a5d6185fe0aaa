"""Table files in and out."""

from prepline.tables.files.options import ReadOptions
from prepline.tables.files.read import read_pieces, read_table
from prepline.tables.files.write import write_table

__all__ = ["ReadOptions", "read_pieces", "read_table", "write_table"]
