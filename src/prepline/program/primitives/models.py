"""Calls to neural networks. They compute in float32, so a row and its batch may differ by 1e-5."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from prepline.models.images import INTERPOLATIONS, MAX_SIZE, RESIZINGS, UNREADABLE, View
from prepline.program.expr import Expr, Primitive, blob, floats
from prepline.program.kinds import BYTES, CATEGORY, NUMBER
from prepline.program.primitives.blocks import pick
from prepline.program.primitives.logic import is_missing

MAX_TOKENS = 8192


def view_of(attrs: Mapping[str, Any]) -> View:
    """How an `image_features` node sees its image."""
    return View(*(attrs[name] for name in View._fields))


def _valid_image(args: Sequence[Expr], attrs: Mapping[str, Any]) -> bool:
    view, mean, std = view_of(attrs), attrs["mean"], attrs["std"]
    return (
        args[0].kind in (CATEGORY, BYTES)
        and 1 <= view.size <= MAX_SIZE
        and view.resize in RESIZINGS
        and view.interpolation in INTERPOLATIONS
        and 0.1 <= view.zoom <= 1
        and mean.shape == std.shape == view.shape[2:]
        and bool(np.all(np.isfinite(mean) & (std >= 1e-6)))
        and (bool(attrs["graph"]) or attrs["width"] == math.prod(view.shape))
    )


# A missing text gives zeros. Without a `graph`, the model is fetched by name and must match its checksum.
embed_text = Primitive(
    "embed_text",
    (CATEGORY,),
    NUMBER,
    {
        "model": str,
        "revision": str,
        "checksum": str,
        "graph": blob,
        "tokenizer": blob,
        "max_tokens": int,
        "pooling": str,
        "normalize": bool,
        "width": int,
    },
    missing="never",
    width=lambda _, attrs: attrs["width"],
    valid=lambda _, attrs: 4 <= attrs["max_tokens"] <= MAX_TOKENS and attrs["pooling"] in ("mean", "first"),
    costly=True,
    inexact=True,
)
# The image at a path, or in bytes, as (pixel / 255 - mean) / std: row by row, or passed through a `graph`
# with channels first. A missing or unreadable image gives missing values.
image_features = Primitive(
    "image_features",
    ("same",),
    NUMBER,
    {
        "folder": str,
        "size": int,
        "grey": bool,
        "resize": str,
        "zoom": float,
        "interpolation": str,
        "mean": floats,
        "std": floats,
        "graph": blob,
        "width": int,
    },
    defaults={"interpolation": "bicubic"},
    missing="adds",
    width=lambda _, attrs: attrs["width"],
    valid=_valid_image,
    outside=lambda node: is_missing(pick(node, index=0)) & ~is_missing(node.args[0]),
    domain=UNREADABLE,
    costly=True,
    inexact=True,
)
