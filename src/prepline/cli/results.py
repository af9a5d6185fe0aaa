"""Show the result of an analysis as a table, as JSON, or as a page."""

from __future__ import annotations

from typing import Any

import typer

from prepline.cli.console import printable, say


def echo_json(data: Any) -> None:
    """Write plain data to standard output."""
    import msgspec

    typer.echo(msgspec.json.format(msgspec.json.encode(data)).decode())


def show(result: Any, text: str, as_json: bool, html: str | None) -> None:
    """Write a result to standard output, and draw it if a file is named."""
    if as_json:
        echo_json(result.to_dict())
    else:
        typer.echo(printable(text))
    if html:
        from prepline.report.results import write_result

        write_result(result, html)
        say(f"Saved {html}.")
