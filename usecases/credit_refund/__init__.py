"""What may be done with each credit on a student account?"""

from datetime import datetime
from pathlib import Path

from kitcore.types import UseCase

from . import builder, names, questions, rules
from .schema import Account, Answer, Rules


class CreditRefund(UseCase[Account, Answer]):
    name = "credit_refund"
    record = Account
    answer = Answer
    rulebook = Rules
    questions = (*questions.ABOUT_A_CREDIT, questions.STRAY)
    layout = names.LAYOUT
    folder = Path(__file__).parent
    build = staticmethod(builder.build)
    ask = staticmethod(rules.ask)
    decide = staticmethod(rules.decide)

    def run_time(self, record: Account) -> datetime:
        return record.run_at


usecase = CreditRefund()
