"""For monitors: notices that runs are missing between the carried state and this snapshot."""

from __future__ import annotations

from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from pydantic import BaseModel, ConfigDict

from ._result import Notice

__all__ = ["Gap", "Run", "find_gap", "instant"]


class Run(BaseModel):
    """A base for carried state: the run that left it."""

    model_config = ConfigDict(frozen=True)
    run_at: datetime
    run_number: int | None = None


class Gap(NamedTuple):
    """`unseen` counts the runs that may have happened without reaching the history."""

    warning: Notice
    unseen: int


def instant(moment: datetime) -> datetime:
    """A time that can be ordered against any other. One with no zone is taken as UTC."""
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def find_gap(previous: Run | None, run_at: datetime, run_number: int | None, cadence: timedelta) -> Gap | None:
    if previous is None:
        if run_number is None or run_number <= 1:
            return None
        return Gap(
            Notice(code="missed_run", message=f"This is run {run_number}, but no earlier run is known."), run_number - 1
        )
    elapsed = instant(run_at) - instant(previous.run_at)
    # An eighth of the cadence allows for a late scheduler and for clock changes.
    late = elapsed > cadence * 1.125
    if run_number is not None and previous.run_number is not None and run_number > previous.run_number:
        unseen = run_number - previous.run_number - 1
    else:
        unseen = round(elapsed / cadence) - 1 if late else 0
    if not late and not unseen:
        return None
    message = f"The last known run was at {previous.run_at:%Y-%m-%d %H:%M}, so a run was missed or has not been read."
    return Gap(Notice(code="missed_run", message=message), unseen)
