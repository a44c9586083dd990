"""The board: the worklist, the evidence and the bill in a browser. docs/board.md describes it."""

from __future__ import annotations

import signal
import socket
import sys
import threading
from collections.abc import Iterable
from contextlib import suppress
from importlib.util import find_spec
from typing import Unpack

from .._options import Options
from ..types import ConfigError, PathLike

__all__ = ["serve"]


def serve(
    paths: Iterable[PathLike] = (), *, port: int, results: PathLike | None = None, **options: Unpack[Options]
) -> None:
    """Serve the board on 127.0.0.1 until interrupted. Port 0 picks a free one. `results` is a folder of run records."""
    missing = [name for name in ("starlette", "uvicorn", "jinja2") if find_spec(name) is None]
    if missing:
        raise ConfigError(
            f"The board needs {', '.join(missing)}. Install the extra: pip install '.[board]' in a checkout, or"
            " pip install 'kitcore[board] @ git+URL' with the repository's URL. The kitcore on PyPI is another project."
        )
    import uvicorn

    from ._app import open_app

    try:
        listener = socket.create_server(("127.0.0.1", port))
    except (OSError, OverflowError) as error:
        raise ConfigError(f"Cannot listen on port {port}: {error}. Choose another with --port.") from None
    if threading.current_thread() is threading.main_thread():
        # Being stopped must unwind too, or the temporary store would stay on disk.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    print("Opening the board...", file=sys.stderr)
    with listener, suppress(KeyboardInterrupt), open_app(paths, results, options) as app:
        print(f"The board is at http://127.0.0.1:{listener.getsockname()[1]}/ (Ctrl+C stops it).", flush=True)
        if not options.get("state"):
            print("Its store is temporary. To keep corrections, name one with --state.", file=sys.stderr)
        config = uvicorn.Config(app, log_level="warning", lifespan="off", ws="none", proxy_headers=False)
        uvicorn.Server(config).run([listener])
