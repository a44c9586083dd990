"""Skips the files whose results the store has under seal. docs/state.md says when that is."""

from __future__ import annotations

import hashlib
import os
import stat
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import partial
from typing import Any, NamedTuple

import anyio.lowlevel
import anyio.to_thread

from ._setting import Setting
from ._shelf import Kept, Shelf
from ._sources import Jobs, Sources, as_copies
from .engine import Job, Pipeline, Span, Trail
from .formats import Source
from .spool import spooled
from .store import Ledger, Row, seal_of
from .types import AnyUseCase, Origin

# Up to this size a file is hashed and looked up on the event loop, which gets a turn after every few of them.
SMALL_BYTES, AT_A_STRETCH = 32_000, 8
_BUCKETS = 2**20


@dataclass(frozen=True)
class Inbox:
    """What every read of one `Kit` needs in order to skip."""

    pipeline: Pipeline
    ledger: Ledger
    usecases: Mapping[str, AnyUseCase]
    setting: Setting
    # Whether news stays owed when it is handed over.
    deferred: bool


class _Stored(NamedTuple):
    """A record of a skipped file. It is put in order with the jobs of the files that are read."""

    row: Row
    file: str
    doc_id: str

    @property
    def entity(self) -> tuple[str, str]:
        return self.row.usecase, self.row.folded

    @property
    def run_at(self) -> datetime | None:
        return datetime.fromisoformat(self.row.run_key) if self.row.run_key else None


class Skipping:
    """The jobs of one read. A stored record's job has its result already, unless another job may have moved that."""

    def __init__(self, sources: Sources, inbox: Inbox) -> None:
        self._inbox, self._pipeline = inbox, inbox.pipeline
        self._jobs = Jobs[Job | _Stored](sources, self._prepare, self._link)

    @property
    def total(self) -> int | None:
        return self._jobs.total

    async def __aiter__(self) -> AsyncIterator[Job]:
        # The entities that a job has gone to the store for. Two that share a bucket cost only time.
        touched = bytearray(_BUCKETS)
        async for waiting in self._jobs:
            bucket = hash(waiting.entity) % _BUCKETS
            if isinstance(waiting, Job) or touched[bucket] or (waiting.row.owed and not self._inbox.deferred):
                touched[bucket] = True
                yield self._for_the_store(waiting)
            else:
                yield self._with_result(waiting)

    async def _prepare(
        self, sources: AsyncIterator[Source], shelf: Shelf
    ) -> AsyncIterator[tuple[Source, Kept[Job | _Stored]]]:
        async for source in sources:
            number = next(self._pipeline.numbers)
            key, stored = await self._look_up(source, number) if isinstance(source, os.PathLike) else ("", ())
            keep = partial(_keep_sealed, shelf, key) if key else shelf.keep
            yield source, stored or await self._pipeline.prepare(source, keep, number)

    async def _look_up(self, path: os.PathLike[str], number: int) -> tuple[str, Sequence[_Stored]]:
        """The file's key, and its records if it can be skipped."""
        if number % AT_A_STRETCH == 0:
            await anyio.lowlevel.checkpoint()
        name = os.fspath(path)
        try:
            file, status = os.path.abspath(name), os.stat(name)
            if not stat.S_ISREG(status.st_mode):  # a pipe can be read only once
                return "", ()
            # The time of change decides between copies, and the year places a date that has two digits for it.
            facts = (name, file, status.st_size, status.st_mtime_ns, date.today().year)
            start = self._inbox.setting.digest + ascii(facts).encode()
            is_small = status.st_size <= SMALL_BYTES
            if is_small:
                key = _key(start, name)
            else:
                key = await anyio.to_thread.run_sync(_key, start, name, abandon_on_cancel=True)
        except (OSError, ValueError):  # the loader says what is wrong with it
            return "", ()
        rows = await self._inbox.ledger.sealed(file, key, is_small=is_small)
        if len(rows) <= 1:
            return key, [_Stored(row, file, str(number)) for row in rows]
        stored = (_Stored(row, file, f"{number}.{count}") for count, row in enumerate(rows, 1))
        return key, await anyio.to_thread.run_sync(spooled, stored)

    def _link(self, copies: list[Job | _Stored]) -> list[Job | _Stored]:
        return list(as_copies([self._for_the_store(copy) for copy in copies]))

    def _job(self, stored: _Stored, **found: Any) -> Job:
        row, span = stored.row, Span(self._pipeline.tracer, stored.doc_id, "document")
        return Job(Trail(row.source, stored.file, row.page), span, self._inbox.usecases[row.usecase], **found)

    def _with_result(self, stored: _Stored) -> Job:
        row, known = stored.row, stored.row.provenance
        try:
            fields = row.fields(self._inbox.usecases[row.usecase], known)
        except Exception:  # a schema's validator may raise anything, and that must cost one document
            return self._for_the_store(stored)
        fields |= {"id": row.entity, "changed": bool(row.owed)}
        return self._job(stored, warnings=known.warnings, outcome=fields)

    def _for_the_store(self, waiting: Job | _Stored) -> Job:
        """A stored record gives the job that its file would, once parsed and read."""
        if isinstance(waiting, Job):
            return waiting
        usecase = self._inbox.usecases[waiting.row.usecase]
        record = waiting.row.parsed(usecase)
        origin = Origin.of(record)
        noticed = {"readings": waiting.row.stored_readings, "doubts": origin.doubts, "warnings": origin.warnings}
        return self._job(waiting, record=record, run_at=usecase.run_time(record), is_kept=True, **noticed)


def _key(start: bytes, name: str) -> str:
    found = hashlib.sha256(start)
    with open(name, "rb", buffering=0) as file:
        for piece in iter(partial(file.read, 2**16), b""):
            found.update(piece)
    return found.hexdigest()[:32]


def _keep_sealed(shelf: Shelf, key: str, jobs: Iterable[Job]) -> Kept[Job]:
    return shelf.keep(_sealed(key, iter(jobs)))


def _sealed(key: str, jobs: Iterator[Job]) -> Iterator[Job]:
    job, number = next(jobs, None), 1
    while job is not None:
        following = next(jobs, None)
        yield replace(job, trail=job.trail._replace(seal=seal_of(key, number, is_last=following is None)))
        job, number = following, number + 1
