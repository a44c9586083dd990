"""What is asked of a quarantine reason."""

from enum import StrEnum
from pathlib import Path

from kitcore.types import Question


class Outlook(StrEnum):
    RECOVERABLE = "RECOVERABLE"
    UNRECOVERABLE = "UNRECOVERABLE"


QUARANTINE = Question(
    "quarantine",
    "By this reason for quarantining meter intervals, can the true read still come?",
    labels={
        Outlook.RECOVERABLE: "yes: it exists, and a passing fault in collection or validation holds it up",
        Outlook.UNRECOVERABLE: "never: it was not measured, was measured wrongly, or is lost",
    },
    neutral=Outlook.RECOVERABLE,
    costly=(Outlook.UNRECOVERABLE,),
    examples=Path(__file__).parent / "examples" / "quarantine.jsonl",
)
