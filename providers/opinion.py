"""What a local reader makes of a passage, and when that is sure."""

from __future__ import annotations

import math
from collections.abc import Sequence
from operator import itemgetter
from typing import Any, NamedTuple, Protocol, runtime_checkable

from kitcore.types import Passage, Question, Reading

# The probability at which a label is sure, unless a calibration gives another.
CERTAINTY = 0.9
# A label that closes or pays out a case is allowed this many times less doubt.
COSTLY = 3
# A second opinion rules out the least likely labels, as long as together they have no more chance than this.
RULED_OUT = 0.05
_CHANCE = itemgetter(1)


def doubt_allowed(question: Question[Any], label: str | None, certainty: float) -> float:
    return round(1 - certainty, 9) / (COSTLY if label in question.costly else 1)


class Opinion(NamedTuple):
    """Labels with their probabilities, likeliest first. On `strange` text, those have not been tested."""

    chances: Sequence[tuple[str, float]] = ()
    strange: bool = False

    @classmethod
    def of(cls, labels: Sequence[str], log_odds: Sequence[float], *, strange: bool, trust: float = 1) -> Opinion:
        """The probabilities add up to `trust`. The rest is the chance that they say nothing."""
        top = max(log_odds)
        odds = [math.exp(each - top) for each in log_odds]
        scale = trust / sum(odds)
        chances = zip(labels, [each * scale for each in odds], strict=True)
        return cls(sorted(chances, key=_CHANCE, reverse=True), strange)

    def is_sure(self, question: Question[Any], certainty: float) -> bool:
        if self.strange or not self.chances:
            return False
        label, chance = self.chances[0]
        return 1 - chance <= doubt_allowed(question, label, certainty)

    def reading(self, question: Question[Any], certainty: float = CERTAINTY) -> Reading:
        if not self.chances:
            return Reading(sure=False)
        label, chance = self.chances[0]
        if self.strange:
            return Reading(label=label, sure=False)
        confidence = math.floor(1000 * chance) / 1000
        if self.is_sure(question, certainty):
            return Reading(label=label, confidence=confidence)
        candidates = self._likeliest(1 - doubt_allowed(question, label, certainty) / 2)
        return Reading(label=label, sure=False, confidence=confidence, candidates=candidates)

    def possible(self) -> tuple[str, ...]:
        """The labels that a second opinion does not rule out. None at all means that it has no opinion."""
        return () if self.strange else self._likeliest(1 - RULED_OUT)

    def _likeliest(self, wanted: float) -> tuple[str, ...]:
        """The fewest labels whose chances add up to this. None at all means that none is ruled out."""
        covered = 0.0
        for count, (_, chance) in enumerate(self.chances, 1):
            covered += chance
            if covered >= wanted:
                return tuple(label for label, _ in self.chances[:count])
        return ()


@runtime_checkable
class Advisor(Protocol):
    """A local reader, which has a probability for every label."""

    async def opinions(self, passages: Sequence[Passage]) -> Sequence[Opinion]: ...

    def is_well_taught(self, question: Question[Any]) -> bool: ...
