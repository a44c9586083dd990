"""What the fake provider is asked to read: a schema for `schema=`, and the smallest use case."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import BaseModel

import kitcore


class Verdict(BaseModel):
    label: Literal["refund", "replace", "ignore"]


class Ticket(Verdict):
    ref: Annotated[str, kitcore.Inferred]
    why: Annotated[str, kitcore.Inferred]
    topics: Annotated[list[str], kitcore.Inferred]


class Message(kitcore.Record):
    texts: tuple[str, ...]


WISH = kitcore.Question(
    "wish",
    "What does the customer want?",
    labels={"refund": "money back", "replace": "another one", "ignore": "nothing"},
    neutral="ignore",
    examples=[("Repay me.", "refund"), ("Send a new one.", "replace"), ("Thanks.", "ignore")],
)


class Tickets(kitcore.UseCase[Message, Verdict]):
    name, record, answer, questions = "tickets", Message, Verdict, (WISH,)

    def ask(self, record: Message) -> Iterator[kitcore.Passage]:
        return (kitcore.Passage(WISH, text, ref=str(n)) for n, text in enumerate(record.texts))

    def decide(self, record: Message, labels: kitcore.Labels, rulebook: Any, carried: Any) -> kitcore.Decision[Verdict]:
        return kitcore.Decision(Verdict.model_validate({"label": labels.get(WISH, "0")}))


def document(kind: str, *texts: str) -> Any:
    return "\n".join(texts) if kind == "schema" else Message(id=texts[0], texts=texts)


KINDS: dict[str, dict[str, Any]] = {"schema": {"schema": Ticket}, "usecase": {"usecase": Tickets}}
