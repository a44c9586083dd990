"""`python -m kitcore.providers.encoder` tunes the transformer on the built-in questions, and rewrites `tuned.npz`.

It needs PyTorch. With `--blend` it needs none: it keeps the tuning, and only weighs it again on the held text.
"""

from __future__ import annotations

import argparse
from collections.abc import Sequence

import numpy as np

from kitcore.registry import installed

from ..embedded.blend import blend
from ..embedded.lessons import Lessons, seen
from ..embedded.reader import linear
from . import tuned
from .reader import marked
from .transformer import Pretrained, Transformer, pretrained


def train(files: Pretrained, taught: Sequence[Lessons]) -> None:
    from .tune import Row, tune

    tokenizer = files.splitter()
    answers: dict[str, dict[str, int]] = {}
    sizes = {}
    for lessons in taught:
        question, key = lessons.question, tuned.head_key(lessons.question)
        labels = sorted(map(str, question.labels))
        sizes[key] = len(labels)
        for example in question.labelled:
            answers.setdefault(marked(question, example), {})[key] = labels.index(example.label)
    rows = [Row(tokenizer.encode(text).ids, each) for text, each in answers.items()]
    changes, heads = tune(files.graph(), rows, sizes, print)
    unblended = {key: tuned.Head(head[:-1], head[-1], 0) for key, head in heads.items()}
    tuned.save(tuned.FILE, files.digest, changes, unblended)


def weigh(files: Pretrained, taught: Sequence[Lessons]) -> None:
    """Sets each head's weight against the linear classifier's, on the held text."""
    saved = tuned.Tuned(tuned.FILE)
    changes = saved.changes()
    transformer = Transformer(files, changes)
    heads = {}
    for lessons in taught:
        question, key, classifier = lessons.question, tuned.head_key(lessons.question), linear(lessons)
        if classifier is None or key not in saved.heads:
            continue
        head = saved.heads[key]
        own = transformer.vectors([marked(question, each) for each in lessons.held]) @ head.weights + head.bias
        words = [classifier.scores(classifier.vocabulary.vector(seen(question, each))) for each in lessons.held]
        truth = np.array([classifier.labels.index(each.label) for each in lessons.held])
        (weight, linear_weight), offsets = blend([own.astype(float), np.array(words)], truth, offsets=True)
        heads[key] = tuned.Head(weight * head.weights, weight * head.bias + offsets, linear_weight)
        wrong = (weight * own + linear_weight * np.array(words) + offsets).argmax(axis=1) != truth
        print(f"{question.name}: {wrong.sum()} wrong of {len(wrong)} held; linear weight {linear_weight:.2f}")
    tuned.save(tuned.FILE, files.digest, changes, heads)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m kitcore.providers.encoder", description=__doc__)
    parser.add_argument("--blend", action="store_true", help="do not tune again")
    blend_only = parser.parse_args().blend
    built_in = [each for each in installed().values() if type(each).__module__.startswith("kitcore.usecases.")]
    every = [Lessons(question) for usecase in built_in for question in usecase.questions]
    taught = [lessons for lessons in every if lessons.held]
    files = pretrained()
    if not blend_only:
        train(files, taught)
    weigh(files, taught)


if __name__ == "__main__":
    main()
