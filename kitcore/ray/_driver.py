"""The usual fan-out, with each stage run by a worker. Ray places the workers, restarts them and repeats lost calls."""

from __future__ import annotations

import asyncio
import os
import pickle
import sys
import zlib
from collections.abc import AsyncIterator, Coroutine
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any, NoReturn, TypeVar, get_args

import anyio
import ray
from ray import cloudpickle
from ray.exceptions import RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from .. import registry
from .._kit import DEFAULT_CONCURRENCY, Kit
from .._options import Options, check, model_entries
from .._sources import as_copies
from ..formats import Source
from ..store import is_url
from ..store.batcher import Batcher
from ..types import AnyUseCase, ConfigError, KitError, Limits, Result, UseCaseRef
from ._budget import Purse
from ._cluster import connected
from ._packer import Packer, Parcel
from ._worker import Worker

STAGES = ("prepare", "read", "finish", "read_and_finish")
BATCH = 128
RETRIES = 3
INLINE_BYTES = 64_000
T = TypeVar("T")


class _Idle:
    """Stands where the readers would, in the process that only hands results over."""

    async def fill(self, schema: object, text: str) -> NoReturn:
        raise KitError("Only a worker calls a model.")


class Driver:
    def __init__(self, options: Options) -> None:
        check(options)
        if options.get("dry_run") is not None:
            raise ConfigError("A dry run sends nothing, so it has no use for Ray. Drop one of the two.")
        if options.get("batch"):
            raise ConfigError("A batch job runs at the provider, so it has no use for Ray. Drop one of the two.")
        self._entries = model_entries(options)
        self._calls_out = not all(isinstance(entry, str) for entry in self._entries)
        chosen = [_reference(usecase) for usecase in registry.chosen(options.get("usecase"))]
        self._options: Options = {**options, "usecase": chosen, "model": self._entries}
        self._options |= {"api_key": None, "api_base": None}  # each is now in its Model
        _send_by_value(options.get("schema"))
        self._concurrency = options.get("concurrency") or DEFAULT_CONCURRENCY
        # This process's own Kit writes the trace and hands results over. It calls no model.
        self._kit = Kit(**self._options | {"model": _Idle(), "examples": None, "calibration": None})
        self._seats: list[dict[str, Batcher[Any, Any]]] = []
        self._tasks: set[asyncio.Task[Any]] = set()
        self._kept: list[object] = []
        self.window = 0

    @asynccontextmanager
    async def running(self, address: str, workers: int | None) -> AsyncIterator[None]:
        async with AsyncExitStack() as exits:
            self._home = (await exits.enter_async_context(self._kit))._pipeline
            self._packer = Packer(self._kit)
            exits.enter_context(connected(address, workers))
            count = min(workers or max(int(ray.cluster_resources().get("CPU", 1)), 1), self._concurrency)
            self.window = max(4 * self._concurrency, 4 * BATCH * count)
            self._hire(count, exits)
            exits.push_async_callback(self._end_tasks)
            yield

    def _hire(self, count: int, exits: AsyncExitStack) -> None:
        options, tracer = self._options, self._home.tracer
        limits = options.get("limits") or Limits()
        beside_driver = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
        purse = self._open_purse(limits, beside_driver, exits)
        # An SQLite file cannot be shared between machines.
        state = options.get("state")
        uses_files = options.get("cache") or (state and not is_url(state))
        placed = {"num_cpus": 0, "scheduling_strategy": beside_driver if uses_files else "SPREAD"}
        actor: Any = ray.remote(Worker)
        actor = actor.options(max_restarts=-1, max_task_retries=RETRIES, **placed)
        # Fixed shares of the cap and the rates need no bookkeeping, and so survive any death.
        rates = {name: getattr(limits, name) for name in ("requests_per_minute", "tokens_per_minute")}
        share = replace(limits, **{name: rate / count for name, rate in rates.items() if rate})
        for seat in range(count):
            cap = len(range(seat, self._concurrency, count))
            given = self._portable(options | {"concurrency": cap, "limits": share, "trace": None})
            worker = actor.remote(given, os.getcwd(), tracer.run_id, tracer.is_heard, purse, seat)
            exits.push_async_callback(_dismiss, worker)
            self._seats.append({stage: self._batcher(worker, stage) for stage in STAGES})

    def _open_purse(self, limits: Limits, place: object, exits: AsyncExitStack) -> str | None:
        """The name of the actor that keeps the budget, if there is one to keep."""
        if (limits.max_calls, limits.max_cost, limits.daily_calls) == (None, None, None):
            return None
        name = f"kitcore-budget-{self._home.tracer.run_id}"
        cache = self._options.get("cache")
        actor: Any = ray.remote(Purse)
        # No bound on its calls, or those waiting to reserve could shut out the one that settles.
        actor = actor.options(name=name, num_cpus=0, max_concurrency=2**20, scheduling_strategy=place)
        exits.callback(ray.kill, actor.remote(limits, cache and os.path.abspath(cache)))
        return name

    def _batcher(self, worker: Any, stage: str) -> Batcher[Any, Any]:
        call = partial(self._call, worker, stage)
        # Calls to a model go one by one, so that a slow reply holds up no other.
        if stage == "read" and self._calls_out:
            return Batcher(call, most=1, at_once=self.window)
        return Batcher(call, most=BATCH, at_once=2)

    def _portable(self, options: Options) -> object:
        try:
            data = cloudpickle.dumps(options)  # type: ignore[no-untyped-call]
        except (TypeError, pickle.PicklingError) as error:
            raise ConfigError(f"Ray must pickle the options, a Reader too, and cannot: {error}.") from None
        if len(data) < INLINE_BYTES:
            return data
        # Ray would store a large argument itself, and drop it before a restarted worker asks for it again.
        self._kept.append(ray.put(data))
        return self._kept[-1]

    async def _call(self, worker: Any, stage: str, items: list[Any]) -> list[Any]:
        try:
            outcomes, spans = await worker.run.remote(stage, items)
        except RayError as error:
            cause = str(error).strip().splitlines()[-1]
            raise KitError(f"A Ray worker cannot go on: {cause} What was stored is kept; run again.") from None
        for span in spans:
            self._home.tracer.emit(span)
        return list(outcomes)

    def _seat(self, parcel: Parcel) -> dict[str, Batcher[Any, Any]]:
        """An entity always goes to the same worker."""
        key = "/".join(parcel.entity) if parcel.entity else parcel.receipt
        return self._seats[zlib.crc32(key.encode(errors="replace")) % len(self._seats)]

    async def prepare(self, sources: AsyncIterator[Source], _: object) -> AsyncIterator[tuple[Source, list[Parcel]]]:
        """Workers parse ahead, and their jobs come out in the order of the sources."""
        ahead: asyncio.Queue[tuple[Source, asyncio.Task[list[Parcel]]] | None] = asyncio.Queue(self.window // 2)

        async def send() -> None:
            try:
                number = 0
                async for source in sources:
                    seat = self._seats[number // BATCH % len(self._seats)]
                    number += 1
                    await ahead.put((source, self._spawn(seat["prepare"]((number, source)))))
            except Exception:
                await ahead.put(None)
                raise
            await ahead.put(None)

        sending = self._spawn(send())
        while item := await ahead.get():
            yield item[0], await item[1]
        await sending

    def as_copies(self, parcels: list[Parcel]) -> list[Parcel]:
        jobs = as_copies([self._packer.job(parcel.job) for parcel in parcels])
        return list(map(self._packer.parcel, jobs))

    def absent(self) -> AsyncIterator[Source]:
        return self._kit._absent()

    def _spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """A generator cannot hold a task group, so `running` ends these tasks."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._forget)
        return task

    def _forget(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled():
            task.exception()  # the first error stops the run, and asyncio would log the rest

    async def _end_tasks(self) -> None:
        for task in self._tasks:
            task.cancel()
        with anyio.CancelScope(shield=True):
            await asyncio.gather(*self._tasks, return_exceptions=True)

    def _ends_here(self, job: Parcel) -> bool:
        """A history that is only in memory would die with its worker, so this process keeps it."""
        return job.entity is not None and self._options.get("state") is None

    async def read(self, job: Parcel) -> Parcel:
        """A local reader waits on nothing, so its reading is left to `finish`, which saves the job a trip."""
        if self._calls_out or self._ends_here(job):
            job.job = await self._seat(job)["read"](job.job)
        return job

    async def finish(self, job: Parcel) -> Result:
        if self._ends_here(job):
            return await self._home.finish(self._packer.job(job.job))
        stage = "finish" if self._calls_out else "read_and_finish"
        result: Result = self._packer.unpack(await self._seat(job)[stage](job.job))
        return result

    async def hand_over(self, job: Parcel, result: Result) -> Result:
        return await self._home.ledger.hand_over(result, job.receipt)


def _reference(usecase: AnyUseCase) -> UseCaseRef:
    """A use case that came from a file goes as that file, since a worker cannot import its module by name."""
    module = sys.modules[type(usecase).__module__]
    return module.__file__ or usecase if module.__name__.startswith(registry.FROM_FILE) else usecase


def _send_by_value(schema: Any) -> None:
    """A schema that came from a file has a module that a worker cannot import."""
    name = getattr((get_args(schema) or [schema])[0], "__module__", "")
    if name.startswith(registry.FROM_FILE):
        cloudpickle.register_pickle_by_value(sys.modules[name])  # type: ignore[no-untyped-call]


async def _dismiss(worker: Any) -> None:
    with anyio.move_on_after(5, shield=True), suppress(RayError):
        await worker.close.remote()
    ray.kill(worker)
