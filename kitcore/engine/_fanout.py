"""Runs many jobs at once, while each entity's snapshots are judged in the order that they were given."""

from __future__ import annotations

import itertools
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import Generic, Protocol, TypeVar

import anyio
import anyio.abc
import anyio.lowlevel

from ..types import Result

# Jobs start, and results leave, this many to a turn of the event loop. Fewer cost more turns, and more delay timers.
STRIDE = 8


class _Ordered(Protocol):
    @property
    def entity(self) -> tuple[str, str] | None: ...


JobT = TypeVar("JobT", bound=_Ordered)
JobT_co = TypeVar("JobT_co", covariant=True)


class Stages(Protocol[JobT]):
    """A `Pipeline`, or a stand-in for those of other processes."""

    async def read(self, job: JobT) -> JobT: ...
    async def finish(self, job: JobT) -> Result: ...
    async def hand_over(self, job: JobT, result: Result) -> Result: ...


class Round(Protocol[JobT_co]):
    """Jobs, and how many there are in all once that is known."""

    @property
    def total(self) -> int | None: ...
    def __aiter__(self) -> AsyncIterator[JobT_co]: ...


@dataclass(slots=True)
class _Progress:
    """How far one snapshot has got, for the entity's next one to wait on."""

    over: anyio.Event = field(default_factory=anyio.Event)
    judged: bool = False


class Results(Generic[JobT]):
    """Results in the order that they finish. An error that stopped the run is raised after the last of them."""

    def __init__(self, stages: Stages[JobT], rounds: Sequence[Round[JobT]], window: int) -> None:
        self._stages = stages
        self._rounds = rounds
        self._send, self._receive = anyio.create_memory_object_stream[tuple[JobT, Result]](window)
        # A place is held from the start of a job until its result is taken, which bounds memory.
        self._places = anyio.Semaphore(window, fast_acquire=True)
        self._latest: dict[tuple[str, str], _Progress] = {}
        self._feeding, self._working = anyio.CancelScope(), anyio.CancelScope()
        self._error: Exception | None = None
        self._taken, self._started = itertools.count(1), itertools.count(1)
        self._put_back: list[tuple[JobT, Result]] = []

    def __aiter__(self) -> Results[JobT]:
        return self

    async def __anext__(self) -> Result:
        try:
            taken = await self._take()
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

    async def _take(self) -> tuple[JobT, Result]:
        if self._put_back:
            return self._put_back.pop()
        if next(self._taken) % STRIDE:
            with suppress(anyio.WouldBlock):
                return self._receive.receive_nowait()
        return await self._receive.receive()

    @property
    def total(self) -> int | None:
        """How many results there will be, once every source is parsed. Entities found to be silent add to it."""
        totals = [each.total for each in self._rounds]
        return None if totals[0] is None else sum(filter(None, totals))

    def cancel(self) -> None:
        """Drop the work under way. Finished results are still delivered, since they may already be stored."""
        self._working.cancel()

    def _stop(self, error: Exception) -> None:
        self._error = self._error or error
        self._feeding.cancel()

    async def _feed(self) -> None:
        with self._send, self._working:
            for jobs in self._rounds:
                if self._error is None:
                    await self._work_through(jobs)

    async def _work_through(self, jobs: Round[JobT]) -> None:
        self._feeding = anyio.CancelScope()
        async with anyio.create_task_group() as group:
            with self._feeding:
                try:
                    async for job in jobs:
                        await self._places.acquire()
                        self._start(group, job)
                        if next(self._started) % STRIDE == 0:
                            await anyio.lowlevel.checkpoint()
                except Exception as error:
                    self._stop(error)

    def _start(self, group: anyio.abc.TaskGroup, job: JobT) -> None:
        earlier, own = None, _Progress()
        if job.entity:
            earlier = self._latest.get(job.entity)
            self._latest[job.entity] = own
        group.start_soon(self._run, job, earlier, own)

    async def _run(self, job: JobT, earlier: _Progress | None, own: _Progress) -> None:
        """Snapshots of one entity are read at the same time, and only their judging takes turns."""
        entity = job.entity
        try:
            job = await self._stages.read(job)
            if earlier is not None:
                await earlier.over.wait()
                if not earlier.judged:
                    return  # the run is stopping; judging this one would record a gap that is not there
            self._send.send_nowait((job, await self._stages.finish(job)))
            own.judged = True
        except Exception as error:
            self._stop(error)
        finally:
            own.over.set()
            if entity and own.judged and self._latest.get(entity) is own:
                del self._latest[entity]


@asynccontextmanager
async def fan_out(stages: Stages[JobT], *rounds: Round[JobT], window: int) -> AsyncIterator[Results[JobT]]:
    """At most `window` jobs are under way, or finished and not yet taken. Leaving the block cancels them.

    A round starts once the jobs of the one before it are finished.
    """
    results = Results(stages, rounds, window)
    failure: BaseException | None = None
    with results._receive:
        async with anyio.create_task_group() as group:
            group.start_soon(results._feed)
            try:
                yield results
            except (Exception, KeyboardInterrupt, SystemExit) as error:
                failure = error  # raised below, or the task group would wrap it in an ExceptionGroup
            finally:
                group.cancel_scope.cancel()
    if failure is not None:
        raise failure
