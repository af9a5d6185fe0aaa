"""The `prepline` program. A command imports the library only when it runs, so that help is quick."""

from __future__ import annotations

import os
import signal
import sys
import warnings
from io import TextIOWrapper

import typer

from prepline.cli import apply, compare, describe, drift, export, fit, report, split, suggest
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
    apply.predict,
    suggest.suggest,
    describe.describe,
    drift.drift,
    drift.diff,
    report.report,
    export.export,
    split.split,
    split.balance,
    compare.compare,
    compare.ablate,
):
    app.command()(command)


def main() -> None:
    """Run a command. The exit status is 1 for bad input, 2 for bad usage, 3 if rows were rejected, and 4 for drift."""
    if isinstance(sys.stdout, TextIOWrapper):
        # Windows encodes redirected output in a code page, which lacks most characters.
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
    # These signals would end the process at once. As exceptions, they remove unfinished files on their way out.
    for stop in (signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
        if signal.getsignal(stop) == signal.SIG_DFL:
            signal.signal(stop, lambda number, _: sys.exit(128 + number))
    with warnings.catch_warnings():
        warnings.simplefilter("always", PreplineWarning)
        warnings.showwarning = lambda message, *_, **__: say(f"Warning: {message}")
        try:
            app(prog_name="prepline")
        except PreplineError as error:
            _fail(str(error))
        except OSError as error:
            _fail(f"{error.filename or 'Cannot write the output'}: {error.strerror or error}.")


def _fail(message: str) -> None:
    say(f"Error: {message}")
    try:
        sys.stdout.flush()
    except OSError:
        # Python would otherwise try again as it exits, and report the same failure a second time.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(1)
