"""The error rate that a desk's audits show."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel

from .._history import History
from ..engine import AUDIT
from ..store import Correction
from ..types import PathLike, Result, UseCaseRef
from ._rates import Rate


class Audits(BaseModel):
    """`wrong` is out of the audits that a person has settled. `waiting` counts the latest runs still to check."""

    wrong: Rate
    waiting: int


def audits(state: PathLike, *, usecase: UseCaseRef | Sequence[UseCaseRef] | None = None, schema: Any = None) -> Audits:
    with History(state, usecase=usecase, schema=schema) as history:
        by_entity: dict[tuple[str, str], list[Correction]] = {}
        for correction in history.corrections():
            if not correction.undone_at:
                by_entity.setdefault((correction.id, correction.usecase), []).append(correction)
        outcomes = []
        for (entity, name), corrections in by_entity.items():
            for ruling in corrections:
                if ruling.overruled == AUDIT:
                    outcomes.append(True)
                elif ruling.accepted == AUDIT:
                    runs = [run for run in history.runs(entity, usecase=name) if run.run_at == ruling.run_at]
                    outcomes.append(any(_mends(each, runs) for each in corrections if each.number < ruling.number))
        in_review = history.worklist(status="review")
    waiting = sum(any(doubt.code == AUDIT for doubt in result.review) for result in in_review)
    return Audits(wrong=Rate.among(outcomes), waiting=waiting)


def _mends(correction: Correction, runs: Sequence[Result]) -> bool:
    """An answer that stands only once a sure label or a value has been changed was not right."""
    if correction.path:
        return bool(correction.value != correction.old_value)
    old = correction.old_reading
    if old is None or not old.settled or old.label == correction.label:
        return False
    return any((each.slot, each.text) == (old.slot, old.text) for run in runs for each in run.readings)
