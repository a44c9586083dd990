"""How fast one model is called: every task slows down after a 429, and stops when the provider is down."""

from __future__ import annotations

import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import anyio

from kitcore.types import Limits, Outage, ProviderError

FAILURES_TO_STOP = 8
COOL_OFF = 30.0


class Flow:
    def __init__(self, limits: Limits, width: int) -> None:
        self._limits, self._width = limits, width
        self._window = anyio.CapacityLimiter(width)
        self._queue = anyio.Lock(fast_acquire=True)
        self._paused_until = self._next_at = self._narrowed_at = self._answered_at = self._halted_until = -math.inf
        self._failures = 0
        self._halt: tuple[type[ProviderError], str] = (Outage, "")

    @asynccontextmanager
    async def turn(self, tokens: int) -> AsyncIterator[float]:
        """Wait until a request of about so many tokens may go, and give the time."""
        async with self._window:
            async with self._queue:
                while (wait := max(self._paused_until, self._next_at) - anyio.current_time()) > 0:
                    self._check()
                    await anyio.sleep(min(wait, 1))
                self._check()
                per_minute = self._limits.requests_per_minute, self._limits.tokens_per_minute
                gap = max(
                    60 * amount / (rate or math.inf) for amount, rate in zip((1, tokens), per_minute, strict=True)
                )
                self._next_at = anyio.current_time() + gap
            yield anyio.current_time()

    def _check(self) -> None:
        if anyio.current_time() < self._halted_until:
            raise self._halt[0](self._halt[1])

    def answered(self, tokens_over_estimate: int) -> None:
        self._answered_at, self._failures = anyio.current_time(), 0
        if self._window.total_tokens < self._width:
            self._window.total_tokens += 1
        if rate := self._limits.tokens_per_minute:
            self._next_at += 60 * max(0, tokens_over_estimate) / rate

    def throttled(self, started: float, seconds: float) -> None:
        now = anyio.current_time()
        self._paused_until = max(self._paused_until, now + seconds)
        if started > self._narrowed_at:  # requests that were already under way tell nothing new
            self._narrowed_at = now
            self._window.total_tokens = max(1, int(self._window.total_tokens) // 2)

    def failed(self, started: float, why: str) -> None:
        """A whole call failed. That speaks against the provider only if it has answered nobody since the call began."""
        self._failures += started > self._answered_at
        if self._failures >= FAILURES_TO_STOP:
            raise self.halt(Outage, f"{self._failures} calls in a row failed, the last one so: {why} Run again later.")

    def halt(self, kind: type[ProviderError], message: str) -> ProviderError:
        """For a while, calls fail at once with this error. A long-lived `Kit` then tries again."""
        self._halt, self._halted_until = (kind, message), anyio.current_time() + COOL_OFF
        return kind(message)
