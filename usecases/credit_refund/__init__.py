"""What may be done with each credit on a student account?"""

from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path

from kitcore.types import Decision, Document, DocumentError, Labels, Passage, Result, UseCase

from . import parser, questions, rules, tables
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

    def recognises(self, doc: Document) -> bool:
        if doc.tables:
            return tables.TABLES.recognises(doc)
        return len(doc.labels & _MARKS) >= 2

    def parse(self, doc: Document, rulebook: Rules) -> Iterable[Account | DocumentError]:
        if doc.tables:
            return tables.TABLES.parse(doc, rulebook, tables.account)
        return parser.parse(doc, rulebook)

    def ask(self, record: Account) -> Iterable[Passage]:
        return rules.ask(record)

    def decide(self, record: Account, labels: Labels, rulebook: Rules, carried: None) -> Decision[Answer]:
        return rules.decide(record, labels, rulebook, carried)

    def run_time(self, record: Account) -> datetime:
        return record.run_at

    def picture(self, runs: Sequence[Result]) -> str | None:
        from .picture import draw

        return draw(runs)


usecase = CreditRefund()
