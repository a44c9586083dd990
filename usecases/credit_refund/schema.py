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
    ref: Annotated[str, Label("credit")]
    amount: Annotated[Amount, Label("amount")]
    open: bool = True


class Note(BaseModel, frozen=True):
    id: Annotated[str, Label("note id")]
    recorded: Annotated[Moment, Label("recorded")]
    text: Annotated[str, Label("note")] = Field(description="The note, word for word.")


class Account(Record):
    id: Annotated[str, Label("Account reference")]
    run_at: Annotated[Moment, Label("Refund run staged")]
    threshold: Annotated[Amount | None, Label("Countersignature threshold")] = None
    charges: Annotated[Amount | None, Label("Total charges")] = None
    credits: tuple[Credit, ...]
    notes: tuple[Note, ...] = ()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for kind, names in (
            ("credit", [credit.ref for credit in self.credits]),
            ("note", [note.id for note in self.notes]),
        ):
            twice = [name for name, count in Counter(names).items() if count > 1]
            if twice:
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
