"""The snapshot, the answer, the carried state and the rulebook."""

import zlib
from datetime import date
from decimal import Decimal
from enum import StrEnum
from typing import Annotated

from pydantic import BaseModel, Field

from kitcore.layout import Amount, Count, Date, Flag, Label, Moment
from kitcore.monitor import Run
from kitcore.types import Record, Rulebook


class Band(StrEnum):
    STANDING = "STANDING"
    AT_RISK = "AT_RISK"
    BROKEN = "BROKEN"
    KEPT = "KEPT"
    RENEGOTIATED = "RENEGOTIATED"


class Rung(StrEnum):
    """Lowest first."""

    NONE = "NONE"
    REMINDER = "REMINDER"
    COLLECTOR_CALL = "COLLECTOR_CALL"
    ACCOUNT_MANAGER = "ACCOUNT_MANAGER"
    CREDIT_HOLD_REVIEW = "CREDIT_HOLD_REVIEW"


class Driver(StrEnum):
    NOTHING_OUTSTANDING = "NOTHING_OUTSTANDING"
    TERMS_RENEGOTIATION = "TERMS_RENEGOTIATION"
    DISPUTE_OPEN = "DISPUTE_OPEN"
    AWAITING_PO = "AWAITING_PO"
    BANK_IN_FLIGHT = "BANK_IN_FLIGHT"
    PART_PAID_SHORT = "PART_PAID_SHORT"
    NO_REASON_RECORDED = "NO_REASON_RECORDED"


class Note(BaseModel, frozen=True):
    on: Date
    text: str = Field(description="The collector's note, word for word.")

    @property
    def digest(self) -> int:
        return zlib.crc32(f"{self.on} {' '.join(self.text.split())}".encode())


class Snapshot(Record):
    id: Annotated[str, Label("Arrangement")]
    customer: Annotated[str | None, Label("Customer")] = None
    run_at: Annotated[Moment, Label("Scheduled run")]
    run_number: Annotated[Count | None, Label("Run number")] = None
    generation: Annotated[Count | None, Label("Promise generation")] = None
    promised_amount: Annotated[Amount, Label("Promised amount")] = Field(gt=0)
    promised_by: Annotated[Date, Label("Promised by")]
    credited: Annotated[Amount, Label("Credited against the promise")]
    outstanding: Annotated[Amount | None, Label("Outstanding on the promise")] = None
    dispute_flag: Annotated[Flag, Label("Dispute flag on the billing ledger")]
    renegotiated: Annotated[Flag, Label("Renegotiated")] = Field(
        False, description="Whether the ledger records new terms."
    )
    # This run's notes, oldest first.
    notes: tuple[Note, ...] = ()
    notes_of_other_runs: int = Field(0, json_schema_extra={"derived": True})
    # The day and digest of the latest notes from before this run, so that one that no run read is noticed.
    earlier_notes: tuple[tuple[date, int], ...] = Field((), json_schema_extra={"derived": True})


class Answer(BaseModel, frozen=True):
    band: Band
    escalation: Rung
    consecutive_broken_runs: int
    top_driver: Driver
    times_renegotiated: int


class State(Run):
    generation: int | None
    promised_by: date
    credited: Decimal
    broken_runs: int
    rung: Rung
    # The digests of the notes that the run read.
    notes: tuple[int, ...] = ()


class Rules(Rulebook):
    cadence_days: int = Field(gt=0)
    reminder_days: int = Field(ge=0)
    reminder_share: Decimal = Field(ge=0, le=1)
    ladder: tuple[Rung, ...] = Field(min_length=1)
    large_promise: Decimal = Field(ge=0)
    dispute_cap: Rung
