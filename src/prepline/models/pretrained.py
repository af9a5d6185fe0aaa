"""Find the files of a pretrained model, in a folder or on the Hugging Face Hub."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from pathlib import Path

from prepline.errors import PreplineError, quote, require

MAX_BYTES = 2**31


def locate(model: str, revision: str, files: Sequence[str]) -> tuple[Path, str]:
    """The folder that holds these files, and the commit that they are from.

    Args:
        model: A folder, or the name of a repository.
        revision: A branch, tag or commit of the repository; empty for a folder.
    """
    if not revision:
        if absent := [name for name in files if not Path(model, name).is_file()]:
            raise PreplineError(f"the model folder {quote(model, 300)} has no {absent[0]}.")
        return Path(model), ""
    hub = require("huggingface_hub", "embed")
    for name in files:
        try:
            folder = Path(hub.hf_hub_download(model, name, revision=revision)).parents[name.count("/")]
        except Exception as error:  # The hub, its HTTP client and the disk each have their own.
            raise PreplineError(
                f"{quote(model, 300)} is not a folder, and the Hugging Face Hub gives no {name} for it at "
                f"revision {quote(revision)} ({type(error).__name__}). Check the name, that file and the connection."
            ) from error
        revision = folder.name
    return folder, revision


def first_revision(model: str, revision: str | None) -> str:
    """The revision at which to look for a model that a user names."""
    if not Path(model).exists():
        return revision or "main"
    if revision:
        raise PreplineError(f"{quote(model, 300)} is on this machine, and so has no revision.")
    return ""


def read(path: Path) -> bytes:
    """The bytes of one file of a model."""
    try:
        if path.stat().st_size >= MAX_BYTES:
            raise PreplineError(
                f"{quote(path, 300)} is too large: a model holds under {MAX_BYTES >> 30} GiB."
            )
        return path.read_bytes()
    except OSError as error:
        raise PreplineError(f"cannot read {quote(path, 300)}: {error.strerror}.") from error


def checksum(*contents: bytes) -> str:
    """One SHA-256 digest for the files of a model."""
    return hashlib.sha256(b"".join(hashlib.sha256(content).digest() for content in contents)).hexdigest()
