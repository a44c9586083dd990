"""One small call of each kind, to find out what works with a model."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date

from pydantic import BaseModel

from kitcore.engine import Event, Span, Tracer
from kitcore.types import DocumentError, Limits, Model, Passage, ProviderError, Question, Reading

from .llm import open_models
from .prices import listed

_QUESTION = Question(
    "wish",
    "What does the customer ask for?",
    labels={"refund": "money back", "replacement": "another one", "nothing": "neither"},
    neutral="nothing",
    examples=[("Please repay me.", "refund"), ("Send a new one.", "replacement"), ("Thank you.", "nothing")],
)
_PASSAGE = Passage(_QUESTION, "The kettle leaks, and I want my money back.")
_PAGE = "Delivery note\nSupplier: Harbour Tools\nBoxes: 14"


class Delivery(BaseModel):
    supplier: str
    boxes: int


@dataclass(frozen=True)
class Check:
    """`works` is `None` where the model does without something that kitcore can do without."""

    name: str
    works: bool | None
    detail: str


async def probe(model: Model, limits: Limits | None = None) -> list[Check]:
    attempts: list[Event] = []
    checks = list(_retirement(model))
    try:
        async with open_models([model], {"limits": limits}, 1, None) as [reader]:
            with Span(Tracer([attempts.append]), "probe", "probe"):
                [reading] = (await reader.read([_PASSAGE])).value
                calls = [_labels(reading, attempts)]
                try:
                    calls.append(_page((await reader.fill(Delivery, _PAGE)).value, attempts))
                except DocumentError as error:
                    calls.append(Check("schema", False, str(error)))
    except ProviderError as error:
        return [*checks, Check("key", False, str(error))]
    answered = [event for event in attempts if event["stage"] == "attempt" and event["outcome"] == "ok"]
    if not answered:
        return [*checks, Check("key", None, "Not known, since no call was answered."), *calls]
    return [*checks, Check("key", True, "Accepted."), *calls, *_figures(answered), _confidence(reading)]


def _retirement(model: Model) -> Iterator[Check]:
    day = listed(model.name).get("deprecation_date")
    if day:
        verb = "retired" if day <= date.today().isoformat() else "retires"
        yield Check("model", None, f"litellm's table says that its vendor {verb} it on {day}.")


def _labels(reading: Reading, attempts: list[Event]) -> Check:
    if reading.error:
        return Check("labels", False, reading.error)
    verdict = "right" if reading.label == "refund" else f"{reading.label!r}, where 'refund' is right"
    return Check("labels", True, f"{_how(attempts)} The answer was {verdict}.")


def _page(filled: BaseModel, attempts: list[Event]) -> Check:
    verdict = "right" if filled == Delivery(supplier="Harbour Tools", boxes=14) else f"wrong ({filled})"
    return Check("schema", True, f"{_how(attempts)} The answer was {verdict}.")


def _how(attempts: list[Event]) -> str:
    last = attempts[-1]
    if last["attempt"] == 1:
        return f"Mode {last['mode']}."
    before = ", ".join(event["outcome"] for event in attempts[-last["attempt"] : -1])
    return f"Mode {last['mode']}, on attempt {last['attempt']} (after: {before})."


def _figures(answered: list[Event]) -> Iterator[Check]:
    counts = [(event["gen_ai.usage.input_tokens"], event["gen_ai.usage.output_tokens"]) for event in answered]
    if any(None in pair for pair in counts):
        yield Check("usage", None, "The server does not count the tokens of every call.")
    else:
        yield Check("usage", True, "Tokens: " + "; ".join(f"{sent} in, {got} out" for sent, got in counts) + ".")
    if any(event["cost"] is None for event in answered):
        yield Check("price", None, "Unknown. It needs usage, and prices from litellm's table or Model(prices=...).")
    else:
        yield Check("price", True, f"${sum(float(event['cost']) for event in answered):.6f} for the answered calls.")
    yield Check("latency", True, " and ".join(f"{event['duration_ms'] / 1000:.2f} s" for event in answered) + ".")


def _confidence(reading: Reading) -> Check:
    if reading.confidence is None:
        return Check("log probabilities", None, "None came, so its labels have no confidence.")
    return Check("log probabilities", True, f"The label's confidence was {reading.confidence:.3f}.")
