"""Which meter-days need a re-poll now?"""

from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

from kitcore.types import Document, DocumentError, UseCase

from . import builder, columns, names, nem12, questions, rules, tables
from .schema import Answer, MeterDay, Rules, State


class IntervalGap(UseCase[MeterDay, Answer]):
    name = "interval_gap"
    record = MeterDay
    answer = Answer
    rulebook = Rules
    state = State
    questions = (questions.QUARANTINE,)
    layout = names.LAYOUT
    folder = Path(__file__).parent
    build = staticmethod(builder.build)
    ask = staticmethod(rules.ask)
    decide = staticmethod(rules.decide)

    def recognises(self, doc: Document) -> bool:
        if doc.tables:
            return nem12.recognises(doc) or columns.recognises(doc)
        return super().recognises(doc)

    def parse(self, doc: Document, rulebook: Rules) -> Iterable[MeterDay | DocumentError]:
        """A table's rows are cut into days first, since one group of them may hold many."""
        if not doc.tables:
            return super().parse(doc, rulebook)
        reader = nem12 if nem12.recognises(doc) else tables
        found: Iterable[MeterDay | DocumentError] = reader.parse(doc, rulebook, self.build)
        return found

    def run_time(self, record: MeterDay) -> datetime:
        return record.run_at


usecase = IntervalGap()
