"""The other ways that a record's doubts could go, alone and together."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ..types import AnyUseCase, Doubt, Reading, Slot


class Turn(NamedTuple):
    """One doubt gone another way: a reading with another `label`, or else the doubt's own `otherwise`."""

    doubt: Doubt
    slot: Slot | None = None
    label: str | None = None


class Turns:
    def __init__(self, usecase: AnyUseCase, readings: Iterable[Reading], doubts: Iterable[Doubt]) -> None:
        # For each doubt, the ways that it could go. They exclude each other.
        self._choices = [_other_labels(usecase, reading) for reading in readings if not reading.settled]
        self._choices += [[Turn(doubt)] for doubt in doubts]
        self.combinations = math.prod(len(turns) + 1 for turns in self._choices)

    def alone(self) -> Iterator[Turn]:
        return itertools.chain.from_iterable(self._choices)

    def alike(self) -> Iterator[Sequence[Turn]]:
        """All of one question's unsure readings turned to one label: the mixes that most often matter."""
        groups: dict[tuple[str, str | None], list[Turn]] = {}
        for turn in self.alone():
            if turn.slot:
                groups.setdefault((turn.slot[0], turn.label), []).append(turn)
        return (turns for turns in groups.values() if len(turns) > 1)

    def together(self) -> Iterator[Sequence[Turn]]:
        """Every mix of two or more. Two doubts can hide each other, so that neither moves the answer alone."""
        for picks in itertools.product(*([None, *turns] for turns in self._choices)):
            turns = [turn for turn in picks if turn is not None]
            if len(turns) > 1:
                yield turns


def _other_labels(usecase: AnyUseCase, reading: Reading) -> list[Turn]:
    question = next(question for question in usecase.questions if question.name == reading.question)
    used = reading.label or question.neutral
    doubt = _doubt_of(reading)
    return [Turn(doubt, reading.slot, str(label)) for label in reading.candidates or question.labels if label != used]


def _doubt_of(reading: Reading) -> Doubt:
    what = reading.question
    if reading.subject:
        what += f" of {reading.subject}"
    if reading.ref:
        what += f" in {reading.ref}"
    if reading.error:
        return Doubt(code="model_failed", reason=f"The reading of {what} failed: {reading.error}", quote=reading.quote)
    return Doubt(code="unsure", reason=f"The reading of {what} is unsure.", quote=reading.quote)
