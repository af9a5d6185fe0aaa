"""Turn a path, a folder, a glob or a list of them into the files that hold one table."""

from __future__ import annotations

import glob
import os
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from prepline.errors import PreplineError

_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def is_path(value: Any) -> bool:
    """Whether a value names files: a path, a folder, a glob, or a list of these."""
    values = value if isinstance(value, list | tuple) and value else [value]
    return all(isinstance(one, str | os.PathLike) for one in values)


def files_of(paths: Any) -> list[str]:
    """The files that a path, a folder, a glob or a list names, in order. A missing file is kept in the list."""
    found: list[str] = []
    for given in map(os.fspath, paths if isinstance(paths, list | tuple) else [paths]):
        path = os.path.expanduser(given)
        matches = [] if os.path.lexists(path) else sorted(glob.glob(path, recursive=True))
        files = [file for match in matches or [path] for file in _below(match)]
        found += dict.fromkeys(files)
    return found


def _below(path: str) -> list[str]:
    """A folder's files, without those that writers keep beside the data, such as `_SUCCESS`."""
    if path == "-" or not os.path.isdir(path):
        return [path]
    files = [
        str(file)
        for file in sorted(Path(path).rglob("*"))
        if file.is_file()
        if not any(part[0] in "._" and "=" not in part for part in file.relative_to(path).parts)
    ]
    if not files:
        raise PreplineError(f"Cannot read {path}: the folder holds no table file.")
    return files


def partitions_of(file: str) -> dict[str, str | None]:
    """The values that hive partitioning gives a file: those of the `name=value` folders just above it."""
    found: dict[str, str | None] = {}
    for folder in reversed(Path(file).parent.parts):
        name, equals, value = map(unquote, folder.partition("="))
        if not (name and equals):
            break
        found = {name: None if value in ("", _NO_PARTITION) else value} | found
    return found
