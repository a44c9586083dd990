"""Asks nothing twice: an answer is remembered, and one that is on its way is waited for."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Awaitable, Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

import anyio

REMEMBERED = 4096
K = TypeVar("K", bound=Hashable)
V = TypeVar("V")


@dataclass(slots=True)
class _Flight(Generic[K, V]):
    """One request under way. It ends with no `answers` if it raised or was cancelled."""

    over: anyio.Event = field(default_factory=anyio.Event)
    answers: dict[K, V] = field(default_factory=dict)


class Memo(Generic[K, V]):
    """`is_good` tells an answer from a failure, which is neither remembered nor shared."""

    def __init__(self, is_good: Callable[[V], bool]) -> None:
        self._is_good = is_good
        self._known: OrderedDict[K, V] = OrderedDict()
        self._flights: dict[K, _Flight[K, V]] = {}

    async def get(self, keys: Iterable[K], ask: Callable[[list[K]], Awaitable[Sequence[V]]]) -> dict[K, V]:
        """An answer for each key. `ask` is given only the keys that nobody has asked about."""
        answers: dict[K, V] = {}
        under_way: dict[K, _Flight[K, V]] = {}
        new = []
        for key in keys:
            if key in self._known:
                answers[key] = self._known[key]
            elif key in self._flights:
                under_way[key] = self._flights[key]
            else:
                new.append(key)
        if new:
            answers |= await self._fly(new, ask)

        abandoned, failed = [], []
        for key, flight in under_way.items():
            await flight.over.wait()
            if key not in flight.answers:
                abandoned.append(key)
            elif self._is_good(flight.answers[key]):
                answers[key] = flight.answers[key]
            else:
                failed.append(key)
        if abandoned:
            answers |= await self.get(abandoned, ask)
        # That failure may be the other document's own. Queueing again would have every waiter fail in turn.
        if failed:
            answers |= await self._fly(failed, ask)
        return answers

    async def _fly(self, keys: list[K], ask: Callable[[list[K]], Awaitable[Sequence[V]]]) -> dict[K, V]:
        flight: _Flight[K, V] = _Flight()
        self._flights.update(dict.fromkeys(keys, flight))
        try:
            flight.answers = dict(zip(keys, await ask(keys), strict=True))
        finally:
            for key in keys:
                if self._flights.get(key) is flight:
                    del self._flights[key]
            flight.over.set()
        self._known.update((key, answer) for key, answer in flight.answers.items() if self._is_good(answer))
        while len(self._known) > REMEMBERED:
            self._known.popitem(last=False)
        return flight.answers
