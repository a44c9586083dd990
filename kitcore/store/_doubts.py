"""The doubts that a person can rule on, each with what its other ways would give."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from pydantic import BaseModel
from pydantic_core import from_json

from ..engine import OVERRULED, Ruling, Verdict, inherited
from ..types import Change, Doubt, Quote
from ._rows import Row
from ._timeline import Timeline, revisions

# Giving a label settles the first two. The others are not their run's own, or are settled already.
_NOT_RULED_ON = ("unsure", "model_failed", "history", OVERRULED)


class Way(BaseModel):
    """What a doubt's run would say if it went another way. With `by_hand`, the rules have no other answer to give."""

    action: str
    changes: list[Change]
    by_hand: bool


class OpenDoubt(BaseModel):
    id: str
    code: str
    reason: str
    quote: Quote | None
    # The fields of its own run's answer that it could change. One that has none could change a later run.
    fields: list[str]
    run_at: datetime | None
    ways: list[Way]


def open_doubts(timeline: Timeline, row: Row, previous: Row | None) -> list[OpenDoubt]:
    """A run's own doubts, where they could change its answer or a later one."""
    record = row.parsed(timeline.usecase)
    verdict = timeline.verdict(row, previous, record=record)
    earlier = [doubt for doubt, _ in previous.state(timeline.usecase).others] if previous else []
    warned = {(warning.code, warning.message) for warning in verdict.decision.warnings}
    passed_on = [d for d, _ in verdict.carried.others if d not in earlier or (d.code, d.reason) in warned]
    own = {doubt.id: doubt for doubt in (*verdict.review, *passed_on) if doubt.code not in _NOT_RULED_ON}
    standing, _ = timeline.judged(row, previous, record, verdict)
    return [
        OpenDoubt(
            id=doubt.id,
            code=doubt.code,
            reason=doubt.reason,
            quote=doubt.quote,
            fields=[each.field for each in verdict.review if each.id == doubt.id],
            run_at=from_json(row.verdict)["run_at"],
            ways=list(_ways(timeline, standing, previous, doubt, verdict)),
        )
        for doubt in own.values()
    ]


def holding_up(timeline: Timeline, rows: list[Row]) -> list[OpenDoubt]:
    """What keeps the last of these runs in review: its own doubts, and those of earlier runs that reach it."""
    previous = rows[-2] if len(rows) > 1 else None
    found = open_doubts(timeline, rows[-1], previous)
    reaching = {doubt.id for doubt in timeline.verdict(rows[-1], previous).review if doubt.code == "history"}
    if not reaching:
        return found
    for before, row in itertools.pairwise([None, *rows[:-1]]):
        if row and reaching.intersection(inherited(doubt).id for doubt, _ in row.state(timeline.usecase).others):
            own = open_doubts(timeline, row, before)
            found += [each for each in own if inherited(Doubt(code=each.code, reason=each.reason)).id in reaching]
    return found


def _ways(timeline: Timeline, row: Row, previous: Row | None, doubt: Doubt, verdict: Verdict) -> Iterator[Way]:
    answers: list[Any] = [verdict.decision.answer]
    overruled, record = _overruled(verdict), row.parsed(timeline.usecase)
    for way in itertools.count(Ruling.TURNED):
        turned = timeline.verdict(row, previous, record=record, trying={doubt.id: way})
        other, fields = timeline.judged(row, previous, record, turned)
        by_hand = sum(each.code == OVERRULED for each in fields["review"]) > overruled
        if way > Ruling.TURNED and (by_hand or fields["answer"] in answers):
            return
        answers.append(fields["answer"])
        changes = [change for change in revisions(row, other) if change.field != "result.status"]
        yield Way(action=fields["action"], changes=changes, by_hand=by_hand)


def _overruled(verdict: Verdict) -> int:
    return sum(doubt.code == OVERRULED for doubt in verdict.review)
