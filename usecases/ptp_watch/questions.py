"""What is asked of a collector's note."""

from enum import StrEnum
from pathlib import Path

from kitcore.types import Question


class Reason(StrEnum):
    DISPUTE_OPEN = "DISPUTE_OPEN"
    AWAITING_PO = "AWAITING_PO"
    BANK_IN_FLIGHT = "BANK_IN_FLIGHT"
    PART_PAID_SHORT = "PART_PAID_SHORT"
    TERMS_AGREED = "TERMS_AGREED"
    TERMS_ASKED = "TERMS_ASKED"
    NO_REASON_RECORDED = "NO_REASON_RECORDED"


COLLECTOR = Question(
    "collector",
    "By this collector's note, why has the promised money not arrived?",
    labels={
        Reason.DISPUTE_OPEN: "the customer is contesting an invoice, whether or not they paid part",
        Reason.AWAITING_PO: "payment waits on a purchase order",
        Reason.BANK_IN_FLIGHT: "the money was sent and has not landed",
        Reason.PART_PAID_SHORT: "they paid only part",
        Reason.TERMS_AGREED: "both sides agreed new terms",
        Reason.TERMS_ASKED: "new terms were asked for or offered, but not agreed",
        Reason.NO_REASON_RECORDED: "it gives no reason, or only one that is over",
    },
    neutral=Reason.NO_REASON_RECORDED,
    costly=(Reason.TERMS_AGREED,),
    examples=Path(__file__).parent / "examples" / "collector.jsonl",
)
