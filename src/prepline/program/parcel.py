"""A program with its events, as bytes for one of Spark's executors. A file never holds these."""

from __future__ import annotations

import pickle

from prepline.program import storage
from prepline.program.events import histories, with_histories
from prepline.program.program import Program


def packed(program: Program) -> bytes:
    """The bytes to send."""
    return pickle.dumps((storage.to_bytes(program), histories(program)))


def unpacked(data: bytes) -> Program:
    """The program that the driver packed."""
    saved, events = pickle.loads(data)
    return with_histories(storage.from_bytes(saved), events)
