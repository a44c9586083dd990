"""What `read_many` is given, as a stream of jobs with each monitor's snapshots in the order of their runs."""

from __future__ import annotations

import itertools
import os
from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any, Protocol, TypeAlias, TypeVar

from .engine import Job, Trail
from .formats import Source, is_frame, is_one_source, walk
from .types import ConfigError, PathLike, Record, instant

# Bounds the work where a whole column of a table holds one id.
MOST_COPIES = 8
Sources: TypeAlias = Iterable[Source] | AsyncIterable[Source] | Source


class _Dated(Protocol):
    @property
    def run_at(self) -> datetime | None: ...
    @property
    def entity(self) -> tuple[str, str] | None: ...


JobT = TypeVar("JobT", bound=_Dated)
# Gives each source with its jobs, in the order of the sources.
Preparer: TypeAlias = Callable[[AsyncIterator[Source]], AsyncIterator[tuple[Source, list[JobT]]]]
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


def jobs_of(sources: Sources, prepare: Preparer[JobT], link: Linker[JobT]) -> AsyncIterator[JobT]:
    if isinstance(sources, str):
        raise ConfigError("read_many takes a Path, a table, or an iterable of sources. For one text, use read.")
    # A frame or a mapping can be iterated too, but that would give the names of its columns.
    if is_one_source(sources) or is_frame(sources):
        return _in_run_order([sources], prepare, link)
    if not isinstance(sources, Iterable | AsyncIterable):
        raise ConfigError(f"read_many takes a Path, a table, or an iterable of sources, not {type(sources).__name__}.")
    return _in_run_order(sources, prepare, link)


async def _in_run_order(
    sources: Iterable[Any] | AsyncIterable[Any], prepare: Preparer[JobT], link: Linker[JobT]
) -> AsyncIterator[JobT]:
    """Monitors' snapshots from a list or from paths are held back and sorted; the rest go as they come."""
    listed = isinstance(sources, list | tuple | set | frozenset)
    streamed = isinstance(sources, AsyncIterable)
    held: list[JobT] = []
    async for source, jobs in prepare(_each(sources)):
        hold = listed or (not streamed and isinstance(source, os.PathLike))
        for job in jobs if hold else _sorted(jobs, link):
            if hold and job.entity:
                held.append(job)
            else:
                yield job
    held = list(_sorted(held, link))
    held.reverse()  # so that each is let go as it is popped
    while held:
        job = held.pop()
        if isinstance(job, Job):
            job.span.restart()
        yield job


def _sorted(jobs: list[JobT], link: Linker[JobT]) -> Iterator[JobT]:
    for _, simultaneous in itertools.groupby(sorted(jobs, key=_run_order), _run_order):
        runs: dict[object, list[JobT]] = {}
        for job in simultaneous:
            runs.setdefault(job.entity or id(job), []).append(job)
        for copies in runs.values():
            yield from link(copies) if len(copies) > 1 else copies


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
    return instant(issued).timestamp() if issued else 0


def _run_order(job: _Dated) -> float:
    return instant(job.run_at).timestamp() if job.run_at else 0


async def _each(sources: Iterable[Any] | AsyncIterable[Any]) -> AsyncIterator[Source]:
    if isinstance(sources, AsyncIterable):
        async for source in sources:
            for item in walk(source):
                yield item
    else:
        for source in sources:
            for item in walk(source):
                yield item
