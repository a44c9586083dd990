"""Free checks that a paid run would measure something. Each yields what is wrong, and nothing if all is well."""

import re
from collections.abc import Iterator, Sequence

import corpora
import kitcore
from kitcore.privacy import masked, withheld

from . import keywords
from .arms import Oracle, parsed
from .corpus import Corpus

# Two sentences are near copies if they share this much of their character 4-grams (Jaccard), digits aside.
NEAR_COPY = 0.8
# A word list that labels this share of a question's sentences leaves a model nothing to show.
SEPARATED = 0.95
# Found by the corpus's own layout, not by the library's guard, so that a fault in the guard cannot hide itself.
_CONTACT = re.compile(r"^(?:Name|E-mail|Phone|Address|Account number) *: (.+)$", re.MULTILINE)
_NOT_PROSE = re.compile(r"^(?:(?:Clerk Note|Operational Notes)\n-+\n|by: |Account reference: )(.+)$", re.MULTILINE)


def rebuilds(corpus: Corpus) -> Iterator[str]:
    built = corpora.build(corpus.name)
    on_disk = [file for file in (*corpus.files, corpora.GOLD) if not corpus.texts]
    if stale := [file for file in on_disk if corpus.text(file) != built.get(file)]:
        yield f"{stale[0]} differs from a rebuild. Run `python -m corpora`."


def leaks(corpus: Corpus, asked: dict[str, list[kitcore.Reading]]) -> Iterator[str]:
    for name, readings in asked.items():
        page = corpus.text(name)
        passages = "\n".join(f"{reading.subject} {reading.text}" for reading in readings)
        if any(value in passages for value in (*_CONTACT.findall(page), *_NOT_PROSE.findall(page))):
            yield f"a passage of {name} holds a value that must not be sent."
        if any(value in masked(page, withheld(kitcore.Document(page))) for value in _CONTACT.findall(page)):
            yield f"{name} would be sent whole with a contact value in it."


def _grams(text: str) -> frozenset[str]:
    plain = " ".join(re.findall(r"[^\W\d_]+", text.casefold()))
    return frozenset(plain[i : i + 4] for i in range(max(len(plain) - 3, 1)))


def near_copies(corpus: Corpus, readings: Sequence[kitcore.Reading]) -> Iterator[str]:
    for question in corpus.usecase.questions if corpus.usecase else ():
        sentences = {_grams(reading.text) for reading in readings if reading.question == question.name}
        for number, example in enumerate(question.labelled, 1):
            grams = _grams(example.text)
            alike = (other for other in sentences if NEAR_COPY * len(grams) <= len(other) <= len(grams) / NEAR_COPY)
            if any((n := len(grams & other)) >= NEAR_COPY * (len(grams) + len(other) - n) for other in alike):
                yield f"example {number} of {question.name} is a near copy of a corpus sentence."


async def separated(corpus: Corpus) -> list[str]:
    assert corpus.usecase is not None
    found = []
    for question in corpus.usecase.questions:
        truth = {key[1:]: label for key, label in Oracle(corpus).labels.items() if key[0] == question.name}
        said = await keywords.Keywords().read([kitcore.Passage(question, text, subject) for subject, text in truth])
        right = sum(reading.label == label for reading, label in zip(said, truth.values(), strict=True))
        if truth and right >= SEPARATED * len(truth):
            found.append(f"keywords alone label {right} of the {len(truth)} {question.name} sentences.")
    return found


async def problems(corpus: Corpus) -> list[str]:
    """For a bundled corpus."""
    asked = {name: result.readings for name, result in (await parsed(corpus)).items()}
    readings = [reading for each in asked.values() for reading in each]
    found = [*rebuilds(corpus), *leaks(corpus, asked), *near_copies(corpus, readings), *await separated(corpus)]
    return [f"{corpus.name}: {problem}" for problem in found]
