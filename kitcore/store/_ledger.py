"""The engine's side of the store. Without `state=`, the same store runs in memory for the monitors."""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any

import anyio.to_thread

from .._cascade import placed
from .._question import Reading
from .._settings import PathLike
from .._usecase import AnyUseCase, Rulebook
from ._database import Database, connect, is_url
from ._rows import time_key
from ._timeline import Timeline

if TYPE_CHECKING:
    from .._pipeline import Job


class Ledger:
    def __init__(self, durable: Database | None, dry: bool) -> None:
        self._durable, self._dry = durable, dry
        self._memory: Database | None = None
        # One connection serves one transaction at a time, so more threads would only queue.
        self._turns = anyio.CapacityLimiter(1)

    @classmethod
    async def open(cls, state: PathLike | None, *, dry: bool = False) -> Ledger:
        """A dry run looks readings up in the store and writes to memory."""
        if state is None or (dry and not is_url(state) and not os.path.exists(state)):
            return cls(None, dry)
        return cls(await anyio.to_thread.run_sync(connect, state), dry)

    def close(self) -> None:
        for db in filter(None, (self._durable, self._memory)):
            db.close()

    def keeps(self, usecase: AnyUseCase) -> bool:
        return self._durable is not None or usecase.state is not None

    async def recall(self, job: Job, readers: Collection[str]) -> dict[int, Reading]:
        """Stored readings that need not be paid for again, by the passage's place."""
        if self._durable is None or not readers:
            return {}
        assert job.usecase is not None and job.record is not None
        timeline = Timeline(self._durable, job.usecase, job.record.id)
        known = await anyio.to_thread.run_sync(timeline.known, time_key(job.run_at), readers, limiter=self._turns)
        found = ((i, p, known.get((p.question.name, p.subject, p.text))) for i, p in enumerate(job.passages))
        return {i: placed(reading, passage) for i, passage, reading in found if reading}

    async def observe(self, job: Job, readings: Sequence[Reading], rulebook: Rulebook) -> dict[str, Any]:
        def write(db: Database) -> dict[str, Any]:
            assert job.usecase is not None and job.record is not None
            with db.transaction(job.record.id):
                return Timeline(db, job.usecase, job.record.id).observe(
                    job.source, job.record, readings, rulebook, job.doubts
                )

        if self._durable is not None and not self._dry:
            return await anyio.to_thread.run_sync(write, self._durable, limiter=self._turns)
        self._memory = self._memory or connect(None)
        return write(self._memory)
