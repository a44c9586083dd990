"""What does collections do about this promise today?"""

from datetime import datetime
from pathlib import Path

from kitcore.types import UseCase

from . import builder, names, questions, rules
from .schema import Answer, Rules, Snapshot, State


class PtpWatch(UseCase[Snapshot, Answer]):
    name = "ptp_watch"
    record = Snapshot
    answer = Answer
    rulebook = Rules
    state = State
    questions = (questions.COLLECTOR,)
    layout = names.LAYOUT
    folder = Path(__file__).parent
    build = staticmethod(builder.build)
    ask = staticmethod(rules.ask)
    decide = staticmethod(rules.decide)

    def run_time(self, record: Snapshot) -> datetime:
        return record.run_at


usecase = PtpWatch()
