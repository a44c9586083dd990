"""Caps on calls and cost. Each request reserves its worst case first, so concurrent ones cannot overshoot."""

from __future__ import annotations

from decimal import Decimal
from typing import Protocol

import anyio

from kitcore.types import BudgetError, ConfigError, Limits

from .cache import Cache


class Allowance(Protocol):
    """A `Budget`, or a worker's line to one that another process keeps."""

    async def reserve(self, cost: Decimal) -> None: ...
    def settle(self, reserved: Decimal, cost: Decimal | None) -> None: ...


class Budget:
    def __init__(self, limits: Limits, cache: Cache) -> None:
        if limits.daily_calls is not None and not cache.named:
            raise ConfigError("Limits.daily_calls is counted in the cache file. Name one with cache= or --cache.")
        self._limits, self._cache = limits, cache
        self._most = None if limits.max_cost is None else Decimal(str(limits.max_cost))
        self._calls = 0
        self._spent = self._held = Decimal(0)
        self._settled = anyio.Event()

    async def reserve(self, cost: Decimal) -> None:
        """Take one call and hold `cost`. Every reservation must be settled."""
        while self._most is not None and self._spent + self._held + cost > self._most:
            if self._spent + cost > self._most:
                raise BudgetError(
                    f"max_cost is ${self._most}: ${self._spent:.6f} is spent or unaccounted for, and the next request"
                    f" could cost ${cost:.6f}. Raise it, or lower max_output_tokens."
                )
            await self._settled.wait()  # requests in flight mostly cost less than they hold
        if self._limits.max_calls is not None and self._calls >= self._limits.max_calls:
            raise BudgetError(f"max_calls is {self._limits.max_calls}, and that many requests were made. Raise it.")
        self._calls += 1
        self._held += cost
        daily = self._limits.daily_calls
        try:
            if daily is not None and not await self._cache.count_call(daily):
                raise BudgetError(f"daily_calls is {daily}, and that many were made today (UTC). Raise it or wait.")
        except BaseException:
            self._calls -= 1
            self.settle(cost, Decimal(0))
            raise

    def settle(self, reserved: Decimal, cost: Decimal | None) -> None:
        """A request whose cost is unknown keeps all that it reserved."""
        if self._most is not None:
            self._held -= reserved
            self._spent += reserved if cost is None else cost
            self._settled.set()
            self._settled = anyio.Event()
