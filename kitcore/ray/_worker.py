"""One process's `Kit`, working on jobs that travel as bytes."""

from __future__ import annotations

import asyncio
import os
import pickle
from collections.abc import Callable, Sequence
from contextlib import suppress
from contextvars import ContextVar
from typing import Any

from .._kit import Kit
from ..engine import Event, Job, Tracer
from ..formats import Source
from ..types import KitError
from ._budget import join
from ._packer import Packer, Parcel

Spans = list[dict[str, Any]]
# A call's spans go back with its own reply, so a call that Ray repeats leaves them in the trace once.
_spans: ContextVar[Spans] = ContextVar("kitcore_spans")


def _relay(event: Event) -> None:
    """Keeps a span for the driver, which alone writes the trace."""
    _spans.get().append(event)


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
        number, source = item
        return await self._pipeline.prepare(source, lambda jobs: list(map(self._packer.parcel, jobs)), number)

    async def _read(self, data: bytes) -> bytes:
        return self._packer.pack(await self._with_readings(data))

    async def _finish(self, data: bytes) -> bytes:
        return self._packer.pack(await self._pipeline.finish(self._packer.job(data)))

    async def _read_and_finish(self, data: bytes) -> bytes:
        return self._packer.pack(await self._pipeline.finish(await self._with_readings(data)))

    async def _with_readings(self, data: bytes) -> Job:
        job = self._packer.job(data)
        job.span.restart()  # its wait for its turn is not latency
        return await self._pipeline.read(job)

    async def close(self) -> None:
        if self._kit is not None:
            await self._kit.__aexit__()
