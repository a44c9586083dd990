"""`kitcore board`."""

import importlib
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..types import ConfigError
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
    missing = [name for name in ("starlette", "uvicorn", "jinja2") if find_spec(name) is None]
    if missing:
        raise ConfigError(
            f"The board needs {', '.join(missing)}. Install the extra: pip install '.[board]' in a checkout, or"
            " pip install 'kitcore[board] @ git+URL' with the repository's URL. The kitcore on PyPI is another project."
        )
    importlib.import_module("kitcore.board").serve(paths or [], port=port, results=results, **kit.options(limits))
