"""The stored format, which docs/state.md describes, and the way to open it."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

from ..types import ConfigError, PathLike
from .sqlite import Format, SQLite

_VERSION_1 = (
    """CREATE TABLE observations (
        entity TEXT NOT NULL, usecase TEXT NOT NULL, run_key TEXT NOT NULL,
        source TEXT NOT NULL, receipt TEXT NOT NULL, stored_at TEXT NOT NULL, rulebook TEXT NOT NULL,
        record TEXT NOT NULL, readings TEXT NOT NULL, doubts TEXT NOT NULL,
        verdict TEXT NOT NULL, carried TEXT NOT NULL,
        status TEXT NOT NULL, urgency INTEGER NOT NULL, changed INTEGER NOT NULL,
        next_run TEXT, latest INTEGER NOT NULL, news TEXT NOT NULL,
        PRIMARY KEY (entity, usecase, run_key))""",
    """CREATE INDEX worklist ON observations (urgency DESC, status DESC, entity, usecase, changed, next_run)
        WHERE latest = 1""",
    "CREATE TABLE rulebooks (hash TEXT PRIMARY KEY, settings TEXT NOT NULL)",
    """CREATE TABLE corrections (
        entity TEXT NOT NULL, usecase TEXT NOT NULL, number INTEGER NOT NULL, correction TEXT NOT NULL,
        PRIMARY KEY (entity, usecase, number))""",
    """CREATE TABLE reported (
        entity TEXT NOT NULL, usecase TEXT NOT NULL, action TEXT NOT NULL,
        reported_at TEXT NOT NULL, receipt TEXT NOT NULL,
        PRIMARY KEY (entity, usecase, action))""",
)
_VERSION_2 = ("ALTER TABLE observations ADD COLUMN origin TEXT NOT NULL DEFAULT '{}'",)
STORE = Format("state file", int.from_bytes(b"kitS", "big"), (_VERSION_1, _VERSION_2))


class Database(Protocol):
    where: str

    def run(self, sql: str, params: Sequence[Any] = ()) -> list[Any]: ...
    def transaction(self, *keys: str) -> AbstractContextManager[None]: ...
    def close(self) -> None: ...


def is_url(state: PathLike) -> bool:
    """Also true of a URL that cannot be used, or that became a `Path`, so that no message quotes it as a file name."""
    return bool(re.match(r"\s*[A-Za-z][\w+]+:/", os.fspath(state)))


def connect(state: PathLike | None) -> Database:
    if state == "":
        raise ConfigError("state is empty, so nothing would be kept. Name a file or a postgresql:// URL.")
    if state is None or not is_url(state):
        return SQLite(state, STORE)
    if not (isinstance(state, str) and state.startswith(("postgresql://", "postgres://"))):
        raise ConfigError("state takes a file, or a str that starts with postgresql://.")
    try:
        from ._postgres import Postgres
    except ImportError:
        raise ConfigError("A postgresql:// state needs psycopg. Install kitcore with its extra `postgres`.") from None
    return Postgres(state, STORE)
