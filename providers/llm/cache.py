"""The reply cache, and the count of each day's calls. docs/models.md describes the stored format."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from typing import TypeVar

import anyio
import anyio.to_thread

from kitcore.store.sqlite import Format, SQLite
from kitcore.types import PathLike

T = TypeVar("T")
_VERSION_1 = (
    "CREATE TABLE replies (key TEXT PRIMARY KEY, reply TEXT NOT NULL, stored_at TEXT NOT NULL) WITHOUT ROWID",
    "CREATE TABLE daily_calls (day TEXT PRIMARY KEY, calls INTEGER NOT NULL)",
)
CACHE = Format("reply cache", int.from_bytes(b"kitC", "big"), (_VERSION_1,))
_COUNT = (
    "INSERT INTO daily_calls SELECT ?1, 1 WHERE ?2 > 0"
    " ON CONFLICT (day) DO UPDATE SET calls = calls + 1 WHERE calls < ?2 RETURNING calls"
)


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:32]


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

    async def _run(self, work: Callable[[SQLite], T]) -> T:
        assert self._db is not None
        return await anyio.to_thread.run_sync(work, self._db, limiter=self._turns)

    async def get(self, keys: Sequence[str]) -> dict[str, str]:
        select = "SELECT key, reply FROM replies WHERE key IN (SELECT value FROM json_each(?))"
        return dict(await self._run(lambda db: db.run(select, (json.dumps(keys),)))) if self else {}

    async def put(self, replies: Mapping[str, str]) -> None:
        def write(db: SQLite) -> None:
            insert = "INSERT OR REPLACE INTO replies SELECT key, value, ? FROM json_each(?)"
            db.run(insert, (datetime.now(UTC).isoformat(timespec="seconds"), json.dumps(replies)))

        if self:
            with anyio.CancelScope(shield=True):  # it has been paid for
                await self._run(write)

    async def count_call(self, most: int) -> bool:
        """Count one more call for today (UTC), unless that would make more than `most`."""
        return bool(await self._run(lambda db: db.run(_COUNT, (datetime.now(UTC).date().isoformat(), most))))

    def close(self) -> None:
        if self._db:
            self._db.close()
