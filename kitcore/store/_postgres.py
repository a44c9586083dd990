"""The store in PostgreSQL, through psycopg. The statements are those that SQLite runs."""

from __future__ import annotations

import re
import threading
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import unquote

import psycopg
from psycopg import errors
from psycopg.conninfo import conninfo_to_dict

from ..types import ConfigError, DocumentError, StoreError
from .sqlite import BUSY_SECONDS, Format, Step

CONNECT_SECONDS = 10
_FORMAT_TABLE = "SELECT count(*) FROM pg_tables WHERE schemaname = current_schema() AND tablename = 'kitcore_format'"
_ADVICE: dict[type[psycopg.Error], str] = {
    errors.DiskFull: "The server's disk is full. Free some space and run again",
    errors.ReadOnlySqlTransaction: "It is read-only. Name a server that takes writes",
    errors.InsufficientPrivilege: "Let this role create and write tables in its schema",
    errors.DuplicateTable: "Another program has a table of that name. Give kitcore a database or schema of its own",
    errors.LockNotAvailable: "Another process has held it too long. Run again",
}


class Postgres:
    def __init__(self, url: str, form: Format) -> None:
        self._settings = _parsed(url)
        given = {"host": "", "port": "", "dbname": ""} | self._settings
        self.where = f"postgresql://{given['host']}{given['port'] and ':'}{given['port']}/{given['dbname']}"
        self._form, self._lock, self._in_transaction, self._closed = form, threading.RLock(), False, False
        self._db = self._connect()
        try:
            if self._pending():
                self._migrate()
        except BaseException:
            self._db.close()
            raise

    def _connect(self) -> psycopg.Connection[Any]:
        try:
            db = psycopg.connect(**self._settings, autocommit=True)
            # Each statement must see what the last holder of its entity's lock committed.
            db.execute(
                f"SET lock_timeout = '{BUSY_SECONDS}s'; SET default_transaction_isolation = 'read committed';"
                " SET client_encoding = 'UTF8'"
            )
        except psycopg.Error as error:
            failure = self._error(error, "Check the URL and that the server is up")
        else:
            return db
        raise failure  # outside the handler, since psycopg's error holds the connection's password

    def _pending(self) -> list[Step]:
        version = self.run("SELECT version FROM kitcore_format")[0][0] if self.run(_FORMAT_TABLE)[0][0] else 0
        return self._form.pending(self.where, version)

    def _migrate(self) -> None:
        with self.transaction("kitcore_format"):
            for step in self._pending():  # again, since another process may have got here first
                if isinstance(step, str):
                    # Text then sorts as it does in SQLite, whatever the server's locale.
                    self.run(step.replace(" TEXT", ' TEXT COLLATE "C"'))
                else:
                    step(self)
            self.run("CREATE TABLE IF NOT EXISTS kitcore_format AS SELECT 0 AS version")
            self.run("UPDATE kitcore_format SET version = ?", (len(self._form.migrations),))

    def _error(self, error: psycopg.Error, otherwise: str) -> StoreError:
        detail = (error.diag.message_primary or str(error)).partition("\n")[0]
        return StoreError(f"Cannot use {self.where}: {detail}. {_ADVICE.get(type(error), otherwise)}.")

    def run(self, sql: str, params: Sequence[Any] = ()) -> list[Any]:
        with self._lock:
            try:
                return self._run(sql, params)
            except StoreError:
                if self._in_transaction or self._closed or not self._db.closed:
                    raise
            # The server restarted, or dropped an idle connection. Outside a transaction nothing is written.
            self._db = self._connect()
            return self._run(sql, params)

    def _run(self, sql: str, params: Sequence[Any]) -> list[Any]:
        with self._translated():
            cursor = self._db.execute(sql.replace("?", "%s"), params or None)
            return cursor.fetchall() if cursor.rownumber is not None else []

    def run_many(self, sql: str, rows: Sequence[Sequence[Any]]) -> None:
        with self._lock, self._translated():
            self._db.cursor().executemany(sql.replace("?", "%s"), rows)

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except (psycopg.DataError, errors.ProgramLimitExceeded) as error:
            raise DocumentError(f"cannot be stored in PostgreSQL: {error}".partition("\n")[0]) from None
        except psycopg.Error as error:
            raise self._error(error, "Nothing more was stored") from None

    @contextmanager
    def transaction(self, *keys: str) -> Iterator[None]:
        """All or nothing, and alone among writers of these keys. Writers of other keys run beside it."""
        # Every writer locks in one order, so none can deadlock. Ids that differ only in case bear on each other.
        locks = sorted({zlib.crc32(key.casefold().encode()) >> 1 for key in keys})
        with self._lock:
            self.run("BEGIN")
            self._in_transaction = True
            try:
                lock = "SELECT pg_advisory_xact_lock(?, key) FROM unnest(?::int[]) AS key"
                self.run(lock, (self._form.application_id, locks))
                yield
                self.run("COMMIT")
            except BaseException:
                with suppress(StoreError):  # a lost connection has rolled back already
                    self.run("ROLLBACK")
                raise
            finally:
                self._in_transaction = False

    def for_reading(self) -> Postgres:
        return self

    def compact(self) -> None:
        """The server reuses the space of deleted rows by itself."""

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._db.close()


def _parsed(url: str) -> dict[str, Any]:
    """The URL's settings. No message quotes it, since a malformed one may have its password anywhere."""
    settings: dict[str, Any] = {}
    with suppress(psycopg.Error, ValueError):
        settings = {"connect_timeout": CONNECT_SECONDS} | conninfo_to_dict(url)
    # An unescaped @ or / puts a part of the password among the settings that messages do show.
    shown = "".join(str(settings.get(key, "")) for key in ("host", "dbname"))
    if not settings or "@" in unquote(shown) or not re.fullmatch(r"[\d,]*", settings.get("port", "")):
        raise ConfigError(
            "The state URL is malformed. Write postgresql://USER:PASSWORD@HOST:PORT/DATABASE,"
            " and percent-encode any @ / ? or % in the password."
        )
    return settings
