"""One process's `Kit`, working on jobs that travel as bytes."""

from __future__ import annotations

import asyncio
import io
import os
import pickle
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from ray import cloudpickle

from .._kit import Kit
from ..engine import Event, Job, Tracer
from ..formats import Source
from ..types import KitError, Result
from ._budget import join

Spans = list[dict[str, Any]]
# A call's spans go back with its own reply, so a call that Ray repeats leaves them in the trace once.
_spans: ContextVar[Spans] = ContextVar("kitcore_spans")


@dataclass(slots=True)
class Parcel:
    """A job, with as much outside its bytes as the driver needs to order and route it."""

    job: bytes
    entity: tuple[str, str] | None
    run_at: datetime | None
    receipt: str


def _relay(event: Event) -> None:
    """Keeps a span for the driver, which alone writes the trace."""
    _spans.get().append(event)


class Packer:
    """Pickles jobs. The tracer, use cases and questions stay behind, and the other process puts in its own."""

    def __init__(self, kit: Kit) -> None:
        self._fixtures: dict[str, object] = {"tracer": kit._pipeline.tracer, "parser": kit._parser}
        for usecase in kit._usecases:
            self._fixtures[f"{usecase.name}/"] = usecase
            self._fixtures |= {f"{usecase.name}/{question.name}": question for question in usecase.questions}
        self._names = {id(fixture): name for name, fixture in self._fixtures.items()}

    def pack(self, job: Job) -> bytes:
        file = io.BytesIO()
        _Pickler(file, self._names).dump(job)  # type: ignore[no-untyped-call]
        return file.getvalue()

    def unpack(self, data: bytes) -> Job:
        job: Job = _Unpickler(io.BytesIO(data), self._fixtures).load()
        job.span.adopt()
        return job


class _Pickler(cloudpickle.CloudPickler):
    def __init__(self, file: io.BytesIO, names: Mapping[int, str]) -> None:
        super().__init__(file)  # type: ignore[no-untyped-call]
        self._names = names

    def persistent_id(self, value: object) -> str | None:
        return self._names.get(id(value))


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: io.BytesIO, fixtures: Mapping[str, object]) -> None:
        super().__init__(file)
        self._fixtures = fixtures

    def persistent_load(self, name: str) -> object:
        return self._fixtures[name]


class Worker:
    """A Ray actor. It holds nothing that a run needs, so Ray may restart it and repeat any call."""

    def __init__(self, options: bytes, folder: str, run_id: str, traced: bool, purse: str | None, seat: int) -> None:
        with suppress(OSError):  # relative paths then mean what they do to the driver
            os.chdir(folder)
        self._options = options
        self._tracer = Tracer([_relay] if traced else [], run_id)
        self._purse = purse
        self._seat = seat
        self._kit: Kit | None = None
        self._opening = asyncio.Lock()

    async def _open(self) -> None:
        async with self._opening:
            if self._kit is None:
                budget = await join(self._purse, self._seat) if self._purse else None
                self._kit = await Kit(**pickle.loads(self._options))._start(budget, self._tracer)
                self._pipeline = self._kit._pipeline
                self._packer = Packer(self._kit)

    async def run(self, stage: str, items: Sequence[Any]) -> tuple[list[Any], Spans]:
        """Each item's outcome at this stage, or its error, and their spans."""
        try:
            await self._open()
        except KitError as error:
            return [error] * len(items), []
        step: Callable[[Any], Any] = getattr(self, f"_{stage}")
        spans: Spans = []
        _spans.set(spans)
        return await asyncio.gather(*map(step, items), return_exceptions=True), spans

    async def _prepare(self, item: tuple[int, Source]) -> list[Parcel]:
        jobs = await self._pipeline.prepare(item[1], list, item[0])
        return [Parcel(self._packer.pack(job), job.entity, job.run_at, job.receipt) for job in jobs]

    async def _read(self, data: bytes) -> bytes:
        job = self._packer.unpack(data)
        job.span.restart()  # its wait for its turn is not latency
        return self._packer.pack(await self._pipeline.read(job))

    async def _finish(self, data: bytes) -> Result:
        return await self._pipeline.finish(self._packer.unpack(data))

    async def close(self) -> None:
        if self._kit is not None:
            await self._kit.__aexit__()
