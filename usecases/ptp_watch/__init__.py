"""What does collections do about this promise today?"""

from datetime import datetime
from pathlib import Path

from kitcore import Document, UseCase

from . import parser, questions, rules
from .schema import Answer, Rules, Snapshot, State

_MARKS = {"arrangement", "arrangement id", "promised amount", "promised by", "promise generation", "collector notes"}
_MARKS |= {
    "credited against the promise",
    "promised date",
    "promise date",
    "promise amount",
    "amount promised",
    "credited",
}


class PtpWatch(UseCase[Snapshot, Answer]):
    name = "ptp_watch"
    record = Snapshot
    answer = Answer
    rulebook = Rules
    state = State
    questions = (questions.COLLECTOR,)
    folder = Path(__file__).parent

    parse = staticmethod(parser.parse)
    ask = staticmethod(rules.ask)
    decide = staticmethod(rules.decide)

    def recognises(self, doc: Document) -> bool:
        return len(doc.labels & _MARKS) >= 2

    def run_time(self, record: Snapshot) -> datetime:
        return record.run_at


usecase = PtpWatch()
