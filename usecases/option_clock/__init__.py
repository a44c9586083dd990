"""Is this film option still alive?"""

from datetime import datetime, time
from pathlib import Path

from kitcore.types import UseCase

from . import builder, names, picture, questions, rules
from .schema import Answer, Register, Rules


class OptionClock(UseCase[Register, Answer]):
    name = "option_clock"
    record = Register
    answer = Answer
    rulebook = Rules
    questions = (questions.PAYMENT, questions.NOTICE, questions.CLERK)
    layout = names.LAYOUT
    folder = Path(__file__).parent
    drifting = frozenset({"days_left"})
    build = staticmethod(builder.build)
    ask = staticmethod(rules.ask)
    decide = staticmethod(rules.decide)
    picture = staticmethod(picture.draw)

    def run_time(self, record: Register) -> datetime:
        return datetime.combine(record.register_as_of, time())


usecase = OptionClock()
