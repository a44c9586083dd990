"""How fast one model is called: every task slows down after a 429, and stops when the provider is down."""

from __future__ import annotations

import math

import anyio

from kitcore.types import Limits, Outage, ProviderError

from .seam import Reply, Request, Send

FAILURES_TO_STOP = 8
COOL_OFF = 30.0
SHORTEST_PAUSE, LONGEST_PAUSE = 0.5, 60.0
# Requests start up to this far apart, which is about the CPU time of one. In all they wait for less than a reply.
WIDEST_GAP, SHARE_OF_A_REPLY = 0.01, 2 / 3


def patience(limits: Limits) -> float:
    """The longest pause that a provider may ask for. A longer one stops the run."""
    return max(LONGEST_PAUSE, limits.deadline)


class Breaker:
    """Once it is tripped, calls fail at once for a while. A long-lived `Kit` then tries again."""

    def __init__(self) -> None:
        self._answered_at = self._halted_until = -math.inf
        self._failures = 0
        self._kind: type[ProviderError] = Outage
        self._message = ""

    def check(self) -> None:
        if anyio.current_time() < self._halted_until:
            raise self._kind(self._message)

    def answered(self) -> None:
        self._answered_at = anyio.current_time()
        self._failures = 0

    def failed(self, started: float, why: str) -> None:
        """A whole call failed. That speaks against the provider only if it has answered nobody since the call began."""
        if started > self._answered_at:
            self._failures += 1
        if self._failures >= FAILURES_TO_STOP:
            raise self.halt(Outage, f"{self._failures} calls in a row failed, the last one so: {why} Run again later.")

    def halt(self, kind: type[ProviderError], message: str) -> ProviderError:
        self._kind, self._message = kind, message
        self._halted_until = anyio.current_time() + COOL_OFF
        return kind(message)


class Pacer:
    def __init__(self, send: Send, breaker: Breaker, limits: Limits, width: int) -> None:
        self._send = send
        self._breaker = breaker
        self._seconds_a_request = 60 / (limits.requests_per_minute or math.inf)
        self._seconds_a_token = 60 / (limits.tokens_per_minute or math.inf)
        self._patience = patience(limits)
        self._width = width
        self._in_flight = anyio.CapacityLimiter(width)
        self._queue = anyio.Lock(fast_acquire=True)
        self._next_at = self._narrowed_at = self._staggered_to = -math.inf
        self._quickest: float | None = None

    async def send(self, request: Request) -> Reply:
        estimate = request.prompt.size // 4
        async with self._in_flight:
            await self._stagger()
            started = await self._turn(estimate)
            reply = await self._send(request)
            if reply.fault and reply.fault.code == "rate_limit":
                self._slow_down(started, reply.fault.retry_after or SHORTEST_PAUSE)
            elif reply.fault is None:
                self._in_flight.total_tokens = min(self._width, self._in_flight.total_tokens + 1)
                self._quickest = min(self._quickest or math.inf, anyio.current_time() - started)
            self._next_at += max(0, reply.tokens - estimate) * self._seconds_a_token
            return reply

    async def _stagger(self) -> None:
        """Requests that start together end together, and the provider then idles while all their replies are read."""
        gap = min(WIDEST_GAP, SHARE_OF_A_REPLY * (self._quickest or 0) / self._width)
        now = anyio.current_time()
        self._staggered_to = max(now, self._staggered_to + gap)
        if self._staggered_to > now:
            await anyio.sleep_until(self._staggered_to)

    async def _turn(self, tokens: int) -> float:
        """Wait until a request of about so many tokens may go, and give the time."""
        async with self._queue:
            self._breaker.check()
            while anyio.current_time() < self._next_at:
                await anyio.sleep_until(min(self._next_at, anyio.current_time() + 1))
                self._breaker.check()
            now = anyio.current_time()
            self._next_at = now + max(self._seconds_a_request, tokens * self._seconds_a_token)
            return now

    def _slow_down(self, started: float, seconds: float) -> None:
        now = anyio.current_time()
        self._next_at = max(self._next_at, now + min(seconds, self._patience))
        if started > self._narrowed_at:  # requests that were already under way tell nothing new
            self._narrowed_at = now
            self._in_flight.total_tokens = max(1, int(self._in_flight.total_tokens) // 2)
