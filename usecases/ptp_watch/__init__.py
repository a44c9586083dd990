"""What does collections do about this promise today?"""

from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import partial
from pathlib import Path

from kitcore.types import Decision, Document, DocumentError, Labels, Passage, Result, UseCase

from . import parser, questions, rules, tables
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

    def recognises(self, doc: Document) -> bool:
        if doc.tables:
            return tables.TABLES.recognises(doc)
        return len(doc.labels & _MARKS) >= 2

    def parse(self, doc: Document, rulebook: Rules) -> Iterable[Snapshot | DocumentError]:
        if doc.tables:
            return tables.TABLES.parse(doc, rulebook, partial(tables.snapshot, rulebook))
        return parser.parse(doc, rulebook)

    def ask(self, record: Snapshot) -> Iterable[Passage]:
        return rules.ask(record)

    def decide(self, record: Snapshot, labels: Labels, rulebook: Rules, carried: State | None) -> Decision[Answer]:
        return rules.decide(record, labels, rulebook, carried)

    def run_time(self, record: Snapshot) -> datetime:
        return record.run_at

    def picture(self, runs: Sequence[Result]) -> str | None:
        from .picture import draw

        return draw(runs)


usecase = PtpWatch()
