"""What may be done with each credit on a student account?"""

from datetime import datetime
from pathlib import Path

from kitcore import Document, UseCase

from . import parser, questions, rules
from .schema import Account, Answer, Rules

_MARKS = {"refund run staged", "posted credits", "posted charges", "countersignature threshold", "account notes"}
_MARKS |= {
    "account reference",
    "refund run",
    "credit reference",
    "credit",
    "credit id",
    "credit ref",
    "posting description",
}


class CreditRefund(UseCase[Account, Answer]):
    name = "credit_refund"
    record = Account
    answer = Answer
    rulebook = Rules
    questions = (*questions.ABOUT_A_CREDIT, questions.STRAY)
    folder = Path(__file__).parent

    parse = staticmethod(parser.parse)
    ask = staticmethod(rules.ask)
    decide = staticmethod(rules.decide)

    def recognises(self, doc: Document) -> bool:
        return len(doc.labels & _MARKS) >= 2

    def run_time(self, record: Account) -> datetime:
        return record.run_at


usecase = CreditRefund()
