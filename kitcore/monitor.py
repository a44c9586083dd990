"""For monitors: notices that runs are missing between the carried state and this snapshot."""

from __future__ import annotations

import re
from datetime import datetime, timedelta
from typing import NamedTuple

from pydantic import BaseModel, ConfigDict

from .types import Notice, instant

__all__ = ["Gap", "Run", "find_gap", "instant", "is_repeat", "run_number"]

# This share of the cadence allows for a late scheduler and for clock changes.
_SLACK = 1 / 8
# A weekly run may come a day early, as it does after a holiday.
_SOONEST = 3 / 4
_RUN_NUMBER = re.compile(r"\brun (?:no\.? |number |#)?(\d{1,9})\b|\b(\d{1,9})(?:st|nd|rd|th) (?:\w+ )?run\b", re.I)


class Run(BaseModel):
    """A base for carried state: the run that left it."""

    model_config = ConfigDict(frozen=True)
    run_at: datetime
    run_number: int | None = None


class Gap(NamedTuple):
    """`unseen` counts the runs that may have happened without reaching the history."""

    warning: Notice
    unseen: int


def run_number(text: str) -> int | None:
    """The number in "run 3" or "3rd weekly run"."""
    match = _RUN_NUMBER.search(text)
    return int(match[1] or match[2]) if match else None


def is_repeat(previous: Run, run_at: datetime, cadence: timedelta) -> bool:
    """Whether a snapshot comes so soon that it may be no run of its own, but the previous one exported again."""
    return instant(run_at) - instant(previous.run_at) < cadence * _SOONEST


def find_gap(previous: Run | None, run_at: datetime, run_number: int | None, cadence: timedelta) -> Gap | None:
    if previous is None:
        if run_number is None or run_number <= 1:
            return None
        return Gap(
            Notice(code="missed_run", message=f"This is run {run_number}, but no earlier run is known."), run_number - 1
        )
    elapsed = instant(run_at) - instant(previous.run_at)
    late = elapsed > cadence * (1 + _SLACK)
    if run_number is not None and previous.run_number is not None and run_number > previous.run_number:
        unseen = run_number - previous.run_number - 1
    else:
        unseen = round(elapsed / cadence) - 1 if late else 0
    if not late and not unseen:
        return None
    message = f"The last known run was at {previous.run_at:%Y-%m-%d %H:%M}, so a run was missed or has not been read."
    return Gap(Notice(code="missed_run", message=message), unseen)
