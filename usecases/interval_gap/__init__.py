"""Which meter-days need a re-poll now?"""

from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from kitcore.layout import Survey, render
from kitcore.types import Document, DocumentError, UseCase

from . import builder, days, gaps, green_button, names, nem12, questions, rules, survey, tables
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
            return nem12.recognises(doc) or tables.recognises(doc)
        return green_button.recognises(doc) or super().recognises(doc)

    def parse(self, doc: Document, rulebook: Rules) -> Iterable[MeterDay | DocumentError]:
        """A table's rows are cut into days first, since one group of them may hold many."""
        if green_button.recognises(doc):
            return green_button.parse(doc, rulebook, self.build)
        if not doc.tables:
            return super().parse(doc, rulebook)
        reader = nem12 if nem12.recognises(doc) else tables
        found: Iterable[MeterDay | DocumentError] = reader.parse(doc, rulebook, self.build)
        return found

    def survey(self, doc: Document, rulebook: Rules) -> Survey:
        return Survey() if nem12.recognises(doc) else survey.survey(doc, rulebook, self.build)

    def run_time(self, record: MeterDay) -> datetime:
        return record.run_at

    def issued(self, record: MeterDay) -> datetime | None:
        return record.issued

    def series(self, record: MeterDay) -> tuple[str, str] | None:
        return (f"{record.service_point}/{record.channel}", str(record.flow_date)) if record.in_feed else None

    def absent(self, before: MeterDay, after: MeterDay) -> Iterable[MeterDay]:
        return days.stand_ins(before, after)

    def picture(self, runs: Sequence[Any]) -> str | None:
        return render(Path(__file__).parent / "picture.html", runs=runs, gaps=list(gaps.gaps_of(runs[-1].record)))


usecase = IntervalGap()
