"""The embedded reader, and what any local reader does: learn each question once, and then give opinions."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import anyio.to_thread

from kitcore.types import ConfigError, Passage, PathLike, Question, Reading, load_examples

from ..opinion import Opinion
from .features import VERSION
from .lessons import Arrays, Lessons, seen
from .model import Classifier

if TYPE_CHECKING:
    from .fit import Fitted

Scorer = Callable[[Passage], Opinion]
# With fewer examples of a label than this, the reader is in no position to contradict a model.
WELL_TAUGHT = 20
_learning = threading.Lock()


class EmbeddedReader:
    name = "embedded"
    # More text than this at once would hold up the event loop.
    quick_characters = 10_000

    def __init__(self, examples: PathLike | None = None) -> None:
        self._file = Path(examples) if examples else None
        self._extra = load_examples(self._file) if self._file else {}
        if None in self._extra:
            raise ConfigError(f'Each line of {examples} must name its question, as in "question": "collector".')
        self._scorers: dict[Question[Any], Scorer] = {}

    async def read(self, passages: Sequence[Passage]) -> list[Reading]:
        opinions = await self.opinions(passages)
        return [opinion.reading(passage.question) for opinion, passage in zip(opinions, passages, strict=True)]

    async def opinions(self, passages: Sequence[Passage]) -> list[Opinion]:
        ready = all(passage.question in self._scorers for passage in passages)
        if ready and sum(len(passage.text) for passage in passages) <= self.quick_characters:
            return self._opinions(passages)
        return await anyio.to_thread.run_sync(self._opinions, passages)

    def _opinions(self, passages: Sequence[Passage]) -> list[Opinion]:
        for question in {passage.question for passage in passages}.difference(self._scorers):
            with _learning:
                if question not in self._scorers:
                    lessons = self.lessons(question)
                    self._scorers[question] = _with_known_texts(lessons, self._learn(lessons))
        return [self._scorers[passage.question](passage) for passage in passages]

    def lessons(self, question: Question[Any]) -> Lessons:
        extra = tuple(self._extra.get(question.name, ()))
        return _lessons(question, extra, self._file if extra else None)

    def is_well_taught(self, question: Question[Any]) -> bool:
        return _is_well_taught(self.lessons(question))

    def weights_digest(self, question: Question[Any]) -> str:
        """Stands for what it reads this question by, apart from the examples."""
        return str(VERSION)

    def _learn(self, lessons: Lessons) -> Scorer:
        classifier = linear(lessons)
        if classifier is None:
            return lambda _: Opinion()
        # A label with no example can never be ruled out.
        untaught = len(classifier.labels) < len(lessons.question.labels)

        def score(passage: Passage) -> Opinion:
            vector = classifier.vocabulary.vector(seen(passage.question, passage))
            if not vector.familiar:
                return Opinion()
            strange = untaught or classifier.is_strange(vector)
            return Opinion.of(classifier.labels, classifier.scores(vector), strange=strange)

        return score


# So that a new `Kit` finds what the last one loaded.
_lessons = lru_cache(maxsize=64)(Lessons)


@lru_cache(maxsize=64)
def _is_well_taught(lessons: Lessons) -> bool:
    labels = lessons.question.labels
    classifier = linear(lessons) if lessons.shipped else None
    if classifier:  # its examples are too many to load and count
        return len(classifier.labels) == len(labels) and classifier.vocabulary.texts >= WELL_TAUGHT * len(labels)
    counts = Counter(example.label for example in (*lessons.question.labelled, *lessons.extra))
    return all(counts[label] >= WELL_TAUGHT for label in labels)


def _with_known_texts(lessons: Lessons, scorer: Scorer) -> Scorer:
    """An example's own text gets its label. Shipped examples are too many to load for that."""
    known = {} if lessons.shipped else lessons.taught

    def score(passage: Passage) -> Opinion:
        example = known.get(seen(passage.question, passage))
        return Opinion([(str(example.label), 1.0)]) if example else scorer(passage)

    return score if known else scorer


@lru_cache(maxsize=64)
def linear(lessons: Lessons) -> Classifier | None:
    """The question's classifier, unless it has examples of fewer than two labels."""
    if lessons.shipped:
        return Classifier.of(lessons.shipped)
    if len({example.label for example in lessons.taught.values()}) < 2:
        return None

    def arrays() -> Arrays:
        return fitted(lessons).classifier.arrays()

    return Classifier.of(lessons.kept(EmbeddedReader.name, None, arrays))


@lru_cache(maxsize=1)
def fitted(lessons: Lessons) -> Fitted:
    from .fit import fit

    taught = [(text, str(example.label)) for text, example in lessons.taught.items()]
    return fit(taught, [(seen(lessons.question, example), example.label) for example in lessons.held])
