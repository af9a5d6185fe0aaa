"""How a table's files were saved. A fit keeps this, as a mapping, among the program's facts."""

from __future__ import annotations

import codecs
from typing import Annotated

import msgspec

_Mark = Annotated[str, msgspec.Meta(pattern=r"^[.,]\Z")]


class Dialect(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The separator, decimal marks and encoding of some files.

    Attributes:
        decimal: The decimal mark. It is a point where the files showed none.
        encoding: The codec of files that were not Unicode.
        marks: The mark of each column that had the other one, or whose numbers were not written plainly.
    """

    separator: Annotated[str, msgspec.Meta(min_length=1)] = ","
    decimal: _Mark = "."
    encoding: str | None = None
    marks: dict[str, _Mark] = {}

    def __post_init__(self) -> None:
        codecs.lookup("utf-8" if self.encoding is None else self.encoding)
