"""The one scorer: every arm's outcomes become rows here, and every figure is counted from rows."""

from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal, InvalidOperation
from functools import cache
from typing import Any, Self, get_origin

from pydantic import BaseModel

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


class Rate(BaseModel, frozen=True):
    """`n` of `of`, with a 95% Wilson interval."""

    n: int
    of: int
    low: float
    high: float

    @classmethod
    def count(cls, n: int, of: int) -> Self:
        low, high = _interval(n, of)
        return cls(n=n, of=of, low=low, high=high)

    @classmethod
    def among(cls, cases: Iterable[object]) -> Self:
        found = [bool(case) for case in cases]
        return cls.count(sum(found), len(found))

    @property
    def share(self) -> float:
        return self.n / self.of if self.of else 0

    def __str__(self) -> str:
        return f"{self.n}/{self.of}, {self.share:.1%} ({100 * self.low:.0f}-{100 * self.high:.0f})" if self.of else "-"


@cache
def _interval(n: int, of: int) -> tuple[float, float]:
    from scipy.stats import binomtest

    low, high = binomtest(n, of).proportion_ci(method="wilson") if of else (0, 1)
    return round(float(low), 4), round(float(high), 4)


def _same(got: Any, want: Any) -> bool:
    if isinstance(got, bool) or isinstance(want, bool):
        return got is want
    if isinstance(got, str) and isinstance(want, int | float):  # a Decimal is dumped as a string
        try:
            return Decimal(got) == Decimal(str(want))
        except InvalidOperation:
            return False
    return bool(got == want)


def differences(got: Any, want: Any, path: str = "") -> Iterator[str]:
    """The dotted paths of `want` that `got` lacks or gives otherwise."""
    if isinstance(want, dict) and isinstance(got, dict):
        for key, value in want.items():
            inner = f"{path}.{key}" if path else key
            yield from differences(got[key], value, inner) if key in got else [inner]
    elif not _same(got, want):
        yield path or "answer"


def _graded_part(got: Any, want: Any) -> Any:
    if isinstance(want, dict) and isinstance(got, dict):
        return {key: _graded_part(got[key], value) for key, value in want.items() if key in got}
    return got


def rows(corpus: Corpus, outcomes: Mapping[str, Outcome]) -> list[Row]:
    """A row for every gold line, so a document with no answer is wrong."""
    fields = corpus.usecase.answer.model_fields if corpus.usecase else {}
    keyed = [name for name, info in fields.items() if get_origin(info.annotation) is dict]
    found = []
    for name, gold in corpus.gold.items():
        outcome = outcomes.get(name, Outcome())
        answer = _graded_part(outcome.answer, gold.answer)
        wrong = list(differences(answer, gold.answer))
        for key in keyed:  # the gold may leave a field out, but an entry that it lacks was made up
            if outcome.answer and isinstance(gold.answer.get(key), dict) and isinstance(answer.get(key), dict):
                extra = {k: v for k, v in outcome.answer[key].items() if k not in gold.answer[key]}
                answer[key] |= extra
                wrong += [f"{key}.{k}" for k in extra]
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
                fields={key: _same(record[key], value) for key, value in gold.facts.items() if key in record},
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
