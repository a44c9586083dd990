"""Runs the rules, and runs them again with each doubt turned the other way. Only here is `review` made.

A doubt comes from one of four places: a stage that made the record, an unsure reading, the rules themselves, or an
earlier run of the same entity. It reaches a person only if the answer moves when it is turned.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from types import MappingProxyType

from pydantic import BaseModel

from ..types import (
    AnyUseCase,
    Doubt,
    Reading,
    Record,
    Rulebook,
)
from ._trial import Carried, Trial, Verdict
from ._turns import Turns

# Up to this many mixes of doubts, every one is tried, on every past that the entity may have.
FEW_COMBINATIONS = 16
# Past this many, the search is given up and the record goes to a person.
MOST_COMBINATIONS = 1024
# So it is once the doubts turned alone have been over this many readings, since each takes a whole decision.
MOST_READINGS_REVISITED = 200_000
# The code of a doubt that counts only where no other does: a spot check of what would have been `ok`.
AUDIT = "audit"
_NO_PAST = Carried()
_TOO_MANY = Doubt(code="unsure", reason="Too many readings are unsure to rule out every mix of them.")


def judge(
    usecase: AnyUseCase,
    record: Record,
    readings: Sequence[Reading],
    rulebook: Rulebook,
    carried: Carried = _NO_PAST,
    *,
    doubts: Sequence[Doubt] = (),
    pasts: Sequence[tuple[Doubt, BaseModel | None]] = (),
    rulings: Mapping[str, int] = MappingProxyType({}),
) -> Verdict:
    """`doubts` come from the stages that made the record, and `pasts` are other states that it may follow from.

    `rulings` holds a `Ruling` by a doubt's id, or else by its code.
    """
    audits = [doubt for doubt in doubts if doubt.code == AUDIT]
    others = [doubt for doubt in doubts if doubt.code != AUDIT]
    trial = Trial(usecase, record, readings, rulebook, carried.state, others, rulings)

    for earlier, state in carried.others:
        trial.rerun([], state, inherited(earlier), told_later=earlier)
    for cause, state in pasts:
        trial.rerun([], state, cause)

    turns = Turns(usecase, readings, trial.turnable)
    states = [carried.state, *(state for _, state in carried.others)]
    for count, turn in enumerate(turns.alone()):
        if count * len(readings) > MOST_READINGS_REVISITED:
            trial.flag(_TOO_MANY)
            return trial.verdict()
        for state in states:
            trial.rerun([turn], state, turn.doubt)
    _try_mixes(trial, turns, states)
    if not trial.review:
        trial.flag_unless_settled(audits)
    return trial.verdict()


def _try_mixes(trial: Trial, turns: Turns, states: Sequence[BaseModel | None]) -> None:
    if turns.combinations > FEW_COMBINATIONS:
        states = states[:1]
        for mix in turns.alike():
            trial.rerun(mix, states[0], mix[0].doubt)
        if trial.review:
            return  # it goes to a person already, so the long search would add little
    if turns.combinations > MOST_COMBINATIONS:
        trial.flag(_TOO_MANY)
        return
    for mix in turns.together():
        for state in states:
            trial.rerun(mix, state, mix[0].doubt)


def inherited(earlier: Doubt) -> Doubt:
    """An earlier run's doubt, as a later run has it."""
    return Doubt(code="history", reason=f"An earlier run is in doubt: {earlier.reason}")
