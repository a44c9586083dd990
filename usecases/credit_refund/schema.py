"""The account, the answer and the rulebook."""

from collections import Counter
from decimal import Decimal
from enum import StrEnum
from typing import Annotated, Generic, Self, TypeVar

from pydantic import BaseModel, Field, model_validator

from kitcore.layout import Amount, Label, Moment, comparable
from kitcore.types import Record, Rulebook


class Disposition(StrEnum):
    RELEASE = "release"
    HOLD = "hold"
    OFFSET_ONLY = "offset_only"
    RETAIN = "retain"
    UNSTATED = "unstated"


class Payee(StrEnum):
    STUDENT = "student"
    PAYER = "payer"
    DEPARTMENT = "department"
    UNSTATED = "unstated"


class Credit(BaseModel, frozen=True):
    ref: Annotated[str, Label("credit", "credit reference", "credit ref", "credit id", "reference")]
    amount: Annotated[Amount, Label("amount", "credit amount")]
    open: bool = True


class Note(BaseModel, frozen=True):
    id: Annotated[str, Label("note id", "note no", "note ref")]
    recorded: Annotated[Moment, Label("recorded", "recorded at", "note recorded", "note time", "note date", "date")]
    text: Annotated[str, Label("note", "note text", "comment")] = Field(description="The note, word for word.")


class Account(Record):
    id: Annotated[
        str, Label("Account reference", "account", "account id", "account ref", "student account", "student id")
    ]
    run_at: Annotated[
        Moment,
        Label("Refund run staged", "refund run", "refund run date", "run staged", "run date", "run time", "as of"),
    ]
    threshold: Annotated[Amount | None, Label("Countersignature threshold")] = None
    charges: Annotated[Amount | None, Label("Total charges", "posted charges")] = None
    credits: tuple[Credit, ...]
    notes: tuple[Note, ...] = ()
    # Whether text among the notes names a credit but belongs to no note.
    unread: bool = Field(False, json_schema_extra={"derived": True})

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for kind, names in (
            ("credit", [credit.ref for credit in self.credits]),
            ("note", [note.id for note in self.notes]),
        ):
            if twice := [name for name, count in Counter(names).items() if count > 1]:
                raise ValueError(f"{kind} {twice[0]}: is listed twice")
        comparable(**{"the refund run": self.run_at}, **{f"note {note.id}": note.recorded for note in self.notes})
        return self


ValueT = TypeVar("ValueT")


class Cell(BaseModel, Generic[ValueT], frozen=True):
    value: ValueT
    source: str | None = None


class DispositionCell(Cell[Disposition], frozen=True):
    pass


class PayeeCell(Cell[Payee], frozen=True):
    pass


class Line(BaseModel, frozen=True):
    disposition: DispositionCell
    payee: PayeeCell
    amount: Decimal
    needs_countersignature: bool


class Answer(BaseModel, frozen=True):
    lines: dict[str, Line]


class Rules(Rulebook):
    countersign_above: Decimal = Field(ge=0)
