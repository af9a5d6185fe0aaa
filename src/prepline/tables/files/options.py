"""The options that settle what a file leaves open, and how messages name them."""

from __future__ import annotations

import json
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from prepline.errors import PreplineError, listed, quote

FORMATS = {
    ".csv": "csv", ".tsv": "tsv", ".tab": "tsv", ".parquet": "parquet", ".pq": "parquet",
    ".arrow": "arrow", ".feather": "arrow", ".ipc": "arrow", ".json": "json", ".jsonl": "jsonl",
    ".ndjson": "jsonl", ".xlsx": "excel", ".xlsm": "excel", ".xlsb": "excel", ".xls": "excel",
    ".ods": "excel", ".dta": "stata", ".sav": "spss", ".zsav": "spss", ".sas7bdat": "sas", ".xpt": "xport",
}  # fmt: skip


@dataclass(frozen=True)
class ReadOptions:
    """How to read a file. What is left at None is worked out from the file.

    Args:
        format: "csv", "tsv", "excel", "parquet", "arrow", "json", "jsonl", "stata", "spss", "sas" or "xport".
        separator: The character between cells; "tab" also names a tab, and a space any run of spaces.
        decimal: "." or ",". The other mark then groups thousands.
        encoding: A Python codec name.
        header: The number of header rows; False or 0 for none.
        names: Column names in file order. They replace the header, if there is one.
        layouts: Several such lists, for a file with `header=False`. The one as long as its rows is used.
        skip_rows: Lines to skip above the header, empty ones included.
        skip_footer: Non-empty rows to skip below the data.
        sheet: A sheet's name, or its position counted from 1.
        rename_duplicates: Number repeated names, as in `price`, `price_2`.
        pad_rows: Fill rows that end early with missing values.
        quoting: False reads `"` as an ordinary character.
        trained: The fields of training's `Dialect`, when the file is read for a fitted preprocessor.
        type_all: With `trained`, type dates, truth values and unexpected columns too, as a report needs.
        typed_levels: By column, the trained level that a number or truth value in a workbook or JSON stands for.

    Examples:
        >>> ReadOptions(separator="tab").separator
        '\\t'
    """

    format: str | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: int | None = None
    names: Sequence[str] | None = None
    skip_rows: int | None = None
    skip_footer: int | None = None
    sheet: str | int | None = None
    rename_duplicates: bool = False
    pad_rows: bool = False
    quoting: bool = True
    layouts: Sequence[Sequence[str]] = ()
    trained: Mapping[str, Any] | None = None
    type_all: bool = False
    typed_levels: Mapping[str, Mapping[str, str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.separator in ("tab", "\\t"):
            object.__setattr__(self, "separator", "\t")
        mark = self.separator
        if mark is not None and (
            not isinstance(mark, str) or len(mark) != 1 or mark > "\x7f" or mark in '"\r\n'
        ):
            raise PreplineError(f"separator must be one ASCII character between cells, not {quote(mark)}.")
        if self.decimal not in (None, ".", ","):
            raise PreplineError(f'decimal must be "." or ",", not {quote(self.decimal)}.')
        if self.format not in (None, *FORMATS.values()):
            known = listed(dict.fromkeys(FORMATS.values()))
            raise PreplineError(f"format must be one of {known}, not {quote(self.format)}.")
        for name in ("header", "skip_rows", "skip_footer"):
            count = getattr(self, name)
            if count is not None and (not isinstance(count, int) or not 0 <= count < 2**31):
                raise PreplineError(f"{name} must be a number of rows, 0 or more, not {quote(count)}.")
        if isinstance(self.names, str) or (
            self.names is not None and not all(isinstance(name, str) for name in self.names)
        ):
            raise PreplineError('names must be a list of texts, as in ["a", "b"].')
        try:
            "a".encode(self.encoding or "utf-8")
        except (LookupError, TypeError):
            raise PreplineError(f'encoding {quote(self.encoding)} is unknown. Try "cp1252".') from None


def option(name: str, value: Any) -> str:
    """An option as Python and the command line spell it, as in `header=2 (--header 2)`."""
    flag = name.replace("_", "-")
    if isinstance(value, bool):
        return f"{name}={value} (--{'' if value else 'no-'}{flag})"
    typed = shlex.quote(",".join(value) if isinstance(value, list) else str(value))
    return f"{name}={json.dumps(value, ensure_ascii=False)} (--{flag} {typed})"
