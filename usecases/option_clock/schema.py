"""The register, the answer and the rulebook."""

from datetime import date
from enum import StrEnum
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, computed_field, model_validator

from kitcore.layout import Date, Label, Months
from kitcore.types import Record, Rulebook

from .acts import Line


class Status(StrEnum):
    LIVE = "live"
    LAPSING = "lapsing"
    LAPSED = "lapsed"
    NOT_DETERMINABLE = "not_determinable"


class Extension(BaseModel, frozen=True):
    months: Months = Field(gt=0, le=1200)
    perfected_by: Literal["payment", "notice", "both", "either"]
    exercised: bool = Field(False, description="Whether the file says that it was exercised.")
    payment: str | None = Field(None, description="What the file says of the payment, word for word.")
    notice: str | None = Field(None, description="What the file says of the notice, word for word.")
    # What code found in a line before it was masked. A line with no mask speaks for itself.
    payment_findings: Line | None = Field(None, json_schema_extra={"derived": True})
    notice_findings: Line | None = Field(None, json_schema_extra={"derived": True})

    def turns_on(self, act: str) -> bool:
        return self.perfected_by in (act, "both", "either")


class Suspension(BaseModel, frozen=True):
    start: Date
    end: Date | None = None
    # False once a person rules that what stands beside it takes it back.
    stands: bool = Field(True, json_schema_extra={"derived": True})

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.end is not None and self.end < self.start:
            raise ValueError("a suspension ends before it starts")
        return self


class Register(Record):
    id: Annotated[str, Label("Register")]
    property_title: Annotated[str | None, Label("Property")] = None
    rights_holder: Annotated[str, Label("Rights Holder")]
    grantee: str | None = None
    register_as_of: Annotated[Date, Label("Register As Of")]
    grant_dates: tuple[Date, ...] = Field((), description="Every date given for the grant of the option.")
    clock_basis: Literal["grant_date", "triggering_event"]
    trigger_status: Literal["not_applicable", "occurred", "not_occurred"] = "not_applicable"
    trigger_date: Date | None = None
    initial_term_months: Annotated[Months, Label("Initial Option Period")] = Field(gt=0, le=1200)
    extensions: tuple[Extension, ...] = Field((), max_length=24)
    suspensions: tuple[Suspension, ...] = ()
    register_status: Annotated[str | None, Label("Register Status")] = None
    clerk_note: Annotated[str | None, Label("Clerk Note")] = None
    # Filled in by the rules, since it turns on readings.
    extensions_perfected: int | None = Field(None, json_schema_extra={"derived": True})

    @model_validator(mode="after")
    def _has_a_start(self) -> Self:
        if self.clock_basis == "grant_date" and not self.grant_dates:
            raise ValueError("Option Granted (option_granted_date): is missing")
        if self.clock_basis == "triggering_event" and self.trigger_status == "not_applicable":
            raise ValueError("Triggering Event (trigger_status): is missing, though the clock runs from it")
        if self.trigger_status == "occurred" and self.trigger_date is None:
            raise ValueError("Triggering Event (trigger_date): the event occurred, but has no date")
        return self

    @computed_field  # type: ignore[prop-decorator]
    @property
    def register_id(self) -> str:
        return self.id

    @computed_field  # type: ignore[prop-decorator]
    @property
    def option_granted_date(self) -> date | None:
        return self.grant_dates[0] if len(set(self.grant_dates)) == 1 else None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def extension_months_each(self) -> int | None:
        lengths = {extension.months for extension in self.extensions}
        return lengths.pop() if len(lengths) == 1 else None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def extensions_recorded_taken(self) -> int:
        return sum(extension.exercised for extension in self.extensions)


class Answer(BaseModel, frozen=True):
    status: Status
    expiry_date: date | None
    extensions_perfected: int
    escalate_now: bool | None
    clock_start: date | None
    days_left: int | None


class Rules(Rulebook):
    lapsing_days: int = Field(ge=0)
    suspension_counts_last_day: bool
