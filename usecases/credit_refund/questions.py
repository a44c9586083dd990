"""What is asked of each note about each credit that it names, and of a note that names none."""

from enum import StrEnum
from pathlib import Path
from typing import Any

from kitcore.types import Question

from .focus import focus, mark
from .schema import Disposition, Payee

_EXAMPLES = Path(__file__).parent / "examples"


class Adjustment(StrEnum):
    OPEN = "open"
    CLOSED = "closed"
    UNSTATED = "unstated"


class Stray(StrEnum):
    STOPS_OR_REDIRECTS = "stops_or_redirects"
    HARMLESS = "harmless"


DISPOSITION = Question(
    "disposition",
    "What does this student-account note say is to be done with the subject credit in this refund run? "
    "A correction wins. Open questions, earlier runs and other credits state nothing.",
    labels={
        Disposition.RELEASE: "cleared to be paid now",
        Disposition.HOLD: "stopped for now",
        Disposition.OFFSET_ONLY: "may only be set against charges",
        Disposition.RETAIN: "stays on the account until its own date or event",
        Disposition.UNSTATED: "none of these; naming a payee or an adjustment is not a disposition",
    },
    neutral=Disposition.UNSTATED,
    costly=(Disposition.RELEASE,),
    examples=_EXAMPLES / "credit.jsonl",
    focus=focus,
    mark=mark,
)

PAYEE = Question(
    "payee",
    "To whom does the note say a refund of the subject credit goes in this run?",
    labels={
        Payee.STUDENT: "the student",
        Payee.PAYER: "an outside party that paid, such as a sponsor, employer or parent",
        Payee.DEPARTMENT: "the internal unit that funded it",
        Payee.UNSTATED: "it does not say; who funded a credit is not its payee",
    },
    neutral=Payee.UNSTATED,
    examples=_EXAMPLES / "credit.jsonl",
    focus=focus,
    mark=mark,
)

ADJUSTMENT = Question(
    "adjustment",
    "What does the note say of an adjustment to the award behind the subject credit, as of this run?",
    labels={
        Adjustment.OPEN: "one is under way or unresolved",
        Adjustment.CLOSED: "it is finished",
        Adjustment.UNSTATED: "nothing",
    },
    neutral=Adjustment.UNSTATED,
    costly=(Adjustment.CLOSED,),
    examples=_EXAMPLES / "credit.jsonl",
    focus=focus,
    mark=mark,
)

STRAY = Question(
    "stray",
    "Does this student-account note, which names no credit, stop a payout or send it elsewhere?",
    labels={Stray.STOPS_OR_REDIRECTS: "it does", Stray.HARMLESS: "small talk, admin or a question"},
    neutral=Stray.HARMLESS,
    examples=_EXAMPLES / "stray.jsonl",
)

ABOUT_A_CREDIT: tuple[Question[Any], ...] = (DISPOSITION, PAYEE, ADJUSTMENT)
