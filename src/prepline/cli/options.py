"""The arguments and options that several commands share."""

from __future__ import annotations

from typing import Annotated, Literal

import typer

Tables = Annotated[
    list[str],
    typer.Argument(help='One table, as files, folders or globs, or "-" for standard input.'),
]
Target = Annotated[str | None, typer.Option(help="The column to predict, if no recipe names it.")]
Ids = Annotated[list[str] | None, typer.Option("--id", help="A column that names rows. Repeatable.")]
Model = Annotated[
    Literal["linear", "neighbors", "tree", "neural"], typer.Option(help="The kind of model to choose for.")
]
Portable = Annotated[bool, typer.Option("--portable", help="Choose only steps that export everywhere.")]
PortableTo = Annotated[
    list[str] | None,
    typer.Option(help="Choose only steps that export to this engine: onnx, or a SQL dialect. Repeatable."),
]
Loss = Annotated[
    Literal["squared", "absolute", "log", "poisson", "gamma", "tweedie"] | None,
    typer.Option(help="What the regression is scored by. With log, it is trained on the target's logarithm."),
]
Effort = Annotated[
    float, typer.Option(help="With --model tree, scales the search for new features. 0 skips it.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Write JSON.")]
Html = Annotated[str | None, typer.Option(help="Also draw the result in this HTML file.")]
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")]
