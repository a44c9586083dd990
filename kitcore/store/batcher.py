"""Lets callers that arrive together share one costly step, such as a commit or a call to another process."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

import anyio
import anyio.lowlevel

In = TypeVar("In")
Out = TypeVar("Out")
# A batch leaves once this many turns of the event loop have brought nobody new. It never waits on a clock.
QUIET_TURNS = 3


@dataclass(slots=True)
class _Batch(Generic[In, Out]):
    items: list[In] = field(default_factory=list)
    outcomes: Sequence[Out | Exception] = ()
    over: anyio.Event = field(default_factory=anyio.Event)


class Batcher(Generic[In, Out]):
    """`work` gives each item its value or its error. It must be safe to repeat, since a batch may be cancelled."""

    def __init__(
        self, work: Callable[[list[In]], Awaitable[Sequence[Out | Exception]]], *, most: int, at_once: int = 1
    ) -> None:
        self._work, self._most = work, most
        self._turns = anyio.Semaphore(at_once, fast_acquire=True)
        self._open: _Batch[In, Out] = _Batch()

    async def __call__(self, item: In) -> Out:
        while True:
            if len(self._open.items) >= self._most:
                self._open = _Batch()
            batch, place = self._open, len(self._open.items)
            batch.items.append(item)
            # The first caller does the work. If it is cancelled, the others go round again.
            await (batch.over.wait() if place else self._lead(batch))
            if batch.outcomes:
                outcome = batch.outcomes[place]
                if isinstance(outcome, Exception):
                    raise outcome
                return outcome

    async def _lead(self, batch: _Batch[In, Out]) -> None:
        try:
            async with self._turns:
                quiet = 0
                while quiet < QUIET_TURNS and len(batch.items) < self._most:
                    size = len(batch.items)
                    await anyio.lowlevel.checkpoint()
                    quiet = quiet + 1 if len(batch.items) == size else 0
                self._shut(batch)
                batch.outcomes = await self._work(batch.items)
        except Exception as error:
            batch.outcomes = [error] * len(batch.items)
        finally:
            self._shut(batch)
            batch.over.set()

    def _shut(self, batch: _Batch[In, Out]) -> None:
        if self._open is batch:
            self._open = _Batch()
