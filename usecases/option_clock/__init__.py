"""Is this film option still alive?"""

from collections.abc import Iterable, Sequence
from datetime import datetime, time
from pathlib import Path

from kitcore.types import Decision, Document, DocumentError, Labels, Passage, Result, UseCase

from . import parser, questions, rules, tables
from .schema import Answer, Register, Rules

_MARKS = {"rights holder", "option granted", "clock basis", "initial option period", "register as of", "grantee"}
_MARKS |= {"option granted date", "grant date", "initial term months", "initial term", "triggering event"}


class OptionClock(UseCase[Register, Answer]):
    name = "option_clock"
    record = Register
    answer = Answer
    rulebook = Rules
    questions = (questions.PAYMENT, questions.NOTICE)
    folder = Path(__file__).parent
    drifting = frozenset({"days_left"})

    def recognises(self, doc: Document) -> bool:
        if doc.tables:
            return tables.TABLES.recognises(doc)
        return len(doc.labels & _MARKS) >= 2

    def parse(self, doc: Document, rulebook: Rules) -> Iterable[Register | DocumentError]:
        if doc.tables:
            return tables.TABLES.parse(doc, rulebook, tables.register)
        return parser.parse(doc, rulebook)

    def ask(self, record: Register) -> Iterable[Passage]:
        return rules.ask(record)

    def decide(self, record: Register, labels: Labels, rulebook: Rules, carried: None) -> Decision[Answer]:
        return rules.decide(record, labels, rulebook, carried)

    def run_time(self, record: Register) -> datetime:
        return datetime.combine(record.register_as_of, time())

    def picture(self, runs: Sequence[Result]) -> str | None:
        from .picture import draw

        return draw(runs)


usecase = OptionClock()
