"""Which meter-days need a re-poll now?"""

from datetime import datetime
from pathlib import Path

from kitcore import Document, UseCase

from . import parser, questions, rules
from .schema import Answer, MeterDay, Rules, State

_MARKS = {
    "service point",
    "intervals expected",
    "interval length",
    "settlement close",
    "interval register",
    "flow date",
}


class IntervalGap(UseCase[MeterDay, Answer]):
    name = "interval_gap"
    record = MeterDay
    answer = Answer
    rulebook = Rules
    state = State
    questions = (questions.QUARANTINE,)
    folder = Path(__file__).parent

    parse = staticmethod(parser.parse)
    ask = staticmethod(rules.ask)
    decide = staticmethod(rules.decide)

    def recognises(self, doc: Document) -> bool:
        return len(doc.labels & _MARKS) >= 2

    def run_time(self, record: MeterDay) -> datetime:
        return record.run_at


usecase = IntervalGap()
