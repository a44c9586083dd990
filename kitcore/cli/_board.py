"""`kitcore board`."""

import importlib
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ._flags import KitFlags, LimitFlags, flag


def board(
    paths: Annotated[list[Path] | None, Argument(metavar="[PATH...]", help="Files or folders to read first.")] = None,
    *,
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="The port on this machine.")] = 8000,
    results: Annotated[Path | None, flag("DIR", "A folder of benchmark run records to show.")] = None,
    kit: KitFlags,
    limits: LimitFlags,
) -> None:
    """Serve the worklist and its evidence as local web pages."""
    importlib.import_module("kitcore.board").serve(paths or [], port=port, results=results, **kit.options(limits))
