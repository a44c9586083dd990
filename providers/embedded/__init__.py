"""The embedded reader: a linear classifier for each question, fitted to its examples."""

from __future__ import annotations

import hashlib
import threading
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import anyio.to_thread

from kitcore.types import ConfigError, Example, Passage, PathLike, Question, Reading, load_examples

from .features import VERSION

Scorer = Callable[[Passage], Reading]
# More text than this at once would hold up the event loop.
QUICK_CHARACTERS = 10_000
_fitting = threading.Lock()


class EmbeddedReader:
    name = "embedded"

    def __init__(self, examples: PathLike | None = None) -> None:
        self._extra = load_examples(Path(examples)) if examples else {}
        if None in self._extra:
            raise ConfigError(f'Each line of {examples} must name its question, as in "question": "collector".')
        self._scorers: dict[Question[Any], Scorer] = {}

    async def read(self, passages: Sequence[Passage]) -> list[Reading]:
        ready = all(passage.question in self._scorers for passage in passages)
        if ready and sum(len(passage.text) for passage in passages) < QUICK_CHARACTERS:
            return self._read(passages)
        return await anyio.to_thread.run_sync(self._read, passages)

    def _read(self, passages: Sequence[Passage]) -> list[Reading]:
        for question in {passage.question for passage in passages}.difference(self._scorers):
            with _fitting:
                self._scorers[question] = _scorer(question, tuple(self._extra.get(question.name, ())))
        return [self._scorers[passage.question](passage) for passage in passages]


def seen(question: Question[Any], item: Example | Passage) -> str:
    """The text that the classifier is given."""
    if not item.subject:
        return item.text
    return question.focus(item.text, item.subject) if question.focus else f"{item.subject}: {item.text}"


def fitted_file(question: Question[Any]) -> tuple[Path, str] | None:
    """Where a question's classifier is saved, and the key that shows it to be up to date."""
    if not isinstance(question.examples, Path) or not question.examples.is_file():
        return None
    made_from = repr((VERSION, question.name, sorted(map(str, question.labels)))).encode()
    key = hashlib.sha256(made_from + question.examples.read_bytes().replace(b"\r\n", b"\n")).hexdigest()
    return question.examples.with_name(f"{question.name}.npz"), key


@lru_cache(maxsize=64)
def _scorer(question: Question[Any], extra: tuple[Example, ...]) -> Scorer:
    from .model import Classifier

    if not extra and (saved := fitted_file(question)) and (loaded := Classifier.load(*saved)):
        classifier, known = loaded, {}
    else:
        from .fit import fit

        if unknown := {example.label for example in extra}.difference(question.labels):
            raise ConfigError(f"examples= gives {question.name} the label {unknown.pop()!r}, which it does not have.")
        # A later example of the same text, such as a correction, replaces an earlier one.
        known = {seen(question, example): str(example.label) for example in (*question.labelled, *extra)}
        if len(set(known.values())) < 2:
            return lambda _: Reading()
        classifier = fit(list(known), list(known.values()))
    untaught = len(classifier.labels) < len(question.labels)

    def score(passage: Passage) -> Reading:
        if (text := seen(question, passage)) in known:
            return Reading(label=known[text])
        reading = classifier.read(text)
        # A label with no example can never be ruled out.
        return Reading(label=reading.label, sure=False) if untaught else reading

    return score
