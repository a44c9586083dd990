"""An arm answers a corpus. This file has what all arms share, and the arm that is kitcore itself."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import kitcore

from .corpus import Corpus


class Outcome(NamedTuple):
    """What an arm says of one document. `review` holds the dotted fields in doubt."""

    answer: dict[str, Any] | None = None
    status: str = "failed"
    review: Sequence[str] = ()
    record: dict[str, Any] | None = None
    readings: Sequence[kitcore.Reading] = ()


@dataclass(frozen=True)
class Setup:
    """Options for `kitcore.Kit`, a function to call as each document is done, and the warning codes met so far."""

    options: dict[str, Any] = field(default_factory=dict)
    tick: Callable[[], object] = lambda: None
    warnings: set[str] = field(default_factory=set)


Arm = Callable[[Corpus, Setup], Awaitable[dict[str, Outcome]]]


async def read(corpus: Corpus, setup: Setup) -> dict[str, kitcore.Result]:
    results = []
    sources = [corpus.source(file) for file in corpus.files]
    async with kitcore.read_many(sources, usecase=corpus.usecase, **setup.options) as stream:
        async for result in stream:
            results.append(result)
            setup.warnings.update(warning.code for warning in result.warnings)
            setup.tick()
    return corpus.match(results)


async def parsed(corpus: Corpus) -> dict[str, kitcore.Result]:
    """The records and passages, and what the rules make of them with no reader."""
    if not corpus.unread:
        corpus.unread.update(await read(corpus, Setup({"model": "none"})))
    return corpus.unread


async def reader(corpus: Corpus, setup: Setup) -> dict[str, Outcome]:
    return outcomes_of(await read(corpus, setup))


def outcomes_of(results: dict[str, kitcore.Result]) -> dict[str, Outcome]:
    return {
        name: Outcome(
            result.answer.model_dump(mode="json") if result.answer else None,
            result.status,
            [doubt.field for doubt in result.review],
            result.record.model_dump(mode="json") if result.record else None,
            result.readings,
        )
        for name, result in results.items()
    }


def in_doubt(path: str, review: Iterable[str]) -> bool:
    """Whether a doubt is about this field, a part of it, or something that holds it."""
    return any(
        doubt == "answer" or f"{path}.".startswith(f"{doubt}.") or doubt.startswith(f"{path}.") for doubt in review
    )


class Oracle:
    """Gives the gold's readings, so that a probe can measure the rules alone."""

    def __init__(self, corpus: Corpus) -> None:
        readings = (reading for gold in corpus.gold.values() for reading in gold.readings)
        self.labels = {(r["question"], r["subject"], r["text"]): r["label"] for r in readings}

    async def read(self, passages: Sequence[kitcore.Passage]) -> list[kitcore.Reading]:
        return [kitcore.Reading(label=self._label(passage)) for passage in passages]

    def _label(self, passage: kitcore.Passage) -> str | None:
        # The gold lists only the notes that name no credit. No other was planned to stop credits that it leaves out.
        unlisted = passage.question.neutral if passage.question.name == "stray" else None
        return self.labels.get((passage.question.name, passage.subject, passage.text), unlisted)
