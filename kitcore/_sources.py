"""What `read_many` is given, as a stream of jobs with each monitor's snapshots in the order of their runs."""

from __future__ import annotations

import os
from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterable
from datetime import datetime
from typing import Any, Protocol, TypeAlias, TypeVar

from .engine import Job
from .formats import Source, is_frame, is_one_source, walk
from .types import ConfigError, instant

Sources: TypeAlias = Iterable[Source] | AsyncIterable[Source] | Source


class _Dated(Protocol):
    @property
    def run_at(self) -> datetime | None: ...
    @property
    def entity(self) -> tuple[str, str] | None: ...


JobT = TypeVar("JobT", bound=_Dated)
# Gives each source with its jobs, in the order of the sources.
Preparer: TypeAlias = Callable[[AsyncIterator[Source]], AsyncIterator[tuple[Source, list[JobT]]]]


def jobs_of(sources: Sources, prepare: Preparer[JobT]) -> AsyncIterator[JobT]:
    if isinstance(sources, str):
        raise ConfigError("read_many takes a Path, a table, or an iterable of sources. For one text, use read.")
    # A frame or a mapping can be iterated too, but that would give the names of its columns.
    if is_one_source(sources) or is_frame(sources):
        return _in_run_order([sources], prepare)
    if not isinstance(sources, Iterable | AsyncIterable):
        raise ConfigError(f"read_many takes a Path, a table, or an iterable of sources, not {type(sources).__name__}.")
    return _in_run_order(sources, prepare)


async def _in_run_order(sources: Iterable[Any] | AsyncIterable[Any], prepare: Preparer[JobT]) -> AsyncIterator[JobT]:
    """Monitors' snapshots from a list or from paths are held back and sorted; the rest go as they come."""
    listed = isinstance(sources, list | tuple | set | frozenset)
    streamed = isinstance(sources, AsyncIterable)
    held: list[JobT] = []
    async for source, jobs in prepare(_each(sources)):
        hold = listed or (not streamed and isinstance(source, os.PathLike))
        for job in jobs if hold else sorted(jobs, key=_run_order):
            if hold and job.entity:
                held.append(job)
            else:
                yield job
    held.sort(key=_run_order)
    held.reverse()  # so that each is let go as it is popped
    while held:
        job = held.pop()
        if isinstance(job, Job):
            job.span.restart()
        yield job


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
