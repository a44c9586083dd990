"""What one call of a reader has run up."""

from __future__ import annotations

from contextvars import ContextVar
from dataclasses import dataclass, field

from kitcore.types import NO_USAGE, Doubt, Notice, Usage


@dataclass(slots=True)
class Tally:
    usage: Usage = NO_USAGE
    warnings: list[Notice] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)


current: ContextVar[Tally] = ContextVar("kitcore_tally")
