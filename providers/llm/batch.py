"""The seam's other end for `batch=True`: requests are gathered into a job, and each waits for its row.

A row is known by its request alone, and the cache says which job has it. So a run that is started again collects
its rows however they were grouped.
"""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from typing import Any, TypeVar

import anyio
from tenacity import AsyncRetrying, retry_if_exception, stop_after_delay, wait_exponential_jitter

from kitcore.engine import span
from kitcore.types import KitError, Outage, ProviderError

from .batch_api import BatchApi, is_too_large, unrun
from .cache import Cache, fingerprint
from .faults import Fault, Remedy
from .seam import Reply, Request

# A job goes when no request has joined it for QUIET seconds, or it has waited LONGEST_GATHERING, or it is full.
QUIET, LONGEST_GATHERING = 2.0, 60.0
MOST_ROWS, MOST_BYTES = 50_000, 100_000_000
SHORTEST_POLL, LONGEST_POLL = 1.0, 60.0
# How long the provider may be out of reach while a job is awaited.
PATIENCE = 3600
_OVER = ("completed", "failed", "expired", "cancelled")
T = TypeVar("T")


@dataclass(slots=True)
class _Outcome:
    """`fault` is that of the rows with no reply. With `began` false, it is not known whether there is a job."""

    replies: dict[str, Reply] = field(default_factory=dict)
    fault: Fault | None = None
    began: bool = True
    too_large: bool = False


@dataclass(slots=True)
class _Gathering:
    rows: dict[str, bytes] = field(default_factory=dict)
    size: int = 0
    outcome: asyncio.Task[_Outcome] = field(init=False)


