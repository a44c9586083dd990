"""Runs many jobs at once, while each entity's snapshots are judged in order."""

from __future__ import annotations

import os
from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Generic, Protocol, TypeAlias, TypeVar

import anyio
import anyio.abc
import anyio.lowlevel
import anyio.to_thread

from ._document import Document
from ._errors import ConfigError
from ._pipeline import Job, Pipeline, Source
from ._result import Result
from ._usecase import Record
from .monitor import instant

Sources: TypeAlias = Iterable[Source] | AsyncIterable[Source] | Path
# Above this size, parsing would hold up the event loop's timers.
QUICK_BYTES = 32_000


class Ordered(Protocol):
    """What the fan-out must know of a job."""

    run_at: datetime | None

    @property
    def entity(self) -> tuple[str, str] | None: ...


JobT = TypeVar("JobT", bound=Ordered)
JobT_contra = TypeVar("JobT_contra", bound=Ordered, contravariant=True)
# Gives each source with its jobs, in the order of the sources.
Preparer: TypeAlias = Callable[[AsyncIterator[Source]], AsyncIterator[tuple[Source, list[JobT]]]]


class Stages(Protocol[JobT_contra]):
    """A `Pipeline`, or a stand-in for those of other processes."""

    async def read(self, job: JobT_contra) -> Any: ...
    async def finish(self, job: JobT_contra, read: Any) -> Result: ...
    async def hand_over(self, job: JobT_contra, result: Result) -> Result: ...


async def prepare(pipeline: Pipeline, source: Source, number: int = 0) -> list[Job]:
    if isinstance(source, os.PathLike):
        source = Path(source)
        slow = source.suffix not in (".txt", ".md") or not source.is_file() or source.stat().st_size > QUICK_BYTES
    else:
        slow = isinstance(source, Document) or (isinstance(source, str) and len(source) > QUICK_BYTES)
    if slow:
        return await anyio.to_thread.run_sync(pipeline.prepare, source, number)
    await anyio.lowlevel.checkpoint()
    return pipeline.prepare(source, number)


async def prepare_each(pipeline: Pipeline, sources: AsyncIterator[Source]) -> AsyncIterator[tuple[Source, list[Job]]]:
    async for source in sources:
        yield source, await prepare(pipeline, source)


def _run_order(job: Ordered) -> float:
    return instant(job.run_at).timestamp() if job.run_at else 0


async def _each(sources: Sources) -> AsyncIterator[Source]:
    from .formats import walk

    if isinstance(sources, AsyncIterable):
        async for source in sources:
            for item in walk(source):
                yield item
    else:
        for source in [sources] if isinstance(sources, os.PathLike) else sources:
            for item in walk(source):
                yield item


async def _jobs(preparer: Preparer[JobT], sources: Sources) -> AsyncIterator[JobT]:
    """Monitors' snapshots from a list or from paths are held back and sorted; the rest go as they come."""
    listed, streamed = isinstance(sources, list | tuple | set | frozenset), isinstance(sources, AsyncIterable)
    held: list[JobT] = []
    async for source, jobs in preparer(_each(sources)):
        hold = listed or (not streamed and isinstance(source, os.PathLike))
        for job in sorted(jobs, key=_run_order) if len(jobs) > 1 and not hold else jobs:
            if hold and job.entity:
                held.append(job)
            else:
                yield job
    held.sort(key=_run_order)
    held.reverse()
    while held:
        if isinstance(job := held.pop(), Job):
            job.span = job.tally.span("document")  # its wait in this queue is not latency
        yield job


@dataclass(slots=True)
class _Turn:
    over: anyio.Event = field(default_factory=anyio.Event)
    judged: bool = False


class Results(Generic[JobT]):
    """Results in the order that they finish. An error that stopped the run is raised after the last of them."""

    def __init__(self, stages: Stages[JobT], window: int) -> None:
        self._stages = stages
        self._send, self._receive = anyio.create_memory_object_stream[tuple[JobT, Result]](window)
        # A place is held from the start of a job until its result is taken, which bounds memory.
        self._places = anyio.Semaphore(window, fast_acquire=True)
        self._latest: dict[tuple[str, str], _Turn] = {}
        self._feeding, self._working = anyio.CancelScope(), anyio.CancelScope()
        self._error: Exception | None = None
        self._put_back: list[tuple[JobT, Result]] = []

    def __aiter__(self) -> Results[JobT]:
        return self

    async def __anext__(self) -> Result:
        try:
            taken = self._put_back.pop() if self._put_back else await self._receive.receive()
        except (anyio.EndOfStream, anyio.ClosedResourceError):
            pass
        else:
            try:
                result = await self._stages.hand_over(*taken)
            except anyio.get_cancelled_exc_class():
                self._put_back.append(taken)  # a caller that timed out may ask again
                raise
            self._places.release()
            return result
        error, self._error = self._error, None
        raise error or StopAsyncIteration

    def cancel(self) -> None:
        """Drop the work under way. Results that are finished, and so may be stored, still come."""
        self._working.cancel()

    def _stop(self, error: Exception) -> None:
        self._error = self._error or error
        self._feeding.cancel()

    async def _feed(self, jobs: AsyncIterator[JobT]) -> None:
        with self._send, self._working:
            async with anyio.create_task_group() as group:
                with self._feeding:
                    try:
                        async for job in jobs:
                            await self._places.acquire()
                            self._start(group, job)
                    except Exception as error:
                        self._stop(error)

    def _start(self, group: anyio.abc.TaskGroup, job: JobT) -> None:
        before = turn = None
        if entity := job.entity:
            before = self._latest.get(entity)
            turn = self._latest[entity] = _Turn()
        group.start_soon(self._run, job, entity, before, turn)

    async def _run(self, job: JobT, entity: tuple[str, str] | None, before: _Turn | None, turn: _Turn | None) -> None:
        try:
            read = await self._stages.read(job)
            if before is not None:
                await before.over.wait()
                if not before.judged:
                    return  # the run is stopping; judging this one would record a gap that is not there
            self._send.send_nowait((job, await self._stages.finish(job, read)))
            if turn is not None:
                turn.judged = True
        except Exception as error:
            self._stop(error)
        finally:
            if entity and turn:
                turn.over.set()
                if turn.judged and self._latest[entity] is turn:
                    del self._latest[entity]


@asynccontextmanager
async def fan_out(
    stages: Stages[JobT], sources: Sources, preparer: Preparer[JobT], window: int
) -> AsyncIterator[Results[JobT]]:
    if isinstance(sources, str | bytes | Record | Document) or not isinstance(sources, Iterable | AsyncIterable | Path):
        raise ConfigError(
            "read_many takes a folder's Path, or an iterable of paths, texts or records. For one, use read."
        )
    results = Results(stages, window)
    failure: BaseException | None = None
    with results._receive:
        async with anyio.create_task_group() as group:
            group.start_soon(results._feed, _jobs(preparer, sources))
            try:
                yield results
            except (Exception, KeyboardInterrupt, SystemExit) as error:
                failure = error  # raised below, or the task group would wrap it in an ExceptionGroup
            finally:
                group.cancel_scope.cancel()
    if failure is not None:
        raise failure
