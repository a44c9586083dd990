"""The snapshot, the answer, the carried state and the rulebook."""

import zlib
from datetime import date
from decimal import Decimal
from enum import StrEnum
from typing import Annotated, Self

from pydantic import BaseModel, Field, field_validator, model_validator

from kitcore.layout import Amount, Count, Date, Flag, Label, Moment
from kitcore.monitor import Run
from kitcore.types import Record, Rulebook

# The currencies that `large_promise` covers.
_OF_LIKE_WORTH = ("USD", "EUR", "GBP", "CHF", "CAD", "AUD", "NZD", "$")


class Band(StrEnum):
    STANDING = "STANDING"
    AT_RISK = "AT_RISK"
    BROKEN = "BROKEN"
    KEPT = "KEPT"
    RENEGOTIATED = "RENEGOTIATED"


class Rung(StrEnum):
    """The built-in rungs, lowest first. A rulebook may name its own."""

    NONE = "NONE"
    REMINDER = "REMINDER"
    COLLECTOR_CALL = "COLLECTOR_CALL"
    ACCOUNT_MANAGER = "ACCOUNT_MANAGER"
    CREDIT_HOLD_REVIEW = "CREDIT_HOLD_REVIEW"


# A built-in rung stays a member of `Rung`.
RungName = Annotated[Rung | str, Field(union_mode="left_to_right")]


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
    # It may be a person's name, so it is never stored or written out.
    customer: Annotated[str | None, Label("Customer")] = Field(None, exclude=True)
    run_at: Annotated[Moment, Label("Scheduled run")]
    run_number: Annotated[Count | None, Label("Run number")] = None
    generation: Annotated[Count | None, Label("Promise generation")] = None
    promised_amount: Annotated[Amount, Label("Promised amount")] = Field(gt=0)
    currency: Annotated[str | None, Label("Currency", "Currency code", "Ccy")] = None
    promised_by: Annotated[Date, Label("Promised by")]
    credited: Annotated[Amount, Label("Credited against the promise")]
    outstanding: Annotated[Amount | None, Label("Outstanding on the promise")] = None
    dispute_flag: Annotated[Flag, Label("Dispute flag on the billing ledger")]
    renegotiated: Annotated[Flag, Label("Renegotiated")] = Field(
        False, description="Whether the ledger records new terms."
    )
    # This run's notes, oldest first.
    notes: tuple[Note, ...] = ()
    # This run's log entries that have a routine code, and then prose.
    log: tuple[str, ...] = Field((), json_schema_extra={"derived": True})
    notes_of_other_runs: int = Field(0, json_schema_extra={"derived": True})
    # The day and digest of the latest notes from before this run, so that one that no run read is noticed.
    earlier_notes: tuple[tuple[date, int], ...] = Field((), json_schema_extra={"derived": True})


class Answer(BaseModel, frozen=True):
    band: Band
    escalation: RungName
    consecutive_broken_runs: int
    top_driver: Driver
    times_renegotiated: int


class State(Run):
    generation: int | None
    promised_by: date
    credited: Decimal
    broken_runs: int
    rung: RungName
    # The digests of the notes that the run read.
    notes: tuple[int, ...] = ()


class Rules(Rulebook):
    cadence_days: int = Field(gt=0)
    reminder_days: int = Field(ge=0)
    reminder_share: Decimal = Field(ge=0, le=1)
    grace_days: int = Field(0, ge=0)
    ladder: tuple[RungName, ...] = Field(min_length=1)
    advice: dict[str, str] = Field(default_factory=dict)
    large_promise: Decimal = Field(ge=0)
    large_promise_in: dict[str, Annotated[Decimal, Field(ge=0)]] = Field(default_factory=dict)
    dispute_cap: RungName

    @property
    def rungs(self) -> list[str]:
        """Lowest first. A ladder that has a name of the desk's own gives its own order."""
        if all(isinstance(rung, Rung) for rung in self.ladder):
            return list(Rung)
        return list(dict.fromkeys((Rung.NONE, Rung.REMINDER, *self.ladder)))

    def rank(self, rung: str) -> int:
        """The ladder's first rung stands in for one that it lacks, such as `COLLECTOR_CALL`."""
        rungs = self.rungs
        return rungs.index(rung if rung in rungs else self.ladder[0])

    def large_in(self, currency: str | None) -> Decimal | None:
        """`None` if the rulebook does not say what is large in that currency."""
        if currency in self.large_promise_in:
            return self.large_promise_in[currency]
        return self.large_promise if currency is None or currency in _OF_LIKE_WORTH else None

    @field_validator("large_promise_in")
    @classmethod
    def _in_capitals(cls, amounts: dict[str, Decimal]) -> dict[str, Decimal]:
        return {currency.upper(): amount for currency, amount in amounts.items()}

    @model_validator(mode="after")
    def _knows_each_rung(self) -> Self:
        for rung in self.ladder:
            if not isinstance(rung, Rung) and not self.advice.get(rung):
                raise ValueError(f'ladder: {rung!r} is not one of {", ".join(Rung)}, so it needs advice.{rung} = "..."')
        for rung in (*self.advice, self.dispute_cap):
            if rung not in self.rungs and rung != Rung.COLLECTOR_CALL:
                raise ValueError(f"{str(rung)!r} is not a rung. The rungs are: {', '.join(self.rungs)}")
        return self
