"""The encoder as a reader. A built-in question has a tuned head, and any other gets a fitted one."""

from __future__ import annotations

import random
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

import numpy as np

from kitcore.types import ConfigError, Example, Passage, Question

from ..embedded.lessons import Arrays, Lessons, seen
from ..embedded.reader import EmbeddedReader, Scorer, fitted, linear
from ..opinion import Opinion
from . import kernel, tuned
from .transformer import FOLDER_VARIABLE, REPOSITORY, Pretrained, Transformer, Vectors, pretrained

# The kernel's memory grows with the square of its examples, so beyond this it takes a sample.
MOST_EXAMPLES = 12_000
# A label's meaning alone is a guess that nothing has tested. Such a reading is sure only under a calibration.
UNTAUGHT_TRUST = 0.8
UNTAUGHT_WEIGHTS = (10.0, 0.0)
FOLDS = 5


class EncoderReader(EmbeddedReader):
    name = "encoder"
    quick_characters = 0

    def weights_digest(self, question: Question[Any]) -> str:
        if tuned.head_key(question) in _tuned().heads:
            return _tuned().digest
        return f"{pretrained().digest} {kernel.VERSION}"

    def _learn(self, lessons: Lessons) -> Scorer:
        files = pretrained()
        head = _tuned().heads.get(tuned.head_key(lessons.question))
        if head is None:
            return _fitted_scorer(lessons, files)
        if files.digest != _tuned().base:
            raise ConfigError(
                f"{files.model} or its tokenizer is not what the built-in questions were tuned on."
                f" {FOLDER_VARIABLE} must name a whole copy of {REPOSITORY}."
            )
        return _tuned_scorer(lessons, files, head)


def marked(question: Question[Any], item: Example | Passage) -> str:
    """The text that the transformer is given."""
    return question.mark(item.text, item.subject) if question.mark and item.subject else seen(question, item)


@cache
def _tuned() -> tuned.Tuned:
    return tuned.Tuned(tuned.FILE)


@cache
def _transformer(files: Pretrained, changed: bool) -> tuple[Transformer, Callable[[str], Vectors]]:
    """With a function that gives one text's vector. Several questions often ask about one text."""
    transformer = Transformer(files, _tuned().changes() if changed else None)
    return transformer, lru_cache(maxsize=256)(lambda text: transformer.vectors([text])[0])


def _tuned_scorer(lessons: Lessons, files: Pretrained, head: tuned.Head) -> Scorer:
    transformer, vector_of = _transformer(files, True)
    classifier = linear(lessons)
    if classifier is None or len(classifier.labels) < len(lessons.question.labels):
        return _fitted_scorer(lessons, files)  # a copy of a built-in question, without its examples

    def score(passage: Passage) -> Opinion:
        words = classifier.vocabulary.vector(seen(passage.question, passage))
        if not words.familiar:
            return Opinion()
        text = marked(passage.question, passage)
        log_odds = vector_of(text) @ head.weights + head.bias + head.linear * np.array(classifier.scores(words))
        strange = classifier.is_strange(words) or transformer.is_cut(text)
        return Opinion.of(classifier.labels, log_odds.tolist(), strange=strange)

    return score


@lru_cache(maxsize=64)
def _fitted_scorer(lessons: Lessons, files: Pretrained) -> Scorer:
    question = lessons.question
    transformer, vector_of = _transformer(files, False)
    labels = sorted(map(str, question.labels))
    taught = {example.label for example in lessons.taught.values()}
    classifier = linear(lessons) if len(taught) == len(labels) else None
    texts = [marked(question, example) for example in lessons.taught.values()]
    made_from = (kernel.VERSION, files.digest, texts, _meanings(question))
    arrays = lessons.kept(EncoderReader.name, made_from, lambda: _fit(lessons, transformer, classifier is not None))
    head = kernel.Kernel(arrays["anchors"], arrays["weights"], float(arrays["least_cosine"]))
    own_weight, linear_weight = arrays["blend"].tolist()

    def score(passage: Passage) -> Opinion:
        text = marked(question, passage)
        if not any(map(str.isalnum, text)):
            return Opinion()
        scores, strange = head.scores(vector_of(text))
        log_odds = own_weight * scores
        if classifier:
            words = classifier.vocabulary.vector(seen(question, passage))
            log_odds = log_odds + linear_weight * np.array(classifier.scores(words))
        trust = 1 if classifier else UNTAUGHT_TRUST
        return Opinion.of(labels, log_odds.tolist(), strange=strange or transformer.is_cut(text), trust=trust)

    return score


def _meanings(question: Question[Any]) -> list[str]:
    """Each label as one more example of itself, in the labels' sorted order."""
    found = []
    for label, meaning in sorted(question.labels.items()):
        name = str(label).replace("_", " ").lower()
        found.append(name if meaning.lower() in ("", name) else f"{name}: {meaning}")
    return found


def _fit(lessons: Lessons, transformer: Transformer, with_linear: bool) -> Arrays:
    from ..embedded.blend import blend

    question = lessons.question
    labels = sorted(map(str, question.labels))
    examples = list(lessons.taught.values())
    rows = sorted(random.Random(0).sample(range(len(examples)), min(len(examples), MOST_EXAMPLES)))
    vectors = transformer.vectors([*(marked(question, examples[row]) for row in rows), *_meanings(question)])
    truth = np.array([*(labels.index(examples[row].label) for row in rows), *range(len(labels))])
    if not with_linear:
        head, _ = kernel.fit(vectors, truth, np.array([], np.intp))
        return head._asdict() | {"blend": np.array(UNTAUGHT_WEIGHTS)}

    classifier, folds, linear_trial = fitted(lessons)
    if folds is not None and linear_trial is not None:
        head, trial = kernel.fit(vectors, truth, folds[rows])
        weights, _ = blend([trial.astype(float), linear_trial[rows]], truth[: len(rows)], offsets=False)
    else:
        head, _ = kernel.fit(vectors, truth, np.arange(len(rows)) % FOLDS)
        held = lessons.held
        own = [head.scores(vector)[0] for vector in transformer.vectors([marked(question, each) for each in held])]
        words = [classifier.scores(classifier.vocabulary.vector(seen(question, each))) for each in held]
        held_truth = np.array([labels.index(each.label) for each in held])
        weights, _ = blend([np.array(own, float), np.array(words)], held_truth, offsets=False)
    return head._asdict() | {"blend": weights}
