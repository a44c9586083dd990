"""What is asked of payment and notice lines that are not in the regular form, and of the clerk's note."""

from enum import StrEnum
from pathlib import Path

from kitcore.types import Question

from . import parties

_EXAMPLES = Path(__file__).parent / "examples"


class Payment(StrEnum):
    PAID = "paid"
    NOT_PAID = "not_paid"


class Service(StrEnum):
    ON_HOLDER = "served_on_holder"
    ON_OTHER = "served_on_other"
    NOT_SERVED = "not_served"


class Clerk(StrEnum):
    EVENT = "event"
    REMARK = "remark"


def _mark_holder(text: str, holder: str) -> str:
    """Every holder becomes one word, so that what is learned of one carries over to the next."""
    for start, end in reversed(parties.mentions(text, holder)):
        text = f"{text[:start]}grantor{text[end:]}"
    return text


PAYMENT = Question(
    "payment",
    "Was the fee for this film option extension paid?",
    labels={
        Payment.PAID: "it was paid and stayed paid",
        Payment.NOT_PAID: "unpaid, only invoiced, promised or scheduled, bounced, reversed, or paid for something else",
    },
    neutral=Payment.NOT_PAID,
    costly=(Payment.PAID,),
    examples=_EXAMPLES / "payment.jsonl",
)

NOTICE = Question(
    "notice",
    "On whom was notice of this film option extension served? The subject is the rights holder.",
    labels={
        Service.ON_HOLDER: "on the rights holder itself, whoever else was copied",
        Service.ON_OTHER: "only on someone else, such as an agent, financier, escrow, counsel or affiliate",
        Service.NOT_SERVED: "on nobody: unsent, planned, returned or withdrawn",
    },
    neutral=Service.NOT_SERVED,
    costly=(Service.ON_HOLDER,),
    examples=_EXAMPLES / "notice.jsonl",
    focus=_mark_holder,
)

CLERK = Question(
    "clerk",
    "Does this clerk's note record an event that changes the film option, or only a worry, an opinion or routine?",
    labels={
        Clerk.EVENT: "it was terminated, bought out, assigned, amended, extended or suspended, or an act was undone",
        Clerk.REMARK: "a worry, an opinion, a plan, a question, production news or housekeeping",
    },
    neutral=Clerk.REMARK,
    examples=_EXAMPLES / "clerk.jsonl",
    local=True,
)
