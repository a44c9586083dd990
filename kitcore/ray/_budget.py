"""One budget for all workers. It lives in an actor of its own, so a worker's death gives nothing back."""

from __future__ import annotations

from collections import defaultdict
from decimal import Decimal
from functools import cached_property
from typing import Any

import ray
from ray.exceptions import RayError

from ..providers.llm.budget import Budget
from ..providers.llm.cache import Cache
from ..types import BudgetError, KitError, Limits, PathLike


class Purse:
    """A Ray actor. Each life of each worker has an account of the amounts that it holds."""

    def __init__(self, limits: Limits, cache: PathLike | None) -> None:
        self._limits, self._cache = limits, cache
        self._lives: dict[int, int] = defaultdict(int)
        self._held: dict[int, list[Decimal]] = defaultdict(list)

    @cached_property
    def _budget(self) -> Budget:
        """Made on first use, since an error in an actor's constructor reaches nobody as it is."""
        return Budget(self._limits, Cache(self._cache, dry_run=False))

    async def join(self, seat: int) -> int | KitError:
        """What the seat's last worker held may have been spent, so it counts as spent."""
        try:
            budget = self._budget
        except KitError as error:
            return error
        for amount in self._held.pop(seat, ()):
            budget.settle(amount, None)
        self._lives[seat] += 1
        return self._lives[seat]

    async def reserve(self, seat: int, life: int, cost: Decimal) -> KitError | None:
        try:
            await self._budget.reserve(cost)
        except KitError as error:
            return error
        if life == self._lives[seat]:
            self._held[seat].append(cost)
        else:  # it died while it waited, and sent nothing
            self._budget.settle(cost, Decimal(0))
        return None

    async def settle(self, seat: int, life: int, reserved: Decimal, cost: Decimal | None) -> None:
        if life == self._lives[seat]:
            self._held[seat].remove(reserved)
            self._budget.settle(reserved, cost)


class Account:
    """Stands in for a worker's own `Budget`."""

    def __init__(self, purse: Any, seat: int, life: int) -> None:
        self._purse, self._who = purse, (seat, life)

    async def reserve(self, cost: Decimal) -> None:
        await _answer(self._purse.reserve.remote(*self._who, cost))

    def settle(self, reserved: Decimal, cost: Decimal | None) -> None:
        self._purse.settle.remote(*self._who, reserved, cost)


async def join(name: str, seat: int) -> Account:
    purse = ray.get_actor(name)
    return Account(purse, seat, await _answer(purse.join.remote(seat)))


async def _answer(call: Any) -> Any:
    try:
        answer = await call
    except RayError:
        raise BudgetError("The process that kept the budget is gone, so nothing more is sent. Run again.") from None
    if isinstance(answer, KitError):
        raise answer
    return answer
