"""The facts behind one student account."""

from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal

DISPOSITIONS = ("release", "hold", "offset_only", "retain")
PAYEES = ("student", "payer", "department")
QUESTIONS = {"disposition": DISPOSITIONS, "payee": PAYEES, "adjustment": ("open", "closed")}
HARMLESS, STOPS = "harmless", "stops_or_redirects"
THRESHOLD = Decimal(2500)

# What a note states about one credit, in alphabetical order. No value belongs to two questions.
Statement = tuple[str, ...]


def stated(statement: Statement, question: str) -> str | None:
    return next((value for value in statement if value in QUESTIONS[question]), None)


@dataclass(frozen=True)
class Note:
    at: datetime
    says: dict[str, Statement]  # by credit; a credit that is only mentioned has an empty statement
    stray: str | None = None  # the label of a note that names no credit


@dataclass(frozen=True)
class Credit:
    reference: str
    posted: date
    amount: Decimal
    description: str
    is_open: bool


@dataclass(frozen=True)
class Account:
    reference: str
    opened: datetime
    run: datetime
    earlier_run: date
    bursar: str
    charges: dict[str, Decimal]
    credits: tuple[Credit, ...]
    notes: dict[str, Note]  # by id, in page order
    authors: tuple[str, ...]

    @property
    def open_credits(self) -> list[Credit]:
        return [credit for credit in self.credits if credit.is_open]
