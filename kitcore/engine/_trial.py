"""One record's decision, and the bookkeeping of what moves when it is made again another way."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pydantic import BaseModel, ValidationError

from ..types import (
    PERSON,
    WHOLE_ANSWER,
    Alternative,
    AnyUseCase,
    Decision,
    Doubt,
    Labels,
    Notice,
    Origin,
    Reading,
    Record,
    Rulebook,
    Urgency,
)
from ._paths import changed, differences
from ._turns import Ruling, Turn, cause_of, taken

# Keeps a run's cost flat however long the history. The first and last states, which are the extremes, are kept.
MOST_STATES = 24
# The code of a doubt that a person ruled the other way, where the rules have no other answer to give.
OVERRULED = "overruled"
_BY_HAND = "Do not act on this answer. Mend the document and read it again, or deal with it by hand."


@dataclass(frozen=True, slots=True)
class Carried:
    """What a monitor's run leaves for the next: its state, and the state that each doubt would have left instead."""

    state: BaseModel | None = None
    others: Sequence[tuple[Doubt, BaseModel | None]] = ()


@dataclass(frozen=True, slots=True)
class Verdict:
    record: Record
    readings: Sequence[Reading]
    decision: Decision[Any]
    review: list[Doubt]
    carried: Carried

    def conclusion(self) -> dict[str, Any]:
        """The fields of a `Result` that say what was decided."""
        decision = self.decision
        return {
            "status": "review" if self.review else "ok",
            "answer": decision.answer,
            "action": decision.action,
            "urgency": int(decision.urgency),
            "steps": decision.steps,
            "review": self.review,
            "warnings": decision.warnings,
        }

    def grounds(self) -> dict[str, Any]:
        """The fields of a `Result` that say what it was decided from."""
        origin, fills = Origin.of(self.record), self.decision.fills
        record = self.record.model_copy(update=fills) if fills else self.record
        return {"record": record, "readings": self.readings, "evidence": origin.evidence, "reader": origin.reader}


