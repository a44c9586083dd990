"""The meter-day, the answer, the carried state and the rulebook."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated, Any, Self

from pydantic import BaseModel, Field, model_validator

from kitcore.layout import Count, Date, Label, Moment, comparable
from kitcore.monitor import Run
from kitcore.types import Record, Rulebook


class Status(StrEnum):
    CONTEXT_INCOMPLETE = "CONTEXT_INCOMPLETE"
    SETTLED = "SETTLED"
    COMPLETE = "COMPLETE"
    BASELINE = "BASELINE"
    HEALING = "HEALING"
    STALLED = "STALLED"


class Reason(BaseModel, frozen=True):
    """Why the intervals from `first` to `last`, both included and counted from 0, were quarantined."""

    ref: str
    first: int = Field(ge=0)
    last: int = Field(ge=0)
    text: str = ""
    code: int | None = None
    # Whether a paragraph follows it that was not read, as it may be somebody's note.
    continues: bool = Field(False, json_schema_extra={"derived": True})


class MeterDay(Record):
    id: str = Field("", json_schema_extra={"derived": True})
    service_point: Annotated[str, Label("Service point")]
    channel: Annotated[str, Label("Channel")]
    flow_date: Annotated[Date, Label("Flow date")]
    run_at: Annotated[Moment, Label("Snapshot taken")]
    run_number: Annotated[Count | None, Label("Run number")] = None
    interval_minutes: Annotated[Count | None, Label("Interval length")] = Field(None, gt=0)
    expected: Annotated[Count | None, Label("Intervals expected")] = Field(None, gt=0)
    close: Annotated[Moment | None, Label("Settlement close")] = None
    lag_hours: float | None = Field(None, ge=0, le=10_000)
    # A letter an interval: A actual, E substituted earlier, M not received, Q quarantined, F final, - no cell.
    flags: str = Field(pattern=r"^[AEMQF-]*$", max_length=3000)
    reasons: tuple[Reason, ...] = ()
    # Whether the page gives the time of a previous run.
    follows_a_run: bool = Field(False, json_schema_extra={"derived": True})
    # Whether it comes from files that should hold every day of its channel.
    in_feed: bool = Field(False, json_schema_extra={"derived": True})
    # When its file was made, where that is not the snapshot's time.
    issued: datetime | None = Field(None, json_schema_extra={"derived": True})

    @model_validator(mode="before")
    @classmethod
    def _identify(cls, data: Any) -> Any:
        if isinstance(data, dict) and not data.get("id"):
            return data | {"id": "/".join(str(data.get(part)) for part in ("service_point", "channel", "flow_date"))}
        return data

    @model_validator(mode="after")
    def _comparable(self) -> Self:
        comparable(**{"Snapshot taken": self.run_at, "Settlement close": self.close})
        return self


class Answer(BaseModel, frozen=True):
    status: Status
    missing_intervals: int
    unrecoverable: int
    raise_chase: bool
    completeness_pct: float | None
    can_land: bool | None


class State(Run):
    missing: int | None
    unrecoverable: int
    chased: bool


class Rules(Rulebook):
    cadence_hours: float = Field(gt=0, le=10_000)
    chase_on_first_sight: bool
    settlement_days: float = Field(ge=0, le=100_000)
    recovery_lag_hours: float = Field(ge=0, le=10_000)
    gone_for_good: tuple[int, ...]
