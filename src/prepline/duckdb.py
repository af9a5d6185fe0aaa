"""Embed text inside DuckDB."""

from __future__ import annotations

from typing import Any

from prepline.errors import PreplineError, require
from prepline.fitting.recipe import Recipe
from prepline.preprocessor import Preprocessor
from prepline.steps.text_and_images.text_embedding import EmbedText


def register_embedding(
    connection: Any, embedding: EmbedText | Preprocessor | None = None, name: str = "embed"
) -> None:
    """Add a SQL function from text to `FLOAT[width]`, which DuckDB's array functions and indexes take.

    It gives what `apply_matrix` gives, so NULL becomes zeros. Needs PyArrow.

    Args:
        connection: A DuckDB connection.
        embedding: An `EmbedText` step, by default the default one. Or a fitted preprocessor whose one input
            is text, which pins the model that it was fitted with.
        name: The function's name.

    Examples:
        >>> import duckdb
        >>> connection = duckdb.connect()
        >>> prep = pp.Recipe([pp.BagOfWords(weighting="count")]).fit({"note": ["bad", "good"]})
        >>> register_embedding(connection, prep)
        >>> connection.sql("SELECT embed('good, good')").fetchall()
        [((0.0, 2.0),)]
    """
    arrow = require("pyarrow", "duckdb")
    prep = embedding or EmbedText()
    if isinstance(prep, EmbedText):
        prep = Recipe([prep.replace(columns="text", keep=False)]).fit({"text": arrow.array([None], "string")})
    if (
        not isinstance(prep, Preprocessor)
        or {f.kind for f in prep.program.contract} != {"category"}
        or prep.inputs[1:]
    ):
        raise PreplineError(
            "register_embedding takes an EmbedText, or a preprocessor whose one input is text."
        )
    column, width, apply = prep.inputs[0], prep.program.width, prep.apply_matrix

    def embed(texts: Any) -> Any:
        return arrow.FixedSizeListArray.from_arrays(apply({column: texts}, dtype="float32").ravel(), width)

    connection.create_function(
        name, embed, ["VARCHAR"], f"FLOAT[{width}]", type="arrow", null_handling="special"
    )
