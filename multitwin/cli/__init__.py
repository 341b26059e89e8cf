"""The `multitwin` command. Each subcommand imports what is heavy only when it runs."""

import io
import os
import sys
import threading
import warnings

import typer

from multitwin.cli.ablate import ablate
from multitwin.cli.fit import fit
from multitwin.cli.listing import list_parts
from multitwin.cli.predict import predict
from multitwin.cli.report import report
from multitwin.cli.reproduce import reproduce
from multitwin.errors import DataNote

_INTERRUPTED = 130
"""Typer's exit status after Ctrl-C."""

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
app.command("list")(list_parts)
app.command()(fit)
app.command()(predict)
app.command()(ablate)
app.command()(report)
app.command()(reproduce)


@app.callback()
def overview() -> None:
    """Multiclass twin support vector machines, composed from plugins."""


def main() -> None:
    """Run the command, turning a failure into one line on standard error."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Redirected on Windows, it has an encoding that lacks χ, − and many a label's letters.
        sys.stdout.reconfigure(errors="backslashreplace")
    with warnings.catch_warnings():
        warnings.showwarning = _show_warning
        # joblib replaces a worker that has grown, between two cells, and nothing is lost.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs")
        try:
            status = app(sys.argv[1:] or ["--help"], "multitwin", standalone_mode=False)
        except Exception as error:
            _report("error", _describe(error))
            status = getattr(error, "exit_code", 1)
    if status == _INTERRUPTED and any(
        t.name.startswith("multitwin") for t in threading.enumerate()
    ):
        # A normal exit would wait for the LAPACK calls that the fit's threads are in.
        sys.stdout.flush()
        os._exit(status)
    sys.exit(status or 0)


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    _report("note" if isinstance(message, DataNote) else "warning", message)


def _describe(error: Exception) -> str:
    if hasattr(error, "format_message"):  # A usage error, whose class Typer keeps private.
        return f"{error.format_message()} See --help."
    if isinstance(error, MemoryError):
        return f"out of memory. {error}"
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, ValueError | OSError):
        return str(error)
    return f"{type(error).__name__}: {error}"


def _report(kind: str, message: object) -> None:
    typer.echo(f"{kind}: {' '.join(str(message).split())}", err=True)
