"""The reply cache, each day's count of calls, and the batch jobs under way. docs/models.md has the format."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

import anyio
import anyio.to_thread

from kitcore.store.sqlite import Format, SQLite
from kitcore.types import PathLike

_VERSION_1 = (
    "CREATE TABLE replies (key TEXT PRIMARY KEY, reply TEXT NOT NULL, stored_at TEXT NOT NULL) WITHOUT ROWID",
    "CREATE TABLE daily_calls (day TEXT PRIMARY KEY, calls INTEGER NOT NULL)",
)
_VERSION_2 = (
    "ALTER TABLE replies ADD COLUMN odds TEXT",
    "CREATE TABLE batch_rows (key TEXT PRIMARY KEY, file TEXT NOT NULL, job TEXT, stored_at TEXT NOT NULL)"
    " WITHOUT ROWID",
)
CACHE = Format("reply cache", int.from_bytes(b"kitC", "big"), (_VERSION_1, _VERSION_2))
_EACH = "SELECT value FROM json_each(?)"
_COUNT = (
    "INSERT INTO daily_calls SELECT ?1, 1 WHERE ?2 > 0"
    " ON CONFLICT (day) DO UPDATE SET calls = calls + 1 WHERE calls < ?2 RETURNING calls"
)


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:32]


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


class Stored(NamedTuple):
    """A label or a filled object. `odds` has the probability of a label and of its rivals."""

    reply: str
    odds: dict[str, float] | None = None


class Cache:
    """With no path it holds nothing."""

    def __init__(self, path: PathLike | None, dry_run: bool) -> None:
        self.named = path is not None
        self._db = SQLite(path, CACHE) if path and (not dry_run or os.path.exists(path)) else None
        self._turns = anyio.CapacityLimiter(1)
        if self._db:
            # A killed process loses nothing at this level. A power cut can lose the last few replies.
            self._db.run("PRAGMA synchronous = NORMAL")

    def __bool__(self) -> bool:
        return self._db is not None

    async def _run(self, sql: str, *params: object) -> list[Any]:
        if self._db is None:
            return []
        return await anyio.to_thread.run_sync(self._db.run, sql, params, limiter=self._turns)

    async def get(self, keys: Sequence[str]) -> dict[str, Stored]:
        rows = await self._run(f"SELECT key, reply, odds FROM replies WHERE key IN ({_EACH})", json.dumps(keys))
        return {key: Stored(reply, odds and json.loads(odds)) for key, reply, odds in rows}

    async def put(self, replies: Mapping[str, Stored]) -> None:
        insert = (
            "INSERT OR REPLACE INTO replies (key, reply, odds, stored_at)"
            " SELECT key, json_extract(value, '$[0]'), json_extract(value, '$[1]'), ? FROM json_each(?)"
        )
        if self:
            with anyio.CancelScope(shield=True):  # it has been paid for
                await self._run(insert, _now(), json.dumps(replies))

    async def count_call(self, most: int) -> bool:
        """Count one more call for today (UTC), unless that would make more than `most`."""
        return bool(await self._run(_COUNT, datetime.now(UTC).date().isoformat(), most))

    async def submitted(self, key: str) -> tuple[str, str | None] | None:
        """The file that this batch row went up in, and its job if that is known to have begun."""
        rows = await self._run("SELECT file, job FROM batch_rows WHERE key = ?", key)
        return rows[0] if rows else None

    async def note_submitted(self, keys: Sequence[str], file: str, job: str | None) -> None:
        insert = "INSERT OR REPLACE INTO batch_rows SELECT value, ?, ?, ? FROM json_each(?)"
        await self._run(insert, file, job, _now(), json.dumps(keys))

    async def forget_submitted(self, keys: Sequence[str]) -> None:
        await self._run(f"DELETE FROM batch_rows WHERE key IN ({_EACH})", json.dumps(keys))

    def close(self) -> None:
        if self._db:
            self._db.close()