class Trial:
    """One record's decision, with the fields that other decisions would change and the states that they would leave."""

    def __init__(
        self,
        usecase: AnyUseCase,
        record: Record,
        readings: Sequence[Reading],
        rulebook: Rulebook,
        state: BaseModel | None,
        doubts: Sequence[Doubt],
        rulings: Mapping[str, int],
    ) -> None:
        self._usecase, self._readings, self._rulebook, self._rulings = usecase, readings, rulebook, rulings
        self._labels = {reading.slot: reading.label for reading in readings}
        self._confirmed = frozenset(reading.slot for reading in readings if reading.reader == PERSON)
        self._states: list[tuple[Doubt, BaseModel | None]] = []
        self._by_field: dict[str, list[Doubt]] = {}
        self.review: list[Doubt] = []

        self._record = record
        self.turnable: list[Doubt] = []
        fixed = []
        for doubt in doubts:
            if doubt.otherwise and self._ruling(doubt) is None:
                self.turnable.append(doubt)
            elif not self._turn_record(doubt):
                fixed.append(doubt)

        self._decision = self._decide([], state)
        self._decision.warnings += [Notice(code=doubt.code, message=doubt.reason) for doubt in doubts]
        self.flag_unless_settled([*self._decision.doubts, *fixed])
        for cause, alternative in self._open_alternatives(self._decision):
            self._compare(alternative.answer, alternative.state or self._decision.state, cause, cause)

    def flag_unless_settled(self, doubts: Sequence[Doubt]) -> None:
        """These need no second decision, since they have no other way to try."""
        for doubt in doubts:
            ruling = self._ruling(doubt)
            if ruling is None:
                self.flag(doubt)
            elif ruling != Ruling.STANDS:
                reason = f"A person ruled against the answer on this: {doubt.reason}"
                self.flag(Doubt(field=doubt.field, code=OVERRULED, reason=reason))

    def _ruling(self, doubt: Doubt) -> int | None:
        if not self._rulings:
            return None
        return self._rulings.get(doubt.id, self._rulings.get(doubt.code))

    def _turn_record(self, doubt: Doubt) -> bool:
        """Gives the record the doubt's other values, if a person ruled so and they fit."""
        if not doubt.otherwise or self._ruling(doubt) != Ruling.TURNED:
            return False
        try:
            self._record = changed(self._record, doubt.otherwise)
        except ValidationError:
            return False
        return True

    def _decide(self, turns: Sequence[Turn], state: BaseModel | None) -> Decision[Any]:
        record, labels = self._record, dict(self._labels)
        for turn in turns:
            if turn.slot:
                labels[turn.slot] = turn.label
            else:
                record = changed(record, turn.doubt.otherwise or {})
        decision = self._usecase.decide(record, Labels(labels, self._confirmed), self._rulebook, state)
        return self._ruled(decision) if self._rulings else decision

    def _ruled(self, decision: Decision[Any]) -> Decision[Any]:
        """Each alternative was worked out alone, so only one can move the answer. Any more overrule it."""
        ruled = decision
        for cause in dict.fromkeys(map(cause_of, decision.alternatives)):
            way = self._ruling(cause)
            if not way:
                continue
            other = taken(decision, cause, way)
            if other is not None and ruled.answer == decision.answer:
                ruled = other
            elif other is None or other.answer not in (decision.answer, ruled.answer):
                ruled = replace(ruled, doubts=[*ruled.doubts, cause])
        return ruled

    def _open_alternatives(self, decision: Decision[Any]) -> Iterator[tuple[Doubt, Alternative[Any]]]:
        for alternative in decision.alternatives:
            cause = cause_of(alternative)
            if self._ruling(cause) is None:
                yield cause, alternative

    def rerun(
        self, turns: Sequence[Turn], state: BaseModel | None, cause: Doubt, told_later: Doubt | None = None
    ) -> None:
        """Decide again, and put whatever moves down to `cause`. Later runs blame `told_later`, if it is given."""
        if self._ruling(cause) is not None:
            return
        try:
            other = self._decide(turns, state)
        except Exception:
            self.flag(cause)  # the other way gives no answer at all, which is a change too
            return
        self._compare(other.answer, other.state, cause, told_later or cause)
        for doubt in other.doubts:
            if self._ruling(doubt) is None and not self._is_flagged(doubt.field):
                self.flag(cause.model_copy(update={"field": doubt.field}))
        for _, alternative in self._open_alternatives(other):
            self._compare(alternative.answer, alternative.state or other.state, cause, told_later or cause)

    def _compare(self, answer: BaseModel, state: BaseModel | None, cause: Doubt, told_later: Doubt) -> None:
        for path, _, _ in differences(self._decision.answer, answer):
            if cause.field != WHOLE_ANSWER:
                self.flag(cause)
            elif not self._is_flagged(path):  # one cause at a time: the next shows once this one is settled
                self.flag(cause.model_copy(update={"field": path}))
        if state != self._decision.state and all(state != known for _, known in self._states):
            self._states.append((told_later, state))

    def _is_flagged(self, path: str) -> bool:
        return path in self._by_field

    def flag(self, doubt: Doubt) -> None:
        on_field = self._by_field.setdefault(doubt.field, [])
        if doubt not in on_field:
            on_field.append(doubt)
            self.review.append(doubt)

    def verdict(self) -> Verdict:
        states, half = self._states, MOST_STATES // 2
        if len(states) > MOST_STATES:
            states = states[:half] + states[-half:]
        decision = self._decision
        if any(doubt.code == OVERRULED for doubt in self.review):
            decision = replace(decision, action=_BY_HAND, urgency=max(decision.urgency, Urgency.SOON), once=None)
        return Verdict(self._record, self._readings, decision, self.review, Carried(decision.state, states))
