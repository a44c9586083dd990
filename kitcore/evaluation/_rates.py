"""Counts as rates, and the exact binomial test."""

from __future__ import annotations

import math
from collections.abc import Iterable
from statistics import NormalDist
from typing import Self

from pydantic import BaseModel

CONFIDENCE = 0.95
_Z = NormalDist().inv_cdf((1 + CONFIDENCE) / 2)


class Rate(BaseModel, frozen=True):
    """`n` of `of`, with a 95% Wilson interval."""

    n: int
    of: int
    low: float
    high: float

    @classmethod
    def count(cls, n: int, of: int) -> Self:
        if not of:
            return cls(n=0, of=0, low=0, high=1)
        middle = (n + _Z**2 / 2) / (of + _Z**2)
        reach = _Z * math.sqrt(n * (of - n) / of + _Z**2 / 4) / (of + _Z**2)
        return cls(n=n, of=of, low=abs(round(middle - reach, 4)), high=round(middle + reach, 4))

    @classmethod
    def among(cls, cases: Iterable[object]) -> Self:
        found = [bool(case) for case in cases]
        return cls.count(sum(found), len(found))

    @property
    def share(self) -> float:
        return self.n / self.of if self.of else 0

    def __str__(self) -> str:
        return f"{self.n}/{self.of}, {self.share:.1%} ({100 * self.low:.1f}-{100 * self.high:.1f})" if self.of else "-"


def shows_at_most(rate: float, wrong: int, trials: int) -> bool:
    """Whether so few would be wrong too rarely to believe, were the true share above `rate`."""
    if wrong >= rate * trials:
        return False
    chance = 0.0
    for count in range(wrong + 1):
        ways = math.lgamma(trials + 1) - math.lgamma(count + 1) - math.lgamma(trials - count + 1)
        chance += math.exp(ways + count * math.log(rate) + (trials - count) * math.log1p(-rate))
    return chance <= 1 - CONFIDENCE
