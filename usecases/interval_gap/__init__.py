"""Which meter-days need a re-poll now?"""

from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path

from kitcore.types import Decision, Document, DocumentError, Labels, Passage, Result, UseCase

from . import columns, nem12, parser, questions, rules, tables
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

    def recognises(self, doc: Document) -> bool:
        if doc.tables:
            return nem12.recognises(doc) or columns.recognises(doc)
        return len(doc.labels & _MARKS) >= 2

    def parse(self, doc: Document, rulebook: Rules) -> Iterable[MeterDay | DocumentError]:
        if doc.tables:
            return nem12.parse(doc, rulebook) if nem12.recognises(doc) else tables.parse(doc, rulebook)
        return parser.parse(doc, rulebook)

    def ask(self, record: MeterDay) -> Iterable[Passage]:
        return rules.ask(record)

    def decide(self, record: MeterDay, labels: Labels, rulebook: Rules, carried: State | None) -> Decision[Answer]:
        return rules.decide(record, labels, rulebook, carried)

    def run_time(self, record: MeterDay) -> datetime:
        return record.run_at

    def picture(self, runs: Sequence[Result]) -> str | None:
        from .picture import draw

        return draw(runs)


usecase = IntervalGap()
