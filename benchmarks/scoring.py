"""Every arm's outcomes become rows here, graded as `kitcore eval` grades them. Every figure is counted from rows."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, get_origin

from pydantic import BaseModel

from kitcore.evaluation import wrong_fields

from .arms import Outcome
from .corpus import Corpus


class Row(BaseModel):
    """A line of `documents.jsonl`, which results/README.md describes."""

    usecase: str
    file: str
    status: str
    correct: bool
    answer: dict[str, Any] | None
    gold: dict[str, Any]
    wrong: list[str] = []
    review: list[str] = []
    tags: list[str] = []
    fields: dict[str, bool] = {}
    misread: list[dict[str, Any]] = []


def differences(got: Any, want: Any) -> list[str]:
    return [each.field for each in wrong_fields(got, want)]


def graded_part(got: Any, want: Any) -> Any:
    if isinstance(want, dict) and isinstance(got, dict):
        return {key: graded_part(got[key], value) for key, value in want.items() if key in got}
    return got


def rows(corpus: Corpus, outcomes: Mapping[str, Outcome]) -> list[Row]:
    """A row for every gold line, so a document with no answer is wrong."""
    fields = corpus.usecase.answer.model_fields if corpus.usecase else {}
    keyed = [name for name, info in fields.items() if get_origin(info.annotation) is dict]
    found = []
    for name, gold in corpus.gold.items():
        outcome = outcomes.get(name, Outcome())
        answer = graded_part(outcome.answer, gold.answer)
        for key in keyed:  # the gold may leave a field out, but an entry that it lacks was made up
            if outcome.answer and isinstance(gold.answer.get(key), dict) and isinstance(answer.get(key), dict):
                answer[key] |= {k: v for k, v in outcome.answer[key].items() if k not in gold.answer[key]}
        wrong = differences(answer, gold.answer)
        record = outcome.record or {}
        found.append(
            Row(
                usecase=corpus.name,
                file=name,
                status=outcome.status,
                correct=not wrong,
                answer=answer,
                gold=gold.answer,
                wrong=wrong,
                review=list(outcome.review),
                tags=gold.tags,
                fields={key: not differences(record[key], value) for key, value in gold.facts.items() if key in record},
                misread=list(_misread(outcome, gold.readings)) if wrong or outcome.review else [],
            )
        )
    return found


def _misread(outcome: Outcome, gold: Iterable[Mapping[str, Any]]) -> Iterator[dict[str, Any]]:
    """The readings that were wrong or unsure, which the board shows beside the answer."""
    labels = {(each["question"], each.get("subject"), each["text"]): each["label"] for each in gold}
    for reading in outcome.readings:
        expected = labels.get((reading.question, reading.subject, reading.text))
        if not reading.settled or expected not in (None, reading.label):
            yield reading.model_dump(include={"question", "subject", "text", "label", "sure"}) | {"expected": expected}
