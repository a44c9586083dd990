"""The `kitcore` command. docs/cli.md describes it; only `main` is public."""

from __future__ import annotations

import gc
import io
import os
import sys
from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from ..types import ConfigError, KitError
from ._board import board
from ._codes import codes
from ._desk import correct, forget, history, prune
from ._eval import eval_
from ._flags import grouped
from ._inspect import inspect
from ._new import new
from ._probe import probe
from ._read import demo, read
from ._terminal import complain
from ._trace import trace

__all__ = ["main"]

STOPPED, INTERRUPTED, PIPE_CLOSED = 2, 130, 141


def main(argv: Sequence[str] | None = None) -> None:
    """Runs one command and exits with its status."""
    owns_process = argv is None
    if owns_process:
        gc.set_threshold(50_000)  # at the default, a large table spends a tenth of its time looking for cycles
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # typer's own tracebacks may print locals, and so a key.
    app = typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)
    app.callback(context_settings={"help_option_names": ["-h", "--help"]})(_kitcore)
    for command in (read, inspect, eval_, demo, codes, history, correct, prune, forget, trace, probe, board, new):
        app.command(command.__name__.rstrip("_"))(_guarded(grouped(command)))
    try:
        app(argv, prog_name="kitcore")
    except SystemExit as ending:
        if ending.code == INTERRUPTED and owns_process:
            # All is written. Python would now wait for a thread that is still deep in a file.
            sys.stderr.flush()
            os._exit(INTERRUPTED)
        raise


def _version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"kitcore {version('kitcore')}")
        raise typer.Exit


def _kitcore(
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Print the version.")] = False,
) -> None:
    """Reads back-office documents, and says what to do about each and why. Start with `kitcore demo`."""


def _guarded(command: Callable[..., int | None]) -> Callable[..., None]:
    """Turns each way that a command can end into an exit status and at most one line."""

    @wraps(command)
    def run(**flags: Any) -> None:
        try:
            _load_env()
            status = command(**flags) or 0
            sys.stdout.flush()
        except BrokenPipeError:
            status = PIPE_CLOSED
        except KeyboardInterrupt:
            complain("Interrupted. Finished work is kept.")
            status = INTERRUPTED
        except (KitError, OSError) as error:
            complain(str(error))
            status = STOPPED
        try:
            sys.stdout.flush()
        except OSError:  # or Python would try again as it exits, and say so
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise typer.Exit(status)

    return run


def _load_env() -> None:
    """The working folder's alone: a parent's may hold another project's keys."""
    if Path(".env").is_file():
        from dotenv import load_dotenv

        from ..formats._decode import decode

        try:
            load_dotenv(stream=io.StringIO(decode(Path(".env").read_bytes()), newline=None))
        except (KitError, ValueError):
            raise ConfigError("Cannot read .env. Save it as text, with one NAME=value a line.") from None
