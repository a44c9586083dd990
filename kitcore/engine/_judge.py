"""Runs the rules, and runs them again with each doubt turned the other way. Only here is `review` made.

A doubt comes from one of four places: a stage that made the record, an unsure reading, the rules themselves, or an
earlier run of the same entity. It reaches a person only if the answer moves when it is turned.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from types import MappingProxyType
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import to_json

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
from ._turns import Ruling, Turn, Turns, cause_of, taken

# Bounds that keep a run's cost flat, however much is unsure and however long the history.
FEW_COMBINATIONS = 16
MOST_COMBINATIONS = 1024
MOST_STATES = 24
# The code of a doubt that a person ruled the other way, where the rules have no other answer to give.
OVERRULED = "overruled"
_BY_HAND = "Do not act on this answer. Mend the document and read it again, or deal with it by hand."
RecordT = TypeVar("RecordT", bound=Record)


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


def judge(
    usecase: AnyUseCase,
    record: Record,
    readings: Sequence[Reading],
    rulebook: Rulebook,
    carried: Carried = Carried(),
    *,
    doubts: Sequence[Doubt] = (),
    pasts: Sequence[tuple[Doubt, BaseModel | None]] = (),
    rulings: Mapping[str, int] = MappingProxyType({}),
) -> Verdict:
    """`doubts` come from the stages that made the record, and `pasts` are other states that it may follow from.

    `rulings` holds a `Ruling` by a doubt's id, or else by its code.
    """
    trial = _Trial(usecase, record, readings, rulebook, carried.state, doubts, rulings)

    for earlier, state in carried.others:
        trial.rerun([], state, inherited(earlier), passed_on=earlier)
    for cause, state in pasts:
        trial.rerun([], state, cause)

    turns = Turns(usecase, readings, trial.turnable)
    for turn in turns.alone():
        for state in (carried.state, *(state for _, state in carried.others)):
            trial.rerun([turn], state, turn.doubt)

    many = turns.combinations > FEW_COMBINATIONS
    if many:
        for mix in turns.alike():
            trial.rerun(mix, carried.state, mix[0].doubt)
    if many and trial.review:
        pass  # it goes to a person already, so the long search would add little
    elif turns.combinations > MOST_COMBINATIONS:
        trial.flag(Doubt(code="unsure", reason="Too many readings are unsure to rule out every mix of them."))
    else:
        for mix in turns.together():
            trial.rerun(mix, carried.state, mix[0].doubt)
    return trial.verdict()


class _Trial:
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
        for doubt in (*self._decision.doubts, *fixed):
            ruling = self._ruling(doubt)
            if ruling is None:
                self.flag(doubt)
            elif ruling != Ruling.STANDS:
                reason = f"A person ruled against the answer on this: {doubt.reason}"
                self.flag(Doubt(field=doubt.field, code=OVERRULED, reason=reason))
        for cause, alternative in self._open_alternatives(self._decision):
            self._compare(alternative.answer, alternative.state or self._decision.state, cause, cause)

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
        self, turns: Sequence[Turn], state: BaseModel | None, cause: Doubt, passed_on: Doubt | None = None
    ) -> None:
        """Decide again, and put whatever moves down to `cause`. Later runs are told `passed_on`, or else the cause."""
        if self._ruling(cause) is not None:
            return
        try:
            other = self._decide(turns, state)
        except ValidationError:
            self.flag(cause)  # turned, the record would not even be valid
            return
        self._compare(other.answer, other.state, cause, passed_on or cause)
        for doubt in other.doubts:
            if self._ruling(doubt) is None and not self._is_flagged(doubt.field):
                self.flag(cause.model_copy(update={"field": doubt.field}))
        for _, alternative in self._open_alternatives(other):
            self._compare(alternative.answer, alternative.state or other.state, cause, passed_on or cause)

    def _compare(self, answer: BaseModel, state: BaseModel | None, cause: Doubt, passed_on: Doubt) -> None:
        for path, _, _ in differences(self._decision.answer, answer):
            if cause.field != WHOLE_ANSWER:
                self.flag(cause)
            elif not self._is_flagged(path):  # one cause at a time: the next shows once this one is settled
                self.flag(cause.model_copy(update={"field": path}))
        if state != self._decision.state and all(state != known for _, known in self._states):
            self._states.append((passed_on, state))

    def _is_flagged(self, path: str) -> bool:
        return any(doubt.field == path for doubt in self.review)

    def flag(self, doubt: Doubt) -> None:
        if doubt not in self.review:
            self.review.append(doubt)

    def verdict(self) -> Verdict:
        states, half = self._states, MOST_STATES // 2
        if len(states) > MOST_STATES:
            states = states[:half] + states[-half:]
        decision = self._decision
        if any(doubt.code == OVERRULED for doubt in self.review):
            decision = replace(decision, action=_BY_HAND, urgency=max(decision.urgency, Urgency.SOON), once=None)
        return Verdict(self._record, self._readings, decision, self.review, Carried(decision.state, states))


def inherited(earlier: Doubt) -> Doubt:
    """An earlier run's doubt, as a later run has it."""
    return Doubt(code="history", reason=f"An earlier run is in doubt: {earlier.reason}")


def changed(record: RecordT, values: Mapping[str, Any]) -> RecordT:
    """The record with other values at these dotted paths. Raises `ValidationError` if they do not fit."""
    data = record.model_dump(mode="json", by_alias=False, round_trip=True)
    for path, value in values.items():
        *steps, last = path.split(".")
        holder = data
        for step in steps:
            holder = holder[_index(holder, step)]
        holder[_index(holder, last)] = value
    return Origin.of(record).attach(type(record).model_validate_json(to_json(data), by_name=True))


def _index(holder: object, step: str) -> Any:
    return int(step) if isinstance(holder, list) else step


def differences(a: Any, b: Any, path: str = "") -> Iterator[tuple[str, Any, Any]]:
    """The leaves at which two answers differ, as (dotted path, a's value, b's value)."""
    left, right = (vars(x) if isinstance(x, BaseModel) else x for x in (a, b))
    if left is right or left == right:
        return
    if isinstance(left, dict) and isinstance(right, dict):
        for key in {**left, **right}:
            yield from differences(left.get(key), right.get(key), f"{path}.{key}" if path else str(key))
    else:
        yield path, a, b
