"""The facts behind one arrangement."""

from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal

DISPUTE = "DISPUTE_OPEN"
PO = "AWAITING_PO"
IN_FLIGHT = "BANK_IN_FLIGHT"
SHORT = "PART_PAID_SHORT"
AGREED = "TERMS_AGREED"
ASKED = "TERMS_ASKED"
NO_REASON = "NO_REASON_RECORDED"


@dataclass(frozen=True)
class Promise:
    generation: int
    recorded: date
    amount: Decimal
    due: date


@dataclass(frozen=True)
class Snapshot:
    run: int
    at: datetime
    promise: Promise
    credited: Decimal
    dispute_flag: bool
    logged_payment: tuple[date, Decimal] | None
    logged_renegotiation: date | None
    notes: tuple[tuple[date, str], ...]  # date and label, in page order


@dataclass(frozen=True)
class Arrangement:
    id: str
    account: str
    customer: str
    invoices: tuple[str, ...]
    contact: dict[str, str]
    snapshots: tuple[Snapshot, ...]
