"""The stored format, which docs/state.md describes, and the way to open it."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

from .._settings import PathLike
from .._sqlite import Format, SQLite

_VERSION_1 = (
    """CREATE TABLE observations (
        entity TEXT NOT NULL, usecase TEXT NOT NULL, run_key TEXT NOT NULL,
        source TEXT NOT NULL, stored_at TEXT NOT NULL, rulebook TEXT NOT NULL,
        record TEXT NOT NULL, readings TEXT NOT NULL, doubts TEXT NOT NULL,
        verdict TEXT NOT NULL, carried TEXT NOT NULL,
        status TEXT NOT NULL, urgency INTEGER NOT NULL, changed INTEGER NOT NULL,
        next_run TEXT, latest INTEGER NOT NULL,
        PRIMARY KEY (entity, usecase, run_key))""",
    "CREATE INDEX worklist ON observations (urgency DESC, status DESC, entity, usecase, changed, next_run) WHERE latest = 1",
    "CREATE TABLE rulebooks (hash TEXT PRIMARY KEY, settings TEXT NOT NULL)",
    """CREATE TABLE corrections (
        entity TEXT NOT NULL, usecase TEXT NOT NULL, number INTEGER NOT NULL, correction TEXT NOT NULL,
        PRIMARY KEY (entity, usecase, number))""",
    """CREATE TABLE reported (
        entity TEXT NOT NULL, usecase TEXT NOT NULL, action TEXT NOT NULL, reported_at TEXT NOT NULL,
        PRIMARY KEY (entity, usecase, action))""",
)
STORE = Format("state file", int.from_bytes(b"kitS", "big"), (_VERSION_1,))


class Database(Protocol):
    where: str

    def run(self, sql: str, params: Sequence[Any] = ()) -> list[Any]: ...
    def transaction(self, key: str = "") -> AbstractContextManager[None]: ...
    def close(self) -> None: ...


def is_url(state: PathLike | None) -> bool:
    return isinstance(state, str) and state.startswith(("postgresql://", "postgres://"))


def connect(state: PathLike | None) -> Database:
    return SQLite(state, STORE)
