"""The stored format, which docs/state.md describes, and the way to open it."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

from ..types import ConfigError, PathLike
from ._migration import fill_format_2
from .sqlite import Format, SQLite, Step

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
_ADDED = (
    "folded TEXT NOT NULL DEFAULT ''",
    "figures TEXT NOT NULL DEFAULT ''",
    "origin TEXT NOT NULL DEFAULT '{}'",
    "page TEXT NOT NULL DEFAULT ''",
    "rivals TEXT NOT NULL DEFAULT '[]'",
    "usage TEXT NOT NULL DEFAULT '{}'",
    "owed INTEGER NOT NULL DEFAULT 0",
    "once TEXT",
    "waiting INTEGER NOT NULL DEFAULT 0",
    "rules TEXT NOT NULL DEFAULT ''",
    "seal TEXT NOT NULL DEFAULT ''",
)
_VERSION_2: tuple[Step, ...] = (
    *(f"ALTER TABLE observations ADD COLUMN {column}" for column in _ADDED),
    fill_format_2,
    "DROP INDEX worklist",
    """CREATE INDEX worklist ON observations
        (urgency DESC, status DESC, entity, usecase, changed, next_run, waiting, folded) WHERE latest = 1""",
    "CREATE INDEX namesakes ON observations (folded, usecase, entity) WHERE latest = 1",
    "CREATE INDEX pages ON observations (page) WHERE page <> ''",
    "CREATE INDEX seals ON observations (seal) WHERE seal <> ''",
    "CREATE INDEX actions ON observations (entity, usecase, once) WHERE once IS NOT NULL",
    """CREATE TABLE failures (
        file TEXT NOT NULL, source TEXT NOT NULL, receipt TEXT NOT NULL, failed_at TEXT NOT NULL,
        usecase TEXT, entity TEXT, error TEXT NOT NULL, usage TEXT NOT NULL,
        PRIMARY KEY (file, source))""",
    """CREATE TABLE series (
        usecase TEXT NOT NULL, name TEXT NOT NULL, position TEXT NOT NULL, entity TEXT NOT NULL,
        checked INTEGER NOT NULL,
        PRIMARY KEY (usecase, name, position))""",
    "CREATE INDEX members ON series (entity)",
    "CREATE INDEX positions ON series (usecase, position)",
    "CREATE INDEX unchecked ON series (usecase, position, name) WHERE checked = 0",
    "CREATE INDEX news ON observations (page) WHERE owed = 1",
)
STORE = Format("state file", int.from_bytes(b"kitS", "big"), (_VERSION_1, _VERSION_2))


class Database(Protocol):
    where: str

    def run(self, sql: str, params: Sequence[Any] = ()) -> list[Any]: ...
    def run_many(self, sql: str, rows: Sequence[Sequence[Any]]) -> None: ...
    def transaction(self, *keys: str) -> AbstractContextManager[None]: ...
    def for_reading(self) -> Database: ...
    def compact(self) -> None: ...
    def close(self) -> None: ...


def one_of(values: Sequence[object]) -> str:
    return f"IN ({', '.join('?' * len(values))})"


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
