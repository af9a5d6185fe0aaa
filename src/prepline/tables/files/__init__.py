"""Table files in and out."""

from prepline.program.dialect import Dialect
from prepline.tables.files.options import ReadOptions
from prepline.tables.files.paths import files_of, is_path
from prepline.tables.files.read import read_pieces, read_table, read_verbatim
from prepline.tables.files.write import write_table

__all__ = [
    "Dialect",
    "ReadOptions",
    "files_of",
    "is_path",
    "read_pieces",
    "read_table",
    "read_verbatim",
    "write_table",
]