class Batch:
    def __init__(self, api: BatchApi, cache: Cache, show: Callable[[dict[str, Any]], None] | None) -> None:
        self._api = api
        self._cache = cache
        self._show = show
        self._identity = fingerprint(api.model.name, api.model.api_base, dict(api.model.params))
        self._gathering: _Gathering | None = None
        # The jobs that the cache told of, by their file.
        self._resumed: dict[str, asyncio.Task[_Outcome]] = {}
        self._tasks: set[asyncio.Task[Any]] = set()
        self._starting: set[asyncio.Task[Any]] = set()
        # To ask one of these again is to want another reply.
        self._delivered: set[str] = set()
        self._unanswered = 0

    async def send(self, request: Request) -> Reply:
        prompt = request.prompt
        key = fingerprint(self._identity, prompt.prefix.hash, prompt.text, prompt.shape.text, prompt.reasks)
        self._unanswered += 1
        outcome = await self._earlier(key)
        if key not in outcome.replies:
            outcome = await _shared(self._join(key, self._api.row(key, request)))
        self._unanswered -= 1
        if outcome.began:
            self._delivered.add(key)
        if key in outcome.replies:
            return outcome.replies.pop(key)
        if outcome.fault:
            return unrun(outcome.fault)
        return Reply(fault=Fault("missing", Remedy.WAIT, "the batch job ended with no reply to it"))

    async def close(self) -> None:
        """Jobs go on at the provider. Unless one is still awaited, a later run starts afresh on what failed."""
        if self._starting:  # a job whose id is lost would be paid for twice
            await asyncio.wait(self._starting, timeout=30)
        # An HTTP client can swallow a cancellation that comes as it connects, and the task would then poll for a day.
        while self._tasks or self._starting:
            tasks = self._tasks | self._starting
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks, timeout=0.05)
        if not self._unanswered:
            await self._cache.forget_submitted(list(self._delivered))

    async def _earlier(self, key: str) -> _Outcome:
        """The outcome of the job that this row is in already, if there is one."""
        known = None if key in self._delivered else await self._cache.submitted(key)
        if known is None:
            return _Outcome()
        file, job = known
        task = self._resumed.get(file)
        if task is None or (task.done() and task.exception()):
            task = self._resumed[file] = _spawn(self._resume(file, job), self._tasks)
        return await _shared(task)

    async def _resume(self, file: str, job: str | None) -> _Outcome:
        job = job or await self._patiently(self._api.started_from, file)
        return await self._collect(job) if job else _Outcome()

    def _join(self, key: str, row: bytes) -> asyncio.Task[_Outcome]:
        gathering = self._gathering
        if gathering is None or len(gathering.rows) >= MOST_ROWS or gathering.size + len(row) > MOST_BYTES:
            gathering = self._gathering = _Gathering()
            gathering.outcome = _spawn(self._gather(gathering), self._tasks)
        gathering.rows[key] = row
        gathering.size += len(row)
        return gathering.outcome

    async def _gather(self, gathering: _Gathering) -> _Outcome:
        with anyio.move_on_after(LONGEST_GATHERING):
            # Counted in ticks, so that time in which the event loop was busy is not taken for quiet.
            quiet_ticks = 0
            while quiet_ticks < 10:
                seen = len(gathering.rows)
                await anyio.sleep(QUIET / 10)
                quiet_ticks = quiet_ticks + 1 if len(gathering.rows) == seen else 0
        if self._gathering is gathering:
            self._gathering = None
        return await self._run(gathering.rows)

    async def _run(self, rows: dict[str, bytes]) -> _Outcome:
        try:
            file = await self._api.upload(rows.values())
            job = await asyncio.shield(_spawn(self._start(list(rows), file), self._starting))
        except Fault as fault:
            return _Outcome(fault=fault, began=False)
        outcome = await self._collect(job)
        if not outcome.too_large or len(rows) == 1:
            return outcome
        # One half after the other, since the limit is on all that the account has waiting.
        items = list(rows.items())
        first = await self._run(dict(items[: len(items) // 2]))
        second = await self._run(dict(items[len(items) // 2 :]))
        return _Outcome(first.replies | second.replies, first.fault or second.fault, first.began and second.began)

    async def _start(self, keys: list[str], file: str) -> str:
        # Noted first, so that the job can be found if its id never arrives.
        await self._cache.note_submitted(keys, file, None)
        job = await self._api.start(file)
        await self._cache.note_submitted(keys, file, job)
        return job

    async def _collect(self, job_id: str) -> _Outcome:
        started, shown = anyio.current_time(), None
        while True:
            job = await self._patiently(self._api.look_at, job_id)
            if job is None:
                return _Outcome()
            counts = job.request_counts
            progress = {"model": self._api.model.name, "job": job_id, "status": job.status}
            progress |= {"done": counts and counts.completed + counts.failed, "total": counts and counts.total}
            if progress != shown:
                self._report(progress)
                shown = progress
            if job.status in _OVER:
                replies = await self._patiently(self._api.replies, job)
                return _Outcome(replies or {}, self._api.failure(job), too_large=is_too_large(job))
            waited = anyio.current_time() - started
            await anyio.sleep(min(max(SHORTEST_POLL, waited / 10), LONGEST_POLL))

    def _report(self, progress: dict[str, Any]) -> None:
        with span("batch") as event:
            event.fields |= progress
        if self._show:
            self._show(dict(progress))

    async def _patiently(self, ask: Callable[[Any], Coroutine[Any, Any, T]], about: object) -> T | None:
        """`None` if the provider no longer has it. A job has been paid for, so no other trouble gives it up."""
        retrying = AsyncRetrying(
            sleep=anyio.sleep,
            stop=stop_after_delay(PATIENCE),
            wait=wait_exponential_jitter(multiplier=SHORTEST_POLL, jitter=SHORTEST_POLL, max=LONGEST_POLL),
            retry=retry_if_exception(lambda error: isinstance(error, Fault) and error.remedy is Remedy.WAIT),
            reraise=True,
        )
        try:
            return await retrying(ask, about)
        except Fault as fault:
            if fault.code == "not_found":
                return None
            kind = Outage if fault.remedy is Remedy.WAIT else ProviderError
            raise kind(
                f"{self._api.model.name}: {fault.detail} The batch job is kept; run again to collect it."
            ) from None


def _spawn(work: Coroutine[Any, Any, T], tasks: set[asyncio.Task[Any]]) -> asyncio.Task[T]:
    """A `Kit` may be opened in one task and closed in another, so it cannot hold a task group."""

    def forget(task: asyncio.Task[T]) -> None:
        tasks.discard(task)
        if not task.cancelled():
            task.exception()  # or asyncio would log it, if nobody waits any more

    task = asyncio.create_task(work)
    tasks.add(task)
    task.add_done_callback(forget)
    return task


async def _shared(task: asyncio.Task[_Outcome]) -> _Outcome:
    """A waiter that is cancelled leaves the job to the others."""
    try:
        return await asyncio.shield(task)
    except KitError as error:
        raise type(error)(*error.args) from None  # each waiter puts its own usage on it
