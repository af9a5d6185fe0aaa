"""The `prepline` program. A command imports the library only when it runs, so that help is quick."""

from __future__ import annotations

import os
import sys
import warnings

import typer

from prepline.cli import apply, compare, describe, export, fit, report, split, suggest
from prepline.cli.console import say
from prepline.errors import PreplineError, PreplineWarning

app = typer.Typer(
    help="Turn raw tables into model-ready features, and get the same features in production.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    fit.fit,
    apply.apply,
    suggest.suggest,
    describe.describe,
    report.report,
    export.export,
    split.split,
    split.balance,
    compare.compare,
    compare.ablate,
):
    app.command()(command)


def main() -> None:
    """Run a command. The exit status is 1 for bad input, 2 for bad usage, and 3 if rows were rejected."""
    with warnings.catch_warnings():
        warnings.simplefilter("always", PreplineWarning)
        warnings.showwarning = lambda message, *_, **__: say(f"Warning: {message}")
        try:
            app(prog_name="prepline")
        except PreplineError as error:
            say(f"Error: {error}")
            sys.exit(1)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(1)
