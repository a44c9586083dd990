"""The other ways that a record's doubts could go, alone and together."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from enum import IntEnum
from typing import Any, NamedTuple

from ..types import Alternative, AnyUseCase, Decision, Doubt, Reading, Slot


class Ruling(IntEnum):
    """How a person settled a doubt. Where it could go several other ways, 2 is the second of them, and so on."""

    STANDS = 0
    TURNED = 1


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


def cause_of(alternative: Alternative[Any]) -> Doubt:
    return Doubt(code=alternative.code, reason=alternative.reason)


def taken(decision: Decision[Any], cause: Doubt, way: int) -> Decision[Any] | None:
    """The decision once a person has ruled for that way of this cause's alternatives, if it has so many."""
    own = [alternative for alternative in decision.alternatives if cause_of(alternative) == cause]
    ways: list[Alternative[Any]] = []
    for alternative in own:
        if alternative.answer not in (decision.answer, *(other.answer for other in ways)):
            ways.append(alternative)
    others = [doubt for doubt in decision.doubts if doubt.id != cause.id]
    if not ways and way == Ruling.TURNED:  # only later runs can move
        states = [each.state for each in own if each.state and each.state != decision.state]
        return replace(decision, doubts=others, state=states[0] if states else decision.state)
    if way > len(ways):
        return None
    chosen = ways[way - 1]
    return replace(
        decision,
        answer=chosen.answer,
        state=chosen.state or decision.state,
        doubts=others,
        steps=[f"A person ruled the other way on this: {chosen.reason}"],
        action=chosen.action or "Act on the answer that a person chose.",
        urgency=decision.urgency if chosen.urgency is None else chosen.urgency,
        once=chosen.once,
        fills={},
    )


def _other_labels(usecase: AnyUseCase, reading: Reading) -> list[Turn]:
    question = next(question for question in usecase.questions if question.name == reading.question)
    used = reading.label or question.neutral
    doubt = doubt_of(reading)
    return [Turn(doubt, reading.slot, str(label)) for label in reading.candidates or question.labels if label != used]


def doubt_of(reading: Reading) -> Doubt:
    """The doubt that an unsettled reading raises."""
    what = reading.question
    if reading.subject:
        what += f" of {reading.subject}"
    if reading.ref:
        what += f" in {reading.ref}"
    if reading.error:
        return Doubt(code="model_failed", reason=f"The reading of {what} failed: {reading.error}", quote=reading.quote)
    return Doubt(code="unsure", reason=f"The reading of {what} is unsure.", quote=reading.quote)
