"""A versioned SQLite file that several processes can share. The store and the reply cache both use it."""

from __future__ import annotations

import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from tenacity import retry, retry_if_exception, stop_after_delay, wait_random

from ..types import PathLike, StoreError

BUSY_SECONDS = 60
# A full check reads every page, so a larger file is checked only as its pages are used.
CHECKED_BYTES = 8 * 2**20
_ADVICE = {
    "SQLITE_FULL": "The disk is full. Free some space and run again",
    "SQLITE_IOERR": "The disk may be full or failing. Check it and run again",
    "SQLITE_READONLY": "It is read-only. Give write access to it and its folder",
    "SQLITE_CANTOPEN": "Check that its folder exists and can be written",
    "SQLITE_CORRUPT": "It is corrupt. Restore a backup",
    "SQLITE_NOTADB": "It is corrupt, or not a database. Name another file or restore a backup",
    "SQLITE_BUSY": "Another process has held it too long. Run again",
}


class Statements(Protocol):
    def run(self, sql: str, params: Sequence[Any] = ()) -> list[Any]: ...


# A step of a migration is a statement, or a function that runs its own.
Step = str | Callable[[Statements], None]


class Format(NamedTuple):
    """`migrations[n]` holds the steps that take version n to n + 1. A released one is never edited."""

    name: str
    application_id: int
    migrations: Sequence[Sequence[Step]]

    def pending(self, where: str, version: int) -> list[Step]:
        if version > len(self.migrations):
            raise StoreError(f"{where} is a {self.name} from a newer kitcore (format {version}). Upgrade kitcore.")
        return [step for migration in self.migrations[version:] for step in migration]


class SQLite:
    """With no path, it stays in memory up to 2 MB, and then spills to a file that has no name and goes with it."""

    def __init__(self, path: PathLike | None, form: Format) -> None:
        self.where = str(path) if path else "a temporary file"
        self._form, self._lock = form, threading.RLock()
        self._path = Path(path).absolute() if path else None
        with self._translated():
            self._db = sqlite3.connect(
                self._path or "", timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
        try:
            self._prepare(self._path)
        except BaseException:
            self._db.close()
            raise

    def _prepare(self, path: Path | None) -> None:
        with self._translated():
            if path and path.stat().st_size == 1:  # SQLite would take it for an empty database
                raise StoreError(f"Cannot use {self.where}. {_ADVICE['SQLITE_NOTADB']}.")
            pending = self._pending()
            if path and path.stat().st_size < CHECKED_BYTES and self.run("PRAGMA quick_check(1)") != [("ok",)]:
                raise StoreError(f"Cannot use {self.where}. {_ADVICE['SQLITE_CORRUPT']}.")
            if pending:
                with self.transaction():
                    for step in self._pending():  # again, since another process may have got here first
                        if isinstance(step, str):
                            self.run(step)
                        else:
                            step(self)
                    self.run(f"PRAGMA application_id = {self._form.application_id}")
                    self.run(f"PRAGMA user_version = {len(self._form.migrations)}")
            if path:
                self._use_wal()
                self.run("PRAGMA synchronous = FULL")
            else:
                self.run("PRAGMA journal_mode = MEMORY")

    def _pending(self) -> list[Step]:
        [(owner, version, tables)] = self.run(
            "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)"
            " FROM pragma_application_id, pragma_user_version"
        )
        if owner != self._form.application_id and (owner or version or tables):
            raise StoreError(f"{self.where} is a database, but not a kitcore {self._form.name}. Name another file.")
        return self._form.pending(self.where, version)

    # Changing the journal mode does not wait for other processes as other statements do.
    @retry(
        retry=retry_if_exception(lambda error: "locked" in str(error)),
        stop=stop_after_delay(BUSY_SECONDS),
        wait=wait_random(0.01, 0.05),
        reraise=True,
    )
    def _use_wal(self) -> None:
        self._db.execute("PRAGMA journal_mode = WAL").fetchall()

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise self._error(error) from None

    def _error(self, error: sqlite3.Error) -> StoreError:
        code = "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])
        return StoreError(f"Cannot use {self.where}: {error}. {_ADVICE.get(code, 'Nothing more was stored')}.")

    def run(self, sql: str, params: Sequence[Any] = ()) -> list[Any]:
        try:
            with self._lock:
                return self._db.execute(sql, params).fetchall()
        except sqlite3.Error as error:
            raise self._error(error) from None

    def run_many(self, sql: str, rows: Sequence[Sequence[Any]]) -> None:
        with self._translated(), self._lock:
            self._db.executemany(sql, rows)

    @contextmanager
    def transaction(self, *keys: str) -> Iterator[None]:
        """All or nothing, and alone among writers of these keys. SQLite has one writer at a time anyway."""
        with self._lock:
            self.run("BEGIN IMMEDIATE")
            try:
                yield
                self.run("COMMIT")
            finally:
                if self._db.in_transaction:
                    self.run("ROLLBACK")

    def for_reading(self) -> SQLite:
        """Another connection to the file. A query on it waits for no writer."""
        return SQLite(self._path, self._form)

    def compact(self) -> None:
        """Give back the space of deleted rows, and leave none of their text in the file."""
        self.run("VACUUM")
        self.run("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        with self._lock:
            self._db.close()
