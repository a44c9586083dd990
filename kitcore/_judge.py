"""Runs the rules, and finds what each doubt could change by running them again with the doubt turned the other way."""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pydantic import BaseModel

from ._question import PERSON, Labels, Reading, Slot, slot
from ._result import Doubt, Notice
from ._usecase import AnyUseCase, Decision, Record, Rulebook

# Bounds that keep a run's cost flat, however much is unsure and however long the history.
ALWAYS_EXHAUST = 16
MOST_COMBINATIONS = 1024
MOST_STATES = 24


class Cause(NamedTuple):
    code: str
    reason: str


@dataclass(frozen=True, slots=True)
class Carried:
    """The state that the rules reached, and those that they would have reached had a doubt gone the other way."""

    state: BaseModel | None = None
    others: Sequence[tuple[Cause, BaseModel | None]] = ()


@dataclass(slots=True)
class Verdict:
    decision: Decision[Any]
    review: list[Doubt] = field(default_factory=list)
    carried: Carried = field(default_factory=Carried)

    def fields(self) -> dict[str, Any]:
        """Its part of a `Result`."""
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


def judge(
    usecase: AnyUseCase,
    record: Record,
    readings: Sequence[Reading],
    rulebook: Rulebook,
    carried: Carried = Carried(),
    *,
    doubts: Sequence[Doubt] = (),
    accepted: Collection[str] = (),
) -> Verdict:
    """`doubts` are about the record itself. `accepted` holds the warning codes that a person has waved through."""
    best = {slot(reading): reading.label for reading in readings}
    confirmed = frozenset(slot(reading) for reading in readings if reading.reader == PERSON)

    def decide(flips: Mapping[Slot, str], state: BaseModel | None) -> Decision[Any]:
        return usecase.decide(record, Labels({**best, **flips} if flips else best, confirmed), rulebook, state)

    decision = decide({}, carried.state)
    decision.doubts += doubts
    decision.warnings += [Notice(code=doubt.code, message=doubt.reason) for doubt in doubts]
    findings = _Findings(decision, accepted)
    for cause, state in carried.others:
        findings.weigh(decide({}, state), Cause("history", f"An earlier run is in doubt: {cause.reason}"), cause)

    unsure = {slot(r): r for r in readings if not r.settled}
    if unsure:
        choices = _choices(usecase, unsure)
        for flips in _variations(choices, findings):
            cause = _why([unsure[key] for key in flips])
            findings.weigh(decide(flips, carried.state), cause, cause)
            if len(flips) == 1:
                for _, state in carried.others:
                    findings.weigh(decide(flips, state), cause, cause)
    return findings.verdict()


def _choices(usecase: AnyUseCase, unsure: Mapping[Slot, Reading]) -> dict[Slot, list[str]]:
    """The other labels that each unsure reading could have."""
    questions = {question.name: question for question in usecase.questions}
    choices = {}
    for key, reading in unsure.items():
        question = questions[reading.question]
        used = reading.label or question.neutral
        choices[key] = [str(label) for label in reading.candidates or question.labels if label != used]
    return choices


def _variations(choices: Mapping[Slot, list[str]], findings: _Findings) -> Iterator[dict[Slot, str]]:
    """Each flip alone, then flips together, since two unsure readings can mask each other."""
    for key, labels in choices.items():
        yield from ({key: label} for label in labels)
    combinations = math.prod(len(labels) + 1 for labels in choices.values())
    if combinations > ALWAYS_EXHAUST:
        alike: dict[tuple[str, str], dict[Slot, str]] = {}
        for key, labels in choices.items():
            for label in labels:
                alike.setdefault((key[0], label), {})[key] = label
        yield from (flips for flips in alike.values() if len(flips) > 1)
        if findings.doubts:
            return
    if combinations > MOST_COMBINATIONS:
        findings.flag("answer", Cause("unsure", "Too many readings are unsure to rule out every mix of them."))
        return
    for picks in itertools.product(*([None, *labels] for labels in choices.values())):
        flips = {key: label for key, label in zip(choices, picks, strict=True) if label is not None}
        if len(flips) > 1:
            yield flips


def _why(readings: Sequence[Reading]) -> Cause:
    first = readings[0]
    what = " ".join(
        filter(None, (first.question, first.subject and f"of {first.subject}", first.ref and f"in {first.ref}"))
    )
    more = f" (with {len(readings) - 1} more)" if len(readings) > 1 else ""
    if first.error:
        return Cause("model_failed", f"The reading of {what}{more} failed: {first.error}")
    return Cause("unsure", f"The reading of {what}{more} is unsure.")


class _Findings:
    """Collects the fields that other outcomes would change, and the states that they would leave."""

    def __init__(self, decision: Decision[Any], accepted: Collection[str]) -> None:
        self.decision, self.accepted = decision, accepted
        self.doubts: dict[str, Doubt] = {}
        self.states: list[tuple[Cause, BaseModel | None]] = []
        self.weigh(decision, None, None)

    def flag(self, name: str, cause: Cause) -> None:
        if name not in self.doubts:
            self.doubts[name] = Doubt(field=name, reason=cause.reason, code=cause.code)

    def weigh(self, other: Decision[Any], cause: Cause | None, origin: Cause | None) -> None:
        """`cause` explains a doubt now, and `origin` is what later runs are told."""
        if cause and origin and cause.code not in self.accepted:
            self._compare(other.answer, other.state, cause, origin)
        elif cause:
            return
        for doubt in other.doubts:
            if doubt.code not in self.accepted:
                self.flag(doubt.field, cause or Cause(doubt.code, doubt.reason))
        for alternative in other.alternatives:
            if alternative.code not in self.accepted:
                own = Cause(alternative.code, alternative.reason)
                self._compare(alternative.answer, alternative.state or other.state, cause or own, origin or own)

    def _compare(self, answer: BaseModel, state: BaseModel | None, cause: Cause, origin: Cause) -> None:
        for name, _, _ in differences(self.decision.answer, answer):
            self.flag(name, cause)
        if state != self.decision.state and all(state != known for _, known in self.states):
            self.states.append((origin, state))

    def verdict(self) -> Verdict:
        half = MOST_STATES // 2
        states = self.states if len(self.states) <= MOST_STATES else self.states[:half] + self.states[-half:]
        return Verdict(self.decision, list(self.doubts.values()), Carried(self.decision.state, states))
