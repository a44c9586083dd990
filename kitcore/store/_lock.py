"""Lets runs that overlap take turns at reporting, so that two do not print one action."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress

from ..types import PathLike, StoreError
from ._database import connect, is_url
from .sqlite import Format, SQLite

_LOCK = Format("lock file", 0, ())


@contextmanager
def turn_to_report(state: PathLike) -> Iterator[None]:
    """The lock dies with its process. It is not the store's own, which a slow reader of the output would hold up."""
    with ExitStack() as exits:
        with suppress(StoreError):  # better an action printed twice than not at all
            db = connect(state) if is_url(state) else SQLite(f"{os.fspath(state)}-lock", _LOCK)
            exits.enter_context(closing(db))
            exits.enter_context(db.transaction("kitcore_reporting"))
        yield
