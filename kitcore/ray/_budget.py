"""One budget for all workers. It lives in an actor of its own, so a worker's death gives nothing back."""

from __future__ import annotations

import importlib
from collections import defaultdict
from decimal import Decimal
from typing import Any

import ray
from ray.exceptions import RayError

from ..types import BudgetError, KitError, Limits, PathLike


def _provided(module: str) -> Any:
    return importlib.import_module(f"kitcore.providers.llm.{module}")


class Purse:
    """A Ray actor. Each life of each worker has an account of the amounts that it holds."""

    def __init__(self, limits: Limits, cache: PathLike | None) -> None:
        self._limits, self._cache = limits, cache
        self._budget: Any = None
        self._lives: dict[int, int] = defaultdict(int)
        self._held: dict[int, list[Decimal]] = defaultdict(list)

    async def join(self, seat: int) -> int | KitError:
        """What the seat's last worker held may have been spent, so it counts as spent."""
        try:
            self._budget = self._budget or _provided("budget").Budget(
                self._limits, _provided("cache").Cache(self._cache, False)
            )
        except KitError as error:
            return error
        for amount in self._held.pop(seat, ()):
            self._budget.settle(amount, None)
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


class _Account:
    """Stands in for a worker's own `Budget`."""

    def __init__(self, purse: Any, seat: int, life: int) -> None:
        self._purse, self._who = purse, (seat, life)

    async def reserve(self, cost: Decimal) -> None:
        await _answer(self._purse.reserve.remote(*self._who, cost))

    def settle(self, reserved: Decimal, cost: Decimal | None) -> None:
        self._purse.settle.remote(*self._who, reserved, cost)


async def share(name: str | None, seat: int) -> None:
    """Make the `Kit` that this task opens next spend from the purse of this name, if there is one."""
    if name is not None:
        purse = ray.get_actor(name)
        _provided("budget").shared.set(_Account(purse, seat, await _answer(purse.join.remote(seat))))


async def _answer(call: Any) -> Any:
    try:
        answer = await call
    except RayError:
        raise BudgetError("The process that kept the budget is gone, so nothing more is sent. Run again.") from None
    if isinstance(answer, KitError):
        raise answer
    return answer
