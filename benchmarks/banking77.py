"""A fifth use case, on real text: the intent of a bank customer's message, from PolyAI's Banking77 (CC BY 4.0)."""

import csv
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from kitcore import ConfigError, Decision, Document, Labels, Passage, Question, Record, UseCase

NAME = "banking77"


class Message(Record):
    text: str


class Routing(BaseModel):
    intent: str


def examples(path: Path) -> list[tuple[str, str]]:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            return [(row["text"], row["category"]) for row in csv.DictReader(file)]
    except (OSError, KeyError, UnicodeError):
        raise ConfigError(f"{path} must be Banking77's file, with the columns text and category.") from None


def usecase(folder: Path) -> UseCase[Message, Routing]:
    train = examples(folder / "train.csv")
    labels = {label: label.replace("_", " ") for _, label in train}
    fallback = min(labels, default="")  # no intent is neutral; a message left unread goes to review under this one
    intent = Question("intent", "What does this bank customer want?", labels=labels, neutral=fallback, examples=train)

    class Banking77(UseCase[Message, Routing]):
        name, record, answer, questions = NAME, Message, Routing, (intent,)

        def parse(self, doc: Document, rulebook: Any) -> list[Message]:
            return [Message(id=doc.source, text=doc.text)]

        def ask(self, record: Message) -> list[Passage]:
            return [Passage(intent, record.text)]

        def decide(self, record: Message, labels: Labels, rulebook: Any, carried: None) -> Decision[Routing]:
            return Decision(Routing(intent=labels.get(intent)))

    return Banking77()
