"""What the parts share: their sizes and folder, the rows that they give, and timing in this process."""

import math
import statistics
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import kitcore

from .process import Cost

WIDTH = 16
_LINE = "{:<68} {:>11} {:>11} {:>6}  {}"
HEADING = _LINE.format("measure / baseline", "kitcore", "baseline", "ratio", "reach")
# Gives the number of items that it did.
Work = Callable[[], Awaitable[int]]


@dataclass(frozen=True)
class Row:
    """The reach is a bound on the ratio of `ours` to `base`."""

    measure: str
    ours: float
    base: float
    unit: str
    most: float | None = None
    least: float | None = None

    def __str__(self) -> str:
        ratio = self.ours / self.base
        return _LINE.format(self.measure, self._show(self.ours), self._show(self.base), f"{ratio:.2f}", self._reach())

    def _show(self, figure: float) -> str:
        places = 0 if figure >= 100 else 2
        return f"{figure:,.{places}f} {self.unit}"

    def _reach(self) -> str:
        if self.most is not None:
            reach, met = f"at most {self.most}", self.ours <= self.most * self.base
        elif self.least is not None:
            reach, met = f"at least {self.least}", self.ours >= self.least * self.base
        else:
            return "none set"
        return f"{reach}: {'met' if met else 'NOT MET'}"


@dataclass(frozen=True)
class Skipped:
    measure: str
    why: str

    def __str__(self) -> str:
        return f"{self.measure}: SKIPPED, since {self.why}"


Rows = AsyncIterator[Row | Skipped]


@dataclass
class Bench:
    folder: Path
    scale: float
    # The inbox's first read, which is the baseline of two parts.
    first_read: Cost | None = None

    def size(self, full: int) -> int:
        return math.ceil(full * self.scale)

    @property
    def rounds(self) -> int:
        return self.size(5)

    async def cpu_ms(self, *works: Work) -> list[float]:
        """Each work's median CPU time an item. They take turns, and a first round that loads code is left out."""
        times: list[list[float]] = [[] for _ in works]
        for _ in range(1 + self.rounds):
            for work, taken in zip(works, times, strict=True):
                started = time.process_time()
                count = await work()
                taken.append(1000 * (time.process_time() - started) / count)
        return [statistics.median(taken[1:]) for taken in times]


async def read_all(sources: Iterable[Any], **options: Any) -> int:
    """The number of results. A failure raises, since failing is quick."""
    count = 0
    async with kitcore.read_many(sources, concurrency=WIDTH, **options) as results:
        async for result in results:
            result.raise_for_status()
            count += 1
    return count
