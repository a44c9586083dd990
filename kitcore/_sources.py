"""What `read_many` is given, as a stream of jobs with each monitor's snapshots in the order of their runs."""

from __future__ import annotations

import os
from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, Generic, TypeAlias, TypeVar

from ._shelf import Dated, Kept, Queue, Shelf
from .engine import Job, Trail
from .formats import Source, is_frame, is_one_source, walk
from .store import stamp_of
from .types import ConfigError, PathLike, Record, instant

# Bounds the work where a whole column of a table holds one id.
MOST_COPIES = 8
Sources: TypeAlias = Iterable[Source] | AsyncIterable[Source] | Source


JobT = TypeVar("JobT", bound=Dated)
# Gives each source with its jobs, in the order of the sources.
Preparer: TypeAlias = Callable[[AsyncIterator[Source], Shelf], AsyncIterator[tuple[Source, Kept[JobT]]]]
# Tells the jobs that are for one run of one entity about each other.
Linker: TypeAlias = Callable[[list[JobT]], list[JobT]]


def files_in(paths: Iterable[Path], own: Iterable[PathLike | None] = ()) -> Iterator[os.PathLike[str]]:
    """Each file once, without the run's own files that lie in a folder of documents, such as its store or worklist."""
    endings = ("", "-wal", "-shm", "-journal", "-lock", "-lock-wal", "-lock-shm")  # what lies beside a database
    skipped = {os.path.realpath(path) + ending for path in own if path for ending in endings}
    names = set(map(os.path.basename, skipped))
    for path in dict.fromkeys(paths):
        for file in walk(path):
            could_be_own = file != path and (os.path.basename(file) in names or os.path.islink(file))
            if not could_be_own or os.path.realpath(file) not in skipped:
                yield file


class Jobs(Generic[JobT]):
    """Records with a history from a list or from paths are held back and sorted; the rest go as they come."""

    def __init__(self, sources: Sources, prepare: Preparer[JobT], link: Linker[JobT]) -> None:
        if isinstance(sources, str):
            raise ConfigError("read_many takes a Path, a table, or an iterable of sources. For one text, use read.")
        # A frame or a mapping can be iterated too, but that would give the names of its columns.
        listed = [sources] if is_one_source(sources) or is_frame(sources) else sources
        if not isinstance(listed, Iterable | AsyncIterable):
            kind = type(sources).__name__
            raise ConfigError(f"read_many takes a Path, a table, or an iterable of sources, not {kind}.")
        self._sources: Iterable[Any] | AsyncIterable[Any] = listed
        self._prepare = prepare
        self._link = link
        self._shelf = Shelf()
        self.total: int | None = None

    async def __aiter__(self) -> AsyncIterator[JobT]:
        listed = isinstance(self._sources, list | tuple | set | frozenset)
        streamed = isinstance(self._sources, AsyncIterable)
        held, count = Queue[JobT](self._shelf), 0
        async for source, jobs in self._prepare(_each(self._sources), self._shelf):
            count += len(jobs)
            hold = listed or (not streamed and isinstance(source, os.PathLike))
            if len(jobs) == 1 and not hold:
                yield self._shelf.unpack(jobs[0])
                continue
            queue = held if hold else Queue[JobT](self._shelf)
            for job in jobs:
                if not job.entity:
                    yield self._shelf.unpack(job)
                elif queue.add(job):
                    await queue.spill()
            if not hold:
                for job in self._linked(queue):
                    yield job
        self.total = count
        for job in self._linked(held):
            if isinstance(job, Job):
                job.span.restart()
            yield job

    def _linked(self, queue: Queue[JobT]) -> Iterator[JobT]:
        for copies in queue.runs():
            yield from self._link(copies) if len(copies) > 1 else copies


def as_copies(jobs: list[Job]) -> list[Job]:
    """Each with the others' records, so that the first result already knows of a rival. The last issued goes first."""
    jobs = sorted(jobs, key=_issued, reverse=True)
    distinct: list[tuple[Trail, Record]] = []
    for job in jobs:
        if job.record and len(distinct) < MOST_COPIES and all(job.record != record for _, record in distinct):
            distinct.append((job.trail, job.record))
    linked = []
    for job in jobs:
        same_id = (copy for copy in distinct if job.record and copy[1].id == job.record.id)
        linked.append(replace(job, copies=[copy for copy in same_id if copy[1] != job.record]))
    return linked


def _issued(job: Job) -> float:
    issued = job.usecase and job.record and job.usecase.issued(job.record)
    if issued:
        return instant(issued).timestamp()
    # Of records with no run time, the store takes the newer file's.
    stamp = None if job.run_at else stamp_of(job.trail.file)
    return stamp[1] / 1e9 if stamp else 0


async def _each(sources: Iterable[Any] | AsyncIterable[Any]) -> AsyncIterator[Source]:
    if isinstance(sources, AsyncIterable):
        async for source in sources:
            for item in walk(source):
                yield item
    else:
        for source in sources:
            for item in walk(source):
                yield item
